"""Converting an fp32 model for a runtime, and checking the result: scored in that runtime, and timed beside fp32."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from archsearch.data.dataset import ImageRecord, has_scorable_boxes
from archsearch.data.subsets import select_stratified_subset
from archsearch.errors import ExportError
from archsearch.evaluation.onnx_evaluation import EvaluationResult, evaluate_model, get_worker_count
from archsearch.export.exporters.conversion import convert_model
from archsearch.export.exporters.interface import ModelFiles
from archsearch.export.quantization import CALIBRATION_IMAGE_COUNT, Calibration, calibrate_ranges
from archsearch.export.timing import measure_latencies_ms
from archsearch.inference.images import Letterbox, read_image
from archsearch.inference.model import Model, ModelContent, compute_checksum, to_input_tensor
from archsearch.latency.runtimes.board import get_cpu_name
from archsearch.schemas.deployment import Deployment, ExportCheck

# The median relative error of box coordinates, and the mean error of scores, beyond which a conversion is wrong.
_TOLERANCES = {"fp32": 1e-3, "fp16": 0.05}


class ExportImages(NamedTuple):
    """Each may be empty. Their labels index the model's classes."""

    train: Sequence[ImageRecord] = ()  # for calibration and fine-tuning
    val: Sequence[ImageRecord] = ()
    test: Sequence[ImageRecord] = ()


@dataclass(frozen=True)
class ConvertedModel:
    """The files of `source` for `deployment`. It is loaded and scored on first use."""

    source: onnx.ModelProto  # fp32
    deployment: Deployment
    images: ExportImages
    calibration: Calibration | None = None  # for INT8
    fine_tuning_steps: int = 0

    @cached_property
    def files(self) -> ModelFiles:
        return convert_model(self.source, self.deployment, self.calibration)

    @cached_property
    def model(self) -> Model:
        return self.load_model()

    @cached_property
    def val(self) -> EvaluationResult | None:
        return self._evaluate(self.images.val)

    @cached_property
    def test(self) -> EvaluationResult | None:
        return self._evaluate(self.images.test)

    def _evaluate(self, images: Sequence[ImageRecord]) -> EvaluationResult | None:
        """One image per core also runs decoding and NMS in parallel. OpenVINO and NCNN use their own threads."""
        if not has_scorable_boxes(tuple(images)):
            return None
        if self.model.runtime != "onnxruntime" or (worker_count := get_worker_count()) == 1:
            return evaluate_model(self.model, images)
        return evaluate_model(self.load_model(threads=1), images, worker_count=worker_count)

    @cached_property
    def inputs(self) -> list[np.ndarray]:
        """Calibration images, each (1, 3, H, W); or one of noise, if there are no images."""
        model = Model(self.source.SerializeToString(), "the fp32 model")
        if not self.images.train:
            return [np.random.default_rng(0).random((1, 3, *model.size), np.float32)]
        records = select_stratified_subset(self.images.train, CALIBRATION_IMAGE_COUNT)
        images = (read_image(Path(record.path), stretch_contrast=model.stretch_contrast) for record in records)
        return [to_input_tensor(Letterbox(image.shape[:2], model.size).apply(image)) for image in images]

    def load_model(self, threads: int | None = None) -> Model:
        runtime = "onnxruntime" if self.deployment.runtime == "tensorrt" else self.deployment.runtime
        metadata = {entry.key: entry.value for entry in self.source.metadata_props}
        content = ModelContent(list(self.files.values()), runtime, self.deployment.precision, metadata)
        return Model(content, f"the model for {self.deployment}", threads=threads)

    def convert_to(self, deployment: Deployment) -> "ConvertedModel":
        if deployment.precision == "int8":
            return replace(self, deployment=deployment, calibration=calibrate_ranges(self.source, self.inputs))
        return self if deployment == self.deployment else replace(self, deployment=deployment, calibration=None)

    def serialize_files(self) -> ModelFiles:
        """Return `files`. An ONNX file also stores the confidence threshold that it had on validation."""
        name, content = next(iter(self.files.items()))
        if not (self.val and name.endswith(".onnx")):
            return self.files
        model = onnx.load_from_string(content)
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        onnx.helper.set_model_props(model, metadata | {"confidence": str(self.val.scores.confidence)})
        return {name: model.SerializeToString()}

    def get_card_fields(self) -> dict[str, object]:
        """Return the fields of `ModelCard` that describe the file to deploy."""
        files = self.serialize_files()
        fields = {
            **dict(self.deployment),
            "model_file": next(iter(files)),
            "checksum": compute_checksum(files.values()),
        }
        if self.val:
            fields |= {
                "confidence": self.val.scores.confidence,
                "val": self.val.scores,
                "val_image_count": sum(has_scorable_boxes((image,)) for image in self.val.images),
                "test": self.test and self.test.scores,
            }
        return fields


def get_reference_deployment(deployment: Deployment) -> Deployment:
    """Return that of the fp32 model.onnx in a bundle for `deployment`. The two options differ in the form of Mish."""
    return Deployment(runtime="tensorrt" if deployment.runtime == "tensorrt" else "onnxruntime")


def check_export(converted: ConvertedModel, reference: ConvertedModel, threads: int = 1) -> ExportCheck:
    """`reference` is the same model's fp32 model.onnx. Raise ExportError if the conversion changed its output."""
    deployment, example = converted.deployment, reference.inputs[0]
    actual, expected = converted.model.run_network(example), reference.model.run_network(example)
    if actual.shape != expected.shape:
        raise ExportError(f"the output of {deployment} has the shape {actual.shape}, and not {expected.shape}")
    errors = np.abs(actual - expected)
    error = max(np.median(errors[:, :4] / np.abs(expected[:, :4]).clip(1)), errors[:, 4:].mean())
    if not error <= _TOLERANCES.get(deployment.precision, np.inf):
        raise ExportError(f"the output of {deployment} differs from that of onnxruntime fp32 by {error:.2%}")
    check = ExportCheck(
        **dict(deployment),
        val=converted.val and converted.val.scores.overall_score,
        fp32_val=reference.val and reference.val.scores.overall_score,
        float_layers=sorted(converted.calibration.float_layers) if converted.calibration else (),
        fine_tuning_steps=converted.fine_tuning_steps,
    )
    if deployment.runtime == "tensorrt":
        return check
    baseline = Deployment() if deployment.precision == "fp32" else Deployment(runtime=deployment.runtime)
    models = [model.load_model(threads) for model in (converted, reference.convert_to(baseline))]
    latency_ms, fp32_latency_ms = measure_latencies_ms(models, example)
    timed_on = f"{threads} thread{'s' * (threads > 1)} of {get_cpu_name()}"
    return check.model_copy(update={"latency_ms": latency_ms, "fp32_latency_ms": fp32_latency_ms, "timed_on": timed_on})
