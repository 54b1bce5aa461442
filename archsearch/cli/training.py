"""The train command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import archsearch
from archsearch.cli import console, options, views


def train_model(
    architecture: options.Architecture,
    data: Annotated[list[str], options.DATA],
    output_directory: options.OutputDirectory,
    time: Annotated[str | None, Option(metavar="30m", help="The duration. [default: 30m, without epochs]")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Stop after N epochs, or at --time if earlier.")] = None,
    preset: Annotated[str | None, Option(metavar="ulo|yolov4_mbv2", help="That paper's training schedule.")] = None,
    freeze: Annotated[
        float | None, Option(metavar="0..1", help="The initial fraction of training with a frozen backbone.")
    ] = None,
    learning_rate: Annotated[
        float | None,
        Option("--lr", metavar="RATE", help="The peak learning rate. [default: by the initial weights]"),
    ] = None,
    batch_size: Annotated[
        int | None, Option("--batch", metavar="N", help="The batch size. [default: 8 or 16; on CUDA: 32]")
    ] = None,
    prune: Annotated[
        float | None, Option(metavar="0..0.9", help="The fraction of a pretrained detector's latency to prune.")
    ] = None,
    device: options.Device = None,
    drop: Annotated[list[str] | None, Option(metavar="CLASS", help="A class to exclude. May be repeated.")] = None,
    augmentation: Annotated[
        list[str] | None, Option("--augment", metavar="KEY=VALUE", help="Such as flip=0. May be repeated.")
    ] = None,
    size: options.Size = None,
    budget: Annotated[str | None, Option(metavar="33ms|30fps", help="Use the largest input size within this.")] = None,
    profile: options.Profile = None,
    seed: Annotated[int, options.SEED] = 0,
    pretrained: Annotated[bool, Option(help="Start from pretrained weights, or the bundle's.")] = True,
    weights: Annotated[Path | None, Option(metavar="DIR", help="Local weights, instead of downloads.")] = None,
    teacher: options.Teacher = None,
    unlabeled: options.Unlabeled = None,
    as_json: options.Json = False,
) -> None:
    """Train one fixed architecture, and export it as a bundle."""
    keys = options.drop_unset(
        time=time,
        epochs=epochs,
        preset=preset,
        freeze=freeze,
        lr=learning_rate,
        batch=batch_size,
        prune=prune,
        device=device,
        drop=drop,
        augmentation=augmentation and dict(setting.partition("=")[::2] for setting in augmentation),
        size=size,
        budget=budget,
        profile=profile,
        seed=seed,
        pretrained=pretrained,
        weights=weights,
        teacher=teacher,
        unlabeled=unlabeled,
    )
    with options.create_watcher(as_json) as watcher:
        card = archsearch.train(architecture, data=data, out=output_directory, watcher=watcher, **keys)
    console.print_result(as_json, views.print_bundle, card, output_directory)
    console.exit_if_failed([card])
