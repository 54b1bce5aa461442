"""The training loop of a detector or a supernet."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import torch

from archsearch.data.augmentation import BatchSampler
from archsearch.errors import DeviceMemoryError, TrainingError
from archsearch.models.device import ComputeDevice
from archsearch.models.supernet import copy_weights
from archsearch.schemas.scores import CurvePoint, Score
from archsearch.space.architecture import Architecture
from archsearch.training.batches import Batch, BatchLoader
from archsearch.training.config import TrainingConfig
from archsearch.training.cuda_graphs import WARMUP_CALLS
from archsearch.training.hooks import TrainerHooks
from archsearch.training.metrics import MetricsWindow
from archsearch.training.optimizer import Optimizer
from archsearch.training.state import LOSS_CURVE_LENGTH, TrainingState
from archsearch.training.step import TrainingStep, TrainingTask

QUICK_SCORE_IMAGE_COUNT = 128  # validation images for learning curves and checks
_CHECKPOINT_SECONDS = 30
_MAX_CONSECUTIVE_NONFINITE_STEPS = 30  # in fp16, the loss scale needs up to 12 steps to find its value
_MAX_VALIDATIONS, _MIN_SAMPLES_PER_VALIDATION = 10, 5000  # on a CPU, one validation costs about 200 training samples
# A preview is a smaller validation, which supplies the mAP until the first milestone.
_PREVIEW_IMAGE_COUNT, _MIN_SAMPLES_PER_PREVIEW = 32, 1000
_GPU_VALIDATION_COST = 20  # relative to a CPU's, in training samples, because NMS and mAP run on the host
_MAX_QUEUED_GPU_STEPS = 16  # before the host waits for their losses


@dataclass(frozen=True)
class Trainer:
    sampler: BatchSampler
    compute_device: ComputeDevice

    @cached_property
    def loader(self) -> BatchLoader:
        return BatchLoader(self.sampler, self.compute_device)

    def train(self, task: TrainingTask, config: TrainingConfig, hooks: TrainerHooks | None = None) -> TrainingState:
        """Train `task.model`, resuming from `hooks.checkpoint` if it exists, and load the EMA weights into it."""
        loop = _TrainingLoop(self, task, config, hooks or TrainerHooks())
        try:
            return loop.run()
        finally:
            loop.step.runner.release_graphs()

    def sample_batch(self, size: tuple[int, int], config: TrainingConfig, step: int) -> Batch:
        """Return the batch for an input `size` (height, width). It is determined by the arguments."""
        plan = self.sampler.plan_batch(
            np.random.default_rng([config.seed, step]),
            config.batch_size,
            size,
            self.sampler.get_crop_size(size, config.crop_size),
            config.get_augmentation(step, len(self.sampler.records)),
        )
        return self.loader.load_batch(plan)


class _TrainingLoop:
    def __init__(self, trainer: Trainer, task: TrainingTask, config: TrainingConfig, hooks: TrainerHooks) -> None:
        self.trainer, self.task, self.config, self.hooks = trainer, task, config, hooks
        self.compute_device = trainer.compute_device
        self.optimizer = Optimizer(
            task.weights, config, self.compute_device, hooks.process_group, len(trainer.sampler.records)
        )
        self.step = TrainingStep(task, self.optimizer, trainer.loader, self.compute_device)
        self.state = TrainingState()
        if snapshot := hooks.checkpoint and hooks.checkpoint.load():
            self.optimizer.load_state_dict(snapshot[0])
            self.state = TrainingState(**snapshot[1])
        self.recent_losses: list[float] = []
        self.metrics_window = MetricsWindow(self.state, self.progress)
        self.nonfinite_steps, self.checkpoint_seconds = 0, self.state.seconds
        self.validation_cost = _GPU_VALIDATION_COST if self.compute_device.is_gpu else 1

    @property
    def progress(self) -> float:
        # 0 before the first step, so that any time limit allows at least one step.
        state = self.state
        return min(1, self.config.get_progress(state.seconds, state.steps, state.startup_seconds)) if state.steps else 0

    def run(self) -> TrainingState:
        process_group, start_time = self.hooks.process_group, time.monotonic() - self.state.seconds
        results: list[torch.Tensor] = []  # of the steps that the device may not have finished
        startup_step_count = WARMUP_CALLS + 1 if self.compute_device.is_gpu else 1
        for index, (architecture, batch) in enumerate(self._prefetch_batches()):
            learning_rate = self.config.learning_rate * self.config.get_lr_scale(self.progress)
            results.append(self.step.run(architecture, batch, self.state.steps, self.progress))
            seconds = process_group.synchronize_time(time.monotonic() - start_time, self.compute_device.device)
            startup_seconds = seconds - self.state.seconds if index < startup_step_count else 0
            self._update_state(
                seconds=seconds,
                startup_seconds=self.state.startup_seconds + startup_seconds,
                steps=self.state.steps + 1,
                pictures=self.state.pictures + process_group.size * len(batch.images),
            )
            if len(results) >= _MAX_QUEUED_GPU_STEPS or not self.step.runner.replay_count or self.progress >= 1:
                self._record_losses(torch.stack(results).tolist())
                results.clear()
                if process_group.rank == 0:
                    self._report_progress(learning_rate)
        copy_weights(self.optimizer.ema_weights, self.task.weights, self.compute_device.device)
        return self.state.model_copy(update={"eager_reason": self.step.runner.eager_reason})

    def _record_losses(self, results: list[list[float]]) -> None:
        for loss, box_loss, is_finite in results:
            self.nonfinite_steps = 0 if is_finite else self.nonfinite_steps + 1
            self.recent_losses += [loss] if is_finite else []
            self.metrics_window.add_step(loss, box_loss)
        if self.nonfinite_steps >= _MAX_CONSECUTIVE_NONFINITE_STEPS or (
            self.progress >= 1 and self.nonfinite_steps == self.state.steps
        ):
            raise TrainingError(
                f"the loss was not finite for {self.nonfinite_steps} consecutive steps, so training stopped at step "
                f"{self.state.steps} without a model; check the initial weights, or try another --seed"
            )

    def _report_progress(self, learning_rate: float) -> None:
        """Validate, record metrics and save a checkpoint, each if it is due."""
        self._update_loss_curve()
        is_due = self.progress >= 1 or self.state.seconds - self.checkpoint_seconds >= _CHECKPOINT_SECONDS
        checkpoint = self.hooks.checkpoint if is_due else None
        # A checkpoint ends a row, so that the rows of a resumed training cover each step once.
        if self._validate_if_due() or self.metrics_window.is_due(self.progress) or checkpoint:
            self._record_metrics(learning_rate)
        self.hooks.on_progress(self.progress)
        if checkpoint:
            checkpoint.save((self.optimizer.state_dict(), self.state.model_dump()))
            self.checkpoint_seconds = self.state.seconds

    def _update_state(self, **changes: object) -> None:
        self.state = self.state.model_copy(update=changes)

    def _update_loss_curve(self) -> None:
        state, progress = self.state, self.progress
        if self.recent_losses and progress * LOSS_CURVE_LENGTH >= len(state.losses) + 1:
            self._update_state(losses=(*state.losses, round(float(np.mean(self.recent_losses)), 4)))
            self.recent_losses.clear()

    def _validate_if_due(self) -> bool:
        """Score the EMA weights if a milestone or a preview is due, and return whether one was."""
        state, progress, task = self.state, self.progress, self.task
        if not task.score_weights:
            return False
        interval = progress - (state.milestones[-1].progress if state.milestones else 0)
        is_due = (
            interval * _MAX_VALIDATIONS >= 1
            and interval / progress * state.pictures >= self.validation_cost * _MIN_SAMPLES_PER_VALIDATION
        )
        score = state.latest_score
        if task.records_milestones and (is_due or (progress >= 1 and state.milestones)):
            score = self._score_weights(QUICK_SCORE_IMAGE_COUNT)
            self._update_state(milestones=(*state.milestones, CurvePoint(**dict(score), progress=round(progress, 4))))
        elif not state.milestones and self._is_preview_due():
            with suppress(TrainingError):  # non-finite outputs early in a training do not end it
                score = self._score_weights(_PREVIEW_IMAGE_COUNT)
        else:
            return False
        self._update_state(latest_score=score, latest_score_samples=state.pictures)
        return True

    def _score_weights(self, image_count: int) -> Score:
        assert self.task.score_weights
        with suppress(DeviceMemoryError, torch.OutOfMemoryError):
            return self.task.score_weights(self.optimizer.ema_weights, image_count)
        self.step.runner.release_graphs()
        return self.task.score_weights(self.optimizer.ema_weights, image_count)

    def _is_preview_due(self) -> bool:
        """The first is due by half of the training. The intervals grow, so that their total cost stays small."""
        scored_samples = self.state.latest_score_samples
        return (
            self.state.pictures - scored_samples
            >= max(self.validation_cost * _MIN_SAMPLES_PER_PREVIEW, scored_samples / 2)
            or (not scored_samples and self.progress >= 0.5)
            or (self.task.records_milestones and self.progress >= 1)
        )

    def _record_metrics(self, learning_rate: float) -> None:
        image_count = len(self.trainer.sampler.records)
        if row := self.metrics_window.create_row(self.task.name, self.state, image_count, learning_rate):
            self._update_state(metrics=(*self.state.metrics, row))
            self.hooks.on_metrics(row)
            self.metrics_window = MetricsWindow(self.state, self.progress)

    def _prefetch_batches(self) -> Iterator[tuple[Architecture, Batch]]:
        """Yield subnets and batches until training ends. Each batch has its own seed, so thread order has no effect."""
        trainer, process_group = self.trainer, self.hooks.process_group
        prefetch_count = 8 if self.compute_device.is_gpu and not trainer.loader.resident_images else 1
        queue: deque[tuple[Architecture, Future[Batch]]] = deque()
        with ThreadPoolExecutor(prefetch_count) as pool:
            for step in count(self.state.steps):
                if self.progress >= 1:
                    return
                progress = max(self.progress, step / self.config.steps)  # exact for a step limit, also after resuming
                subnet = trainer.sampler.add_anchors(self.task.sample_architecture(step, progress))
                arguments = (subnet.size, self.config, step * process_group.size + process_group.rank)
                queue.append((subnet, pool.submit(trainer.sample_batch, *arguments)))
                if len(queue) > prefetch_count:
                    subnet, future = queue.popleft()
                    yield subnet, future.result()
