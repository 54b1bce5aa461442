"""The split of versions 0.4.0 and 0.5.0, which their runs did not store. It completed each dataset separately."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from archsearch.data.dataset import Dataset, ImageRecord
from archsearch.data.duplicates import find_near_duplicates
from archsearch.data.splits.groups import MAX_WHOLE_SEQUENCE_FRACTION, build_groups, list_group_splits, rebalance_groups
from archsearch.data.splits.merging import combine_datasets
from archsearch.data.splits.record import SplitRecord
from archsearch.data.splits.sequences import parse_frames
from archsearch.schemas.dataset import Split


def complete_v2_splits(datasets: Sequence[Dataset], record: SplitRecord) -> Dataset:
    """record: of the model that the run started from."""
    completed: dict[Dataset, list[ImageRecord]] = {}
    for dataset in sorted(datasets, key=lambda dataset: "val" not in dataset.declared_splits):
        others = [image for images in completed.values() for image in images]
        completed[dataset] = _complete_dataset(dataset, record.find_identical_images(dataset.images), others)
    by_path: dict[str, ImageRecord] = {}
    for image in (image for dataset in datasets for image in completed[dataset]):
        by_path.setdefault(image.path, replace(image, unlabeled_classes=frozenset()))
    recorded = record.find_identical_images(by_path.values())
    return combine_datasets(
        datasets,
        [replace(image, split="train") if recorded.get(path) == "train" else image for path, image in by_path.items()],
    )


def _complete_dataset(dataset: Dataset, recorded: dict[str, Split], others: Sequence[ImageRecord]) -> list[ImageRecord]:
    declared = dataset.declared_splits
    images = [replace(image, split=(declared and image.split) or "train") for image in dataset.images]
    if "val" in declared:
        return images
    indices = [index for index, image in enumerate(images) if image.split == "train"]
    paths = [images[index].path.removeprefix(f"{dataset.root}/") for index in indices]
    training_images = [
        replace(images[index], split=recorded.get(images[index].path), frame=frame)
        for index, frame in zip(indices, parse_frames(paths, strips_upload_prefixes=False), strict=True)
    ]
    for index, split in zip(indices, _assign_splits(training_images, others, "test" not in declared), strict=True):
        images[index] = replace(images[index], split=split)
    return images


def _assign_splits(images: Sequence[ImageRecord], others: Sequence[ImageRecord], has_test: bool) -> list[Split]:
    duplicates, no_pairs = find_near_duplicates([*images, *others]), np.empty((0, 2), int)
    fixed_splits = [image.split for image in (*images, *others)]
    frame_counts = Counter(image.frame.sequence for image in images)
    for max_fraction, pairs, fixed in (
        (MAX_WHOLE_SEQUENCE_FRACTION, duplicates, fixed_splits),
        (0, duplicates, fixed_splits),
        (0, no_pairs, fixed_splits),
        (0, no_pairs, [None] * len(images)),
    ):
        cut_sequences = [sequence for sequence, count in frame_counts.items() if count > max_fraction * len(images)]
        groups = build_groups(images, cut_sequences, pairs, fixed)
        for group in groups:
            group.split = "train" if group.split == "test" and not has_test else group.split
        if rebalance_groups(groups):
            break
    return list_group_splits(groups)
