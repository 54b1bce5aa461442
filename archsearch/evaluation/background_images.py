"""Reading a directory of images without label files as a dataset that has no objects."""

from pathlib import Path

import numpy as np

from archsearch.data.dataset import Dataset, ProblemCounter
from archsearch.data.readers import yolo
from archsearch.data.readers.file_index import FileIndex
from archsearch.data.readers.reader import inspect_images
from archsearch.data.splits.sequences import parse_frames

UNLABELED_FORMAT = "no labels"
# Such a file may hold labels that no reader supports, and then the images are not background.
_LABEL_SUFFIXES = (".csv", ".json", ".jsonl", ".xml", ".yaml", ".yml")


def _has_label_directory(directory: Path) -> bool:
    """Whether `directory` is the image directory of a labeled dataset, such as images/val beside labels/val."""
    return any(
        Path(*directory.parts[:index], name, *directory.parts[index + 1 :]).is_dir()
        for index, part in enumerate(directory.parts)
        if part.lower() in ("images", "jpegimages")
        for name in ("labels", "annotations", "Annotations")
    )


def read_background_images(directory: Path) -> Dataset | None:
    """Return None if `directory` has no readable image, or may have labels in it or beside it."""
    if _has_label_directory(directory):
        return None
    index = FileIndex(directory)
    if index.find_files(*_LABEL_SUFFIXES) or any(map(yolo.is_label_file, index.files)):
        return None
    images, problems = [], ProblemCounter()
    frames = parse_frames(list(map(index.get_relative_path, index.images)))
    for (path, info), frame in zip(inspect_images(index.images).items(), frames, strict=True):
        if isinstance(info, str):
            problems.add(f"{info}, left out", path)
        else:
            images.append(info.create_record(path, frame, np.empty((0, 6)), None))
    return Dataset(directory, UNLABELED_FORMAT, (), tuple(images), problems.to_tuple()) if images else None
