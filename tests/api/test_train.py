"""`train`, and the bundle that it writes."""

import json
import subprocess
import sys
from math import inf

import cv2
import numpy as np
import pytest
import torch
import yaml

import archsearch
from archsearch import InputError
from archsearch.data.augmentation import BatchSampler
from archsearch.export.weights import load_detector
from archsearch.inference.model import to_input_tensor
from archsearch.models.untrained import create_untrained_detector
from archsearch.space.architecture import Architecture
from archsearch.space.search_space import load_architecture
from archsearch.training.phases import plan_phases
from archsearch.training.policy import TrainingPolicy

from formats import write_file

SMALL_ARCHITECTURE = {
    "size": "96x128",
    "apm": True,
    "backbone": {"family": "mobilenet_v4", "stages": [{"depth": 1, "width": 16}] * 3},
    "neck": {"width": 16, "fusion": "affm"},
    "head": {"levels": [8, 16], "anchors": 2},
}
FAKE_TENSORRT = """
import ctypes, onnxruntime, numpy as np
class Logger:
    WARNING = 2
    def __init__(self, level): pass
class Runtime:
    def __init__(self, logger): pass
    def deserialize_cuda_engine(self, content): return Engine(content)
class Engine:  # the interfaces of TensorRT 8.2's engine and execution context
    def __init__(self, content):
        self.session = onnxruntime.InferenceSession(content)
        self.shapes = {node.name: node.shape for node in self.session.get_inputs() + self.session.get_outputs()}
    def create_execution_context(self): return self
    def get_binding_shape(self, name): return self.shapes[name]
    def execute_v2(self, addresses):
        images, output = (
            np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_float)), shape)
            for address, shape in zip(addresses, self.shapes.values())
        )
        output[:] = self.session.run(None, {"images": images})[0]
        return True
class CudaRuntime:  # allocates its device buffers in host memory
    def __init__(self, path): self.buffers = []
    def cudaMalloc(self, pointer, size):
        self.buffers.append(ctypes.create_string_buffer(size.value))
        pointer._obj.value = ctypes.addressof(self.buffers[-1])
    def cudaMemcpy(self, target, source, size, kind):  # kind 1 is cudaMemcpyHostToDevice
        assert (target if kind == 1 else source).value in map(ctypes.addressof, self.buffers)
        ctypes.memmove(target, source, size)
ctypes.CDLL = CudaRuntime
"""


@pytest.fixture(scope="module")
def bundle(scenes, tmp_path_factory):
    """The directory of SMALL_ARCHITECTURE, trained for 16 epochs on three of the four classes."""
    project = tmp_path_factory.mktemp("train")
    path = write_file(project / "small.yaml", yaml.safe_dump(SMALL_ARCHITECTURE))
    archsearch.train(path, data=scenes, out=project / "model", epochs=16, pretrained=False, drop=["scallop"])
    return project / "model"


def test_a_bundle_records_its_sample_count_loss_curve_anchors_and_classes(bundle, scenes):
    card = json.loads((bundle / "model.json").read_text())
    assert (card["training_pictures"], len(card["losses"])) == (16 * 96, 50)
    assert card["losses"][-1] < 0.8 * card["losses"][0]
    assert len(load_architecture(bundle).head.anchor_sizes) == 4
    assert list(archsearch.evaluate(bundle, data=scenes).per_class) == ["urchin", "starfish", "holothurian"]


def test_each_preset_has_the_schedule_of_its_paper():
    def describe_phases(preset, epochs, image_count=640):
        phases = plan_phases(TrainingPolicy(True, 0, False, 0), preset, None, inf, epochs * image_count)
        return [
            (
                phase.frozen_backbone,
                phase.config.batch_size,
                phase.config.steps * phase.config.batch_size / image_count,
                phase.config.weight_decay,
                [phase.config.learning_rate * phase.config.get_lr_scale(progress) for progress in (0, 1 / 3, 1)],
            )
            for phase in phases
        ]

    assert describe_phases("ulo", 300) == [(False, 64, 300, 5e-4, pytest.approx([1e-3, 7.5e-4, 0]))]
    assert describe_phases("yolov4_mbv2", 200) == [(True, 32, 50, 5e-4, [1e-3] * 3), (False, 16, 150, 5e-4, [1e-4] * 3)]


@pytest.mark.parametrize(("options", "is_unchanged"), [({"freeze": 1}, True), ({"preset": "yolov4_mbv2"}, False)])
def test_backbone_weights_are_unchanged_only_if_frozen_throughout(bundle, scenes, tmp_path, options, is_unchanged):
    card = archsearch.train(bundle, data=scenes, out=tmp_path / "model", epochs=1, **options)
    before, after = load_detector(bundle, 3).state_dict(), load_detector(tmp_path / "model", 4).state_dict()
    assert all(torch.equal(before[name], after[name]) for name in before if name.startswith("stage2")) == is_unchanged
    assert not torch.equal(before["lateral2.conv.weight"], after["lateral2.conv.weight"])
    assert len(card.classes) == 4 and card.losses


def test_weight_transfer_preserves_the_outputs_of_shared_classes():
    source, target = (create_untrained_detector(Architecture(**SMALL_ARCHITECTURE), count) for count in (3, 2))
    target.transfer_weights(source, {0: 2})
    images = torch.rand(1, 3, 96, 128)
    torch.testing.assert_close(target(images)[:, :5], source(images)[:, [0, 1, 2, 3, 6]])


def test_only_matching_layers_are_copied_from_another_architecture():
    source, target = (
        create_untrained_detector(Architecture(**SMALL_ARCHITECTURE | {"head": {"levels": [8, 16], "width": width}}), 2)
        for width in (16, 24)
    )
    for weight in source.parameters():
        weight.data.fill_(7)
    target.copy_matching_layers(source)
    uncopied_layers = {name.split(".")[0] for name, weight in target.named_parameters() if (weight != 7).any()}
    assert uncopied_layers == {"head8_0_dense3", "head16_0_dense3", "predict8", "predict16"}


def test_a_randomly_initialized_backbone_cannot_be_frozen(scenes, tmp_path):
    with pytest.raises(InputError, match="starts from scratch"):
        archsearch.train("ulo_tiny", data=scenes, out=tmp_path / "model", freeze=0.5)


def test_predict_draws_apm_and_each_fusion_without_importing_torch(bundle, scenes, shell, tmp_path):
    arguments = ["predict", bundle, scenes / "test/images/0000.jpg", "--out", tmp_path, "--apm", "--fusions"]
    result = shell(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.returncode == 0 and "torch" not in result.stderr
    apm, fusions = (cv2.imread(str(tmp_path / kind / "0000.jpg")).astype(int) for kind in ("apm", "fusions"))
    assert (apm.shape[1], fusions.shape[1]) == (2 * 132, 4 * 132)  # a panel is 128 pixels wide, plus 2 on each side
    before, after = (panel[24:-2, 2:-2, ::-1] for panel in np.hsplit(apm, 2))
    input_tensor = torch.from_numpy(to_input_tensor(before.astype(np.uint8)))
    expected = load_detector(bundle, 3).apm(input_tensor).detach().clamp(0, 1)
    assert after.mean((0, 1)) == pytest.approx(255 * expected.mean((0, 2, 3)).numpy(), abs=3)
    assert np.abs(before - after).mean() > 3


def test_predict_rejects_the_apm_figure_of_a_model_without_apm(stored, tmp_path):
    with pytest.raises(InputError, match="has no apm; omit --apm"):
        archsearch.predict(stored / "run/models/best", stored / "data", out=tmp_path / "out", apm=True)


@pytest.mark.parametrize("model_name", ["model.onnx", "model.engine"])
def test_the_bundles_script_gives_the_same_detections_as_the_package(bundle, scenes, tmp_path, model_name):
    write_file(tmp_path / "tensorrt.py", FAKE_TENSORRT)
    write_file(tmp_path / model_name, (bundle / "model.onnx").read_bytes())
    image_path = tmp_path / "portrait.png"
    cv2.imwrite(str(image_path), cv2.imread(str(scenes / "test/images/0001.jpg"))[:, :250])
    command = [sys.executable, bundle / "detect.py", tmp_path / model_name, image_path]
    detections = json.loads(subprocess.check_output(command, env={"PYTHONPATH": str(tmp_path)}))["detections"]
    model = archsearch.load(bundle)
    expected = model(image_path)
    assert detections
    assert [detection["name"] for detection in detections] == [model.classes[label] for label in expected.labels]
    assert np.array([detection["box"] for detection in detections]) == pytest.approx(expected.boxes, abs=0.1)


def test_a_new_bundle_declares_that_it_was_trained_with_contrast_stretching(bundle):
    assert archsearch.load(bundle).stretch_contrast


def test_the_bundles_script_supports_python_3_6_and_its_readme_builds_the_engine(bundle):
    vermin = f"{sys.exec_prefix}/bin/vermin"
    assert subprocess.run([vermin, "--target=3.6-", "--eval-annotations", bundle / "detect.py"]).returncode == 0
    assert "--saveEngine=model.engine\npython3 detect.py model.engine" in (bundle / "README.md").read_text("utf-8")


def test_the_augment_option_sets_an_augmentation_and_refuses_an_unknown_one(invoke_cli, stored, tmp_path, monkeypatch):
    plans, plan_batch = [], BatchSampler.plan_batch
    monkeypatch.setattr(BatchSampler, "plan_batch", lambda *values: plans.append(plan_batch(*values)) or plans[-1])
    arguments = ["train", stored / "run", "--data", stored / "data", "--epochs", 1, "--out", tmp_path / "model"]
    result = invoke_cli(*arguments, "--augment", "fliplr=0")
    assert result.returncode == 2 and "fliplr" in result.stderr
    invoke_cli(*arguments, "--augment", "flip=1")
    assert plans and all((plan.transforms[..., 0, 0] < 0).all() for plan in plans)
