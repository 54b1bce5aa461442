"""Quantization-aware fine-tuning: a detector with simulated INT8 rounding learns its own fp32 outputs."""

import copy
import time
from collections.abc import Collection, Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.utils.hooks import RemovableHandle

from archsearch.data.augmentation import AugmentationConfig, BatchSampler
from archsearch.export.quantization import compute_output_distance
from archsearch.models.blocks.conv import ConvUnit
from archsearch.models.detector import Detector
from archsearch.models.device import ComputeDevice

_MAX_STEPS, _BATCH_SIZE, _CROP_SIDE = 300, 4, 256
_LEARNING_RATE = 2e-3  # relative to each tensor's RMS, because folding BatchNorm leaves very different scales
_RANGE_STEPS = 8  # in which the ranges of feature maps are observed


class _WeightQuantizer(nn.Module):
    def __init__(self, max_level: int) -> None:
        super().__init__()
        self.max_level = max_level

    def forward(self, weight: Tensor) -> Tensor:
        scales = weight.detach().abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / self.max_level
        return weight + ((weight / scales).round() * scales - weight).detach()  # the straight-through estimator


class _FeatureQuantizer:
    """Rounds a feature map to 256 levels, within the mean range of the first images."""

    def __init__(self) -> None:
        self._ranges: list[Tensor] = []
        self._low = self._high = 0.0

    def __call__(self, features: Tensor) -> Tensor:
        if len(self._ranges) < _RANGE_STEPS:
            self._ranges.append(torch.stack([bound.mean() for bound in features.detach().flatten(1).aminmax(dim=1)]))
            low, high = torch.stack(self._ranges).mean(0).tolist()
            self._low, self._high = min(low, 0), max(high, 1e-6)
        scale = (self._high - self._low) / 255
        return torch.fake_quantize_per_tensor_affine(features, scale, round(-self._low / scale), 0, 255)


def _quantize_features(unit: ConvUnit) -> list[RemovableHandle]:
    quantize_input, quantize_output = _FeatureQuantizer(), _FeatureQuantizer()
    return [
        unit.register_forward_pre_hook(lambda module, inputs: quantize_input(*inputs)),
        unit.register_forward_hook(lambda module, inputs, output: quantize_output(output)),
    ]


def fine_tune_for_int8(
    detector: Detector,
    layers: Collection[str],
    initial_biases: Mapping[str, np.ndarray],
    max_weight_level: int,
    sampler: BatchSampler,
    compute_device: ComputeDevice,
    seconds: float,
) -> tuple[Detector, int]:
    """Return a fine-tuned copy of `detector`, whose BatchNorm must be folded, and the number of steps.

    `layers` are the names of those that will be quantized. It needs no labels, and stops after `seconds` at most.
    """
    start_time, size = time.monotonic(), detector.architecture.size
    teacher, student = (copy.deepcopy(detector).to(compute_device.device) for _ in range(2))
    student.load_state_dict({name: torch.from_numpy(bias) for name, bias in initial_biases.items()}, strict=False)
    modules = [module for name in layers for module in student.get_submodule(name).modules()]
    convolutions = [module for module in modules if isinstance(module, nn.Conv2d)]
    optimizer = torch.optim.Adam(
        {"params": [weight], "peak_lr": _LEARNING_RATE * weight.detach().square().mean().sqrt().item()}
        for weight in student.requires_grad_().parameters()
    )
    for convolution in convolutions:
        parametrize.register_parametrization(convolution, "weight", _WeightQuantizer(max_weight_level))
    hooks = [hook for module in modules if isinstance(module, ConvUnit) for hook in _quantize_features(module)]
    rng, step_count = np.random.default_rng(0), 0
    while (progress := max(step_count / _MAX_STEPS, (time.monotonic() - start_time) / seconds)) < 1:
        plan = sampler.plan_batch(rng, _BATCH_SIZE, size, sampler.get_crop_size(size, _CROP_SIDE), AugmentationConfig())
        images = compute_device.to_tensor(sampler.render_images(plan))
        with torch.no_grad():
            expected = teacher(images)
        compute_output_distance(student(images), expected).backward()
        for group in optimizer.param_groups:
            group["lr"] = group["peak_lr"] * min(1, step_count / _RANGE_STEPS) * (1 - progress)
        optimizer.step()
        optimizer.zero_grad()
        step_count += 1
    for hook in hooks:
        hook.remove()
    for convolution in convolutions:
        parametrize.remove_parametrizations(convolution, "weight")  # leaves the rounded weights
    return student.cpu().requires_grad_(False), step_count
