"""Recovering the accuracy that INT8 loses: sensitive layers in floating point, then quantization-aware fine-tuning."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from archsearch.data.augmentation import BatchSampler
from archsearch.data.image_cache import ImageCache
from archsearch.export.exporters.conversion import EXPORTERS
from archsearch.export.quantization import (
    QuantizationScheme,
    compute_corrected_biases,
    compute_output_distance,
    select_int8_layers,
)
from archsearch.export.timing import measure_latencies_ms
from archsearch.schemas.deployment import MAX_MAP_LOSS, Deployment
from archsearch.workflow.export.deployment import ConvertedModel

if TYPE_CHECKING:
    from archsearch.models.detector import Detector

_SENSITIVITY_IMAGE_COUNT = 4
_MAX_FLOAT_FRACTION = 0.5  # of the layers
# Ranking the layers of an imported detector takes minutes, and its first ones are by far the most sensitive.
_MAX_RANKED_LAYER_COUNT, _LEADING_LAYER_COUNT = 60, 8
_FINE_TUNING_FRACTION = 0.7  # of the remaining time; the rest is for scoring


@dataclass(frozen=True)
class Int8Recovery:
    reference: ConvertedModel  # the fp32 model.onnx
    load_detector: Callable[[], "Detector | None"]  # None if the bundle has no weights
    seconds: float  # no further attempt starts after this long
    max_slowdown: float = inf  # that floating-point layers may cause, relative to the fully quantized model
    device: str | None = None  # for fine-tuning

    def convert_model(self, deployment: Deployment) -> ConvertedModel:
        """Return the first attempt that is within `MAX_MAP_LOSS` of the reference, or else the most accurate."""
        best = initial = self.reference.convert_to(deployment)
        if deployment.precision == "int8" and self._get_loss(initial) > MAX_MAP_LOSS:
            for attempt in self._generate_attempts(initial, time.monotonic() + self.seconds):
                if self._get_loss(best := min(best, attempt, key=self._get_loss)) <= MAX_MAP_LOSS:
                    break
        return best

    def _get_loss(self, model: ConvertedModel) -> float:
        return self.reference.val.scores.map50_95 - model.val.scores.map50_95 if self.reference.val and model.val else 0

    def _generate_attempts(self, initial: ConvertedModel, deadline: float) -> Iterator[ConvertedModel]:
        """Each stage has about half of the time."""
        if len(all_layers := _list_int8_layers(initial)) > _MAX_RANKED_LAYER_COUNT:
            yield from self._add_float_layers(initial, all_layers, deadline, _LEADING_LAYER_COUNT)
        layers = self._rank_layers(initial, deadline - 0.75 * self.seconds)
        yield from self._add_float_layers(initial, layers, deadline - 0.5 * self.seconds)
        if time.monotonic() < deadline and (detector := self.load_detector()):
            yield (fine_tuned := self._fine_tune(initial, detector, deadline))
            yield from self._add_float_layers(fine_tuned, layers, deadline)

    def _add_float_layers(
        self, model: ConvertedModel, layers: list[str], deadline: float, count: int = 1
    ) -> Iterator[ConvertedModel]:
        """Yield `model` with the first `count` of `layers` in floating point, then twice as many, and so on."""
        while count <= _MAX_FLOAT_FRACTION * len(_list_int8_layers(model)) and layers and time.monotonic() < deadline:
            attempt = _set_float_layers(model, frozenset(layers[:count]))
            if self.max_slowdown < inf and model.deployment.runtime != "tensorrt":
                attempt_ms, model_ms = measure_latencies_ms([attempt.model, model.model], self.reference.inputs[0])
                if attempt_ms > self.max_slowdown * model_ms:
                    return
            yield attempt
            count *= 2

    def _rank_layers(self, model: ConvertedModel, deadline: float) -> list[str]:
        """Return the layers that are measured by `deadline`, by descending output error when each alone is INT8."""
        inputs, errors = self.reference.inputs[:_SENSITIVITY_IMAGE_COUNT], {}
        expected = np.concatenate([self.reference.model.run_network(images) for images in inputs])
        for layer in (layers := _list_int8_layers(model)):
            if time.monotonic() < deadline:
                network = _set_float_layers(model, frozenset(layers) - {layer}).model
                outputs = np.concatenate([network.run_network(images) for images in inputs])
                errors[layer] = compute_output_distance(outputs, expected)
        return sorted(errors, key=lambda layer: -errors[layer])

    def _fine_tune(self, model: ConvertedModel, detector: "Detector", deadline: float) -> ConvertedModel:
        from archsearch.export.onnx_exporter import export_onnx, fold_batch_norms  # these import torch
        from archsearch.models.device import select_device
        from archsearch.training.compression.quantization_aware import fine_tune_for_int8

        assert model.calibration
        scheme = _get_scheme(model)
        sampler = BatchSampler(model.images.train, ImageCache(max(detector.architecture.size)))
        detector, step_count = fine_tune_for_int8(
            fold_batch_norms(detector),
            _list_int8_layers(model),
            compute_corrected_biases(model.source, model.calibration, scheme),
            scheme.max_weight_level,
            sampler,
            select_device("cpu" if self.device == "mps" else self.device),  # MPS has no fake-quantization kernel
            _FINE_TUNING_FRACTION * max(1, deadline - time.monotonic()),
        )
        source = export_onnx(detector, self.reference.model.classes, self.reference.inputs[0])
        source.ClearField("metadata_props")
        source.metadata_props.extend(model.source.metadata_props)
        return replace(model, source=source, fine_tuning_steps=step_count).convert_to(model.deployment)


def _get_scheme(model: ConvertedModel) -> QuantizationScheme:
    scheme = EXPORTERS[model.deployment.runtime].quantization_scheme
    assert scheme
    return scheme


def _list_int8_layers(model: ConvertedModel) -> list[str]:
    assert model.calibration
    return select_int8_layers(model.source, model.calibration, _get_scheme(model))


def _set_float_layers(model: ConvertedModel, layers: frozenset[str]) -> ConvertedModel:
    assert model.calibration
    return replace(model, calibration=replace(model.calibration, float_layers=layers))
