"""Labeled images, independent of the label format."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

import numpy as np

from archsearch.data.splits.sequences import Frame
from archsearch.schemas.dataset import Problem, Split
from archsearch.utils.filesystem import escape_path


class BoxKind(IntEnum):
    """Evaluation ignores `DIFFICULT` (VOC) and `CROWD` (COCO) boxes, and the detections that match them."""

    NORMAL = 0
    DIFFICULT = 1
    CROWD = 2


@dataclass(frozen=True, eq=False, slots=True)
class ImageRecord:
    path: str
    size: tuple[int, int]  # (height, width), after EXIF orientation
    boxes: np.ndarray  # (N, 4), xyxy, image pixels
    labels: np.ndarray  # (N,), indices into the class names
    kinds: np.ndarray  # (N,), `BoxKind` values
    split: Split | None = None
    perceptual_hash: int = 0  # 64 bits; near-duplicates have a small Hamming distance
    checksum: int = 0  # of the file's bytes
    variant_hashes: tuple[int, ...] = ()  # the rest of `compute_image_hashes`
    frame: Frame = Frame("", "", 0)  # noqa: RUF009 (immutable)
    unlabeled_classes: frozenset[int] = frozenset()  # that its dataset does not label, so they are not background
    is_model_labelled: bool = False  # whether its boxes are uncorrected predictions, which are never scored

    @property
    def hashes(self) -> tuple[int, ...]:
        return self.perceptual_hash, *self.variant_hashes

    def is_labeled(self, labels: np.ndarray) -> np.ndarray:
        """Return, for each of `labels`, whether the image's dataset labels that class."""
        return ~np.isin(labels, list(self.unlabeled_classes))

    def has_boxes(self, boxes: np.ndarray, labels: np.ndarray, tolerance_pixels: float) -> bool:
        """Return whether its boxes are exactly these, in any order. boxes: (N, 4), xyxy, image pixels."""
        if len(boxes) != len(self.boxes):
            return False
        is_equal = np.abs(self.boxes[:, None] - boxes).max(2) <= tolerance_pixels
        is_equal &= self.labels[:, None] == labels
        return bool(is_equal.any(0).all() and is_equal.any(1).all())

    def select_boxes(self, mask: np.ndarray) -> "ImageRecord":
        return replace(self, boxes=self.boxes[mask], labels=self.labels[mask], kinds=self.kinds[mask])


class ProblemCounter:
    """Counts problems by description, and keeps the first few examples of each."""

    _MAX_EXAMPLES = 5

    def __init__(self, problems: tuple[Problem, ...] = ()) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}
        for problem in problems:
            self._counts[problem.what] += problem.count
            self._examples.setdefault(problem.what, list(problem.examples))

    def add(self, description: str, example: object, count: int = 1) -> None:
        if count:
            self._counts[description] += count
            if len(examples := self._examples.setdefault(description, [])) < self._MAX_EXAMPLES:
                examples.append(escape_path(example))

    def to_tuple(self) -> tuple[Problem, ...]:
        return tuple(
            Problem(what=description, count=count, examples=tuple(self._examples[description]))
            for description, count in self._counts.items()
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    root: Path
    format: str
    classes: tuple[str, ...]
    images: tuple[ImageRecord, ...]
    problems: tuple[Problem, ...] = ()
    other_roots: tuple[Path, ...] = ()  # of the datasets that were merged into this one
    # Files that are not among `images`: the split of the identical image that replaces one, or None if it is left out.
    omitted_files: tuple[tuple[str, Split | None], ...] = ()

    def get_split(self, split: Split) -> tuple[ImageRecord, ...]:
        return tuple(image for image in self.images if image.split == split)

    @property
    def declared_splits(self) -> set[Split | None]:
        """The splits that the dataset's files give. A dataset that is all in one split gives none."""
        splits = {image.split for image in self.images}
        return splits if len(splits) > 1 else set()

    def compute_fingerprint(self) -> str:
        """Return a hash of the classes, splits, boxes and perceptual hashes. It does not depend on file paths."""
        hasher = hashlib.blake2b(repr(self.classes).encode(), digest_size=12)
        for image in self.images:
            hasher.update(f"{image.split} {image.size} {image.perceptual_hash}".encode())
            hasher.update(image.boxes.tobytes() + image.labels.tobytes() + image.kinds.tobytes())
            hasher.update("".join(f" {label}" for label in sorted(image.unlabeled_classes)).encode())
        return hasher.hexdigest()


def count_boxes_per_class(images: tuple[ImageRecord, ...], class_count: int) -> np.ndarray:
    return np.bincount(np.concatenate([np.empty(0, int), *(image.labels for image in images)]), minlength=class_count)


def has_scorable_boxes(images: tuple[ImageRecord, ...]) -> bool:
    return any((image.kinds == BoxKind.NORMAL).any() for image in images)
