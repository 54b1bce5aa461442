"""Scoring an exported model on a dataset."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np

from archsearch.data.dataset import Dataset, count_boxes_per_class, has_scorable_boxes
from archsearch.data.loader import DataPaths, list_paths, read_datasets, unify_classes
from archsearch.data.splits.record import SplitRecord
from archsearch.data.splits.selection import Selection, select_images
from archsearch.errors import InputError
from archsearch.evaluation.background_images import UNLABELED_FORMAT, read_background_images
from archsearch.evaluation.bundle_splits import load_split_record
from archsearch.evaluation.coco_map import build_coco_ground_truth, build_coco_results
from archsearch.evaluation.error_analysis import analyze_errors
from archsearch.evaluation.error_matching import ClassifiedDetections
from archsearch.evaluation.onnx_evaluation import EvaluationResult, evaluate_model
from archsearch.evaluation.voc_ap import compute_voc_ap
from archsearch.inference.model import CARD_FILE, load
from archsearch.schemas.dataset import ClassEdits, EvaluationSplit
from archsearch.schemas.results import ModelCard
from archsearch.schemas.scores import BackgroundEvaluation, Evaluation, PrecisionRecall
from archsearch.storage.results import SUMMARY_FILE, read_summary
from archsearch.utils.documents import read_json_model
from archsearch.utils.filesystem import create_directory_atomically, escape_path, write_file
from archsearch.utils.output_manifest import MODEL_LABELS_FILE


def evaluate_bundle(
    model_path: Path,
    data: DataPaths,
    split: EvaluationSplit | None,
    confidence: float | None,
    coco_directory: Path | None,
    tile: bool | int = False,
) -> tuple[Evaluation | BackgroundEvaluation, ClassifiedDetections]:
    """`confidence` defaults to the model's threshold. `coco_directory` receives ground truth and detections as JSON."""
    model = load(model_path, tile=tile)
    (split, images, _, _), notes = select_scored_images(EvaluationData(data, model.classes, model_path.parent), split)
    result = evaluate_model(model, images, by_size=True)
    threshold = model.confidence if confidence is None else confidence
    if coco_directory:
        with create_directory_atomically(coco_directory) as staging:
            write_file(staging / "ground_truth.json", json.dumps(build_coco_ground_truth(images, model.classes)))
            write_file(staging / "detections.json", json.dumps(build_coco_results(result.detections)))
    detections = result.classify_detections(threshold)
    evaluation = BackgroundEvaluation(
        split=split,
        notes=notes,
        images=len(images),
        threshold=threshold,
        speed_ms={step: round(1000 * seconds / len(images), 3) for step, seconds in model.step_seconds.items()},
        errors=analyze_errors(detections, model.size, model.tile_size),
    )
    return _add_scores(evaluation, result) if result.matches else evaluation, detections


def _add_scores(evaluation: BackgroundEvaluation, result: EvaluationResult) -> Evaluation:
    details = {
        name: _compute_precision_recall(result, label, evaluation.threshold)
        for label, name in enumerate(result.scores.per_class)
        if label in result.matches
    }
    return Evaluation(
        **dict(evaluation),
        **dict(result.scores),
        **{key: np.mean([getattr(detail, key) for detail in details.values()]) for key in PrecisionRecall.model_fields},
        per_class_details=details,
        per_size=result.per_size,
    )


class EvaluationData:
    """Datasets as the model of `bundle` sees them: labels index its `classes`, and its training images are known."""

    def __init__(self, data: DataPaths, classes: tuple[str, ...], bundle: Path) -> None:
        card_path, self.bundle = bundle / CARD_FILE, bundle
        edits = read_json_model(ModelCard, card_path).class_edits if card_path.is_file() else ClassEdits()
        # `read_datasets` raises the error for an empty list.
        self.datasets = [_read_dataset(path, edits) for path in list_paths(data)] or read_datasets(data)
        for dataset in self.datasets:
            _require_known_classes(dataset, classes)
        self._relabeled = unify_classes(self.datasets, {name: name for name in classes}, classes)

    @cached_property
    def record(self) -> SplitRecord | None:
        return load_split_record(self.bundle, [data for data in self.datasets if has_scorable_boxes(data.images)])

    def select_split(self, split: EvaluationSplit | None) -> Selection:
        return select_images(self._relabeled, split, None if split == "all" else self.record)


def select_scored_images(data: EvaluationData, split: EvaluationSplit | None) -> tuple[Selection, list[str]]:
    """Return the images to score, and notes for the user."""
    datasets, selection = data.datasets, data.select_split(split)
    notes = [
        f"{problem.what}: {problem.count:,}"
        for dataset in datasets
        for problem in dataset.problems
        if "left out" in problem.what
    ]
    notes += [
        f"{escape_path(dataset.root)} has no label files, so its images are treated as having no objects."
        for dataset in datasets
        if dataset.format == UNLABELED_FORMAT
    ]
    if selection.seen_count:
        notes.append(f"images that the model was trained on, left out: {selection.seen_count:,}")
    if selection.model_labelled_count:
        notes.append(f"images with uncorrected model-labelled boxes, left out: {selection.model_labelled_count:,}")
    if selection.model_labelled_count and not selection.images:
        raise InputError(
            f"{datasets[0].root}: its boxes are uncorrected predictions, which are not scored; correct them, or delete "
            f"{MODEL_LABELS_FILE} if all are right"
        )
    if split != "all" and data.record is None and not all("val" in dataset.declared_splits for dataset in datasets):
        _require_other_data(data.bundle, datasets)
        notes.append("The model has no split.json, so any images that it was trained on are not recognized.")
    if not has_scorable_boxes(tuple(selection.images)) and all(len(image.boxes) for image in selection.images):
        raise InputError(
            f"{datasets[0].root}: its {selection.split} split has no scorable images that the model was not trained "
            "on; choose another --split, or --split all for every image"
        )
    return selection, notes


def _read_dataset(path: Path, edits: ClassEdits) -> Dataset:
    try:
        return read_datasets(path, edits, is_strict=False)[0]
    except InputError:
        if dataset := read_background_images(path.expanduser().absolute()):
            return dataset
        raise


def _require_known_classes(dataset: Dataset, classes: tuple[str, ...]) -> None:
    box_counts = count_boxes_per_class(dataset.images, len(dataset.classes))
    if unknown := [
        name for name, count in zip(dataset.classes, box_counts, strict=True) if count and name not in classes
    ]:
        raise InputError(
            f"{dataset.root}: has boxes of the classes {', '.join(unknown)}, but the model has {', '.join(classes)}; "
            "give data with the model's classes"
        )


def _require_other_data(bundle: Path, datasets: list[Dataset]) -> None:
    """For a bundle whose split is unknown: refuse its own run's data, which is mostly training images."""
    run_directory = bundle.resolve().parent.parent
    trained_on = read_summary(run_directory).data.path if (run_directory / SUMMARY_FILE).is_file() else None
    if any(escape_path(dataset.root) == trained_on for dataset in datasets):
        raise InputError(
            f"{trained_on}: has changed since {run_directory} was trained on it, and that run did not record its "
            "training images; restore the data, give held-out data, or give --split all to score every image"
        )


def _compute_precision_recall(result: EvaluationResult, label: int, threshold: float) -> PrecisionRecall:
    true_positives, false_positives, false_negatives = result.matches[label].count_outcomes(threshold).sum(1).tolist()
    return PrecisionRecall(
        voc_ap=compute_voc_ap(result.images, result.detections, label),
        precision=true_positives / max(1, true_positives + false_positives),
        recall=true_positives / (true_positives + false_negatives),
    )
