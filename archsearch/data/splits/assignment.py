"""One split of the merged images of all datasets.

In order of priority: an image that a source model has seen is a training image; a declared split is kept; an image has
the split of its copies and of its video; and otherwise the split follows from the name of its group.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from archsearch.data.dataset import Dataset, ProblemCounter, has_scorable_boxes
from archsearch.data.duplicates import find_copies, find_near_duplicates, find_transformed_copies
from archsearch.data.splits.groups import (
    MAX_WHOLE_SEQUENCE_FRACTION,
    MIN_TRAIN_FRACTION,
    Group,
    build_groups,
    list_group_splits,
    pair_equal_keys,
    rebalance_groups,
)
from archsearch.data.splits.leaks import find_leaking_images
from archsearch.data.splits.merging import MergedImage, combine_datasets, merge_images
from archsearch.data.splits.record import SplitRecord
from archsearch.data.splits.videos import VideoSplits
from archsearch.schemas.dataset import Split

_MAX_WHOLE_VIDEO_FRACTION = 0.5  # of all images
_SEEN_IMAGES_PROBLEM = "val or test images that the initial model or the teacher was trained on, moved to train"


def split_and_merge(datasets: Sequence[Dataset], record: SplitRecord | None = None) -> Dataset:
    """Return the merged images, each in a split, without those that would leak a held-out image into training.

    record: what the initial model and the teacher have seen.
    """
    dataset = combine_datasets(datasets, ())
    problems = ProblemCounter(dataset.problems)
    images = merge_images(datasets, problems)
    recorded = record.find_splits([image.record for image in images]) if record else {}
    videos = VideoSplits(
        (frame, split, index) for image in images for frame, split, index in image.declarations if split
    )
    for image in (image for image in images if recorded.get(image.record.path) == "train"):
        problems.add(_SEEN_IMAGES_PROBLEM, image.record.path, int(image.record.split in ("val", "test")))
        image.record = replace(image.record, split=image.record.split and "train")
    decided = [image for image in images if image.record.split]
    if undecided := [image for image in images if not image.record.split]:
        for image, split in zip(undecided, _assign_splits(undecided, decided, recorded, videos), strict=True):
            image.record = replace(image.record, split=split)
    leaking_paths = find_leaking_images(decided, undecided, videos, problems)
    omitted_files = {
        path: None if image.record.path in leaking_paths else image.record.split
        for image in images
        for path in image.other_paths
    }
    return replace(
        dataset,
        images=tuple(image.record for image in images if image.record.path not in leaking_paths),
        problems=problems.to_tuple(),
        omitted_files=tuple((omitted_files | dict.fromkeys(sorted(leaking_paths))).items()),
    )


def _assign_splits(
    images: Sequence[MergedImage], decided: Sequence[MergedImage], recorded: dict[str, Split], videos: VideoSplits
) -> list[Split]:
    """Use the coarsest groups that leave a validation split."""
    records, others = [image.record for image in images], [image.record for image in decided]
    copied_splits = {
        index: others[other_index].split
        for index, other_index in find_copies([r.hashes for r in records], [o.hashes for o in others]).items()
    }
    video_splits = [videos.get_split(record.frame) if others else None for record in records]
    duplicates = np.concatenate([find_near_duplicates(records), find_transformed_copies(records)])
    needs_val = has_scorable_boxes(tuple(records)) and not any(o.split == "val" and len(o.boxes) for o in others)
    long_sequences, all_sequences = _find_long_sequences(images, len(decided)), {r.frame.sequence for r in records}
    for uses_hashes, cut_sequences in product((True, False), (long_sequences, all_sequences)):
        fixed_splits = [
            recorded.get(record.path) or (copied_splits.get(index) if uses_hashes else None) or video_splits[index]
            for index, record in enumerate(records)
        ]
        same_video = pair_equal_keys(
            (record.frame.sequence not in cut_sequences and record.frame.video) or index
            for index, record in enumerate(records)
        )
        pairs = np.concatenate([duplicates, same_video]) if uses_hashes else same_video
        groups = build_groups(records, cut_sequences, pairs, fixed_splits)
        _keep_training_images(groups, images)
        if rebalance_groups(groups, needs_val=needs_val):
            break
    return list_group_splits(groups)


def _find_long_sequences(images: Sequence[MergedImage], other_count: int) -> set[tuple[str, str]]:
    """Return the sequences to cut: a video that dominates all images, or unnamed frames that dominate their dataset."""
    dataset_sizes = Counter(image.dataset_index for image in images)
    fractions: defaultdict[tuple[tuple[str, str], int | None], float] = defaultdict(float)
    for image in images:  # each fraction is of the limit
        if (frame := image.record.frame).video:
            fractions[frame.sequence, None] += 1 / (len(images) + other_count) / _MAX_WHOLE_VIDEO_FRACTION
        else:
            fractions[frame.sequence, image.dataset_index] += (
                1 / dataset_sizes[image.dataset_index] / MAX_WHOLE_SEQUENCE_FRACTION
            )
    return {sequence for (sequence, _), fraction in fractions.items() if fraction > 1 + 1e-9}


def _keep_training_images(groups: Sequence[Group], images: Sequence[MergedImage]) -> None:
    """Add nothing to a declared test split, and train on half of each dataset where several are merged."""
    spare_counts: defaultdict[int, float] = defaultdict(float)  # by dataset, the training images beyond that half
    for group in groups:
        if group.split == "test" and not all(images[index].allows_test for index in group.indices):
            group.split = "train"
        for index in group.indices:
            spare_counts[images[index].dataset_index] += (group.split == "train") - MIN_TRAIN_FRACTION
    for group in sorted(groups, key=lambda group: -len(group.indices)) if len(spare_counts) > 1 else ():
        dataset_indices = [images[index].dataset_index for index in group.indices]
        if group.split != "train" and not group.is_fixed and spare_counts[dataset_indices[0]] < 0:
            group.split = "train"
            for dataset_index in dataset_indices:
                spare_counts[dataset_index] += 1
