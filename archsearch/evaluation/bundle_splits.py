"""The images that a bundle was trained on: from its split.json, or recovered for a bundle of 0.3.0 or earlier."""

from collections.abc import Iterable, Sequence
from functools import reduce
from math import isclose
from pathlib import Path

from archsearch.data.dataset import Dataset, has_scorable_boxes
from archsearch.data.loader import relabel_dataset
from archsearch.data.splits.legacy_v1 import complete_v1_splits
from archsearch.data.splits.record import SPLIT_FILE, SplitRecord
from archsearch.evaluation.onnx_evaluation import evaluate_model
from archsearch.inference.model import CARD_FILE, load
from archsearch.schemas.results import ModelCard
from archsearch.utils.documents import compute_fingerprint, read_json_model

# Another CPU or onnxruntime moves a score by less than this.
_RELATIVE_TOLERANCE, _CLASS_TOLERANCE = 0.01, 0.005


def load_split_record(bundle: Path, datasets: Sequence[Dataset]) -> SplitRecord | None:
    """Return None if the bundle has no record, and none of `datasets` proves to be its automatically split data."""
    if (bundle / SPLIT_FILE).is_file():
        return read_json_model(SplitRecord, bundle / SPLIT_FILE)
    for dataset in datasets if (bundle / CARD_FILE).is_file() else ():
        if "val" not in dataset.declared_splits:
            legacy = complete_v1_splits(dataset)
            if _matches_run(bundle, legacy) or _reproduces_scores(bundle, legacy):
                return SplitRecord.from_images(legacy.images)
    return None


def load_inherited_record(models: Iterable[Path | None], datasets: Sequence[Dataset]) -> SplitRecord:
    """Return what a training inherits from `models`, its teacher and then its initial model, where it has them."""
    records = (load_split_record(model, datasets) for model in models if model)
    return reduce(SplitRecord.merge, filter(None, records), SplitRecord())


def _matches_run(bundle: Path, dataset: Dataset) -> bool:
    """Whether the bundle is in a run's `models`, and the run has the dataset's fingerprint."""
    state_file = bundle.resolve().parent.parent / "state.json"
    return (
        state_file.is_file() and compute_fingerprint(dataset.compute_fingerprint()).encode() in state_file.read_bytes()
    )


def _reproduces_scores(bundle: Path, dataset: Dataset) -> bool:
    """Whether the dataset's validation split gives the scores on the bundle's card, class by class."""
    card = read_json_model(ModelCard, bundle / CARD_FILE)
    images = relabel_dataset(dataset, {name: name for name in card.classes}, card.classes).get_split("val")
    if not card.val.map50 or not has_scorable_boxes(images):
        return False
    scores = evaluate_model(load(bundle), images).scores
    return isclose(scores.map50, card.val.map50, rel_tol=_RELATIVE_TOLERANCE) and all(
        abs(score.map50_95 - stored.map50_95) <= _CLASS_TOLERANCE if score and stored else score == stored
        for score, stored in zip(scores.per_class.values(), card.val.per_class.values(), strict=True)
    )
