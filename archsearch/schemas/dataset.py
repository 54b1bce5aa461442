"""Split names, a recipe's class edits, and the statistics of a dataset."""

from pathlib import Path
from typing import Literal

from archsearch.utils.documents import FrozenModel

Split = Literal["train", "val", "test"]
EvaluationSplit = Split | Literal["all"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")


class ClassEdits(FrozenModel):
    model_config = FrozenModel.model_config | {"coerce_numbers_to_str": True}

    rename: dict[str, str] = {}  # noqa: RUF012 (classes with the same new name are merged)
    drop: tuple[str, ...] = ()


class Problem(FrozenModel):
    """One kind of file or label that was skipped, corrected or flagged."""

    what: str  # the description
    count: int
    examples: tuple[str, ...]


class SplitCounts(FrozenModel):
    images: int
    boxes: int
    per_class: dict[str, int]


class BoxSizes(FrozenModel):
    """Statistics of the boxes' shorter sides, in input pixels."""

    size: tuple[int, int]  # the input's height and width
    median: float
    tiny: float  # the fraction under `TINY_BOX_PIXELS`


class DataCheck(FrozenModel):
    path: str
    labels: str  # the label format
    classes: tuple[str, ...]
    images: int
    boxes: int
    splits: dict[Split, SplitCounts]
    box_sizes: tuple[BoxSizes, ...]
    problems: tuple[Problem, ...]


class CheckedData(DataCheck):
    contact_sheet: Path


class UnlabeledCounts(FrozenModel):
    """The frames that were sampled from the unlabeled images and videos."""

    frames: int  # that were kept for training
    near_duplicates: int  # of a kept frame or of a training image, which were dropped
    held_out_matches: int  # of a validation or test image, which were excluded
    blank_frames: int = 0
    unreadable_files: int = 0
    boxes: int = 0  # model-labelled, by the teacher
