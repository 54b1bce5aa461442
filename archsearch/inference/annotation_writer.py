"""Writing copies of images and videos with their detections drawn, and figures of a model's intermediate outputs."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import chain, count
from pathlib import Path

import numpy as np

from archsearch.inference.dataset_writers import DATASET_DIRECTORY
from archsearch.inference.detections import Detections
from archsearch.inference.drawing import encode_jpeg
from archsearch.inference.sources import Frame
from archsearch.utils.output_manifest import OutputDirectory

FigureRenderers = dict[str, Callable[[np.ndarray], np.ndarray]]  # by output subdirectory


class AnnotationWriter(ExitStack):
    """Gives each output file a unique path, also on a case-insensitive file system. Exiting closes the open video."""

    def __init__(self, output: OutputDirectory, source_names: Iterable[str], has_dataset: bool) -> None:
        super().__init__()
        self._output, self._has_dataset = output, has_dataset
        self._reserved_names = {name.casefold() for name in source_names}
        self._used_names: set[str] = set()
        self._video_name: Path | None = None

    def _allocate_path(self, name: Path, output_name: Path) -> Path:
        """Return the path for `output_name`, numbered if it exists or a source file other than `name` has that name."""
        if self._has_dataset and output_name.parts[0].casefold() == DATASET_DIRECTORY:
            output_name = "annotated" / output_name
        numbered_names = (output_name.with_stem(f"{output_name.stem}-{number}") for number in count(2))
        path = next(
            self._output.path / candidate
            for candidate in chain([output_name], numbered_names)
            if (candidate_key := str(candidate).casefold()) not in self._used_names
            and (candidate_key == str(name).casefold() or candidate_key not in self._reserved_names)
            and not (self._output.path / candidate).exists()
        )
        if str(name).casefold() == (key := str(path.relative_to(self._output.path)).casefold()):
            self._used_names.add(key)  # another source may have the same name in another case
        return path

    def write_image(self, name: Path, image: np.ndarray, subdirectory: str = "") -> None:
        output_name = name if name.suffix.lower() in (".jpg", ".jpeg") else f"{name}.jpg"
        self._output.write_file(self._allocate_path(name, Path(subdirectory, output_name)), encode_jpeg(image))

    def write_frame(self, frame: Frame, detections: Detections) -> None:
        image = detections.plot(frame.image)
        if frame.index is None:
            self.write_image(frame.name, image)
            return
        if frame.name != self._video_name:
            from archsearch.inference.video.writer import open_video_writer

            self.close()
            path = self._allocate_path(frame.name, frame.name.with_suffix(".mp4"))
            self.enter_context(self._output.open_growing_file(path))
            self._append_frame = self.enter_context(open_video_writer(path, frame.fps))
            self._video_name = frame.name
        self._append_frame(image, frame.seconds or 0)
