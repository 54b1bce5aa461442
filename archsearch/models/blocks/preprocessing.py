"""The layers before the backbone. Their input is (B, 3, H, W), RGB in [0, 1]."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from archsearch.models.constants import get_constant

_MIN_INTENSITY = 1e-3  # x ** γ has an infinite gradient at 0; 1e-3 is a normal number in fp16


class Normalize(nn.Module):
    """Standardizes each channel, by default with ImageNet's mean and standard deviation."""

    def __init__(
        self, mean: tuple[float, ...] = (0.485, 0.456, 0.406), std: tuple[float, ...] = (0.229, 0.224, 0.225)
    ) -> None:
        super().__init__()
        self.statistics = (mean, std)

    def forward(self, images: Tensor) -> Tensor:
        statistics = get_constant(images, np.array, self.statistics).reshape(2, 3, 1, 1)
        if not images.is_contiguous():  # in channels-last format, broadcasting a full row is five times faster
            statistics = statistics.expand(2, 3, 1, images.shape[3]).contiguous(memory_format=torch.channels_last)
        mean, std = statistics[:1], statistics[1:]
        return (images - mean) / std


class APM(nn.Module):
    """ULO's adaptive pre-processing module: `(M·x + b) ** γ`, with 15 parameters predicted from an 8×8 thumbnail.

    It is initialized to the identity, so pretrained and shared weights remain valid when it is enabled.
    """

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(3 * 8 * 8, 64)
        self.settings = nn.Linear(64, 15, bias=False)
        nn.init.zeros_(self.settings.weight)

    def forward(self, images: Tensor) -> Tensor:
        height, width = map(int, images.shape[2:])
        thumbnail = F.avg_pool2d(images, (height // 8, width // 8)).flatten(1)
        offsets = torch.sigmoid(self.settings(F.relu6(self.hidden(thumbnail)))) - 0.5  # (B, 15), from the identity
        color_matrix = offsets[:, :9].reshape(-1, 3, 3) + get_constant(images, np.eye, 3)
        bias, gamma = offsets[:, 9:12, None] * 0.5, offsets[:, 12:, None] + 1
        corrected = color_matrix @ images.reshape(-1, 3, height * width) + bias
        output = (corrected.clamp(min=_MIN_INTENSITY) ** gamma).reshape(-1, 3, height, width)
        # All later layers inherit this memory format, and they train much faster in channels-last format.
        return output if images.is_contiguous() else output.contiguous(memory_format=torch.channels_last)
