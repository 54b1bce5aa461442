"""Reading a video, a camera or a stream past its undecodable frames, and writing one as MPEG-4."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from archsearch.errors import InputError
from archsearch.inference.images import resize_image

# These containers store a frame count. For the others, OpenCV estimates it from the duration, which includes audio.
_COUNTED_SUFFIXES = frozenset({".3gp", ".avi", ".m4v", ".mov", ".mp4"})
VIDEO_SUFFIXES = _COUNTED_SUFFIXES | {
    *(".asf", ".dv", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m2v", ".mjpeg", ".mjpg", ".mkv", ".mpeg", ".mpg"),
    *(".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
}
_MAX_CONSECUTIVE_FAILED_READS = 1000  # OpenCV reports an undecodable frame and the end of the file alike
_ESTIMATE_TOLERANCE_FRAMES = 2
_MIN_SEEK_DISTANCE_FRAMES = 48  # a seek decodes from the keyframe that precedes the target by at least 16 frames
_MAX_HIDDEN_FRAME_FRACTION = 0.1  # an edit list hides some of the frames that an intact file counts
_DEFAULT_FPS, _MIN_FPS = 30, 0.001
_MPEG4_MAX_TIME_BASE, _MPEG4_MAX_SIDE = 65_535, 8190
# FFmpeg logs URLs with their credentials. OpenCV reads this once, at its first use of FFmpeg for any file or stream.
os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"  # AV_LOG_QUIET


def _encode_path(path: Path) -> Any:
    """OpenCV takes a file name that is not valid UTF-8 only as bytes."""
    return os.fsencode(path.absolute())


def _get_fps(capture: cv2.VideoCapture) -> float:
    fps = capture.get(cv2.CAP_PROP_FPS)
    return fps if _MIN_FPS <= fps <= _MPEG4_MAX_TIME_BASE else _DEFAULT_FPS


def _get_declared_count(capture: cv2.VideoCapture) -> int:
    """Return the container's frame count, or 0 for a raw stream, which has none and is not seekable."""
    return max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))


@contextmanager
def _open_file_capture(path: Path) -> Iterator[cv2.VideoCapture]:
    capture = cv2.VideoCapture(_encode_path(path), cv2.CAP_FFMPEG)
    try:
        yield capture
    finally:
        capture.release()


class VideoInfo(NamedTuple):
    frame_count: int  # 0 if no frame is decodable; a container may overstate it
    fps: float
    frame_pixels: int = 0


def inspect_video(path: Path) -> VideoInfo:
    """Decode the first frame, or all frames if the container has no frame count."""
    with _open_file_capture(path) as capture:
        if (image := next(read_frames(capture, stride=1), (0, None))[1]) is None:
            return VideoInfo(0, _DEFAULT_FPS)
        frame_count = _get_declared_count(capture) or 1 + sum(iter(capture.grab, False))
        return VideoInfo(frame_count, _get_fps(capture), image[..., 0].size)


def read_frames_at(path: Path, frame_indices: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
    """Yield (frame index, (H, W, 3) RGB uint8) for those of the ascending `frame_indices` that are decodable."""
    with _open_file_capture(path) as capture:
        is_seekable, next_index = _get_declared_count(capture) > 0, 0
        for frame_index in frame_indices:
            if is_seekable and frame_index - next_index >= _MIN_SEEK_DISTANCE_FRAMES:
                capture.set(cv2.CAP_PROP_POS_FRAMES, frame_index)
            else:
                for _ in range(frame_index - next_index):
                    capture.grab()
            next_index = frame_index + 1
            if (image := capture.read()[1]) is not None:
                yield frame_index, cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image)


def read_frames(
    capture: cv2.VideoCapture, stride: int, timeout_seconds: float = math.inf
) -> Iterator[tuple[int, np.ndarray | None]]:
    """Yield the index of each decodable frame, with its (H, W, 3) RGB uint8 image if `stride` divides the index."""
    frame_index = end_index = 0
    while frame_index < end_index + _MAX_CONSECUTIVE_FAILED_READS:
        start_time = time.monotonic()
        is_decoded = capture.grab()
        _check_timeout(start_time, timeout_seconds)
        if is_decoded and frame_index % stride:
            end_index = frame_index + 1
            yield frame_index, None
        elif is_decoded and (image := capture.retrieve()[1]) is not None:
            end_index = frame_index + 1
            yield frame_index, cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image)
        frame_index += 1


def _check_timeout(start_time: float, timeout_seconds: float) -> None:
    """OpenCV reports a timeout like any other failure, so the elapsed time identifies it."""
    if time.monotonic() - start_time >= timeout_seconds:
        raise TimeoutError


@contextmanager
def open_live_capture(address: int | str, timeout_seconds: float) -> Iterator[tuple[cv2.VideoCapture, float]]:
    """Yield the capture of a camera index or a stream URL, and its frame rate. One that failed to open has no frames.

    OpenCV's log is disabled for the rest of the process, because it may print a URL with credentials.
    """
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    start_time, timeout_ms = time.monotonic(), math.ceil(1000 * timeout_seconds)
    timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, timeout_ms, cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms]
    is_camera = isinstance(address, int)
    capture = cv2.VideoCapture(address) if is_camera else cv2.VideoCapture(address, cv2.CAP_FFMPEG, timeouts)
    try:
        if not capture.isOpened():
            _check_timeout(start_time, timeout_seconds)
        yield capture, _get_fps(capture)
    finally:
        capture.release()


class VideoReader:
    """Iterate once for (frame index, (H, W, 3) RGB uint8) of every `stride`th frame. Then the counts are final."""

    def __init__(self, path: Path, stride: int = 1) -> None:
        self._path, self._stride, self._capture = path, stride, cv2.VideoCapture(_encode_path(path))
        self._is_counted = path.suffix.lower() in _COUNTED_SUFFIXES
        self.fps = _get_fps(self._capture)
        self._declared_count = _get_declared_count(self._capture)
        self._decoded_count = self._read_count = 0
        self._last_timestamp_ms = 0.0

    def __iter__(self) -> Iterator[tuple[int, np.ndarray]]:
        try:
            for frame_index, image in read_frames(self._capture, self._stride):
                self._decoded_count, self._read_count = self._decoded_count + 1, frame_index + 1
                self._last_timestamp_ms = self._capture.get(cv2.CAP_PROP_POS_MSEC)
                if image is not None:
                    yield frame_index, image
        finally:
            self._capture.release()

    def is_truncated(self) -> bool:
        """Return whether decoding ended well before the stored frame count, by index and by timestamp."""
        end_index = max(self._read_count, self._last_timestamp_ms / 1000 * self.fps + 1)
        return self._is_counted and end_index < (1 - _MAX_HIDDEN_FRAME_FRACTION) * self._declared_count

    def describe_missing_frames(self) -> str | None:
        """Return a message with the frame counts, or None if every frame was decoded."""
        if not self._decoded_count:
            return f"{self._path}: decoded 0 frames; the video is truncated or damaged, or its codec is unsupported"
        tolerance = 0 if self._is_counted else _ESTIMATE_TOLERANCE_FRAMES
        if self._decoded_count >= max(self._read_count, self._declared_count - tolerance):
            return None
        is_certain = self.is_truncated() or self._decoded_count < self._read_count
        return (
            f"{self._path}: decoded {self._decoded_count} of {max(self._read_count, self._declared_count)} frames; "
            "the video is truncated or damaged"
            + ("" if is_certain else ", or its container overstates the frame count")
        )


@contextmanager
def open_video_writer(path: Path, fps: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends a frame of (H, W, 3) RGB uint8. The first frame creates the file."""
    fps = max(fps, _MIN_FPS)
    # OpenCV's time base is the rate times a power of ten, and MPEG-4 stores it in 16 bits.
    fps = round(fps, next(digits for digits in (3, 2, 1, 0) if fps * 10**digits <= _MPEG4_MAX_TIME_BASE))
    writer, size = cv2.VideoWriter(), list[int]()

    def write_frame(frame: np.ndarray) -> None:
        if not size:
            scale = min(1, _MPEG4_MAX_SIDE / max(frame.shape))
            size.extend(max(2, round(side * scale) // 2 * 2) for side in frame.shape[:2])  # 4:2:0 needs even sides
            path.parent.mkdir(parents=True, exist_ok=True)
            writer.open(_encode_path(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, size[::-1])
        resized_frame = frame if [*frame.shape[:2]] == size else resize_image(frame, *size)
        if not writer.isOpened() or writer.write(cv2.cvtColor(resized_frame, cv2.COLOR_RGB2BGR)) is False:
            raise InputError(f"{path.name}: cannot be written as MPEG-4 video of {size[0]}×{size[1]} at {fps:g} fps")

    try:
        yield write_frame
    finally:
        writer.release()
