"""Decoding a video file or a stream as its container describes it: timestamps, edit lists, geometry and bit depth."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from archsearch.errors import InputError
from archsearch.inference.contrast import find_stretch_range, scale_to_uint8
from archsearch.inference.drawing import GENERATED_COMMENT
from archsearch.inference.video.frames import DEFAULT_FPS, VideoFrame
from archsearch.utils import limits

# FFmpeg's demuxers of recordings. Others render text as video, or open the files and URLs that a playlist names.
_FILE_FORMATS = (
    "asf,avi,cine,dhav,dv,flv,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,mxf,nut,obu,"
    "ogg,rm,ser,wtv,yuv4mpegpipe"
)
_MIN_SEEK_DISTANCE_FRAMES, _SEEK_MARGIN_FRAMES = 48, 16  # some demuxers seek past the requested time
_MAX_UNCERTAIN_SCORE = 25  # FFmpeg's AVPROBE_SCORE_RETRY
_END_TOLERANCE_FRAMES, _MAX_MISSING_FRACTION = 2, 0.1
_MAX_DISPLAY_BITS = 10  # color video of up to this depth is graded for display, so its range is never stretched


class VideoReader(AbstractContextManager["VideoReader"]):
    """Reads `address`, the path of a file or the URL of a stream, once. Raises `av.FFmpegError` if it has no video."""

    def __init__(
        self, address: Path | str, timeout_seconds: float | None = None, stretch_contrast: bool = True
    ) -> None:
        is_file = isinstance(address, Path)
        self._address, self._timeout_seconds, self._stretch_contrast = address, timeout_seconds, stretch_contrast
        self._container = av.open(
            f"file:{address.absolute()}" if isinstance(address, Path) else address,
            options={"max_pixels": str(limits.MAX_IMAGE_PIXELS)},
            container_options={"format_whitelist": _FILE_FORMATS} if is_file else {},
            timeout=timeout_seconds,
        )
        if not isinstance(stream := self._container.streams.best("video"), av.VideoStream) or not stream.codec_context:
            self._container.close()
            raise av.error.DecoderNotFoundError(0, "it has no video stream with a supported codec")
        self._stream, codec = stream, stream.codec_context
        codec.options = {"max_pixels": str(limits.MAX_IMAGE_PIXELS)}
        codec.thread_type = "AUTO" if is_file else "SLICE"  # frame threads would delay a live frame
        self.fps, self.frame_pixels = float(stream.guessed_rate or DEFAULT_FPS), codec.width * codec.height
        self._format_name = self._container.format.name
        # Whether the content alone shows that it is a video, and not a JPEG file or arbitrary bytes.
        self.is_recognized = self._format_name != "jpeg_pipe" and self._container.probe_score > _MAX_UNCERTAIN_SCORE
        self.is_generated = self._container.metadata.get("comment") == GENERATED_COMMENT
        self._start_seconds = float((stream.start_time or 0) * stream.time_base)
        self._reformatter = VideoReformatter()
        self._decoded_count = self._failed_count = self._damaged_count = 0
        self._end_seconds = self._frame_seconds = 0.0  # of the packets so far; the last interval between frames

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._container.close()

    @property
    def declared_seconds(self) -> float:
        """The duration that the container states, or 0. Matroska's covers its audio too."""
        stream, container = self._stream, self._container
        if self._format_name == "avi":  # FFmpeg shortens the duration of a truncated one
            return float(stream.frames * stream.time_base)
        if container.duration_estimation_method == "bitrate":
            return 0
        return (
            float(stream.duration * stream.time_base) if stream.duration else (container.duration or 0) / av.time_base
        )

    def _decode_frames(self) -> Iterator[av.VideoFrame]:
        audio_streams = () if self._stream.duration else self._container.streams.audio
        deadline = time.monotonic() + (self._timeout_seconds or math.inf)
        with suppress(av.InvalidDataError, av.EOFError):  # the demuxer cannot continue, which the counts show
            for packet in self._container.demux(self._stream, *audio_streams):
                if time.monotonic() > deadline:
                    raise TimeoutError
                if (timestamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end_seconds = float((timestamp + (packet.duration or 0)) * packet.time_base) - self._start_seconds
                    self._end_seconds = max(self._end_seconds, end_seconds)
                try:
                    frames = self._stream.decode(packet) if packet.stream is self._stream else []
                except av.FFmpegError:
                    self._failed_count += 1
                    continue
                for frame in frames:
                    yield frame
                    deadline = time.monotonic() + (self._timeout_seconds or math.inf)

    def _get_seconds(self, frame: av.VideoFrame, default: float) -> float:
        timestamp = frame.best_effort_timestamp
        return default if timestamp is None else float(timestamp * self._stream.time_base) - self._start_seconds

    def _convert_frame(self, frame: av.VideoFrame) -> np.ndarray:
        width = max(1, round(frame.width * float(self._stream.sample_aspect_ratio or 1)))
        width = min(width, limits.MAX_IMAGE_PIXELS // frame.height)
        bits, is_gray = frame.format.components[0].bits, len(frame.format.components) == 1
        image = None
        if self._stretch_contrast and bits > (8 if is_gray else _MAX_DISPLAY_BITS):
            values = frame.to_ndarray(width=width, format="gray16le" if is_gray else "rgb48le")
            if value_range := find_stretch_range(values):
                image = scale_to_uint8(values, *value_range)
                image = image[..., None].repeat(3, 2) if is_gray else image
        if image is None:
            image = self._reformatter.reformat(frame, width=width, format="rgb24", threads=1).to_ndarray()
        return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))

    def read_frames(self, stride: int = 1, interval_seconds: float = 0) -> Iterator[VideoFrame]:
        """Yield every `stride`th frame, and at most one for each `interval_seconds`."""
        seconds, last_interval = -1 / self.fps, -1
        for frame in self._decode_frames():
            number, previous_seconds = self._decoded_count + self._failed_count, seconds
            seconds = self._get_seconds(frame, previous_seconds + 1 / self.fps)
            self._frame_seconds = seconds - previous_seconds
            self._decoded_count += 1
            self._damaged_count += bool(frame.is_corrupt or frame.decode_error_flags)
            interval = math.floor(seconds / interval_seconds + 1e-6) if interval_seconds else number
            if number % stride == 0 and interval != last_interval:
                last_interval = interval
                yield VideoFrame(number, seconds, self._convert_frame(frame))

    def count_frames(self) -> int:
        """Return the duration in frames at `fps`. A raw stream states none, so this reads all of its packets."""
        if self.declared_seconds:
            return round(self.declared_seconds * self.fps)
        with suppress(av.FFmpegError):
            return sum(bool(packet.size) for packet in self._container.demux(self._stream))
        return 0

    def read_frames_at(self, numbers: Iterable[int]) -> Iterator[VideoFrame]:
        """Yield the frame at the time of each of the ascending `numbers` at `fps`, or else the next decodable one."""
        frames, position = self._decode_frames(), -1
        for number in (number for number in numbers if number > position):
            if self.declared_seconds and number - position > _MIN_SEEK_DISTANCE_FRAMES:
                seconds = self._start_seconds + (number - _SEEK_MARGIN_FRAMES) / self.fps
                with suppress(av.FFmpegError):  # then it decodes up to the frame
                    self._container.seek(round(seconds / float(self._stream.time_base)), stream=self._stream)
                    frames = self._decode_frames()
            for frame in frames:
                position = round(self.fps * self._get_seconds(frame, (position + 1) / self.fps))
                if position >= number:
                    yield VideoFrame(position, position / self.fps, self._convert_frame(frame))
                    break

    def _count_missing_frames(self) -> int:
        """Return the frames between the last packet and the stated end."""
        missing_seconds = self.declared_seconds - self._end_seconds
        is_missing = missing_seconds > _END_TOLERANCE_FRAMES * max(self._frame_seconds, 1 / self.fps)
        return round(missing_seconds * self.fps) if is_missing else 0

    def is_truncated(self) -> bool:
        """Return whether `read_frames` ended well before the end of a container that stores a frame count."""
        return 0 < _MAX_MISSING_FRACTION * self._stream.frames < self._count_missing_frames()

    def describe_damage(self) -> str | None:
        """Return a message with the frame counts, or None if `read_frames` decoded every frame without an error."""
        if not self._decoded_count and not self.frame_pixels:  # FFmpeg reports no size past `max_pixels`
            return (
                f"{self._address}: its frames have more than the limit of {limits.MAX_IMAGE_PIXELS / 1e6:g} million "
                "pixels, or no valid size; downscale it"
            )
        if (lost_count := self._failed_count + self._count_missing_frames()) or not self._decoded_count:
            return (
                f"{self._address}: decoded {self._decoded_count} of {self._decoded_count + lost_count} frames; "
                "the video is truncated or damaged"
            )
        if self._damaged_count:
            return f"{self._address}: {self._damaged_count} of {self._decoded_count} frames have decoding errors"
        return None


def open_video_file(path: Path, stretch_contrast: bool = True) -> VideoReader:
    try:
        return VideoReader(path, stretch_contrast=stretch_contrast)
    except av.FFmpegError as error:
        is_invalid = isinstance(error, av.InvalidDataError | av.ArgumentError)
        reason = "it is truncated, or has another format" if is_invalid else error.strerror
        raise InputError(f"{path}: is not a readable video: {reason}") from None


def read_stream(url: str, stride: int, timeout_seconds: float) -> Iterator[VideoFrame]:
    """Raise TimeoutError after `timeout_seconds` without a frame. Any other failure ends the frames."""
    try:
        with VideoReader(url, timeout_seconds) as reader:
            yield from reader.read_frames(stride)
    except av.ExitError:
        raise TimeoutError from None
    except av.FFmpegError:  # its message has the URL's credentials
        return
