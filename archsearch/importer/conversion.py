"""From the bytes of an ONNX detector to a `Network` and weights that compute the same function."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pydantic

from archsearch.errors import InputError
from archsearch.importer.catalog import DetectorEntry, Normalization
from archsearch.importer.graph_reader import Convolution, GraphReader
from archsearch.importer.layer_table import UnsupportedError
from archsearch.importer.onnx_file import get_input_size, parse_class_names, parse_onnx
from archsearch.importer.predictions import LevelPredictions, describe_head, find_predictions
from archsearch.space.network import (
    INPUT_LAYER,
    Network,
    NetworkHead,
    NetworkLayer,
    NetworkLevel,
    compute_strides,
    find_ancestors,
)

_FILTER_NORM = 0.7  # before BatchNorm, the effective learning rate is inverse to it, so all filters get the same
_MIN_FILTER_NORM = 1e-6  # below it, a filter is dead, and its products would be subnormal numbers
_BATCH_NORM_EPSILON = 1e-5
_UNKNOWN_LICENSE = "not stated in its file"
_IMAGENET_MEAN, _IMAGENET_STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


@dataclass(frozen=True)
class ImportedDetector:
    network: Network
    weights: Mapping[str, np.ndarray]  # by their names in a `Detector`
    classes: tuple[str, ...]  # numbers, if the file has no names
    size: tuple[int, int]  # the file's input height and width

    @property
    def training_network(self) -> Network:
        """An objectness branch speeds up learning new classes, but PicoDet's alignment branch slows it down."""
        return self.network if self.network.head.score_exponent == 1 else self.network.remove_quality()


@lru_cache(maxsize=8)
def convert_detector(content: bytes, source: object, entry: DetectorEntry | None = None) -> ImportedDetector:
    """Errors name `source`. Without an `entry`, the input normalization is that of the layout's makers."""
    model = parse_onnx(content, source)
    reader, metadata = GraphReader(model), {each.key: each.value for each in model.metadata_props}
    if (task := metadata.get("task", "detect")) != "detect":
        raise InputError(f'{source}: the head layout of the task "{task:.40}" is not supported; give a box detector')
    predictions, operators = _read_predictions(reader, source), {node.op_type for node in model.graph.node}
    # NanoDet is the one detector with a single output that leaves its distributions undecoded.
    is_nanodet = len(model.graph.output) == 1 and "Softmax" not in operators
    head = describe_head(predictions, is_point_centered=not is_nanodet)
    if head.score_exponent != 1 and not operators & {"Sqrt", "Pow"}:  # such as the angle of a rotated box
        raise InputError(f"{source}: a head layout with a further output beside boxes and classes is not supported")
    normalization = entry.normalization if entry else _infer_normalization(head)
    levels = [level.to_level(stride) for stride, level in predictions.items()]
    layers, levels, names = _simplify_layers(reader.table.layers, levels)
    convolutions = {new: reader.convolutions[old] for old, new in names.items() if old in reader.convolutions}
    mean, std = _fold_normalization(normalization, layers, convolutions, source)
    license_name = entry.license if entry else " ".join(metadata.get("license", "").split())[:200] or _UNKNOWN_LICENSE
    network = Network(license=license_name, mean=mean, std=std, head=head, levels=levels, layers=layers)
    class_count = next(iter(predictions.values())).classes.channel_count
    classes = (entry and entry.class_names) or parse_class_names(metadata)
    return ImportedDetector(
        network,
        _create_weights(network, convolutions, predictions),
        classes if len(classes) == class_count else tuple(f"class {index}" for index in range(class_count)),
        get_input_size(model.graph),
    )


def _read_predictions(reader: GraphReader, source: object) -> dict[int, LevelPredictions]:
    remedy = "use a convolutional, anchor-free detector in floating point, such as YOLOv8, YOLO11, YOLOX or PicoDet"
    try:
        reader.read_nodes()
    except UnsupportedError as error:
        raise InputError(f"{source}: the operator {error}; {remedy}") from None
    except pydantic.ValidationError as error:
        detail = error.errors()[0]
        raise InputError(f"{source}: a layer's {detail['loc'][0]} is {detail['input']}: {detail['msg']}") from None
    try:
        return find_predictions(reader)
    except UnsupportedError as error:
        raise InputError(f"{source}: a head layout with {error} is not supported; {remedy}") from None


def _infer_normalization(head: NetworkHead) -> Normalization:
    if head.box_encoding == "offset":  # YOLOX
        return Normalization(channels="bgr", std=(1, 1, 1))
    if head.point_offset == 0:  # NanoDet
        return Normalization(channels="bgr", mean=_IMAGENET_MEAN[::-1], std=_IMAGENET_STD[::-1])
    if head.box_encoding == "distribution" and head.bins < 16:  # PicoDet
        return Normalization(mean=_IMAGENET_MEAN, std=_IMAGENET_STD)
    return Normalization()


def _simplify_layers(
    layers: Sequence[NetworkLayer], levels: Sequence[NetworkLevel]
) -> tuple[list[NetworkLayer], list[NetworkLevel], dict[str, str]]:
    """Drop unused layers, merge activations into their convolutions, add BatchNorm, and name the backbone's layers.

    Also return the new names by old name.
    """
    head_inputs = [name for level in levels for name in level.inputs]
    used_names, strides = find_ancestors(layers, head_inputs), compute_strides(layers)
    layers = [layer for layer in layers if layer.name in used_names]
    use_counts = Counter([*head_inputs, *(name for layer in layers for name in layer.inputs)])
    # The backbone ends where the feature pyramid first upsamples.
    upsampled = next((layer.inputs for layer in layers if layer.operator in ("nearest", "bilinear")), head_inputs[-1:])
    backbone_names = find_ancestors(layers, upsampled)
    names, result = {INPUT_LAYER: INPUT_LAYER}, dict[str, NetworkLayer]()
    for layer in layers:
        producer = result.get(names[layer.inputs[0]])
        is_only_consumer = layer.operator == "activation" and use_counts[layer.inputs[0]] == 1
        if is_only_consumer and producer and producer.operator == "conv" and not producer.activation:
            names[layer.name] = producer.name
            result[producer.name] = producer.model_copy(update={"activation": layer.activation})
            continue
        prefix = "stage" if layer.name in backbone_names else "neck"
        names[layer.name] = name = f"{prefix}{len(result)}" if result else "stem"
        has_norm = layer.operator == "conv" and strides[layer.name] > 0
        inputs = tuple(names[each] for each in layer.inputs)
        result[name] = layer.model_copy(update={"name": name, "inputs": inputs, "norm": has_norm})
    renamed_levels = [
        level.model_copy(update={key: names[name] for key, name in level if isinstance(name, str)}) for level in levels
    ]
    return list(result.values()), renamed_levels, names


def _fold_normalization(
    normalization: Normalization, layers: Sequence[NetworkLayer], convolutions: dict[str, Convolution], source: object
) -> tuple[list[float], list[float]]:
    """Make the first convolutions read RGB, and return the mean and std for RGB in [0, 1].

    A zero mean leaves the padding unchanged, so the convolutions then absorb the std too.
    """
    order = slice(None, None, -1 if normalization.channels == "bgr" else 1)
    mean, std = (np.array(values)[order] / 255 for values in (normalization.mean, normalization.std))
    folded_std = np.ones(3) if mean.any() else std
    for layer in (layer for layer in layers if INPUT_LAYER in layer.inputs):
        if layer.operator != "conv" or layer.groups > 1:
            raise InputError(f"{source}: its input layout is not supported: a convolution must read the image first")
        weight, bias = convolutions[layer.name]
        convolutions[layer.name] = Convolution(weight[:, order] / folded_std[:, None, None], bias)
    return mean.round(6).tolist(), (std / folded_std).round(6).tolist()


def _create_weights(
    network: Network, convolutions: Mapping[str, Convolution], predictions: Mapping[int, LevelPredictions]
) -> dict[str, np.ndarray]:
    """Each BatchNorm has unit statistics, and undoes the rescaling of its filters."""
    unnormalized = {
        f"predict{stride}.{role}": prediction.convolution
        for stride, level in predictions.items()
        for role, prediction in level._asdict().items()
        if prediction
    }
    weights: dict[str, np.ndarray] = {}
    for layer in network.layers:
        if layer.norm:
            weight, bias = convolutions[layer.name]
            norms = np.linalg.norm(weight.reshape(len(weight), -1), axis=1)
            scales = np.where(norms > _MIN_FILTER_NORM, _FILTER_NORM / norms.clip(_MIN_FILTER_NORM), 0)
            tensors = {
                "conv.weight": weight * scales[:, None, None, None],
                "norm.weight": norms / _FILTER_NORM * (scales > 0),
                "norm.bias": bias,
                "norm.running_mean": np.zeros_like(bias),
                "norm.running_var": np.full_like(bias, 1 - _BATCH_NORM_EPSILON),
            }
            weights |= {f"{layer.name}.{key}": tensor for key, tensor in tensors.items()}
        elif layer.operator == "conv":
            unnormalized[layer.name] = convolutions[layer.name]
    for name, (weight, bias) in unnormalized.items():
        weights |= {f"{name}.conv.weight": weight, f"{name}.conv.bias": bias}
    return {name: np.array(tensor, np.float32, order="C") for name, tensor in weights.items()}
