"""A small detector in plain torch, with the blocks of the published ones, written as ONNX files for the importer."""

import warnings

import onnx
import torch
from torch import nn
from torch.nn import functional as F

BINS, STRIDES = 16, (8, 16)


def create_block(in_channels, out_channels, kernel_size=1, stride=1, groups=1, activation=nn.SiLU):
    convolution = nn.Conv2d(in_channels, out_channels, kernel_size, stride, kernel_size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), activation())


class SpelledHardswish(nn.Module):
    def forward(self, x):
        return x * (x + 3).clamp(0, 6) / 6


class ShuffleBlock(nn.Module):
    def __init__(self, channels):
        super().__init__()
        half = channels // 2
        self.depthwise = create_block(half, half, 5, groups=half, activation=SpelledHardswish)
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(half, half, 1), nn.Hardsigmoid())
        self.pointwise = create_block(half, half, activation=lambda: nn.LeakyReLU(0.1))

    def forward(self, x):
        kept, x = x.chunk(2, 1)
        x = self.depthwise(x)
        x = torch.cat([kept, self.pointwise(x * self.gate(x))], 1)
        batch_size, _, height, width = x.shape
        return x.view(batch_size, 2, -1, height, width).transpose(1, 2).reshape(x.shape)


class Attention(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.projection = create_block(channels, 2 * channels, activation=nn.Identity)

    def forward(self, x):
        batch_size, channels, height, width = x.shape
        parts = self.projection(x).view(batch_size, 2, channels, height * width)
        query, key, value = parts.split([channels // 4, channels // 4, channels // 2], 2)
        weights = (query.transpose(2, 3) @ key * 0.3).softmax(-1)
        return x + (value @ weights.transpose(2, 3)).view(x.shape)


class SmallDetector(nn.Module):
    """`layout` is `distribution`, `distance` or `offset`. The output is decoded: (B, 4 + classes, N)."""

    def __init__(self, layout, class_count, extra_layer):
        super().__init__()
        self.layout = layout
        self.stem = nn.Sequential(create_block(12, 16, 3), extra_layer, nn.MaxPool2d(3, 2, 1))
        self.fine = nn.Sequential(create_block(16, 64, 3, 2), ShuffleBlock(64), ShuffleBlock(64))
        self.coarse = nn.Sequential(create_block(64, 32, 3, 2, activation=nn.Mish), Attention(32))
        self.fusion = nn.Sequential(create_block(96, 48, 3), create_block(48, 32, 3, activation=nn.ReLU6))
        box_channels = 4 * BINS if layout == "distribution" else 4
        self.boxes, self.classes, self.objectness = (
            nn.ModuleList(nn.Conv2d(32, channels, 1) for _ in STRIDES) for channels in (box_channels, class_count, 1)
        )
        self.class_towers = nn.ModuleList(create_block(32, 32) for _ in STRIDES)

    def forward(self, images):
        phases = [images[..., row::2, column::2] for column in (0, 1) for row in (0, 1)]
        fine = self.fine(self.stem(torch.cat(phases, 1)))
        coarse = self.coarse(fine)
        levels = (self.fusion(torch.cat([F.interpolate(coarse, scale_factor=2.0), fine], 1)), coarse)
        return torch.cat([self.decode_level(index, x) for index, x in enumerate(levels)], 2)

    def decode_level(self, index, x):
        boxes = self.boxes[index](x).flatten(2)
        scores = self.classes[index](self.class_towers[index](x)).flatten(2).sigmoid()
        rows, columns = torch.meshgrid(torch.arange(x.shape[2]), torch.arange(x.shape[3]), indexing="ij")
        cells = torch.stack([columns, rows]).flatten(1).float()
        if self.layout == "offset":
            scores = scores * self.objectness[index](x).flatten(2).sigmoid()
            centers, sizes = cells + boxes[:, :2], boxes[:, 2:].exp()
        else:
            if self.layout == "distribution":
                probabilities = boxes.view(-1, 4, BINS, boxes.shape[2]).transpose(1, 2).softmax(1)
                boxes = F.conv2d(probabilities, torch.arange(BINS).float().view(1, BINS, 1, 1))[:, 0]
            centers, sizes = cells + 0.5 + (boxes[:, 2:] - boxes[:, :2]) / 2, boxes[:, :2] + boxes[:, 2:]
        return torch.cat([centers * STRIDES[index], sizes * STRIDES[index], scores], 1)


def write_detector(path, layout="distribution", classes=("cat", "Urchin", "dog"), extra_layer=None, **export_options):
    """Write an untrained detector for 64×96 images, and return its module. `offset` expects BGR from 0 to 255."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        module = SmallDetector(layout, len(classes), extra_layer or nn.Identity())
        images = torch.rand(8, 3, 64, 96) * (255 if layout == "offset" else 1)
        for norm in (each for each in module.modules() if isinstance(each, nn.BatchNorm2d)):
            norm.momentum = 1
            nn.init.uniform_(norm.weight, 0.5, 1.5)
            nn.init.normal_(norm.bias, std=0.3)
        module(images)
    with warnings.catch_warnings(action="ignore"):
        options = {"opset_version": 13, "input_names": ["images"], "dynamo": False} | export_options
        torch.onnx.export(module.eval(), (images[:1],), path, **options)
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"names": str(dict(enumerate(classes))), "license": "Example-1.0"})
    onnx.save(model, path)
    return module
