"""A video's frame, recognizing a video file, and reading a camera."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from archsearch.errors import InputError
from archsearch.inference.images import IMAGE_SUFFIXES

DEFAULT_FPS = 30
# A file with one of these suffixes is reported if it is not a video. Any other is recognized by its content.
_VIDEO_SUFFIXES = {
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg"),
    *(".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
}
_MIN_VIDEO_BYTES = 2048  # most label files are smaller, and probing one takes a millisecond
_MAX_CONSECUTIVE_FAILED_READS = 1000  # OpenCV reports a dropped frame and an unplugged camera alike


class VideoFrame(NamedTuple):
    number: int  # from 0; an undecodable frame has one too
    seconds: float  # from the start of the video
    image: np.ndarray  # (H, W, 3) RGB uint8, upright, with square pixels


def is_video(path: Path) -> bool:
    if (suffix := path.suffix.lower()) in _VIDEO_SUFFIXES or suffix in IMAGE_SUFFIXES or not path.is_file():
        return suffix in _VIDEO_SUFFIXES
    if path.stat().st_size < _MIN_VIDEO_BYTES:
        return False
    from archsearch.inference.video.reader import open_video_file

    with suppress(InputError), open_video_file(path) as reader:
        return reader.is_recognized
    return False


def read_camera(index: int, stride: int, timeout_seconds: float) -> Iterator[VideoFrame]:
    """Raise TimeoutError after `timeout_seconds` without a frame. The frames end when the camera is unplugged."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(index)
    number, failure_count, start_time, frame_time = 0, 0, 0.0, time.monotonic()
    try:
        while failure_count < _MAX_CONSECUTIVE_FAILED_READS:
            if not capture.grab():
                if time.monotonic() - frame_time >= timeout_seconds:
                    raise TimeoutError
                failure_count += 1
                continue
            start_time = start_time or time.monotonic()
            seconds = time.monotonic() - start_time
            if number % stride == 0 and (image := capture.retrieve()[1]) is not None:
                yield VideoFrame(number, seconds, cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image))
            number, failure_count, frame_time = number + 1, 0, time.monotonic()
    finally:
        capture.release()
