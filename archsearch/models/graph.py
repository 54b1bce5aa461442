"""A network as a graph of named layers. In a supernet, layers with the same name share their weights."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import torch
from torch import nn

from archsearch.models.blocks.conv import ChannelSpec
from archsearch.models.heads import DetectionHead

OUTPUT_LAYER = "decode"
BACKBONE_PREFIXES = ("stem", "stage")  # of layer names and tensor names


@dataclass(frozen=True)
class BlockSpec:
    """A hashable description of a module: its constructor and the constructor's arguments."""

    builder: Callable[..., nn.Module]
    arguments: tuple[Hashable, ...]

    def build(self) -> nn.Module:
        return self.builder(*self.arguments)


@lru_cache(maxsize=8192)
def get_meta_module(block: BlockSpec) -> nn.Module:
    """Return a shared instance of `block` on the meta device, for tracing or for `functional_call`."""
    with torch.device("meta"):
        return block.build()


@dataclass(frozen=True)
class Layer:
    name: str
    block: BlockSpec
    inputs: tuple[str, ...]  # layer names


class LayerList(list[Layer]):
    def add(self, name: str, inputs: Iterable[str], builder: Callable[..., nn.Module], *arguments: Hashable) -> str:
        self.append(Layer(name, BlockSpec(builder, arguments), tuple(inputs)))
        return name


@dataclass(frozen=True)
class BackboneFeature:
    layer: str
    stage_index: int
    channel_spec: ChannelSpec


@dataclass(frozen=True)
class Graph:
    layers: tuple[Layer, ...]  # in topological order
    features: dict[int, BackboneFeature]  # the backbone's last feature map at each stride

    @property
    def prediction_layers(self) -> tuple[str, ...]:
        return self.layers[-1].inputs  # one per head level, smallest stride first

    @property
    def head(self) -> DetectionHead:
        return cast(DetectionHead, get_meta_module(self.layers[-1].block))  # it has no weights
