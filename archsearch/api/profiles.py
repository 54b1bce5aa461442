"""`profile`."""

from pathlib import Path
from typing import Any

from archsearch.api.arguments import validate_arguments
from archsearch.errors import InputError
from archsearch.schemas.device import ProfilingConfig
from archsearch.schemas.profile import Profile, load_profile
from archsearch.schemas.watcher import Watcher
from archsearch.space.search_space import load_space
from archsearch.utils.documents import dump_yaml, validate_model
from archsearch.utils.filesystem import create_directory, write_file
from archsearch.utils.units import parse_duration


def profile(
    runtime: str,
    *,
    out: str | Path,
    time: str | None = None,
    space: str | Path = "underwater",
    seed: int = 0,
    kit: str | Path | None = None,
    watcher: Watcher | None = None,
    **settings: Any,
) -> Profile | None:
    """Time architectures of `space` on a device, fit the cost model, and write the profile. A repeated call resumes.

    `settings` are `threads`, `processor`, `precision`, `ssh`, `calibrate` and `networks`. With a new `kit` directory it
    writes the networks there and returns None; once that directory has the board's results, it reads them.
    """
    config, path = validate_model(ProfilingConfig, {"runtime": runtime, **settings}, ""), Path(out).expanduser()
    given, search_space, watcher = validate_arguments(time=time, seed=seed), load_space(space), watcher or Watcher()
    if path.exists():
        raise InputError(f"{path}: exists already, and is left as it is; choose another --out")
    if config.calibrate:
        load_profile(config.calibrate)
    create_directory(path.parent)
    from archsearch.importer.spaces import import_space_networks
    from archsearch.workflow.profiler import measure_profile, process_kit

    search_space, notes = import_space_networks(search_space)
    for note in notes:
        watcher.note(note)
    if kit:
        result = process_kit(config, search_space, given.seed, Path(kit).expanduser(), watcher)
    else:
        seconds = parse_duration(given.time or ("2h" if runtime == "tensorrt" else "5m"))
        result = measure_profile(config, search_space, seconds, given.seed, path, watcher)
    if result:
        write_file(path, dump_yaml(result, exclude_none=True))
    return result
