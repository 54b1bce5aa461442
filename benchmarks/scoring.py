"""The mAP that the benchmarks of pretrained detectors report."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from archsearch.data.dataset import ImageRecord
from archsearch.schemas.scores import Scores

MAX_RARE_BOX_COUNT = 10  # the AP of a class with this few boxes is noise


def compute_common_class_map(scores: Scores, images: Sequence[ImageRecord]) -> float:
    """Return the mean AP50-95 of the classes that have more than `MAX_RARE_BOX_COUNT` boxes in `images`."""
    counts = np.bincount(np.concatenate([image.labels for image in images]), minlength=len(scores.per_class))
    pairs = zip(scores.per_class.values(), counts, strict=True)
    return fmean(score.map50_95 for score, count in pairs if score and count > MAX_RARE_BOX_COUNT)
