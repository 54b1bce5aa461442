"""Exporting a finished bundle for another runtime or precision. Only quantization-aware fine-tuning imports torch."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import onnx

from archsearch.data.demo import get_demo_dataset
from archsearch.data.loader import list_paths
from archsearch.data.splits.record import SPLIT_FILE
from archsearch.errors import InputError
from archsearch.evaluation.bundle_evaluation import EvaluationData, select_scored_images
from archsearch.export.bundle import read_training_files, write_bundle
from archsearch.inference.model import ONNX_FILE, Model
from archsearch.schemas.deployment import Deployment
from archsearch.schemas.profile import Profile
from archsearch.schemas.results import ModelCard
from archsearch.schemas.watcher import Watcher
from archsearch.space.search_space import load_architecture
from archsearch.storage.bundles import TRAINING_FILES
from archsearch.storage.run_directory import RunDirectory
from archsearch.utils import limits
from archsearch.utils.documents import read_bytes
from archsearch.workflow.export.bundle_target import (
    NO_PREDICTION,
    describe_cost,
    find_bundle_profile,
    serialize_profile,
)
from archsearch.workflow.export.deployment import ConvertedModel, ExportImages, check_export, get_reference_deployment
from archsearch.workflow.export.int8_recovery import Int8Recovery

if TYPE_CHECKING:
    from archsearch.models.detector import Detector


def find_training_data(bundle: Path, card: ModelCard) -> list[Path]:
    """Return the paths of the data that the model was trained on, if they all still exist."""
    run_directory = RunDirectory(bundle.resolve().parent.parent)
    if card.demo:
        return [get_demo_dataset()]
    paths = list_paths(card.data or (run_directory.read_recipe().data_paths if run_directory.has_started else ()))
    return paths if all(path.exists() for path in paths) else []


def export_model_bundle(
    bundle: Path,
    card: ModelCard,
    deployment: Deployment,
    profile: Profile | None,
    data: Sequence[Path],
    output_directory: Path,
    recovery_seconds: float,
    device: str | None,
    watcher: Watcher,
) -> ModelCard:
    """`card` is that of `bundle`. Without `data`, the export keeps its scores. `profile` replaces its device."""
    content = read_bytes(bundle / ONNX_FILE, limits.MAX_MODEL_BYTES)
    Model(content, bundle / ONNX_FILE)  # raises InputError for a corrupt file
    datasets = EvaluationData(data, card.classes, bundle) if data else None
    images = _select_images(datasets, watcher) if datasets else ExportImages()
    watcher.begin(f"Export for {deployment}, and check it", 0)
    reference = ConvertedModel(onnx.load_from_string(content), get_reference_deployment(deployment), images)
    if data and not reference.val:
        raise InputError(f"data: {data[0]} has no validation boxes to score the export on; give labeled images")
    recovery = Int8Recovery(reference, partial(_load_detector, bundle, card), recovery_seconds, device=device)
    converted = recovery.convert_model(deployment)
    fields = converted.get_card_fields() | {"export_check": check_export(converted, reference)}
    is_retargeted = profile or deployment != card.deployment
    profile = profile or find_bundle_profile(bundle, card, deployment)
    if is_retargeted:
        fields |= _predict_cost(bundle, card, profile) | {"measured_ms": None, "measured_on": None}
    if data:
        fields["scored_subsets"] = {}
    card = card.model_copy(update=fields)
    files = {**read_training_files(bundle), **reference.serialize_files(), **converted.serialize_files()}
    if profile:
        files |= serialize_profile(profile)
    if datasets and datasets.record:  # for a bundle of 0.3.0, it was recovered
        files[SPLIT_FILE] = datasets.record.model_dump_json()
    write_bundle(output_directory, files, card)
    watcher.end(f"validation mAP50 {100 * card.val.map50:.1f}" if data else "not scored")
    return card


def _predict_cost(bundle: Path, card: ModelCard, profile: Profile | None) -> dict[str, object]:
    if not profile:
        return dict(NO_PREDICTION)
    from archsearch.latency.predictor import LatencyPredictor  # it imports torch

    cost = LatencyPredictor(profile, len(card.classes)).predict_cost(load_architecture(bundle))
    return describe_cost(cost, profile, profile.deployment)


def _select_images(data: EvaluationData, watcher: Watcher) -> ExportImages:
    """The test split is only ever scored. Data without training images is calibrated on its validation images."""
    val, notes = select_scored_images(data, "val")
    for note in notes:
        watcher.note(note)
    test_images = [] if val.split == "all" else data.select_split("test").images
    return ExportImages(data.select_split("train").images or val.images, val.images, test_images)


def _load_detector(bundle: Path, card: ModelCard) -> "Detector | None":
    from archsearch.export.weights import load_detector  # it imports torch

    has_weights = all((bundle / name).is_file() for name in TRAINING_FILES)
    return load_detector(bundle, len(card.classes)) if has_weights else None
