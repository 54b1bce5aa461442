"""Loading the pretrained detector that a name, an ONNX file or a YAML file refers to."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from archsearch.errors import WeightsUnavailableError
from archsearch.importer.catalog import DetectorEntry, load_entry
from archsearch.importer.conversion import ImportedDetector, convert_detector
from archsearch.importer.download import WeightsFetcher
from archsearch.space.architecture import SIZE_STEP, Architecture
from archsearch.space.families import DETECTOR_FILES, ONNX_PREFIX, FamilyName
from archsearch.space.search_space import load_architecture
from archsearch.utils import limits
from archsearch.utils.documents import read_bytes, read_yaml, validate_model
from archsearch.utils.weight_files import WEIGHTS_VARIABLE, find_weights_file


class ModelSource(NamedTuple):
    architecture: Architecture
    detector: ImportedDetector | None = None  # that has the initial weights


def is_onnx_file(name: str | Path) -> bool:
    return Path(name).suffix.lower() == ".onnx"


def import_onnx_file(path: Path) -> ModelSource:
    """A built-in detector's file is recognized by its digest, whatever its name."""
    content = read_bytes(path.expanduser(), limits.MAX_MODEL_BYTES)
    for family, entry_path in DETECTOR_FILES.items():
        if (entry := load_entry(entry_path)).describes(content):
            return _create_source(family, convert_detector(content, path, entry))
    return _create_source(_get_family_name(path), convert_detector(content, path))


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
        return import_onnx_file(path)
    if path.is_file() and "sha256" in read_yaml(path):
        directory = path.parent if find_weights_file(load_entry(path).file, path.parent) else None
        return _create_source(_get_family_name(path), _import_entry(load_entry(path), weights_directory or directory))
    if str(name) in DETECTOR_FILES and not path.is_file() and not (path / "architecture.yaml").is_file():
        return _create_source(str(name), _import_entry(load_entry(DETECTOR_FILES[str(name)]), weights_directory))
    architecture = load_architecture(name)
    if not architecture.detector or architecture.detector.network:
        return ModelSource(architecture)
    if architecture.family in DETECTOR_FILES:
        detector = _import_entry(load_entry(DETECTOR_FILES[architecture.family]), weights_directory)
    else:  # `onnx:NAME` is NAME.onnx beside the architecture
        file_name = f"{architecture.family.removeprefix(ONNX_PREFIX)}.onnx"
        detector = import_onnx_file(find_weights_file(file_name, weights_directory) or path.parent / file_name).detector  # type: ignore[assignment]
    return ModelSource(architecture.with_network(detector.network, name), detector)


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
    document = {"size": size, "backbone": {"family": family}, "detector": {"network": detector.network}}
    return ModelSource(validate_model(Architecture, document, family), detector)
