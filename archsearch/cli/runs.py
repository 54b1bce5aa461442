"""Commands that create or use a run: run, retarget, ablate and report."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import archsearch
from archsearch.cli import console, options, views

_TIME = Option(metavar="30m", help="The total duration.")
Budget = Annotated[str | None, Option(metavar="33ms|30fps", help="The maximum latency of one inference.")]
MovedData = Annotated[list[str] | None, Option(metavar="PATH", help="The run's dataset, if it has moved.")]
Ray = Annotated[str | None, Option(metavar="local|ADDRESS", help="Execute on Ray: this machine, or a cluster.")]
Run = Annotated[Path, Argument(metavar="RUN", help="The directory of a finished run.")]


def _parse_setting(text: str) -> tuple[str, Any]:
    from archsearch.utils.documents import parse_yaml  # it imports pydantic

    key, separator, value = text.partition("=")
    if not separator:
        raise archsearch.InputError(f"--set {text}: should be KEY=VALUE, such as pretrained=false")
    return key.strip(), parse_yaml(value, f"--set {key}")


def run_search(
    recipe: Annotated[str, Argument(help="A recipe file or a built-in name, such as jetson_10w.")],
    data: Annotated[list[str] | None, options.DATA] = None,
    time: Annotated[str | None, _TIME] = None,
    budget: Budget = None,
    profile: options.Profile = None,
    output_directory: Annotated[
        Path | None, Option("--out", metavar="DIR", help="[default: runs/<recipe>-<data>]")
    ] = None,
    seed: Annotated[int | None, options.SEED] = None,
    ssh: Annotated[str | None, Option(metavar="HOST", help="A board to measure the finalists on.")] = None,
    start_from: Annotated[
        str | None,
        Option("--from", metavar="MODEL", help="Start from this ONNX detector, bundle or run's best."),
    ] = None,
    teacher: options.Teacher = None,
    unlabeled: options.Unlabeled = None,
    ray: Ray = None,
    device: options.Device = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other key of the recipe.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Search for the most accurate detectors within the budget. Repeat the command to resume."""
    settings = dict(map(_parse_setting, assignments or []))
    keys = options.drop_unset(
        data=data,
        time=time,
        budget=budget,
        profile=profile,
        seed=seed,
        ssh=ssh,
        start_from=start_from,
        teacher=teacher,
        unlabeled=unlabeled,
    )
    with options.create_watcher(as_json) as watcher:
        summary = archsearch.run(
            recipe, out=output_directory, settings=settings, ray=ray, device=device, watcher=watcher, **keys
        )
    console.print_result(as_json, views.print_summary, summary)
    console.exit_if_failed([summary, *summary.targets.values()])


def retarget_run(
    run: Run,
    output_directory: options.OutputDirectory,
    profile: options.Profile = None,
    budget: Budget = None,
    time: Annotated[str | None, Option(metavar="15m", help="The duration. [default: half the run's time]")] = None,
    data: MovedData = None,
    ray: Ray = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Search for another device or budget, from a run's supernets."""
    with options.create_watcher(as_json) as watcher:
        summary = archsearch.retarget(
            run,
            out=output_directory,
            profile=profile,
            budget=budget,
            time=time,
            data=data,
            ray=ray,
            device=device,
            watcher=watcher,
        )
    console.print_result(as_json, views.print_summary, summary)
    console.exit_if_failed([summary, *summary.targets.values()])


def ablate_choices(
    run: Run,
    time: Annotated[str, _TIME] = "30m",
    quick: Annotated[bool, Option("--quick", help="Score on supernet weights, without fine-tuning.")] = False,
    architectures: Annotated[int, Option(metavar="N", help="The number of top architectures to vary.")] = 3,
    data: MovedData = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Measure the effect of each choice on mAP and latency."""
    with options.create_watcher(as_json) as watcher:
        result = archsearch.ablate(
            run, time=time, quick=quick, architectures=architectures, data=data, device=device, watcher=watcher
        )
    console.print_result(as_json, views.print_ablation, result, run)


def write_report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="The directories of finished runs.")],
    output_path: Annotated[
        Path | None, Option("--out", metavar="FILE", help="[default: RUN/report.html, or comparison.html]")
    ] = None,
    data: MovedData = None,
    as_json: options.Json = False,
) -> None:
    """Rebuild a run's report, or compare several runs."""
    path = archsearch.make_report(*runs, out=output_path, data=data)
    console.print_result(as_json, lambda _: console.print_line(f"Wrote {path}"), {"report": str(path)})
