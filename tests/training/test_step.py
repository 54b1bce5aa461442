"""The properties of a training step that a CUDA graph needs, proven on the CPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch._subclasses.fake_tensor import DataDependentOutputException, FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torchvision.ops import complete_box_iou_loss

from archsearch.data.augmentation import AugmentationConfig
from archsearch.data.loader import load_dataset
from archsearch.importer.sources import load_model_source
from archsearch.models import heads
from archsearch.models.blocks.anchor_free_head import parse_point_outputs
from archsearch.models.device import ComputeDevice
from archsearch.models.losses.anchor_free import (
    Targets,
    compute_ciou_losses,
    compute_detection_loss,
    compute_distribution_losses,
)
from archsearch.models.packed_maps import PackedMaps
from archsearch.models.supernet import Supernet
from archsearch.space.architecture import Architecture
from archsearch.space.network import NetworkHead
from archsearch.training.batches import BatchLoader
from archsearch.training.config import TrainingConfig
from archsearch.training.context import TrainingContext
from archsearch.training.hooks import ProcessGroup
from archsearch.training.optimizer import Optimizer
from archsearch.training.step import TrainingStep, TrainingTask
from archsearch.training.teacher.distillation import Teacher

from onnx_detectors import write_detector

CPU = ComputeDevice(torch.device("cpu"), torch.float32)
CONFIG = TrainingConfig(batch_size=2, crop_size=64)


@pytest.fixture(scope="module")
def context(scenes):
    return TrainingContext(load_dataset(scenes), 96, compute_device=CPU)


@pytest.fixture(scope="module")
def resident_loader(context):
    """A loader that renders as it does on a GPU."""
    loader = BatchLoader(sampler := context.trainer.sampler, CPU)
    loader.resident_images = PackedMaps.pack([torch.from_numpy(context.image_cache(r)) for r in sampler.records])
    return loader


def create_step(context, loader, kind, onnx_path=None):
    """Return a function that runs the step of a seed's batch, after one step that creates the optimizer's state."""
    architecture = Architecture(
        size=(64, 96),
        apm=True,
        backbone={"family": "mobilenet_v4", "stages": [{"depth": 1, "width": 16}] * 3},
        neck={"width": 16, "fusion": "affm"},
        head={"levels": [8, 16], "anchors": 2 * (kind == "anchors")},
    )
    if onnx_path:
        write_detector(onnx_path, kind)
        architecture = load_model_source(onnx_path).architecture
    supernet = Supernet([architecture], 4, CPU.device)
    teacher = Teacher(supernet.extract_subnet(architecture)) if kind == "distilled" else None
    task = TrainingTask(supernet if kind == "supernet" else supernet.extract_subnet(architecture), teacher=teacher)
    optimizer = Optimizer(task.weights, CONFIG, CPU, ProcessGroup(), 96)
    training_step = TrainingStep(task, optimizer, loader, CPU)

    def prepare_step(seed):
        plan = context.trainer.sampler.plan_batch(
            np.random.default_rng(seed), 2, (64, 96), (64, 64), CONFIG.augmentation
        )
        inputs = (loader.load_batch(plan), optimizer.get_rates(seed, seed / 10))
        return lambda convert=lambda inputs: inputs: training_step.compute(
            architecture, frozenset(), 1, convert(inputs)
        )

    prepare_step(0)()
    return prepare_step


def run_on_fake_tensors(run_step):
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        return run_step(lambda inputs: torch.utils._pytree.tree_map(mode.from_tensor, inputs))


class OperationRecorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        leaves = [leaf for leaf in tree_leaves((args, kwargs)) if not isinstance(leaf, torch.ScriptObject)]
        self.operations.append((func, [leaf.shape if torch.is_tensor(leaf) else leaf for leaf in leaves]))
        return func(*args, **kwargs or {})


@pytest.mark.parametrize("kind", ["plain", "anchors", "distilled", "supernet", "distribution", "offset"])
def test_a_step_runs_the_same_operations_for_any_batch_and_reads_no_value(context, resident_loader, kind, tmp_path):
    onnx_path = tmp_path / "a.onnx" if kind in ("distribution", "offset") else None
    prepare_step = create_step(context, resident_loader, kind, onnx_path)
    recorders = [OperationRecorder() for _ in range(2)]
    for seed, recorder in enumerate(recorders, start=1):
        run_step = prepare_step(seed)
        with recorder:
            assert run_step()[2] == 1
    assert len(recorders[0].operations) > 500 and recorders[0].operations == recorders[1].operations
    assert run_on_fake_tensors(prepare_step(3)).shape == (3,)


def test_fake_tensors_reject_a_step_that_reads_its_loss(context, resident_loader, monkeypatch):
    run_step = create_step(context, resident_loader, "plain")(1)
    monkeypatch.setattr(heads, "compute_detection_loss", lambda *a: float(compute_detection_loss(*a).box))
    with pytest.raises(DataDependentOutputException):
        run_on_fake_tensors(run_step)


@given(seed=st.integers(0, 2**31), strength=st.sampled_from([0, 1]))
def test_torch_and_opencv_render_the_same_crops(context, resident_loader, seed, strength):
    config = AugmentationConfig().increase_strength(strength)
    plan = context.trainer.sampler.plan_batch(np.random.default_rng(seed), 3, (64, 96), (64, 96), config)
    actual, expected = (
        loader.upload_crops(loader.load_batch(plan)).images for loader in (resident_loader, context.trainer.loader)
    )
    assert 255 * (actual - expected).abs().max() < 3


@given(seed=st.integers(0, 2**31))
def test_the_ciou_loss_equals_that_of_torchvision(seed):
    corners = torch.rand(2, 20, 4, generator=torch.Generator().manual_seed(seed)) * 50 + 1
    first, second = torch.cat([corners[..., :2], corners[..., :2] + corners[..., 2:]], 2)
    torch.testing.assert_close(compute_ciou_losses(first, second), complete_box_iou_loss(first, second))


def test_padding_does_not_change_the_loss(context):
    targets = context.trainer.sample_batch((96, 96), replace(CONFIG, crop_size=96), 0).targets
    outputs = parse_point_outputs([torch.randn(2, 8, 12, 12, generator=torch.Generator().manual_seed(0))], [8])
    unpadded = Targets(*(tensor[targets.labels >= 0] for tensor in targets))
    assert 0 < len(unpadded.labels) < len(targets.labels)
    torch.testing.assert_close(compute_detection_loss(outputs, targets), compute_detection_loss(outputs, unpadded))


def test_the_distribution_loss_is_the_cross_entropy_with_the_two_nearest_bins():
    outputs = parse_point_outputs([torch.zeros(1, 5, 4, 4)], [8])
    log_probabilities = torch.randn(1, 4, 8, 16, generator=torch.Generator().manual_seed(0)).log_softmax(2)
    # Point 5 is at (12, 12), so its distances are 1.25, 0.5, 2 and, beyond the last bin, 11 strides.
    targets = Targets(torch.tensor([[2.0, 8, 28, 100]]), torch.tensor([0]), torch.tensor([0]))
    left, top, right, bottom = log_probabilities[0, :, :, 5]
    expected = -(0.75 * left[1] + 0.25 * left[2] + 0.5 * top[0] + 0.5 * top[1] + right[2] + bottom[7]) / 4
    actual = compute_distribution_losses(log_probabilities, outputs, targets, torch.tensor([[5]]))
    assert actual.item() == pytest.approx(expected.item())


@pytest.mark.parametrize("exponent", [1, 0.5])
def test_the_loss_sees_the_scores_that_a_head_with_a_quality_branch_outputs(exponent):
    head = heads.ImportedHead((8,), NetworkHead(box_encoding="distance", score_exponent=exponent), 3)
    level = 4 * torch.randn(2, 4 + 3 + 1, 4, 4, generator=torch.Generator().manual_seed(0))
    expected = (level[:, 4:7].sigmoid() * level[:, 7:].sigmoid()).flatten(2) ** exponent
    torch.testing.assert_close(head(level)[:, 4:], expected)
    torch.testing.assert_close(head.parse_points([level], [8]).logits.sigmoid(), expected)
