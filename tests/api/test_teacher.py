"""`--teacher` and `--unlabeled`, with a small, randomly initialized ViT in DINOv2's file layout."""

import json
import shutil

import pytest
import safetensors.torch
import timm
import torch

import archsearch
from archsearch.data.demo import write_scenes
from archsearch.data.loader import load_dataset
from archsearch.errors import InputError
from archsearch.models.vit_detector import VisionTransformer, VitShape
from archsearch.schemas.watcher import Watcher
from archsearch.training.context import TrainingContext
from archsearch.training.teacher.distillation import Teacher
from archsearch.training.teacher.store import TeacherStore
from archsearch.workflow.teacher import stage
from archsearch.workflow.teacher.inputs import TeacherInputs

ARCHITECTURE = """
size: 96
backbone: {family: mobilenet_v4, stages: [{depth: 1, width: 16}, {depth: 1, width: 16}, {depth: 1, width: 16}]}
neck: {width: 16}
head: {levels: [8, 16]}
"""
# From the names of timm's ViT to those of the Hugging Face `Dinov2Model`.
RENAMINGS = {
    "cls_token": "embeddings.cls_token",
    "pos_embed": "embeddings.position_embeddings",
    "patch_embed.proj": "embeddings.patch_embeddings.projection",
    "blocks.": "encoder.layer.",
    "attn.proj": "attention.output.dense",
    "ls1.gamma": "layer_scale1.lambda1",
    "ls2.gamma": "layer_scale2.lambda1",
}


class Recorder(Watcher):
    def __init__(self):
        self.notes, self.titles = [], []

    def note(self, text):
        self.notes.append(text)

    def begin(self, title, seconds):
        self.titles.append(title)


@pytest.fixture(scope="module")
def timm_vit():
    torch.manual_seed(0)
    options = {"img_size": 56, "embed_dim": 64, "depth": 4, "num_heads": 1, "init_values": 0.5}
    return timm.create_model("vit_small_patch14_dinov2", **options).eval()


@pytest.fixture(scope="module")
def project(tmp_path_factory, timm_vit, tiny_recipe):
    directory, weights = shutil.copytree(tiny_recipe.parent, tmp_path_factory.mktemp("teacher") / "project"), {}
    for name, tensor in timm_vit.state_dict().items():
        name = name.replace("norm.", "layernorm.") if name.startswith("norm.") else name
        for old, new in RENAMINGS.items():
            name = name.replace(old, new)
        parts = zip(("query", "key", "value"), tensor.chunk(3), strict=True) if "qkv" in name else [("", tensor)]
        weights |= {name.replace("attn.qkv", f"attention.attention.{part}"): each.clone() for part, each in parts}
    (directory / "weights").mkdir()
    safetensors.torch.save_file(weights, directory / "weights/dinov2-small.safetensors")
    (directory / "architecture.yaml").write_text(ARCHITECTURE)
    write_scenes(directory / "more", {"train": 40})
    shutil.copytree(directory / "more/train/images", directory / "dive")
    shutil.copy(min((directory / "data/val/images").iterdir()), directory / "dive/held_out.jpg")
    return directory


def train_model(project, output_directory, **options):
    defaults = {"data": project / "data", "epochs": 2, "pretrained": False, "weights": project / "weights"}
    return archsearch.train(project / "architecture.yaml", out=output_directory, **defaults | options)


def create_stage(project, directory, seconds, inputs):
    context = TrainingContext(load_dataset(project / "data"), 96)
    options = stage.TeacherOptions(inputs, True, project / "weights", (96, 96), seconds, 64, 0)
    return stage.TeacherStage(options, context, TeacherStore(directory)), context


@pytest.fixture(scope="module")
def bundle(project):
    train_model(project, project / "bundle")
    return project / "bundle"


def test_the_vit_gives_the_tokens_of_timm(project, timm_vit):
    vit = VisionTransformer(VitShape(width=64, depth=4, grid_side=4, token_side=14, token_channels=8))
    vit.load_dinov2_weights(safetensors.torch.load_file(project / "weights/dinov2-small.safetensors"))
    images = torch.rand(2, 3, 56, 56)
    expected = timm_vit.forward_features(vit.normalize(images))[:, 1:]
    torch.testing.assert_close(vit(images)[..., -64:].flatten(1, 2), expected, rtol=1e-4, atol=1e-4)


def test_unlabeled_images_are_labelled_and_trained_on_without_the_held_out_ones(project, tmp_path):
    card = train_model(project, tmp_path / "model", unlabeled=project / "dive")
    counts = card.teacher.unlabeled
    assert counts.held_out_matches >= 1 and counts.frames + counts.near_duplicates + counts.held_out_matches == 41
    last_row = (tmp_path / "model/metrics.csv").read_text().splitlines()[-1]
    assert counts.frames and float(last_row.split(",")[1]) == pytest.approx(48 / (24 + counts.frames), abs=0.01)
    assert json.loads((tmp_path / "model/model.json").read_text())["teacher"]["name"] == "facebook/dinov2-small"
    assert not (tmp_path / "model/.checkpoints").exists()


def test_without_its_weights_training_says_so_and_continues(project, tmp_path):
    watcher = Recorder()
    card = train_model(project, tmp_path / "model", unlabeled=project / "dive", weights=tmp_path, watcher=watcher)
    assert card.teacher is None and "no teacher, and the unlabeled data is not used" in watcher.notes[0]


def test_a_bundle_as_the_teacher_is_run_on_every_batch(project, bundle, tmp_path, monkeypatch):
    compute_loss, batch_sizes = Teacher.compute_loss, []
    monkeypatch.setattr(
        Teacher, "compute_loss", lambda *arguments: batch_sizes.append(len(arguments[1][0])) or compute_loss(*arguments)
    )
    card = train_model(project, tmp_path / "model", teacher=bundle)
    assert (card.teacher.kind, card.teacher.name, sum(batch_sizes)) == ("bundle", "bundle", 48)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"teacher": "dino"}, "should be auto, none, a bundle"),
        ({"teacher": "none", "unlabeled": "."}, "the teacher labels these images"),
        ({"unlabeled": ["missing.mp4"]}, "no such file"),
    ],
)
def test_invalid_teacher_options_are_refused_before_any_output(project, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train_model(project, tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_a_bundle_that_lacks_a_class_is_refused(project, bundle, tmp_path):
    dropped = archsearch.load(bundle).classes[0]
    train_model(project, tmp_path / "partial", drop=dropped, epochs=1)
    with pytest.raises(InputError, match=f"does not detect {dropped}"):
        train_model(project, tmp_path / "model", teacher=tmp_path / "partial")


@pytest.mark.parametrize(("hours", "is_enabled", "expected"), [(0.5, True, False), (8, True, True), (8, False, False)])
def test_on_a_cpu_without_unlabeled_data_only_a_long_training_has_a_teacher(
    project, tmp_path, hours, is_enabled, expected
):
    assert bool(create_stage(project, tmp_path, hours * 3600, TeacherInputs(is_enabled))[0].time_fraction) == expected


@pytest.mark.parametrize("device", ["auto", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_stored_teacher_is_not_trained_again_and_distills_on_crops(project, tmp_path, device):
    inputs = TeacherInputs(unlabeled_files=sorted((project / "dive").iterdir())[-5:])
    teacher_stage, context = create_stage(project, tmp_path, 8 * 3600, inputs)
    teacher_stage.run(60, lambda progress: None, lambda row: None)
    assert not create_stage(project, tmp_path, 8 * 3600, inputs)[0].time_fraction
    store, on_gpu = TeacherStore(tmp_path), context.compute_device.is_gpu
    context.set_model_labelled(store.read_frames())
    teacher = store.load_detector(on_gpu).to_device(context.compute_device.device)
    assert on_gpu or len(teacher.token_cache.extents) == 24 + len(store.read_frames()) > 24
    policy = stage.TrainingPolicy(False, 0, False, 0)
    student = stage.Detector(stage.load_architecture(project / "architecture.yaml"), 4)
    task = context.create_task(student.to(context.compute_device.device), policy, Teacher(teacher))
    state = context.trainer.train(task, policy.get_config(60, 8))
    assert state.losses and state.eager_reason is None


@pytest.mark.slow
@pytest.mark.parametrize("ray", [None, "local"])
def test_a_run_stores_its_teacher_for_export_and_retarget(project, tmp_path, ray):
    dive = shutil.copytree(project / "dive", tmp_path / "dive")
    keys = {"unlabeled": dive, "weights": project / "weights", "out": tmp_path / "run"}
    summary = archsearch.run(project / "recipe.yaml", ray=ray, **keys)
    assert summary.teacher.unlabeled.frames and all(card.teacher == summary.teacher for card in summary.models.values())
    assert "model-labelled" in (tmp_path / "run/report.html").read_text()
    with pytest.raises(InputError, match="it had unlabeled data"):
        archsearch.run(project / "recipe.yaml", **keys | {"unlabeled": []})
    if ray:
        return
    shutil.rmtree(dive)
    assert archsearch.run(project / "recipe.yaml", **keys).teacher == summary.teacher
    watcher = Recorder()
    retargeted = archsearch.retarget(tmp_path / "run", out=tmp_path / "other", budget="20ms", watcher=watcher)
    assert retargeted.teacher == summary.teacher and stage.STAGE_TITLE not in watcher.titles
    assert (
        archsearch.export_trial(tmp_path / "run", out=tmp_path / "trial", trial=1, time="5s").teacher == summary.teacher
    )


@pytest.mark.parametrize(("hours", "note_count"), [(0.5, 1), (2, 0)])
def test_unlabeled_data_in_a_short_cpu_training_gets_a_note(project, tmp_path, hours, note_count):
    teacher_stage, _ = create_stage(project, tmp_path, hours * 3600, TeacherInputs(unlabeled_files=[project / "dive"]))
    assert sum("may lower accuracy" in note for note in teacher_stage.notes) == note_count
