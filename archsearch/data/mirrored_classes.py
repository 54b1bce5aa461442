"""Finding the classes that a horizontal flip turns into other classes, such as a left and a right arrow."""

import re
from collections.abc import Sequence

import cv2
import numpy as np

from archsearch.data.dataset import ImageRecord
from archsearch.data.image_cache import ImageCache
from archsearch.data.subsets import select_stratified_subset

_MAX_IMAGE_COUNT, _MAX_BOXES_PER_CLASS, _MAX_BOX_COUNT = 200, 100, 2000
_PATCH_SIDE = 12  # pixels
# A flip must send this much more of two classes' boxes to each other, by this many standard errors.
_MIN_FRACTION_INCREASE, _MIN_Z_SCORE = 0.25, 3.5
_SIDE_WORDS = {"left": "right", "port": "starboard", "l": "r", "clockwise": "counterclockwise", "cw": "ccw"}


def find_mirrored_names(classes: Sequence[str]) -> set[int]:
    """Return the indices of the names that differ only by a side, such as `left hand` and `RightHand`."""
    words = [tuple(map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name))) for name in classes]
    indices = {name: index for index, name in enumerate(words)}
    opposites = [tuple(_SIDE_WORDS.get(word, word) for word in name) for name in words]
    pairs = [(index, indices.get(opposite, index)) for index, opposite in enumerate(opposites)]
    return {index for first, second in pairs if first != second for index in (first, second)}


def find_mirrored_labels(records: Sequence[ImageRecord], image_cache: ImageCache) -> set[int]:
    """Return the classes whose flipped boxes look like another class, or lie where it does.

    Each box is classified by its nearest neighbor among the other images' boxes, with and without a flip.
    """
    if len({label for record in records for label in record.labels.tolist()}) < 2:
        return set()
    records = select_stratified_subset([record for record in records if len(record.labels)], _MAX_IMAGE_COUNT)
    labels = np.concatenate([record.labels for record in records])
    image_indices = np.arange(len(records)).repeat([len(record.labels) for record in records])
    boxes = np.concatenate([record.boxes / np.tile(record.size[::-1], 2) for record in records])
    order, count = np.random.default_rng(0).permutation(len(labels)), len(np.unique(labels))
    per_class = min(_MAX_BOXES_PER_CLASS, max(1, _MAX_BOX_COUNT // count))
    selected = np.sort(np.concatenate([order[labels[order] == label][:per_class] for label in np.unique(labels)]))
    labels, image_indices, boxes = labels[selected], image_indices[selected], boxes[selected]
    patches = np.empty((len(labels), _PATCH_SIDE, _PATCH_SIDE, 3), np.float32)
    for image_index in np.unique(image_indices):
        image = image_cache(records[image_index])
        for row in np.flatnonzero(image_indices == image_index):
            patches[row] = _extract_patch(image, boxes[row])
    flipped_boxes = np.column_stack([1 - boxes[:, 2], boxes[:, 1], 1 - boxes[:, 0], boxes[:, 3]])
    return {
        label
        for features, flipped in ((patches, patches[:, :, ::-1]), (boxes, flipped_boxes))
        for label in _find_swapped_labels(features, flipped, labels, image_indices)
    }


def _extract_patch(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return the box's pixels, with zero mean and unit norm. box: xyxy, fractions of the image."""
    size = np.array(image.shape[1::-1])
    start = np.minimum(np.floor(box[:2] * size), size - 1).astype(int)
    end = np.maximum(np.ceil(box[2:] * size), start + 1).astype(int)
    pixels = image[start[1] : end[1], start[0] : end[0]]
    patch = cv2.resize(pixels, (_PATCH_SIDE, _PATCH_SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    patch -= patch.mean((0, 1))
    return patch / (np.linalg.norm(patch) + 1e-6)


def _find_swapped_labels(
    features: np.ndarray, flipped: np.ndarray, labels: np.ndarray, image_indices: np.ndarray
) -> list[int]:
    """`features` and `flipped` have a row for each box."""
    references, (classes, rows) = features.reshape(len(labels), -1), np.unique(labels, return_inverse=True)
    offsets = np.where(image_indices[:, None] == image_indices, np.inf, np.square(references).sum(1))
    confusions = np.zeros((2, len(classes), len(classes)))
    for confusion, queries in zip(confusions, (references, flipped.reshape(references.shape)), strict=True):
        np.add.at(confusion, (rows, rows[(offsets - 2 * queries @ references.T).argmin(1)]), 1)
    counts, increases = np.bincount(rows), confusions[1] - confusions[0]
    z_scores = (increases + increases.T) / np.sqrt(1 + confusions.sum(0) + confusions.sum(0).T)
    is_frequent = increases / counts[:, None] >= _MIN_FRACTION_INCREASE
    is_swapped = is_frequent & is_frequent.T & (z_scores >= _MIN_Z_SCORE) & ~np.eye(len(classes), dtype=bool)
    return list(classes[is_swapped.any(1)].tolist())
