"""The files that a recipe names, other than its dataset. Loading them does not import torch."""

from pathlib import Path
from typing import NamedTuple

from archsearch.errors import InputError
from archsearch.schemas.device import ProfilingConfig
from archsearch.schemas.profile import Profile, load_profile
from archsearch.schemas.recipe import Recipe
from archsearch.space.architecture import Architecture
from archsearch.space.families import is_detector_family
from archsearch.space.search_space import SearchSpace, load_architecture, load_builtin_architecture, load_space
from archsearch.storage.bundles import find_trained_model
from archsearch.storage.run_directory import RunDirectory


class RecipeFiles(NamedTuple):
    space: SearchSpace
    device: Profile | ProfilingConfig
    baseline: Architecture | None
    initial_model: Path | None  # of `start_from`: a bundle or an ONNX file
    stored_fingerprints: dict[str, str]  # of the inputs that a started run takes from its own copies


def load_recipe_files(recipe: Recipe, run_directory: RunDirectory, *, always_use_copies: bool = False) -> RecipeFiles:
    """A started run uses its own copy of a file that is missing, or that is built in and may have been updated."""
    stored_recipe = run_directory.read_recipe() if run_directory.has_recipe else None
    sources = {key: getattr(recipe, key) for key in ("space", "baseline", "profile")}
    fingerprints: dict[str, str] = {}
    for key, source in sources.items():
        if stored_recipe and isinstance(source, str) and source == getattr(stored_recipe, key):
            is_builtin = not Path(source).is_absolute()
            if always_use_copies or is_builtin or not Path(source).exists():
                sources[key] = run_directory.find_copy(key, source)
                fingerprints |= {key: run_directory.state.fingerprints[key]} if is_builtin or key == "profile" else {}
    space = load_space(sources["space"])
    _require_searchable(space)
    device = load_profile(sources["profile"]) if isinstance(sources["profile"], str) else sources["profile"]
    baseline = load_builtin_architecture(sources["baseline"]) if sources["baseline"] else None
    path, copy = recipe.start_from, run_directory.initial_bundle
    if path and stored_recipe and path == stored_recipe.start_from and copy.is_dir():
        path = next(copy.glob("*.[oO][nN][nN][xX]"), copy) if always_use_copies or not path.exists() else path
    return RecipeFiles(space, device, baseline, _find_initial_model(path, space) if path else None, fingerprints)


def _find_initial_model(path: Path, space: SearchSpace) -> Path:
    """A pretrained detector's family is added to the space, so only a backbone must be in it already."""
    if not (model := find_trained_model(path)):
        raise InputError(f"start_from: {path} is not a bundle, an ONNX file or the directory of a finished run")
    if (
        model.is_dir()
        and not is_detector_family(family := load_architecture(model).family)
        and family not in space.families
    ):
        raise InputError(
            f"start_from: {model} has a {family} backbone, which {space.source} does not search; "
            "add that family to the search space, or continue the model with `archsearch train`"
        )
    return model


def _require_searchable(space: SearchSpace) -> None:
    for architecture in space.covering_architectures:
        if (options := architecture.detector) and (options.prune or options.activation != "original"):
            raise InputError(
                f"{space.source}: detector.{'prune' if options.prune else 'activation'}: is not searched; "
                "apply it with `archsearch train`, and give that bundle as --from"
            )
