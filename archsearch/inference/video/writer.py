"""Writing MPEG-4 video with each frame's own timestamp, so that it has the duration of its source."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from archsearch.inference.drawing import GENERATED_COMMENT
from archsearch.inference.images import resize_image

# MPEG-4 stores the time base in 16 bits, and at most an hour between frames.
_TICKS_PER_SECOND, _MAX_FRAME_SECONDS, _MAX_SIDE = 60_000, 3000, 8190
_QUANTIZER = "3"
# The file consists of fragments, which are playable after a kill, and becomes an ordinary MP4 when it is closed.
_MUXER_OPTIONS = {"movflags": "hybrid_fragmented+frag_keyframe", "flush_packets": "1"}


@contextmanager
def open_video_writer(path: Path, fps: float) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yield a function that appends a frame of (H, W, 3) RGB uint8 at a time in seconds. `fps` is the nominal rate."""
    container = av.open(f"file:{path.absolute()}", "w", "mp4", container_options=_MUXER_OPTIONS)
    container.metadata["comment"] = GENERATED_COMMENT
    stream = container.add_stream("mpeg4", options={"qmin": _QUANTIZER, "qmax": _QUANTIZER})
    codec = stream.codec_context
    codec.time_base = stream.time_base = Fraction(1, _TICKS_PER_SECOND)
    timestamp, previous_ticks = 0, None

    def write_frame(image: np.ndarray, seconds: float) -> None:
        nonlocal timestamp, previous_ticks
        ticks = round(seconds * _TICKS_PER_SECOND)
        elapsed_ticks = 0 if previous_ticks is None else ticks - previous_ticks
        duration = elapsed_ticks if elapsed_ticks > 0 else max(1, round(_TICKS_PER_SECOND / fps))
        duration = min(duration, _MAX_FRAME_SECONDS * _TICKS_PER_SECOND)
        if previous_ticks is None:
            scale = min(1, _MAX_SIDE / max(image.shape))
            codec.height, codec.width = (max(2, round(side * scale) // 2 * 2) for side in image.shape[:2])  # for 4:2:0
        else:
            timestamp += duration
        previous_ticks = ticks
        size = codec.height, codec.width
        # OpenCV converts four times as fast as FFmpeg.
        planes = cv2.cvtColor(image if image.shape[:2] == size else resize_image(image, *size), cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(np.asarray(planes, np.uint8), "yuv420p")
        frame.pts, frame.time_base = timestamp, codec.time_base
        for packet in stream.encode(frame):  # without B-frames, the encoder holds none back
            packet.duration = duration  # the muxer uses it for the last frame
            container.mux(packet)

    try:
        yield write_frame
    except BaseException:
        with suppress(av.FFmpegError):  # a second error of the full disk would hide the first
            container.close()
        raise
    container.close()
