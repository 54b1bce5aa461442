"""Rendering a page from its Jinja template."""

import os
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from archsearch.report import plots
from archsearch.report.confusion_matrix import lay_out_confusion_matrix
from archsearch.report.diagram import ROW_HEIGHT, lay_out_diagram
from archsearch.schemas.error_analysis import ERROR_DESCRIPTIONS
from archsearch.utils.filesystem import write_file
from archsearch.utils.units import format_duration

_GENERATOR_TAG = '<meta name="generator" content="archsearch">'


def render_page(template_name: str, path: Path, **context: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("archsearch.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "percent": lambda fraction: f"{100 * fraction:.1f}",
        "duration": format_duration,
        "thousands": "{:,}".format,
        "basename": os.path.basename,
        "signed": lambda number: f"{number:+.1f}".replace("-", "−"),
    }
    helpers = {
        "plots": plots,
        "lay_out_diagram": lay_out_diagram,
        "row_height": ROW_HEIGHT,
        "lay_out_confusion_matrix": lay_out_confusion_matrix,
        "error_descriptions": ERROR_DESCRIPTIONS,
    }
    page = environment.get_template(f"{template_name}.html.jinja").render(
        generator_tag=_GENERATOR_TAG, plotly_script=get_plotlyjs(), **helpers, **context
    )
    write_file(path, page.encode(errors="backslashreplace"))  # a file name may not be valid UTF-8


def is_report(path: Path) -> bool:
    """Whether archsearch generated the file, so that it may be overwritten."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _GENERATOR_TAG.encode() in file.read(1000)
