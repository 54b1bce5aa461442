"""Opening a run: its directory, device profile, pretrained weights and executor."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from math import inf
from typing import Protocol

from archsearch.data.contact_sheet import draw_contact_sheet
from archsearch.data.statistics import check_dataset
from archsearch.errors import InputError, WeightsUnavailableError
from archsearch.execution.executor import Executor
from archsearch.execution.factory import open_executor
from archsearch.export.onnx_exporter import require_exportable
from archsearch.importer.sources import import_builtin_detectors
from archsearch.latency.predictor import LatencyPredictor
from archsearch.latency.verifier import LatencyVerifier
from archsearch.models.device import select_device
from archsearch.schemas.dataset import SPLIT_VERSION, DataCheck
from archsearch.schemas.profile import Profile
from archsearch.schemas.recipe import Recipe
from archsearch.schemas.run_state import RunState
from archsearch.schemas.watcher import Watcher
from archsearch.search.candidates import SearchCandidates
from archsearch.search.input_size import InputSizeSolver
from archsearch.search.study import Study
from archsearch.space.families import DETECTOR_FILES, FamilyName
from archsearch.storage.run_directory import RunDirectory
from archsearch.storage.tensors import compute_tensor_fingerprint
from archsearch.training.context import TrainingContext
from archsearch.training.initial_model import InitialModel
from archsearch.training.policy import Weights, create_missing_weights_error, load_imagenet_weights
from archsearch.training.pretrained_detector import adapt_classes
from archsearch.utils.filesystem import write_file
from archsearch.utils.units import parse_duration
from archsearch.workflow.export.bundle_exporter import BundleExporter
from archsearch.workflow.fine_tuning import FineTuner
from archsearch.workflow.inputs import RunInputs
from archsearch.workflow.profiler import measure_profile
from archsearch.workflow.supernets import SupernetStore

_PROFILING_FRACTION, _MAX_PROFILING_SECONDS = 0.15, 300
_BUNDLE_SCORING_FRACTION = 0.04  # of the run's time, for each finalist
DEMO_NOTE = (
    "These are generated demo scenes: they show that the pipeline works, and say nothing about accuracy. "
    "Give your own images with --data."
)


class Inheritance(Protocol):
    """What a new run takes over from a finished one."""

    def create_state(self, fingerprints: dict[str, str], candidates: SearchCandidates) -> RunState: ...

    def copy_results(self, run_directory: RunDirectory, solver: InputSizeSolver) -> None:
        """Copy the supernets, trials and finalists' weights, unless `run_directory` has them."""


@dataclass(frozen=True)
class Hardware:
    """Where a run trains."""

    ray_address: str | None = None
    device: str | None = None  # see `select_device`


@dataclass(frozen=True)
class RunOptions:
    """How one run executes, beyond its recipe."""

    seconds: float  # of this run, without any additional targets
    start_time: float  # `time.monotonic` when the command started
    hardware: Hardware
    other_candidates: Sequence[SearchCandidates] = ()  # of additional targets, which the supernets also serve
    inheritance: Inheritance | None = None


@dataclass(frozen=True)
class RunContext:
    directory: RunDirectory
    profile: Profile
    predictor: LatencyPredictor
    verifier: LatencyVerifier
    candidates: SearchCandidates
    supernets: SupernetStore
    executor: Executor[TrainingContext]
    fine_tuner: FineTuner
    data_check: DataCheck
    is_demo: bool
    notes: list[str]


def require_same_inputs(inputs: RunInputs, run_directory: RunDirectory) -> None:
    """Raise InputError if `run_directory` has a run of another recipe, other files or other ImageNet weights."""
    recipe = inputs.recipe
    run_directory.require_same_run(recipe, inputs.fingerprints)
    if run_directory.has_started and (recipe.weights or not run_directory.read_summary()):
        expected = run_directory.state.weight_fingerprints
        for family, weights in load_imagenet_weights(expected, recipe.weights)[0].items():
            if compute_tensor_fingerprint(weights) != expected[family]:
                raise InputError(
                    f"{run_directory.path}: holds another run (the {family} weights have changed); choose another --out"
                )


@contextmanager
def open_run(
    inputs: RunInputs, run_directory: RunDirectory, options: RunOptions, watcher: Watcher
) -> Iterator[RunContext]:
    """Start, resume or extend a run. Invalid input is refused before a new directory is created."""
    recipe, dataset, has_started = inputs.recipe, inputs.dataset, run_directory.has_started
    compute_device, initial_model = select_device(options.hardware.device), inputs.initial_model
    with ExitStack() as stack:
        if has_started:  # a second process is refused before it does any work
            stack.enter_context(run_directory.lock())
        profile, summary = _get_profile(inputs, run_directory, watcher), run_directory.read_summary()
        predictor, candidates = LatencyPredictor(profile, len(dataset.classes)), inputs.select_candidates(profile)
        require_exportable(inputs.space.covering_architectures)
        initial_family = initial_model.architecture.family if initial_model else None
        if initial_model and not options.inheritance:
            _require_usable(initial_model, candidates)
        verifier = LatencyVerifier.connect(
            profile, recipe.ssh, run_directory, len(dataset.classes), candidates.budget_ms
        )
        if has_started:
            state = run_directory.state
        elif options.inheritance:
            state = options.inheritance.create_state(inputs.fingerprints, candidates)
        else:
            state = RunState(
                fingerprints=inputs.fingerprints, pretrained=(), split_version=SPLIT_VERSION, plan_version=2
            )
        families = list(candidates.branches)
        untrained = [] if summary else [family for family in families if family not in state.inherited]
        weights, pretrained, notes = _load_initial_weights(
            recipe, dataset.classes, families, untrained, state, has_started, initial_family
        )
        watcher.checked(data_check := check_dataset(dataset, inputs.sizes))
        context = TrainingContext(
            dataset, max(map(max, inputs.sizes)), compute_device=compute_device, augmentation=recipe.augmentation
        )
        executor = stack.enter_context(open_executor(context, options.hardware.ray_address))
        if not has_started:
            stack.enter_context(run_directory.lock())
            run_directory.require_same_run(recipe, inputs.fingerprints)

        supernets = SupernetStore(
            run_directory,
            candidates,
            context,
            recipe.seed,
            executor.on_gpu,
            weights,
            options.other_candidates,
            initial_model,
        )
        if summary:
            run_directory.extend_run(supernets.describe_latest(Study(run_directory.study_path).trials), summary.seconds)
        fingerprints = {family: compute_tensor_fingerprint(tensors) for family, tensors in weights.items()}
        state = state.model_copy(update={"pretrained": pretrained, "weight_fingerprints": fingerprints})
        run_directory.start_run(recipe, profile, inputs.read_files(), state)
        write_file(run_directory.inherited_record_path, inputs.inherited_splits.model_dump_json())
        run_directory.write_networks(inputs.space.networks)
        supernets = replace(supernets, initial_model=inputs.copy_initial_model(run_directory.initial_bundle))
        if options.inheritance:
            options.inheritance.copy_results(run_directory, candidates.solver)
        write_file(run_directory.path / "contact_sheet.jpg", draw_contact_sheet(dataset))
        yield RunContext(
            directory=run_directory,
            profile=profile,
            predictor=predictor,
            verifier=verifier,
            candidates=candidates,
            supernets=supernets,
            executor=executor,
            fine_tuner=FineTuner(
                context,
                executor,
                BundleExporter(
                    context,
                    predictor,
                    recipe.classes,
                    not recipe.data,
                    recipe.data_paths,
                    inputs.inherited_splits,
                    candidates.budget_ms,
                    max_scoring_seconds=inf if recipe.steps else _BUNDLE_SCORING_FRACTION * options.seconds,
                ),
            ),
            data_check=data_check,
            is_demo=not recipe.data,
            notes=[
                *([] if recipe.data else [DEMO_NOTE]),
                *(() if options.hardware.ray_address else compute_device.notes),
                *inputs.notes,
                *notes,
                *_describe_initial_model(inputs, candidates),
                *candidates.notes,
            ],
        )


def _require_usable(model: InitialModel, candidates: SearchCandidates) -> None:
    require_exportable([model.architecture])
    if model.architecture.family not in candidates.branches:
        raise InputError(
            f"start_from: no finalist within {candidates.budget_ms:.3g} ms can have the {model.architecture.family} "
            f"backbone of {model.path}; raise the budget, or omit --from"
        )


def _describe_initial_model(inputs: RunInputs, candidates: SearchCandidates) -> list[str]:
    if not (model := inputs.initial_model) or model.architecture.family not in candidates.branches:
        return []
    note = (
        f"{model.architecture.family} starts from the weights of an earlier model, "
        f"which has {len(model.class_map)} of these {model.class_count} classes."
    )
    if not candidates.solver.fit_input_size(model.architecture):
        note += " Its own architecture does not fit the budget, so it is not a trial."
    if not inputs.inherited_splits.train:
        note += " It has no split.json, so validation scores are optimistic if it was trained on any of those images."
    return [note]


def _get_profile(inputs: RunInputs, run_directory: RunDirectory, watcher: Watcher) -> Profile:
    """Measure the device if the recipe has no profile of it, and the run has not stored one."""
    if isinstance(inputs.device, Profile):
        return inputs.device
    seconds = min(_PROFILING_FRACTION * parse_duration(inputs.recipe.time), _MAX_PROFILING_SECONDS)
    return run_directory.read_profile() or measure_profile(
        inputs.device, inputs.space, seconds, inputs.recipe.seed, run_directory.path, watcher
    )


def _load_initial_weights(
    recipe: Recipe,
    classes: Sequence[str],
    families: Sequence[FamilyName],
    untrained: Sequence[FamilyName],
    state: RunState,
    has_started: bool,
    initial_family: FamilyName | None,
) -> tuple[dict[FamilyName, Weights], tuple[FamilyName, ...], list[str]]:
    """Return the pretrained weights of `untrained`, all pretrained families, and a note on each other family.

    A run that has started keeps to `state.pretrained`. The initial model's family is pretrained in any case, and
    uses ImageNet weights, if there are any, only for the channels and layers that the model lacks.
    """
    if not recipe.pretrained:
        return {}, tuple(family for family in families if family == initial_family), []
    stored = [f for f in state.pretrained if f != initial_family or f in state.weight_fingerprints]
    needed = [family for family in untrained if family in stored or not has_started]
    weights, failures = load_imagenet_weights(needed, recipe.weights)
    detector_families = [family for family in needed if family in DETECTOR_FILES and family != initial_family]
    detectors, errors = import_builtin_detectors(detector_families, recipe.weights)
    if errors:
        raise WeightsUnavailableError(f"this run started with a pretrained detector, but {next(iter(errors.values()))}")
    weights |= {family: adapt_classes(detector, classes, recipe.seed) for family, detector in detectors.items()}
    pretrained = tuple(family for family in families if family in (*stored, *weights, initial_family))
    if failures and (has_started or (recipe.data and not pretrained)):
        raise create_missing_weights_error(failures.values(), "--set weights=DIR", "--set pretrained=false")
    fallback = "is distilled from a family that has them" if pretrained else "starts from scratch"
    notes = [
        f"{family} has no ImageNet weights{f' ({failures[family]})' if family in failures else ''}, so it {fallback}."
        for family in families
        if family not in pretrained
    ]
    return weights, pretrained, notes
