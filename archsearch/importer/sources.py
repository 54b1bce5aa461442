"""Loading the pretrained detector that a name, an ONNX file or a YAML file refers to."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from archsearch.errors import InputError, WeightsUnavailableError
from archsearch.importer.catalog import DetectorEntry, load_entry
from archsearch.importer.conversion import ImportedDetector, convert_detector
from archsearch.importer.download import WeightsFetcher
from archsearch.space.architecture import SIZE_STEP, Architecture
from archsearch.space.families import DETECTOR_FILES, ONNX_PREFIX, FamilyName
from archsearch.space.search_space import load_architecture
from archsearch.storage.bundles import ARCHITECTURE_FILE, is_onnx_file
from archsearch.utils import limits
from archsearch.utils.documents import read_bytes, read_yaml, validate_model
from archsearch.utils.weight_files import WEIGHTS_VARIABLE

_PICKLE_SUFFIXES = (".pt", ".pth")


class ModelSource(NamedTuple):
    architecture: Architecture
    detector: ImportedDetector | None = None  # that has the initial weights


def _import_file(path: Path) -> tuple[FamilyName, ImportedDetector]:
    """A built-in detector's file is recognized by its digest, whatever its name."""
    content = read_bytes(path, limits.MAX_MODEL_BYTES)
    digest = hashlib.sha256(content).hexdigest()
    for family, entry_path in DETECTOR_FILES.items():
        if (entry := load_entry(entry_path)).sha256 == digest:
            return family, convert_detector(content, path, entry)
    return _get_family_name(path), convert_detector(content, path)


def import_builtin_detectors(
    families: Iterable[FamilyName], weights_directory: Path | None
) -> tuple[dict[FamilyName, ImportedDetector], dict[FamilyName, str]]:
    """Return the detectors, and the reason why each of the others is unavailable, by family."""
    fetcher, detectors, errors = WeightsFetcher(weights_directory), {}, {}
    for family in families:
        entry = load_entry(DETECTOR_FILES[family])
        try:
            detectors[family] = convert_detector(fetcher.read_file(entry), entry.file, entry)
        except WeightsUnavailableError as error:
            errors[family] = str(error)
    return detectors, errors


def load_model_source(name: str | Path, weights_directory: Path | None = None) -> ModelSource:
    """name: a bundle, an ONNX file, a pretrained detector by name or YAML file, or an architecture."""
    path = Path(name).expanduser()
    if is_onnx_file(path):
        return _create_source(*_import_file(path))
    if path.suffix.lower() in _PICKLE_SUFFIXES:
        raise InputError(
            f"{name}: is a pickle, which is never opened; export it to ONNX, as with `yolo export format=onnx`"
        )
    if path.is_file() and "sha256" in read_yaml(path):
        entry = load_entry(path)
        directory = path.parent if (path.parent / entry.file).is_file() else weights_directory
        return _create_source(_get_family_name(path), _import_entry(entry, directory))
    if str(name) in DETECTOR_FILES and not path.is_file() and not (path / ARCHITECTURE_FILE).is_file():
        return _create_source(str(name), _import_entry(load_entry(DETECTOR_FILES[str(name)]), weights_directory))
    architecture = load_architecture(name)
    if not architecture.detector or architecture.detector.network:
        return ModelSource(architecture)
    if architecture.family in DETECTOR_FILES:
        detector = _import_entry(load_entry(DETECTOR_FILES[architecture.family]), weights_directory)
    else:  # `onnx:NAME` is NAME.onnx beside the architecture
        onnx_path = path.with_name(f"{architecture.family.removeprefix(ONNX_PREFIX)}.onnx")
        detector = _import_file(onnx_path)[1]
    return ModelSource(architecture.with_network(detector.training_network, name), detector)


def _import_entry(entry: DetectorEntry, weights_directory: Path | None) -> ImportedDetector:
    try:
        return convert_detector(WeightsFetcher(weights_directory).read_file(entry), entry.file, entry)
    except WeightsUnavailableError as error:
        source = f" from {entry.urls[-1]}" if entry.urls else ""
        raise WeightsUnavailableError(
            f"{error}. Save it{source} in a directory, and set {WEIGHTS_VARIABLE} to that directory"
        ) from None


def _get_family_name(path: Path) -> FamilyName:
    return ONNX_PREFIX + re.sub(r"[^\w.-]+", "_", path.stem)[:64]


def _create_source(family: FamilyName, detector: ImportedDetector) -> ModelSource:
    size = [max(2, round(side / SIZE_STEP)) * SIZE_STEP for side in detector.size]
    document = {"size": size, "backbone": {"family": family}, "detector": {"network": detector.training_network}}
    return ModelSource(validate_model(Architecture, document, family), detector)
