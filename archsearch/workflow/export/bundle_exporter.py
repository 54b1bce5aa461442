"""From a trained detector to a bundle: exported, checked, and scored as it will be deployed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from pathlib import Path

import onnx

from archsearch.data.splits.record import SPLIT_FILE, SplitRecord
from archsearch.data.subsets import select_stratified_subset
from archsearch.evaluation.coco_map import CocoEvaluator
from archsearch.evaluation.onnx_evaluation import EvaluationResult, detect_images, get_worker_count
from archsearch.export.bundle import write_bundle
from archsearch.export.curves import CURVES_FILE, draw_curves
from archsearch.export.exporters.conversion import require_exporter
from archsearch.export.onnx_exporter import export_onnx
from archsearch.export.precision import simulate_fp16
from archsearch.export.weights import serialize_detector
from archsearch.inference.detections import COCO_LIMITS
from archsearch.inference.images import Letterbox
from archsearch.inference.model import ONNX_FILE, Model, to_input_tensor
from archsearch.latency.predictor import LatencyPredictor
from archsearch.models.detector import Detector
from archsearch.report.bundle_page import write_bundle_report
from archsearch.report.data_builder import build_report_data
from archsearch.schemas.dataset import SPLITS, ClassEdits, DataCheck, Split
from archsearch.schemas.deployment import Deployment
from archsearch.schemas.results import ModelCard, ScoredSubset, TeacherCard
from archsearch.schemas.scores import Fp16Check
from archsearch.space.architecture import Architecture
from archsearch.storage.metrics_table import METRICS_FILE, format_metrics
from archsearch.storage.results import REPORT_FILE
from archsearch.training.context import TrainingContext
from archsearch.training.state import TrainingState
from archsearch.training.trainer import QUICK_SCORE_IMAGE_COUNT
from archsearch.utils.filesystem import write_file
from archsearch.workflow.export.bundle_target import describe_cost, serialize_profile
from archsearch.workflow.export.deployment import ConvertedModel, ExportImages, check_export, get_reference_deployment
from archsearch.workflow.export.export_speed import ExportSpeed, measure_export_speed
from archsearch.workflow.export.int8_recovery import Int8Recovery
from archsearch.workflow.export.scoring_subsets import select_scoring_images

SCORING_TIME_FRACTION = 0.08  # of a command's time, for `max_scoring_seconds`
_MAX_RECOVERY_SECONDS = 30
# The steps that `ExportSpeed` does not time, as multiples of those that it does:
_EXPORTS_PER_CONVERSION = 2
_PASSES_PER_CONVERSION = 100  # calibration and timing, which process one image at a time
_BOOTSTRAPS_PER_REPORT = 15  # the example images, the curves and the page
_MATCHINGS_PER_REPORT = 0.4  # per image: the error analysis and the bootstrap
_FP16_CHECK_IMAGE_COUNT = QUICK_SCORE_IMAGE_COUNT // 2


@dataclass(frozen=True)
class BundleOutput:
    directory: Path
    report_data_path: Path | None = None
    # For the model card:
    trial_number: int | None = None
    measured_ms: float | None = None
    measured_on: str | None = None
    teacher: TeacherCard | None = None
    # For a report page in the bundle, which is written only with it:
    data_check: DataCheck | None = None


@dataclass(frozen=True)
class BundleExporter:
    context: TrainingContext
    predictor: LatencyPredictor
    class_edits: ClassEdits
    is_demo: bool = False
    data_paths: Sequence[Path] = ()
    inherited_splits: SplitRecord | None = None  # what the initial model and the teacher have seen
    budget_ms: float = inf  # which recovering INT8 accuracy must not exceed
    deployment: Deployment | None = None  # in place of the profile's
    max_scoring_seconds: float = inf  # per bundle; large validation and test splits are subsampled to fit it
    _speeds: list[ExportSpeed] = field(default_factory=list, init=False, repr=False)  # empty until it is measured

    def __post_init__(self) -> None:
        require_exporter(self._file_deployment)

    @property
    def _file_deployment(self) -> Deployment:
        """TensorRT 8 and 10 build an fp16 engine from the fp32 file, so by default no other is written for them."""
        default = self.predictor.profile.deployment
        is_built_from_fp32 = default == Deployment(runtime="tensorrt", precision="fp16")
        return self.deployment or (get_reference_deployment(default) if is_built_from_fp32 else default)

    @property
    def _recovery_seconds(self) -> float:
        return min(_MAX_RECOVERY_SECONDS, self.max_scoring_seconds / 2)

    @cached_property
    def _images(self) -> ExportImages:
        seconds_per_file = self.max_scoring_seconds / (1 + self._is_converted)
        return select_scoring_images(self.context.dataset, self.context.longest_side, seconds_per_file)

    def estimate_seconds(self, architecture: Architecture) -> float:
        """Return the expected duration of `export_bundle`. The first call measures this machine, for a few seconds."""
        val_count, test_count = len(self._images.val), len(self._images.test)
        if not self._speeds:
            self._speeds.append(measure_export_speed(architecture, self._images.val, len(self.context.dataset.classes)))
        speed = self._speeds[0].scale_to(architecture)
        detection_seconds = speed.network_seconds + speed.processing_seconds
        image_seconds = detection_seconds + speed.matching_seconds
        # If the deployed file is a conversion, the fp32 model.onnx is scored on validation only.
        scored_count = (1 + self._is_converted) * val_count + test_count
        fp16_check_seconds = min(val_count, _FP16_CHECK_IMAGE_COUNT) * (detection_seconds + speed.network_seconds / 2)
        conversion_seconds = (
            _EXPORTS_PER_CONVERSION * speed.onnx_export_seconds + _PASSES_PER_CONVERSION * detection_seconds
        )
        # Recovery takes no time, or up to its limit and the scoring of its last attempt.
        recovery_seconds = (self._recovery_seconds + val_count * image_seconds) / 2
        bootstrap_count = _BOOTSTRAPS_PER_REPORT + speed.class_count * (1 + bool(test_count))
        return (
            speed.onnx_export_seconds
            + scored_count * image_seconds
            + fp16_check_seconds
            + self._is_converted * conversion_seconds
            + (self._file_deployment.precision == "int8") * recovery_seconds
            + bootstrap_count * speed.bootstrap_seconds
            + _MATCHINGS_PER_REPORT * (val_count + test_count) * speed.matching_seconds
        )

    @property
    def _is_converted(self) -> bool:
        return self._file_deployment != get_reference_deployment(self._file_deployment)

    def export_bundle(self, detector: Detector, state: TrainingState, output: BundleOutput) -> ModelCard:
        """Write the report data if `output` has a path for it, then the bundle, and then any report page."""
        dataset, architecture, profile = self.context.dataset, detector.architecture, self.predictor.profile
        image = dataset.get_split("val")[0]
        example = to_input_tensor(Letterbox(image.size, architecture.size).apply(self.context.image_cache(image)))
        source = export_onnx(detector, dataset.classes, example)
        reference = ConvertedModel(source, get_reference_deployment(self._file_deployment), self._images)
        cost, threads = self.predictor.predict_cost(architecture), profile.device.threads or 1
        max_slowdown = max(1, self.budget_ms / (output.measured_ms or cost.latency_upper_ms))
        recovery = Int8Recovery(
            reference, lambda: detector, self._recovery_seconds, max_slowdown, str(self.context.compute_device.device)
        )
        deployed = recovery.convert_model(self._file_deployment) if self._is_converted else reference
        files = {**reference.serialize_files(), **deployed.serialize_files()}
        assert reference.val and deployed.val
        card = ModelCard(
            family=architecture.family,
            weights_license=network.license if (network := architecture.network) else None,
            size=architecture.size,
            classes=dataset.classes,
            class_edits=self.class_edits,
            **describe_cost(cost, profile, self.deployment or profile.deployment),
            **(deployed.get_card_fields() | dict(self.deployment or profile.deployment)),
            export_check=check_export(deployed, reference, threads) if self._is_converted else None,
            high_bit_depth="stretch",
            data=[str(path.expanduser().resolve()) for path in self.data_paths],
            measured_ms=output.measured_ms,
            measured_on=output.measured_on,
            scored_subsets=self._describe_subsets(),
            fp16_check=_check_fp16(source, reference.val),
            demo=self.is_demo,
            trial=output.trial_number,
            training_seconds=round(state.seconds, 1),
            training_pictures=state.pictures,
            losses=state.losses,
            milestones=state.milestones,
            teacher=output.teacher,
        )
        if output.report_data_path or output.data_check:
            report_data = build_report_data(
                architecture, files[ONNX_FILE], card, deployed.val, deployed.test, self.predictor
            )
        if output.report_data_path:
            write_file(output.report_data_path, report_data.model_dump_json())
        unlabeled = [frame for frame in self.context.model_labelled if frame.checksum]
        splits = (self.inherited_splits or SplitRecord()).merge(SplitRecord.from_images([*dataset.images, *unlabeled]))
        metrics = state.metrics
        curves = {METRICS_FILE: format_metrics(metrics), CURVES_FILE: draw_curves(metrics)} if metrics else {}
        training_files = {**serialize_detector(detector), SPLIT_FILE: splits.model_dump_json(), **curves}
        if card.device:
            training_files |= serialize_profile(profile)
        write_bundle(output.directory, {**training_files, **files}, card)
        if output.data_check:
            write_bundle_report(output.directory / REPORT_FILE, card, architecture, report_data, output.data_check)
        return card

    def _describe_subsets(self) -> dict[Split, ScoredSubset]:
        return {
            split: ScoredSubset(image_count=len(images), total_count=total_count)
            for split, images in zip(SPLITS, self._images, strict=True)
            if len(images) < (total_count := len(self.context.dataset.get_split(split)))
        }


def _check_fp16(onnx_model: onnx.ModelProto, val: EvaluationResult) -> Fp16Check:
    images, limits = select_stratified_subset(val.images, _FP16_CHECK_IMAGE_COUNT), val.scores.detection_limits
    evaluator = CocoEvaluator(images, list(val.scores.per_class), quick=True)
    fp16_model = Model(simulate_fp16(onnx_model).SerializeToString(), "fp16", threads=1)
    fp32_detections = dict(zip(val.images, val.detections, strict=True))
    return Fp16Check(
        pictures=len(images),
        fp32=evaluator([fp32_detections[image] for image in images]).overall_score,
        fp16=evaluator(detect_images(fp16_model, images, limits or COCO_LIMITS, get_worker_count())).overall_score,
    )
