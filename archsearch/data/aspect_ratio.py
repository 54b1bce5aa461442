"""Matching the input's aspect ratio to a dataset's images. Sizes are (height, width)."""

from collections.abc import Iterable, Sequence
from math import isqrt

import numpy as np

from archsearch.data.dataset import ImageRecord
from archsearch.space.architecture import SIZE_STEP

_MIN_SIDE = 64  # pixels
_MIN_LOG_GAIN = 0.05  # in the images' mean log scale; below it, a trained model keeps its input size


def match_aspect_ratio(size: tuple[int, int], images: Sequence[ImageRecord]) -> tuple[int, int]:
    """For a square `size`, return the size of at most the same area that preserves most of the images' resolution.

    The criterion is the geometric mean of the letterbox scales, so an even mix of portrait and landscape images keeps
    the square. A non-square `size` is the user's choice, and is returned unchanged.
    """
    return _find_best_size(size[0] * size[1], images) if size[0] == size[1] and images else size


def adapt_aspect_ratio(size: tuple[int, int], images: Sequence[ImageRecord]) -> tuple[int, int]:
    """Return the best size of at most the same area, or `size` itself if the gain is below `_MIN_LOG_GAIN`."""
    best_size = _find_best_size(size[0] * size[1], images)
    current_scale, best_scale = _compute_log_scales(np.array([size, best_size]), images)
    return best_size if best_scale - current_scale > _MIN_LOG_GAIN else size


def _compute_log_scales(input_sizes: np.ndarray, images: Sequence[ImageRecord]) -> np.ndarray:
    """input_sizes: (N, 2). Returns (N,): the mean logarithm of the images' letterbox scales at each input size."""
    image_sizes = np.array([image.size for image in images[:: max(1, len(images) // 1000)]])
    scales = np.minimum(input_sizes[:, :1] / image_sizes[:, 0], input_sizes[:, 1:] / image_sizes[:, 1])
    return np.log(scales).mean(1).round(6)


def _find_best_size(area: int, images: Sequence[ImageRecord]) -> tuple[int, int]:
    sides = range(_MIN_SIDE, 3 * isqrt(area), SIZE_STEP)
    sizes = np.array([(height, width) for height in sides for width in sides if 0.75 * area <= height * width <= area])
    return tuple(sizes[np.lexsort((sizes.prod(1), -_compute_log_scales(sizes, images)))[0]].tolist())


def match_aspect_ratios(sizes: Iterable[tuple[int, int]], images: Sequence[ImageRecord]) -> tuple[tuple[int, int], ...]:
    """Return the distinct results of `match_aspect_ratio`, in ascending order of area."""
    return tuple(sorted({match_aspect_ratio(size, images) for size in sizes}, key=lambda s: (s[0] * s[1], s)))
