"""The exporter for OpenVINO, which writes its IR: a graph in XML, and a weights file."""

import copy
import tempfile
from math import isclose
from pathlib import Path

import onnx

from archsearch.export.exporters.interface import Exporter, ModelFiles
from archsearch.export.quantization import CPU_SCHEME
from archsearch.schemas.deployment import Precision

_HARDSWISH_OPSET = 14


def _fuse_hardswish(model: onnx.ModelProto) -> onnx.ModelProto:
    """Opset 13 spells it `x · HardSigmoid(x)`, which OpenVINO does not fuse into a convolution."""
    model = copy.deepcopy(model)
    gates = {node.output[0]: node for node in model.graph.node if _is_hardswish_gate(node)}
    for node in model.graph.node:
        if node.op_type == "Mul" and (gate := gates.get(node.input[1])) and gate.input[0] == node.input[0]:
            node.op_type, model.opset_import[0].version = "HardSwish", _HARDSWISH_OPSET
            del node.input[1]  # OpenVINO drops the unused gate
    return model


def _is_hardswish_gate(node: onnx.NodeProto) -> bool:
    attributes = {"alpha": 0.2, "beta": 0.5} | {attribute.name: attribute.f for attribute in node.attribute}
    return (
        node.op_type == "HardSigmoid"
        and isclose(attributes["alpha"], 1 / 6, rel_tol=1e-5)
        and attributes["beta"] == 0.5
    )


def _convert_model(model: onnx.ModelProto, precision: Precision) -> ModelFiles:
    import openvino

    with tempfile.TemporaryDirectory() as directory:
        converted = openvino.Core().read_model(_fuse_hardswish(model).SerializeToString())
        openvino.save_model(converted, Path(directory, "model.xml"), compress_to_fp16=precision == "fp16")
        return {name: Path(directory, name).read_bytes() for name in ("model.xml", "model.bin")}


EXPORTER = Exporter(_convert_model, CPU_SCHEME, ("openvino",))
