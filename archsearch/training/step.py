"""One training step, from augmentation to the update. Its shapes are static, and it reads no tensor's value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from math import ceil, prod

import torch
from torch import Tensor

from archsearch.errors import DeviceMemoryError
from archsearch.models.builder import build_graph
from archsearch.models.detector import Detector
from archsearch.models.device import ComputeDevice
from archsearch.models.supernet import Supernet
from archsearch.schemas.scores import Score
from archsearch.space.architecture import Architecture
from archsearch.training.batches import Batch, BatchLoader
from archsearch.training.cuda_graphs import GraphRunner
from archsearch.training.optimizer import Optimizer
from archsearch.training.teacher.distillation import Teacher

_APM_UPDATE_INTERVAL = 4  # steps; backpropagating through frozen layers to the APM makes a step 50% slower
_MAX_CPU_MICRO_BATCH_PIXELS = 16 * 512 * 512  # running out of CPU memory is not recoverable


@dataclass(frozen=True)
class TrainingTask:
    model: Detector | Supernet  # trained in place
    sample_subnet: Callable[[int, float], Architecture] | None = None  # of a supernet, for (step, progress)
    frozen_layers: frozenset[str] = frozenset()
    teacher: Teacher | None = None
    # Validates the EMA weights on at most the given number of images.
    score_weights: Callable[[Mapping[str, Tensor], int], Score] | None = None
    records_milestones: bool = True  # otherwise all validations are previews
    name: str = "model"  # in metrics.csv

    @cached_property
    def weights(self) -> dict[str, Tensor]:
        """The model's own tensors, by name."""
        return self.model.weights if isinstance(self.model, Supernet) else self.model.state_dict(keep_vars=True)

    def sample_architecture(self, step: int, progress: float) -> Architecture:
        if isinstance(self.model, Detector):
            return self.model.architecture
        assert self.sample_subnet, "a supernet needs sample_subnet"
        return self.sample_subnet(step, progress)


class TrainingStep:
    def __init__(
        self, task: TrainingTask, optimizer: Optimizer, loader: BatchLoader, compute_device: ComputeDevice
    ) -> None:
        self._task, self._optimizer, self._loader, self._compute_device = task, optimizer, loader, compute_device
        self._micro_batch_count = 1  # grows after each out-of-memory error
        is_distributed = optimizer.process_group.size > 1
        self.runner = GraphRunner(
            compute_device.device,
            optimizer.get_mutable_state,
            "the training is data-parallel" if is_distributed else None,
        )

    def run(self, architecture: Architecture, batch: Batch, completed_steps: int, progress: float) -> Tensor:
        """Train on the host tensors `batch`, in as many micro-batches as memory requires; see `compute`."""
        frozen_layers, image_count = self._task.frozen_layers, len(batch.images)
        if architecture.apm and frozen_layers and completed_steps % _APM_UPDATE_INTERVAL:
            frozen_layers |= {"apm"}
        inputs = (batch, self._optimizer.get_rates(completed_steps, progress))
        pixel_count = 0 if self._compute_device.is_gpu else prod(batch.images.shape[:3])
        while True:
            count = min(image_count, max(self._micro_batch_count, ceil(pixel_count / _MAX_CPU_MICRO_BATCH_PIXELS)))
            arguments = (architecture, frozen_layers, count)
            try:
                return self.runner.run(partial(self.compute, *arguments), arguments, inputs)
            except torch.OutOfMemoryError:
                if count == image_count:
                    raise DeviceMemoryError(str(self._compute_device)) from None
            self.runner.release_graphs()
            self._micro_batch_count = 2 * count

    def compute(
        self,
        architecture: Architecture,
        frozen_layers: frozenset[str],
        micro_batch_count: int,
        inputs: tuple[Batch, Tensor],
    ) -> Tensor:
        """Return (3,): the detection loss, its box part, and 1 if the weights were updated or else 0."""
        (batch, rates), losses = inputs, []
        image_count = len(batch.images)
        try:
            for start, end in pairwise(image_count * i // micro_batch_count for i in range(micro_batch_count + 1)):
                micro_batch = batch.select_images(start, end) if micro_batch_count > 1 else batch
                losses.append(
                    self._backpropagate(architecture, frozen_layers, micro_batch, (end - start) / image_count)
                )
            return torch.cat([torch.stack(losses).sum(0), self._optimizer.step(rates)[None]])
        finally:
            self._optimizer.zero_grad()

    def _backpropagate(
        self, architecture: Architecture, frozen_layers: frozenset[str], batch: Batch, loss_weight: float
    ) -> Tensor:
        model, teacher = self._task.model, self._task.teacher
        crops = self._loader.render_crops(batch)
        with self._compute_device.autocast():
            outputs = (
                model.compute_feature_maps(architecture, crops.images, frozen_layers, training=True)
                if isinstance(model, Supernet)
                else model.start_training(frozen_layers).compute_feature_maps(*crops.get_inputs(model))
            )
            distillation_loss = (
                teacher.compute_loss(crops.get_inputs(teacher.detector), architecture, outputs) if teacher else 0
            )
        graph = build_graph(architecture, model.class_count)
        detection_loss = graph.head.compute_loss(
            [outputs[name] for name in graph.prediction_layers], batch.targets, batch.label_masks
        )
        self._optimizer.backward((detection_loss.total + distillation_loss) * loss_weight)
        return torch.stack(detection_loss).detach() * loss_weight
