"""Parsing an image's source image, video and frame number from its file name."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from math import isqrt
from typing import NamedTuple

from archsearch.data.readers.names import SPLIT_WORDS, get_directory_key, normalize_name
from archsearch.schemas.dataset import Split

# What tools append to a copy of an image: Roboflow's `_jpg.rf.HASH`, an augmentation's name, or `copy`.
_COPY_SUFFIX = re.compile(
    r"((_(jpe?g|png|bmp|tiff?|webp))*\.rf\.\w+"
    r"|[ _.-]+(aug(mented)?|[hv]?flip(ped|[hv]|lr|ud)?|rot(ated?)?|mirror(ed)?|blur(red)?|noise|copy)([ _-]?\d+)?)$"
)
# What labeling tools prepend to an upload: a UUID, random hexadecimal digits or a task's number.
_UPLOAD_PREFIX = re.compile(r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{6,}|\d+)[-_]+(.+)")
_MAX_UPLOADS_PER_NAME = 3
# Cameras and frame extractors use these words for any video, so they identify none.
_GENERIC_WORDS = SPLIT_WORDS.keys() | {
    *("img", "image", "images", "im", "frame", "frames", "f", "photo", "pic", "picture", "still", "snapshot", "out"),
    *(
        "output",
        "sample",
        "file",
        "capture",
        "screenshot",
        "dsc",
        "dscn",
        "dscf",
        "dji",
        "gopr",
        "g",
        "p",
        "mov",
        "avi",
    ),
}
_LAST_NUMBER = re.compile(r"(.*?)(\d{1,18})\D*")
# Consecutive blocks and consecutive videos go through this cycle: 70% train, 20% val and 10% test.
_SPLIT_CYCLE: tuple[Split, ...] = ("train", "train", "val", "train", "train", "train", "test", "val", "train", "train")
_MAX_BLOCK_SIZE = 20


class Frame(NamedTuple):
    """`dive3_0042.jpg` is frame 42 of the sequence `dive3_`. Copies of one image have equal frames."""

    directory: str  # empty unless other directories repeat this one's names
    prefix: str
    number: int

    @property
    def sequence(self) -> tuple[str, str]:
        return self.directory, self.prefix

    @property
    def video(self) -> str:
        """The name by which other datasets would know the sequence, or an empty string if it has none."""
        return _get_video_name(self.directory, self.prefix)


@lru_cache(maxsize=4096)
def _get_video_name(directory: str, prefix: str) -> str:
    """Return `dive 3` for `dive3`, `Dive_3_frame_` or `dive3_mp4-`, and an empty string for `IMG_` or `1_`."""
    tokens = re.findall(r"[^\W\d_]+|\d+", f"{directory}/{prefix}".replace("mp4", ""))
    words = [token for token in tokens if token not in _GENERIC_WORDS]
    is_short_number = all(word.isdigit() for word in words) and len("".join(words)) < 4
    return "" if is_short_number else " ".join(words)


def get_source_name(path: str) -> str:
    """Return the normalized stem of the image that the file `path` is a copy of, or else its own."""
    name = normalize_name(path.rpartition("/")[2].rpartition(".")[0])
    while (stripped_name := _COPY_SUFFIX.sub("", name)) not in (name, ""):
        name = stripped_name
    return name


def _strip_upload_prefixes(names: Sequence[str]) -> list[str]:
    """Strip a prefix that no other file has, unless it is what distinguishes many files, as in `0001_left`."""
    matches = list(map(_UPLOAD_PREFIX.fullmatch, names))
    prefix_counts, name_counts = (Counter(match[group] for match in matches if match) for group in (1, 2))
    return [
        match[2] if match and prefix_counts[match[1]] == 1 and name_counts[match[2]] <= _MAX_UPLOADS_PER_NAME else name
        for name, match in zip(names, matches, strict=True)
    ]


def parse_frames(relative_paths: Sequence[str], *, strips_upload_prefixes: bool = True) -> list[Frame]:
    """Return each image's frame. A sequence may span directories, unless they repeat each other's names."""
    names = list(map(get_source_name, relative_paths))
    names = _strip_upload_prefixes(names) if strips_upload_prefixes else names
    directories = [path.rpartition("/")[0] for path in relative_paths]
    keys = {directory: "/".join(get_directory_key(directory)) for directory in set(directories)}
    names_by_key = defaultdict(set)
    for directory, name in zip(directories, names, strict=True):
        names_by_key[keys[directory]].add(name)
    counts = Counter(name for directory_names in names_by_key.values() for name in directory_names)
    repeats_names = {
        key: 2 * sum(counts[name] > 1 for name in directory_names) > len(directory_names)
        for key, directory_names in names_by_key.items()
    }
    frames = []
    for directory, name in zip(directories, names, strict=True):
        prefix, number = match.groups() if (match := _LAST_NUMBER.fullmatch(name)) else (name, "0")
        frames.append(Frame(keys[directory] if repeats_names[keys[directory]] else "", prefix, int(number)))
    return frames


def get_frame_step(numbers: Sequence[int]) -> int:
    """Return N for a sequence that mostly has every Nth frame, or else 1."""
    gaps = [second - first for first, second in pairwise(sorted(set(numbers)))]
    return next((gap for gap, count in Counter(gaps).most_common(1) if 2 * count > len(gaps)), 1)


def get_block_index(position: int) -> int:
    """Return the block of a sequence's frame. The first blocks are shorter, so that short sequences have several."""
    return isqrt(4 * position) if position < _MAX_BLOCK_SIZE**2 else position // _MAX_BLOCK_SIZE + _MAX_BLOCK_SIZE


@lru_cache(maxsize=4096)
def _get_cycle_offset(name: str) -> int:
    parts = re.split(r"(\d{1,18})", name)
    return zlib.crc32("".join(parts[::2]).encode(errors="replace")) + sum(map(int, parts[1::2]))


def get_split_by_name(name: str, block_index: int = 0) -> Split:
    """Return a split that depends on nothing else. Names that differ only by consecutive numbers follow the cycle."""
    return _SPLIT_CYCLE[(_get_cycle_offset(name) + block_index) % len(_SPLIT_CYCLE)]
