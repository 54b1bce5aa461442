from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from archsearch.data.anchors import fit_anchors
from archsearch.data.augmentation import AugmentationConfig
from archsearch.data.dataset import ImageRecord
from archsearch.data.loader import load_dataset
from archsearch.evaluation.onnx_evaluation import evaluate_model
from archsearch.export.onnx_exporter import export_onnx
from archsearch.inference.images import Letterbox
from archsearch.inference.model import Model, to_input_tensor
from archsearch.models.blocks.anchor_head import parse_anchor_outputs
from archsearch.models.losses.anchor import compute_anchor_loss, match_anchors
from archsearch.models.losses.anchor_free import Targets
from archsearch.models.supernet import Supernet
from archsearch.space.architecture import Head
from archsearch.space.search_space import load_architecture
from archsearch.training.config import TrainingConfig
from archsearch.training.context import TrainingContext
from archsearch.training.policy import TrainingPolicy

HEAD = Head(levels=(16, 32), anchors=2, anchor_sizes=[(6, 9), (20, 12), (30, 44), (70, 60)])
LEVELS = [torch.zeros(2, 2 * 6, 4, 6), torch.zeros(2, 2 * 6, 2, 3)]


def test_k_means_recovers_box_size_clusters_in_input_pixels():
    shapes = np.repeat([[20, 60], [90, 30], [200, 200]], [200, 50, 20], 0) * np.random.default_rng(0).normal(
        1, 0.03, (270, 2)
    )
    record = ImageRecord("", (400, 800), np.hstack([0 * shapes, shapes]), np.zeros(270, int), np.zeros(270, int))
    assert np.array(fit_anchors([record], (400, 400), 3)) == pytest.approx(
        np.array([[10, 30], [45, 15], [100, 100]]), rel=0.03
    )


def test_anchor_sizes_scale_with_the_input_size():
    architecture = load_architecture("ulo_tiny").with_anchor_sizes(((10, 20),) * 6)
    assert architecture.with_size((256, 256)).head.anchor_sizes == ((5, 10),) * 6


@given(x=st.floats(0, 90), y=st.floats(0, 58), width=st.floats(2, 96), height=st.floats(2, 64))
def test_every_box_matches_anchors_in_the_cells_that_contain_its_center(x, y, width, height):
    box = torch.tensor([[x, y, min(96, x + width), min(64, y + height)]])
    indices, is_positive = match_anchors(Targets(box, torch.tensor([0]), torch.tensor([1])), HEAD, ((4, 6), (2, 3)), 2)
    anchor_indices = indices[is_positive]
    offsets = parse_anchor_outputs(LEVELS, HEAD).centers[0, :, anchor_indices].T - (box[:, :2] + box[:, 2:]) / 2
    assert len(anchor_indices) and (offsets.abs().numpy() <= np.where(anchor_indices < 48, 8, 16)[:, None] + 1e-3).all()


def test_a_batch_without_boxes_has_only_objectness_loss():
    empty_targets = Targets(torch.tensor([[0.0, 0, 9, 9]]), torch.tensor([-1]), torch.tensor([0]))
    assert compute_anchor_loss(LEVELS, HEAD, empty_targets).total == pytest.approx(-60 * np.log(0.99), rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ulo_tiny", "yolov4_mbv2"])
def test_a_reference_network_overfits_eight_images_and_its_onnx_output_matches_torch(scenes, name):
    dataset, size = load_dataset(scenes), (96, 128)
    context = TrainingContext(replace(dataset, images=dataset.get_split("train")[:8]), 128)
    architecture, no_augmentation = (
        load_architecture(name).with_size(size),
        AugmentationConfig(0, (1, 1), 1, 0, 0, 0, 0, 0),
    )
    config = TrainingConfig(
        steps=100,
        backbone_learning_rate=3e-3,
        learning_rate=3e-3,
        batch_size=8,
        augmentation=no_augmentation,
        is_regularized=False,
    )
    policy = TrainingPolicy(False, 0, context.compute_device.is_gpu, 0, config)
    detector = context.extract_subnet(Supernet([architecture], 4, context.compute_device.device), architecture)
    context.trainer.train(replace(context.create_task(detector, policy), score_weights=None), config)
    example_input, test_input = (
        to_input_tensor(Letterbox(record.size, size).apply(context.image_cache(record)))
        for record in context.dataset.images[:2]
    )
    onnx_bytes = export_onnx(
        context.recalibrate(detector, policy, 8), dataset.classes, example_input
    ).SerializeToString()
    assert evaluate_model(Model(onnx_bytes, name), context.dataset.images).scores.map50 > 0.9
    actual = onnxruntime.InferenceSession(onnx_bytes).run(None, {"images": test_input})[0]
    np.testing.assert_allclose(actual, detector.cpu()(torch.from_numpy(test_input)).detach(), rtol=2e-3, atol=2e-3)
