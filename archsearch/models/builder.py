"""Builds the layer graph of an architecture. Layer names are keys in stored weights."""

from functools import lru_cache

from archsearch.errors import InputError
from archsearch.models.blocks.anchor_free_head import AnchorFreePrediction
from archsearch.models.blocks.anchor_head import AnchorPrediction
from archsearch.models.blocks.backbone import BLOCK_BUILDERS, GGhostMix, build_stem
from archsearch.models.blocks.conv import ChannelSpec
from archsearch.models.blocks.preprocessing import APM, Normalize
from archsearch.models.blocks.timm_backbone import FeatureSelector, TimmBackbone, get_meta_backbone
from archsearch.models.graph import OUTPUT_LAYER, BackboneFeature, Graph, LayerList
from archsearch.models.heads import AnchorFreeHead, AnchorHead
from archsearch.models.imported_graph import build_imported_graph
from archsearch.models.necks import HeadInputs, PyramidNeck, ReferenceNeck
from archsearch.space.architecture import Architecture
from archsearch.space.families import TIMM_PREFIX, get_family
from archsearch.space.layouts import NECK_LAYOUTS
from archsearch.space.network import INPUT_LAYER


@lru_cache(maxsize=1024)
def build_graph(architecture: Architecture, class_count: int) -> Graph:
    layers = LayerList()
    x = layers.add("apm", [INPUT_LAYER], APM) if architecture.apm else INPUT_LAYER
    if network := architecture.network:
        return build_imported_graph(layers, network, x, class_count)
    assert architecture.neck
    add_backbone = _add_timm_backbone if architecture.family.startswith(TIMM_PREFIX) else _add_backbone
    features = add_backbone(layers, architecture, x)
    neck = (ReferenceNeck if architecture.neck.layout in NECK_LAYOUTS else PyramidNeck)(layers, architecture)
    _add_predictions(layers, architecture, neck.build_head_inputs(features), class_count)
    return Graph(tuple(layers), features)


def _add_backbone(layers: LayerList, architecture: Architecture, x: str) -> dict[int, BackboneFeature]:
    """Append the backbone after the layer named `x`, and return its features by stride."""
    family = get_family(architecture.family)
    x = layers.add("normalise", [x], Normalize)
    x = layers.add("stem", [x], build_stem, family.stem_channels, family.stem_stride, family.activation)
    features, spec = {}, ChannelSpec(family.stem_channels)
    for stage_index, stage in enumerate(architecture.stages):
        outputs = []
        for block_index, layout in enumerate(family.stages[stage_index].blocks[: stage.depth]):
            residual = block_index > 0 or family.has_identity_shortcut(stage_index)
            block = layout.scale_channels(stage.expansion).limit_kernel(architecture.backbone.kernel)
            arguments = (spec, stage.width, block, family.activation, residual)
            x = layers.add(f"stage{stage_index}_{block_index}", [x], BLOCK_BUILDERS[layout.kind], *arguments)
            spec = ChannelSpec(stage.width)
            outputs.append(x)
        if family.stages[stage_index].g_ghost:
            # The first, second-to-last and last blocks, which coincide in a shallow stage.
            x = layers.add(f"stage{stage_index}_mix", [outputs[0], outputs[-2:][0], outputs[-1]], GGhostMix, spec)
            spec = spec.repeat(2)
        if outputs:
            features[family.get_stride(stage_index)] = BackboneFeature(x, stage_index, spec)
    return features


def _add_timm_backbone(layers: LayerList, architecture: Architecture, x: str) -> dict[int, BackboneFeature]:
    name = get_family(architecture.family).weights
    config, feature_info = get_meta_backbone(name).pretrained_cfg, get_meta_backbone(name).feature_info
    x = layers.add("normalise", [x], Normalize, tuple(config["mean"]), tuple(config["std"]))
    x = layers.add("stem", [x], TimmBackbone, name)
    if architecture.levels[0] not in feature_info.reduction():
        raise InputError(f"head.levels: timm:{name} has no feature map at stride {architecture.levels[0]}")
    return {
        stride: BackboneFeature(layers.add(f"stage{index}", [x], FeatureSelector, index), index, ChannelSpec(width))
        for index, (stride, width) in enumerate(zip(feature_info.reduction(), feature_info.channels(), strict=True))
    }


def _add_predictions(
    layers: LayerList, architecture: Architecture, head_inputs: dict[int, HeadInputs], class_count: int
) -> None:
    assert architecture.neck and architecture.head
    head, layout, outputs = architecture.head, NECK_LAYOUTS.get(architecture.neck.layout), []
    for stride, (inputs, width) in head_inputs.items():
        name = f"predict{stride}_{architecture.neck.layout}" if layout else f"predict{stride}"
        if head.anchors:
            # Anchor sizes depend on the number of levels, so heads with different level counts share no weights.
            name += f"_anchors{head.anchors}x{len(head_inputs)}"
            has_bias = layout is None or layout.has_bias
            outputs.append(layers.add(name, inputs, AnchorPrediction, width, class_count, head.anchors, has_bias))
        else:
            outputs.append(layers.add(name, inputs, AnchorFreePrediction, width, class_count))
    layers.add(OUTPUT_LAYER, outputs, *((AnchorHead, head) if head.anchors else (AnchorFreeHead, head.levels)))
