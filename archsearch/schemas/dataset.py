"""Split names, a recipe's class edits and augmentation, and the statistics of a dataset."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from archsearch.utils.documents import FrozenModel

Split = Literal["train", "val", "test"]
EvaluationSplit = Split | Literal["all"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
SplitVersion = Literal[1, 2, 3]  # of the rules that split a dataset: until 0.3.0, until 0.5.0, and since
SPLIT_VERSION: SplitVersion = 3
Fraction = Annotated[float, Field(ge=0, le=1)]
Jitter = Annotated[float, Field(ge=0, le=0.9)]
Factor = Annotated[float, Field(ge=1, le=4)]


class ClassEdits(FrozenModel):
    model_config = FrozenModel.model_config | {"coerce_numbers_to_str": True}

    rename: dict[str, str] = {}  # noqa: RUF012 (classes with the same new name are merged)
    drop: tuple[str, ...] = ()


class Augmentation(FrozenModel):
    """A value that is set applies to every step. The others have defaults, which strengthen in a long training."""

    flip: Fraction | None = Field(None, description="The probability of a horizontal flip, for all classes.")
    mosaic: Fraction | None = Field(None, description="The probability of combining four images.")
    object_crop: Fraction | None = Field(None, description="The probability of positioning a crop around a box.")
    scale: Factor | None = Field(None, description="The maximum factor on an object's size, up or down.")
    aspect: Factor | None = Field(None, description="The maximum factor on the aspect ratio.")
    rotation: Annotated[float, Field(ge=0, le=180)] | None = Field(None, description="The maximum angle, in degrees.")
    brightness: Jitter | None = Field(None, description="The gain of all channels is within 1 ± this.")
    color: Jitter | None = Field(None, description="The gain of each channel is within 1 ± this.")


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


class ExtractedFrames(FrozenModel):
    frames: int  # the number of images written
    skipped: tuple[str, ...]  # as in predictions.json


class UnlabeledCounts(FrozenModel):
    """The frames that were sampled from the unlabeled images and videos."""

    frames: int  # that were kept for training
    near_duplicates: int  # of a kept frame or of a training image, which were dropped
    held_out_matches: int  # of a validation or test image, which were excluded
    blank_frames: int = 0
    unreadable_files: int = 0
    boxes: int = 0  # model-labelled, by the teacher
