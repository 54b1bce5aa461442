"""A run's directory, which stores its inputs, its progress and its results."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from archsearch.errors import InputError
from archsearch.schemas.dataset import SPLIT_VERSION, SplitVersion
from archsearch.schemas.profile import Profile, load_profile
from archsearch.schemas.recipe import Recipe, update_recipe
from archsearch.schemas.results import Summary
from archsearch.schemas.run_state import InheritedSupernet, RunState
from archsearch.space.network import Network
from archsearch.storage.migrations import migrate_state
from archsearch.storage.results import RECIPE_FILE, REPORT_DATA_DIRECTORY, REPORT_FILE, SUMMARY_FILE, read_summary
from archsearch.storage.trial_table import TRIALS_FILE
from archsearch.utils.documents import (
    FrozenModel,
    dump_yaml,
    flatten_document,
    read_json_model,
    read_yaml,
    validate_model,
)
from archsearch.utils.filesystem import (
    create_directory,
    create_directory_atomically,
    remove_partial_files,
    remove_path,
    require_empty_directory,
    write_file,
)
from archsearch.utils.units import parse_duration

TEACHER_CARD_FILE, _NETWORKS_FILE = "teacher.json", "detectors.json"
_STATE_FILE, _PROFILE_FILE, _LOCK_FILE = "state.json", "profile.yaml", ".lock"
# Recipe keys that give a location. Their content is compared by fingerprint.
_LOCATION_KEYS = ("data", "space", "profile", "baseline", "weights", "ssh", "start_from", "teacher", "unlabeled")
_RESULT_NAMES = (SUMMARY_FILE, REPORT_FILE, TRIALS_FILE, RECIPE_FILE, "models", REPORT_DATA_DIRECTORY)


class _Networks(FrozenModel):
    format: Literal[1] = 1
    networks: dict[str, Network]


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path, self.study_path = path, path / "study.db"
        self.supernet_directory, self.model_directory = path / "supernets", path / "models"
        self.rung_directory, self.scratch_directory = path / "rungs", path / "unfinished"
        self.donor_directory = self.scratch_directory / "donors"  # the source run's bundles, numbered best first
        self.teacher_directory = path / "teacher"
        self.inherited_record_path = path / "inherited_split.json"  # what the initial model and the teacher had seen
        self.initial_bundle = path / "start_from"  # the copy of the bundle that the recipe's `start_from` names

    @property
    def has_started(self) -> bool:
        return (self.path / _STATE_FILE).is_file()

    @property
    def has_recipe(self) -> bool:
        return self.has_started and (self.path / RECIPE_FILE).is_file()

    @property
    def has_teacher(self) -> bool:
        return (self.teacher_directory / TEACHER_CARD_FILE).is_file()

    @cached_property
    def state(self) -> RunState:
        return migrate_state(read_json_model(RunState, self.path / _STATE_FILE))

    @property
    def split_version(self) -> SplitVersion:
        return self.state.split_version if self.has_started else SPLIT_VERSION

    @property
    def previous_results(self) -> Path | None:
        """The directory of the results from before the run was last extended."""
        return self.path / "earlier" / str(self.state.extensions) if self.state.extensions else None

    def read_recipe(self) -> Recipe:
        return validate_model(Recipe, read_yaml(self.path / RECIPE_FILE), self.path / RECIPE_FILE)

    def read_profile(self) -> Profile | None:
        """Return the profile that the run started with."""
        return load_profile(self.path / _PROFILE_FILE) if (self.path / _PROFILE_FILE).is_file() else None

    def read_networks(self) -> dict[str, Network] | None:
        """Return those of the pretrained detectors that the run started with, by family."""
        path = self.path / _NETWORKS_FILE
        return read_json_model(_Networks, path).networks if path.is_file() else None

    def write_networks(self, networks: Mapping[str, Network]) -> None:
        write_file(self.path / _NETWORKS_FILE, _Networks(networks=networks).model_dump_json())

    def read_summary(self) -> Summary | None:
        """Return None unless the run is finished."""
        return read_summary(self.path) if (self.path / SUMMARY_FILE).is_file() else None

    def read_finished_run(self, data: object = None) -> tuple[Summary, Recipe]:
        """Raise InputError unless the run is finished. data: the paths of its images, if they have moved."""
        summary, recipe = read_summary(self.path), update_recipe(self.read_recipe(), {"data": data} if data else {})
        for data_path in () if data else recipe.data_paths:
            if not data_path.exists():
                raise InputError(f"{data_path}: the images of {self.path} are no longer there; give --data")
        return summary, recipe

    def find_copy(self, key: str, source: str) -> str:
        """Return the run's copy of the file that the recipe's `key` names as `source`, or else `source`.

        Version 0.1.0 made no copies, so a file that has moved together with such a run is looked for beside it.
        """
        copy = self.path / f"{key}.yaml"
        if not copy.is_file() and Path(source).is_absolute() and not Path(source).exists():
            candidates = (parent / Path(source).name for parent in self.path.absolute().parents[:2])
            if (moved := next(filter(Path.is_file, candidates), None)) is None:
                raise InputError(f"{source}: the {key} of {self.path} is no longer there; copy it to {copy}")
            return str(moved)
        return str(copy) if copy.is_file() else source

    def get_supernet_path(self, family: str, round_number: int) -> Path:
        return self.supernet_directory / f"{family.replace(':', '-')}-{round_number}.safetensors"

    def get_rung_path(self, trial_number: int, rung_number: int) -> Path:
        return self.rung_directory / f"trial-{trial_number}-{rung_number}.safetensors"

    def find_rung_weights(self, trial_number: int) -> Path | None:
        """Return the trial's weights after its highest rung, if it has any and the file is kept."""
        numbers = [number for number, rung in enumerate(self.state.rungs, 1) if trial_number in rung.scores]
        return path if numbers and (path := self.get_rung_path(trial_number, numbers[-1])).is_file() else None

    def require_same_run(self, recipe: Recipe, fingerprints: Mapping[str, str]) -> None:
        """Raise InputError unless the directory is empty, or has a run of these inputs and no longer a time."""
        if not self.has_started:
            require_empty_directory(self.path, _LOCK_FILE)
            return
        stored = self.read_recipe() if self.has_recipe else recipe
        excluded = {*_LOCATION_KEYS, *(["time"] if parse_duration(recipe.time) >= parse_duration(stored.time) else [])}
        old, new = (flatten_document(each.model_dump(mode="json", exclude=excluded)) for each in (stored, recipe))
        changes = [f"{k} was {old.get(k)}, and is now {new.get(k)}" for k in old | new if old.get(k) != new.get(k)]
        changes += [f"the {k} has changed" for k in fingerprints if self.state.fingerprints.get(k) != fingerprints[k]]
        if stored.start_from and not recipe.start_from:
            changes.append(f"it started from {stored.start_from}")
        if stored.teacher != "auto" and recipe.teacher == "auto":
            changes.append(f"its teacher was {stored.teacher}")
        if stored.unlabeled and not recipe.unlabeled:
            changes.append("it had unlabeled data")
        if changes:
            raise InputError(f"{self.path}: holds another run ({'; '.join(changes[:4])}); choose another --out")

    def is_shorter_than(self, recipe: Recipe) -> bool:
        return not recipe.steps and parse_duration(self.read_recipe().time) < parse_duration(recipe.time)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Reserve the directory for this process, or raise InputError."""
        create_directory(self.path)
        try:
            lock = FileLock(self.path / _LOCK_FILE).acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.path}: another process is running it; wait, or choose another --out") from None
        with lock:
            vars(self).pop("state", None)  # another process may have changed it
            yield

    def start_run(self, recipe: Recipe, profile: Profile, copies: Mapping[str, bytes], new_state: RunState) -> None:
        """Create whatever is missing. Call it under the lock. copies: the content of input files, by recipe key."""
        if not self.has_started:  # first, because it marks the directory as a run's
            write_file(self.path / _STATE_FILE, new_state.model_dump_json(indent=2))
        report_data = self.path / REPORT_DATA_DIRECTORY
        for directory in (
            self.path,
            self.supernet_directory,
            self.rung_directory,
            self.model_directory,
            self.scratch_directory,
            report_data,
        ):
            directory.mkdir(exist_ok=True)
            remove_partial_files(directory)
        write_file(self.path / RECIPE_FILE, dump_yaml(recipe))
        for key, content in {"profile": dump_yaml(profile, exclude_none=True).encode(), **copies}.items():
            if not (self.path / f"{key}.yaml").exists():
                write_file(self.path / f"{key}.yaml", content)

    def extend_run(self, inherited: dict[str, InheritedSupernet], elapsed_seconds: float) -> None:
        """Copy a finished run's results to `earlier/`, and mark it as unfinished. Call it under the lock."""
        remove_path(self.scratch_directory)
        if self.state.done:  # or else an interrupted call has done this
            extension = self.state.extensions + 1
            if not (archive := self.path / "earlier" / str(extension)).exists():
                with create_directory_atomically(archive) as partial:
                    for path in filter(Path.exists, (self.path / name for name in _RESULT_NAMES)):
                        (shutil.copytree if path.is_dir() else shutil.copy2)(path, partial / path.name)
            self.update_state(
                extensions=extension,
                inherited=inherited,
                seconds=elapsed_seconds,
                done=(),
                slots={},
                plan_version=2,
                trade_off_points=(),
            )
        (self.path / SUMMARY_FILE).unlink()

    def update_state(self, **changes: Any) -> None:
        self.state = self.state.model_copy(update=changes)
        write_file(self.path / _STATE_FILE, self.state.model_dump_json(indent=2))
