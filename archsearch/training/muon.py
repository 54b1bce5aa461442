"""Muon (Jordan et al. 2024): Nesterov momentum whose update matrix is orthogonalized.

`torch.optim.Muon` accepts no convolution weights. Both it and `timm.optim.Muon` orthogonalize one matrix at a time,
and always in bf16, which most CPUs emulate. This implementation batches equal shapes and uses the device's dtype.
"""

from collections import defaultdict
from math import sqrt
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ITERATION_COUNT = 5
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315  # the coefficients of the Newton-Schulz polynomial
_ADAM_UPDATE_RMS = 0.2  # at a learning rate of 1; matching it lets Muon and Adam share learning rates


def orthogonalize_matrices(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Move the singular values of `matrices` (B, rows, columns) close to 1, by Newton-Schulz iteration in `dtype`."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize_matrices(matrices.mT, dtype).mT
    x = (matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)).to(dtype)
    for _ in range(_ITERATION_COUNT):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC), x, beta=_LINEAR)
    return x


class Muon(torch.optim.Optimizer):
    def __init__(self, param_groups: list[dict[str, Any]], dtype: torch.dtype) -> None:
        super().__init__(param_groups, {"lr": 0.0, "weight_decay": 0.0})
        self._dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weights_by_shape = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    weights_by_shape[weight.shape].append(weight)
            for weights in weights_by_shape.values():
                self._update_weights(weights, group["lr"], group["weight_decay"])

    def _update_weights(self, weights: list[Tensor], learning_rate: Tensor, weight_decay: float) -> None:
        """`weights` have one shape. Their gradients are overwritten with the Nesterov directions."""
        for weight in weights:
            if "exp_avg" not in self.state[weight]:
                self.state[weight]["exp_avg"] = torch.zeros_like(weight)
        momenta = [self.state[weight]["exp_avg"] for weight in weights]
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, _MOMENTUM)
        directions = torch.stack(gradients).flatten(2)
        step_size = learning_rate * (_ADAM_UPDATE_RMS * sqrt(max(directions.shape[1:])))
        updates = orthogonalize_matrices(directions, self._dtype).float() * step_size
        torch._foreach_mul_(weights, 1 - learning_rate * weight_decay)
        torch._foreach_sub_(weights, updates.reshape(-1, *weights[0].shape).contiguous().unbind())
