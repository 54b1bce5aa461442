"""Images or feature maps of different sizes in one tensor, and rendering crops from them on its device."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, Self

import torch
from torch import Tensor


class Tiles(NamedTuple):
    """The tensors of a `BatchPlan`'s fields of the same names."""

    record_indices: Tensor
    centers: Tensor
    transforms: Tensor
    gains: Tensor


class PackedMaps(NamedTuple):
    values: Tensor  # (P, C): the pixels of all N maps, each in row-major order
    extents: Tensor  # (N, 3), int64: the offset in `values`, the width and the height

    @classmethod
    def pack(cls, maps: Sequence[Tensor]) -> Self:
        """`maps` are (H, W, C), on one device."""
        sizes = torch.tensor([(each.shape[1], each.shape[0]) for each in maps])
        offsets = sizes.prod(1).cumsum(0) - sizes.prod(1)
        values = torch.cat([each.flatten(0, 1) for each in maps])
        return cls(values, torch.column_stack([offsets, sizes]).to(values.device))

    def unpack(self) -> list[Tensor]:
        return [
            self.values[offset : offset + height * width].unflatten(0, (height, width))
            for offset, width, height in self.extents.tolist()
        ]

    def to(self, device: torch.device) -> Self:
        return type(self)(self.values.to(device), self.extents.to(device))

    def warp(self, tiles: Tiles, crop_size: Sequence[int], stride: int = 1, padding: float | None = None) -> Tensor:
        """Sample the crops bilinearly at every `stride` pixels: (B, C, H / stride, W / stride), float32, channels-last.

        With `padding`, the tiles' gains apply, and that is the value outside a map. Otherwise the value there is 0.
        """
        device = self.values.device
        y, x = ((torch.arange(side // stride, device=device) + 0.5) * stride for side in crop_size)
        y, (center_x, center_y) = y[:, None], tiles.centers[:, :, None, None].unbind(1)
        is_right, is_below = x >= center_x, y >= center_y

        def select_tile(values: Tensor) -> Tensor:
            """Map (B, 4), a value for each tile, to (B, H, W)."""
            values = values[:, :, None, None]
            upper, lower = (torch.where(is_right, values[:, index + 1], values[:, index]) for index in (0, 2))
            return torch.where(is_below, lower, upper)

        extents = self.extents[tiles.record_indices]
        offsets, *lengths = map(select_tile, extents.unbind(2))
        taps = []  # for x and then y: the index and the weight of both neighbors
        for axis, length in enumerate(lengths):
            matrix_row = tiles.transforms[:, :, axis] * extents[:, :, 1 + axis, None]
            x_factor, y_factor, shift = map(select_tile, matrix_row.unbind(2))
            position = x_factor * x + y_factor * y + (shift - 0.5)
            fraction, first, last = position % 1, position.floor().long(), length - 1
            neighbors = ((first, 1 - fraction), (first + 1, fraction))
            clamped = [index.clamp(min=0).minimum(last) for index, _ in neighbors]
            taps.append(
                [(inner, weight * (inner == index)) for inner, (index, weight) in zip(clamped, neighbors, strict=True)]
            )
        result = torch.zeros(*offsets.shape, self.values.shape[1], device=device)
        for (column, x_weight), (row, y_weight) in product(*taps):
            values = self.values.index_select(0, (offsets + row * lengths[0] + column).flatten())
            result.addcmul_(values.view(result.shape), (x_weight * y_weight)[..., None])
        if padding is not None:
            coverage = (taps[0][0][1] + taps[0][1][1]) * (taps[1][0][1] + taps[1][1][1])
            gains = torch.stack(list(map(select_tile, tiles.gains.unbind(2))), 3)
            result = torch.addcmul((padding * (1 - coverage))[..., None], result, gains)
        return result.permute(0, 3, 1, 2)
