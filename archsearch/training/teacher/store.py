"""A teacher's directory: its weights, the frames that it labelled, and its card."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from archsearch.data.dataset import ImageRecord
from archsearch.data.splits.sequences import Frame
from archsearch.models.detector import Detector
from archsearch.models.packed_maps import PackedMaps
from archsearch.models.vit_detector import VitDetector, VitShape
from archsearch.schemas.results import TeacherCard
from archsearch.space.architecture import Architecture
from archsearch.storage.bundles import WEIGHTS_FILE
from archsearch.storage.run_directory import TEACHER_CARD_FILE
from archsearch.storage.tensors import load_tensors, save_tensors
from archsearch.utils.documents import FrozenModel, read_json_model
from archsearch.utils.filesystem import remove_path, write_file

_LABELS_FILE = "model_labelled.json"
_CACHE_PREFIX = "cache/"


class _Frame(FrozenModel):
    file: str
    size: tuple[int, int]  # height and width
    boxes: tuple[tuple[float, float, float, float], ...]  # xyxy, image pixels
    labels: tuple[int, ...]
    # For split.json; 0.5.0 did not store them.
    checksum: int = 0
    hashes: tuple[int, ...] = (0,)
    source: Frame = Frame("", "", 0)


class _ModelLabels(FrozenModel):
    format: Literal[1] = 1
    frames: tuple[_Frame, ...]


@dataclass(frozen=True)
class TeacherStore:
    directory: Path

    @property
    def frame_directory(self) -> Path:
        return self.directory / "frames"

    @property
    def checkpoint_path(self) -> Path:
        return self.directory / "checkpoint.safetensors"

    def write(self, detector: Detector, frames: Sequence[ImageRecord], card: TeacherCard) -> None:
        """`frames` must be files in `frame_directory`."""
        tensors = dict(detector.state_dict())
        metadata: dict[str, Any] = {"architecture": detector.architecture.model_dump(), "classes": detector.class_count}
        if isinstance(detector, VitDetector):
            metadata["vit"] = detector.vit.shape._asdict()
            if detector.token_cache:
                tensors |= {_CACHE_PREFIX + name: tensor for name, tensor in detector.token_cache._asdict().items()}
        save_tensors(self.directory / WEIGHTS_FILE, tensors, metadata)
        entries = [
            _Frame(
                file=Path(frame.path).name,
                size=frame.size,
                boxes=frame.boxes.tolist(),
                labels=frame.labels.tolist(),
                checksum=frame.checksum,
                hashes=frame.hashes,
                source=frame.frame,
            )
            for frame in frames
        ]
        write_file(self.directory / _LABELS_FILE, _ModelLabels(frames=entries).model_dump_json())
        write_file(
            self.directory / TEACHER_CARD_FILE, card.model_dump_json(indent=2)
        )  # last: it marks the rest as complete
        remove_path(self.checkpoint_path)

    def read_card(self) -> TeacherCard | None:
        """Return None unless the teacher is complete."""
        path = self.directory / TEACHER_CARD_FILE
        return read_json_model(TeacherCard, path) if path.is_file() else None

    def read_frames(self) -> list[ImageRecord]:
        frames = read_json_model(_ModelLabels, self.directory / _LABELS_FILE).frames if self.read_card() else ()
        return [
            ImageRecord(
                str(self.frame_directory.absolute() / Path(frame.file).name),
                frame.size,
                np.array(frame.boxes, np.float32).reshape(-1, 4),
                np.array(frame.labels, np.int32),
                np.zeros(len(frame.labels), np.int8),
                "train",
                frame.hashes[0],
                frame.checksum,
                frame.hashes[1:],
                frame.source,
            )
            for frame in frames
        ]

    def load_detector(self, on_gpu: bool) -> Detector | None:
        """Return the teacher on the CPU, if there is one that is fast enough to run on every training crop."""
        if not self.read_card():
            return None
        tensors, metadata = load_tensors(self.directory / WEIGHTS_FILE)
        cache = [tensors.pop(key) for name in PackedMaps._fields if (key := _CACHE_PREFIX + name) in tensors]
        arguments = (Architecture(**metadata["architecture"]), metadata["classes"])
        with torch.device("meta"):
            detector = (
                VitDetector(*arguments, VitShape(**metadata["vit"])) if "vit" in metadata else Detector(*arguments)
            )
        if isinstance(detector, VitDetector):
            if not (cache or on_gpu):
                return None
            detector.token_cache = PackedMaps(*cache) if cache else None
        detector.load_state_dict(tensors, assign=True)
        return detector.eval()
