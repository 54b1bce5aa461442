"""Batched inference of a torch detector, for scoring during search and training."""

from collections.abc import Sequence
from functools import partial
from itertools import batched

import numpy as np
import torch

from archsearch.data.dataset import ImageRecord
from archsearch.data.image_cache import ImageCache
from archsearch.errors import TrainingError
from archsearch.evaluation.coco_map import compute_detection_limits
from archsearch.inference.detections import SCORING_CONFIDENCE, Detections, decode_detections
from archsearch.inference.images import Letterbox
from archsearch.models.detector import Detector
from archsearch.models.device import ComputeDevice

_CPU_PIXELS_PER_BATCH, _GPU_PIXELS_PER_BATCH = 1_000_000, 8_000_000


@torch.inference_mode()
def run_detector(
    detector: Detector,
    records: Sequence[ImageRecord],
    image_cache: ImageCache,
    device: ComputeDevice,
    labeled_records: Sequence[ImageRecord] = (),
) -> list[Detections]:
    """Return the detections of each record. Decoding and NMS are those of the deployed model.

    `labeled_records` determine the limits on detections, if `records` have no labels.
    """
    size = detector.eval().architecture.size
    batch_size = max(1, (_GPU_PIXELS_PER_BATCH if device.is_gpu else _CPU_PIXELS_PER_BATCH) // (size[0] * size[1]))
    limits = compute_detection_limits(labeled_records := labeled_records or records)
    if max_candidates := limits.max_candidates:
        # Candidates beyond this count barely affect mAP, and the time of NMS is quadratic in it.
        max_candidates = min(max_candidates, 300 + 10 * max(len(record.boxes) for record in labeled_records))
    detections = []
    for batch in batched(((record, Letterbox(record.size, size)) for record in records), batch_size):
        images = np.stack([letterbox.apply(image_cache(record)) for record, letterbox in batch])
        outputs = device.retry_with_smaller_batches(partial(_run_network, detector, images, device), len(images))
        if not np.isfinite(outputs).all():
            raise TrainingError("the model's output is not finite")
        detections += [
            decode_detections(output, letterbox, SCORING_CONFIDENCE, max_candidates, limits.per_image)
            for output, (_, letterbox) in zip(outputs, batch, strict=True)
        ]
    return [result[record.is_labeled(result.labels)] for record, result in zip(records, detections, strict=True)]


def _run_network(detector: Detector, images: np.ndarray, device: ComputeDevice, batch_size: int) -> np.ndarray:
    with device.autocast():
        batches = (images[start : start + batch_size] for start in range(0, len(images), batch_size))
        return np.concatenate([detector(device.to_tensor(batch)).cpu().numpy() for batch in batches])
