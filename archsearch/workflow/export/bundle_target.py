"""A bundle's device. Its latency is predicted only by a profile of the bundle's own runtime and precision."""

from pathlib import Path
from typing import Any

from archsearch.schemas.deployment import Deployment
from archsearch.schemas.profile import Profile, load_profile
from archsearch.schemas.results import ModelCard
from archsearch.space.cost import Cost
from archsearch.storage.bundles import PROFILE_FILE
from archsearch.storage.run_directory import RunDirectory
from archsearch.utils.builtin_files import list_builtin_files
from archsearch.utils.documents import dump_yaml

NO_PREDICTION = dict.fromkeys(("device", "latency_ms", "latency_upper_ms", "energy_mj"))


def describe_cost(cost: Cost, profile: Profile, deployment: Deployment) -> dict[str, Any]:
    """Return the fields of the `ModelCard` of a bundle for `deployment`. `cost` is predicted by `profile`."""
    return dict(cost) | ({"device": profile.device.name} if profile.deployment == deployment else NO_PREDICTION)


def find_bundle_profile(bundle: Path, card: ModelCard, deployment: Deployment) -> Profile | None:
    """Return a profile of the bundle's device for `deployment`: its own, its run's or a built-in one."""
    run_directory = RunDirectory(bundle.resolve().parent.parent)
    paths = [bundle / PROFILE_FILE, *([run_directory.path / PROFILE_FILE] if run_directory.has_started else [])]
    paths += list_builtin_files("hardware_profiles").values()
    profiles = map(load_profile, filter(Path.is_file, paths))
    return next((p for p in profiles if p.device.name == card.device and p.deployment == deployment), None)


def serialize_profile(profile: Profile) -> dict[str, str]:
    """Return a bundle's file, without the setup of the measurements, which names the board's ssh host."""
    return {PROFILE_FILE: dump_yaml(profile.model_copy(update={"setup": None}), exclude_none=True)}
