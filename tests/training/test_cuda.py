"""Training on a CUDA GPU: mixed precision, device transfers and real out-of-memory errors."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from archsearch.data.augmentation import AugmentationConfig
from archsearch.data.loader import load_dataset
from archsearch.evaluation.coco_map import CocoEvaluator
from archsearch.importer.sources import load_model_source
from archsearch.models.device import ComputeDevice
from archsearch.models.supernet import Supernet
from archsearch.space.architecture import Architecture
from archsearch.training import cuda_graphs
from archsearch.training.config import TrainingConfig
from archsearch.training.context import TrainingContext
from archsearch.training.step import TrainingTask
from archsearch.training.teacher.distillation import Teacher

from onnx_detectors import write_detector

pytestmark = pytest.mark.cuda

ARCHITECTURE = Architecture(
    size=(160, 192),
    backbone={"family": "mobilenet_v4", "stages": [{"depth": 1, "width": 16}, {"depth": 1, "width": 32}]},
    neck={"width": 32},
    head={"levels": [8], "width": 32},
)
OVERFITTING_CONFIG = TrainingConfig(
    steps=250,
    backbone_learning_rate=1e-2,
    learning_rate=1e-2,
    batch_size=8,
    is_regularized=False,
    augmentation=AugmentationConfig(mosaic_probability=0, scale_range=(1, 1), flip_probability=0),
)


@pytest.fixture(scope="module")
def context(scenes):
    dataset = load_dataset(scenes)
    return TrainingContext(replace(dataset, images=dataset.get_split("train")[:8]), 192)


def train_detector(trainer, config):
    detector = Supernet([ARCHITECTURE], 4, trainer.compute_device.device).extract_subnet(ARCHITECTURE)
    trainer.train(TrainingTask(detector), config)
    return detector


def test_fp16_with_loss_scaling_overfits_eight_images(context):
    trainer = replace(context.trainer, compute_device=ComputeDevice(torch.device("cuda"), torch.float16))
    detector = train_detector(trainer, OVERFITTING_CONFIG)
    assert context.score_detector(detector, CocoEvaluator(context.dataset.images, context.dataset.classes)).map50 > 0.9


def test_a_detector_trained_on_the_gpu_gives_the_same_output_on_the_cpu(context, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    detector = train_detector(context.trainer, replace(OVERFITTING_CONFIG, steps=20)).eval()
    images = context.trainer.loader.upload_crops(
        context.trainer.sample_batch(ARCHITECTURE.size, OVERFITTING_CONFIG, 0)
    ).images
    with torch.no_grad():
        expected = copy.deepcopy(detector).cpu()(images.cpu())
        torch.testing.assert_close(detector(images).cpu(), expected, rtol=1e-3, atol=1e-2)


def test_a_batch_that_exceeds_the_gpu_memory_limit_is_split(context):
    config = replace(OVERFITTING_CONFIG, steps=2, batch_size=256)
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    baseline_bytes = torch.cuda.memory_reserved()
    train_detector(context.trainer, config)
    limit_bytes = (baseline_bytes + torch.cuda.max_memory_allocated()) / 2
    torch.cuda.empty_cache()
    error_count = torch.cuda.memory_stats()["num_ooms"]
    torch.cuda.set_per_process_memory_fraction(limit_bytes / torch.cuda.mem_get_info()[1])
    try:
        detector = train_detector(context.trainer, config)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > error_count
    assert all(tensor.isfinite().all() for tensor in detector.state_dict().values())


@pytest.mark.parametrize("variant", ["plain", "anchors", "distilled", "imported"])
def test_replayed_steps_give_the_losses_of_eager_steps(context, monkeypatch, variant, tmp_path):
    head = ARCHITECTURE.head.model_copy(update={"anchors": 2 * (variant == "anchors")})
    architecture = ARCHITECTURE.model_copy(update={"head": head, "apm": True})
    if variant == "imported":
        write_detector(tmp_path / "a.onnx")
        architecture = load_model_source(tmp_path / "a.onnx").architecture.with_size(ARCHITECTURE.size)
    supernet, replays = Supernet([architecture], 4, context.compute_device.device), []
    replay = torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(graph) or replay(graph))

    def train_state():
        teacher = Teacher(context.extract_subnet(supernet, architecture)) if variant == "distilled" else None
        task = TrainingTask(context.extract_subnet(supernet, architecture), teacher=teacher)
        return context.trainer.train(task, replace(OVERFITTING_CONFIG, steps=40, learning_rate=1e-3))

    graphed = train_state()
    monkeypatch.setattr(cuda_graphs, "_MAX_GRAPHS", 0)
    assert graphed.eager_reason is None and len(replays) >= 30
    assert compute_mean_loss(graphed) == pytest.approx(compute_mean_loss(train_state()), rel=0.05)


def compute_mean_loss(state):
    return sum(row.loss * (1 + row.step - row.first_step) for row in state.metrics) / state.steps


def test_the_gpu_renders_the_crops_of_opencv(context):
    sampler, loader = context.trainer.sampler, context.trainer.loader
    plan = sampler.plan_batch(np.random.default_rng(0), 8, ARCHITECTURE.size, (128, 128), AugmentationConfig())
    expected = context.compute_device.to_tensor(sampler.render_images(plan))
    assert loader.resident_images
    assert 255 * (loader.upload_crops(loader.load_batch(plan)).images - expected).abs().max() < 3
