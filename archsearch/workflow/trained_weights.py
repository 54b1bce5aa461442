"""Trained weights that a fine-tuning continues from: those of a bundle, or of a trial after a rung."""

from pathlib import Path

from archsearch.export.weights import load_detector
from archsearch.inference.model import CARD_FILE
from archsearch.models.detector import Detector
from archsearch.schemas.results import ModelCard
from archsearch.space.architecture import Architecture
from archsearch.storage.metrics_table import read_metrics
from archsearch.storage.tensors import load_tensors, save_tensors
from archsearch.training.policy import Weights
from archsearch.training.state import TrainingState
from archsearch.utils.documents import read_json_model, validate_model


def save_trained_weights(path: Path, architecture: Architecture, weights: Weights, state: TrainingState) -> None:
    """architecture: with its fitted anchor sizes, if it has anchors."""
    save_tensors(path, weights, {"architecture": architecture.model_dump(mode="json"), "state": state.model_dump()})


def load_trained_detector(path: Path, size: tuple[int, int], class_count: int) -> tuple[Detector, TrainingState]:
    """Return the detector of a bundle or a rung's file at the input `size`, and the state of its training so far."""
    if path.is_dir():
        source, card = load_detector(path, class_count), read_json_model(ModelCard, path / CARD_FILE)
        architecture, weights = source.architecture, source.state_dict()
        state = TrainingState(
            seconds=card.training_seconds,
            pictures=card.training_pictures,
            losses=card.losses,
            milestones=card.milestones,
            metrics=read_metrics(path),
        )
    else:
        weights, metadata = load_tensors(path)
        architecture = validate_model(Architecture, metadata["architecture"], path)
        state = validate_model(TrainingState, metadata["state"], path)
    detector = Detector(architecture.with_size(size), class_count)
    detector.load_state_dict(weights)
    return detector.eval(), state
