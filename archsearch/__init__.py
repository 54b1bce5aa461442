"""Find the most accurate object detector that fits a device's latency budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from archsearch.errors import ArchsearchError, InputError
from archsearch.telemetry import disable_telemetry
from archsearch.version import __version__

if TYPE_CHECKING:
    from archsearch.api.architectures import inspect, sample
    from archsearch.api.datasets import check_data, extract_frames
    from archsearch.api.evaluation import evaluate
    from archsearch.api.export import export_model, export_trial
    from archsearch.api.prediction import predict
    from archsearch.api.profiles import profile
    from archsearch.api.reports import make_report
    from archsearch.api.runs import ablate, retarget, run
    from archsearch.api.templates import init, list_shipped
    from archsearch.api.training import train
    from archsearch.inference.detections import Detection, Detections
    from archsearch.inference.model import Model, load
    from archsearch.schemas.watcher import Watcher

disable_telemetry()  # before any submodule imports a third-party library

# Each name is imported on first use: torch takes seconds to import, and most commands do not need it.
_MODULES = {
    "Detection": "inference.detections",
    "Detections": "inference.detections",
    "Model": "inference.model",
    "Watcher": "schemas.watcher",
    "ablate": "api.runs",
    "check_data": "api.datasets",
    "evaluate": "api.evaluation",
    "export_model": "api.export",
    "export_trial": "api.export",
    "extract_frames": "api.datasets",
    "init": "api.templates",
    "inspect": "api.architectures",
    "list_shipped": "api.templates",
    "load": "inference.model",
    "make_report": "api.reports",
    "predict": "api.prediction",
    "profile": "api.profiles",
    "retarget": "api.runs",
    "run": "api.runs",
    "sample": "api.architectures",
    "train": "api.training",
}
__all__ = [
    "ArchsearchError",
    "Detection",
    "Detections",
    "InputError",
    "Model",
    "Watcher",
    "__version__",
    "ablate",
    "check_data",
    "evaluate",
    "export_model",
    "export_trial",
    "extract_frames",
    "init",
    "inspect",
    "list_shipped",
    "load",
    "make_report",
    "predict",
    "profile",
    "retarget",
    "run",
    "sample",
    "train",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'archsearch' has no attribute {name!r}")
    return getattr(import_module(f"archsearch.{_MODULES[name]}"), name)
