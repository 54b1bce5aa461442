"""Muon, Adam and an exponential moving average (EMA) over a detector's or a supernet's weights.

A step changes only the tensors that received a gradient. timm's `ModelEmaV3` cannot provide this EMA: it averages
every tensor of a fixed `nn.Module` on every update, whereas a supernet adds tensors during training.
"""

from collections.abc import Mapping
from statistics import median

import torch
from torch import Tensor

from archsearch.models.device import ComputeDevice
from archsearch.models.graph import BACKBONE_PREFIXES
from archsearch.models.supernet import copy_weights
from archsearch.models.vit_detector import get_vit_block_number
from archsearch.training.config import TrainingConfig
from archsearch.training.hooks import ProcessGroup
from archsearch.training.muon import Muon

_MAX_GRADIENT_NORM = 10.0
_REFERENCE_WEIGHT_RMS = 0.04  # of pretrained MobileNetV4; that of MobileNetV2 is three times larger
_MIN_MUON_CHANNELS = 8
_VIT_LR, _VIT_LAYER_DECAY = 1e-4, 0.85  # the peak of its last block, and the factor for each earlier one
_INITIAL_LOSS_SCALE, _LOSS_SCALE_GROWTH = 2.0**12, 2 ** (1 / 2000)  # in fp16; it halves after each overflow


def _is_hidden_convolution(name: str, weight: Tensor) -> bool:
    """Return whether `weight` belongs to a convolution other than a depthwise, input or prediction convolution."""
    return weight.ndim == 4 and min(weight.shape[:2]) >= _MIN_MUON_CHANNELS and not name.startswith("predict")


def _compute_backbone_lr_scale(weights: Mapping[str, Tensor]) -> float:
    """Return the backbone's relative weight RMS. Before BatchNorm, the effective learning rate is inverse to it."""
    ratios = [
        weight.detach().square().mean().sqrt().item() / _REFERENCE_WEIGHT_RMS
        for name, weight in weights.items()
        if name.startswith(BACKBONE_PREFIXES) and _is_hidden_convolution(name, weight)
    ]
    return median(ratios or [1])


class Optimizer:
    """Updates `weights`, to which a supernet may add tensors. A step reads no tensor's value."""

    def __init__(
        self,
        weights: dict[str, Tensor],
        config: TrainingConfig,
        compute_device: ComputeDevice,
        process_group: ProcessGroup,
        image_count: int,
    ) -> None:
        self._weights, self._config, self._image_count = weights, config, image_count
        self._device, self.process_group = compute_device.device, process_group
        self.ema_weights: dict[str, Tensor] = {}
        self._backbone_lr = config.backbone_learning_rate * (
            _compute_backbone_lr_scale(weights) if config.scales_backbone_rate else 1
        )
        self._vit_depth = max((get_vit_block_number(name) or 0 for name in weights), default=0)
        self._adam = torch.optim.Adam(
            [{"params": [], "peak_lr": 0}], betas=(0.9, 0.99), fused=True, decoupled_weight_decay=config.decoupled_decay
        )
        self._muon = Muon([{"params": [], "peak_lr": 0}], compute_device.dtype)
        self._scales_loss = compute_device.dtype == torch.float16
        self._loss_scale = torch.full((), _INITIAL_LOSS_SCALE if self._scales_loss else 1.0, device=self._device)

    def _select_optimizer(self, name: str) -> torch.optim.Optimizer:
        uses_muon = self._config.uses_muon_in_backbone if name.startswith(BACKBONE_PREFIXES) else self._config.uses_muon
        return self._muon if uses_muon and _is_hidden_convolution(name, self._weights[name]) else self._adam

    def _get_group_settings(self, name: str) -> dict[str, float]:
        config, is_backbone = self._config, name.startswith((*BACKBONE_PREFIXES, "apm."))
        peak_lr = self._backbone_lr if is_backbone else config.learning_rate
        peak_lr *= config.prediction_lr_scale if name.startswith("predict") else 1
        weight_decay = config.get_weight_decay(peak_lr, self._image_count, is_backbone)
        if (block_number := get_vit_block_number(name)) is not None:
            peak_lr, weight_decay = _VIT_LR * _VIT_LAYER_DECAY ** (self._vit_depth - block_number), config.weight_decay
        return {"peak_lr": peak_lr, "weight_decay": weight_decay if self._weights[name].ndim > 1 else 0.0}

    def _register_weight(self, name: str) -> None:
        weight, optimizer, settings = self._weights[name], self._select_optimizer(name), self._get_group_settings(name)
        if group := next((group for group in optimizer.param_groups if settings.items() <= group.items()), None):
            group["params"].append(weight)
        else:
            optimizer.add_param_group({"params": [weight], **settings})
        self.ema_weights[name] = weight.detach().clone()

    def get_rates(self, completed_steps: int, progress: float) -> Tensor:
        """Return the argument of `step`, on the host: the learning rate's scale and the EMA's rate."""
        # The time constant grows with the step count, so the EMA does not lag in a short training run.
        return torch.tensor(
            [self._config.get_lr_scale(progress), 1 / (1 + self._config.ema_fraction * completed_steps)]
        )

    def backward(self, loss: Tensor) -> None:
        (loss * self._loss_scale).backward()

    def zero_grad(self) -> None:
        for weight in self._weights.values():
            weight.grad = None

    @torch.no_grad()
    def step(self, rates: Tensor) -> Tensor:
        """Apply the gradients and return 1. If any is not finite, leave the weights unchanged and return 0."""
        names = sorted(name for name, weight in self._weights.items() if weight.grad is not None)
        for name in names:
            if name not in self.ema_weights:
                self._register_weight(name)
        weights, averages = ([tensors[name] for name in names] for tensors in (self._weights, self.ema_weights))
        is_finite = self._prepare_gradients(weights)
        lr_scale, ema_rate = (rates * is_finite).unbind()
        is_capturing = self._device.type == "cuda" and torch.cuda.is_current_stream_capturing()
        for optimizer in (self._adam, self._muon):
            for group in optimizer.param_groups:
                group.update(lr=group["peak_lr"] * lr_scale, capturable=is_capturing)
            optimizer.step()
        torch._foreach_mul_(differences := torch._foreach_sub(weights, averages), ema_rate)
        torch._foreach_add_(averages, differences)
        return is_finite.float()

    def _prepare_gradients(self, weights: list[Tensor]) -> Tensor:
        """Average, unscale and clip the gradients, or zero them all if one is not finite. Return whether all were."""
        gradients = torch.cat([weight.grad.flatten() for weight in weights if weight.grad is not None])
        self.process_group.average_tensor(gradients)
        norm = gradients.div_(self._loss_scale).norm()
        gradients = torch.where(is_finite := norm.isfinite(), gradients * (_MAX_GRADIENT_NORM / norm).clamp(max=1), 0)
        for weight, gradient in zip(weights, gradients.split([weight.numel() for weight in weights]), strict=True):
            weight.grad = gradient.view(weight.shape)
        if self._scales_loss:
            self._loss_scale.mul_(torch.where(is_finite, _LOSS_SCALE_GROWTH, 0.5))
        return is_finite

    def state_dict(self) -> dict[str, Tensor]:
        """Return the weights, EMA and optimizer moments, keyed `weight/NAME`, `average/NAME` and `MOMENT/NAME`."""
        state = {f"weight/{name}": weight.detach() for name, weight in self._weights.items()}
        for name, average in self.ema_weights.items():
            moments = self._select_optimizer(name).state[self._weights[name]]
            state |= {f"{kind}/{name}": tensor for kind, tensor in {**moments, "average": average}.items()}
        return state

    def get_mutable_state(self) -> tuple[list[Tensor], list[Tensor]]:
        """Return the tensors that a step changes in place: the trained weights, and all the others."""
        state, keys = self.state_dict(), [f"weight/{name}" for name in self.ema_weights]
        return [state.pop(key) for key in keys], [*state.values(), self._loss_scale]

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        weights = {key.removeprefix("weight/"): tensor for key, tensor in state.items() if key.startswith("weight/")}
        copy_weights(weights, self._weights, self._device)
        for key, tensor in state.items():
            kind, name = key.split("/")
            if kind == "average":
                self._register_weight(name)
                self.ema_weights[name].copy_(tensor)
            elif kind != "weight":
                self._select_optimizer(name).state[self._weights[name]][kind] = tensor.to(self._device)
