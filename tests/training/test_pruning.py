"""Removing the channels of an imported detector."""

import numpy as np
import pytest
import torch

from archsearch.data.loader import load_dataset
from archsearch.importer.sources import load_model_source
from archsearch.latency.predictor import LatencyPredictor
from archsearch.models.channel_groups import ChannelGroups
from archsearch.models.detector import Detector
from archsearch.schemas.profile import load_profile
from archsearch.training.compression.pruning import prune_detector, slice_detector
from archsearch.training.config import TrainingConfig
from archsearch.training.context import TrainingContext
from archsearch.training.pretrained_detector import adapt_classes

from onnx_detectors import write_detector


def create_detector(name, classes="abcd"):
    architecture, imported = load_model_source(name)
    detector = Detector(architecture.with_size((128, 128)), len(classes))
    detector.load_state_dict(adapt_classes(imported, classes, 0), strict=False)
    return detector.eval()


@torch.no_grad()
def assert_slicing_equals_masking(detector, seed):
    groups, rng = ChannelGroups(detector.architecture.network), np.random.default_rng(seed)
    removed_units = np.concatenate([rng.permutation(units)[: rng.integers(len(units))] for units in groups.groups])
    pruned, masks = slice_detector(detector, groups, removed_units).eval(), groups.get_masks(removed_units)
    for layer in detector.architecture.network.layers:
        mask = torch.from_numpy(masks[layer.name])[:, None, None]
        detector.get_submodule(layer.name).register_forward_hook(lambda module, inputs, x, mask=mask: x * mask)
    images = torch.rand(1, 3, 128, 128, generator=torch.Generator().manual_seed(seed))
    torch.testing.assert_close(pruned(images), detector(images), atol=0.02, rtol=1e-3)
    assert sum(map(torch.numel, pruned.parameters())) < 0.8 * sum(map(torch.numel, detector.parameters()))


@pytest.mark.parametrize("seed", range(4))
def test_removing_random_channels_equals_setting_them_to_zero(tmp_path, seed):
    write_detector(tmp_path / "a.onnx")
    assert_slicing_equals_masking(create_detector(tmp_path / "a.onnx"), seed)


@pytest.mark.parametrize("family", ["picodet_s_esnet", "picodet_xs", "nanodet_plus_m", "yolox_nano"])
def test_it_does_so_in_the_built_in_detectors(published_weights, family):
    assert_slicing_equals_masking(create_detector(family), 0)


def test_pruning_reaches_the_latency_in_multiples_of_eight_and_starts_with_unused_channels(tmp_path, scenes):
    write_detector(tmp_path / "a.onnx")
    detector, trainer = create_detector(tmp_path / "a.onnx"), TrainingContext(load_dataset(scenes), 128).trainer
    [wide_layer] = [layer.name for layer in detector.architecture.network.layers if layer.channels == 48]
    for weight in detector.get_submodule(wide_layer).norm.parameters():
        weight.detach()[::3] = 0
    predictor = LatencyPredictor(load_profile("cpu_onnxruntime"), 4)

    def predict_ms(architecture):
        return predictor.predict_cost(architecture).latency_ms

    batches = [trainer.sample_batch((128, 128), TrainingConfig(batch_size=4), step) for step in range(2)]
    target_ms = 0.8 * predict_ms(detector.architecture)
    pruned = prune_detector(detector, trainer.loader, batches, predict_ms, target_ms)
    assert 0.85 * target_ms < predict_ms(pruned.architecture) <= target_ms
    assert all(layer.channels % 8 == 0 for layer in pruned.architecture.network.layers)
    assert pruned.get_submodule(wide_layer).norm.weight.all()
