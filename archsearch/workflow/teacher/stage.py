"""The teacher stage: deciding whether one pays, training it once, labeling unlabeled frames, and storing both."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import NamedTuple

from archsearch.data.dataset import ImageRecord
from archsearch.data.subsets import select_stratified_subset
from archsearch.data.unlabeled import sample_unlabeled_frames
from archsearch.errors import InputError, WeightsUnavailableError
from archsearch.evaluation.torch_inference import run_detector
from archsearch.inference.video.frames import is_video
from archsearch.models.detector import Detector
from archsearch.models.pretrained import VIT_FILE, VIT_NAME, load_vit_weights
from archsearch.models.vit_detector import VitDetector
from archsearch.schemas.dataset import UnlabeledCounts
from archsearch.schemas.metrics import MetricsCallback
from archsearch.schemas.results import TeacherCard
from archsearch.schemas.scores import Scores
from archsearch.space.search_space import load_architecture
from archsearch.storage.checkpoints import FileCheckpoint
from archsearch.training.context import FINAL_CALIBRATION_BATCHES, TrainingContext
from archsearch.training.hooks import TrainerHooks
from archsearch.training.initial_model import InitialModel
from archsearch.training.policy import TrainingPolicy, load_imagenet_weights
from archsearch.training.teacher import vit as vit_teacher
from archsearch.training.teacher.store import TeacherStore
from archsearch.utils.filesystem import create_directory, remove_path
from archsearch.workflow.teacher.inputs import TeacherInputs

STAGE_TITLE = "Prepare the teacher"
# From these total durations, `auto` trains a teacher without unlabeled data; see docs/teacher.md.
_MIN_GPU_SECONDS, _MIN_CPU_SECONDS = 240, 4 * 3600
_MIN_CPU_UNLABELED_SECONDS = 3600
# The stage's fraction of the total time, without and with unlabeled data.
_GPU_TIME_FRACTIONS, _CPU_TIME_FRACTIONS, _BUNDLE_TIME_FRACTIONS = (0.2, 0.3), (0.2, 0.5), (0.02, 0.15)
# The fractions of the stage's time for passes of the teacher over whole images. The rest is for its training.
_TOKEN_FRACTION, _VAL_FRACTION, _FRAME_FRACTION = 0.3, 0.08, 0.35
_MIN_IMAGES, _MAX_TOKEN_IMAGES, _MAX_VAL_IMAGES, _MAX_FRAMES = 32, 4000, 1000, 3000
_IMAGE_SAMPLING_SECONDS, _VIDEO_SAMPLING_SECONDS = 0.02, 0.3  # per frame, of which a video's has to be sought
_BATCH_SIZE, _MIN_STEPS, _MAX_EPOCHS = 16, 2500, 30  # the training ends at the larger of the two limits


@dataclass(frozen=True)
class TeacherOptions:
    inputs: TeacherInputs
    uses_pretrained_weights: bool  # otherwise `auto` has a teacher only for unlabeled data
    weights_directory: Path | None  # in place of the hub
    size: tuple[int, int]  # the students' typical input
    seconds: float  # of the whole command; infinite if it is limited by `sample_count`
    sample_count: float  # the students' training samples
    seed: int


class _ImageCounts(NamedTuple):
    train: int
    val: int
    frames: int


class TeacherStage:
    """`time_fraction` is 0 if there is nothing to do: no teacher is needed, or `store` already has one."""

    def __init__(self, options: TeacherOptions, context: TrainingContext, store: TeacherStore) -> None:
        self._options, self._context, self._store = options, context, store
        self.notes: list[str] = []
        self._has_imagenet_weights = False  # for its convolutional branch
        self._detector = None if self._store.read_card() else self._create_detector()
        fractions = _GPU_TIME_FRACTIONS if context.compute_device.is_gpu else _CPU_TIME_FRACTIONS
        fractions = fractions if isinstance(self._detector, VitDetector) else _BUNDLE_TIME_FRACTIONS
        self.time_fraction = fractions[bool(options.inputs.unlabeled_files)] if self._detector else 0
        if self._detector and fractions is _CPU_TIME_FRACTIONS and options.seconds < _MIN_CPU_UNLABELED_SECONDS:
            self.notes.append(
                "In under an hour on a CPU, --unlabeled may lower accuracy: the teacher takes half of the time, and "
                "its labels are poor until it converges. Compare with a training without it, or raise --time."
            )

    def _create_detector(self) -> Detector | None:
        options, context, on_gpu = self._options, self._context, self._context.compute_device.is_gpu
        if path := options.inputs.model:
            return self._load_model(path).to(context.compute_device.device)
        is_long = inf > options.seconds >= (_MIN_GPU_SECONDS if on_gpu else _MIN_CPU_SECONDS) or (
            on_gpu and options.seconds == inf and options.sample_count >= _MIN_STEPS * _BATCH_SIZE
        )
        is_useful = options.inputs.unlabeled_files or (is_long and options.uses_pretrained_weights)
        if not (options.inputs.is_enabled and is_useful):
            return None
        try:
            vit_weights, family = load_vit_weights(options.weights_directory), vit_teacher.TEACHER_FAMILY
            weights = load_imagenet_weights([family], options.weights_directory)[0].get(family, {})
            self._has_imagenet_weights = bool(weights)
            mode: vit_teacher.VitMode = "fine-tuned" if on_gpu else "frozen"
            return vit_teacher.create_vit_detector(mode, options.size, context, vit_weights, weights, options.seed)
        except WeightsUnavailableError as error:
            consequence = ", and the unlabeled data is not used" if options.inputs.unlabeled_files else ""
            self.notes.append(
                f"There is no teacher{consequence}: {error}. Connect to huggingface.co once, or save the "
                f"model.safetensors of {VIT_NAME} as {VIT_FILE} in the weights directory."
            )
            return None

    def _load_model(self, path: Path) -> Detector:
        dataset = self._context.dataset
        model = InitialModel.from_path(path, dataset.classes)
        # A teacher is not trained, so it keeps its anchors and its alignment branch.
        imported = model.imported
        architecture = model.architecture.with_network(imported.network, path) if imported else load_architecture(path)
        model = replace(model, architecture=architecture)
        if missing := [name for index, name in enumerate(dataset.classes) if index not in model.class_map]:
            raise InputError(
                f"teacher: {path} does not detect {', '.join(missing[:5])}; give a model that has all of the "
                "dataset's classes, or use --teacher auto"
            )
        return model.create_detector(self._options.seed).eval()

    def run(self, seconds: float, on_progress: Callable[[float], None], on_metrics: MetricsCallback) -> str:
        """Store the teacher within about `seconds`, resuming any interrupted training, and return the outcome."""
        if card := self._store.read_card():
            return _describe_outcome(card)
        assert self._detector
        detector, context, start_time = self._detector, self._context, time.monotonic()

        def report_progress(training_progress: float) -> None:
            on_progress(min(1, (time.monotonic() - start_time) / seconds) if seconds < inf else training_progress)

        create_directory(self._store.directory)
        image_seconds = self._measure_image_seconds(detector)
        counts = self._plan_image_counts(seconds, image_seconds)
        frames, unlabeled = self._sample_frames(counts.frames)
        evaluator = context.get_evaluator(counts.val)
        if isinstance(detector, VitDetector):
            deadline = start_time + seconds - (len(evaluator.images) + len(frames)) * image_seconds
            self._train_vit(detector, counts.train, deadline, report_progress, on_metrics)
        scores = evaluator(run_detector(detector, evaluator.images, context.image_cache, context.compute_device))
        frames = vit_teacher.label_images(detector, frames, scores.confidence, context)
        if isinstance(detector, VitDetector) and detector.token_cache:
            if self._options.seconds >= _MIN_CPU_SECONDS and counts.train == len(context.dataset.get_split("train")):
                vit_teacher.cache_tokens(detector, frames, context, lambda: report_progress(1))
            else:  # running it on each crop would take about a quarter of the students' steps
                detector.token_cache = None
        card = self._create_card(scores, len(evaluator.images), time.monotonic() - start_time, unlabeled, frames)
        self._store.write(detector, frames, card)
        self._detector = None
        return _describe_outcome(card)

    def _measure_image_seconds(self, detector: Detector) -> float:
        context, durations = self._context, []
        images = context.dataset.get_split("train")[: 8 if context.compute_device.is_gpu else 1]
        for _ in range(3):  # the first pass compiles kernels
            start_time = time.monotonic()
            run_detector(detector, images, context.image_cache, context.compute_device)
            durations.append((time.monotonic() - start_time) / len(images))
        return min(durations)

    def _plan_image_counts(self, seconds: float, image_seconds: float) -> _ImageCounts:
        def get_count(fraction: float, seconds_each: float, max_count: int) -> int:
            return round(min(max_count, max(_MIN_IMAGES, fraction * seconds / seconds_each)))

        train_count, has_frames = (
            len(self._context.dataset.get_split("train")),
            bool(self._options.inputs.unlabeled_files),
        )
        has_video = any(map(is_video, self._options.inputs.unlabeled_files))
        sampling_seconds = _VIDEO_SAMPLING_SECONDS if has_video else _IMAGE_SAMPLING_SECONDS
        is_trained = isinstance(self._detector, VitDetector)
        token_fraction = _TOKEN_FRACTION + _FRAME_FRACTION * (not has_frames)
        frame_fraction, val_fraction = (
            (_FRAME_FRACTION, _VAL_FRACTION) if is_trained else (0.8, 0.2 if has_frames else 1)
        )
        return _ImageCounts(
            min(train_count, get_count(token_fraction, image_seconds, _MAX_TOKEN_IMAGES)),
            get_count(val_fraction, image_seconds, _MAX_VAL_IMAGES),
            get_count(frame_fraction, image_seconds + sampling_seconds, _MAX_FRAMES) * has_frames,
        )

    def _sample_frames(self, max_count: int) -> tuple[list[ImageRecord], UnlabeledCounts | None]:
        if not (files := self._options.inputs.unlabeled_files):
            return [], None
        remove_path(directory := self._store.frame_directory)
        return sample_unlabeled_frames(files, self._context.dataset, max_count, self._context.longest_side, directory)

    def _train_vit(
        self,
        detector: VitDetector,
        token_image_count: int,
        deadline: float,
        on_progress: Callable[[float], None],
        on_metrics: MetricsCallback,
    ) -> None:
        """On a CPU the ViT is frozen, and runs once on each of `token_image_count` training images."""
        context, options, on_gpu = self._context, self._options, self._context.compute_device.is_gpu
        start_time, checkpoint = time.monotonic(), FileCheckpoint(self._store.checkpoint_path)
        if not on_gpu:
            images = select_stratified_subset(context.dataset.get_split("train"), token_image_count)
            context = TrainingContext(
                replace(context.dataset, images=images),
                context.longest_side,
                context.image_cache,
                context.compute_device,
                augmentation=context.augmentation,
            )
            if snapshot := checkpoint.load():  # the cached tokens must be of the projection that it trained with
                detector.tokens.load_state_dict(
                    {key: snapshot[0][f"weight/tokens.{key}"] for key in ("weight", "bias")}
                )
            else:
                vit_teacher.fit_token_projection(detector, context)
            vit_teacher.cache_tokens(detector, images, context, lambda: on_progress(0))
        policy = TrainingPolicy.for_architectures(
            [detector.architecture], self._has_imagenet_weights, on_gpu, options.seed
        )
        max_steps = max(_MIN_STEPS, _MAX_EPOCHS * len(context.trainer.sampler.records) // _BATCH_SIZE)
        # Less than a fifth of the time remains only if the minimum image counts exceed their fractions.
        seconds = max(deadline - time.monotonic(), (deadline - start_time) / 5, 0)
        config = policy.get_config(seconds, round(min(max_steps, 1 + options.sample_count / 2 / _BATCH_SIZE)))
        config = replace(config, batch_size=min(config.batch_size, _BATCH_SIZE))
        task = replace(context.create_task(detector, policy), name="teacher", records_milestones=False)
        hooks = TrainerHooks(on_progress, checkpoint, on_metrics=on_metrics)
        context.trainer.train(task if on_gpu else replace(task, score_weights=None), config, hooks)
        context.recalibrate(detector, replace(policy, preset=config), FINAL_CALIBRATION_BATCHES // 3)

    def _create_card(
        self,
        scores: Scores,
        val_image_count: int,
        training_seconds: float,
        unlabeled: UnlabeledCounts | None,
        frames: Sequence[ImageRecord],
    ) -> TeacherCard:
        path, on_gpu = self._options.inputs.model, self._context.compute_device.is_gpu
        return TeacherCard(
            kind="bundle" if path else "fine-tuned" if on_gpu else "frozen",
            name=path.name if path else VIT_NAME,
            val=scores.overall_score,
            val_image_count=val_image_count,
            training_seconds=round(training_seconds, 1),
            unlabeled=unlabeled and unlabeled.model_copy(update={"boxes": sum(len(frame.boxes) for frame in frames)}),
        )


def _describe_outcome(card: TeacherCard) -> str:
    counts = card.unlabeled
    labels = f"; {counts.boxes:,} model-labelled boxes in {counts.frames:,} frames" if counts else ""
    return f"validation mAP50 {100 * card.val.map50:.1f}{labels}"
