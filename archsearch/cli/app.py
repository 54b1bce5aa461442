"""The table of commands. `--help` loads all of them, so their modules import neither torch nor pydantic."""

from typing import Annotated

from typer import Exit, Option, Typer

from archsearch.cli import architectures, evaluation, export, inputs, prediction, runs, training
from archsearch.version import __version__

app = Typer(
    help="Find the most accurate object detector that fits a device's latency budget.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name, command in (
    ("run", runs.run_search),
    ("retarget", runs.retarget_run),
    ("export", export.export_model),
    ("ablate", runs.ablate_choices),
    ("report", runs.write_report),
    ("train", training.train_model),
    ("eval", evaluation.evaluate_model),
    ("predict", prediction.predict_boxes),
    ("inspect", architectures.inspect_architecture),
    ("sample", architectures.sample_architectures),
    ("profile", inputs.profile_device),
    ("list", inputs.list_builtin_files),
    ("init", inputs.copy_recipe),
):
    app.command(name)(command)

data_app = Typer(help="Prepare and inspect a dataset.", no_args_is_help=True)
data_app.command("check")(inputs.check_dataset)
data_app.command("frames")(inputs.extract_frames)
app.add_typer(data_app, name="data")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"archsearch {__version__}")
        raise Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass
