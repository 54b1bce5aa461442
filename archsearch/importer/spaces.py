"""Giving a search space the networks of its pretrained detectors."""

from collections.abc import Mapping
from pathlib import Path

from archsearch.errors import InputError, WeightsUnavailableError
from archsearch.importer.sources import import_builtin_detectors
from archsearch.space.families import DETECTOR_FILES, ONNX_PREFIX, FamilyName, is_detector_family
from archsearch.space.network import Network
from archsearch.space.search_space import SearchSpace
from archsearch.utils.weight_files import WEIGHTS_VARIABLE

_REMEDY = f"connect to the internet once, or put the files (see docs/detectors.md) in ${WEIGHTS_VARIABLE}"


def import_space_networks(
    space: SearchSpace, weights_directory: Path | None = None, own_networks: Mapping[FamilyName, Network] = {}
) -> tuple[SearchSpace, list[str]]:
    """Return the space without the detectors whose files are unavailable, and a note on those.

    own_networks: of further families, or in place of built-in ones.
    """
    if family := next((f for f in space.families if f.startswith(ONNX_PREFIX) and f not in own_networks), None):
        raise InputError(f"{space.source}: backbone.family: {family} is not built in; give its file as --from FILE")
    builtin_families = [family for family in space.families if family in DETECTOR_FILES and family not in own_networks]
    detectors, errors = import_builtin_detectors(builtin_families, weights_directory)
    networks = {family: detector.training_network for family, detector in detectors.items()} | dict(own_networks)
    if not networks and all(map(is_detector_family, space.families)):
        raise WeightsUnavailableError(f"{space.source}: {'; '.join(errors.values())}; {_REMEDY}")
    if not errors:
        return space.with_networks(networks), []
    cost = "which may cost a few points of mAP50-95" if networks else "which costs about 3 to 12 points of mAP50-95"
    note = (
        f"Continuing without the pretrained {', '.join(errors)}, {cost}: {next(iter(errors.values()))}. "
        f"To get them, {_REMEDY}."
    )
    return space.with_networks(networks), [note]
