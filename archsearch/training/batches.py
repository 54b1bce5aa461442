"""Turning batch plans into tensors: rendered on a GPU that holds all training images, or else by OpenCV."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from archsearch.data.augmentation import BatchPlan, BatchSampler
from archsearch.inference.images import PADDING_VALUE
from archsearch.models.detector import Detector
from archsearch.models.device import ComputeDevice
from archsearch.models.losses.anchor_free import LabelMasks, Targets
from archsearch.models.packed_maps import PackedMaps, Tiles
from archsearch.models.vit_detector import TOKEN_CACHE_STRIDE, VitDetector

_MAX_RESIDENT_BYTES, _MAX_RESIDENT_FRACTION = 8e9, 0.15  # the fraction is of the GPU's free memory
_MIN_TARGET_CAPACITY = 64


class Batch(NamedTuple):
    images: Tensor  # (B, H, W, 3), RGB uint8; or (B, H, W, 0) if the device renders them
    tiles: Tiles
    targets: Targets
    labeled_classes: Tensor  # (B, 4, C), of each tile; C is 0 if every dataset labels every class

    @property
    def label_masks(self) -> LabelMasks | None:
        return LabelMasks(self.tiles.centers, self.labeled_classes) if self.labeled_classes.shape[2] else None

    def select_images(self, start: int, end: int) -> "Batch":
        """The boxes of the other images become padding."""
        boxes, labels, batch_indices = self.targets
        is_selected = (batch_indices >= start) & (batch_indices < end)
        targets = Targets(boxes, torch.where(is_selected, labels, -1), (batch_indices - start) * is_selected)
        tiles = Tiles(*(tensor[start:end] for tensor in self.tiles))
        return Batch(self.images[start:end], tiles, targets, self.labeled_classes[start:end])


class Crops(NamedTuple):
    images: Tensor  # (B, 3, H, W), float32 RGB in [0, 1], channels-last
    tiles: Tiles

    def get_inputs(self, detector: Detector) -> tuple[Tensor, ...]:
        """Return the arguments of `detector`: the images, and the crops of its cached tokens if it has those."""
        if isinstance(detector, VitDetector) and detector.token_cache:
            return self.images, detector.token_cache.warp(self.tiles, self.images.shape[2:], TOKEN_CACHE_STRIDE)
        return (self.images,)


class BatchLoader:
    def __init__(self, sampler: BatchSampler, compute_device: ComputeDevice) -> None:
        self._sampler, self._compute_device = sampler, compute_device

    @cached_property
    def resident_images(self) -> PackedMaps | None:
        """All training images on the GPU, if they fit. On a CPU, OpenCV is several times as fast as torch."""
        if not self._compute_device.is_gpu:
            return None
        records, cache, device = self._sampler.records, self._sampler.image_cache, self._compute_device.device
        max_bytes = min(_MAX_RESIDENT_BYTES, _MAX_RESIDENT_FRACTION * torch.cuda.mem_get_info(device)[0])
        if sum(map(cache.estimate_bytes, records)) > max_bytes:
            return None
        with ThreadPoolExecutor() as pool:
            return PackedMaps.pack([torch.from_numpy(image).to(device) for image in pool.map(cache, records)])

    def load_batch(self, plan: BatchPlan) -> Batch:
        """Return host tensors. The targets are padded to a power of two, so that few shapes occur. Thread-safe."""
        shape = (len(plan.centers), *plan.crop_size)
        images = np.empty((*shape, 0), np.uint8) if self.resident_images else self._sampler.render_images(plan)
        padding = max(_MIN_TARGET_CAPACITY, 1 << (len(plan.labels) - 1).bit_length()) - len(plan.labels)
        targets = (
            np.concatenate([plan.boxes, np.full((padding, 4), (0, 0, 1, 1), np.float32)]),
            np.pad(plan.labels, (0, padding), constant_values=-1),
            np.pad(plan.batch_indices, (0, padding)),
        )
        return Batch(
            torch.from_numpy(images),
            Tiles(*(torch.from_numpy(getattr(plan, name)) for name in Tiles._fields)),
            Targets(*map(torch.from_numpy, targets)),
            torch.from_numpy(self._sampler.labeled_classes[plan.record_indices]),
        )

    def render_crops(self, batch: Batch) -> Crops:
        """`batch` must be on the compute device."""
        if self.resident_images:
            images = self.resident_images.warp(batch.tiles, batch.images.shape[1:3], padding=PADDING_VALUE)
            return Crops(images.clamp_(max=255).div_(255), batch.tiles)
        return Crops(batch.images.permute(0, 3, 1, 2).float().div_(255), batch.tiles)

    def upload_crops(self, batch: Batch) -> Crops:
        return self.render_crops(tree_map(lambda tensor: tensor.to(self._compute_device.device), batch))
