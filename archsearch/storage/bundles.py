"""Finding and copying the bundle that a training starts from, and checking the directory that it writes to."""

import hashlib
from pathlib import Path

from archsearch.errors import InputError
from archsearch.inference.model import CARD_FILE, get_model_path
from archsearch.storage.metrics_table import METRICS_FILE
from archsearch.storage.run_directory import RunDirectory
from archsearch.utils import limits
from archsearch.utils.documents import compute_fingerprint, read_bytes
from archsearch.utils.filesystem import require_empty_directory

ARCHITECTURE_FILE, WEIGHTS_FILE = "architecture.yaml", "weights.safetensors"
TRAINING_FILES = (CARD_FILE, ARCHITECTURE_FILE, WEIGHTS_FILE)  # those that training continues from
PROFILE_FILE = "profile.yaml"  # of the device that the latency is predicted for
CHECKPOINT_DIRECTORY = ".checkpoints"


def is_onnx_file(name: str | Path) -> bool:
    return Path(name).suffix.lower() == ".onnx"


def find_bundle(model: str | Path) -> Path | None:
    """Return the bundle that `model` names: itself, that of a model file, or a run's best. Otherwise return None."""
    path = Path(model).expanduser()
    if path.suffix in (".onnx", ".xml", ".param") or RunDirectory(path).has_started:
        path = get_model_path(path)
        path = path.parent if path.is_file() else path
    return path if (path / CARD_FILE).is_file() else None


def find_trained_model(model: str | Path) -> Path | None:
    """Return the complete bundle that `model` names, or else `model` if it is an ONNX file, or else None."""
    if bundle := find_bundle(model):
        require_training_files(bundle)
        return bundle
    path = Path(model).expanduser()
    return path if is_onnx_file(path) and path.is_file() else None


def list_model_files(model: Path) -> list[Path]:
    """Return the files that training continues from. model: a bundle or an ONNX file."""
    return [model] if model.is_file() else [model / name for name in TRAINING_FILES]


def require_training_files(bundle: Path) -> None:
    for name in TRAINING_FILES:
        if not (bundle / name).is_file():
            raise InputError(f"{bundle}: has no {name}, so training cannot start from it; give a complete bundle")


def compute_model_fingerprint(model: Path) -> str:
    contents = (read_bytes(path, limits.MAX_MODEL_BYTES) for path in list_model_files(model))
    return compute_fingerprint(*(hashlib.blake2b(content).hexdigest() for content in contents))


def require_output_directory(directory: Path) -> None:
    """Raise InputError unless `directory` is missing, empty, or has only the files of an interrupted training."""
    names = {entry.name for entry in directory.glob("*") if entry.suffix != ".partial"}
    if names != {CHECKPOINT_DIRECTORY, METRICS_FILE}:
        require_empty_directory(directory, CHECKPOINT_DIRECTORY)
