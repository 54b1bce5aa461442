"""Groups of images that must share a split, and the split that follows from each group's name.

An image's split does not depend on the other groups, so adding or removing images does not change it. Only a dataset
that would lack validation images, or a class in training, has whole groups moved.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from archsearch.data.dataset import ImageRecord
from archsearch.data.duplicates import label_components
from archsearch.data.splits.sequences import get_block_index, get_frame_step, get_split_by_name
from archsearch.schemas.dataset import SPLITS, Split

MAX_WHOLE_SEQUENCE_FRACTION = 0.3  # of the images; a longer sequence is cut into blocks of consecutive frames
MIN_TRAIN_FRACTION, _MIN_VAL_FRACTION = 0.5, 0.05


@dataclass
class Group:
    indices: list[int]
    labels: set[int]
    split: Split
    is_fixed: bool


def pair_equal_keys(keys: Iterable[Hashable]) -> np.ndarray:
    """Return (N, 2) index pairs that connect the equal keys."""
    first_indices: dict[Hashable, int] = {}
    return np.array([(first_indices.setdefault(key, n), n) for n, key in enumerate(keys)], int).reshape(-1, 2)


def build_groups(
    images: Sequence[ImageRecord],
    cut_sequences: Collection[tuple[str, str]],
    pairs: np.ndarray,
    fixed_splits: Sequence[Split | None],
) -> list[Group]:
    """Group the copies of one frame, the frames of each sequence that is not cut, and `pairs`.

    pairs: (N, 2) indices into `fixed_splits`, whose first items are those of `images`.
    """
    frames, numbers = [image.frame for image in images], defaultdict(list)
    for frame in frames:
        numbers[frame.sequence].append(frame.number)
    steps = {sequence: get_frame_step(numbers[sequence]) for sequence in cut_sequences}
    same_origin = pair_equal_keys(frame if frame.sequence in steps else frame.sequence for frame in frames)
    components = label_components(np.concatenate([pairs, same_origin]), len(fixed_splits)).tolist()
    fixed: dict[int, Split] = {}
    for split in reversed(SPLITS):  # train has priority
        fixed |= {
            component: split
            for component, fixed_split in zip(components, fixed_splits, strict=True)
            if fixed_split == split
        }
    groups: dict[int, Group] = {}
    # A group's first image names it. It is of the longest sequence, so that a copy does not move its original.
    for index in sorted(range(len(images)), key=lambda n: (-len(numbers[frames[n].sequence]), frames[n])):
        frame, component = frames[index], components[index]
        if component not in groups:
            if step := steps.get(frame.sequence):
                split = get_split_by_name(frame.prefix, get_block_index(frame.number // step))
            else:
                split = get_split_by_name(frame.directory + frame.prefix)
            groups[component] = Group([], set(), fixed.get(component, split), component in fixed)
        groups[component].indices.append(index)
        groups[component].labels.update(images[index].labels.tolist())
    return list(groups.values())


def list_group_splits(groups: Iterable[Group]) -> list[Split]:
    """Return the split of each image, by index."""
    return [split for _, split in sorted((index, group.split) for group in groups for index in group.indices)]


def rebalance_groups(groups: Sequence[Group], *, needs_val: bool = True) -> bool:
    """Move groups until training has every class and half of the images. Return whether validation is usable."""
    image_count = sum(len(group.indices) for group in groups)
    sizes: Counter[Split] = Counter()
    training_counts: Counter[int] = Counter()  # by class, the training groups that have it

    def count_group(group: Group, sign: int) -> None:
        sizes[group.split] += sign * len(group.indices)
        for label in group.labels if group.split == "train" else ():
            training_counts[label] += sign

    def move_group(group: Group, split: Split) -> None:
        count_group(group, -1)
        group.split = split
        count_group(group, 1)

    for group in groups:
        count_group(group, 1)
    movable = [group for group in groups if not group.is_fixed]
    for group in sorted(movable, key=lambda group: (-len(group.indices), group.split != "test")):
        if sizes["train"] < MIN_TRAIN_FRACTION * image_count or not all(training_counts[n] for n in group.labels):
            move_group(group, "train")
    if not needs_val:
        return True
    has_boxes = any(group.labels for group in groups if group.split == "val")
    for group in reversed(movable):
        if has_boxes and sizes["val"] >= _MIN_VAL_FRACTION * image_count:
            return True
        is_removable = sizes["train"] - len(group.indices) >= MIN_TRAIN_FRACTION * image_count
        if group.labels and (
            group.split == "test" or (is_removable and all(training_counts[n] > 1 for n in group.labels))
        ):
            move_group(group, "val")
            has_boxes = True
    return has_boxes and sizes["val"] >= _MIN_VAL_FRACTION * image_count
