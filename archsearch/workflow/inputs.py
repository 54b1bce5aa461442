"""Everything that a recipe names, loaded and validated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from archsearch.data.aspect_ratio import match_aspect_ratios
from archsearch.data.dataset import Dataset
from archsearch.data.demo import get_demo_dataset
from archsearch.data.loader import read_datasets, require_boxes, split_datasets
from archsearch.data.splits.record import SplitRecord
from archsearch.errors import InputError
from archsearch.evaluation.bundle_splits import load_inherited_record
from archsearch.importer.spaces import import_space_networks
from archsearch.latency.predictor import LatencyPredictor
from archsearch.schemas.dataset import SPLIT_VERSION
from archsearch.schemas.device import ProfilingConfig
from archsearch.schemas.profile import Profile
from archsearch.schemas.recipe import Recipe
from archsearch.search.candidates import SearchCandidates, select_candidates
from archsearch.search.input_size import InputSizeSolver
from archsearch.space.architecture import Architecture
from archsearch.space.families import is_detector_family
from archsearch.space.search_space import SearchSpace
from archsearch.storage.bundles import compute_model_fingerprint, list_model_files
from archsearch.storage.recipe_files import load_recipe_files
from archsearch.storage.run_directory import RunDirectory
from archsearch.training.initial_model import InitialModel
from archsearch.utils.documents import compute_fingerprint, dump_yaml, read_json_model
from archsearch.utils.filesystem import create_directory_atomically, write_file
from archsearch.utils.units import parse_budget_ms
from archsearch.workflow.teacher.inputs import TeacherInputs, load_run_teacher


@dataclass(frozen=True)
class RunInputs:
    recipe: Recipe
    space: SearchSpace
    device: Profile | ProfilingConfig
    baseline: Architecture | None
    dataset: Dataset
    stored_fingerprints: Mapping[str, str]  # of the inputs that a started run takes from its own copies
    initial_model: InitialModel | None = None  # of the recipe's `start_from`
    inherited_splits: SplitRecord = SplitRecord()  # noqa: RUF009 (what that model and the teacher have seen)
    teacher: TeacherInputs = TeacherInputs()  # noqa: RUF009 (immutable)
    notes: tuple[str, ...] = ()  # on pretrained detectors that are unavailable

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """By recipe key, a hash of the content that it names."""
        contents = {
            "data": self.dataset.compute_fingerprint(),
            "space": self.space.root,
            "profile": self.device,
            "baseline": self.baseline,
        }
        initial = {"start_from": compute_model_fingerprint(self.initial_model.path)} if self.initial_model else {}
        return (
            {key: compute_fingerprint(value) for key, value in contents.items()}
            | initial
            | self.teacher.compute_fingerprints()
            | dict(self.stored_fingerprints)
        )

    @cached_property
    def sizes(self) -> tuple[tuple[int, int], ...]:
        """The input sizes to search, as (height, width), smallest first."""
        return (self.recipe.size,) if self.recipe.size else match_aspect_ratios(self.space.sizes, self.dataset.images)

    def read_files(self) -> dict[str, bytes]:
        """Return the files that a run keeps a copy of, by recipe key."""
        baseline = {"baseline": dump_yaml(self.baseline).encode()} if self.baseline else {}
        return {"space": Path(self.space.source).read_bytes(), **baseline}

    def copy_initial_model(self, directory: Path) -> InitialModel | None:
        """Return the initial model with its files in `directory`, which is created unless it exists."""
        if not (model := self.initial_model):
            return None
        if not directory.exists():
            with create_directory_atomically(directory) as staging:
                for path in list_model_files(model.path):
                    write_file(staging / path.name, path.read_bytes())
        return replace(model, path=directory / model.path.name if model.imported else directory)

    def select_candidates(self, profile: Profile, budget: str | None = None) -> SearchCandidates:
        """Return the families and finalists that can fit `budget`, by default the recipe's, on that device."""
        recipe, predictor = self.recipe, LatencyPredictor(profile, len(self.dataset.classes))
        if recipe.limits.energy_mj and not profile.costs_mj:
            raise InputError(f"limits.energy_mj: the profile of {profile.device} has no energy; measure a Jetson's")
        budget_ms = parse_budget_ms(budget or recipe.budget)
        solver = InputSizeSolver(predictor.predict_cost, budget_ms, self.sizes, recipe.limits)
        return select_candidates(self.space, recipe.finalists, self.baseline, solver)


def load_inputs(recipe: Recipe, run_directory: RunDirectory, *, always_use_copies: bool = False) -> RunInputs:
    files = load_recipe_files(recipe, run_directory, always_use_copies=always_use_copies)
    teacher, teacher_fingerprints = load_run_teacher(recipe, run_directory, always_use_copies)
    data, model_path = recipe.data or get_demo_dataset(), files.initial_model
    datasets, split_version = read_datasets(data, recipe.classes), run_directory.split_version
    if run_directory.has_started and run_directory.inherited_record_path.is_file():
        splits = read_json_model(SplitRecord, run_directory.inherited_record_path)
    else:
        splits = load_inherited_record(
            [teacher.model if split_version == SPLIT_VERSION else None, model_path], datasets
        )
    dataset = split_datasets(datasets, splits, split_version)
    require_boxes(dataset, splits)
    model = InitialModel.from_path(model_path, dataset.classes) if model_path else None
    space, notes = _add_networks(files.space, recipe, model, run_directory)
    return RunInputs(
        recipe,
        space,
        files.device,
        _add_baseline_network(files.baseline, space, recipe),
        dataset,
        files.stored_fingerprints | teacher_fingerprints,
        model,
        splits,
        teacher,
        tuple(notes),
    )


def _add_networks(
    space: SearchSpace, recipe: Recipe, model: InitialModel | None, run_directory: RunDirectory
) -> tuple[SearchSpace, list[str]]:
    """A started run keeps the pretrained detectors that it had. The initial model's replaces a built-in one."""
    if (networks := run_directory.read_networks()) is not None:
        return space.with_networks(networks), []
    network = model and model.architecture.network
    networks = {model.architecture.family: network} if model and network else {}
    if not recipe.pretrained and not all(map(is_detector_family, space.families)):
        return space.with_networks(networks), []
    return import_space_networks(space, recipe.weights, networks)


def _add_baseline_network(baseline: Architecture | None, space: SearchSpace, recipe: Recipe) -> Architecture | None:
    network = baseline and space.networks.get(baseline.family)
    return baseline.with_network(network, recipe.baseline) if baseline and network else baseline
