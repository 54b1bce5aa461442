"""The channels of an imported network that can only be removed together, and the network without some of them."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from archsearch.space.network import INPUT_LAYER, Network, NetworkLayer

ChannelMasks = Mapping[str, np.ndarray]  # by layer name, whether each output channel is kept


class ChannelGroups:
    """A unit is one channel wherever it appears: through additions, depthwise convolutions, slices and so on.

    A group is the removable units that appear in the same layers, so each of them has the same cost.
    """

    def __init__(self, network: Network) -> None:
        self.network, channels = network, network.get_channels()
        starts = accumulate(channels.values(), initial=0)
        ids = {name: start + np.arange(count) for (name, count), start in zip(channels.items(), starts, strict=False)}
        pairs, fixed_names = [np.empty((2, 0), int)], [INPUT_LAYER]
        for layer in network.layers:
            inputs = [ids[name] for name in layer.inputs]
            is_depthwise = layer.is_depthwise and len(inputs[0]) == layer.channels
            if layer.operator == "concat":
                parts = [each[start:end] for each, (start, end) in zip(inputs, layer.ranges, strict=True)]
                pairs.append(np.stack([ids[layer.name], np.concatenate(parts)]))
            elif layer.operator == "attention" or (layer.groups > 1 and not is_depthwise):
                fixed_names += [layer.name, *layer.inputs]
            elif layer.operator != "conv" or is_depthwise:
                pairs += [np.stack([ids[layer.name], each]) for each in inputs]
        edges, count = np.hstack(pairs), sum(channels.values())
        self.unit_count, units = connected_components(
            coo_array((np.ones(edges.shape[1]), edges), (count, count)), False
        )
        self.units = {name: units[each] for name, each in ids.items()}  # of each layer's output channels
        self.groups = self._group_units({unit for name in fixed_names for unit in self.units[name].tolist()})

    def _group_units(self, fixed_units: set[int]) -> list[np.ndarray]:
        layers_by_unit, groups = defaultdict(list), defaultdict(list)
        for name, units in self.units.items():
            for unit in set(units.tolist()) - fixed_units:
                layers_by_unit[unit].append(name)
        for layer in self.network.layers:  # a slice must not lose all of its channels
            for index, (name, (start, end)) in enumerate(zip(layer.inputs, layer.ranges, strict=False)):
                for unit in set(self.units[name][start:end].tolist()) - fixed_units:
                    layers_by_unit[unit].append(f"{layer.name}.{index}")
        for unit, names in sorted(layers_by_unit.items()):
            groups[tuple(names)].append(unit)
        return list(map(np.array, groups.values()))

    def get_masks(self, removed_units: np.ndarray) -> ChannelMasks:
        is_kept = np.ones(self.unit_count, bool)
        is_kept[removed_units] = False
        return {name: is_kept[units] for name, units in self.units.items()}

    def remove_units(self, removed_units: np.ndarray) -> Network:
        masks = self.get_masks(removed_units)
        layers = tuple(_narrow_layer(layer, masks) for layer in self.network.layers)
        return self.network.model_copy(update={"layers": layers})


def _narrow_layer(layer: NetworkLayer, masks: ChannelMasks) -> NetworkLayer:
    channels = int(masks[layer.name].sum())
    ranges = tuple(
        (int(masks[name][:start].sum()), int(masks[name][:end].sum()))
        for name, (start, end) in zip(layer.inputs, layer.ranges, strict=False)
    )
    groups = channels if layer.is_depthwise else layer.groups
    return layer.model_copy(update={"channels": channels, "groups": groups, "ranges": ranges})
