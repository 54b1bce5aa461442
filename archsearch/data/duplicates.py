"""Near-duplicate detection by perceptual hash, such as for adjacent frames of a video."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from archsearch.data.dataset import ImageRecord

_MAX_HAMMING_DISTANCE = 8  # bits, of 64
_MAX_ADJACENT_FRAME_DISTANCE = 16  # unrelated images differ in about 32
_PERMUTATION_COUNT, _NEIGHBOR_COUNT = 24, 24
_ROTATION_BITS, _WINDOW_SIZE, _MAX_EXHAUSTIVE_PAIRS = 4, 16, 4_000_000
_PADDING_TOLERANCE, _MIN_PADDING_FRACTION = 6, 0.03  # gray levels; of the image's side
_MIRROR_SIGNS = np.tile(np.array([[1, 1], [1, -1]], np.float32), 32)  # a flip negates the DCT terms of odd frequency


def _hash_with_mirror_image(gray_image: np.ndarray) -> tuple[int, int]:
    terms = cv2.dct(cv2.resize(gray_image, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32))[:8, :8].ravel()
    spectra = terms * _MIRROR_SIGNS
    # The median of 64 terms lies between the 32nd and the 33rd.
    bits = np.packbits(spectra > np.sort(spectra)[:, 31:32]).tobytes()
    return int.from_bytes(bits[:8]), int.from_bytes(bits[8:])


def _remove_letterbox(gray_image: np.ndarray) -> np.ndarray | None:
    """Return the image between uniform bars along one axis, or None if it has none."""
    color = int(gray_image[-1, -1])
    if min(abs(int(gray_image[0, -1]) - color), abs(int(gray_image[-1, 0]) - color)) > _PADDING_TOLERANCE:
        return None
    is_padding = cv2.inRange(gray_image, np.array(color - _PADDING_TOLERANCE), np.array(color + _PADDING_TOLERANCE))
    left, top, width, height = cv2.boundingRect(cv2.bitwise_not(is_padding))
    is_padded = np.array([height, width]) <= (1 - _MIN_PADDING_FRACTION) * np.array(gray_image.shape)
    return gray_image[top : top + height, left : left + width] if is_padded.sum() == 1 else None


def compute_image_hashes(gray_image: np.ndarray) -> tuple[int, ...]:
    """Return the 64-bit pHashes of an (H, W) image and of its mirror image; then the same without any letterbox.

    A bit is set if its low-frequency DCT term exceeds the median.
    """
    content = _remove_letterbox(gray_image)
    return _hash_with_mirror_image(gray_image) + (() if content is None else _hash_with_mirror_image(content))


def are_adjacent_frames(first_hash: int, second_hash: int) -> bool:
    """Return whether two consecutive files look like frames of one video, rather than separate photographs."""
    return (first_hash ^ second_hash).bit_count() <= _MAX_ADJACENT_FRAME_DISTANCE


class HashIndex:
    """Perceptual hashes that a query is compared with exhaustively, so that no near-duplicate is missed."""

    def __init__(self, hashes: Iterable[int]) -> None:
        self._hashes = np.fromiter(hashes, np.uint64)

    def __len__(self) -> int:
        return len(self._hashes)

    def add_hash(self, perceptual_hash: int) -> None:
        self._hashes = np.append(self._hashes, np.uint64(perceptual_hash))

    def get_min_distance(self, hashes: Sequence[int]) -> int:
        """Return the least Hamming distance to any of an image's `hashes`, or 64 if the index is empty."""
        return int(np.bitwise_count(self._hashes ^ np.array(hashes, np.uint64)[:, None]).min(initial=64))

    def has_near_duplicate(self, hashes: Sequence[int]) -> bool:
        return self.get_min_distance(hashes) <= _MAX_HAMMING_DISTANCE


def match_hashes(queries: Sequence[int], references: Sequence[int]) -> np.ndarray:
    """Return, for each query, the index of a near-duplicate among `references`, or -1.

    Small inputs are compared exhaustively. Large ones are sorted under several bit rotations, and each query is
    compared with its neighbors, in O(n log n) time. Then a pair near the distance limit can be missed.
    """
    query_hashes, reference_hashes = np.array(queries, np.uint64), np.array(references, np.uint64)
    matches = np.full(len(queries), -1)
    is_exhaustive = len(queries) * len(references) <= _MAX_EXHAUSTIVE_PAIRS or len(references) <= _WINDOW_SIZE
    window_size = len(references) if is_exhaustive else _WINDOW_SIZE
    for _ in range(0, 64, 64 if is_exhaustive else _ROTATION_BITS) if window_size else ():
        order = reference_hashes.argsort()
        starts = (reference_hashes[order].searchsorted(query_hashes) - window_size // 2).clip(
            0, len(order) - window_size
        )
        windows = sliding_window_view(reference_hashes[order], window_size)[starts]
        distances = np.bitwise_count(windows ^ query_hashes[:, None])
        rows = np.unique(np.flatnonzero(distances <= _MAX_HAMMING_DISTANCE) // window_size)
        matches[rows] = order[starts[rows] + distances[rows].argmin(1)]
        query_hashes, reference_hashes = (
            hashes << np.uint64(_ROTATION_BITS) | hashes >> np.uint64(64 - _ROTATION_BITS)
            for hashes in (query_hashes, reference_hashes)
        )
    return matches


def find_copies(queries: Sequence[Sequence[int]], references: Sequence[Sequence[int]]) -> dict[int, int]:
    """Map the index of each query to that of a reference that it is a copy of: resized, mirrored or letterboxed.

    Each item is the result of `compute_image_hashes`, or its first value alone.
    """
    if not references:
        return {}
    query_indices = [index for index, hashes in enumerate(queries) for _ in hashes]
    reference_indices = [index for index, hashes in enumerate(references) for _ in hashes[::2]]
    matches = match_hashes(
        [value for hashes in queries for value in hashes], [value for hashes in references for value in hashes[::2]]
    )
    return {query_indices[row]: reference_indices[matches[row]] for row in np.flatnonzero(matches >= 0)[::-1]}


def find_near_duplicates(images: Sequence[ImageRecord]) -> np.ndarray:
    """Return (N, 2) index pairs of near-duplicate images. A pair may be repeated.

    The hashes are sorted under several bit permutations and compared with their neighbors, in O(n log n) time.
    Equal hashes are always connected. Among many thousands of images, a pair near the distance limit can be missed.
    """
    hashes = np.array([image.perceptual_hash for image in images], np.uint64)
    bits = np.unpackbits(hashes[:, None].view(np.uint8), axis=1)
    rng = np.random.default_rng(0)
    pairs = [np.empty((0, 2), np.int64)]
    for _ in range(_PERMUTATION_COUNT):
        order = np.packbits(bits.take(rng.permutation(64), axis=1), axis=1).view(np.uint64).ravel().argsort()
        sorted_hashes = hashes[order]
        is_unpaired = np.ones(len(hashes), bool)  # one edge per image keeps a component connected
        for offset in range(1, min(_NEIGHBOR_COUNT + 1, len(hashes))):
            matches = np.flatnonzero(
                (np.bitwise_count(sorted_hashes[offset:] ^ sorted_hashes[:-offset]) <= _MAX_HAMMING_DISTANCE)
                & is_unpaired[:-offset]
            )
            is_unpaired[matches] = False
            pairs.append(np.column_stack([order[matches], order[matches + offset]]))
    return np.concatenate(pairs)


def find_transformed_copies(images: Sequence[ImageRecord]) -> np.ndarray:
    """Return (N, 2) index pairs of an image and its mirrored or letterboxed copy."""
    copies = find_copies([image.variant_hashes for image in images], [image.hashes[:1] for image in images])
    return np.array(list(copies.items()), int).reshape(-1, 2)


def label_components(pairs: np.ndarray, count: int) -> np.ndarray:
    """Return (count,) ids that are equal for indices connected by `pairs`, which is (N, 2)."""
    adjacency = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(adjacency, directed=False)[1]
