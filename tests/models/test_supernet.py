import random

import cv2
import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import timm
import torch

from archsearch.errors import WeightsUnavailableError
from archsearch.export.onnx_exporter import export_onnx
from archsearch.models.blocks.preprocessing import APM
from archsearch.models.detector import recalibrate_batch_norm
from archsearch.models.graph import OUTPUT_LAYER
from archsearch.models.pretrained import load_imagenet_model
from archsearch.models.supernet import Supernet
from archsearch.space.architecture import Architecture
from archsearch.space.families import FAMILIES
from archsearch.space.search_space import load_architecture, load_space
from archsearch.training.policy import load_imagenet_weights

CPU, NO_FROZEN_LAYERS = torch.device("cpu"), frozenset()
INPUT_SIZE = (64, 96)
DEFAULT_SPACE = load_space("underwater").with_networks({})


def select_covering_architectures(space):
    """Greedily select architectures that cover every option, except the numeric options of the papers' spaces."""
    rng, architectures = random.Random(0), []
    uncovered_options = {
        (choice.name, label)
        for choice in space.choices
        if choice.path != "size" and (space is DEFAULT_SPACE or not choice.is_numeric or choice.path == "head.anchors")
        for label in choice.labels
    }
    while uncovered_options:
        samples = [space.sample_architecture(rng) for _ in range(30)]
        architectures.append(max(samples, key=lambda sample: len(uncovered_options & space.get_labels(sample).items())))
        uncovered_options -= space.get_labels(architectures[-1]).items()
    return [architecture.with_size(INPUT_SIZE) for architecture in architectures]


def generate_architecture_params():
    """Yield the covering architectures. All but the first of each family and neck layout are marked slow."""
    seen_kinds = set()
    for space in (DEFAULT_SPACE, load_space("ulo"), load_space("yolov4_mbv2")):
        for architecture in select_covering_architectures(space):
            kind = f"{architecture.family}-{architecture.neck.layout}"
            yield pytest.param(architecture, id=kind, marks=[pytest.mark.slow] if kind in seen_kinds else [])
            seen_kinds.add(kind)


def generate_images(count):
    generator = torch.Generator().manual_seed(count)
    return torch.rand(count, 3, *INPUT_SIZE, generator=generator) * torch.rand(count, 3, 1, 1, generator=generator)


def set_neck_width(architecture, width):
    return architecture.model_copy(update={"neck": architecture.neck.model_copy(update={"width": width})})


def create_perturbed_supernet(architecture):
    """Return a supernet wider than `architecture`, with noise added so that no zero or identity weight hides a bug."""
    wider = set_neck_width(architecture, architecture.neck.width + 16)
    supernet = Supernet([wider, *DEFAULT_SPACE.covering_architectures], 3, CPU)
    supernet.extract_subnet(architecture)
    torch.manual_seed(0)
    for name, weight in supernet.weights.items():
        if name.endswith(("weight", "bias")):
            weight.add_(torch.randn_like(weight) * 0.05)
    return supernet


@pytest.fixture(scope="module", params=list(generate_architecture_params()))
def architecture(request):
    return request.param


@pytest.fixture(scope="module")
def shared_supernet(architecture):
    return create_perturbed_supernet(architecture)


@pytest.fixture
def supernet(shared_supernet):
    return shared_supernet.copy_to(CPU)


@pytest.mark.parametrize("training", [True, False])
def test_an_extracted_subnet_has_the_same_output_as_the_supernet(architecture, supernet, training):
    images = generate_images(4)
    expected = supernet.compute_feature_maps(architecture, images, NO_FROZEN_LAYERS, training=training)[OUTPUT_LAYER]
    torch.testing.assert_close(supernet.extract_subnet(architecture).train(training)(images), expected)
    assert (expected[0] - expected[1]).abs().max() > 0


def test_onnxruntime_and_opencv_outputs_match_torch(architecture, supernet):
    detector, images = supernet.extract_subnet(architecture), generate_images(16)
    recalibrate_batch_norm(detector, [[images]], NO_FROZEN_LAYERS)
    onnx_model, test_image = export_onnx(detector, "abc", images[:1].numpy()), images[1:2]
    session = onnxruntime.InferenceSession(onnx_model.SerializeToString())
    expected = detector(test_image).detach().numpy()
    actual = session.run(["output0"], {"images": test_image.numpy()})[0]
    np.testing.assert_allclose(actual, expected, rtol=5e-3, atol=5e-3)
    cell_count = sum(64 * 96 // stride**2 for stride in architecture.head.levels)
    assert expected.shape == (1, 7, cell_count * (architecture.head.anchors or 1))
    assert [entry.version for entry in onnx_model.opset_import] == [13]
    assert session.get_modelmeta().custom_metadata_map["names"] == "{0: 'a', 1: 'b', 2: 'c'}"

    opencv_network = cv2.dnn.readNetFromONNX(np.frombuffer(onnx_model.SerializeToString(), np.uint8))
    opencv_network.setInput(test_image.numpy())
    np.testing.assert_allclose(opencv_network.forward(), expected, rtol=5e-3, atol=5e-3)


def test_every_hidden_layer_outputs_a_multiple_of_eight_channels(architecture, supernet):
    outputs = supernet.extract_subnet(architecture).compute_feature_maps(generate_images(1))
    hidden_layers = [
        name for name in outputs if not name.startswith(("images", "apm", "normalise", "predict", "decode"))
    ]
    assert {outputs[name].shape[1] % 8 for name in hidden_layers} == {0}


def test_gradients_are_finite_for_a_single_black_image(architecture, supernet):
    outputs = supernet.compute_feature_maps(
        architecture, torch.zeros(1, 3, *INPUT_SIZE), NO_FROZEN_LAYERS, training=True
    )
    outputs[OUTPUT_LAYER].mean().backward()
    gradients = [weight.grad for weight in supernet.weights.values() if weight.requires_grad]
    assert gradients and all(gradient.isfinite().all() for gradient in gradients)


@pytest.mark.parametrize("family", [name for name, family in FAMILIES.items() if family.weights])
def test_a_full_backbone_matches_timm_up_to_a_channel_permutation(family, tmp_path):
    torch.manual_seed(0)
    timm_model = timm.create_model(FAMILIES[family].weights)
    for module in timm_model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            torch.nn.init.uniform_(module.weight, 0.5, 1.5)
            torch.nn.init.normal_(module.bias, std=0.2)
    timm_model(generate_images(8) * 4 - 2)
    architecture = Architecture(size=INPUT_SIZE, backbone={"family": family}, neck={"width": 8}, head={"width": 8})
    supernet = Supernet([architecture], 1, CPU)
    safetensors.torch.save_file(timm_model.state_dict(), tmp_path / f"{FAMILIES[family].weights}.safetensors")
    supernet.load_weights(load_imagenet_weights([family], tmp_path)[0][family])
    detector, images = supernet.extract_subnet(architecture), generate_images(2)
    outputs, timm_features = detector.compute_feature_maps(images), {}
    for stage in timm_model.blocks if family == "mobilenet_v2" else timm_model.blocks[:-1]:
        stage.register_forward_hook(lambda _, inputs, output: timm_features.update({64 // output.shape[2]: output}))
    mean, std = (torch.tensor(timm_model.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    timm_model.eval()((images - mean) / std)
    for stride in (4, 8, 16, 32):
        actual, expected = outputs[detector.graph.features[stride].layer], timm_features[stride]
        torch.testing.assert_close(actual.sort(1).values, expected.sort(1).values, rtol=1e-3, atol=1e-3)


def test_a_concatenated_input_is_sliced_per_channel_group():
    wide, name = load_architecture("plain"), "concat8.reduce.conv.weight"
    supernet = Supernet([wide], 1, CPU)
    supernet.extract_subnet(wide)
    supernet.weights[name][:] = torch.arange(128.0).view(1, -1, 1, 1)
    sliced = supernet.extract_subnet(set_neck_width(wide, 8)).state_dict()[name]
    assert sliced[0].flatten().tolist() == [start + offset for start in (0, 32, 64, 96) for offset in range(4)]


def test_concatenated_inputs_of_unequal_width_are_sliced_per_channel_group():
    wide = load_architecture("ulo_tiny")
    stages = (*wide.stages[:3], wide.stages[3].model_copy(update={"width": 8}), wide.stages[4])
    narrow = set_neck_width(wide, 16).model_copy(
        update={"backbone": wide.backbone.model_copy(update={"stages": stages})}
    )
    supernet, name = Supernet([wide], 1, CPU), "top_down16_0_ulo_stage3.body.0.primary.conv.weight"
    supernet.extract_subnet(wide)
    supernet.weights[name][:] = torch.arange(384.0).view(1, -1, 1, 1)
    g_ghost_channels = [start + offset for start in (0, 64, 128, 192) for offset in range(4)]
    upsampled_channels = [start + offset for start in (256, 320) for offset in range(8)]
    sliced = supernet.extract_subnet(narrow).state_dict()[name]
    assert sliced[0].flatten().tolist() == g_ghost_channels + upsampled_channels


def test_recalibrating_a_subnet_does_not_modify_the_supernet():
    architecture = load_architecture("plain")
    supernet = create_perturbed_supernet(architecture)
    expected = {name: weight.clone() for name, weight in supernet.weights.items()}
    recalibrate_batch_norm(supernet.extract_subnet(architecture), [[generate_images(4)]], NO_FROZEN_LAYERS)
    torch.testing.assert_close(supernet.weights, expected, rtol=0, atol=0)


def test_apm_is_initialized_to_the_identity():
    images = generate_images(2) + 0.01
    torch.testing.assert_close(APM()(images), images)


def test_weights_load_from_a_directory_but_not_from_a_pickle(tmp_path):
    weights, path = timm.create_model("ghostnet_100").state_dict(), tmp_path / "ghostnet_100.in1k.safetensors"
    path.write_bytes(safetensors.torch.save(weights))
    torch.testing.assert_close(load_imagenet_model("ghost", tmp_path).state_dict(), weights)
    torch.save(weights, path)
    with pytest.raises(WeightsUnavailableError, match="is not the model"):
        load_imagenet_model("ghost", tmp_path)


def test_a_tapered_neck_is_narrower_only_at_stride_8_and_shares_the_untapered_weights():
    tapered, plain = load_architecture("tapered"), load_architecture("plain")
    supernet = Supernet([plain], 1, CPU)
    narrow, wide = (supernet.extract_subnet(architecture).state_dict() for architecture in (tapered, plain))
    assert [len(narrow[f"head{stride}_0_dense3.conv.weight"]) for stride in (8, 16, 32)] == [32, 64, 64]
    channel_indices, name = [*range(16), *range(32, 48)], "head8_0_dense3.conv.weight"
    assert torch.equal(narrow[name], wide[name][channel_indices][:, channel_indices])
