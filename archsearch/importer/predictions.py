"""Finding the prediction convolutions of a graph, and what each of their channels predicts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from archsearch.importer.graph_reader import Convolution, GraphReader
from archsearch.importer.layer_table import UnsupportedError
from archsearch.space.network import NetworkHead, NetworkLayer, NetworkLevel, compute_strides, find_ancestors

_MAX_BINS = 64


class Prediction(NamedTuple):
    """Some rows of a convolution that no other follows."""

    input: str  # a layer name
    convolution: Convolution

    @property
    def channel_count(self) -> int:
        return len(self.convolution.bias)


class LevelPredictions(NamedTuple):
    boxes: Prediction
    classes: Prediction
    quality: Prediction | None = None

    def to_level(self, stride: int) -> NetworkLevel:
        quality = self.quality and self.quality.input
        return NetworkLevel(stride=stride, boxes=self.boxes.input, classes=self.classes.input, quality=quality)


def find_predictions(reader: GraphReader) -> dict[int, LevelPredictions]:
    """Return them by stride, smallest first. Raise UnsupportedError, which describes the layout, for other heads."""
    layers = reader.table.layers
    convolutions = [layer for layer in layers if layer.operator == "conv"]
    hidden_names = find_ancestors(layers, (layer.inputs[0] for layer in convolutions))
    strides, by_stride = compute_strides(layers), defaultdict(list)
    for layer in convolutions:
        if layer.name not in hidden_names:
            by_stride[strides[layer.name]].append(layer)
    levels = {stride: _classify_channels(reader, stride, by_stride[stride]) for stride in sorted(by_stride)}
    if len({tuple(each and each.channel_count for each in level) for level in levels.values()}) != 1:
        raise UnsupportedError("no prediction convolutions, or different ones at each stride")
    return levels


def _classify_channels(reader: GraphReader, stride: int, layers: Sequence[NetworkLayer]) -> LevelPredictions:
    """Scores are the channels that pass through a sigmoid."""
    boxes: list[Prediction] = []
    scores: list[Prediction] = []
    for layer in layers:
        is_score = np.isin(reader.table.outputs[layer.name].channels, list(reader.sigmoid_channels))
        for predictions, rows in ((scores, is_score), (boxes, ~is_score)):
            if rows.any():
                weight, bias = reader.convolutions[layer.name]
                predictions.append(Prediction(layer.inputs[0], Convolution(weight[rows], bias[rows])))
    is_pointwise = all((layer.kernel, layer.stride, layer.padding, layer.groups) == (1, 1, 0, 1) for layer in layers)
    if stride and is_pointwise and len(boxes) == 1 and boxes[0].channel_count in range(4, 4 * _MAX_BINS + 1, 4):
        # With one class, objectness is the score that reads the box features, and alignment the one with one input.
        scores.sort(key=lambda p: (p.channel_count, p.convolution.weight.size > 1, p.input != boxes[0].input))
        if len(scores) == 1 or (len(scores) == 2 and scores[0].channel_count == 1):
            return LevelPredictions(boxes[0], *scores[::-1])
    shapes = " and ".join(f"{layer.channels} channels ({layer.kernel}×{layer.kernel})" for layer in layers)
    raise UnsupportedError(f"last convolutions of {shapes}" + f" at stride {stride}" * bool(stride))


def describe_head(levels: Mapping[int, LevelPredictions], is_point_centered: bool) -> NetworkHead:
    """Four box channels beside an objectness are YOLOX's. PicoDet takes the root of a score times its alignment."""
    level = next(iter(levels.values()))
    if (bins := level.boxes.channel_count // 4) == 1:
        return NetworkHead(box_encoding="offset" if level.quality else "distance")
    return NetworkHead(
        box_encoding="distribution",
        bins=bins,
        point_offset=0.5 * is_point_centered,
        score_exponent=0.5 if level.quality else 1,
    )
