"""ONNX export, with operators that TensorRT 8.2 supports and the output layout that YOLO tools decode."""

import copy
import io
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import onnx
import torch

from archsearch.errors import ExportError, InputError
from archsearch.inference.engines import INPUT_NAME, OUTPUT_NAME, create_onnxruntime_engine
from archsearch.models.blocks.conv import ConvUnit
from archsearch.models.detector import Detector
from archsearch.models.untrained import create_untrained_detector
from archsearch.space.architecture import Architecture
from archsearch.space.families import TIMM_PREFIX

OPSET = 13
# The operators in onnx-tensorrt 8.2-GA's docs/operators.md that our blocks and timm's backbones use.
# fmt: off
SUPPORTED_OPERATORS = frozenset({
    "Add", "AveragePool", "BatchNormalization", "Cast", "Ceil", "Clip", "Concat", "Constant", "Conv",
    "Div", "Elu", "Erf", "Exp", "Expand", "Flatten", "Floor", "Gather", "Gemm", "GlobalAveragePool", "HardSigmoid",
    "Identity", "LeakyRelu", "MatMul", "MaxPool", "Mul", "Neg", "Pad", "Pow", "PRelu", "ReduceL2", "ReduceMax",
    "ReduceMean", "ReduceSum", "Relu", "Reshape", "Resize", "Shape", "Sigmoid", "Slice", "Softmax", "Softplus", "Split",
    "Sqrt", "Squeeze", "Sub", "Tanh", "Transpose", "Unsqueeze",
})
# fmt: on


def export_onnx(detector: Detector, classes: Sequence[str], example: np.ndarray) -> onnx.ModelProto:
    """Raise ExportError unless onnxruntime reproduces the torch output on `example`: (1, 3, H, W), in [0, 1]."""
    with torch.no_grad():
        expected = copy.deepcopy(detector).cpu().eval()(torch.from_numpy(example)).numpy()
    if not np.isfinite(expected).all():
        raise ExportError("the trained model's output is not finite, so it is not exported")
    model = _convert_to_onnx(detector, classes)
    actual = create_onnxruntime_engine([model.SerializeToString()], "fp32", None)(example)
    if not (
        np.allclose(actual[:, :4], expected[:, :4], rtol=2e-3, atol=0.25)  # boxes, in input pixels
        and np.allclose(actual[:, 4:], expected[:, 4:], rtol=0, atol=2e-3)  # class scores
    ):
        raise ExportError(f"onnxruntime and torch disagree, by up to {np.abs(actual - expected).max():.3g}")
    return model


def export_untrained_onnx(architecture: Architecture, class_count: int) -> bytes:
    names = [f"class {number}" for number in range(class_count)]
    return _convert_to_onnx(create_untrained_detector(architecture, class_count), names).SerializeToString()


def require_exportable(architectures: Iterable[Architecture]) -> None:
    """Export one architecture per timm family, to raise InputError before training. Built-in blocks always export."""
    by_family = {
        architecture.family: architecture
        for architecture in architectures
        if architecture.family.startswith(TIMM_PREFIX)
    }
    for family, architecture in by_family.items():
        try:
            export_untrained_onnx(architecture, 1)
        except (ExportError, RuntimeError, AssertionError) as error:
            raise InputError(f"backbone.family: {family} cannot be exported for TensorRT 8.2: {error!s:.200}") from None


def fold_batch_norms(detector: Detector) -> Detector:
    """Return a CPU copy with BatchNorm folded into the convolutions."""
    detector = copy.deepcopy(detector).cpu().eval().requires_grad_(False)
    for unit in [module for module in detector.modules() if isinstance(module, ConvUnit)]:
        unit.fold_batch_norm()
    return detector


def _convert_to_onnx(detector: Detector, classes: Sequence[str]) -> onnx.ModelProto:
    detector, output_shapes = fold_batch_norms(detector), []
    detector.register_forward_hook(lambda module, inputs, output: output_shapes.append(list(map(int, output.shape))))
    images, file = torch.zeros(1, 3, *detector.architecture.size), io.BytesIO()
    # The TorchScript exporter writes opset 13 itself; the dynamo exporter converts from 18, which can fail.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            detector,
            (images,),
            file,  # type: ignore[arg-type]
            input_names=[INPUT_NAME],
            output_names=[OUTPUT_NAME],
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    inline_shared_weights(model.graph)
    for dimension, length in zip(model.graph.output[0].type.tensor_type.shape.dim, output_shapes[0], strict=True):
        dimension.dim_value = length
    metadata = {
        "names": dict(enumerate(classes)),
        "imgsz": list(detector.architecture.size),
        "stride": detector.architecture.levels[-1],
        "task": "detect",
        "batch": 1,
        "high_bit_depth": "stretch",
    }
    if network := detector.architecture.network:
        metadata["license"] = network.license
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    _require_supported_operators(model)
    return model


def inline_shared_weights(graph: onnx.GraphProto) -> None:
    """The exporter stores equal weights once, behind Identity nodes, but TensorRT requires initializers."""
    weights = {tensor.name: tensor for tensor in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "Identity" and node.input[0] in weights]:
        graph.initializer.append(weights[node.input[0]])
        graph.initializer[-1].name = node.output[0]
        graph.node.remove(node)


def _require_supported_operators(model: onnx.ModelProto) -> None:
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    unsupported = {node.op_type for node in model.graph.node} - SUPPORTED_OPERATORS
    if opsets != {"": OPSET} or unsupported:
        raise ExportError(f"the ONNX file has the opsets {opsets} and the unsupported operators {sorted(unsupported)}")
