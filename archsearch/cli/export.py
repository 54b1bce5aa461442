"""The export command."""

from typing import Annotated

from typer import Option

import archsearch
from archsearch.cli import console, options, views

_RUNTIME = Option(metavar="onnxruntime|openvino|ncnn|tensorrt", help="[default: the model's own]")
_TIME = Option(metavar="5m", help="For recovering INT8 accuracy, or for fine-tuning a trial that is not a finalist.")


def export_model(
    model: options.Model,
    output_directory: options.OutputDirectory,
    runtime: Annotated[str | None, _RUNTIME] = None,
    precision: Annotated[str | None, Option(metavar="fp32|fp16|int8", help="[default: the runtime's]")] = None,
    data: Annotated[
        list[str] | None, Option(metavar="PATH", help="For calibration and scoring. [default: the training data]")
    ] = None,
    trial: Annotated[int | None, Option(metavar="N", help="Export this trial of a run, and not its best.")] = None,
    under: Annotated[str | None, Option(metavar="20ms", help="Or the best trial within this latency.")] = None,
    time: Annotated[str | None, _TIME] = None,
    profile: Annotated[
        str | None, Option(metavar="P", help="Export for this device's profile, and predict its latency.")
    ] = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Export a model, or any trial of a run, for a runtime; then score and time it."""
    is_trial = trial is not None or under is not None
    export = archsearch.export_trial if is_trial else archsearch.export_model
    keys = options.drop_unset(
        runtime=runtime, precision=precision, profile=profile, data=data, time=time, device=device
    )
    keys |= {"trial": trial, "under": under} if is_trial else {}
    with options.create_watcher(as_json) as watcher:
        card = export(model, out=output_directory, watcher=watcher, **keys)
    console.print_result(as_json, views.print_bundle, card, output_directory)
    console.exit_if_failed([card])
