"""Creating and applying the ViT teacher."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import ceil
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from archsearch.data.dataset import BoxKind, ImageRecord
from archsearch.errors import WeightsUnavailableError
from archsearch.evaluation.torch_inference import run_detector
from archsearch.inference.images import Letterbox, resize_image
from archsearch.models.detector import Detector
from archsearch.models.packed_maps import PackedMaps
from archsearch.models.vit_detector import VitDetector, VitShape, get_dinov2_shape
from archsearch.space.architecture import Architecture, Backbone, Head, Neck
from archsearch.training.context import TrainingContext

VitMode = Literal["fine-tuned", "frozen"]
TEACHER_FAMILY = "mobilenet_v4"  # of its convolutional branch
_NECKS = {"fine-tuned": Neck(width=128, depth=2, spp=True), "frozen": Neck(width=64, taper=0.5, depth=2, spp=True)}
_TOKEN_CHANNELS = {"fine-tuned": 256, "frozen": 96}
_TOKEN_SIDES = {"fine-tuned": 12, "frozen": 16}  # input pixels, unless that gives a count outside the range
_TOKEN_COUNT_RANGES = {"fine-tuned": (36, 56), "frozen": (24, 40)}  # along the input's longer side
_MIN_TOKEN_SIDE = 7
_PCA_IMAGE_COUNT = 12


def create_vit_detector(
    mode: VitMode,
    size: tuple[int, int],
    context: TrainingContext,
    vit_weights: Mapping[str, Tensor],
    backbone_weights: Mapping[str, Tensor],
    seed: int,
) -> VitDetector:
    """Return an untrained teacher for students whose input has about `size`, on the compute device."""
    architecture = Architecture(size=size, backbone=Backbone(family=TEACHER_FAMILY), neck=_NECKS[mode], head=Head())
    token_count = np.clip(max(size) / _TOKEN_SIDES[mode], *_TOKEN_COUNT_RANGES[mode])
    token_side = max(_MIN_TOKEN_SIDE, round(max(size) / token_count))
    try:
        shape = VitShape(
            *get_dinov2_shape(vit_weights), ceil(max(size) / token_side), token_side, _TOKEN_CHANNELS[mode]
        )
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            detector = VitDetector(architecture, len(context.dataset.classes), shape)
        detector.vit.load_dinov2_weights(vit_weights)
    except (KeyError, RuntimeError):
        raise WeightsUnavailableError("the teacher's weights are not those of a DINOv2 model") from None
    detector.load_state_dict(backbone_weights, strict=False)
    return detector.to_device(context.compute_device.device).eval()


@torch.no_grad()
def _run_vit(detector: VitDetector, record: ImageRecord, context: TrainingContext) -> Tensor:
    """Return (H', W', 4 · width), float32, for the whole image at the scale of the detector's input."""
    scale = Letterbox(record.size, detector.architecture.size).scale
    image = resize_image(context.image_cache(record), *(max(1, round(side * scale)) for side in record.size))
    with context.compute_device.autocast():
        return detector.vit(context.compute_device.to_tensor(image[None]))[0].float()


@torch.no_grad()
def fit_token_projection(detector: VitDetector, context: TrainingContext) -> None:
    """Set the `tokens` layer to the whitened principal components of the ViT's output on some training images."""
    records = context.dataset.get_split("train")
    records = records[:: ceil(len(records) / _PCA_IMAGE_COUNT)]
    tokens = torch.cat([_run_vit(detector, record, context).flatten(0, 1) for record in records]).cpu()
    variances, components = (each[..., -detector.tokens.out_features :] for each in torch.linalg.eigh(tokens.T.cov()))
    weight = (components / variances.clamp(min=1e-4).sqrt()).T
    detector.tokens.load_state_dict({"weight": weight, "bias": -weight @ tokens.mean(0)})


@torch.no_grad()
def cache_tokens(
    detector: VitDetector, records: Sequence[ImageRecord], context: TrainingContext, after_image: Callable[[], None]
) -> None:
    """Append the tokens of `records` to the detector's cache, so that its ViT does not run during training."""
    maps = detector.token_cache.unpack() if detector.token_cache else []
    for record in records:
        maps.append(detector.tokens(_run_vit(detector, record, context)).half())
        after_image()
    detector.token_cache = PackedMaps.pack(maps)


def label_images(
    detector: Detector, records: Sequence[ImageRecord], confidence: float, context: TrainingContext
) -> list[ImageRecord]:
    """Return `records` with the detections from `confidence` up as their model-labelled boxes."""
    # The limits on detections follow the labeled images, which show how many objects an image can have.
    reference = context.dataset.get_split("train")
    results, labelled = run_detector(detector, records, context.image_cache, context.compute_device, reference), []
    for record, detections in zip(records, results, strict=True):
        is_kept = (detections.scores >= confidence) & (detections.boxes[:, 2:] > detections.boxes[:, :2]).all(1)
        boxes, labels = detections.boxes[is_kept].astype(np.float32), detections.labels[is_kept]
        labelled.append(replace(record, boxes=boxes, labels=labels, kinds=np.full(len(labels), BoxKind.NORMAL)))
    return labelled
