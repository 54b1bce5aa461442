"""The teacher's network: a convolutional detector whose neck also receives the tokens of a self-supervised ViT."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import torch
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.nn import functional as F

from archsearch.models.blocks.conv import ChannelSpec, ConvUnit
from archsearch.models.blocks.preprocessing import Normalize
from archsearch.models.detector import Detector, run_layers
from archsearch.models.graph import Layer
from archsearch.models.packed_maps import PackedMaps
from archsearch.space.architecture import Architecture

_TOKENS_KEY = "tokens"  # among the outputs
TOKEN_CACHE_STRIDE = 16  # input pixels, at which crops of cached tokens are sampled
_PATCH_SIDE, _HEAD_WIDTH = 14, 64  # of every DINOv2
_TAP_COUNT = 4  # the number of evenly spaced blocks whose outputs are used


class VitShape(NamedTuple):
    width: int
    depth: int
    grid_side: int  # of the position embedding, in tokens
    token_side: int  # in input pixels
    token_channels: int  # that the neck receives


class VisionTransformer(nn.Module):
    """DINOv2 (Oquab et al. 2023). Maps (B, 3, H, W) in [0, 1] to (B, H', W', 4 · width), from four of its blocks."""

    def __init__(self, shape: VitShape) -> None:
        super().__init__()
        self.shape, self.normalize, width = shape, Normalize(), shape.width
        self.patches = nn.Conv2d(3, width, _PATCH_SIDE, _PATCH_SIDE)
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Buffer(torch.zeros(1, width, shape.grid_side, shape.grid_side))
        self.blocks = nn.ModuleList(
            Block(width, width // _HEAD_WIDTH, qkv_bias=True, init_values=1, norm_layer=_create_norm)  # type: ignore[arg-type]
            for _ in range(shape.depth)
        )
        self.norm = _create_norm(width)

    def forward(self, images: Tensor) -> Tensor:
        rows, columns = (min(self.shape.grid_side, max(1, round(n / self.shape.token_side))) for n in images.shape[2:])
        images = F.interpolate(self.normalize(images), (rows * _PATCH_SIDE, columns * _PATCH_SIDE), mode="bilinear")
        # The position embedding is cropped, not stretched, so that its scale is the same for crops and whole images.
        top, left = (self.shape.grid_side - rows) // 2, (self.shape.grid_side - columns) // 2
        x = (self.patches(images) + self.positions[:, :, top : top + rows, left : left + columns]).flatten(2).mT
        x, outputs = torch.cat([self.class_token.expand(len(x), -1, -1), x], 1), []
        for index, block in enumerate(self.blocks, start=1):
            x = block(x)
            if index % (self.shape.depth // _TAP_COUNT) == 0:
                outputs.append(self.norm(x[:, 1:]))
        return torch.cat(outputs, 2).unflatten(1, (rows, columns))

    def load_dinov2_weights(self, weights: Mapping[str, Tensor]) -> None:
        """`weights` have the names of the Hugging Face `Dinov2Model`. Raises KeyError or RuntimeError for others."""
        weights = {name: tensor.float() for name, tensor in weights.items()}
        positions = weights["embeddings.position_embeddings"]
        grid = positions[:, 1:].mT.unflatten(2, (round((positions.shape[1] - 1) ** 0.5), -1))
        state = {
            "class_token": weights["embeddings.cls_token"] + positions[:, :1],
            "positions": F.interpolate(grid, self.positions.shape[2:], mode="bicubic", antialias=True),
        }
        for kind in ("weight", "bias"):
            state[f"patches.{kind}"] = weights[f"embeddings.patch_embeddings.projection.{kind}"]
            state[f"norm.{kind}"] = weights[f"layernorm.{kind}"]
            for index in range(self.shape.depth):
                source, block = f"encoder.layer.{index}", f"blocks.{index}"
                state[f"{block}.attn.qkv.{kind}"] = torch.cat(
                    [weights[f"{source}.attention.attention.{part}.{kind}"] for part in ("query", "key", "value")]
                )
                state[f"{block}.attn.proj.{kind}"] = weights[f"{source}.attention.output.dense.{kind}"]
                state |= {f"{block}.ls{n}.gamma": weights[f"{source}.layer_scale{n}.lambda1"] for n in (1, 2)}
                for name in ("norm1", "norm2", "mlp.fc1", "mlp.fc2"):
                    state[f"{block}.{name}.{kind}"] = weights[f"{source}.{name}.{kind}"]
        self.load_state_dict(state)


def _create_norm(width: int, **options: object) -> nn.LayerNorm:
    return nn.LayerNorm(width, eps=1e-6)


def get_dinov2_shape(weights: Mapping[str, Tensor]) -> tuple[int, int]:
    """Return the width and the depth."""
    return len(weights["layernorm.weight"]), sum(name.endswith(".norm1.weight") for name in weights)


def get_vit_block_number(tensor_name: str) -> int | None:
    """Return 0 for the ViT's embeddings, N for its Nth block, and None for any other tensor of a `VitDetector`."""
    if match := re.match(r"vit\.blocks\.(\d+)", tensor_name):
        return int(match[1]) + 1
    return 0 if tensor_name.startswith(("vit.patches", "vit.class_token")) else None


class VitDetector(Detector):
    """Adds a projection of the tokens to each lateral convolution of `architecture`. It is never exported."""

    def __init__(self, architecture: Architecture, class_count: int, shape: VitShape) -> None:
        super().__init__(architecture, class_count)
        self.vit, self.tokens = VisionTransformer(shape), nn.Linear(_TAP_COUNT * shape.width, shape.token_channels)
        spec = ChannelSpec(shape.token_channels)
        self.projections = nn.ModuleDict(
            {
                name: ConvUnit(spec, module.out_spec)
                for name, module in self.named_children()
                if name.startswith("lateral") and isinstance(module, ConvUnit)
            }
        )
        # With a frozen ViT: the `tokens` layer's output for each training image, in the order of the sampler's records.
        self.token_cache: PackedMaps | None = None

    def compute_feature_maps(self, images: Tensor, *cached_tokens: Tensor) -> dict[str, Tensor]:
        """`cached_tokens` has at most one tensor, (B, token_channels, H', W'), which replaces running the ViT."""
        vit_output = None if cached_tokens else self.vit(images)
        tokens = cached_tokens[0] if vit_output is None else self.tokens(vit_output).permute(0, 3, 1, 2)

        def call_layer(layer: Layer, inputs: tuple[Tensor, ...]) -> Tensor:
            x = self.get_submodule(layer.name)(*inputs)
            if layer.name in self.projections:
                return x + _resize(self.projections[layer.name](tokens), x)
            return x

        outputs = run_layers(self.graph.layers, images, call_layer)
        last_tokens = tokens if vit_output is None else vit_output[..., -self.vit.shape.width :].permute(0, 3, 1, 2)
        return outputs | {_TOKENS_KEY: last_tokens}

    def select_features(self, outputs: Mapping[str, Tensor]) -> dict[int, Tensor]:
        features = super().select_features(outputs)
        return {stride: _resize(outputs[_TOKENS_KEY], features[stride]) for stride in (16, 32)}

    def to_device(self, device: torch.device) -> "VitDetector":
        self.token_cache = self.token_cache and self.token_cache.to(device)
        return self.to(device)


def _resize(x: Tensor, like: Tensor) -> Tensor:
    if x.shape[2:] == like.shape[2:]:
        return x
    if x.shape[2] > 1.5 * like.shape[2]:  # bilinear sampling would skip tokens
        x = F.avg_pool2d(x, 2, ceil_mode=True)
    return F.interpolate(x, like.shape[2:], mode="bilinear").to(like.dtype)
