"""Images in Ray's object store, so that nodes need no shared file system."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import ray

from archsearch.data.dataset import ImageRecord
from archsearch.inference.images import read_image, read_image_bytes

_SHARD_BYTES = 16_000_000


class SharedImages:
    """Stores the encoded files in shards. A node fetches a shard when it first reads one of its images."""

    def __init__(self, records: Iterable[ImageRecord]) -> None:
        self._shards: list[ray.ObjectRef] = []
        self._locations: dict[str, tuple[int, int, int]] = {}  # by path: shard index, start and end offset
        self.add_images(records)

    def add_images(self, records: Iterable[ImageRecord]) -> None:
        shard = bytearray()
        for record in (record for record in records if record.path not in self._locations):
            content = read_image_bytes(Path(record.path))
            self._locations[record.path] = (len(self._shards), len(shard), len(shard) + len(content))
            shard += content
            if len(shard) >= _SHARD_BYTES:
                self._shards.append(ray.put(np.frombuffer(shard, np.uint8)))
                shard = bytearray()
        if shard:
            self._shards.append(ray.put(np.frombuffer(shard, np.uint8)))

    def __call__(self, record: ImageRecord) -> np.ndarray:
        shard_index, start, end = self._locations[record.path]
        return read_image(Path(record.path), ray.get(self._shards[shard_index])[start:end].tobytes())
