"""What an executor passes to the trainer: callbacks, a checkpoint and a process group."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from archsearch.schemas.metrics import MetricsCallback, ignore_metrics
from archsearch.storage.checkpoints import Checkpoint


@dataclass(frozen=True)
class ProcessGroup:
    """The data-parallel processes of the default `torch.distributed` group."""

    rank: int = 0
    size: int = 1

    def average_tensor(self, tensor: Tensor) -> None:
        """Replace `tensor`, in place, with its mean over all processes."""
        if self.size > 1:
            distributed.all_reduce(tensor.div_(self.size))

    def synchronize_time(self, seconds: float, device: torch.device) -> float:
        """Return the mean of `seconds`, so that all processes use the same learning rate, subnet and last step."""
        if self.size == 1:
            return seconds
        self.average_tensor(mean_seconds := torch.tensor([seconds], device=device))
        return mean_seconds.item()


@dataclass(frozen=True)
class TrainerHooks:
    on_progress: Callable[[float], None] = lambda progress: None  # called every few steps, with progress in [0, 1]
    checkpoint: Checkpoint | None = None
    process_group: ProcessGroup = ProcessGroup()
    on_metrics: MetricsCallback = ignore_metrics  # called with each row, before a checkpoint that includes it
