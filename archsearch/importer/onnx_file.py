"""Reading an untrusted ONNX file into a graph with a static input, fp32 tensors and folded constants."""

import ast
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import AttributeProto, TensorProto, numpy_helper

from archsearch.errors import InputError
from archsearch.utils import limits

_DEFAULT_SIDE = 416  # pixels
_GRAPH_ATTRIBUTES = (AttributeProto.GRAPH, AttributeProto.GRAPHS, AttributeProto.SPARSE_TENSOR)


def parse_onnx(content: bytes, source: object) -> onnx.ModelProto:
    """Return the model with one input of (1, 3, H, W). Errors name `source`. No other file is ever opened."""
    try:
        model = onnx.load_from_string(content)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.node:
        raise InputError(f"{source}: is not an ONNX file; export the detector to ONNX first")
    _require_self_contained(model, source)
    _set_static_input(model.graph, _get_default_size(model), source)
    _convert_to_fp32(model.graph)
    return _fold_constants(model, source)


def get_input_size(graph: onnx.GraphProto) -> tuple[int, int]:
    _, _, height, width = (dimension.dim_value for dimension in graph.input[0].type.tensor_type.shape.dim)
    return height, width


def parse_class_names(metadata: Mapping[str, str]) -> tuple[str, ...]:
    """Return the names in the `names` entry, which is a Python literal of a list or a dict; or () without one."""
    with suppress(KeyError, ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        names = ast.literal_eval(metadata["names"])
        return tuple(map(str, names.values() if isinstance(names, dict) else names))
    return ()


def _get_default_size(model: onnx.ModelProto) -> tuple[int, int]:
    """Return the height and width for a dynamic input: those of the `imgsz` metadata, if there is a valid one."""
    text = next((entry.value for entry in model.metadata_props if entry.key == "imgsz"), "")
    sides = [int(side) for side in re.findall(r"\d{1,5}", text[:40])]
    is_valid = len(sides) == 2 and all(64 <= side <= limits.MAX_INPUT_SIDE for side in sides)
    return (sides[0], sides[1]) if is_valid else (_DEFAULT_SIDE, _DEFAULT_SIDE)


def _iterate_tensors(graph: onnx.GraphProto) -> Iterator[TensorProto]:
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        yield from [attribute.t] if attribute.HasField("t") else attribute.tensors


def _require_self_contained(model: onnx.ModelProto, source: object) -> None:
    for tensor in _iterate_tensors(model.graph):
        if tensor.data_location == TensorProto.EXTERNAL:
            location = next((entry.value for entry in tensor.external_data if entry.key == "location"), "")
            raise InputError(
                f'{source}: keeps its weights in the external-data file "{location}", which is not read; '
                "save it as one file, with onnx.save(onnx.load(PATH), NEW_PATH)"
            )
    for node in model.graph.node:
        if node.domain not in ("", "ai.onnx") or any(each.type in _GRAPH_ATTRIBUTES for each in node.attribute):
            raise InputError(
                f"{source}: the operator {node.op_type} is not supported; "
                "export the network alone, without NMS, control flow or custom operators"
            )
    if model.graph.sparse_initializer:
        raise InputError(f"{source}: sparse initializers are not supported; export it with dense weights")


def _set_static_input(graph: onnx.GraphProto, default_size: tuple[int, int], source: object) -> None:
    """Initializers that are also listed as inputs would not be constants. Stored shapes may be of another input."""
    initializer_names = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in initializer_names]
    shapes = [[dimension.dim_value for dimension in value.type.tensor_type.shape.dim] for value in inputs]
    if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][1] != 3:
        layouts = ", ".join("×".join(str(max(0, length) or "?") for length in shape) for shape in shapes)
        raise InputError(
            f"{source}: the input layout {layouts} is not supported; export it with one input of N×3×H×W, "
            "without post-processing"
        )
    batch_size, _, *size = shapes[0]
    if batch_size > 1 or max(size) > limits.MAX_INPUT_SIDE:
        raise InputError(
            f"{source}: the input layout {'×'.join(map(str, shapes[0]))} is not supported; export it with a batch "
            f"size of 1 or a dynamic one, and at most {limits.MAX_INPUT_SIDE} pixels a side"
        )
    shape = [1, 3, *(side if side > 0 else default for side, default in zip(size, default_size, strict=True))]
    image = onnx.helper.make_tensor_value_info(inputs[0].name, TensorProto.FLOAT, shape)
    del graph.input[:], graph.value_info[:]
    graph.input.append(image)
    for output in graph.output:
        output.ClearField("type")


def _convert_to_fp32(graph: onnx.GraphProto) -> None:
    for tensor in _iterate_tensors(graph):
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for attribute in (attribute for node in graph.node if node.op_type == "Cast" for attribute in node.attribute):
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT


def _fold_constants(model: onnx.ModelProto, source: object) -> onnx.ModelProto:
    """onnxruntime's basic level folds shapes and BatchNorm, removes identities, and adds no operator of its own."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    model.ir_version = max(4, model.ir_version)  # before 4, every initializer must also be an input
    with tempfile.TemporaryDirectory() as directory:
        options.optimized_model_filepath = path = str(Path(directory, "model.onnx"))
        try:
            onnxruntime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # its errors have no common base
            raise InputError(f"{source}: is not a valid ONNX model ({error!s:.300})") from None
        return onnx.load(path, load_external_data=False)
