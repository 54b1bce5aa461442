"""A class is background only in the images of the datasets that label it."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from archsearch.data.loader import load_dataset
from archsearch.evaluation.torch_inference import run_detector
from archsearch.models.heads import AnchorFreeHead, AnchorHead
from archsearch.models.losses.anchor_free import LabelMasks, Targets
from archsearch.models.supernet import Supernet
from archsearch.space.architecture import Architecture, Head
from archsearch.training.config import TrainingConfig
from archsearch.training.context import TrainingContext

NO_BOXES = Targets(torch.tensor([[0.0, 0, 1, 1]]), torch.tensor([-1]), torch.tensor([0]))
# In an input of 32×32, class 1 is unlabeled in the bottom left tile.
MASKS = LabelMasks(torch.tensor([[16, 16]]), torch.tensor([[[1, 1], [1, 1], [1, 0], [1, 1]]], dtype=torch.bool))
EXPECTED_CELLS = [[False] * 4] * 2 + [[True, True, False, False]] * 2


def test_an_unlabeled_class_has_no_loss_in_its_tile():
    level = torch.zeros(1, 4 + 3, 4, 4, requires_grad=True)
    AnchorFreeHead((8,)).compute_loss([level], NO_BOXES, MASKS).total.backward()
    assert (level.grad[0, 5] == 0).tolist() == EXPECTED_CELLS and level.grad[0, [4, 6]].all()


def test_an_anchor_that_predicts_an_unlabeled_class_has_no_objectness_loss():
    level = torch.zeros(1, 5 + 2, 4, 4)
    level[:, 6] = 1
    head = AnchorHead(Head(levels=[8], anchors=1, anchor_sizes=[(8, 8)]))
    head.compute_loss([level.requires_grad_()], NO_BOXES, MASKS).total.backward()
    assert (level.grad[0, 4] == 0).tolist() == EXPECTED_CELLS


@pytest.fixture
def context(scenes):
    dataset = load_dataset(scenes)
    images = [replace(image, unlabeled_classes=frozenset([2] * (n % 2))) for n, image in enumerate(dataset.images)]
    return TrainingContext(replace(dataset, images=tuple(images)), 96)


def test_a_batch_has_the_labeled_classes_of_each_tiles_image(context):
    batch = context.trainer.sample_batch((96, 96), TrainingConfig(), 0)
    has_class = np.array([not image.unlabeled_classes for image in context.dataset.get_split("train")])
    assert np.array_equal(batch.label_masks.is_labeled[..., 2], has_class[batch.tiles.record_indices])


def test_detections_of_an_unlabeled_class_are_not_scored(context):
    architecture = Architecture(size=96, backbone={"family": "mobilenet_v4"}, neck={"width": 16}, head={"width": 16})
    detector = context.extract_subnet(Supernet([architecture], 4, torch.device("cpu")), architecture)
    images = context.dataset.images[:2]
    results = run_detector(detector, images, context.image_cache, context.compute_device)
    unmasked = run_detector(
        detector, [replace(images[1], unlabeled_classes=frozenset())], context.image_cache, context.compute_device
    )
    assert 2 in results[0].labels and 2 in unmasked[0].labels and 2 not in results[1].labels
