"""Scoring a model as it is deployed: image files in, through the ONNX file."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from archsearch.data.dataset import ImageRecord
from archsearch.evaluation.coco_map import CocoEvaluator, CocoResult
from archsearch.evaluation.error_matching import ClassifiedDetections, classify_detections
from archsearch.inference.detections import COCO_LIMITS, SCORING_CONFIDENCE, DetectionLimits, Detections
from archsearch.inference.engines import get_cpu_count
from archsearch.inference.model import Model

_MAX_WORKER_COUNT = 32  # each holds a decoded image and the network's feature maps


@dataclass(frozen=True)
class EvaluationResult(CocoResult):
    images: Sequence[ImageRecord]
    detections: Sequence[Detections]

    def classify_detections(self, confidence: float) -> ClassifiedDetections:
        limits, classes = self.scores.detection_limits or COCO_LIMITS, list(self.scores.per_class)
        return classify_detections(self.images, self.detections, classes, confidence, limits.per_class)


def get_worker_count() -> int:
    return min(_MAX_WORKER_COUNT, get_cpu_count())


def detect_images(
    model: Model, images: Sequence[ImageRecord], limits: DetectionLimits, worker_count: int = 1
) -> list[Detections]:
    """Threads share `model`, so a `worker_count` above 1 requires onnxruntime: no other engine is thread-safe."""
    pool = ThreadPoolExecutor(worker_count)
    try:
        results = pool.map(lambda image: model(image.path, SCORING_CONFIDENCE, limits), images)
        return [result[image.is_labeled(result.labels)] for image, result in zip(images, results, strict=True)]
    finally:
        pool.shutdown(cancel_futures=True)


def evaluate_model(
    model: Model,
    images: Sequence[ImageRecord],
    *,
    by_size: bool = False,
    limits: DetectionLimits | None = None,
    worker_count: int = 1,
) -> EvaluationResult:
    """The labels of `images` index the model's classes. By default `limits` are derived from their box counts."""
    evaluator = CocoEvaluator(images, model.classes, by_size=by_size, limits=limits)
    detections = detect_images(model, images, evaluator.limits, worker_count)
    return EvaluationResult(**vars(evaluator.evaluate(detections)), images=images, detections=detections)
