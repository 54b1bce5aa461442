"""`export`: a finished model, or any trial of a run, as a bundle for a runtime."""

from __future__ import annotations

import re
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from archsearch.api.arguments import require_data_paths, validate_arguments
from archsearch.errors import InputError
from archsearch.schemas.deployment import PRECISIONS, Deployment, Precision, RuntimeName
from archsearch.schemas.profile import Profile, load_profile
from archsearch.schemas.watcher import Watcher
from archsearch.utils.documents import read_json_model, validate_model
from archsearch.utils.filesystem import require_empty_directory
from archsearch.utils.units import parse_duration

if TYPE_CHECKING:
    from archsearch.data.loader import DataPaths
    from archsearch.schemas.results import ModelCard

# The Nano, TX1 and TX2, of compute capability 5.3 and 6.2. A TX2's device tree has the code name of its board.
_DEVICES_WITHOUT_INT8 = re.compile(r"(?i)jetson[ _-](nano|tx[12])|tegra ?x[12]|^(quill|lanai|storm|lightning)\b")


def export_model(
    model: str | Path,
    *,
    out: str | Path,
    runtime: RuntimeName | None = None,
    precision: Precision | None = None,
    profile: str | Path | None = None,
    data: DataPaths | None = None,
    time: str | None = None,
    device: str | None = None,
    watcher: Watcher | None = None,
) -> ModelCard:
    """Convert a bundle, or a run's best model, for a `runtime` and `precision`; then score it and time it beside fp32.

    Without either, the model's own are used; a `runtime` alone selects its default precision. `data` defaults to the
    training data. If INT8 loses over 0.5 mAP50-95, up to `time` (five minutes) is
    spent on recovering it, with any fine-tuning on `device`. `profile` is the device to predict the latency for, and
    has its own runtime and precision.
    """
    given, output_directory = validate_arguments(time=time, device=device), Path(out).expanduser()
    target = _load_target(profile, runtime, precision)
    require_data_paths(data or ())
    require_empty_directory(output_directory)
    from archsearch.data.loader import list_paths
    from archsearch.export.exporters.conversion import require_exporter
    from archsearch.inference.model import CARD_FILE, get_model_path
    from archsearch.schemas.results import ModelCard
    from archsearch.workflow.export.model_export import export_model_bundle, find_training_data

    if not ((path := get_model_path(model)).is_file() and path.with_name(CARD_FILE).is_file()):
        raise InputError(f"{model}: is not a bundle, a model file in a bundle, or a finished run")
    card, watcher = read_json_model(ModelCard, path.with_name(CARD_FILE)), watcher or Watcher()
    deployment = (
        target.deployment if target else _resolve_deployment(runtime, precision, card.deployment) or card.deployment
    )
    require_exporter(deployment)
    paths = list_paths(data) if data else find_training_data(path.parent, card)
    if deployment.precision == "int8" and not paths:
        raise InputError("data: INT8 is calibrated on images, and the model's training data was not found; give --data")
    _note_missing_int8(deployment, target.device.name if target else card.device, watcher)
    seconds = parse_duration(given.time or "5m")
    return export_model_bundle(path.parent, card, deployment, target, paths, output_directory, seconds, device, watcher)


def export_trial(
    run: str | Path,
    *,
    out: str | Path,
    trial: int | None = None,
    under: str | None = None,
    time: str | None = None,
    runtime: RuntimeName | None = None,
    precision: Precision | None = None,
    profile: str | Path | None = None,
    data: DataPaths | None = None,
    device: str | None = None,
    watcher: Watcher | None = None,
) -> ModelCard:
    """Export the `trial` of that number, or the best whose upper bound is `under` a latency. A repeated call resumes.

    It is fine-tuned for `time`, by default five minutes, with the run's winner as its teacher. A finalist is exported
    as it is, unless `time` is given. `runtime` and `precision` default to those of `profile`, which defaults to
    the run's.
    """
    start_time, output_directory = monotonic(), Path(out).expanduser()
    given = validate_arguments(trial=trial, under=under, time=time, device=device)
    if (given.trial is None) == (given.under is None):
        raise InputError("export: give one of --trial N and --under 20ms")
    target = _load_target(profile, runtime, precision)
    require_data_paths(data or ())
    from archsearch.export.exporters.conversion import require_exporter
    from archsearch.storage.bundles import require_output_directory
    from archsearch.storage.run_directory import RunDirectory

    require_output_directory(output_directory)
    summary, _ = RunDirectory(Path(run).expanduser()).read_finished_run(data)
    own = summary.models[summary.best_name].deployment
    deployment = None if target else _resolve_deployment(runtime, precision, own)
    require_exporter(target.deployment if target else deployment or own)
    _note_missing_int8(deployment, summary.device, watcher := watcher or Watcher())
    from archsearch.workflow.export.trial_export import export_trial_bundle, select_trial
    from archsearch.workflow.finished_run import open_finished_run

    source = open_finished_run(run, data, device)
    fine_tuner = source.create_fine_tuner(deployment, target)
    selected = select_trial(source, given.trial, given.under)
    return export_trial_bundle(source, selected, fine_tuner, output_directory, given.time, start_time, watcher)


def _note_missing_int8(deployment: Deployment | None, device: str | None, watcher: Watcher) -> None:
    if deployment == Deployment(runtime="tensorrt", precision="int8") and _DEVICES_WITHOUT_INT8.search(device or ""):
        watcher.note(f"This model's target, {device}, has no INT8. Use this export on a Xavier or an Orin.")


def _load_target(profile: str | Path | None, runtime: str | None, precision: str | None) -> Profile | None:
    """Validate the three arguments, which must agree."""
    _resolve_deployment(runtime, precision, None)
    if profile is None:
        return None
    own = (target := load_profile(profile)).deployment
    if runtime not in (None, own.runtime) or precision not in (None, own.precision):
        raise InputError(
            f"profile: {profile} predicts for {own}; omit --runtime and --precision, or measure a profile that has them"
        )
    return target


def _resolve_deployment(runtime: str | None, precision: str | None, own: Deployment | None) -> Deployment | None:
    """Return None if neither is given. Without `own`, the model's deployment, it only validates the arguments.

    A precision alone selects the model's own runtime if that has it, or else the first runtime that does.
    """
    if not runtime and not precision:
        return None
    candidates = [own.runtime] if own else []
    runtime = runtime or next((name for name in (*candidates, *PRECISIONS) if precision in PRECISIONS[name]), None)
    default_precision = next((precisions[0] for name, precisions in PRECISIONS.items() if name == runtime), "fp32")
    values = {"runtime": runtime or "onnxruntime", "precision": precision or default_precision}
    return validate_model(Deployment, values, "")
