"""Measuring how long this machine takes for each step of exporting and scoring a bundle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from time import perf_counter

from archsearch.data.dataset import ImageRecord
from archsearch.data.subsets import select_stratified_subset
from archsearch.evaluation.coco_map import CocoEvaluator
from archsearch.evaluation.matches import bootstrap_map
from archsearch.evaluation.onnx_evaluation import detect_images, get_worker_count
from archsearch.export.onnx_exporter import export_untrained_onnx
from archsearch.inference.model import Model
from archsearch.latency.predictor import LatencyPredictor
from archsearch.schemas.profile import load_profile
from archsearch.space.architecture import Architecture

_MIN_IMAGE_COUNT, _IMAGES_PER_WORKER = 8, 2


@dataclass(frozen=True)
class ExportSpeed:
    """Wall-clock seconds for `architecture`. Those per image are with all scoring threads at work."""

    architecture: Architecture
    class_count: int
    onnx_export_seconds: float
    network_seconds: float  # per image
    processing_seconds: float  # per image: decoding, letterboxing and NMS
    matching_seconds: float  # per image, in pycocotools
    bootstrap_seconds: float  # per class, on a few images

    def scale_to(self, architecture: Architecture) -> "ExportSpeed":
        """Return the speed for another `architecture`, from the ratio of their predicted CPU latencies."""
        if architecture == self.architecture:
            return self
        predict_cost = _create_cpu_predictor(self.class_count).predict_cost
        ratio = predict_cost(architecture).latency_ms / predict_cost(self.architecture).latency_ms
        return replace(self, architecture=architecture, network_seconds=ratio * self.network_seconds)


@cache
def _create_cpu_predictor(class_count: int) -> LatencyPredictor:
    return LatencyPredictor(load_profile("cpu_onnxruntime"), class_count)


def _time_call[T](function: Callable[[], T], repeat_count: int = 2) -> tuple[T, float]:
    """Return the result and the shortest duration, which excludes warm-up and garbage collection."""
    durations = []
    for _ in range(repeat_count):
        start_time, result = perf_counter(), function()
        durations.append(perf_counter() - start_time)
    return result, min(durations)


def measure_export_speed(architecture: Architecture, images: Sequence[ImageRecord], class_count: int) -> ExportSpeed:
    """Export `architecture` with random weights, and score it on a few of `images`, some of which have boxes."""
    content, onnx_export_seconds = _time_call(lambda: export_untrained_onnx(architecture, class_count), 1)
    model, worker_count = Model(content, "the untrained model", threads=1), get_worker_count()
    images = select_stratified_subset(images, max(_MIN_IMAGE_COUNT, _IMAGES_PER_WORKER * worker_count))
    evaluator = CocoEvaluator(images, model.classes)
    detections, detection_seconds = _time_call(lambda: detect_images(model, images, evaluator.limits, worker_count))
    result, matching_seconds = _time_call(lambda: evaluator.evaluate(detections))
    first_class = dict(islice(result.matches.items(), 1))
    network_fraction = model.step_seconds["network"] / sum(model.step_seconds.values())
    return ExportSpeed(
        architecture,
        class_count,
        onnx_export_seconds,
        network_seconds=network_fraction * detection_seconds / len(images),
        processing_seconds=(1 - network_fraction) * detection_seconds / len(images),
        matching_seconds=matching_seconds / len(images),
        bootstrap_seconds=_time_call(lambda: bootstrap_map(first_class))[1] if first_class else 0,
    )
