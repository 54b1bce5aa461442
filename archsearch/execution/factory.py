"""Creating the local or the Ray executor."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cv2
import torch

from archsearch.data.dataset import ImageRecord
from archsearch.execution.executor import Executor
from archsearch.execution.local import LocalExecutor
from archsearch.training.context import TrainingContext


def create_local_executor(context: TrainingContext) -> Executor[TrainingContext]:
    return LocalExecutor(context, context.compute_device.is_gpu, str(context.compute_device))


@contextmanager
def open_executor(context: TrainingContext, ray_address: str | None) -> Iterator[Executor[TrainingContext]]:
    """`ray_address` is `local`, `auto` or HOST:PORT. Without it, jobs run in this process and Ray is not imported."""
    if not ray_address:
        yield create_local_executor(context)
        return
    from archsearch.execution.ray.cluster import connect_to_cluster
    from archsearch.execution.ray.executor import RayExecutor
    from archsearch.execution.ray.shared_images import SharedImages

    # `context` itself must not be pickled for workers.
    dataset, longest_side, augmentation = context.dataset, context.longest_side, context.augmentation
    model_labelled: list[ImageRecord] = []

    def share_model_labelled() -> None:
        shared_images.add_images(context.model_labelled)
        model_labelled[:] = context.model_labelled

    def create_worker_context(thread_count: int) -> TrainingContext:
        torch.set_num_threads(thread_count)
        cv2.setNumThreads(thread_count)
        return TrainingContext(
            dataset, longest_side, shared_images, model_labelled=model_labelled, augmentation=augmentation
        )

    with connect_to_cluster(ray_address):
        shared_images = SharedImages(record for record in dataset.images if record.split != "test")
        yield RayExecutor(create_worker_context, share_model_labelled)


def batch_jobs[Job](jobs: Sequence[Job], executor: Executor[TrainingContext]) -> Iterator[Sequence[Job]]:
    """Yield `jobs` in batches that `executor` can run in parallel. The batch size follows the cluster's size."""
    while jobs:
        count = executor.get_parallel_job_count(len(jobs))
        yield jobs[:count]
        jobs = jobs[count:]
