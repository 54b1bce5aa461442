"""Dataset statistics and warnings, for `archsearch data check`."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from archsearch.data.dataset import Dataset, ProblemCounter, count_boxes_per_class
from archsearch.schemas.dataset import SPLITS, BoxSizes, DataCheck, SplitCounts
from archsearch.utils.filesystem import escape_path

TINY_BOX_PIXELS = 8  # a box's shorter side; the usual stride of the finest feature level
_MAX_REPORTED_SIZES = 4
_MIN_NAME_SIMILARITY = 0.85  # difflib's ratio


def check_dataset(dataset: Dataset, input_sizes: Sequence[tuple[int, int]]) -> DataCheck:
    """input_sizes: each (height, width) of the search, in ascending order of area."""
    splits, problems = {}, ProblemCounter(dataset.problems)
    if not any(len(image.boxes) for image in dataset.images):
        problems.add(
            "images, and no label file has a box; export the labels as boxes", dataset.root, len(dataset.images)
        )
    for split in SPLITS:
        if images := dataset.get_split(split):
            box_counts = count_boxes_per_class(images, len(dataset.classes)).tolist()
            per_class = dict(zip(dataset.classes, box_counts, strict=True))
            splits[split] = SplitCounts(images=len(images), boxes=sum(box_counts), per_class=per_class)
            for name, count in per_class.items() if split != "test" else ():
                problems.add(f"classes without a box in {split}", name, int(not count))
    for pair in _find_similar_names(dataset.classes):
        problems.add("class names that are nearly the same; a recipe can merge them", " and ".join(pair))
    return DataCheck(
        path=" + ".join(map(escape_path, (dataset.root, *dataset.other_roots))),
        labels=dataset.format,
        classes=dataset.classes,
        images=len(dataset.images),
        boxes=sum(counts.boxes for counts in splits.values()),
        splits=splits,
        box_sizes=tuple(_compute_box_sizes(dataset, input_sizes))
        if any(len(image.boxes) for image in dataset.images)
        else (),
        problems=problems.to_tuple(),
    )


def _find_similar_names(classes: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield pairs of names that differ by case, punctuation, a plural or a typo, but not by a number."""
    groups: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in classes:
        normalized_name = re.sub(r"[\W_]", "", name.casefold()) or name
        previous_names = groups[(normalized_name[:1], *re.findall(r"\d+", normalized_name))]
        for match in difflib.get_close_matches(normalized_name, previous_names, n=1, cutoff=_MIN_NAME_SIMILARITY):
            yield previous_names[match], name
        previous_names[normalized_name] = name


def _compute_box_sizes(dataset: Dataset, input_sizes: Sequence[tuple[int, int]]) -> Iterator[BoxSizes]:
    """Yield statistics of the boxes' shorter sides, in input pixels, at evenly spaced items of `input_sizes`."""
    boxes = np.concatenate([image.boxes for image in dataset.images])
    image_sizes = np.repeat([image.size for image in dataset.images], [len(image.boxes) for image in dataset.images], 0)
    shorter_sides = np.minimum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])
    for index in np.unique(np.linspace(0, len(input_sizes) - 1, _MAX_REPORTED_SIZES).round().astype(int)):
        sides = shorter_sides * np.minimum(*(input_sizes[index] / image_sizes).T)
        yield BoxSizes(
            size=input_sizes[index], median=round(np.median(sides), 1), tiny=round((sides < TINY_BOX_PIXELS).mean(), 4)
        )
