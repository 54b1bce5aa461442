"""The convolution unit of all blocks, and the channel layout that determines how a supernet slices its weights."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from archsearch.models.blocks.depthwise_gradients import DepthwiseConvFunction, has_slow_gradient

ACTIVATIONS: dict[str | None, Callable[[Tensor], Tensor]] = {
    None: lambda x: x,
    "relu": F.relu_,
    "relu6": lambda x: F.hardtanh_(x, 0.0, 6.0),
    "mish": F.mish,
    "leaky_relu": lambda x: F.leaky_relu_(x, 0.1),
    "silu": F.silu,
    "hardswish": F.hardswish,
    "sigmoid": torch.sigmoid,
    "hardsigmoid": F.hardsigmoid,
}


class ChannelSpec(NamedTuple):
    """A channel dimension divided into groups. A narrower subnet uses the first channels of each group.

    The default is two groups, because a Ghost module concatenates two halves, and a layer of a supernet must accept
    input from any block type.
    """

    channels: int
    role: str = ""  # "in", "hidden" or "out" in a backbone block; dimensions with the same role are permuted together
    group_count: int = 2
    explicit_group_sizes: tuple[int, ...] = ()  # set if the groups can differ in size

    @property
    def group_sizes(self) -> tuple[int, ...]:
        return self.explicit_group_sizes or (self.channels // self.group_count,) * self.group_count

    @property
    def first_half(self) -> "ChannelSpec":
        return ChannelSpec(self.channels // 2, self.role, 1)

    def concatenate(self, other: "ChannelSpec") -> "ChannelSpec":
        return ChannelSpec(
            self.channels + other.channels,
            self.role,
            self.group_count + other.group_count,
            self.group_sizes + other.group_sizes,
        )

    def repeat(self, count: int) -> "ChannelSpec":
        return ChannelSpec(self.channels * count, self.role, self.group_count * count)


class ConvUnit(nn.Module):
    """A convolution, by default padded by `kernel_size // 2`, an optional BatchNorm and an optional activation."""

    def __init__(
        self,
        in_spec: ChannelSpec,
        out_spec: ChannelSpec,
        kernel_size: int = 1,
        stride: int = 1,
        activation: str | None = None,
        *,
        depthwise: bool = False,
        norm: bool = True,
        bias: bool = False,
        padding: int | None = None,
        groups: int = 1,
    ) -> None:
        super().__init__()
        self.in_spec, self.out_spec, self.depthwise, self.activation = in_spec, out_spec, depthwise, activation
        self.conv = nn.Conv2d(
            in_spec.channels,
            out_spec.channels,
            kernel_size,
            stride,
            padding=kernel_size // 2 if padding is None else padding,
            groups=in_spec.channels if depthwise else groups,
            bias=bias,
        )
        self.norm = nn.BatchNorm2d(out_spec.channels) if norm else None

    def forward(self, x: Tensor) -> Tensor:
        # A (1, C, 1, 1) input has no batch statistics, so it uses the running statistics even in training.
        if self.norm is not None and (not self.training or x.shape[0] == x.shape[2] == x.shape[3] == 1):
            x = self._apply_convolution(x, *self._compute_folded_parameters(self.norm))
        else:
            x = self._apply_convolution(x, self.conv.weight, self.conv.bias)
            x = x if self.norm is None else self.norm(x)
        return ACTIVATIONS[self.activation](x)

    def _apply_convolution(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.depthwise and has_slow_gradient(x, weight, self.conv.stride[0]):
            x = DepthwiseConvFunction.apply(x, weight, self.conv.stride[0])
            return x if bias is None else x + bias.to(x.dtype)[:, None, None]
        geometry = (self.conv.stride, int(self.conv.padding[0]), 1, self.conv.groups)
        is_repeated = isinstance(weight, nn.Parameter) and torch.is_grad_enabled()  # as in a fixed model's training
        if self.depthwise and x.is_cuda and not is_repeated and not x.is_contiguous():
            # Since 9.10, cuDNN compiles a depthwise kernel for each new shape, and a search has thousands of shapes.
            # For NCHW input, torch mostly uses its own precompiled kernel.
            return F.conv2d(x.contiguous(), weight, bias, *geometry).contiguous(memory_format=torch.channels_last)
        return F.conv2d(x, weight, bias, *geometry)

    @torch.no_grad()
    def fold_batch_norm(self) -> None:
        if self.norm is not None:
            self.conv.weight, self.conv.bias = map(nn.Parameter, self._compute_folded_parameters(self.norm))
            self.norm = None

    @torch.no_grad()
    def restore_statistics(self, x: Tensor) -> None:
        """Give BatchNorm the statistics of the input `x`, without changing the unit's function in eval mode."""
        if (norm := self.norm) is not None:
            assert norm.running_mean is not None and norm.running_var is not None
            variance, mean = torch.var_mean(self._apply_convolution(x, self.conv.weight, self.conv.bias), (0, 2, 3))
            scale = norm.weight / torch.sqrt(norm.running_var + norm.eps)
            norm.bias.add_(scale * (mean - norm.running_mean))
            norm.weight.copy_(scale * torch.sqrt(variance + norm.eps))
            norm.running_mean.copy_(mean)
            norm.running_var.copy_(variance)

    def _compute_folded_parameters(self, norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
        assert norm.running_mean is not None and norm.running_var is not None
        scale = norm.weight / torch.sqrt(norm.running_var + norm.eps)
        shift = -norm.running_mean if self.conv.bias is None else self.conv.bias - norm.running_mean
        return self.conv.weight * scale.reshape(-1, 1, 1, 1), norm.bias + shift * scale

    @torch.no_grad()
    def initialize_near_identity(self, input_count: int = 1) -> "ConvUnit":
        """Initialize the weight to approximate the sum of the first `input_count` concatenated feature maps.

        Subnets then start as nearly the same function, whichever layers they add or replace, so training one subnet
        also improves the others.
        """
        weight = self.conv.weight
        if weight.is_meta:
            return self
        kernel_centers = weight.mul_(0.5)[:, :, weight.shape[2] // 2, weight.shape[3] // 2]
        if self.depthwise:
            kernel_centers += 0.7
        else:
            grouped = kernel_centers.unflatten(1, (self.in_spec.group_count, -1))
            for out_group, rows in enumerate(grouped.unflatten(0, (self.out_spec.group_count, -1))):
                for in_group in range(out_group % 2, 2 * input_count, 2):
                    rows[:, in_group].diagonal().add_(0.7)
        return self


def build_depthwise(spec: ChannelSpec, kernel_size: int, stride: int = 1, activation: str | None = None) -> ConvUnit:
    return ConvUnit(spec, spec, kernel_size, stride, activation, depthwise=True)
