"""A recipe: the configuration of a run, and loading it with overrides."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from archsearch.errors import InputError
from archsearch.schemas.dataset import Augmentation, ClassEdits
from archsearch.schemas.device import ProfilingConfig
from archsearch.space.architecture import Size
from archsearch.space.cost import Limits
from archsearch.space.families import DETECTOR_FILES
from archsearch.utils.builtin_files import BuiltinKind, list_accepted_names, resolve_file
from archsearch.utils.documents import FrozenModel, read_yaml, validate_model
from archsearch.utils.units import Budget, Duration

Seed = Annotated[int, Field(ge=0, lt=2**32)]
PresetName = Literal["ulo", "yolov4_mbv2"]
# The keys whose value is a path, and the kind of built-in file that each may name instead.
_PATH_KEYS: dict[str, BuiltinKind | None] = {
    "space": "search_spaces",
    "baseline": "architectures",
    "profile": "hardware_profiles",
    "calibrate": "hardware_profiles",  # a key of ProfilingConfig
    "data": None,
    "weights": None,
    "start_from": None,
    "teacher": None,
    "unlabeled": None,
}


class AdditionalTarget(FrozenModel):
    profile: str = Field(description="The device's profile, by file or built-in name.")
    budget: Budget


class Recipe(FrozenModel):
    format: Literal[1] = 1
    space: str = Field("underwater", description="A search space: a file or a built-in name.")
    profile: str | ProfilingConfig = Field(
        description="The device's profile, by file or built-in name, or a device to measure."
    )
    ssh: str | None = Field(None, description="A board to measure the finalists on.")
    budget: Budget = Field(description="The maximum latency of one inference.")
    targets: dict[str, AdditionalTarget] = Field(
        {}, description="Additional devices or budgets for the same supernets, by name."
    )
    limits: Limits = Field(Limits(), description="The maximum parameters, MACs or energy.")
    time: Duration = Field("30m", description="The total duration of the run.")
    steps: PositiveInt | None = Field(None, description="Total training steps. With `trials`, replaces `time`.")
    trials: PositiveInt | None = Field(None, description="Total trials. With `steps`, replaces `time`.")
    data: Path | Annotated[tuple[Path, ...], Field(min_length=1)] | None = Field(
        None, description="A dataset's directory, data.yaml or COCO file, or a list of them. By default demo images."
    )
    classes: ClassEdits = Field(ClassEdits(), description="Classes to rename, merge or drop.")
    augmentation: Augmentation = Field(Augmentation(), description="Augmentations to change from their defaults.")
    size: Size | None = Field(None, description="A fixed input size as height x width, such as 384x640.")
    seed: Seed = 0
    pretrained: bool = Field(True, description="Whether backbones start from ImageNet weights.")
    weights: Path | None = Field(None, description="A directory of ImageNet weights, instead of the hub.")
    start_from: Path | None = Field(
        None, description="A bundle or a finished run, whose weights the search starts from."
    )
    teacher: Literal["auto", "none"] | Path = Field(
        "auto", description="A bundle to distill from, or none. `auto` trains a ViT teacher where that pays."
    )
    unlabeled: tuple[Path, ...] = Field((), description="Images or videos for the teacher to label.")
    baseline: str | None = Field("plain", description="A fixed architecture that is scored with the trials.")
    finalists: dict[str, dict[str, Any]] = Field(
        {"best": {}}, min_length=1, description="The constraints on each finalist, by name."
    )
    shares: dict[str, PositiveFloat] = Field(
        {},
        description="Each finalist's weight in the fine-tuning time, by name. By default 70 for the winner, else 15.",
    )

    @property
    def data_paths(self) -> tuple[Path, ...]:
        return (self.data,) if isinstance(self.data, Path) else self.data or ()

    @field_validator("profile", mode="before")
    @classmethod
    def _parse_profiling_config(cls, value: Any) -> Any:
        """Select the union member here, so that an invalid mapping is not reported as an invalid string."""
        return ProfilingConfig.model_validate(value) if isinstance(value, dict) else value

    @field_validator("unlabeled", mode="before")
    @classmethod
    def _parse_path_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | Path) else value or ()

    @field_validator("teacher", mode="before")
    @classmethod
    def _parse_missing_teacher(cls, value: Any) -> Any:
        return "none" if value is None else value

    @field_validator("ssh")
    @classmethod
    def _check_ssh_host(cls, host: str | None) -> str | None:
        return ProfilingConfig(runtime="tensorrt", ssh=host).ssh

    @field_validator("finalists", "targets", mode="before")
    @classmethod
    def _parse_named_entries(cls, entries: Any) -> Any:
        if not isinstance(entries, dict):
            return entries
        for name in entries:
            if not re.fullmatch(r"\w[\w-]{0,63}", str(name)):
                raise ValueError(f'"{name}" is used as a directory name; use up to 64 letters, digits, _ and -')
        if len({str(name).lower() for name in entries}) < len(entries):
            raise ValueError("these are used as directory names, so they should differ in more than letter case")
        return {str(name): _flatten_keys({} if entry is None else entry) for name, entry in entries.items()}

    @model_validator(mode="after")
    def _check_steps_and_trials(self) -> Self:
        if (self.steps is None) != (self.trials is None):
            raise ValueError("steps and trials together replace time; give both, or neither")
        return self

    @model_validator(mode="after")
    def _check_share_names(self) -> Self:
        if unknown := [name for name in self.shares if name not in self.finalists]:
            raise ValueError(f'shares: "{unknown[0]}" is not a finalist; use one of {", ".join(self.finalists)}')
        return self


def _flatten_keys(document: Any) -> Any:
    """Convert `{neck: {spp: true}}` to `{neck.spp: true}`. Lists stay values."""
    if not isinstance(document, dict):
        return document
    flat: dict[str, Any] = {}
    for key, value in document.items():
        flat |= (
            {f"{key}.{path}": leaf for path, leaf in _flatten_keys(value).items()}
            if isinstance(value, dict)
            else {key: value}
        )
    return flat


def load_recipe(name: str | Path, settings: Mapping[str, Any]) -> Recipe:
    """Load a file or a built-in recipe. `settings` override its values, by dotted key.

    Paths in the file are relative to its directory, and those in `settings` to the working directory.
    """
    path = resolve_file("recipes", name)
    document = _resolve_paths(read_yaml(path), path.parent)
    keys = set(document) if isinstance(document, dict) else set()
    is_stored = keys >= {"steps", "trials", "classes"}  # a run's recipe.yaml has every key, and null for the demo
    if "data" in keys and document["data"] is None and "data" not in settings and not is_stored:
        raise InputError(f"{name}: data: is empty; give a path, or remove the key to use the demo scenes")
    return _apply_settings(document, settings, name)


def update_recipe(recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
    return _apply_settings(recipe.model_dump(mode="json"), settings, "")


def _apply_settings(document: dict[str, Any], settings: Mapping[str, Any], source: object) -> Recipe:
    for dotted_key, value in _resolve_paths(settings, Path.cwd()).items():
        # Below the second level, a key may itself contain dots: finalists.best.neck.spp.
        *parents, key = dotted_key.split(".", 2)
        node = document
        for parent in parents:
            if node.get(parent) is None:
                node[parent] = {}
            if not isinstance(node := node[parent], dict):
                raise InputError(f"{dotted_key}: {parent} is a single value, not a mapping; set {parent} itself")
        node[key] = value
    return validate_model(Recipe, document, source)


def _resolve_paths(document: Any, directory: Path) -> Any:
    """Return a copy of a mapping whose paths are absolute. Any other value is left for validation to reject."""
    if not isinstance(document, Mapping):
        return document
    return {key: _resolve_value(key, value, directory) for key, value in document.items()}


def _resolve_value(key: str, value: Any, directory: Path) -> Any:
    if key == "profile" and isinstance(value, dict):
        return _resolve_paths(value, directory)
    if key == "targets" and isinstance(value, dict):
        return {name: _resolve_paths(target, directory) for name, target in value.items()}
    if key == "teacher" and value in ("auto", "none"):
        return value
    if key in ("data", "unlabeled") and isinstance(value, list | tuple):
        paths = [_resolve_value(key, item, directory) for item in value]
        return paths[0] if len(paths) == 1 else paths
    path_key = "profile" if re.fullmatch(r"targets\.[^.]+\.profile", str(key)) else key
    if path_key not in _PATH_KEYS or not isinstance(value, str | Path):
        return value
    if not str(value):
        raise InputError(f"{key}: is empty; give a path")
    kind, path = _PATH_KEYS[path_key], directory / Path(str(value).replace("\\", "/")).expanduser()
    is_builtin = kind and not path.is_file() and str(value) in _list_builtin_names(kind)
    return value if is_builtin else os.path.abspath(path)  # noqa: PTH100 (Path.resolve would follow symlinks)


def _list_builtin_names(kind: BuiltinKind) -> list[str]:
    return [*list_accepted_names(kind), *(DETECTOR_FILES if kind == "architectures" else ())]
