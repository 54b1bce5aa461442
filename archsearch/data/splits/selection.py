"""Choosing the images that an exported model is scored on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from archsearch.data.dataset import Dataset, ImageRecord, ProblemCounter
from archsearch.data.splits.assignment import split_and_merge
from archsearch.data.splits.merging import merge_images
from archsearch.data.splits.record import SplitRecord
from archsearch.schemas.dataset import EvaluationSplit, Split


class Selection(NamedTuple):
    split: EvaluationSplit
    images: list[ImageRecord]
    seen_count: int  # of the split's images, which are left out because the model has seen them
    model_labelled_count: int  # likewise, because their boxes are uncorrected predictions


def select_images(datasets: Sequence[Dataset], split: EvaluationSplit | None, record: SplitRecord | None) -> Selection:
    """Select `split`: by default val, or test if there is no val. Images that `record` has seen are never held out.

    A dataset without val and test splits is selected whole. But it gets the automatic split if the model was trained on
    it, or if `split` is given for a model without a record.
    """
    model_labelled_count = sum(image.is_model_labelled for dataset in datasets for image in dataset.images)
    merged = merge_images(datasets, ProblemCounter())
    images = [image.record for image in merged]
    recorded = record.find_splits(images) if record and split != "all" else {}
    if split != "all":
        is_automatic = [
            _was_trained_on(dataset, recorded) if record else bool(split) and not _has_held_out_images(dataset)
            for dataset in datasets
        ]
        automatic = split_and_merge(datasets, record).images if any(is_automatic) else ()
        automatic_splits = {image.path: image.split for image in automatic} | recorded
        has_test = ["test" in dataset.declared_splits for dataset in datasets]
        for index, image in enumerate(merged):
            if image.record.split is None and is_automatic[image.dataset_index]:
                images[index] = replace(image.record, split=automatic_splits.get(image.record.path, "train"))
            elif image.record.split is None and has_test[image.dataset_index]:
                images[index] = replace(image.record, split="train")
    split = split or ("test" if {image.split for image in images} & {"val", "test"} == {"test"} else "val")
    selected = [image for image in images if split == "all" or image.split in (split, None)]
    selected = [image for image in selected if not image.is_model_labelled]
    held_out = [image for image in selected if split == "train" or recorded.get(image.path) != "train"]
    is_whole = bool(selected) and all(image.split is None for image in selected)
    return Selection("all" if is_whole else split, held_out, len(selected) - len(held_out), model_labelled_count)


def _has_held_out_images(dataset: Dataset) -> bool:
    return any(image.split in ("val", "test") for image in dataset.images)


def _was_trained_on(dataset: Dataset, recorded: dict[str, Split]) -> bool:
    """Whether most of its images are recorded, in train and held out. Mere copies of training images do not count."""
    splits = [recorded[image.path] for image in dataset.images if image.path in recorded]
    is_split = "train" in splits and len(set(splits)) > 1
    return "val" not in dataset.declared_splits and is_split and 2 * len(splits) > len(dataset.images)
