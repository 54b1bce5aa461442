"""Loads timm's ImageNet weights and converts them to a supernet backbone with channels sorted by importance."""

import os
from collections import defaultdict
from contextlib import suppress
from itertools import chain
from pathlib import Path

import huggingface_hub
import safetensors.torch
import timm
import torch
from huggingface_hub.errors import RemoteEntryNotFoundError
from torch import Tensor, nn

from archsearch.errors import WeightsUnavailableError
from archsearch.models.blocks.conv import ConvUnit
from archsearch.models.builder import build_graph
from archsearch.models.graph import BACKBONE_PREFIXES
from archsearch.space.architecture import Architecture, Backbone, Head, Neck
from archsearch.space.families import TIMM_PREFIX, FamilyName, get_family
from archsearch.utils import limits
from archsearch.utils.documents import read_bytes
from archsearch.utils.filesystem import ensure_writable_directory, get_cache_directory
from archsearch.utils.weight_files import find_weights_file

VIT_NAME = "facebook/dinov2-small"  # Apache-2.0
VIT_FILE = "dinov2-small.safetensors"  # in a directory of weights
_MAX_TIMEOUT_SECONDS = 2**31 // 1000  # connecting with a longer timeout raises OverflowError in `select`
_MIN_WEIGHT_MAGNITUDE = 1e-15  # smaller weights are set to 0: their products are subnormal, which is slow on CPUs


def load_imagenet_model(family: FamilyName, directory: Path | None = None) -> nn.Module:
    """Load the family's timm model from a safetensors file in `directory` (default: the Hugging Face hub)."""
    name = get_family(family).weights
    local_path = _find_local_file(f"{name}.safetensors", directory)
    path = local_path or _download_safetensors(name)
    try:
        weights = safetensors.torch.load(read_bytes(path, limits.MAX_MODEL_BYTES))
        if local_path:
            timm.create_model(name).load_state_dict(weights)  # timm's own loading ignores mismatched keys
        # Without its other sources, timm cannot fall back to downloading a pickle.
        sources = {"state_dict": weights, "hf_hub_id": None, "url": None, "file": None}
        return timm.create_model(
            name, pretrained=True, pretrained_cfg_overlay=sources, features_only=family.startswith(TIMM_PREFIX)
        )
    except (safetensors.SafetensorError, RuntimeError):
        raise WeightsUnavailableError(f"{path} is not the model.safetensors of timm/{name}") from None


def _find_local_file(file_name: str, directory: Path | None) -> Path | None:
    """A `directory` replaces the hub, so a file that is not found is then an error."""
    if not (path := find_weights_file(file_name, directory)) and directory:
        raise WeightsUnavailableError(f"{directory / file_name} is missing")
    return path


def _download_safetensors(model_name: str) -> Path:
    """Return the cached safetensors file of timm's `model_name`, downloading it if necessary."""
    try:
        config = timm.models.get_pretrained_cfg(model_name)
    except RuntimeError:  # an unknown tag
        config = None
    if config is None or not config.hf_hub_id:
        raise WeightsUnavailableError(f"timm/{model_name} has no weights on the Hugging Face hub")
    repository, _, revision = config.hf_hub_id.partition("@")
    return _download_file(repository, _get_safetensors_filename(config.hf_hub_filename), revision or None)


def load_vit_weights(directory: Path | None = None) -> dict[str, Tensor]:
    """Load the teacher's ViT from a safetensors file in `directory` (default: the Hugging Face hub)."""
    path = _find_local_file(VIT_FILE, directory) or _download_file(VIT_NAME, "model.safetensors", None)
    try:
        return safetensors.torch.load(read_bytes(path, limits.MAX_MODEL_BYTES))
    except safetensors.SafetensorError:
        raise WeightsUnavailableError(f"{path} is not the model.safetensors of {VIT_NAME}") from None


def _download_file(repository: str, filename: str, revision: str | None) -> Path:
    constants = huggingface_hub.constants
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    cache_directory, fallback_directory = Path(constants.HF_HUB_CACHE), get_cache_directory() / "huggingface"
    for directory in (cache_directory, fallback_directory):
        with suppress(OSError):
            if isinstance(
                path := huggingface_hub.try_to_load_from_cache(repository, filename, directory, revision), str
            ):
                return Path(path)
    try:
        ensure_writable_directory(cache_directory)
    except OSError:
        cache_directory = fallback_directory
        os.environ.setdefault("HF_XET_CACHE", str(cache_directory / "xet"))  # hf-xet writes its logs there
    try:
        downloaded_path = huggingface_hub.hf_hub_download(
            repository, filename, revision=revision, cache_dir=cache_directory, token=_get_token_option()
        )
    except RemoteEntryNotFoundError:
        raise WeightsUnavailableError(f"{repository} has no {filename}, and pickle files are never loaded") from None
    except Exception as error:  # the errors of the hub, its HTTP client and hf-xet have no other common base class
        raise WeightsUnavailableError(
            f"{repository} is not cached and cannot be downloaded ({type(error).__name__})"
        ) from error
    return Path(downloaded_path)


def _get_token_option() -> bool | None:
    """Return the hub's `token` argument: None for its default, or False (anonymous) if the token file is unreadable."""
    try:
        huggingface_hub.get_token()
    except OSError:
        return False
    return None


def _get_safetensors_filename(configured_filename: str | None) -> str:
    """Map timm's `hf_hub_filename`, which can name a pickle, to its safetensors equivalent."""
    if configured_filename in (None, "", "pytorch_model.bin"):
        return "model.safetensors"
    if configured_filename == "open_clip_pytorch_model.bin":
        return "open_clip_model.safetensors"
    return f"{str(configured_filename).rpartition('.')[0]}.safetensors"


def convert_backbone_weights(family: FamilyName, model: nn.Module) -> dict[str, Tensor]:
    """Return the backbone tensors of timm's `model`, keyed by their names in a `Detector`."""
    if family.startswith(TIMM_PREFIX):
        return dict(chain(model.named_parameters("stem.body"), model.named_buffers("stem.body")))
    architecture = Architecture(size=(64, 64), backbone=Backbone(family=family), neck=Neck(width=8), head=Head(width=8))
    backbone = nn.ModuleDict(
        {
            layer.name: layer.block.build()
            for layer in build_graph(architecture, 1).layers
            if layer.name.startswith(BACKBONE_PREFIXES)
        }
    )
    backbone.load_state_dict(dict(zip(backbone.state_dict(), model.state_dict().values(), strict=False)))
    _sort_channels(backbone, family)
    for weight in backbone.parameters():
        weight.detach().masked_fill_(weight.abs() < _MIN_WEIGHT_MAGNITUDE, 0)
    return backbone.state_dict()


@torch.no_grad()
def _sort_channels(backbone: nn.ModuleDict, family: FamilyName) -> None:
    """Permute channels, without changing the backbone's function, so that narrow subnets keep the important ones."""
    # By channel dimension: the hidden channels of a block, or the output channels that a stage's blocks share.
    producers: dict[str, list[ConvUnit]] = defaultdict(list)
    consumers: dict[str, list[ConvUnit]] = defaultdict(list)
    dimensions = {"out": "images"}  # by `ChannelSpec.role`, for the current block
    for name, block in backbone.items():
        stage = name.split("_")[0]
        shares_stem_channels = stage == "stage0" and get_family(family).has_identity_shortcut(0)
        dimensions = {"in": dimensions["out"], "hidden": name, "out": "stem" if shares_stem_channels else stage}
        for unit in block.modules():
            if isinstance(unit, ConvUnit) and unit.out_spec.role:
                producers[dimensions[unit.out_spec.role]].append(unit)
            if isinstance(unit, ConvUnit) and unit.in_spec.role and not unit.depthwise:
                consumers[dimensions[unit.in_spec.role]].append(unit)
    for dimension, units in producers.items():
        permutation = _compute_permutation(units, consumers[dimension])
        for tensor in nn.ModuleList(units).state_dict().values():
            if tensor.ndim:
                tensor.copy_(tensor[permutation[: len(tensor)]])
        for unit in consumers[dimension]:
            unit.conv.weight.copy_(unit.conv.weight[:, permutation])


def _compute_permutation(producers: list[ConvUnit], consumers: list[ConvUnit]) -> Tensor:
    """Sort both channel groups by importance: the producers' BatchNorm scale times the consumers' weight norm."""
    scales = [unit.norm.weight.abs() for unit in producers if unit.norm is not None]
    norms = [unit.conv.weight.square().sum((0, 2, 3)).sqrt() for unit in consumers]
    # In a Ghost module, a primary channel and the channel derived from it must keep the same index in their halves.
    if is_ghost := any(unit.out_spec.group_count == 1 for unit in producers):
        half_width = min(map(len, scales))
        scales, norms = ([vector.view(-1, half_width).sum(0) for vector in vectors] for vectors in (scales, norms))
    importance = torch.stack(scales).sum(0) * (torch.stack(norms).sum(0) if norms else 1)
    ranking = importance.argsort(descending=True, stable=True)
    return torch.cat([ranking, ranking + len(ranking)] if is_ghost else [ranking[0::2], ranking[1::2]])
