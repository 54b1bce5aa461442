"""Post-training INT8 quantization of an ONNX model, as QuantizeLinear and DequantizeLinear (QDQ) nodes."""

import copy
import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from archsearch.inference.engines import INPUT_NAME, create_onnxruntime_session
from archsearch.inference.intermediate_outputs import get_layer_name

CALIBRATION_IMAGE_COUNT = 32
_CALIBRATED_OPERATORS = ("Conv", "Relu", "Clip", "Add", "Concat", "MaxPool", "Resize", "Mul")
# Name prefixes of the layers that are never quantized. They lose the most accuracy, and gain the least time.
_FLOAT_PREFIXES = ("apm", "normalise", "predict", "decode")


@dataclass(frozen=True)
class QuantizationScheme:
    """The QDQ form that a runtime turns into integer kernels."""

    operators: tuple[str, ...]
    is_symmetric: bool  # int8 activations with a zero point of 0; otherwise uint8
    # Without VNNI, x86 CPUs add pairs of 8-bit products in 16 bits, which saturates unless weights have 7 bits.
    has_7_bit_weights: bool
    float_layers: frozenset[str] = frozenset()  # that are no faster in INT8
    leading_float_count: int = 0  # of the first layers of an imported detector, up to an eighth of its layers
    options: Mapping[str, Any] = field(default_factory=dict)  # the `extra_options` of onnxruntime's quantizer

    @property
    def max_weight_level(self) -> int:
        return 64 if self.has_7_bit_weights else 127


# A CPU runtime fuses a node into an integer kernel only if its inputs and its output are quantized.
CPU_SCHEME = QuantizationScheme(
    ("Conv", "Relu", "Clip", "Add", "Concat", "MaxPool", "Resize"), is_symmetric=False, has_7_bit_weights=True
)


@dataclass(frozen=True)
class Calibration:
    ranges: Any  # onnxruntime's `TensorsData`: the range of each feature map
    channel_means: Mapping[str, np.ndarray]  # (C,), of each convolution's input, by its name
    float_layers: frozenset[str] = frozenset()  # further layers to leave in floating point
    is_per_channel: bool = True  # one scale per weight tensor is less accurate, but much faster to compute


@contextmanager
def _suppress_warnings() -> Iterator[None]:
    """The quantizer logs a warning for each tensor that it does not need."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def calibrate_ranges(model: onnx.ModelProto, inputs: Sequence[np.ndarray]) -> Calibration:
    """`inputs` are each (1, 3, H, W) in [0, 1]. A range is the mean over them, so one bright frame does not set it."""
    from onnxruntime.quantization import create_calibrator

    feeds = ({INPUT_NAME: image} for image in inputs)
    with _suppress_warnings(), tempfile.TemporaryDirectory() as directory:
        onnx.save(model, path := Path(directory, "model.onnx"))
        calibrator = create_calibrator(
            path, _CALIBRATED_OPERATORS, str(path.with_stem("augmented")), extra_options={"moving_average": True}
        )
        calibrator.collect_data(SimpleNamespace(get_next=lambda: next(feeds, None)))  # a `CalibrationDataReader`
        return Calibration(calibrator.compute_data(), _compute_channel_means(model, inputs))


def _compute_channel_means(model: onnx.ModelProto, inputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    model = copy.deepcopy(model)
    names = list(dict.fromkeys(node.input[0] for node in model.graph.node if node.op_type == "Conv"))
    outputs = [f"{name}.mean" for name in names]
    for name, output in zip(names, outputs, strict=True):
        model.graph.node.append(onnx.helper.make_node("GlobalAveragePool", [name], [output]))
        model.graph.output.add(name=output)
    session = create_onnxruntime_session(model.SerializeToString())
    means = zip(*(session.run(outputs, {INPUT_NAME: images}) for images in inputs), strict=True)
    return {name: np.mean(values, 0).ravel() for name, values in zip(names, means, strict=True)}


def select_int8_layers(model: onnx.ModelProto, calibration: Calibration, scheme: QuantizationScheme) -> list[str]:
    names = list(dict.fromkeys(get_layer_name(node) for node in model.graph.node if node.op_type == "Conv"))
    is_imported = any(entry.key == "license" for entry in model.metadata_props)
    leading_names = names[: min(scheme.leading_float_count, len(names) // 8)] if is_imported else ()
    float_layers = calibration.float_layers.union(scheme.float_layers, leading_names)
    return [name for name in names if name not in float_layers and not name.startswith(_FLOAT_PREFIXES)]


def compute_corrected_biases(
    model: onnx.ModelProto, calibration: Calibration, scheme: QuantizationScheme
) -> dict[str, np.ndarray]:
    """Return, by name, biases that cancel the mean error of rounding the weights (Nagel et al. 2019, section 4.2)."""
    layers, biases = select_int8_layers(model, calibration, scheme), {}
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Conv" and len(node.input) == 3 and get_layer_name(node) in layers:
            weight, bias = (numpy_helper.to_array(tensors[name]) for name in node.input[1:])
            scales = np.abs(weight).max((1, 2, 3), keepdims=True).clip(1e-30) / scheme.max_weight_level
            errors = (weight - (weight / scales).round() * scales).sum((2, 3))  # (outputs, inputs per group)
            means = calibration.channel_means[node.input[0]].reshape(-1, weight.shape[1], 1)  # by group
            shift = (errors.reshape(len(means), -1, weight.shape[1]) @ means).ravel()
            biases[node.input[2]] = bias + shift
    return biases


def quantize_model(model: onnx.ModelProto, calibration: Calibration, scheme: QuantizationScheme) -> onnx.ModelProto:
    """Weights are symmetric int8, by default with a scale for each output channel."""
    from onnxruntime.quantization import QDQQuantizer, QuantType

    layers = select_int8_layers(model, calibration, scheme)
    biases = compute_corrected_biases(model, calibration, scheme)
    model = onnx.shape_inference.infer_shapes(model)
    for tensor in model.graph.initializer:
        if tensor.name in biases:
            tensor.CopyFrom(numpy_helper.from_array(biases[tensor.name], tensor.name))
    with _suppress_warnings():
        quantizer = QDQQuantizer(
            model,
            per_channel=calibration.is_per_channel,
            reduce_range=scheme.has_7_bit_weights,
            weight_qType=QuantType.QInt8,
            activation_qType=QuantType.QInt8 if scheme.is_symmetric else QuantType.QUInt8,
            tensors_range=copy.deepcopy(calibration.ranges),
            nodes_to_quantize=[],
            nodes_to_exclude=[node.name for node in model.graph.node if get_layer_name(node) not in layers],
            op_types_to_quantize=list(scheme.operators),
            extra_options={"ActivationSymmetric": scheme.is_symmetric, "WeightSymmetric": True, **scheme.options},
        )
        quantizer.quantize_model()
        quantizer.model.topological_sort()
    graph = quantizer.model.model.graph
    used_names = {name for node in graph.node for name in node.input}
    for node in [node for node in graph.node if node.op_type == "Constant" and node.output[0] not in used_names]:
        graph.node.remove(node)  # the bound of a removed Clip, for which onnxruntime would log a warning
    return quantizer.model.model


def compute_output_distance(outputs: Any, expected: Any) -> Any:
    """Return the errors of scores, and of boxes relative to their size, per unit of expected score.

    Both inputs are arrays or tensors of (B, 4 + classes, N), as a detector returns them.
    """
    errors, weights = abs(outputs - expected), expected[:, 4:].sum(1)[:, None]
    box_errors = (errors[:, :2] + errors[:, 2:4]) / expected[:, 2:4].clip(min=1)
    return (errors[:, 4:].sum() + (box_errors * weights).sum()) / weights.sum().clip(min=1)
