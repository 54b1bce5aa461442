"""Recognizing a dataset's format, and checking its labels against its images."""

import os
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from archsearch.data.dataset import Dataset, ImageRecord, ProblemCounter
from archsearch.data.duplicates import compute_image_hashes
from archsearch.data.readers import coco, voc, yolo
from archsearch.data.readers.file_index import FileIndex
from archsearch.data.readers.labels import LabelEntry, Labels, read_prefix
from archsearch.data.splits.sequences import Frame, parse_frames
from archsearch.errors import InputError
from archsearch.inference.drawing import is_generated_image
from archsearch.inference.images import IMAGE_SUFFIXES, UnreadableImageError, read_image_bytes, read_thumbnail
from archsearch.schemas.dataset import Split

_READERS = (yolo, voc, coco)  # YOLO is first, because a data.yaml declares its labels
_READERS_BY_SUFFIX = {".yaml": yolo, ".yml": yolo, ".json": coco}
_TOLERANCE_PIXELS = 2.0  # tools round corners, and count them from 0 or from 1
_MAX_MISMATCH_FRACTION = 0.05  # of the images; more than that is a systematic error in the labels
_CHUNK_SIZE = 256


class ImageInfo(NamedTuple):
    size: tuple[int, int]  # (height, width), upright
    hashes: tuple[int, ...]  # see `compute_image_hashes`
    checksum: int

    def create_record(self, path: str, frame: Frame, table: np.ndarray, split: Split | None) -> ImageRecord:
        """table: (N, 6), the xyxy box in image pixels, the label and the kind."""
        boxes, labels, kinds = (
            table[:, :4].astype(np.float32),
            table[:, 4].astype(np.int32),
            table[:, 5].astype(np.int8),
        )
        return ImageRecord(
            path, self.size, boxes, labels, kinds, split, self.hashes[0], self.checksum, self.hashes[1:], frame
        )


def get_dataset_root(path: Path) -> Path:
    """Return the directory of the dataset that `path` names."""
    if not path.exists():
        raise InputError(f"{path}: no such file or directory; give a dataset's directory, its data.yaml or a COCO file")
    if path.is_dir():
        return path
    if path.suffix.lower() not in _READERS_BY_SUFFIX:
        raise InputError(f"{path}: give a dataset's directory (unpacked), its data.yaml or a COCO file")
    for directory in path.parents[:2] if path.suffix.lower() == ".json" else ():
        if directory.name.lower() in ("annotations", "annotation", "labels"):  # the images are beside it
            return directory.parent
    return path.parent


def read_dataset(path: Path, index: FileIndex) -> Dataset:
    """Read the dataset with the splits that its files give, so an image may be in none.

    Every image and label file of `index` is either used or counted in the dataset's problems.
    """
    candidates = _read_formats(path, index)
    all_entries = [entry for labels in candidates for entry in labels.entries]
    infos = inspect_images(list(dict.fromkeys(entry.image_path for entry in all_entries)))
    datasets = [_build_dataset(labels, infos, index, all_entries) for labels in candidates]
    for other in datasets[1:]:
        _require_agreement(datasets[0], other)
    return max(datasets, key=lambda dataset: len({image.split for image in dataset.images}))


def _read_formats(path: Path, index: FileIndex) -> list[Labels]:
    """Return the declared labels, or else those of each format that has boxes."""
    candidates: list[Labels] = []
    for reader in [_READERS_BY_SUFFIX[path.suffix.lower()]] if path.is_file() else _READERS:
        if (labels := reader.read_labels(index, path if path.is_file() else None)) and labels.entries:
            candidates.insert(0, labels)
            if labels.is_declared and any(entry.rows for entry in labels.entries):
                break
    if not candidates:
        raise InputError(
            f"{path}: found {len(index.images)} images and no labels for them; export the labels as YOLO, "
            "Pascal VOC or COCO, and give the directory that has both"
        )
    return [labels for labels in candidates if any(entry.rows for entry in labels.entries)] or candidates[:1]


def inspect_images(paths: list[str]) -> dict[str, ImageInfo | str]:
    """Decode each image. A string is the reason why it is not used."""

    def inspect_image(path: str) -> ImageInfo | str:
        try:
            if is_generated_image(content := read_image_bytes(Path(path)) if os.access(path, os.R_OK) else b""):
                return "images drawn by archsearch"
            thumbnail, size = read_thumbnail(Path(path), content)
        except UnreadableImageError:
            return "unreadable images"
        return ImageInfo(size, compute_image_hashes(thumbnail), len(content) << 32 | zlib.crc32(content))

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        results = pool.map(lambda chunk: list(map(inspect_image, chunk)), batched(paths, _CHUNK_SIZE))
        return dict(zip(paths, chain.from_iterable(results), strict=True))


def _count_unused_files(labels: Labels, index: FileIndex, all_entries: list[LabelEntry]) -> None:
    """all_entries: of every format that was read. Formats that agree count as used."""
    accounted_files = labels.counted_files.union(
        (entry.image_path for entry in labels.entries), (entry.label_path for entry in all_entries)
    )
    images = set(index.images)
    for path in (path for path in index.files if path not in accounted_files):
        if path in images:
            reason = "images drawn by archsearch" if is_generated_image(read_prefix(path)) else "images without labels"
        elif path.lower().endswith(tuple(IMAGE_SUFFIXES)):
            reason = "masks and copies of images"
        elif any(reader.is_label_file(path) for reader in _READERS):
            reason = f"other label files, which may differ from the {labels.format} labels"
        else:
            continue
        labels.problems.add(f"{reason}, left out", index.get_relative_path(path))


def _build_dataset(
    labels: Labels, infos: dict[str, ImageInfo | str], index: FileIndex, all_entries: list[LabelEntry]
) -> Dataset:
    problems = labels.problems
    for name, count in Counter(labels.classes).items():
        problems.add("classes named twice, merged", name, int(count > 1))
    labels.reorder_classes(list(dict.fromkeys(labels.classes)))
    images, mismatches = [], []
    entries = sorted(labels.entries, key=lambda entry: entry.image_path)
    names = [index.get_relative_path(entry.image_path) for entry in entries]
    for entry, name, frame in zip(entries, names, parse_frames(names), strict=True):
        info = infos[entry.image_path]
        if isinstance(info, str):
            problems.add(f"{info}, left out", name)
            problems.add(f"boxes on {info}, left out", name, len(entry.rows))
        elif scale := info.size if labels.is_normalized else _get_scale(entry, info.size, problems, name):
            table = _build_box_table(entry, info.size, scale, problems, name)
            images.append(info.create_record(entry.image_path, frame, table, entry.split))
        else:
            mismatches.append(_describe_mismatch(entry, info.size, name))
            problems.add("images of another shape than their labels state, left out", mismatches[-1])
            problems.add("boxes on images of another shape, left out", name, len(entry.rows))
    if len(mismatches) > _MAX_MISMATCH_FRACTION * len(labels.entries):
        raise InputError(mismatches[0])
    _count_unused_files(labels, index, all_entries)
    return Dataset(index.root, labels.format, tuple(labels.classes), tuple(images), problems.to_tuple())


def _get_scale(
    entry: LabelEntry, size: tuple[int, int], problems: ProblemCounter, name: str
) -> tuple[float, float] | None:
    """Return the (vertical, horizontal) scale from label pixels to image pixels, or None if the shapes differ."""
    if entry.rows and max(max(row[:4]) for row in entry.rows) <= 1 and any(row[2] % 1 for row in entry.rows):
        raise InputError(f"{entry.label_path}: the boxes of {name} look like fractions; write them in pixels")
    if entry.stated_size is None or entry.stated_size == size or not entry.rows:
        return 1, 1
    vertical, horizontal = size[0] / entry.stated_size[0], size[1] / entry.stated_size[1]
    if abs(vertical / horizontal - 1) < 0.02:
        problems.add("images resized since they were labeled, boxes scaled to match", name)
        return vertical, horizontal
    return None


def _describe_mismatch(entry: LabelEntry, size: tuple[int, int], name: str) -> str:
    assert entry.stated_size is not None
    return (
        f"{entry.label_path}: states that {name} is {entry.stated_size[0]:g}×{entry.stated_size[1]:g} "
        f"(height × width), but upright it is {size[0]}×{size[1]}; if it was rotated or stretched after labeling, "
        "label it again, or else correct the size"
    )


def _build_box_table(
    entry: LabelEntry, size: tuple[int, int], scale: tuple[float, float], problems: ProblemCounter, name: str
) -> np.ndarray:
    rows, (height, width) = list(dict.fromkeys(entry.rows)), size
    problems.add("duplicate boxes, left out", name, len(entry.rows) - len(rows))
    table = np.array(rows, np.float64).reshape(-1, 6)
    unclipped = table[:, :4] * (scale[1], scale[0], scale[1], scale[0])
    boxes = np.minimum(np.maximum(unclipped, 0), (width, height, width, height))
    has_area = (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])
    table[:, :4] = boxes
    if has_area.all() and (boxes == unclipped).all():
        return table
    is_clipped = has_area & (np.abs(unclipped - boxes).max(1) > _TOLERANCE_PIXELS)
    problems.add("boxes without area inside their image, left out", name, len(rows) - int(has_area.sum()))
    problems.add("boxes that extend past an edge, clipped", name, int(is_clipped.sum()))
    return table[has_area]


def _require_agreement(first: Dataset, second: Dataset) -> None:
    first_images, second_images = (
        {image.path: image for image in dataset.images if len(image.boxes)} for dataset in (first, second)
    )
    label_map = [first.classes.index(name) if name in first.classes else -1 for name in second.classes]
    for path in sorted(first_images.keys() | second_images.keys()):
        first_image, second_image = first_images.get(path), second_images.get(path)
        if first_image and second_image:
            labels = np.array([label_map[label] for label in second_image.labels])
            if first_image.has_boxes(second_image.boxes, labels, _TOLERANCE_PIXELS):
                continue
        raise InputError(
            f"{first.root}: its {first.format} and {second.format} labels disagree about {path}; "
            "give the path of the data.yaml or COCO file to use, or remove the other labels"
        )
