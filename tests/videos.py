"""Writes videos with FFmpeg's own encoders and muxers, independently of the code under test."""

from fractions import Fraction

import av


def write_frames(path, frames, fps=25, *, codec="mpeg4", pixel_format="yuv420p", milliseconds=None, configure=None):
    """frames: RGB uint8, or gray uint16. `milliseconds` are their timestamps; `configure` receives the stream."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, fps, options={"qmin": "2", "qmax": "2"} if codec == "mpeg4" else {})
        context = stream.codec_context
        context.time_base = Fraction(1, 1000 if milliseconds else fps)
        for index, image in enumerate(frames):
            if not index:
                context.height, context.width, context.pix_fmt = *image.shape[:2], pixel_format
                if configure:
                    configure(stream)
            frame = av.VideoFrame.from_ndarray(image, "rgb24" if image.ndim == 3 else "gray16le")
            frame.pts, frame.time_base = milliseconds[index] if milliseconds else index, context.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
