"""The exporter for onnxruntime's CPU kernels."""

from dataclasses import replace

import onnx

from archsearch.export.exporters.interface import Exporter, ModelFiles
from archsearch.export.mish import use_exp_mish
from archsearch.export.quantization import CPU_SCHEME
from archsearch.schemas.deployment import Precision, get_onnx_file_name


def _convert_model(model: onnx.ModelProto, precision: Precision) -> ModelFiles:
    return {get_onnx_file_name(precision): use_exp_mish(model).SerializeToString()}


# An imported detector's first layers have few channels, so they are both slower and far less accurate in INT8.
EXPORTER = Exporter(_convert_model, replace(CPU_SCHEME, float_layers=frozenset({"stem"}), leading_float_count=9))
