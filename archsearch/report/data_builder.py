"""The report data that needs the dataset or the latency predictor: intervals, curves, examples and block latencies."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from archsearch.data.dataset import Dataset
from archsearch.data.image_cache import load_image
from archsearch.data.subsets import select_stratified_subset
from archsearch.evaluation.error_analysis import analyze_errors
from archsearch.evaluation.matches import bootstrap_map, compute_intervals
from archsearch.evaluation.onnx_evaluation import EvaluationResult, evaluate_model
from archsearch.inference.detections import COCO_LIMITS
from archsearch.inference.drawing import draw_boxes, draw_outlines
from archsearch.inference.images import limit_image_size
from archsearch.inference.intermediate_outputs import IntermediateOutputs
from archsearch.inference.model import ONNX_FILE, load
from archsearch.report.error_images import build_error_report, encode_image
from archsearch.schemas.dataset import Split
from archsearch.schemas.report_data import ExampleImage, ReferenceCost, ReferenceCosts, ReportData
from archsearch.schemas.results import ModelCard, Summary
from archsearch.schemas.scores import Scores
from archsearch.space.architecture import Architecture
from archsearch.space.search_space import load_architecture
from archsearch.storage.results import get_reference_costs_path, get_report_data_path
from archsearch.utils.builtin_files import list_builtin_files
from archsearch.utils.filesystem import create_directory, escape_path, write_file

if TYPE_CHECKING:
    from archsearch.latency.predictor import LatencyPredictor

_EXAMPLE_COUNT, _MAX_SIDE_PIXELS = 3, 480
_MAX_CAPTIONS = 12  # more would cover the image


def build_report_data(
    architecture: Architecture,
    onnx_bytes: bytes,
    card: ModelCard,
    val_result: EvaluationResult,
    test_result: EvaluationResult | None,
    predictor: "LatencyPredictor",
) -> ReportData:
    result = test_result or val_result
    counts = np.sum([matches.count_outcomes(card.confidence) for matches in result.matches.values()], 0)
    true_positives, errors = counts[0], counts[1] + counts[2]
    # Best image first: by F1, and on a tie by true positives minus errors.
    order = np.lexsort((errors - true_positives, -2 * true_positives / np.maximum(1, 2 * true_positives + errors)))
    order = order[counts.sum(0)[order] > 0].tolist()
    best = order[: min(_EXAMPLE_COUNT, (len(order) + 1) // 2)]
    worst = order[::-1][: min(_EXAMPLE_COUNT, len(order) // 2)]
    intermediate_outputs = IntermediateOutputs(onnx_bytes, card.size) if architecture.apm else None
    map50, map50_95 = compute_intervals(bootstrap_map(result.matches))
    val_detections = val_result.classify_detections(card.confidence)
    return ReportData(
        pictures=len(result.images),
        map50=map50,
        map50_95=map50_95,
        val_map50_95=compute_intervals(bootstrap_map(val_result.matches))[1] if test_result else map50_95,
        precision={card.classes[label]: curve.round(3).tolist() for label, curve in result.precision.items()},
        blocks=predictor.predict_blocks(architecture),
        best=[_draw_example(result, index, card, counts) for index in best],
        worst=[_draw_example(result, index, card, counts) for index in worst],
        apm=[
            encode_image(intermediate_outputs.draw_apm(load_image(result.images[index])), 2 * _MAX_SIDE_PIXELS)
            for index in best[:1] + worst[:1]
            if intermediate_outputs
        ],
        val_errors=build_error_report(analyze_errors(val_detections, card.size), val_detections),
    )


def complete_report_data(summary: Summary, dataset: Dataset, predictor: "LatencyPredictor") -> None:
    """Write the reference costs, and the report data of each finalist that has none."""
    create_directory(get_reference_costs_path(summary.folder).parent)
    for name, bundle in zip(summary.ranked_names, summary.bundles, strict=True):
        if not (path := get_report_data_path(summary.folder, name)).is_file():
            write_file(path, _rebuild_report_data(bundle, summary.models[name], dataset, predictor).model_dump_json())
    references = {name: load_architecture(path) for name, path in list_builtin_files("architectures").items()}
    costs = {
        name: ReferenceCost(**dict(predictor.predict_cost(architecture)), size=architecture.size)
        for name, architecture in references.items()
    }
    write_file(get_reference_costs_path(summary.folder), ReferenceCosts(models=costs).model_dump_json())


def _rebuild_report_data(bundle: Path, card: ModelCard, dataset: Dataset, predictor: "LatencyPredictor") -> ReportData:
    model = load(bundle)

    def evaluate_split(split: Split, scores: Scores) -> EvaluationResult:
        """An interval must use the images and the detection limits of the stored score that it is shown with."""
        images, subset = dataset.get_split(split), card.scored_subsets.get(split)
        images = select_stratified_subset(images, subset.image_count) if subset else images
        return evaluate_model(model, images, limits=scores.detection_limits or COCO_LIMITS)

    val, test = evaluate_split("val", card.val), evaluate_split("test", card.test) if card.test else None
    return build_report_data(load_architecture(bundle), (bundle / ONNX_FILE).read_bytes(), card, val, test, predictor)


def _draw_example(result: EvaluationResult, index: int, card: ModelCard, counts: np.ndarray) -> ExampleImage:
    """counts: (3, images), the true positives, false positives and false negatives."""
    record, detections = result.images[index], result.detections[index]
    image, is_shown = limit_image_size(load_image(record), _MAX_SIDE_PIXELS), detections.scores > card.confidence
    scale, labels = max(image.shape[:2]) / max(record.size), detections.labels[is_shown]
    draw_outlines(image, record.boxes * scale)
    captions = [card.classes[label] if len(labels) <= _MAX_CAPTIONS else "" for label in labels]
    draw_boxes(image, detections.boxes[is_shown] * scale, labels, captions)
    return ExampleImage(
        file=escape_path(Path(record.path).name),
        jpeg=encode_image(image, _MAX_SIDE_PIXELS),
        right=int(counts[0, index]),
        wrong=int(counts[1, index]),
        missed=int(counts[2, index]),
    )
