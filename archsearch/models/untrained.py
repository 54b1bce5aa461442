"""Randomly initialized detectors that have the latency of trained ones."""

import numpy as np
import torch

from archsearch.models.detector import Detector, recalibrate_batch_norm
from archsearch.space.architecture import Architecture


def generate_noise(image_count: int, size: tuple[int, int]) -> np.ndarray:
    """Return deterministic noise images, (image_count, 3, H, W) in [0, 1], each with random channel gains."""
    rng = np.random.default_rng(0)
    return rng.random((image_count, 3, 1, 1), np.float32) * rng.random((image_count, 3, *size), np.float32)


def create_untrained_detector(architecture: Architecture, class_count: int) -> Detector:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        detector = Detector(architecture, class_count)
    # With default BatchNorm statistics, activations shrink to subnormal numbers, which changes the latency.
    recalibrate_batch_norm(detector, [[torch.from_numpy(generate_noise(8, (96, 96)))]], frozenset())
    return detector
