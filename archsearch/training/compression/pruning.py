"""Pruning an imported detector's channels, by their importance on the training data per predicted millisecond."""

from bisect import bisect_left
from collections.abc import Callable, Iterable

import numpy as np
import torch

from archsearch.models.blocks.conv import ConvUnit
from archsearch.models.channel_groups import ChannelGroups
from archsearch.models.detector import Detector
from archsearch.space.architecture import Architecture
from archsearch.training.batches import Batch, BatchLoader

CHANNEL_STEP = 8  # a group keeps a multiple of this many channels
_MIN_CHANNEL_MS = 1e-6


def prune_detector(
    detector: Detector,
    loader: BatchLoader,
    batches: Iterable[Batch],
    predict_ms: Callable[[Architecture], float],
    target_ms: float,
) -> Detector:
    """Return a copy, on the CPU, without the fewest channels for which `predict_ms` is at most `target_ms`.

    If no pruning reaches that, every group is reduced to `CHANNEL_STEP` channels.
    """
    network = detector.architecture.network
    assert network
    groups = ChannelGroups(network)

    def build_architecture(removed_units: np.ndarray) -> Architecture:
        return detector.architecture.with_detector_options(network=groups.remove_units(removed_units))

    importances, latency_ms = _measure_importances(detector, groups, loader, batches), predict_ms(detector.architecture)
    steps: list[tuple[float, np.ndarray]] = []
    for units in (units for units in groups.groups if len(units) > CHANNEL_STEP):
        # Halving the group averages out the steps of a cost model that pads channels.
        half = units[: len(units) // 2]
        channel_ms = max(_MIN_CHANNEL_MS, (latency_ms - predict_ms(build_architecture(half))) / len(half))
        ranked = units[(-importances[units]).argsort(stable=True)]
        chunks = np.split(ranked, range(CHANNEL_STEP, len(ranked), CHANNEL_STEP))[:0:-1]
        steps += [(importances[chunk].mean() / channel_ms, chunk) for chunk in chunks]
    steps.sort(key=lambda step: step[0])

    def select_units(step_count: int) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(units for _, units in steps[:step_count])])

    count = bisect_left(
        range(len(steps)), True, key=lambda n: predict_ms(build_architecture(select_units(n))) <= target_ms
    )
    return slice_detector(detector, groups, select_units(count))


def _measure_importances(
    detector: Detector, groups: ChannelGroups, loader: BatchLoader, batches: Iterable[Batch]
) -> np.ndarray:
    """Return each unit's squared first-order change in the loss if it were zero (Molchanov et al. 2019)."""
    units = {name: module for name, module in detector.named_children() if isinstance(module, ConvUnit)}
    importances, graph = np.zeros(groups.unit_count), detector.start_training(frozenset()).graph
    for batch in batches:
        images = loader.upload_crops(batch).images
        targets = type(batch.targets)(*(tensor.to(images.device) for tensor in batch.targets))
        outputs, changes = detector.compute_feature_maps(images), np.zeros(groups.unit_count)
        graph.head.compute_loss([outputs[name] for name in graph.prediction_layers], targets).total.backward()
        for name, unit in units.items():
            for weight in (unit.norm or unit.conv).parameters():
                change = (weight.detach() * weight.grad).reshape(len(weight), -1).sum(1)  # type: ignore[operator]
                np.add.at(changes, groups.units[name], change.cpu().numpy())
        importances += np.square(changes)
        detector.zero_grad()
    return importances


def slice_detector(detector: Detector, groups: ChannelGroups, removed_units: np.ndarray) -> Detector:
    """Return a copy on the CPU that computes what `detector` does with `removed_units` set to zero."""
    network, masks = groups.network, groups.get_masks(removed_units)
    architecture = detector.architecture.with_detector_options(network=groups.remove_units(removed_units))
    inputs = {layer.name: layer.inputs[0] for layer in network.layers if layer.groups == 1}
    for level in network.levels:
        inputs |= {f"predict{level.stride}.{role}": name for role, name in level if isinstance(name, str)}
    weights = {}
    for name, tensor in detector.state_dict().items():
        layer_name, tensor = name.rsplit(".", 2)[0], tensor.cpu()
        if layer_name in masks and tensor.ndim:
            tensor = tensor[torch.from_numpy(masks[layer_name])]
        if layer_name in inputs and tensor.ndim == 4:
            tensor = tensor[:, torch.from_numpy(masks[inputs[layer_name]])]
        weights[name] = tensor
    (pruned := Detector(architecture, detector.class_count)).load_state_dict(weights)
    return pruned
