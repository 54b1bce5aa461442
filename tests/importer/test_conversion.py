"""An imported detector computes what its file does, and a file that cannot be imported is refused by name."""

import os
import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import TensorProto, helper
from torch import nn
from torch.nn import functional as F

from archsearch import InputError
from archsearch.export.onnx_exporter import export_onnx
from archsearch.export.precision import convert_fp16
from archsearch.importer.catalog import load_entry
from archsearch.importer.conversion import convert_detector
from archsearch.importer.sources import load_model_source
from archsearch.models.detector import Detector, restore_batch_norm
from archsearch.space.families import DETECTOR_FILES
from archsearch.training.pretrained_detector import adapt_classes, create_source_detector

from onnx_detectors import write_detector


def import_detector(path):
    return create_source_detector(load_model_source(path).detector)


def create_images(*shape):
    return torch.rand(*shape, generator=torch.Generator().manual_seed(1))


@pytest.mark.parametrize(
    "export_options",
    [
        {"opset_version": 11, "keep_initializers_as_inputs": True},
        {"opset_version": 19, "do_constant_folding": False},
        {"dynamic_axes": {"images": {0: "batch", 2: "height", 3: "width"}}},
    ],
)
@pytest.mark.parametrize("layout", ["distribution", "distance", "offset"])
def test_the_output_equals_that_of_the_source_at_another_size(tmp_path, layout, export_options):
    source, images = write_detector(tmp_path / "a.onnx", layout, **export_options), create_images(2, 3, 160, 128)
    expected = source(images.flip(1) * 255 if layout == "offset" else images)
    torch.testing.assert_close(import_detector(tmp_path / "a.onnx")(images), expected, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(("layout", "class_count"), [("offset", 1), ("distance", 4), ("distribution", 64)])
def test_classes_are_told_from_boxes_and_objectness_of_the_same_channel_count(tmp_path, layout, class_count):
    source = write_detector(tmp_path / "a.onnx", layout, [f"c{index}" for index in range(class_count)])
    images = create_images(1, 3, 64, 96)
    expected = source(images.flip(1) * 255 if layout == "offset" else images)
    torch.testing.assert_close(import_detector(tmp_path / "a.onnx")(images), expected, atol=2e-3, rtol=1e-3)


def test_a_file_in_fp16_is_imported(tmp_path):
    source, images = write_detector(tmp_path / "a.onnx", "distance"), create_images(1, 3, 64, 96)
    onnx.save(convert_fp16(onnx.load(tmp_path / "a.onnx")), tmp_path / "half.onnx")
    torch.testing.assert_close(import_detector(tmp_path / "half.onnx")(images), source(images), atol=0.3, rtol=0.02)


def test_restoring_batch_norm_makes_training_mode_compute_the_files_function(tmp_path):
    source, images = write_detector(tmp_path / "a.onnx"), create_images(16, 3, 128, 128) ** 2
    restore_batch_norm(detector := import_detector(tmp_path / "a.onnx"), images)
    torch.testing.assert_close(detector.eval()(images), source(images), atol=2e-3, rtol=1e-3)
    torch.testing.assert_close(detector.train()(images), source(images), atol=0.1, rtol=1e-2)


def test_boxes_and_the_scores_of_classes_with_matching_names_are_kept(tmp_path):
    source, images = write_detector(tmp_path / "a.onnx"), create_images(1, 3, 64, 96)
    architecture, imported = load_model_source(tmp_path / "a.onnx")
    (detector := Detector(architecture, 3)).load_state_dict(adapt_classes(imported, ["dog", "crab", "urchin"], 0))
    actual, expected = detector.eval()(images), source(images)
    torch.testing.assert_close(actual[:, [0, 1, 2, 3, 4, 6]], expected[:, [0, 1, 2, 3, 6, 5]], atol=2e-3, rtol=1e-3)
    assert actual[:, 5].max() < 0.1


def test_an_input_that_is_no_multiple_of_an_upsampled_stride_is_cropped_to_fit(tmp_path):
    write_detector(tmp_path / "a.onnx")
    assert import_detector(tmp_path / "a.onnx")(create_images(1, 3, 72, 88)).shape == (1, 7, 9 * 11 + 5 * 6)


def test_the_exported_file_has_no_channel_shuffle(tmp_path):
    write_detector(tmp_path / "a.onnx", "distance")
    model = export_onnx(import_detector(tmp_path / "a.onnx"), "abc", create_images(1, 3, 64, 64).numpy())
    assert not [node for node in model.graph.node if node.op_type == "Transpose" and len(node.attribute[0].ints) == 5]


def compute_convolution_outputs(path, images):
    model = onnx.load(path)
    names = [node.output[0] for node in model.graph.node if node.op_type == "Conv"]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(names, {session.get_inputs()[0].name: np.float32(images)})


def assert_predictions_match(detector, images, source_outputs):
    """Each prediction convolution equals the first or the last channels of a convolution in the source file."""
    outputs = detector.compute_feature_maps(images)
    for layer in (layer for layer in detector.graph.layers if layer.name.startswith("predict")):
        for convolution, name in zip(detector.get_submodule(layer.name).children(), layer.inputs, strict=True):
            actual = convolution(outputs[name]).detach().numpy()
            count = actual.shape[1]
            parts = [part for each in source_outputs for part in (each[:, :count], each[:, -count:])]
            assert min(np.abs(actual - part).max() for part in parts if part.shape == actual.shape) < 2e-3, layer.name


@pytest.mark.parametrize("family", DETECTOR_FILES)
def test_a_built_in_detector_equals_onnxruntime_on_its_file(published_weights, family):
    entry, imported = load_entry(DETECTOR_FILES[family]), load_model_source(family).detector
    images, normalization = F.interpolate(create_images(1, 3, 26, 26), imported.size), entry.normalization
    pixels = 255 * (images.flip(1) if normalization.channels == "bgr" else images).numpy()
    inputs = (pixels - np.reshape(normalization.mean, (3, 1, 1))) / np.reshape(normalization.std, (3, 1, 1))
    restore_batch_norm(detector := create_source_detector(imported), create_images(2, 3, 128, 128))
    assert_predictions_match(detector, images, compute_convolution_outputs(published_weights / entry.file, inputs))


@pytest.mark.parametrize("family", DETECTOR_FILES)
def test_the_normalization_of_a_published_layout_is_inferred(published_weights, family):
    expected, path = load_model_source(family).detector, published_weights / load_entry(DETECTOR_FILES[family]).file
    actual = convert_detector(path.read_bytes(), path)
    assert actual.network.model_copy(update={"license": "Apache-2.0"}) == expected.network
    np.testing.assert_array_equal(actual.weights["stem.conv.weight"], expected.weights["stem.conv.weight"])


@pytest.mark.parametrize("name", ["yolo11n", "yolo26n"])
def test_a_yolo_equals_onnxruntime_on_its_file(yolo_directory, name):
    path, images = yolo_directory / f"{name}.onnx", F.interpolate(create_images(1, 3, 26, 26), (640, 640))
    assert_predictions_match(detector := import_detector(path), images, compute_convolution_outputs(path, images))
    [expected] = onnxruntime.InferenceSession(path).run(None, {"images": images.numpy()})
    actual = detector(images).detach().numpy()
    if name == "yolo11n":
        np.testing.assert_allclose(actual, expected, atol=0.05)
    else:  # its rows are the best detections: left, top, right, bottom, score and class
        best = actual[0, :, actual[0, 4:].max(0).argmax()]
        corners = [*(best[:2] - best[2:4] / 2), *(best[:2] + best[2:4] / 2)]
        np.testing.assert_allclose([*corners, best[4:].max(), best[4:].argmax()], expected[0, 0], atol=0.05)


@pytest.mark.parametrize(
    ("extra_layer", "message"),
    [
        (nn.ELU(), "the operator Elu is not supported"),
        (nn.InstanceNorm2d(16), "the operator InstanceNormalization"),
        (nn.ConvTranspose2d(16, 16, 1), "the operator ConvTranspose"),
        (nn.Conv2d(16, 16, 3, padding=2, dilation=2), "Conv is not supported with dilations"),
        (nn.LeakyReLU(0.2), "the result of Sigmoid, Mul, LeakyRelu, which is not supported"),
    ],
)
def test_an_unsupported_operator_is_named(tmp_path, extra_layer, message):
    write_detector(tmp_path / "a.onnx", extra_layer=extra_layer)
    with pytest.raises(InputError, match=rf"a\.onnx: .*{message}"):
        load_model_source(tmp_path / "a.onnx")


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (nn.Sequential(nn.Conv2d(3, 8, 3, 8, 1), nn.ReLU(), nn.Conv2d(8, 255, 1), nn.Sigmoid()), "255 channels"),
        (nn.Sequential(nn.Conv2d(3, 8, 3), nn.Flatten(), nn.LazyLinear(10)), r"8 channels \(3×3\)"),
        (nn.ReLU(), "no prediction convolutions"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_an_unsupported_head_layout_is_described(tmp_path, module, message):
    module(images := torch.zeros(1, 3, 32, 32))
    torch.onnx.export(module, (images,), tmp_path / "a.onnx", dynamo=False)
    with pytest.raises(InputError, match=f"a head layout with .*{message}"):
        load_model_source(tmp_path / "a.onnx")


@pytest.mark.parametrize(("metadata", "message"), [({"task": "obb"}, 'the task "obb"'), ({}, "a further output")])
def test_the_angle_of_a_rotated_box_is_not_taken_for_a_score(tmp_path, metadata, message):
    write_detector(path := tmp_path / "a.onnx")
    model = onnx.load(path)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((1, 32, 1, 1), np.float32), "angle weight"))
    for index, node in enumerate([node for node in model.graph.node if node.name.startswith("/boxes")]):
        model.graph.node.append(helper.make_node("Conv", [node.input[0], "angle weight"], [f"logit {index}"]))
        model.graph.node.append(helper.make_node("Sigmoid", [f"logit {index}"], [f"angle {index}"]))
        model.graph.output.add(name=f"angle {index}")
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    with pytest.raises(InputError, match=message):
        load_model_source(path)


def test_a_channels_last_input_is_refused(tmp_path):
    values = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 64, 64, 3]) for name in "xy"]
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "", values[:1], values[1:])
    onnx.save(helper.make_model(graph), tmp_path / "a.onnx")
    with pytest.raises(InputError, match="the input layout 1×64×64×3 is not supported"):
        load_model_source(tmp_path / "a.onnx")


def test_an_external_data_file_is_named_and_not_opened(tmp_path):
    write_detector(path := tmp_path / "a.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights.data")
    (tmp_path / "weights.data").unlink()
    with pytest.raises(InputError, match=r'external-data file "weights\.data"'):
        load_model_source(path)


def test_a_custom_operator_is_named(tmp_path):
    write_detector(path := tmp_path / "a.onnx")
    model = onnx.load(path)
    model.graph.node.append(helper.make_node("EfficientNMS_TRT", [model.graph.output[0].name], ["n"], domain="TRT"))
    onnx.save(model, path)
    with pytest.raises(InputError, match="the operator EfficientNMS_TRT is not supported"):
        load_model_source(path)


def test_neither_a_pickle_nor_the_class_names_are_executed(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "executed"),)

    (tmp_path / "pickle.onnx").write_bytes(pickle.dumps(Payload()))
    with pytest.raises(InputError, match="is not an ONNX file"):
        load_model_source(tmp_path / "pickle.onnx")
    write_detector(path := tmp_path / "a.onnx")
    helper.set_model_props(model := onnx.load(path), {"names": f"__import__('os').mkdir('{tmp_path}/executed')"})
    onnx.save(model, path)
    assert load_model_source(path).detector.classes == ("class 0", "class 1", "class 2")
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize("seed", range(12))
def test_a_corrupted_graph_is_imported_or_refused_with_a_message(tmp_path, seed):
    write_detector(path := tmp_path / "a.onnx")
    model, rng = onnx.load(path), np.random.default_rng(seed)
    nodes = [node for node in model.graph.node if node.op_type != "Constant"]
    for index in rng.integers(1, len(nodes), 2):
        nodes[index].input[0] = nodes[rng.integers(max(0, index - 6), index)].output[0]
    onnx.save(model, path)
    try:
        detector = import_detector(path)
    except InputError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert detector(create_images(1, 3, 64, 96)).shape[:2] == (1, 7)
