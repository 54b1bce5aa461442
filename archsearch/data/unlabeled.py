"""Sampling training frames from unlabeled images and videos, without near-duplicates or held-out images."""

import hashlib
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import batched, groupby
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from archsearch.data.dataset import Dataset, ImageRecord
from archsearch.data.duplicates import HashIndex, are_adjacent_frames, compute_image_hashes
from archsearch.data.splits.sequences import parse_frames
from archsearch.data.splits.videos import VideoSplits
from archsearch.errors import InputError
from archsearch.inference.drawing import encode_jpeg, is_generated_image
from archsearch.inference.engines import get_cpu_count
from archsearch.inference.images import IMAGE_SUFFIXES, limit_image_size, read_image, read_image_bytes, read_thumbnail
from archsearch.inference.video.frames import is_video
from archsearch.schemas.dataset import UnlabeledCounts
from archsearch.utils.directory_walk import walk_files
from archsearch.utils.filesystem import create_directory, escape_path, write_file

_FINGERPRINT_BLOCK_BYTES = 4096
_IMAGE_SECONDS = 1.0  # an image has the sampling weight of this much video
_MAX_ROUNDS, _MAX_ATTEMPTS_PER_FRAME = 8, 4
_MIN_GRAY_DEVIATION = 2.0  # of 255; a frame with a lower standard deviation is blank
_THUMBNAIL_SIDE = 256
_IMAGE_BATCH_SIZE = 32
_EXCLUSION_SECONDS = 2.0  # before and after a video frame that matches a held-out image
_EXCLUSION_IMAGE_COUNT = 60  # likewise, of a video that is stored as images
# Decoding for the search of held-out images between the sampled frames: 8 full HD frames per requested frame.
_SCAN_PIXELS_PER_FRAME, _MIN_SCAN_FRAME_COUNT = 8 * 1080 * 1920, 256


class _FrameKey(NamedTuple):
    file_index: int
    frame_index: int  # 0 for an image


class _VideoInfo(NamedTuple):
    frame_count: int  # 0 if it is unreadable
    fps: float
    frame_pixels: int = 0


class _Candidate(NamedTuple):
    key: _FrameKey
    hashes: tuple[int, ...]
    is_blank: bool
    image: np.ndarray  # (H, W, 3) RGB uint8, downscaled


def list_unlabeled_files(paths: Sequence[Path]) -> list[Path]:
    """Return the images and videos that `paths` name or contain, each once. Nothing is decoded."""
    files: dict[str, Path] = {}
    for path in (Path(os.path.expanduser(path)) for path in paths):  # noqa: PTH111 (never raises)
        if not os.path.exists(path):  # noqa: PTH110 (never raises)
            reason = "no such file or directory"
        elif media_files := [
            file
            for file in (map(Path, walk_files(str(path))) if path.is_dir() else [path])
            if file.suffix.lower() in IMAGE_SUFFIXES or is_video(file)
        ]:
            files |= {os.path.realpath(file): file for file in media_files}
            continue
        else:
            reason = "contains no image or video" if path.is_dir() else "is not a video, and has no image suffix"
        raise InputError(
            f"unlabeled: {escape_path(path)}: {reason}; give an image, a video, or a directory that contains some"
        )
    return list(files.values())


def compute_unlabeled_fingerprint(files: Sequence[Path]) -> str:
    """Return a hash of each file's size and of its first, middle and last block. It does not depend on paths."""
    hasher = hashlib.blake2b(digest_size=12)
    for path in files:
        with suppress(OSError), path.open("rb") as file:  # an unreadable file contributes no frames
            size = file.seek(0, os.SEEK_END)
            hasher.update(size.to_bytes(8))
            for offset in (0, size // 2, max(0, size - _FINGERPRINT_BLOCK_BYTES)):
                file.seek(offset)
                hasher.update(file.read(_FINGERPRINT_BLOCK_BYTES))
    return hasher.hexdigest()


def sample_unlabeled_frames(
    files: Sequence[Path], dataset: Dataset, max_count: int, max_side: int, output_directory: Path
) -> tuple[list[ImageRecord], UnlabeledCounts]:
    """Write up to `max_count` frames of `files` as JPEGs of at most `max_side`, and return them as training records.

    The result is deterministic. The counts refer to the frames that were drawn, not to all frames of `files`.
    """
    create_directory(output_directory)
    return _FrameSampler(files, dataset, max_count, max_side, output_directory).sample_frames()


def _inspect_video(path: Path) -> _VideoInfo:
    from archsearch.inference.video.reader import open_video_file

    with suppress(InputError), open_video_file(path) as reader:
        if not reader.is_generated and next(reader.read_frames(), None):
            with open_video_file(path) as counting_reader:
                return _VideoInfo(counting_reader.count_frames(), reader.fps, reader.frame_pixels)
    return _VideoInfo(0, 1)


def _create_thumbnail(frame: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(limit_image_size(frame, _THUMBNAIL_SIDE), cv2.COLOR_RGB2GRAY)


def _draw_evenly(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return at most `count` ascending indices of positive `weights`, by systematic sampling."""
    if count >= np.count_nonzero(weights):
        return np.flatnonzero(weights)
    cumulative_weights = weights.cumsum()
    return np.unique(
        cumulative_weights.searchsorted((np.arange(count) + rng.random()) / count * cumulative_weights[-1])
    )


class _FrameSampler:
    """Draws frames in rounds. Each round replaces the frames that the previous ones rejected."""

    def __init__(
        self, files: Sequence[Path], dataset: Dataset, max_count: int, max_side: int, output_directory: Path
    ) -> None:
        self._files, self._max_count = files, max_count
        self._max_side, self._output_directory = max_side, output_directory
        self._videos = {index: _inspect_video(file) for index, file in enumerate(files) if is_video(file)}
        self._training_hashes = HashIndex(image.perceptual_hash for image in dataset.get_split("train"))
        held_out = (image for image in dataset.images if image.split != "train")
        self._held_out_hashes = HashIndex(value for image in held_out for value in image.hashes[::2])
        self._video_splits = VideoSplits((image.frame, image.split, 0) for image in dataset.images)
        # A video's frames are named as `data frames` names them.
        root = os.path.commonpath([file.absolute().parent for file in files])
        paths = [file.with_name(f"{file.stem}_0.jpg") if n in self._videos else file for n, file in enumerate(files)]
        self._frames = parse_frames([path.absolute().relative_to(root).as_posix() for path in paths])
        image_indices = (index for index in range(len(files)) if index not in self._videos)
        self._image_order = sorted(image_indices, key=lambda index: (files[index].parent, self._frames[index]))
        self._image_positions = {index: position for position, index in enumerate(self._image_order)}
        self._image_hashes: dict[int, tuple[int, ...]] = {}  # by file index; empty for an unreadable file
        self._records: dict[_FrameKey, ImageRecord] = {}
        self._counts = Counter(unreadable_files=sum(not video.frame_count for video in self._videos.values()))
        # By file index: the video frames that were compared with the held-out images, and those that matched.
        self._scanned_frames: dict[int, set[int]] = defaultdict(set)
        self._matched_frames: dict[int, set[int]] = defaultdict(set)
        self._remaining_scan_pixels = max(max_count, _MIN_SCAN_FRAME_COUNT) * _SCAN_PIXELS_PER_FRAME

    def sample_frames(self) -> tuple[list[ImageRecord], UnlabeledCounts]:
        remaining_attempts, rng = _MAX_ATTEMPTS_PER_FRAME * self._max_count, np.random.default_rng(0)
        keys, weights = self._list_frames(remaining_attempts)
        for _ in range(_MAX_ROUNDS):
            indices = _draw_evenly(weights, min(self._max_count - len(self._records), remaining_attempts), rng)
            weights[indices], remaining_attempts = 0, remaining_attempts - len(indices)
            for candidate in self._read_candidates([_FrameKey(*key) for key in keys[indices].tolist()]):
                self._add_candidate(candidate)
            self._scan_neighboring_frames()
            for key in [key for key in self._records if self._is_near_match(key)]:
                Path(self._records.pop(key).path).unlink()
                self._counts["held_out_matches"] += 1
        counts = {"frames": len(self._records), "near_duplicates": 0, "held_out_matches": 0, **self._counts}
        return [self._records[key] for key in sorted(self._records)], UnlabeledCounts(**counts)

    def _list_frames(self, max_frames_per_video: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the (N, 2) keys of the frames that can be drawn, and the (N,) seconds that each represents."""
        keys, weights = [np.empty((0, 2), np.int64)], [np.empty(0)]
        for file_index in range(len(self._files)):
            video = self._videos.get(file_index, _VideoInfo(frame_count=1, fps=1 / _IMAGE_SECONDS))
            if count := min(video.frame_count, max_frames_per_video):
                keys.append(np.column_stack([[file_index] * count, np.arange(count) * video.frame_count // count]))
                weights.append(np.full(count, video.frame_count / video.fps / count))
        return np.concatenate(keys), np.concatenate(weights)

    def _read_candidates(self, keys: list[_FrameKey]) -> Iterator[_Candidate]:
        with ThreadPoolExecutor(min(8, get_cpu_count())) as pool:
            for batch in batched((key for key in keys if key.file_index not in self._videos), _IMAGE_BATCH_SIZE):
                candidates = list(filter(None, pool.map(self._read_image, batch)))
                self._counts["unreadable_files"] += len(batch) - len(candidates)
                yield from candidates
        for key, frame in self._read_video_frames([key for key in keys if key.file_index in self._videos]):
            yield self._create_candidate(key, _create_thumbnail(frame), frame)

    def _read_image(self, key: _FrameKey) -> _Candidate | None:
        path = self._files[key.file_index]
        with suppress(InputError):
            if not is_generated_image(content := read_image_bytes(path)):
                return self._create_candidate(key, read_thumbnail(path, content)[0], read_image(path, content))
        return None

    def _read_video_frames(self, keys: list[_FrameKey]) -> Iterator[tuple[_FrameKey, np.ndarray]]:
        for file_index, file_keys in groupby(sorted(keys), lambda key: key.file_index):
            from archsearch.inference.video.reader import open_video_file

            with open_video_file(self._files[file_index]) as reader:
                for frame in reader.read_frames_at([key.frame_index for key in file_keys]):
                    yield _FrameKey(file_index, frame.number), frame.image

    def _create_candidate(self, key: _FrameKey, thumbnail: np.ndarray, image: np.ndarray) -> _Candidate:
        is_blank = bool(thumbnail.std() < _MIN_GRAY_DEVIATION)
        return _Candidate(key, compute_image_hashes(thumbnail), is_blank, limit_image_size(image, self._max_side))

    def _add_candidate(self, candidate: _Candidate) -> None:
        key, hashes, frame = candidate.key, candidate.hashes, self._frames[candidate.key.file_index]
        frame = frame._replace(number=key.frame_index) if key.file_index in self._videos else frame
        if candidate.is_blank:
            self._counts["blank_frames"] += 1
        elif (
            self._match_held_out_images(key, hashes)
            or self._video_splits.get_split(frame) in ("val", "test")
            or self._is_near_match(key)
            or self._continues_held_out_image(key.file_index, hashes)
        ):
            self._counts["held_out_matches"] += 1
        elif self._training_hashes.has_near_duplicate(hashes):
            self._counts["near_duplicates"] += 1
        else:
            path = self._output_directory / f"{key.file_index:06}_{key.frame_index:07}.jpg"
            write_file(path, content := encode_jpeg(candidate.image))
            self._training_hashes.add_hash(hashes[0])
            self._records[key] = ImageRecord(
                str(path),
                candidate.image.shape[:2],
                boxes=np.empty((0, 4), np.float32),
                labels=np.empty(0, np.int32),
                kinds=np.empty(0, np.int8),
                split="train",
                perceptual_hash=hashes[0],
                checksum=zlib.crc32(content),
                variant_hashes=hashes[1:],
                frame=frame,
            )

    def _match_held_out_images(self, key: _FrameKey, hashes: tuple[int, ...]) -> bool:
        """Return whether the frame is a near-duplicate of a held-out image, and record the result."""
        self._scanned_frames[key.file_index].add(key.frame_index)
        if is_match := self._held_out_hashes.has_near_duplicate(hashes):
            self._matched_frames[key.file_index].add(key.frame_index)
        return is_match

    def _hash_image(self, file_index: int) -> tuple[int, ...]:
        if file_index not in self._image_hashes:
            self._image_hashes[file_index] = ()
            with suppress(InputError):
                thumbnail, size = read_thumbnail(path := self._files[file_index], read_image_bytes(path))
                self._remaining_scan_pixels -= size[0] * size[1]
                self._image_hashes[file_index] = compute_image_hashes(thumbnail)
        return self._image_hashes[file_index]

    def _continues_held_out_image(self, file_index: int, hashes: tuple[int, ...]) -> bool:
        """Return whether consecutive image files lead from this one to a held-out image, as a video's frames do."""
        if (position := self._image_positions.get(file_index)) is None:
            return False
        earlier = self._image_order[max(0, position - _EXCLUSION_IMAGE_COUNT) : position][::-1]
        for indices in (earlier, self._image_order[position + 1 : position + 1 + _EXCLUSION_IMAGE_COUNT]):
            previous_hash = hashes[0]
            for index in indices:
                is_scanned = self._remaining_scan_pixels > 0 or index in self._image_hashes
                if not is_scanned or self._frames[index].sequence != self._frames[file_index].sequence:
                    break
                if not (neighbor := self._hash_image(index)) or not are_adjacent_frames(previous_hash, neighbor[0]):
                    break
                if self._held_out_hashes.has_near_duplicate(neighbor):
                    return True
                previous_hash = neighbor[0]
        return False

    def _get_exclusion_window(self, key: _FrameKey) -> range:
        """Return the indices of the frames whose match with a held-out image excludes the frame of `key`."""
        if (video := self._videos.get(key.file_index)) is None:
            return range(0)
        radius = round(_EXCLUSION_SECONDS * video.fps)
        return range(max(0, key.frame_index - radius), min(video.frame_count, key.frame_index + radius + 1))

    def _is_near_match(self, key: _FrameKey) -> bool:
        return not self._matched_frames[key.file_index].isdisjoint(self._get_exclusion_window(key))

    def _scan_neighboring_frames(self) -> None:
        """Compare every frame around the kept video frames with the held-out images, within the decoding budget.

        The kept frames that most resemble a held-out image have priority.
        """
        distances = {
            key: self._held_out_hashes.get_min_distance(record.hashes)
            for key, record in self._records.items()
            if key.file_index in self._videos and self._held_out_hashes
        }
        scan_keys: list[_FrameKey] = []
        for key in sorted(distances, key=distances.__getitem__):
            frame_indices = set(self._get_exclusion_window(key)) - self._scanned_frames[key.file_index]
            if (pixels := len(frame_indices) * self._videos[key.file_index].frame_pixels) > self._remaining_scan_pixels:
                continue
            self._remaining_scan_pixels -= pixels
            self._scanned_frames[key.file_index] |= frame_indices
            scan_keys += (_FrameKey(key.file_index, frame_index) for frame_index in frame_indices)
        for key, frame in self._read_video_frames(scan_keys):
            self._match_held_out_images(key, compute_image_hashes(_create_thumbnail(frame)))
