"""Trainings on Ray: several in parallel as tasks, or one data-parallel through Ray Train."""

import ipaddress
import os
import pickle
import socket
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from itertools import count
from typing import Any

import ray
import torch
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.config import FailureConfig, RunConfig, ScalingConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.train.v2.api.train_fn_utils import get_context
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from archsearch.errors import ArchsearchError, TrainingError
from archsearch.execution.executor import TrainingJob
from archsearch.execution.ray.cluster import MAX_RESTARTS
from archsearch.execution.ray.driver_actor import DriverActor
from archsearch.storage.checkpoints import Snapshot
from archsearch.training.hooks import ProcessGroup, TrainerHooks


@dataclass(frozen=True)
class RemoteJob:
    """A `TrainingJob` as a worker receives it. It also implements the job's `Checkpoint`, through the driver."""

    driver: Any  # the handle of a `DriverActor`
    index: int
    function: Callable[[Any, TrainerHooks], Any]
    create_context: Callable[[], Any]

    def load(self) -> Snapshot | None:
        return pickle.loads(ray.get(self.driver.get_snapshot.remote(self.index)))

    def save(self, snapshot: Snapshot) -> None:
        cpu_tensors = {name: tensor.cpu() for name, tensor in snapshot[0].items()}
        self.driver.save_snapshot.remote(self.index, pickle.dumps((cpu_tensors, snapshot[1])))

    def run_training(self, group: ProcessGroup) -> None:
        hooks = TrainerHooks(
            lambda progress: self.driver.set_progress.remote(self.index, progress),
            self,
            group,
            lambda metrics: self.driver.add_metrics.remote(self.index, metrics),
        )
        try:
            result = self.function(self.create_context(), hooks)
        except ArchsearchError as error:  # returned as the result, because a restart would fail again
            result = error
        if group.rank == 0 or isinstance(result, ArchsearchError):
            ray.get(self.driver.set_result.remote(self.index, pickle.dumps(result)))


@ray.remote(max_retries=MAX_RESTARTS, max_calls=1)  # the worker exits after its job, which frees its memory
def _run_single_worker(job: RemoteJob) -> None:
    job.run_training(ProcessGroup())


def _run_distributed_worker(config: dict[str, Any]) -> None:
    """Create the process group, because Ray Train's own listens on every address, even if Ray is on loopback."""
    context, host = get_context(), ray.util.get_node_ip_address()
    group, address = ProcessGroup(context.get_world_rank(), context.get_world_size()), ipaddress.ip_address(host)
    if address.is_loopback:
        interface = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
        os.environ.update(GLOO_SOCKET_IFNAME=interface, NCCL_SOCKET_IFNAME=interface)
    with socket.create_server((host, 0), family=socket.AF_INET6 if address.version == 6 else socket.AF_INET) as server:
        master_host, port = broadcast_from_rank_zero(server.getsockname()[:2])
        descriptor = None if group.rank else server.detach()
    store = torch.distributed.TCPStore(master_host, port, group.size, group.rank == 0, master_listen_fd=descriptor)
    backend = "nccl" if torch.cuda.is_available() else "gloo"
    torch.distributed.init_process_group(backend, store=store, rank=group.rank, world_size=group.size)
    ray.get(config["job"]).run_training(group)
    torch.distributed.destroy_process_group()


def _start_distributed_job(job: RemoteJob, world_size: int, worker_request: dict[str, float]) -> Future[None]:
    def run_trainer(job_reference: ray.ObjectRef) -> None:
        try:
            with tempfile.TemporaryDirectory(prefix="archsearch-train-") as directory:
                config: Any = RunConfig(storage_path=directory, failure_config=FailureConfig(max_failures=MAX_RESTARTS))
                DataParallelTrainer(
                    _run_distributed_worker,
                    train_loop_config={"job": job_reference},
                    # An elastic worker count lets training continue after a node is lost.
                    scaling_config=ScalingConfig(
                        num_workers=(1, world_size),
                        use_gpu="GPU" in worker_request,
                        resources_per_worker=worker_request,
                    ),
                    run_config=config,
                ).fit()
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)

    future: Future[None] = Future()
    threading.Thread(target=run_trainer, args=[ray.put(job)], daemon=True).start()
    return future


class JobMonitor:
    """The driver's side of a `DriverActor`: it stores the jobs' checkpoints, and passes on their metrics."""

    def __init__(self, on_progress: Callable[[float], None]) -> None:
        driver_node = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self.driver: Any = ray.remote(DriverActor).options(num_cpus=0, scheduling_strategy=driver_node).remote()
        self._on_progress, self._indices = on_progress, count()
        self._jobs: dict[int, TrainingJob[Any, Any]] = {}
        self._results: dict[int, Any] = {}

    def add_job(self, job: TrainingJob[Any, Any]) -> int:
        """Return the job's index."""
        self._jobs[index := next(self._indices)] = job
        ray.get(self.driver.add_job.remote(index, pickle.dumps(job.checkpoint.load())))
        return index

    def apply_updates(self) -> None:
        """Raise the `ArchsearchError` of any job."""
        progress, new_metrics, new_snapshots, new_results = ray.get(self.driver.pop_updates.remote())
        for index, metrics in new_metrics:  # before the snapshots, because a resumed job does not repeat their rows
            self._jobs[index].on_metrics(metrics)
        for index, snapshot in new_snapshots.items():
            self._jobs[index].checkpoint.save(pickle.loads(snapshot))
        self._results |= {index: pickle.loads(result) for index, result in new_results.items()}
        if errors := [result for result in self._results.values() if isinstance(result, ArchsearchError)]:
            raise errors[0]
        self._on_progress(progress)

    def pop_result(self, index: int) -> Any:
        ray.get(self.driver.remove_job.remote(index))
        del self._jobs[index]
        return self._results.pop(index)


def run_ray_trainings(
    jobs: Sequence[TrainingJob[Any, Any]],
    create_context: Callable[[], Any],
    worker_request: dict[str, float],
    world_size: int,
    on_progress: Callable[[float], None],
) -> list[Any]:
    """Run each job on `world_size` workers with the Ray resources in `worker_request`, and return the results."""
    monitor = JobMonitor(on_progress)
    remote_jobs = [RemoteJob(monitor.driver, monitor.add_job(job), job.function, create_context) for job in jobs]
    task = _run_single_worker.options(num_cpus=worker_request["CPU"], num_gpus=worker_request.get("GPU", 0))
    running = {
        _start_distributed_job(job, world_size, worker_request) if world_size > 1 else task.remote(job).future()
        for job in remote_jobs
    }
    while running:
        finished, running = wait(running, timeout=0.5)
        monitor.apply_updates()
        if cause := next(filter(None, map(Future.exception, finished)), None):
            raise TrainingError(f"a training failed on Ray: {str(cause).strip()[-300:]}")
    results = [monitor.pop_result(job.index) for job in remote_jobs]
    ray.kill(monitor.driver)
    return results
