"""A bundle's split.json: every image that had an influence on the model's weights, and those that were held out."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field

from archsearch.data.dataset import ImageRecord
from archsearch.data.duplicates import find_copies
from archsearch.data.splits.sequences import get_source_name
from archsearch.schemas.dataset import SPLITS, Split
from archsearch.utils.documents import FrozenModel

SPLIT_FILE = "split.json"
# Three hashes: of the file's bytes, of its name, and a perceptual one. Neither a name nor an image can be recovered.
ImageId = Annotated[str, Field(pattern=r"^[0-9a-f]+-[0-9a-f]+-[0-9a-f]{1,16}$")]


def _hash_name(name: str) -> str:
    return f"{zlib.crc32(name.encode(errors='replace')):x}"


def _list_image_ids(image: ImageRecord) -> list[str]:
    """A letterboxed image has a second id, with the perceptual hash of its content."""
    return [f"{image.checksum:x}-{_hash_name(get_source_name(image.path))}-{value:x}" for value in image.hashes[::2]]


def _get_lookup_keys(image_id: str) -> tuple[object, ...]:
    """An image is the same file, or else a renamed copy, or else a re-encoded copy of the same name."""
    checksum, name_hash, perceptual_hash = image_id.split("-")
    return image_id, checksum, (name_hash, perceptual_hash)


def _parse_hashes(image_ids: Iterable[str]) -> list[tuple[int]]:
    return [(int(image_id.rpartition("-")[2], 16),) for image_id in image_ids]


class SplitRecord(FrozenModel):
    format: Literal[1] = 1
    train: tuple[ImageId, ...] = ()  # with those of its parents and its teacher, and the unlabeled ones
    val: tuple[ImageId, ...] = ()
    test: tuple[ImageId, ...] = ()
    videos: tuple[str, ...] = ()  # hashes of the names of those that have frames in `train`, and none held out

    @classmethod
    def from_images(cls, images: Sequence[ImageRecord]) -> Self:
        ids: dict[str, Split] = {}
        for image in sorted(images, key=lambda image: image.split == "train"):
            ids |= dict.fromkeys(_list_image_ids(image), image.split or "train")
        training_videos, held_out_videos = (
            {image.frame.video for image in images if (image.split == "train") == is_train}
            for is_train in (True, False)
        )
        return cls(
            **{split: [key for key in ids if ids[key] == split] for split in SPLITS},
            videos=sorted(map(_hash_name, training_videos - held_out_videos - {""})),
        )

    def merge(self, other: "SplitRecord") -> "SplitRecord":
        """Return the record of a model that has seen the training images of both. `other` decides val or test."""
        splits: dict[str, Split] = {}
        for record, counterpart in ((self, other), (other, self)):
            held_out = {key: split for split in SPLITS[1:] for key in getattr(record, split)}
            seen_indices = counterpart._find_training_copies(_parse_hashes(held_out))
            splits |= {key: split for index, (key, split) in enumerate(held_out.items()) if index not in seen_indices}
        splits |= dict.fromkeys((*self.train, *other.train), "train")
        return SplitRecord(
            **{split: [key for key in splits if splits[key] == split] for split in SPLITS},
            videos=sorted({*self.videos, *other.videos}),
        )

    def _find_training_copies(self, queries: Sequence[Sequence[int]]) -> set[int]:
        """Training images that resemble held-out ones show a static scene, in which a hash identifies no image."""
        hashes = _parse_hashes(self.train)
        static_indices = find_copies(hashes, _parse_hashes((*self.val, *self.test)))
        return set(find_copies(queries, [value for index, value in enumerate(hashes) if index not in static_indices]))

    def find_identical_images(self, images: Iterable[ImageRecord]) -> dict[str, Split]:
        """Return, by path, the recorded split of each of `images` that is in the record."""
        splits = {
            key: split
            for split in reversed(SPLITS)
            for image_id in getattr(self, split)
            for key in _get_lookup_keys(image_id)
        }
        matches = (
            (image.path, key) for image in images for key in reversed(_get_lookup_keys(_list_image_ids(image)[0]))
        )
        return {path: splits[key] for path, key in matches if key in splits}

    def find_splits(self, images: Sequence[ImageRecord]) -> dict[str, Split]:
        """Like `find_identical_images`; but a copy of a training image, or a frame of its video, is also in train."""
        splits, videos = self.find_identical_images(images), set(self.videos)
        seen = [images[index] for index in self._find_training_copies([image.hashes for image in images])]
        seen += [image for image in images if image.frame.video and _hash_name(image.frame.video) in videos]
        return splits | dict.fromkeys((image.path for image in seen), "train")
