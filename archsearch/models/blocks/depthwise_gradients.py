"""A depthwise convolution with a faster backward pass on CPUs.

oneDNN has two slow cases. The weight gradient of a kernel larger than 3×3 takes 30 times as long as that of a 3×3
kernel. The input gradient of a strided convolution takes up to 100 times as long in bf16 as in fp32.
"""

from itertools import product
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_FAST_KERNEL_SIZE = 3
_INPUT_GRADIENT, _WEIGHT_GRADIENT = 0, 1  # output indices of aten.convolution_backward


def has_slow_gradient(x: Tensor, weight: Tensor, stride: int) -> bool:
    needs_cpu_gradient = x.is_cpu and torch.is_grad_enabled() and (x.requires_grad or weight.requires_grad)
    kernel_size = weight.shape[2]
    return needs_cpu_gradient and (
        kernel_size > _FAST_KERNEL_SIZE
        or (kernel_size == _FAST_KERNEL_SIZE and stride > 1 and x.dtype == torch.bfloat16)
    )


class DepthwiseConvFunction(torch.autograd.Function):
    """Convolves `x` (B, C, H, W) with `weight` (C, 1, k, k), with padding `k // 2` and no bias."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        context.save_for_backward(x, weight)
        context.stride = stride
        return F.conv2d(x, weight.to(x.dtype), None, stride, weight.shape[2] // 2, 1, len(weight))

    @staticmethod
    def backward(context: Any, *grad_outputs: Tensor) -> tuple[Tensor, Tensor | None, None]:
        (x, weight), stride, grad_output = context.saved_tensors, context.stride, grad_outputs[0]
        padding, max_offset = weight.shape[2] // 2, weight.shape[2] - _FAST_KERNEL_SIZE
        # The input gradient depends only on the shape and dtype of the input.
        placeholder = torch.empty_like(x, dtype=torch.float32) if stride > 1 else x
        grad_input = _compute_gradient(_INPUT_GRADIENT, grad_output, placeholder, weight, stride, padding)
        if not context.needs_input_grad[1]:  # a frozen layer after the APM
            return grad_input.to(x.dtype), None, None

        # The weight gradient is assembled from 3×3 tiles, each computed on a shifted input.
        padded, grad_weight = F.pad(x, [padding] * 4), torch.empty_like(weight)
        height, width = padded.shape[2] - max_offset, padded.shape[3] - max_offset
        for top, left in product(range(0, max_offset + 1, 2), repeat=2):
            shifted = padded[:, :, top : top + height, left : left + width]
            tile = grad_weight[:, :, top : top + _FAST_KERNEL_SIZE, left : left + _FAST_KERNEL_SIZE]
            tile.copy_(_compute_gradient(_WEIGHT_GRADIENT, grad_output, shifted, tile, stride, 0))
        return grad_input.to(x.dtype), grad_weight, None


def _compute_gradient(index: int, grad_output: Tensor, x: Tensor, weight: Tensor, stride: int, padding: int) -> Tensor:
    """Return output `index` of a depthwise `convolution_backward`, computed in the dtype of `x`."""
    grad_output, x = (tensor.to(x.dtype).contiguous(memory_format=torch.channels_last) for tensor in (grad_output, x))
    geometry = ([stride] * 2, [padding] * 2, [1, 1], False, [0, 0], len(weight))
    output_mask = [index == _INPUT_GRADIENT, index == _WEIGHT_GRADIENT, False]
    return torch.ops.aten.convolution_backward(grad_output, x, weight.to(x.dtype), None, *geometry, output_mask)[index]
