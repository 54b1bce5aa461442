"""Commands that prepare the inputs of a run: profile, list, init, data check and data frames."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import archsearch
from archsearch.cli import console, options, views


def profile_device(
    runtime: Annotated[str, Option(metavar="R", help="onnxruntime, openvino, ncnn, torch or tensorrt.")],
    output_path: Annotated[Path, Option("--out", metavar="FILE", help="A new YAML file.")],
    time: Annotated[str | None, Option(metavar="5m", help="The time limit. [default: 5m; tensorrt: 2h]")] = None,
    threads: Annotated[int | None, Option(metavar="N", help="CPU threads. [default: all cores]")] = None,
    processor: Annotated[str | None, Option(metavar="cpu|cuda", help="[default: cuda, if available]")] = None,
    precision: Annotated[
        str | None,
        Option(
            metavar="P",
            help="fp32, fp16, int8, or auto: the faster of fp32 and int8. [default: fp32; ncnn, tensorrt: fp16]",
        ),
    ] = None,
    ssh: Annotated[str | None, Option(metavar="HOST", help="The ssh host of a Linux board with that runtime.")] = None,
    kit: Annotated[
        Path | None, Option(metavar="DIR", help="Write a measurement kit for a board, or read its results.")
    ] = None,
    calibrate: Annotated[
        str | None, Option(metavar="P", help="A profile to calibrate. [default: the nearest built-in one]")
    ] = None,
    networks: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The maximum number of networks to measure. [default: 10 with --calibrate, or on a Jetson]",
        ),
    ] = None,
    space: Annotated[str, Option(metavar="S", help="The search space to sample networks from.")] = "underwater",
    seed: Annotated[int, options.SEED] = 0,
    as_json: options.Json = False,
) -> None:
    """Measure a device, and write its profile. Repeat the command to resume."""
    config = options.drop_unset(
        threads=threads, processor=processor, precision=precision, ssh=ssh, calibrate=calibrate, networks=networks
    )
    with options.create_watcher(as_json) as watcher:
        profile = archsearch.profile(
            runtime, out=output_path, time=time, space=space, seed=seed, kit=kit, watcher=watcher, **config
        )
    if profile:
        console.print_result(as_json, views.print_profile, profile, output_path)
    else:
        console.print_result(as_json, lambda _: views.print_kit_instructions(kit), {"kit": str(kit)})


def list_builtin_files(as_json: options.Json = False) -> None:
    """List built-in recipes, spaces, architectures, detectors and profiles."""
    console.print_result(as_json, views.print_builtin_files, archsearch.list_shipped())


def copy_recipe(
    recipe: Annotated[str, Argument(help="A built-in recipe.")] = "jetson_10w",
    output_directory: Annotated[Path, Option("--out", metavar="DIR", help="The directory for the files.")] = Path(),
) -> None:
    """Copy a recipe and its space for editing, with JSON schemas."""
    paths = archsearch.init(recipe, out=output_directory)
    console.print_line(f"Wrote {', '.join(map(str, paths))}. Edit the first two, then:")
    console.print_command("archsearch", "run", paths[0], "--data", "DATASET", "--time", "30m")


def check_dataset(
    paths: Annotated[list[str], Argument(metavar="PATH...", help=options.DATA.help)],
    space: Annotated[str, Option(metavar="S", help="Measure boxes at this search space's input sizes.")] = "underwater",
    sheet: Annotated[Path | None, Option(metavar="FILE.jpg", help="[default: in the cache directory]")] = None,
    splits: Annotated[Path | None, Option(metavar="FILE.csv", help="Write each image's path and split.")] = None,
    as_json: options.Json = False,
) -> None:
    """Count images and boxes, find problems, and draw a contact sheet."""
    console.print_result(
        as_json, views.print_data_check, archsearch.check_data(paths, space=space, sheet=sheet, splits=splits)
    )


def extract_frames(
    videos: Annotated[list[str], Argument(metavar="VIDEO...", help="Videos, directories and globs.")],
    output_directory: options.OutputDirectory,
    interval: Annotated[str, Option(metavar="2s", help="The time between frames.")] = "2s",
    as_json: options.Json = False,
) -> None:
    """Cut videos into images for labeling."""
    result = archsearch.extract_frames(videos, out=output_directory, interval=interval)
    if not as_json:
        console.print_notes(result.skipped)
    console.print_result(
        as_json, lambda _: console.print_line(f"Wrote {result.frames:,} frames to {output_directory}"), result
    )
