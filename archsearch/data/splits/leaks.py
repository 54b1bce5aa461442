"""Finding the training images that would give a held-out image away, so that they can be left out."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from archsearch.data.dataset import ImageRecord, ProblemCounter
from archsearch.data.duplicates import are_adjacent_frames, find_copies, find_near_duplicates
from archsearch.data.splits.merging import MergedImage
from archsearch.data.splits.sequences import get_frame_step
from archsearch.data.splits.videos import VideoSplits

# If more of the training images resemble held-out ones, the camera is static, and similarity does not identify a copy.
_MAX_SIMILAR_FRACTION = 0.5


def find_leaking_images(
    declared: Sequence[MergedImage], automatic: Sequence[MergedImage], videos: VideoSplits, problems: ProblemCounter
) -> set[str]:
    """Return the paths of training images to leave out. The arguments differ in what decided the split."""
    records = [image.record for image in (*declared, *automatic)]
    train = [record for record in records if record.split == "train"]
    held_out = [record for record in records if record.split != "train"]
    reasons = {
        "copies of a held-out image": _find_held_out_copies(train, held_out, problems),
        "frames of a held-out video": [
            r.path for r in train if videos.whole_videos.get(r.frame.video, "train") != "train"
        ],
        "frames next to a held-out frame": _find_block_edges([image.record for image in automatic]),
    }
    leaking_paths: set[str] = set()
    for reason, paths in reasons.items():
        for path in (path for path in paths if path not in leaking_paths):
            problems.add(f"training images that are {reason}, not trained on", path)
            leaking_paths.add(path)
    return leaking_paths


def _find_held_out_copies(
    train: Sequence[ImageRecord], held_out: Sequence[ImageRecord], problems: ProblemCounter
) -> list[str]:
    matches = find_copies([image.hashes for image in train], [image.hashes for image in held_out])
    if len(matches) > _MAX_SIMILAR_FRACTION * len(train):
        match_counts = np.bincount(list(matches.values()), minlength=len(held_out))
        # A held-out image shows a static scene if it resembles another one, or most of the training images.
        static_indices = {*find_near_duplicates(held_out).ravel(), *np.flatnonzero(match_counts == len(train))}
        checksums = {image.checksum for image in held_out if image.checksum}
        for index in [index for index, match in matches.items() if match in static_indices]:
            if train[index].checksum not in checksums:
                problems.add(
                    "training images too similar to separate from held-out ones, so scores are optimistic",
                    f"{train[index].path} and {held_out[matches.pop(index)].path}",
                )
    return [train[index].path for index in sorted(matches)]


def _find_block_edges(records: Sequence[ImageRecord]) -> list[str]:
    """Return the training frames next to a held-out one, in a video that was cut into blocks.

    Consecutively numbered files may be unrelated photographs, so those must also look alike.
    """
    edges = []
    for _, group in groupby(sorted(records, key=lambda record: record.frame), lambda record: record.frame.sequence):
        frames = list(group)
        is_sampled = get_frame_step([record.frame.number for record in frames]) > 1
        edges += [
            first if first.split == "train" else second
            for first, second in pairwise(frames)
            if (first.split == "train") != (second.split == "train")
            and (is_sampled or are_adjacent_frames(first.perceptual_hash, second.perceptual_hash))
        ]
    train_count = sum(record.split == "train" for record in records)
    return [edge.path for edge in edges] if len(edges) <= _MAX_SIMILAR_FRACTION * train_count else []
