"""The eval command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import archsearch
from archsearch.cli import console, options, views


def evaluate_model(
    model: options.Model,
    data: Annotated[list[str], options.DATA],
    split: Annotated[
        str | None, Option(metavar="train|val|test|all", help="[default: val, or all held-out images]")
    ] = None,
    confidence: options.Confidence = None,
    coco: Annotated[Path | None, Option(metavar="DIR", help="Write detections and ground truth as COCO JSON.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write the error analysis as an HTML page.")] = None,
    tile: options.Tile = False,
    tile_size: options.TileSize = None,
    as_json: options.Json = False,
) -> None:
    """Compute a model's COCO mAP on a dataset, and analyze its errors."""
    result = archsearch.evaluate(
        model,
        data=data,
        confidence=confidence,
        coco=coco,
        tile=tile if tile_size is None else tile_size,
        report=report,
        **options.drop_unset(split=split),
    )
    console.print_result(as_json, views.print_evaluation, result, report)
