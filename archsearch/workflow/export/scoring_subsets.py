"""The validation and test images that a bundle is scored on, when scoring all of them would take too long."""

from math import prod

from archsearch.data.dataset import Dataset
from archsearch.data.subsets import select_stratified_subset
from archsearch.workflow.export.deployment import ExportImages

_MIN_IMAGE_COUNT = 500  # of each split
# Nominal costs on one slow core. They are not measured, so that a resumed run gets the same images on any machine.
_SECONDS_PER_IMAGE, _SECONDS_PER_FILE_MEGAPIXEL, _SECONDS_PER_INPUT_MEGAPIXEL = 0.015, 0.005, 0.15


def select_scoring_images(dataset: Dataset, input_side: int, seconds: float) -> ExportImages:
    """Return all training images, and stratified subsets of val and test that nominally take `seconds` to score."""
    val, test = dataset.get_split("val"), dataset.get_split("test")
    file_pixels = sum(prod(image.size) for image in val + test) / max(1, len(val + test))
    pixel_seconds = (_SECONDS_PER_FILE_MEGAPIXEL * file_pixels + _SECONDS_PER_INPUT_MEGAPIXEL * input_side**2) / 1e6
    total_count = min(seconds / (_SECONDS_PER_IMAGE + pixel_seconds), len(val + test))
    # The splits get equal counts, unless one has fewer images than that.
    count = round(max(_MIN_IMAGE_COUNT, total_count / 2, total_count - min(len(val), len(test))))
    return ExportImages(dataset.get_split("train"), *(select_stratified_subset(split, count) for split in (val, test)))
