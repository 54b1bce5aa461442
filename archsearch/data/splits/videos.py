"""The split that a frame has through the other frames of its video."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from archsearch.data.splits.sequences import Frame, get_frame_step
from archsearch.schemas.dataset import SPLITS, Split


class VideoSplits:
    """Each of `frames` comes with its split and the index of its dataset."""

    def __init__(self, frames: Iterable[tuple[Frame, Split | None, int]]) -> None:
        video_splits: defaultdict[tuple[str, int], set[Split | None]] = defaultdict(set)
        self._frame_splits: defaultdict[tuple[str, str], dict[int, Split | None]] = defaultdict(dict)
        for frame, split, dataset_index in frames:
            video_splits[frame.video, dataset_index].add(split)
            self._frame_splits[frame.sequence][frame.number] = split
        # The videos that a dataset has only in train, or only held out, which has priority.
        self.whole_videos: dict[str, Split] = {
            video: split
            for split in SPLITS
            for (video, _), splits in video_splits.items()
            if video and split in splits and (len(splits) == 1 or "train" not in splits)
        }
        self._sampling: dict[tuple[str, str], tuple[list[int], int]] = {}  # by sequence, its numbers and their step

    def get_split(self, frame: Frame) -> Split | None:
        """Return the split of the frame's video; or if that is in several splits, of the nearest frame.

        Consecutively numbered files may be unrelated photographs, so a frame is near only within one sampling step.
        """
        if frame.video in self.whole_videos or frame.sequence not in self._frame_splits:
            return self.whole_videos.get(frame.video)
        splits = self._frame_splits[frame.sequence]
        if frame.sequence not in self._sampling:
            self._sampling[frame.sequence] = sorted(splits), get_frame_step(list(splits))
        numbers, step = self._sampling[frame.sequence]
        position = bisect_left(numbers, frame.number)
        distance, nearest = min((abs(n - frame.number), n) for n in numbers[max(0, position - 1) : position + 1])
        return splits[nearest] if distance < step and (step > 1 or frame.video) else None
