"""The automatic split of versions 0.1.0 to 0.3.0, which their runs and bundles did not store."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from archsearch.data.dataset import Dataset, ImageRecord
from archsearch.data.duplicates import compute_image_hashes, find_near_duplicates, label_components
from archsearch.data.readers.names import SPLIT_WORDS
from archsearch.data.subsets import rank_rarest_classes
from archsearch.schemas.dataset import Split

_VAL_FRACTION, _TEST_FRACTION = 0.2, 0.1
_MIN_IMAGES_FOR_TEST = 50
_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def complete_v1_splits(dataset: Dataset) -> Dataset:
    """Return the images that those versions could read, each in the split that they gave it."""
    images = [legacy_image for image in dataset.images if (legacy_image := _read_as_legacy(image, dataset.root))]
    declared = replace(dataset, images=tuple(images)).declared_splits
    images = [replace(image, split=(declared and image.split) or "train") for image in images]
    indices = [index for index, image in enumerate(images) if image.split == "train"]
    if "val" not in declared and len(training_images := [images[index] for index in indices]) > 1:
        test_fraction = _TEST_FRACTION if "test" not in declared and len(indices) >= _MIN_IMAGES_FOR_TEST else 0
        splits = _distribute_groups(
            training_images,
            label_components(find_near_duplicates(training_images), len(training_images)),
            test_fraction,
        )
        if not any(split == "val" and len(image.boxes) for split, image in zip(splits, training_images, strict=True)):
            splits = _distribute_groups(training_images, np.arange(len(training_images)), test_fraction)
        for index, split in zip(indices, splits, strict=True):
            images[index] = replace(images[index], split=split)
    return replace(dataset, images=tuple(images))


def _read_as_legacy(image: ImageRecord, root: Path) -> ImageRecord | None:
    """Any split word in a directory's name counted, and high bit depths were hashed without stretching."""
    for directory in reversed(image.path.removeprefix(f"{root}/").lower().split("/")[:-1]):
        splits = {SPLIT_WORDS[word] for word in re.findall("[a-z]+", directory) if word in SPLIT_WORDS}
        if len(splits) == 1 and image.split is None:
            image = replace(image, split=splits.pop())
    if not image.path.lower().endswith(_SUFFIXES):
        return None
    try:
        thumbnail = cv2.imdecode(np.fromfile(image.path, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_4)
    except cv2.error:
        return None
    return None if thumbnail is None else replace(image, perceptual_hash=compute_image_hashes(thumbnail)[0])


def _distribute_groups(images: Sequence[ImageRecord], groups: np.ndarray, test_fraction: float) -> list[Split]:
    """Give each group, rarest class first, to the split that is furthest below its fraction of that class."""
    fractions: dict[Split, float] = {
        "train": 1 - _VAL_FRACTION - test_fraction,
        "val": _VAL_FRACTION,
        "test": test_fraction,
    }
    strata = rank_rarest_classes(images)
    indices_by_group: dict[int, list[int]] = defaultdict(list)
    for index in np.random.default_rng(0).permutation(len(images)).tolist():
        indices_by_group[groups[index]].append(index)
    counts: dict[Split, defaultdict[int, int]] = {split: defaultdict(int) for split in fractions if fractions[split]}
    trained_labels: set[int] = set()
    splits: list[Split] = ["train"] * len(images)
    for group in sorted(indices_by_group.values(), key=lambda group: (-len(group), strata[group].min())):
        stratum, labels = strata[group].min(), {label for index in group for label in images[index].labels.tolist()}
        split = min(counts, key=lambda split: (counts[split][stratum] + len(group) / 2) / fractions[split])
        if split == "train" or not labels <= trained_labels:
            split = "train"
            trained_labels |= labels
        for index in group:
            counts[split][strata[index]] += 1
            splits[index] = split
    return splits
