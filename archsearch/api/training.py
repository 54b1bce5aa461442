"""`train`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import inf
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from archsearch.api.arguments import SizeArgument, require_data_paths, require_weights_directory, validate_arguments
from archsearch.errors import InputError
from archsearch.schemas.dataset import ClassEdits
from archsearch.schemas.deployment import Deployment
from archsearch.schemas.profile import DEFAULT_PROFILE, Profile, load_profile
from archsearch.schemas.recipe import PresetName
from archsearch.schemas.watcher import Watcher
from archsearch.space.families import get_family
from archsearch.utils.documents import read_json_model
from archsearch.utils.units import parse_duration

if TYPE_CHECKING:
    from archsearch.data.loader import DataPaths
    from archsearch.schemas.results import ModelCard


def train(
    architecture: str | Path,
    *,
    data: DataPaths,
    out: str | Path,
    time: str | None = None,
    epochs: int | None = None,
    preset: PresetName | None = None,
    freeze: float | None = None,
    lr: float | None = None,
    batch: int | None = None,
    prune: float | None = None,
    device: str | None = None,
    size: SizeArgument | None = None,
    budget: str | None = None,
    profile: str | Path | None = None,
    augmentation: Mapping[str, object] | None = None,
    drop: Sequence[str] = (),
    seed: int = 0,
    pretrained: bool = True,
    weights: str | Path | None = None,
    teacher: str | Path | None = "auto",
    unlabeled: DataPaths | None = (),
    watcher: Watcher | None = None,
) -> ModelCard:
    """Train an architecture, a pretrained detector, an ONNX file, a bundle or a run's best. A repeated call resumes.

    Training ends after `time` or `epochs`, whichever is first; by default after the preset's epochs, or 30 minutes.
    `freeze` is the first fraction of it, in which the backbone is frozen. With a `budget`, the input size is the
    largest that fits on the device of `profile`. The classes in `drop` are left out. `lr` is the peak learning rate of
    the neck and head, `batch` the batch size, and `device` one of `cpu`, `cuda`, `cuda:N` and `mps`.
    `prune` is the fraction of a pretrained detector's predicted latency to remove, by pruning channels. `teacher` is
    "auto", "none", or a bundle or ONNX file to distill from. It labels the images and videos in `unlabeled`.
    `profile` defaults to a bundle's own device, runtime and precision. `augmentation` is as in a recipe.
    """
    start_time, output_directory = monotonic(), Path(out).expanduser()
    given = validate_arguments(
        time=time,
        epochs=epochs,
        preset=preset,
        freeze=freeze,
        lr=lr,
        batch=batch,
        prune=prune,
        device=device,
        size=size,
        budget=budget,
        seed=seed,
        augmentation=augmentation,
    )
    require_data_paths(data)
    from archsearch.importer.sources import load_model_source
    from archsearch.storage.bundles import find_bundle, require_output_directory, require_training_files

    bundle, weights_directory = find_bundle(architecture), Path(weights).expanduser() if weights else None
    if pretrained and not bundle:
        require_weights_directory(weights_directory)
    loaded, detector = load_model_source(bundle or architecture, weights_directory)
    is_pretrained = pretrained and bool(bundle or detector or get_family(loaded.family).weights)
    if given.prune:
        if not loaded.detector:
            raise InputError(f"prune: is for pretrained detectors, and {architecture} has a {loaded.family} backbone")
        loaded = loaded.with_detector_options(prune=given.prune)
    if given.freeze and not is_pretrained:
        raise InputError("freeze: this backbone starts from scratch, so it has no weights to keep; omit --freeze")
    require_output_directory(output_directory)
    if is_pretrained and bundle:
        require_training_files(bundle)
    target_profile, deployment = (load_profile(profile), None) if profile else _find_target(bundle, given.budget)
    from archsearch.data.loader import list_paths, read_datasets
    from archsearch.workflow.teacher.inputs import load_teacher_inputs

    teacher_inputs = load_teacher_inputs(
        "none" if teacher is None else teacher, () if unlabeled is None else list_paths(unlabeled)
    )
    class_edits = ClassEdits(drop=(drop,) if isinstance(drop, str) else tuple(drop))
    datasets = read_datasets(data, class_edits)
    from archsearch.training.phases import PRESETS
    from archsearch.workflow.architecture_training import TrainingOptions, TrainingSource, train_architecture

    epochs = given.epochs or (PRESETS[given.preset].epochs if given.preset and not given.time else None)
    options = TrainingOptions(
        seconds=parse_duration(given.time or "30m") if given.time or not epochs else inf,
        epochs=epochs,
        preset=given.preset,
        frozen_fraction=given.freeze,
        size=given.size,
        budget=given.budget,
        seed=given.seed,
        class_edits=class_edits,
        learning_rate=given.lr,
        batch_size=given.batch,
        device=given.device,
        data_paths=tuple(list_paths(data)),
        teacher=teacher_inputs,
        augmentation=given.augmentation,
        deployment=deployment,
    )
    adapts_size = bool(bundle or (detector and detector.size == loaded.size))
    source = TrainingSource(loaded, bundle, is_pretrained, weights_directory, pretrained, detector, adapts_size)
    return train_architecture(
        source, datasets, target_profile, options, output_directory, start_time, watcher or Watcher()
    )


def _find_target(bundle: Path | None, budget: str | None) -> tuple[Profile, Deployment | None]:
    """Return the default profile; and the bundle's runtime and precision, if no profile has them."""
    from archsearch.inference.model import CARD_FILE
    from archsearch.schemas.results import ModelCard
    from archsearch.workflow.export.bundle_target import find_bundle_profile

    if not bundle:
        return load_profile(DEFAULT_PROFILE), None
    card = read_json_model(ModelCard, bundle / CARD_FILE)
    if profile := find_bundle_profile(bundle, card, card.deployment):
        return profile, None
    if budget:
        raise InputError(f"budget: {bundle} has no profile of its device for {card.deployment}; give --profile")
    return load_profile(DEFAULT_PROFILE), card.deployment
