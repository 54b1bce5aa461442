"""Near-duplicate detection by perceptual hash, such as for adjacent frames of a video."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from archsearch.data.dataset import ImageRecord

_MAX_HAMMING_DISTANCE = 8  # bits, of 64
_PERMUTATION_COUNT, _NEIGHBOR_COUNT = 24, 24


def compute_perceptual_hash(gray_image: np.ndarray) -> int:
    """Return the 64-bit pHash of an (H, W) image: a bit is set if its low-frequency DCT term exceeds the median."""
    spectrum = cv2.dct(cv2.resize(gray_image, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32))[:8, :8]
    return int.from_bytes(np.packbits(spectrum > np.median(spectrum)).tobytes())


class HashIndex:
    """Perceptual hashes that a query is compared with exhaustively, so that no near-duplicate is missed."""

    def __init__(self, hashes: Iterable[int]) -> None:
        self._hashes = np.fromiter(hashes, np.uint64)

    def __len__(self) -> int:
        return len(self._hashes)

    def add_hash(self, perceptual_hash: int) -> None:
        self._hashes = np.append(self._hashes, np.uint64(perceptual_hash))

    def get_min_distance(self, perceptual_hash: int) -> int:
        """Return the Hamming distance to the nearest hash, or 64 if there is none."""
        return int(np.bitwise_count(self._hashes ^ np.uint64(perceptual_hash)).min(initial=64))

    def has_near_duplicate(self, perceptual_hash: int) -> bool:
        return self.get_min_distance(perceptual_hash) <= _MAX_HAMMING_DISTANCE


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


def label_components(pairs: np.ndarray, count: int) -> np.ndarray:
    """Return (count,) ids that are equal for indices connected by `pairs`, which is (N, 2)."""
    adjacency = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(adjacency, directed=False)[1]
