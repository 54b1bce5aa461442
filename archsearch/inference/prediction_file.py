"""predictions.json: its schema, and a writer that keeps it valid after every frame."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Literal

from archsearch.utils.documents import FrozenModel
from archsearch.utils.json_appender import JsonAppender
from archsearch.utils.output_manifest import OutputDirectory

PREDICTIONS_FILE = "predictions.json"


class PredictedBox(FrozenModel):
    name: str
    score: float
    box: tuple[float, float, float, float]  # xyxy, image pixels


class FramePrediction(FrozenModel):
    file: str
    frame: int | None = None  # in a video, from 0
    seconds: float | None = None  # that frame's timestamp, from the start of the video
    detections: tuple[PredictedBox, ...]


class Predictions(FrozenModel):
    format: Literal[1] = 1
    confidence: float
    pictures: tuple[FramePrediction, ...]
    skipped: tuple[str, ...]  # the reason for each skipped file, and the frame counts of each incomplete video


def _format_footer(skipped: Sequence[str]) -> bytes:
    return f'\n], "skipped": {json.dumps(skipped, indent=1)}}}\n'.encode()


class PredictionsWriter(ExitStack):
    """Writes `Predictions` in ASCII, one line per frame. Exiting closes the file."""

    def __init__(self, output: OutputDirectory, confidence: float) -> None:
        super().__init__()
        header, footer = f'{{"format": 1, "confidence": {json.dumps(confidence)}, "pictures": [', _format_footer([])
        path = self.enter_context(output.open_growing_file(output.path / PREDICTIONS_FILE, header.encode() + footer))
        self._appender, self._separator = JsonAppender(self.enter_context(path.open("r+b", 0)), footer), ""

    def write_frame(self, prediction: FramePrediction) -> None:
        self._appender.append_text(f"{self._separator}\n{prediction.model_dump_json(ensure_ascii=True)}".encode())
        self._separator = ","

    def write_skipped(self, skipped: Sequence[str]) -> None:
        """Call it last."""
        self._appender.append_text(b"", _format_footer(skipped))
