"""Estimating a run's training and scoring speed before its first stage."""

import time
from collections.abc import Callable
from math import inf

import torch

from archsearch.models.supernet import Supernet
from archsearch.schemas.run_state import SpeedEstimate
from archsearch.space.architecture import Architecture
from archsearch.workflow.supernets import SupernetStore

_FORWARD_PASSES_PER_SAMPLE = 3  # the cost of a training sample; the backward pass costs two forward passes
_GPU_SAMPLES_PER_SECOND = 3000  # assumed, because a forward pass does not predict it, and this process may have no GPU
_CPU_IMAGE_COUNT, _GPU_IMAGE_COUNT = 8, 32


def estimate_speed(supernets: SupernetStore, architecture: Architecture) -> SpeedEstimate:
    """Time a forward pass of one training batch, and scoring a few validation images, with untrained weights."""
    context, policy = supernets.context, supernets.get_policy(architecture.family)
    supernet = Supernet([architecture], supernets.class_count, torch.device("cpu"))
    detector = context.extract_subnet(supernet, architecture)
    evaluator = context.get_evaluator(_GPU_IMAGE_COUNT if context.compute_device.is_gpu else _CPU_IMAGE_COUNT)
    forward_seconds = _time_second_call(lambda: context.recalibrate(detector, policy, 1))
    sample_seconds = _FORWARD_PASSES_PER_SAMPLE * forward_seconds / policy.get_config(inf).batch_size
    return SpeedEstimate(
        sample_seconds=1 / _GPU_SAMPLES_PER_SECOND if supernets.on_gpu else sample_seconds,
        image_seconds=_time_second_call(lambda: context.score_detector(detector, evaluator)) / len(evaluator.images),
    )


def estimate_calibration_seconds(supernets: SupernetStore, batch_count: int) -> float:
    """Return the duration of recalibrating BatchNorm, or 0 in a run that is limited by steps."""
    speed, policy = supernets.run_directory.state.speed, supernets.get_policy(next(iter(supernets.candidates.branches)))
    sample_count = batch_count * policy.get_config(inf).batch_size
    return sample_count * speed.sample_seconds / _FORWARD_PASSES_PER_SAMPLE if speed else 0


def _time_second_call(function: Callable[[], object]) -> float:
    function()  # the first call decodes the images and compiles kernels
    start_time = time.monotonic()
    function()
    return time.monotonic() - start_time
