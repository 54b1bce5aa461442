"""Merging datasets into one list of images, in which each image has one set of labels and one declared split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from archsearch.data.dataset import Dataset, ImageRecord, ProblemCounter
from archsearch.data.splits.sequences import Frame
from archsearch.schemas.dataset import SPLITS, Split

_TOLERANCE_PIXELS = 1.0


@dataclass
class MergedImage:
    record: ImageRecord  # its split is None unless a dataset declares it
    dataset_index: int  # of the first dataset that has it
    allows_test: bool  # false if its dataset declares a test split, and this image is not in it
    declarations: list[tuple[Frame, Split | None, int]]  # the name, declared split and dataset index of each file
    other_paths: tuple[str, ...] = ()  # of the identical files that it replaces


def combine_datasets(datasets: Sequence[Dataset], images: Iterable[ImageRecord]) -> Dataset:
    """Return a dataset of `images`, with the roots, formats and problems of `datasets`."""
    return replace(
        datasets[0],
        format=" and ".join(dict.fromkeys(dataset.format for dataset in datasets)),
        images=tuple(images),
        problems=ProblemCounter(tuple(problem for dataset in datasets for problem in dataset.problems)).to_tuple(),
        other_roots=tuple(dataset.root for dataset in datasets[1:]),
    )


def merge_images(datasets: Sequence[Dataset], problems: ProblemCounter) -> list[MergedImage]:
    """Identical files become one image. Only those of one dataset that also have equal labels stay separate."""
    images: list[MergedImage] = []
    by_content: dict[tuple[object, int], MergedImage] = {}
    for dataset_index, dataset in enumerate(datasets):
        declared = dataset.declared_splits
        for record in dataset.images:
            if record.split is None and "train" in declared:
                problems.add("images in no split, used for training", record.path)
            split = _get_declared_split(record, declared, problems)
            record = record if split == record.split else replace(record, split=split)
            image = MergedImage(record, dataset_index, "test" not in declared, [(record.frame, split, dataset_index)])
            first = by_content.setdefault((record.checksum or record.path, record.perceptual_hash), image)
            if first is image or (first.dataset_index == dataset_index and _have_equal_labels(first.record, record)):
                images.append(image)
            else:
                first.declarations += image.declarations
                _merge_copy(first, record, problems)
    return images


def _get_declared_split(record: ImageRecord, declared: set[Split | None], problems: ProblemCounter) -> Split | None:
    """Without a declared validation split, one is taken from the training images, so their split is undecided."""
    if record.is_model_labelled:
        problems.add("images with uncorrected model-labelled boxes, used for training only", record.path)
        return "train"
    split = (declared and record.split) or "train"
    return None if split == "train" and "val" not in declared else split


def _have_equal_labels(first: ImageRecord, second: ImageRecord) -> bool:
    """Classes that either does not label are not compared."""
    first, second = (
        first.select_boxes(second.is_labeled(first.labels)),
        second.select_boxes(first.is_labeled(second.labels)),
    )
    return first.has_boxes(second.boxes, second.labels, _TOLERANCE_PIXELS)


def _merge_copy(image: MergedImage, copy: ImageRecord, problems: ProblemCounter) -> None:
    """The first labels of each class apply, unless they are model-labelled. A held-out split has priority."""
    first, second = sorted((image.record, copy), key=lambda record: record.is_model_labelled)
    if second.is_model_labelled and not first.is_model_labelled:
        merged = first
    else:
        if _have_equal_labels(first, second):
            problems.add("images in several datasets, used once", copy.path)
        else:
            problems.add("identical images with different labels, used as the first has them", copy.path)
        added = second.select_boxes(~first.is_labeled(second.labels))
        merged = replace(
            first,
            boxes=np.concatenate([first.boxes, added.boxes]),
            labels=np.concatenate([first.labels, added.labels]),
            kinds=np.concatenate([first.kinds, added.kinds]),
            unlabeled_classes=first.unlabeled_classes & second.unlabeled_classes,
            split=max(first.split, second.split, key=[None, *SPLITS].index),
        )
    image.record = merged
    image.other_paths = tuple(sorted({*image.other_paths, first.path, second.path} - {merged.path}))
