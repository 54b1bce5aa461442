"""The arguments of the commands that take no recipe, validated like a recipe's values.

The API functions validate first, and only then import the modules that need torch, which takes seconds to load.
Values are checked even before `storage` is imported, since it loads OpenCV and onnxruntime.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from archsearch.errors import InputError
from archsearch.execution.address import parse_ray_address
from archsearch.schemas.dataset import Augmentation
from archsearch.schemas.recipe import PresetName, Seed
from archsearch.space.architecture import PruningFraction, Size
from archsearch.utils import limits
from archsearch.utils.documents import FrozenModel, validate_model
from archsearch.utils.units import Budget, Duration

DEFAULT_CLASS_COUNT = 4  # as in URPC, the dataset of the reference papers
SizeArgument = int | str | tuple[int, int]  # 480, "384x640" or (384, 640): height × width
_MAX_BATCH_SIZE = 4096


def _validate_device_name(name: str) -> str:
    if not re.fullmatch(r"cpu|mps|cuda(:(0|[1-9][0-9]*))?", name):
        raise ValueError(f'"{name}" should be cpu, cuda, cuda:N or mps')
    return name


class Arguments(FrozenModel):
    time: Duration | None = None
    epochs: Annotated[int, Field(ge=1)] | None = None
    preset: PresetName | None = None
    freeze: Annotated[float, Field(ge=0, le=1)] | None = None
    lr: Annotated[float, Field(gt=0, le=1)] | None = None
    batch: Annotated[int, Field(ge=1, le=_MAX_BATCH_SIZE)] | None = None
    prune: PruningFraction = 0
    augmentation: Augmentation = Augmentation()
    interval: Duration | None = None
    device: Annotated[str, AfterValidator(_validate_device_name)] | None = None
    ray: str | None = None
    trial: Annotated[int, Field(ge=0)] | None = None
    under: Budget | None = None
    architectures: Annotated[int, Field(ge=1, le=20)] = 3
    budget: Budget | None = None
    size: Size | None = None
    seed: Seed = 0
    classes: Annotated[int, Field(ge=1, le=limits.MAX_CLASSES)] = DEFAULT_CLASS_COUNT
    count: Annotated[int, Field(ge=1, le=limits.MAX_SAMPLES)] = 1
    confidence: Annotated[float, Field(ge=0, le=1)] | None = None

    @model_validator(mode="after")
    def _validate_ray(self) -> Self:
        if self.ray:
            parse_ray_address(self.ray)
            if self.device:
                raise ValueError("device: Ray assigns its workers' devices; omit --device or --ray")
        return self


def validate_arguments(**values: Any) -> Arguments:
    """A value of None selects the default."""
    return validate_model(Arguments, {key: value for key, value in values.items() if value is not None}, "")


def require_data_paths(data: str | Path | Iterable[str | Path]) -> None:
    for path in [data] if isinstance(data, str | Path) else data:
        if not Path(path).expanduser().exists():
            raise InputError(
                f"{path}: no such file or directory; give a dataset's directory, its data.yaml or a COCO file"
            )


def require_weights_directory(directory: Path | None) -> None:
    if directory and not directory.is_dir():
        raise InputError(f"weights: {directory} is not a directory; give one that has the weights' files")
