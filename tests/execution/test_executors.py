"""The contract of both executors. Jobs are defined inside the tests, so that Ray pickles them by value."""

import os
import shutil
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest
import torch

from archsearch.data.image_cache import load_image
from archsearch.data.loader import load_dataset
from archsearch.errors import SearchError, TrainingError
from archsearch.execution.executor import QueuedJob, TrainingJob
from archsearch.execution.local import LocalExecutor
from archsearch.execution.ray import trials
from archsearch.execution.ray.cluster import WorkerResources, connect_to_cluster
from archsearch.execution.ray.executor import RayExecutor
from archsearch.execution.ray.shared_images import SharedImages
from archsearch.execution.ray.trainings import run_ray_trainings
from archsearch.latency.predictor import LatencyPredictor
from archsearch.models.supernet import Supernet
from archsearch.schemas.profile import load_profile
from archsearch.schemas.scores import Score
from archsearch.search.input_size import InputSizeSolver
from archsearch.search.sampler import ArchitectureSampler, SearchContext
from archsearch.search.study import Study
from archsearch.space.search_space import load_space
from archsearch.storage.checkpoints import FileCheckpoint
from archsearch.training.config import TrainingConfig
from archsearch.training.context import TrainingContext
from archsearch.training.step import TrainingTask

SPACE = load_space("underwater").with_networks({})
SOLVER = InputSizeSolver(LatencyPredictor(load_profile("jetson_nano_10w"), 4).predict_cost, 33, SPACE.sizes[::4])


@pytest.fixture(scope="module")
def ray_processes():
    """Start a local Ray, and yield a function that lists its processes. All must have exited afterwards."""
    before = set(psutil.Process().children(recursive=True))
    with connect_to_cluster("local", cpu_count=2):
        yield lambda: set(psutil.Process().children(recursive=True)) - before
        started = set(psutil.Process().children(recursive=True)) - before
    for process in psutil.wait_procs(started, timeout=15)[1]:
        with suppress(psutil.NoSuchProcess):
            assert process.status() == psutil.STATUS_ZOMBIE


@pytest.fixture(params=["local", pytest.param("ray", marks=pytest.mark.slow)])
def executor(request):
    if request.param == "local":
        return LocalExecutor("the context", on_gpu=False)
    request.getfixturevalue("ray_processes")
    return RayExecutor(lambda thread_count: "the context")


def create_sampler(study, trial_count):
    contexts = [
        SearchContext(1, [SPACE.select_family(family).with_full_backbones()], [])
        for family in ("ghost", "mobilenet_v4")
    ]
    return ArchitectureSampler(study, SPACE, SOLVER, contexts, 0, lambda proposal_count: proposal_count >= trial_count)


def test_reused_workers_score_every_trial_once_into_one_study(executor, tmp_path):
    def create_scorer(context):
        calls = []

        def score_architecture(architecture):
            calls.append(architecture)
            if len(calls) == 2:
                raise ValueError(context)
            return Score(map50=len(calls), map50_95=architecture.size[0] / 1000)

        return score_architecture

    executor.run_trials(create_sampler(Study(tmp_path / "study.db"), 12), create_scorer)
    study = Study(tmp_path / "study.db")
    assert len(study.records) == 12 and set(study.failures) == {"ValueError: the context"}
    assert len({trial.architecture for trial in study.trials}) == len(study.trials) >= 10
    assert all(trial.score.map50_95 == trial.architecture.size[0] / 1000 for trial in study.trials)
    assert {trial.architecture.family for trial in study.trials} == {"ghost", "mobilenet_v4"}
    assert sum(trial.score.map50 == 1 for trial in study.trials) <= 2


def test_the_search_reports_the_cause_if_most_trials_fail(executor, tmp_path):
    with pytest.raises(SearchError, match="trials failed, most often with ZeroDivisionError"):
        executor.run_trials(
            create_sampler(Study(tmp_path / "study.db"), 1000), lambda context: lambda architecture: 1 / 0
        )


@pytest.mark.slow
@pytest.mark.parametrize("method_name", ["reset_config", "step"])
def test_a_trial_whose_worker_dies_is_retried(ray_processes, tmp_path, monkeypatch, method_name):
    def exit_once(worker, *arguments):
        with suppress(FileExistsError):
            (tmp_path / "died").touch(exist_ok=False)
            os._exit(1)
        return original_method(worker, *arguments)

    original_method = getattr(trials._TrialWorker, method_name)
    monkeypatch.setattr(
        trials, "_TrialWorker", type("CrashingWorker", (trials._TrialWorker,), {method_name: exit_once})
    )
    sampler = create_sampler(study := Study(tmp_path / "study.db"), 4)
    trials.run_tune_trials(sampler, lambda: lambda architecture: Score(map50=1, map50_95=1), 1, {"CPU": 1})
    assert (tmp_path / "died").exists() and study.failures == [] and len(study.trials) == 4


@pytest.mark.slow
def test_a_trial_that_kills_every_worker_fails_after_three_restarts(ray_processes, tmp_path):
    sampler = create_sampler(study := Study(tmp_path / "study.db"), 1)
    trials.run_tune_trials(sampler, lambda: lambda architecture: os._exit(1), 2, {"CPU": 1})
    assert study.failures == ["its worker died 4 times; see Ray's logs"]


def test_jobs_resume_from_their_checkpoints_and_return_results_in_order(executor, tmp_path):
    def run_job(name, context, hooks):
        tensors, steps = hooks.checkpoint.load() or ({"x": torch.zeros(1)}, 0)
        hooks.checkpoint.save(({"x": tensors["x"] + 1}, steps + 1))
        hooks.on_progress(1)
        return f"{name} on {context} from {steps}"

    checkpoints, progress_values = [FileCheckpoint(tmp_path / name) for name in "ab"], []
    checkpoints[1].save(({"x": torch.full([1], 5.0)}, 5))
    results = executor.run_trainings(
        [TrainingJob(partial(run_job, checkpoint.path.name), checkpoint) for checkpoint in checkpoints],
        progress_values.append,
    )
    assert results == ["a on the context from 0", "b on the context from 5"] and progress_values[-1] == 1
    assert [(checkpoint.load()[0]["x"].item(), checkpoint.load()[1]) for checkpoint in checkpoints] == [(1, 1), (6, 6)]


def test_a_batch_starts_after_every_result_of_the_last_on_reused_workers(executor, tmp_path):
    def run_job(number, context, hooks):
        _, earlier_runs = hooks.checkpoint.load() or ({}, 0)
        hooks.checkpoint.save(({}, earlier_runs + 1))
        (tmp_path / f"started-{earlier_runs}-{number}").touch()
        # The first jobs of a batch wait for each other, so that each batch needs every worker.
        while len(list(tmp_path.glob(f"started-{earlier_runs}-*"))) < worker_count:
            time.sleep(0.05)
        return number, earlier_runs, os.getpid()

    def generate_batches():
        for count in (4, 2, 2):
            result_counts.append(len(results))
            jobs = (TrainingJob(partial(run_job, n), FileCheckpoint(tmp_path / str(n))) for n in range(count))
            yield (QueuedJob(job, results.append) for job in jobs)

    results, result_counts, worker_count = [], [], executor.get_worker_count()
    executor.run_batches(generate_batches(), worker_count, lambda progress: None)
    assert result_counts == [0, 4, 6]
    assert sorted(result[:2] for result in results) == [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (2, 0), (3, 0)]
    assert len({pid for *_, pid in results}) == worker_count


def test_an_error_in_generating_a_batch_reaches_the_caller_unchanged(executor, tmp_path):
    def generate_batches():
        yield [QueuedJob(TrainingJob(lambda context, hooks: None, FileCheckpoint(tmp_path / "state")), print)]
        raise OSError("the disk is full")

    with pytest.raises(OSError, match=r"^the disk is full$"):
        executor.run_batches(generate_batches(), executor.get_worker_count(), lambda progress: None)


def test_a_training_error_reaches_the_caller_unchanged(executor, tmp_path):
    def run_job(context, hooks):
        raise TrainingError("not finite")

    with pytest.raises(TrainingError, match=r"^not finite$"):
        executor.run_trainings([TrainingJob(run_job, FileCheckpoint(tmp_path / "state"))], print)


@pytest.mark.slow
def test_a_training_whose_worker_dies_resumes_from_its_checkpoint(ray_processes, tmp_path):
    def run_job(context, hooks):
        if not hooks.checkpoint.load():
            hooks.checkpoint.save(({}, "half way"))
            hooks.checkpoint.load()
            os._exit(1)
        return hooks.checkpoint.load()[1]

    assert RayExecutor(lambda thread_count: None).run_trainings(
        [TrainingJob(run_job, FileCheckpoint(tmp_path / "state"))], print
    ) == ["half way"]


@pytest.mark.slow
def test_distributed_workers_train_one_model_on_images_from_the_object_store(ray_processes, tiny_recipe, tmp_path):
    dataset = load_dataset(data := shutil.copytree(tiny_recipe.with_name("data"), tmp_path / "data"))
    shared_images, expected_image = SharedImages(dataset.images), load_image(dataset.images[-1])
    shutil.rmtree(data)
    assert (shared_images(dataset.images[-1]) == expected_image).all()
    architecture = load_space(tiny_recipe.with_name("space.yaml")).covering_architectures[0]

    def run_job(context, hooks):
        task = TrainingTask(
            Supernet([architecture], 4, context.compute_device.device), lambda step, progress: architecture
        )
        state = context.trainer.train(task, TrainingConfig(seconds=1.5, batch_size=4), hooks)
        tensors = [task.weights[name].detach() for name in ("stem.conv.weight", "stem.norm.running_mean")]
        for mean in (means := [tensor.clone() for tensor in tensors]):
            hooks.process_group.average_tensor(mean)
        listening = [
            connection.laddr.ip for connection in psutil.Process().net_connections() if connection.status == "LISTEN"
        ]
        return state, [torch.equal(*pair) for pair in zip(tensors, means, strict=True)], listening

    job, create_context = (
        TrainingJob(run_job, FileCheckpoint(tmp_path / "state")),
        partial(TrainingContext, dataset, 96, shared_images),
    )
    [(state, equals_mean, listening)] = run_ray_trainings([job], create_context, {"CPU": 1}, 2, lambda progress: None)
    assert state.pictures == 2 * 4 * state.steps and job.checkpoint.load()[1]["steps"] == state.steps
    assert equals_mean == [True, False]  # equal weights, but BatchNorm statistics of different batches
    assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}


@pytest.mark.slow
def test_a_local_ray_listens_only_on_loopback_and_starts_no_dashboard(ray_processes):
    listening, programs = set(), set()
    for process in ray_processes():
        with suppress(psutil.NoSuchProcess):  # a worker may exit meanwhile
            listening |= {
                connection.laddr.ip for connection in process.net_connections() if connection.status == "LISTEN"
            }
            programs |= {Path(argument).name for argument in process.cmdline()[:3]}
    assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}
    assert "gcs_server" in programs and "dashboard.py" not in programs


@pytest.mark.parametrize(
    ("cpus", "job_count", "expected"), [((16,), 3, 5), ((8, 8), 3, 4), ((32, 4), 1, 4), ((2,), 5, 1)]
)
def test_jobs_get_the_largest_cpu_count_that_lets_all_run_in_parallel(cpus, job_count, expected):
    assert WorkerResources(0, cpus, sum(cpus)).get_cpus_per_job(job_count) == expected


@pytest.mark.parametrize(("gpu_count", "parallel_count", "world_size"), [(2, 2, 1), (3, 3, 1), (8, 1, 8)])
def test_families_get_a_gpu_each_unless_there_are_more_gpus_than_families(
    monkeypatch, gpu_count, parallel_count, world_size
):
    monkeypatch.setattr(WorkerResources, "from_cluster", lambda: WorkerResources(gpu_count, (24,), gpu_count))
    monkeypatch.setattr("archsearch.execution.ray.trainings.run_ray_trainings", lambda *arguments: arguments[2:4])
    executor = RayExecutor(lambda thread_count: None)
    assert executor.get_parallel_job_count(3) == parallel_count
    assert executor.run_trainings([None] * parallel_count, print) == ({"CPU": 24 // gpu_count, "GPU": 1}, world_size)
