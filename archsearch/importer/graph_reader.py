"""Reading the nodes of an ONNX graph as layers.

Slices, concatenations and channel shuffles produce no layer of their own. A convolution reads its input's channels in
the order in which they are stored, with its weights permuted to match, so a shuffle costs nothing at run time.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from archsearch.importer.activations import ELEMENTWISE_OPERATORS, SAMPLE_POINTS, identify_activation
from archsearch.importer.layer_table import FeatureMap, LayerTable, UnsupportedError, View
from archsearch.importer.onnx_file import get_input_size
from archsearch.space.network import INPUT_LAYER, Operator

# fmt: off
_MOVEMENT_OPERATORS = frozenset({
    "Concat", "Flatten", "Gather", "Identity", "Reshape", "Slice", "SpaceToDepth", "Split", "Squeeze", "Transpose",
    "Unsqueeze",
})
# fmt: on


class _Elementwise(NamedTuple):
    """A function of `source`, with its values at `SAMPLE_POINTS`."""

    source: View
    samples: np.ndarray
    operators: tuple[str, ...]


class _AttentionWeights(NamedTuple):
    query: View  # (1, heads, channels, pixels)
    key: View
    scale: float
    is_normalized: bool = False
    is_transposed: bool = False  # whether the last axis is the query's


class _Unsupported(NamedTuple):
    """The result of a node that cannot be read. It is an error only if a convolution depends on it."""

    reason: str


class Convolution(NamedTuple):
    weight: np.ndarray
    bias: np.ndarray


class GraphReader:
    """After `read_nodes`, `table` has a layer for each convolution, and possibly layers that nothing uses."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._graph = model.graph
        self._opsets = {entry.domain: entry.version for entry in model.opset_import}
        self.table = LayerTable(get_input_size(model.graph))
        self.convolutions: dict[str, Convolution] = {}  # by layer name
        self.sigmoid_channels: set[int] = set()  # those that a Sigmoid node reads
        self._values: dict[str, Any] = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
        self._values[model.graph.input[0].name] = self.table.outputs[INPUT_LAYER].to_view()
        self._readers: dict[str, Callable[..., object]] = {
            "Add": self._read_arithmetic,
            "AveragePool": self._read_pooling,
            "Conv": self._read_convolution,
            "GlobalAveragePool": self._read_global_pooling,
            "MatMul": self._read_matrix_product,
            "MaxPool": self._read_pooling,
            "Mul": self._read_arithmetic,
            "ReduceMean": self._read_global_pooling,
            "Resize": self._read_resize,
        }

    def read_nodes(self) -> None:
        """Raise UnsupportedError, with the first operator at fault, if a convolution depends on one."""
        use_counts = Counter(name for node in self._graph.node for name in node.input)
        for node in self._graph.node:
            inputs = [self._values.get(name) for name in node.input]
            failure = next((value for value in inputs if isinstance(value, _Unsupported)), None)
            try:
                outputs = [failure] * len(node.output) if failure else self._read_node(node, inputs)
            except UnsupportedError as error:
                outputs = [failure := _Unsupported(f"{node.op_type} {error}")] * len(node.output)
            if failure and node.op_type == "Conv" and not _is_distribution_decoder(inputs[1]):
                raise UnsupportedError(failure.reason)
            self._values |= zip(node.output, outputs, strict=False)
            use_counts.subtract(node.input)
            for name in node.input:
                if not use_counts[name]:
                    self._values.pop(name, None)

    def _read_node(self, node: onnx.NodeProto, inputs: list[Any]) -> Sequence[object]:
        attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        if isinstance(inputs[0] if inputs else None, _AttentionWeights):
            return [_transform_attention(node.op_type, attributes, *inputs)]
        if node.op_type in ELEMENTWISE_OPERATORS and (result := self._read_elementwise(node, inputs)):
            return [result]
        for name in node.input:
            if isinstance(function := self._values.get(name), _Elementwise):
                self._values[name] = self._add_activation(function)
        inputs = [self._values.get(name) for name in node.input]
        if node.op_type in _MOVEMENT_OPERATORS:
            return self._move_elements(node, inputs)
        if node.op_type not in self._readers:
            raise UnsupportedError("is not supported")
        return [self._readers[node.op_type](node.op_type, attributes, *inputs)]

    def _evaluate_node(self, node: onnx.NodeProto, arrays: Sequence[np.ndarray | None]) -> list[np.ndarray]:
        evaluator = ReferenceEvaluator(node, opsets=self._opsets)
        with np.errstate(all="ignore"):
            return evaluator.run(None, dict(zip(node.input, arrays, strict=True)))  # type: ignore[return-value]

    def _move_elements(self, node: onnx.NodeProto, inputs: list[Any]) -> list[View]:
        data = inputs if node.op_type == "Concat" else inputs[:1]
        is_static = all(isinstance(value, np.ndarray | None) for value in inputs[len(data) :])
        if not (is_static and all(isinstance(value, View) and value.scale == data[0].scale for value in data)):
            raise UnsupportedError("is supported only on feature maps, with constant arguments")
        arrays = [value.ids if isinstance(value, View) else value for value in inputs]
        return [View(ids, data[0].scale) for ids in self._evaluate_node(node, arrays)]

    def _read_elementwise(self, node: onnx.NodeProto, inputs: list[Any]) -> _Elementwise | None:
        """Return None unless the node reads only scalars and functions of one tensor."""
        functions = [_Elementwise(x, SAMPLE_POINTS, ()) if isinstance(x, View) else x for x in inputs]
        variables = [value for value in functions if not isinstance(value, np.ndarray | None)]
        if not variables or not all(isinstance(x, _Elementwise) and x.source is variables[0].source for x in variables):
            return None
        if any(value.size > 1 for value in inputs if isinstance(value, np.ndarray)):
            return None
        if node.op_type == "Sigmoid" and isinstance(inputs[0], View):
            self.sigmoid_channels.update(np.unique(inputs[0].channels).tolist())
        arrays = [value.samples if isinstance(value, _Elementwise) else value for value in functions]
        operators = (*max((value.operators for value in variables), key=len), node.op_type)
        return _Elementwise(variables[0].source, self._evaluate_node(node, arrays)[0].ravel(), operators)

    def _add_activation(self, function: _Elementwise) -> View:
        if np.allclose(function.samples, (factor := function.samples[-1] / SAMPLE_POINTS[-1]) * SAMPLE_POINTS):
            return View(function.source.ids, function.source.scale * float(factor))
        if not (activation := identify_activation(function.samples)):
            raise UnsupportedError(f"reads the result of {', '.join(function.operators)}, which is not supported")
        features = self.table.to_feature_map(function.source)
        return self._add_channelwise("activation", [features], features.size, activation=activation)

    def _add_channelwise(
        self, operator: Operator, inputs: list[FeatureMap], size: tuple[int, int], **fields: Any
    ) -> View:
        """Add a layer that treats each channel separately, so that it can keep the order in which they are stored."""
        order = inputs[0].channels.argsort(stable=True)
        sorted_inputs = [features.select_channels(order) for features in inputs]
        output = self.table.add_layer(operator, sorted_inputs, len(order), size, **fields)
        return output.select_channels(order.argsort()).to_view()

    def _to_feature_map(self, value: object) -> FeatureMap:
        if not isinstance(value, View):
            raise UnsupportedError("is supported only on feature maps")
        return self.table.to_feature_map(value)

    def _read_arithmetic(self, operator: str, attributes: dict[str, Any], *operands: object) -> View:
        first, second = sorted(map(self._to_feature_map, operands), key=lambda features: features.size, reverse=True)
        if len(first.channels) != len(second.channels) or second.size not in (first.size, (1, 1)):
            raise UnsupportedError("is supported only on feature maps with equal channel counts")
        return self._add_channelwise("add" if operator == "Add" else "multiply", [first, second], first.size)

    def _read_pooling(self, operator: str, attributes: dict[str, Any], x: object) -> View:
        features, window = self._to_feature_map(x), _parse_window(attributes, attributes["kernel_shape"])
        if operator == "AveragePool" and window["padding"] and not attributes.get("count_include_pad"):
            raise UnsupportedError("is supported only with count_include_pad")
        name: Operator = "max_pool" if operator == "MaxPool" else "average_pool"
        return self._add_channelwise(name, [features], _compute_output_size(features.size, **window), **window)

    def _read_global_pooling(self, operator: str, attributes: dict[str, Any], x: object, axes: Any = None) -> View:
        axes = attributes.get("axes", () if axes is None else axes)
        if operator == "ReduceMean" and (sorted(a % 4 for a in axes) != [2, 3] or not attributes.get("keepdims", 1)):
            raise UnsupportedError("is supported only over height and width")
        return self._add_channelwise("global_pool", [self._to_feature_map(x)], (1, 1))

    def _read_resize(self, operator: str, attributes: dict[str, Any], x: object, *arguments: Any) -> View:
        """`arguments` end with the scales, or with the sizes, which are integers."""
        features, target = self._to_feature_map(x), arguments[-1]
        is_constant = isinstance(target, np.ndarray) and target.size == 4
        factors = (target[2:] / (features.size if target.dtype == np.int64 else 1)) if is_constant else (0, 0)
        coordinates = attributes.get("coordinate_transformation_mode", b"half_pixel").removeprefix(b"pytorch_")
        mode = (attributes.get("mode", b"nearest"), coordinates)
        is_nearest = (*mode, attributes.get("nearest_mode", b"round_prefer_floor")) in (
            (b"nearest", b"asymmetric", b"floor"),
            (b"nearest", b"half_pixel", b"round_prefer_floor"),
        )
        if not (is_nearest or mode == (b"linear", b"half_pixel")) or tuple(factors) not in ((2, 2), (4, 4)):
            raise UnsupportedError("is supported only as nearest or half-pixel bilinear upsampling by 2 or 4")
        factor = int(factors[0])
        size = (features.size[0] * factor, features.size[1] * factor)
        return self._add_channelwise("nearest" if is_nearest else "bilinear", [features], size, stride=factor)

    def _read_convolution(
        self, operator: str, attributes: dict[str, Any], x: object, weight: object, bias: Any = None
    ) -> View:
        if not (isinstance(weight, np.ndarray) and weight.ndim == 4 and isinstance(bias, np.ndarray | None)):
            raise UnsupportedError("is supported only in two dimensions, with constant weights")
        window, groups = _parse_window(attributes, weight.shape[2:]), attributes.get("group", 1)
        bias = np.zeros(len(weight), np.float32) if bias is None else bias
        if groups == 1 and isinstance(x, View) and (merged := self._merge_space_to_depth(x, weight)):
            (x, weight), window = merged, {key: 2 * length for key, length in window.items()}
        features = self._to_feature_map(x)
        size, order = _compute_output_size(features.size, **window), features.channels.argsort(stable=True)
        if groups == len(order) == len(weight) > 1:
            output = self._add_channelwise("conv", [features], size, groups=groups, **window)
            weight, bias = weight[order], bias[order]
        else:
            if groups == 1:
                features, weight = features.select_channels(order), weight[:, order]
            output = self.table.add_layer("conv", [features], len(weight), size, groups=groups, **window).to_view()
        self.convolutions[self.table.layers[-1].name] = Convolution(weight, bias)
        return output

    def _merge_space_to_depth(self, x: View, weight: np.ndarray) -> tuple[View, np.ndarray] | None:
        """If `x` stacks the 2×2 phases of the image, return the image and a kernel of twice the size."""
        image = self.table.outputs[INPUT_LAYER]
        if x.ids.shape != (1, 12, image.size[0] // 2, image.size[1] // 2) or x.scale != 1:
            return None
        origins, grid = View(x.ids[0, :, 0, 0]), image.to_view(step=2).ids[0, 0]
        is_phase = (origins.channels < 3) & (origins.rows < 2) & (origins.columns < 2)
        if not (is_phase.all() and np.array_equal(x.ids[0], origins.ids[:, None, None] + grid)):
            return None
        merged = np.zeros((len(weight), 3, 2 * weight.shape[2], 2 * weight.shape[3]), np.float32)
        for index, (channel, row, column) in enumerate(
            zip(origins.channels, origins.rows, origins.columns, strict=True)
        ):
            merged[:, channel, row::2, column::2] += weight[:, index]
        return image.to_view(), merged

    def _read_matrix_product(self, operator: str, attributes: dict[str, Any], left: Any, right: Any) -> object:
        """Attention over all pixels is `value @ softmax(scale · queryᵀ @ key)ᵀ`."""
        if isinstance(left, View) and isinstance(right, View) and left.ids.ndim == right.ids.ndim == 4:
            return _AttentionWeights(View(left.ids.swapaxes(2, 3)), View(right.ids), left.scale * right.scale)
        if not (isinstance(left, View) and isinstance(right, _AttentionWeights) and all(right[-2:])):
            raise UnsupportedError("is supported only in self-attention")
        views, size = (right.query, right.key, left), self.table.get_size(left)
        if any(view.ids.ndim != 4 or view.ids.shape[::3] != (1, size[0] * size[1]) for view in views):
            raise UnsupportedError("is supported only in attention over all pixels")
        inputs = [self.table.to_feature_map(View(view.ids.reshape(1, -1, *size), view.scale)) for view in views]
        fields = {"groups": left.ids.shape[1], "scale": right.scale}
        output = self.table.add_layer("attention", inputs, len(inputs[2].channels), size, **fields)
        return View(output.to_view().ids.reshape(left.ids.shape))


def _transform_attention(
    operator: str, attributes: dict[str, Any], weights: _AttentionWeights, operand: Any = None
) -> _AttentionWeights:
    if not weights.is_normalized and operator in ("Mul", "Div") and isinstance(operand, np.ndarray):
        if operand.size == 1:
            return weights._replace(scale=weights.scale * operand.item() ** (1 if operator == "Mul" else -1))
    elif not weights.is_normalized and operator == "Softmax" and attributes.get("axis", -1) in (-1, 3):
        return weights._replace(is_normalized=True)
    elif weights.is_normalized and operator == "Transpose" and attributes.get("perm") == [0, 1, 3, 2]:
        return weights._replace(is_transposed=not weights.is_transposed)
    raise UnsupportedError("is not supported on attention weights")


def _is_distribution_decoder(weight: object) -> bool:
    """Return whether `weight` is that of the fixed convolution that takes the mean of a box distribution."""
    return isinstance(weight, np.ndarray) and weight.size > 1 and np.array_equal(weight.ravel(), range(weight.size))


def _parse_window(attributes: dict[str, Any], kernel_shape: Sequence[int]) -> dict[str, int]:
    lengths = {
        "kernel": set(kernel_shape),
        "stride": set(attributes.get("strides", [1])),
        "padding": set(attributes.get("pads", [0])),
    }
    if any(len(values) > 1 for values in lengths.values()):
        raise UnsupportedError("is supported only with a square kernel, equal strides and symmetric padding")
    for name, default in (("dilations", [1, 1]), ("ceil_mode", 0), ("auto_pad", b"NOTSET")):
        if attributes.get(name, default) != default:
            raise UnsupportedError(f"is not supported with {name}")
    return {name: values.pop() for name, values in lengths.items()}


def _compute_output_size(size: tuple[int, int], kernel: int, stride: int, padding: int) -> tuple[int, int]:
    height, width = ((side + 2 * padding - kernel) // stride + 1 for side in size)
    return height, width
