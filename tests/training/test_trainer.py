from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from archsearch.data.augmentation import AugmentationConfig
from archsearch.data.loader import load_dataset
from archsearch.errors import TrainingError
from archsearch.evaluation.coco_map import CocoEvaluator
from archsearch.models import heads
from archsearch.models.blocks.anchor_free_head import parse_point_outputs
from archsearch.models.detector import Detector
from archsearch.models.losses.anchor_free import Targets, assign_targets, compute_detection_loss, to_corner_boxes
from archsearch.models.supernet import Supernet
from archsearch.space.architecture import Architecture
from archsearch.storage.checkpoints import FileCheckpoint
from archsearch.training import trainer
from archsearch.training.config import TrainingConfig
from archsearch.training.context import FINAL_CALIBRATION_BATCHES, TrainingContext
from archsearch.training.hooks import TrainerHooks
from archsearch.training.policy import TrainingPolicy
from archsearch.training.step import TrainingStep, TrainingTask
from archsearch.training.teacher.distillation import Teacher

ARCHITECTURE = Architecture(
    size=(160, 192),
    backbone={"family": "mobilenet_v4", "stages": [{"depth": 1, "width": 16}, {"depth": 1, "width": 32}]},
    neck={"width": 32},
    head={"levels": [8], "width": 32},
)
SCRATCH_CONFIG = TrainingConfig(backbone_learning_rate=1e-2, learning_rate=1e-2, batch_size=8)


@pytest.fixture(scope="module")
def context(scenes):
    return TrainingContext(load_dataset(scenes), 192)


def create_detector(context, architecture=ARCHITECTURE):
    return Supernet([architecture], 4, context.compute_device.device).extract_subnet(architecture)


def train_detector(context, config, detector=None, teacher=None, **hooks):
    detector = detector or create_detector(context)
    task = TrainingTask(detector, teacher=teacher)
    context.trainer.train(task, config, TrainerHooks(**hooks))
    return detector


@pytest.mark.parametrize("device", ["auto", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_small_model_overfits_eight_images(scenes, device):
    dataset = load_dataset(scenes)
    context = TrainingContext(replace(dataset, images=dataset.get_split("train")[:8]), 192)
    assert device in ("auto", context.compute_device.device.type)
    detector = train_detector(
        context,
        replace(
            SCRATCH_CONFIG,
            steps=250,
            is_regularized=False,
            augmentation=AugmentationConfig(mosaic_probability=0, scale_range=(1, 1), flip_probability=0),
        ),
    )
    assert context.score_detector(detector, CocoEvaluator(context.dataset.images, dataset.classes)).map50 > 0.9


@pytest.mark.slow
def test_batch_norm_recalibration_changes_map50_by_less_than_half_a_point(context):
    detector = train_detector(
        context, replace(SCRATCH_CONFIG, steps=700), create_detector(context, ARCHITECTURE.with_size((224, 288)))
    )
    evaluator = CocoEvaluator(context.dataset.images, context.dataset.classes, quick=True)
    expected_map50 = context.score_detector(detector, evaluator).map50
    for name, statistic in detector.named_buffers():
        if "running" in name:
            statistic.fill_(1)
    assert context.score_detector(detector, evaluator).map50 < 0.5 < 0.8 < expected_map50
    assert context.score_detector(
        context.recalibrate(detector, TrainingPolicy(True, 0, False, 0), FINAL_CALIBRATION_BATCHES), evaluator
    ).map50 == pytest.approx(expected_map50, abs=0.005)


def test_unused_and_frozen_layers_are_not_updated(context):
    with_spp = ARCHITECTURE.model_copy(update={"neck": ARCHITECTURE.neck.model_copy(update={"spp": True})})
    supernets = []
    for steps in (1, 6):
        supernets.append(Supernet([with_spp], 4, context.compute_device.device))
        task = TrainingTask(
            supernets[-1], lambda step, progress: ARCHITECTURE if step else with_spp, frozenset({"stem"})
        )
        context.trainer.train(
            task, TrainingConfig(steps=steps, warmup_fraction=1e-9, hold_fraction=0.999, final_lr_scale=1)
        )
    initial, final = (supernet.weights for supernet in supernets)
    unchanged_layers = {name.split(".")[0] for name in initial} - {
        name.split(".")[0] for name in initial if not torch.allclose(initial[name], final[name], rtol=0, atol=1e-6)
    }
    assert unchanged_layers == {"stem", "spp8"}


def test_resumed_training_gives_the_same_weights_as_uninterrupted_training(context, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_CHECKPOINT_SECONDS", 0)
    config, checkpoint, progress_values = TrainingConfig(steps=8), FileCheckpoint(tmp_path / "state"), []

    def interrupt_after_half(progress):
        if progress > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_detector(context, config, on_progress=interrupt_after_half, checkpoint=checkpoint)
    resumed = train_detector(context, config, on_progress=progress_values.append, checkpoint=checkpoint)
    assert progress_values == [5 / 8, 6 / 8, 7 / 8, 1]
    torch.testing.assert_close(resumed.state_dict(), train_detector(context, config).state_dict())


def test_consecutive_nonfinite_losses_stop_training(context):
    detector = create_detector(context)
    detector.state_dict()["stem.conv.weight"].fill_(float("nan"))
    with pytest.raises(TrainingError, match="not finite"):
        train_detector(context, TrainingConfig(steps=100, batch_size=2), detector)


def test_a_short_run_without_a_finite_step_raises_an_error(context):
    detector = create_detector(context)
    detector.state_dict()["stem.conv.weight"].fill_(float("inf"))
    with pytest.raises(TrainingError, match="not finite for 3 consecutive steps"):
        train_detector(context, TrainingConfig(steps=3, batch_size=2), detector)


def test_a_nonfinite_step_does_not_change_the_weights(context, monkeypatch):
    """The second of three steps has a NaN loss."""
    task, parameter_snapshots = TrainingTask(create_detector(context)), []

    def compute_loss(*arguments, **options):
        loss = compute_detection_loss(*arguments, **options)
        return loss._replace(total=loss.total * (float("nan") if len(parameter_snapshots) == 1 else 1))

    def record_parameters(progress):
        parameters = [weight.detach().flatten() for weight in task.model.parameters()]
        parameter_snapshots.append(torch.cat(parameters))

    monkeypatch.setattr(heads, "compute_detection_loss", compute_loss)
    # With fp16, the gradient scaler would skip further steps while it searches for its scale.
    fp32_trainer = replace(context.trainer, compute_device=replace(context.compute_device, dtype=torch.float32))
    fp32_trainer.train(task, TrainingConfig(steps=3, batch_size=2), TrainerHooks(on_progress=record_parameters))
    before_nan_step, after_nan_step, after_next_step = parameter_snapshots
    assert torch.equal(after_nan_step, before_nan_step)
    assert after_next_step.isfinite().all() and not torch.equal(after_next_step, after_nan_step)
    assert all(weight.isfinite().all() for weight in task.weights.values())


def test_batch_norm_recalibration_replaces_nonfinite_statistics(context):
    detector = create_detector(context)
    detector.state_dict()["stem.norm.running_var"].fill_(float("nan"))
    context.recalibrate(
        train_detector(context, TrainingConfig(steps=2, batch_size=2), detector), TrainingPolicy(False, 0, False, 0)
    )
    assert all(tensor.isfinite().all() for tensor in detector.state_dict().values())


@pytest.mark.parametrize("max_batch_size", [3, 0])
def test_an_out_of_memory_error_splits_the_batch_and_is_reported_at_batch_size_1(context, monkeypatch, max_batch_size):
    compute_feature_maps, batch_sizes = Detector.compute_feature_maps, []

    def compute_with_memory_limit(self, images):
        if len(images) > max_batch_size:
            raise torch.OutOfMemoryError
        batch_sizes.append(len(images))
        return compute_feature_maps(self, images)

    monkeypatch.setattr(Detector, "compute_feature_maps", compute_with_memory_limit)
    if max_batch_size:
        train_detector(context, TrainingConfig(steps=2, batch_size=8))
        assert batch_sizes == [2] * 8
    else:
        with pytest.raises(TrainingError, match="out of memory even at batch size 1"):
            train_detector(context, TrainingConfig(steps=2, batch_size=8))


def test_resuming_completed_training_runs_no_steps(context, tmp_path):
    checkpoint, progress_values = FileCheckpoint(tmp_path / "state"), []
    completed, resumed = (
        train_detector(context, TrainingConfig(steps=2), on_progress=progress_values.append, checkpoint=checkpoint)
        for _ in range(2)
    )
    assert progress_values == [0.5, 1]
    torch.testing.assert_close(resumed.state_dict(), completed.state_dict(), rtol=0, atol=0)


def test_the_ema_weights_are_validated_during_training_and_at_the_end(context, monkeypatch):
    monkeypatch.setattr(trainer, "_MIN_SAMPLES_PER_VALIDATION", 20)
    detector, policy = create_detector(context), TrainingPolicy(False, 0, False, 0)
    state = context.trainer.train(context.create_task(detector, policy), replace(SCRATCH_CONFIG, steps=8))
    assert [point.progress for point in state.milestones] == [3 / 8, 6 / 8, 1]
    assert state.milestones[-1].overall_score == context.score_detector(
        context.recalibrate(detector, policy), context.get_evaluator(128)
    )


def test_training_with_a_teacher_reduces_the_distillation_loss(context):
    teacher = Teacher(train_detector(context, replace(SCRATCH_CONFIG, steps=30, seed=1)), feature_weight=100)
    images = context.trainer.loader.upload_crops(
        context.trainer.sample_batch(ARCHITECTURE.size, TrainingConfig(), 0)
    ).images

    def measure_distillation_loss(training_teacher):
        student = Supernet([ARCHITECTURE], 4, context.compute_device.device, seed=5).extract_subnet(ARCHITECTURE)
        student = train_detector(context, replace(SCRATCH_CONFIG, steps=30), student, training_teacher)
        return teacher.compute_loss([images], ARCHITECTURE, student.compute_feature_maps(images))

    assert measure_distillation_loss(teacher) < 0.9 * measure_distillation_loss(None)


def test_a_box_smaller_than_the_stride_is_assigned_an_anchor_point():
    outputs = parse_point_outputs([torch.zeros(1, 5, 4, 4)], [8])
    targets = Targets(torch.tensor([[9.0, 17, 11, 19]]), torch.tensor([0]), torch.tensor([0]))
    point_indices, scores = assign_targets(outputs, to_corner_boxes(outputs), targets)
    assert point_indices[scores > 0].tolist() == [2 * 4 + 1]


def test_a_batch_without_boxes_has_only_classification_loss():
    empty_targets = Targets(torch.tensor([[0.0, 0, 9, 9]]), torch.tensor([-1]), torch.tensor([0]))
    loss = compute_detection_loss(parse_point_outputs([torch.zeros(2, 5, 4, 4)], [8]), empty_targets)
    assert loss.box == 0
    assert loss.total == pytest.approx(16 * 0.693147)  # ln 2 for each of the 16 anchor points per image


def test_apm_is_trained_when_the_stem_is_frozen(context):
    architecture = ARCHITECTURE.model_copy(update={"apm": True})
    detector = create_detector(context, architecture)
    task = TrainingTask(detector, frozen_layers=frozenset({"stem"}))
    context.trainer.train(task, TrainingConfig(steps=6, batch_size=2))
    assert detector.apm.settings.weight.any()


@pytest.mark.parametrize(("startup_seconds", "expected_steps"), [(12, 1 + 18), (40, 1 + 15)])
def test_start_up_consumes_neither_the_warmup_nor_more_than_half_of_the_time(
    context, monkeypatch, startup_seconds, expected_steps
):
    progress_values, run_step = [], TrainingStep.run

    def record_progress(self, architecture, batch, completed_steps, progress):
        progress_values.append(progress)
        return run_step(self, architecture, batch, completed_steps, progress)

    clock = SimpleNamespace(monotonic=lambda: (startup_seconds + len(progress_values) - 1) * bool(progress_values))
    monkeypatch.setattr(TrainingStep, "run", record_progress)
    monkeypatch.setattr("archsearch.training.trainer.time", clock)
    train_detector(context, replace(SCRATCH_CONFIG, seconds=30, batch_size=2))
    assert progress_values[:2] == [0, 0] and len(progress_values) == expected_steps


def test_validation_that_runs_out_of_memory_is_repeated_in_smaller_batches(context):
    detector, evaluator = create_detector(context), context.get_evaluator(8)
    policy = TrainingPolicy(pretrained=False, frozen_stages=0, on_gpu=False, seed=0)

    def limit_batch_size(module, inputs):
        if len(inputs[0]) > 3:
            raise torch.OutOfMemoryError

    with detector.register_forward_pre_hook(limit_batch_size):
        score = context.score_detector(context.recalibrate(detector, policy), evaluator)
    assert score.map50_95 == pytest.approx(context.score_detector(detector, evaluator).map50_95, abs=1e-3)
