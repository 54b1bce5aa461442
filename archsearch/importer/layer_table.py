"""The layers that have been read so far, and tensors that only rearrange their outputs."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from archsearch.space.network import INPUT_LAYER, NetworkLayer, Operator

_CHANNEL_SHIFT, _ROW_SHIFT, _COORDINATE_MASK = 32, 16, 2**16 - 1


class UnsupportedError(Exception):
    """The message completes the sentence "the operator NAME …"."""


class View(NamedTuple):
    """A tensor whose elements are those of layer outputs, in any order, times `scale`.

    An element's id packs its channel, numbered across all layers, its row and its column. Running a data movement
    operator on the ids therefore shows where each element of the result comes from.
    """

    ids: np.ndarray
    scale: float = 1

    @property
    def channels(self) -> np.ndarray:
        return self.ids >> _CHANNEL_SHIFT

    @property
    def rows(self) -> np.ndarray:
        return self.ids >> _ROW_SHIFT & _COORDINATE_MASK

    @property
    def columns(self) -> np.ndarray:
        return self.ids & _COORDINATE_MASK


class FeatureMap(NamedTuple):
    channels: np.ndarray  # (C,), numbered across all layers
    size: tuple[int, int]  # (height, width)

    def select_channels(self, indices: np.ndarray) -> "FeatureMap":
        return FeatureMap(self.channels[indices], self.size)

    def to_view(self, step: int = 1) -> View:
        """Return (1, C, H / step, W / step): every `step`-th row and column."""
        rows, columns = np.ogrid[: self.size[0] : step, : self.size[1] : step]
        return View((self.channels[None, :, None, None] << _CHANNEL_SHIFT) + ((rows << _ROW_SHIFT) + columns))


class LayerTable:
    def __init__(self, input_size: tuple[int, int]) -> None:
        self.layers: list[NetworkLayer] = []
        self.outputs = {INPUT_LAYER: FeatureMap(np.arange(3, dtype=np.int64), input_size)}
        self._sources = [(INPUT_LAYER, index) for index in range(3)]  # the layer and index of each channel
        self._concatenations: dict[bytes, str] = {}

    def add_layer(
        self, operator: Operator, inputs: list[FeatureMap], channel_count: int, size: tuple[int, int], **fields: Any
    ) -> FeatureMap:
        return self._append_layer(operator, list(map(self.gather_channels, inputs)), channel_count, size, **fields)

    def _append_layer(
        self, operator: Operator, inputs: list[str], channel_count: int, size: tuple[int, int], **fields: Any
    ) -> FeatureMap:
        name, start = f"neck{len(self.layers)}", len(self._sources)
        self.layers.append(NetworkLayer(name=name, operator=operator, inputs=inputs, channels=channel_count, **fields))
        self._sources += [(name, index) for index in range(channel_count)]
        self.outputs[name] = FeatureMap(np.arange(start, start + channel_count, dtype=np.int64), size)
        return self.outputs[name]

    def get_layer_name(self, channel: int) -> str:
        return self._sources[channel][0]

    def gather_channels(self, features: FeatureMap) -> str:
        """Return the name of a layer that outputs `features`, which is a new concatenation if necessary."""
        name, key = self.get_layer_name(features.channels[0]), features.channels.tobytes()
        if np.array_equal(self.outputs[name].channels, features.channels):
            return name
        if key not in self._concatenations:
            sources = enumerate(self._sources[channel] for channel in features.channels)
            runs = [list(run) for _, run in groupby(sources, lambda item: (item[1][0], item[1][1] - item[0]))]
            inputs = [run[0][1][0] for run in runs]
            ranges = [(run[0][1][1], run[-1][1][1] + 1) for run in runs]
            self._append_layer("concat", inputs, len(features.channels), features.size, ranges=ranges)
            self._concatenations[key] = self.layers[-1].name
        return self._concatenations[key]

    def to_feature_map(self, view: View) -> FeatureMap:
        """Raise UnsupportedError unless `view` is (1, C, H, W) and has whole, unchanged channels."""
        if view.ids.ndim == 4 and len(view.ids) == 1 and view.ids.size and view.scale == 1:
            features = FeatureMap(View(view.ids[0, :, 0, 0]).channels, view.ids.shape[2:])
            sizes = {self.outputs[self.get_layer_name(channel)].size for channel in features.channels}
            if sizes == {features.size} and np.array_equal(features.to_view().ids, view.ids):
                return features
        raise UnsupportedError("has an input that is scaled, or whose pixels are rearranged")

    def get_size(self, view: View) -> tuple[int, int]:
        """Return the size of the layer that the first element of `view` comes from."""
        return self.outputs[self.get_layer_name(View(view.ids.flat[:1]).channels[0])].size
