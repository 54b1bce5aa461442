"""Builds the layer graph of an imported detector."""

from archsearch.models.blocks.conv import ChannelSpec
from archsearch.models.blocks.imported import ImportedPrediction, build_layer
from archsearch.models.blocks.preprocessing import Normalize
from archsearch.models.graph import BACKBONE_PREFIXES, OUTPUT_LAYER, BackboneFeature, Graph, LayerList
from archsearch.models.heads import ImportedHead
from archsearch.space.network import INPUT_LAYER, Network, compute_strides


def build_imported_graph(layers: LayerList, network: Network, x: str, class_count: int) -> Graph:
    """Append `network` after the layer named `x`."""
    if network.mean != (0, 0, 0) or network.std != (1, 1, 1):
        x = layers.add("normalise", [x], Normalize, network.mean, network.std)
    channels, strides, features = network.get_channels(), compute_strides(network.layers), {}
    for layer in network.layers:
        inputs = [x if name == INPUT_LAYER else name for name in layer.inputs]
        # Without their names, equal layers are one block, which is traced once.
        block = layer.model_copy(update={"name": "", "inputs": ()})
        layers.add(layer.name, inputs, build_layer, block, channels[layer.inputs[0]])
        if layer.name.startswith(BACKBONE_PREFIXES) and (stride := strides[layer.name]):
            features[stride] = BackboneFeature(layer.name, stride.bit_length(), ChannelSpec(layer.channels))
    outputs = [
        layers.add(
            f"predict{level.stride}",
            level.inputs,
            ImportedPrediction,
            tuple(channels[name] for name in level.inputs),
            4 * network.head.bins,
            class_count,
        )
        for level in network.levels
    ]
    layers.add(OUTPUT_LAYER, outputs, ImportedHead, network.strides, network.head, class_count)
    return Graph(tuple(layers), features)
