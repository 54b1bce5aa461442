"""Training one fixed architecture to a bundle."""

import time
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path

from archsearch.data.aspect_ratio import adapt_aspect_ratio, match_aspect_ratios
from archsearch.data.dataset import Dataset
from archsearch.data.loader import require_boxes
from archsearch.data.splits.assignment import split_and_merge
from archsearch.data.statistics import check_dataset
from archsearch.errors import InputError
from archsearch.evaluation.bundle_splits import load_inherited_record
from archsearch.execution.factory import create_local_executor
from archsearch.export.onnx_exporter import require_exportable
from archsearch.importer.conversion import ImportedDetector
from archsearch.latency.predictor import LatencyPredictor
from archsearch.models.detector import Detector
from archsearch.models.device import select_device
from archsearch.models.supernet import Supernet
from archsearch.schemas.dataset import Augmentation, ClassEdits
from archsearch.schemas.deployment import Deployment
from archsearch.schemas.profile import Profile
from archsearch.schemas.recipe import PresetName
from archsearch.schemas.results import ModelCard
from archsearch.schemas.watcher import Watcher
from archsearch.search.input_size import InputSizeSolver
from archsearch.space.architecture import SIZE_STEP, Architecture
from archsearch.storage.bundles import CHECKPOINT_DIRECTORY
from archsearch.storage.checkpoints import create_checkpoint_path
from archsearch.storage.metrics_table import MetricsLog
from archsearch.storage.tensors import compute_tensor_fingerprint
from archsearch.training.context import TrainingContext
from archsearch.training.initial_model import InitialModel
from archsearch.training.phases import plan_phases
from archsearch.training.policy import TrainingPolicy, create_missing_weights_error, load_imagenet_weights
from archsearch.training.pretrained_detector import adapt_classes
from archsearch.training.state import TrainingState
from archsearch.training.teacher.store import TeacherStore
from archsearch.utils.documents import compute_fingerprint
from archsearch.utils.units import parse_budget_ms
from archsearch.workflow.compression import (
    COMPRESSION_FRACTION,
    Compression,
    get_uncompressed,
    needs_compression,
    require_prunable,
)
from archsearch.workflow.export.bundle_exporter import SCORING_TIME_FRACTION, BundleExporter, BundleOutput
from archsearch.workflow.fine_tuning import FineTuner, FineTuningRequest
from archsearch.workflow.teacher.inputs import TeacherInputs
from archsearch.workflow.teacher.stage import STAGE_TITLE, TeacherOptions, TeacherStage

_BUDGET_SIDES = range(128, 1025, SIZE_STEP)  # the square input sizes that a budget chooses from


@dataclass(frozen=True)
class TrainingSource:
    """The architecture to train, and its initial weights."""

    architecture: Architecture
    bundle: Path | None
    is_pretrained: bool  # starts from the bundle's weights, the pretrained detector's or ImageNet's
    weights_directory: Path | None  # of ImageNet weights, in place of the hub
    allows_pretrained: bool = True  # even if this backbone has no such weights, a teacher may have some
    detector: ImportedDetector | None = None  # the pretrained detector that it starts from
    adapts_size: bool = False  # whether its input size was chosen for other images


@dataclass(frozen=True)
class TrainingOptions:
    seconds: float  # may be infinite, if there are epochs
    epochs: int | None
    preset: PresetName | None
    frozen_fraction: float | None  # the first part of the training, in which the backbone is frozen
    size: tuple[int, int] | None
    budget: str | None
    seed: int
    class_edits: ClassEdits
    # The `repr` is fingerprinted. Without these, checkpoints from before they were added still resume.
    learning_rate: float | None = field(default=None, repr=False)
    batch_size: int | None = field(default=None, repr=False)
    device: str | None = field(default=None, repr=False)
    data_paths: tuple[Path, ...] = field(default=(), repr=False)  # for the model card
    teacher: TeacherInputs = field(default=TeacherInputs(), repr=False)
    augmentation: Augmentation = field(default=Augmentation(), repr=False)
    deployment: Deployment | None = field(default=None, repr=False)  # in place of the profile's


def train_architecture(
    source: TrainingSource,
    datasets: list[Dataset],
    profile: Profile,
    options: TrainingOptions,
    output_directory: Path,
    start_time: float,
    watcher: Watcher,
) -> ModelCard:
    """datasets: after `options.class_edits`. start_time: `time.monotonic` when the command started."""
    compute_device = select_device(options.device)
    splits = load_inherited_record([options.teacher.model, source.bundle if source.is_pretrained else None], datasets)
    dataset = split_and_merge(datasets, splits)
    require_boxes(dataset, splits)
    predictor = LatencyPredictor(profile, len(dataset.classes))
    architecture = _set_input_size(source, options, dataset, predictor)
    require_exportable([architecture])
    require_prunable(architecture, predictor)
    context = TrainingContext(
        dataset, max(architecture.size), compute_device=compute_device, augmentation=options.augmentation
    )
    detector = _initialize_detector(context, get_uncompressed(architecture), source, options.seed)
    overrides: list[object] = [value for value in (options.learning_rate, options.batch_size) if value]
    overrides += options.augmentation.model_dump(exclude_none=True).items()
    overrides += options.teacher.compute_fingerprints().values()
    job = compute_fingerprint(
        architecture,
        options,
        dataset.compute_fingerprint(),
        compute_tensor_fingerprint(detector.state_dict()),
        *overrides,
    )
    sample_count = options.epochs * len(dataset.get_split("train")) if options.epochs else inf
    teacher_store = TeacherStore(output_directory / CHECKPOINT_DIRECTORY / f"{job}-teacher")
    teacher_options = TeacherOptions(
        options.teacher,
        source.allows_pretrained and not options.preset,
        source.weights_directory,
        architecture.size,
        options.seconds,
        sample_count,
        options.seed,
    )
    teacher_stage = TeacherStage(teacher_options, context, teacher_store)
    checkpoint_path = create_checkpoint_path(output_directory, job)
    watcher.checked(data_check := check_dataset(dataset, [architecture.size]))

    for note in (*compute_device.notes, *teacher_stage.notes):
        watcher.note(note)
    if teacher_stage.time_fraction and not checkpoint_path.exists():
        seconds = teacher_stage.time_fraction * options.seconds
        watcher.begin(STAGE_TITLE, seconds if seconds < inf else 0)
        watcher.end(teacher_stage.run(seconds, watcher.advance, watcher.record_metrics))
    elif teacher_card := teacher_store.read_card():
        start_time -= teacher_card.training_seconds  # the schedule of a resumed training stays as it was
    if frames := teacher_store.read_frames():
        context.set_model_labelled(frames)

    budget_ms = parse_budget_ms(options.budget) if options.budget else inf
    exporter = BundleExporter(
        context,
        predictor,
        options.class_edits,
        False,
        options.data_paths,
        splits,
        budget_ms,
        options.deployment,
        max_scoring_seconds=SCORING_TIME_FRACTION * options.seconds,
    )
    fine_tuner, on_gpu = FineTuner(context, create_local_executor(context), exporter), context.compute_device.is_gpu
    policy = TrainingPolicy.for_architectures([architecture], source.is_pretrained, on_gpu, options.seed)
    if source.is_pretrained and source.detector:
        context.restore_batch_norm(detector, policy)
    exporter.estimate_seconds(architecture)  # its first call measures this machine, which takes time
    seconds = fine_tuner.subtract_export_time(max(0, options.seconds - (time.monotonic() - start_time)), architecture)
    training_fraction = 1 - COMPRESSION_FRACTION if needs_compression(architecture) else 1
    plan = partial(
        plan_phases, policy, options.preset, learning_rate=options.learning_rate, batch_size=options.batch_size
    )
    prior_state = TrainingState()
    if needs_compression(architecture):
        compression = Compression(
            architecture, context, predictor, policy, plan(0, seconds, sample_count)[0].config, checkpoint_path
        )
        watcher.begin("Train and compress", COMPRESSION_FRACTION * seconds if seconds < inf else 0)
        compression_start = time.monotonic()
        detector, prior_state = compression.run_rounds(
            detector, watcher.advance, MetricsLog(output_directory, watcher.record_metrics).append_row
        )
        before, after = map(predictor.predict_cost, (get_uncompressed(architecture), detector.architecture))
        watcher.end(f"predicted latency from {before.latency_ms:.1f} to {after.latency_ms:.1f} ms")
        # Ranking the channels takes time too, and a resumed training has used that of its stored rounds.
        seconds = max(seconds / 2, seconds - max(prior_state.seconds, time.monotonic() - compression_start))
    phases = plan(options.frozen_fraction, seconds, training_fraction * sample_count)
    if options.preset:
        policy = replace(policy, frozen_stages=0, preset=phases[-1].config)
    watcher.begin("Train and export" + ", resumed" * checkpoint_path.exists(), seconds if seconds < inf else 0)
    output = BundleOutput(output_directory, teacher=teacher_store.read_card(), data_check=data_check)
    teacher = teacher_store.load_detector(on_gpu)
    request = FineTuningRequest(detector, policy, prior_state, teacher, phases, checkpoint_path, output)
    return fine_tuner.create_bundle(request, watcher)


def _set_input_size(
    source: TrainingSource, options: TrainingOptions, dataset: Dataset, predictor: LatencyPredictor
) -> Architecture:
    """Use the given size; or the largest within the budget; or a trained model's area in the images' aspect ratio."""
    architecture = source.architecture
    if not options.budget:
        size = adapt_aspect_ratio(architecture.size, dataset.images) if source.adapts_size else architecture.size
        return architecture.with_size(options.size or size)
    sizes = (options.size,) if options.size else match_aspect_ratios([(n, n) for n in _BUDGET_SIDES], dataset.images)
    solver = InputSizeSolver(predictor.predict_cost, parse_budget_ms(options.budget), sizes)
    if resized := solver.fit_input_size(architecture):
        return resized
    raise InputError(
        f"budget: this architecture does not fit {solver.budget_ms:.3g} ms; at {sizes[0][0]}x{sizes[0][1]} it needs "
        f"{solver.get_upper_bound_ms(architecture.with_size(sizes[0])):.1f} ms (its upper bound). Raise the budget"
    )


def _initialize_detector(
    context: TrainingContext, architecture: Architecture, source: TrainingSource, seed: int
) -> Detector:
    classes = context.dataset.classes
    supernet = Supernet([architecture], len(classes), context.compute_device.device, seed)
    if source.bundle:
        model = InitialModel.from_path(source.bundle, classes)
        detector = context.extract_subnet(supernet, model.architecture.with_size(architecture.size))
        return model.transfer_weights(detector) if source.is_pretrained else detector
    if source.is_pretrained and source.detector:
        supernet.load_weights(adapt_classes(source.detector, classes, seed))
    elif source.is_pretrained:
        weights, failures = load_imagenet_weights([architecture.family], source.weights_directory)
        if failures:
            raise create_missing_weights_error(failures.values(), "--weights DIR", "--no-pretrained")
        supernet.load_weights(weights[architecture.family])
    return context.extract_subnet(supernet, architecture)
