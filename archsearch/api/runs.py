"""`run`, `retarget` and `ablate`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from archsearch.api.arguments import require_data_paths, require_weights_directory, validate_arguments
from archsearch.errors import InputError
from archsearch.schemas.ablation import Ablation
from archsearch.schemas.profile import Profile, load_profile
from archsearch.schemas.recipe import Recipe, load_recipe, update_recipe
from archsearch.schemas.watcher import Watcher
from archsearch.utils.units import parse_duration

if TYPE_CHECKING:
    from archsearch.data.loader import DataPaths
    from archsearch.schemas.results import Summary


def run(
    recipe: str | Path,
    *,
    out: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    ray: str | None = None,
    device: str | None = None,
    watcher: Watcher | None = None,
    **keys: Any,
) -> Summary:
    """Find the most accurate detectors that fit the recipe's latency budget.

    `keys` (`data=`, `time=`, `budget=`, `start_from=`…) and `settings` (by dotted key) replace the recipe's values.
    `ray` is `local`, or a cluster's address. Without it, `device` may be `cpu`, `cuda`, `cuda:N` or `mps`. A repeated
    call resumes; on a finished run it returns the results, or with a longer `time`, extends the run.
    """
    start_time, resolved = monotonic(), load_recipe(recipe, {**(settings or {}), **keys})
    validate_arguments(ray=ray, device=device)
    require_data_paths(resolved.data_paths)
    from archsearch.storage.recipe_files import load_recipe_files
    from archsearch.storage.run_directory import RunDirectory

    run_directory = RunDirectory(Path(out).expanduser() if out else _get_default_directory(recipe, resolved))
    run_directory.require_same_run(resolved, {})
    files = load_recipe_files(resolved, run_directory)
    target_profiles = [load_profile(target.profile) for target in resolved.targets.values()]
    if resolved.pretrained and not run_directory.has_started:
        require_weights_directory(resolved.weights)
    if resolved.data and not run_directory.has_started:
        from archsearch.data.loader import read_datasets

        read_datasets(resolved.data, resolved.classes)  # validates before torch is imported; the run reuses the index
    from archsearch.export.exporters.conversion import require_exporter
    from archsearch.workflow.teacher.inputs import load_run_teacher

    load_run_teacher(resolved, run_directory)
    for profile in (files.device, *target_profiles):
        if isinstance(profile, Profile):
            require_exporter(profile.deployment)
    from archsearch.workflow.run_context import Hardware
    from archsearch.workflow.targets import run_all_targets

    return run_all_targets(resolved, run_directory, start_time, Hardware(ray, device), watcher or Watcher())


def _get_default_directory(recipe_name: str | Path, recipe: Recipe) -> Path:
    def get_dataset_name(path: Path) -> str:
        if path.is_dir():
            return path.name
        from archsearch.data.readers.reader import get_dataset_root  # it imports scipy

        return get_dataset_root(path).name

    return Path("runs", f"{Path(recipe_name).stem}-{'+'.join(map(get_dataset_name, recipe.data_paths)) or 'demo'}")


def retarget(
    run: str | Path,
    *,
    out: str | Path,
    profile: str | Path | None = None,
    budget: str | None = None,
    time: str | None = None,
    data: DataPaths | None = None,
    ray: str | None = None,
    device: str | None = None,
    watcher: Watcher | None = None,
) -> Summary:
    """Start a run in `out` for another device or budget, from the supernets and trials of `run`.

    `profile` and `budget` default to the run's own, and `time` to half of its time. A repeated call resumes.
    """
    start_time, changes = monotonic(), {k: v for k, v in (("profile", profile), ("budget", budget)) if v is not None}
    if not changes:
        raise InputError("retarget: give another --profile, another --budget, or both")
    validate_arguments(budget=budget, time=time, ray=ray, device=device)
    require_data_paths(data or ())
    from archsearch.storage.run_directory import RunDirectory

    _, recipe = RunDirectory(Path(run).expanduser()).read_finished_run(data)
    half_time = {"time": f"{parse_duration(recipe.time) / 2:.1f}s"}
    limits: Mapping[str, object] = half_time if time is None else {"time": time, "steps": None, "trials": None}
    run_directory = RunDirectory(Path(out).expanduser())
    if not run_directory.has_started:
        run_directory.require_same_run(recipe, {})
    if profile is not None:
        load_profile(str(update_recipe(recipe, changes).profile))
    from archsearch.workflow.finished_run import open_finished_run
    from archsearch.workflow.run_context import Hardware
    from archsearch.workflow.targets import SourceRun, retarget_run

    source, hardware = SourceRun(open_finished_run(run, data, device)), Hardware(ray, device)
    return retarget_run(source, {**changes, **limits}, run_directory, start_time, hardware, watcher or Watcher())


def ablate(
    run: str | Path,
    *,
    time: str = "30m",
    quick: bool = False,
    architectures: int = 3,
    data: DataPaths | None = None,
    device: str | None = None,
    watcher: Watcher | None = None,
) -> Ablation:
    """Change one choice at a time on the run's best `architectures`, and add the table to its report.

    All models are fine-tuned for equal steps, in about `time`; or if `quick`, not at all. A repeated call resumes.
    """
    count = validate_arguments(time=time, architectures=architectures, device=device).architectures
    require_data_paths(data or ())
    from archsearch.storage.run_directory import RunDirectory

    RunDirectory(Path(run).expanduser()).read_finished_run(data)
    from archsearch.api.reports import make_report
    from archsearch.workflow.ablation import run_ablation
    from archsearch.workflow.finished_run import open_finished_run

    seconds = None if quick else parse_duration(time)
    ablation = run_ablation(open_finished_run(run, data, device), count, seconds, watcher or Watcher())
    make_report(run, data=data)
    return ablation
