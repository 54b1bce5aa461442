"""Cutting videos into images for labeling, named so that the frames of one video get one split."""

from contextlib import closing
from pathlib import Path

from archsearch.inference.dataset_writers import allocate_image_path, encode_frame
from archsearch.inference.sources import FileSource
from archsearch.utils.background import prefetch_items
from archsearch.utils.filesystem import create_directory, write_file

_QUEUE_SIZE = 3  # frames


def write_frames(source: FileSource, interval_seconds: float, output_directory: Path) -> int:
    """Write one frame for each `interval_seconds` of the videos of `source`, and its images. Return their count."""
    frame_count = 0
    with closing(prefetch_items(source.read_frames(1, True, interval_seconds), _QUEUE_SIZE)) as frames:
        for frame in frames:
            create_directory(output_directory)
            write_file(path := allocate_image_path(output_directory, frame), encode_frame(frame, path.suffix))
            frame_count += 1
    return frame_count
