"""An in-memory cache of decoded images, with a size limit."""

import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np

from archsearch.data.dataset import ImageRecord
from archsearch.inference.images import limit_image_size, read_image

_MAX_BYTES = 2_000_000_000


def load_image(record: ImageRecord) -> np.ndarray:
    return read_image(Path(record.path))


class ImageCache:
    """Thread-safe. It never evicts, because under random access eviction would not raise the hit rate."""

    def __init__(
        self, max_side: int, read_record: Callable[[ImageRecord], np.ndarray] = load_image, max_bytes: int = _MAX_BYTES
    ) -> None:
        self._max_side, self._read_record, self._free_bytes = max_side, read_record, max_bytes
        self._images: dict[str, np.ndarray] = {}
        self._lock = threading.Lock()

    def estimate_bytes(self, record: ImageRecord) -> float:
        return 3 * record.size[0] * record.size[1] * min(1, self._max_side / max(record.size)) ** 2

    def __call__(self, record: ImageRecord) -> np.ndarray:
        """Return (H, W, 3) RGB uint8, downscaled to at most `max_side`. Callers must not modify the array."""
        if (image := self._images.get(record.path)) is not None:
            return image
        image = limit_image_size(self._read_record(record), self._max_side)
        with self._lock:
            # Another thread may have decoded the same image concurrently.
            if record.path not in self._images and image.nbytes <= self._free_bytes:
                self._free_bytes -= image.nbytes
                self._images[record.path] = image
            return self._images.get(record.path, image)
