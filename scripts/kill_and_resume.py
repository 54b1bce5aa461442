"""Kill runs at seeded random times in every stage and rung, and check that each resumes to valid bundles."""

import argparse
import json
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import archsearch
from archsearch.data.demo import write_scenes
from archsearch.export.weights import load_detector
from archsearch.schemas.run_state import RunState
from archsearch.schemas.trial import Trial
from archsearch.search.study import Study
from archsearch.workflow.search.successive_halving import HALVING_STAGE

SETUP, RESULTS, CURVE = "Setup", "Write the results", "Measure the trade-off curve"
RUNGS = ("Rung 1", "Rung 2", "Rung 3")
PHASES = (
    SETUP,
    "Train the mobilenet_v4 supernet",
    "Score mobilenet_v4 trials",
    "Train the mobilenet_v2 supernet",
    "Score mobilenet_v2 trials",
    *RUNGS,
    "Fine-tune and export best",
    "Fine-tune and export other",
    CURVE,
    RESULTS,
)
SETUP_SECONDS, RUNG_SECONDS, STAGE_OVERRUN_SECONDS = 0.15, 4, 0.5
MAX_ATTEMPTS = 8
SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT)
# The command line, with rungs that are short enough for a run of seconds.
PROGRAM = (
    "from archsearch.search import halving; halving.MIN_RUNG_SAMPLES = 32; from archsearch.cli import main; main()"
)


def build_command(run_path: Path, phase: str) -> list[str]:
    """Return the command that runs the recipe.yaml beside `run_path`. Limited by steps, it always has three rungs."""
    limits = ["--set=steps=400", "--set=trials=12"] if phase in RUNGS else ["--time=25s"]
    recipe_path = run_path.with_name("recipe.yaml")
    return [sys.executable, "-c", PROGRAM, "run", str(recipe_path), "--out", str(run_path), *limits]


def read_state(run_path: Path) -> RunState | None:
    path = run_path / "state.json"
    return RunState.model_validate_json(path.read_text()) if path.exists() else None


def get_phase(state: RunState | None) -> str | None:
    """Return None before the run has a directory, and between two stages."""
    if not state or not state.slots:
        return SETUP if state else None
    title = next((title for title in state.slots if title not in state.done), RESULTS if CURVE in state.done else None)
    return f"Rung {len(state.rungs)}" if title == HALVING_STAGE.title else title


def interrupt_run(run_path: Path, phase: str, fraction: float, kill_signal: signal.Signals) -> bool:
    """Start a new run, and send `kill_signal` after `fraction` of the expected duration of `phase`.

    Return whether the run was still in that phase.
    """
    shutil.rmtree(run_path, ignore_errors=True)
    command = build_command(run_path, phase)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while get_phase(state := read_state(run_path)) != phase and process.poll() is None:
            time.sleep(0.005)
        if process.returncode and not (run_path / "summary.json").exists():  # a failed model also has status 1
            raise SystemExit(f"the run exited with status {process.returncode} before {phase!r}")
        start, end = state.slots.get(phase, (0, 0))
        seconds = RUNG_SECONDS if phase in RUNGS else end - start + STAGE_OVERRUN_SECONDS
        time.sleep(fraction * (SETUP_SECONDS if phase == SETUP else seconds))
        process.send_signal(kill_signal)
    return process.returncode != 0 and get_phase(read_state(run_path)) == phase


def interrupt_with_retries(run_path: Path, phase: str, fraction: float, kill_signal: signal.Signals) -> None:
    """Repeat `interrupt_run` with an earlier signal until it interrupts `phase`."""
    if not any(interrupt_run(run_path, phase, fraction / 3**attempt, kill_signal) for attempt in range(MAX_ATTEMPTS)):
        raise SystemExit(f"{kill_signal.name} did not interrupt {phase!r} in {MAX_ATTEMPTS} attempts")


def read_trials(run_path: Path) -> list[Trial]:
    """Read a copy of the database, so that the resumed run still has to recover the original from its journal."""
    with tempfile.TemporaryDirectory() as directory:
        for path in run_path.glob("study.db*"):
            shutil.copy(path, directory)
        return Study(Path(directory, "study.db")).trials


def verify_run(run_path: Path, data_path: Path, earlier_trials: list[Trial], earlier_state: RunState) -> int:
    """Assert that the finished run has the earlier results and valid bundles, and return its number of trials."""
    summary, trials = json.loads((run_path / "summary.json").read_text()), read_trials(run_path)
    assert trials[: len(earlier_trials)] == earlier_trials, "a trial that ended before the signal is missing"
    unique_count = len({(trial.round, trial.architecture) for trial in trials})
    assert unique_count == len(trials) == summary["trials"], "a trial is duplicated"
    state = read_state(run_path)
    for index, rung in enumerate(earlier_state.rungs):
        assert all(state.rungs[index].results[n] == result for n, result in rung.results.items()), "a rung is repeated"
    assert all(rung.results.keys() == set(rung.trials) for rung in state.rungs), "a rung is incomplete"
    assert summary["trade_off"]["points"], "the trade-off curve is missing"
    assert list(summary["models"]) == ["best", "other"]
    for name, card in summary["models"].items():
        bundle = run_path / "models" / name
        load_detector(bundle, len(card["classes"]))
        assert abs(archsearch.evaluate(bundle, data=data_path).map50 - card["val"]["map50"]) < 1e-3
    temporary_paths = [*run_path.rglob("*.partial*"), *run_path.glob("unfinished")]
    assert not temporary_paths, f"temporary files remain: {temporary_paths}"
    return len(trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20, help="the number of interrupted runs")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    # A shell's background job ignores SIGINT, and the runs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as directory:
        project_directory = shutil.copytree(Path(__file__).parents[1] / "tests/tiny", Path(directory, "project"))
        run_path, data_path = project_directory / "run", project_directory / "data"
        write_scenes(data_path, {"train": 24, "val": 8, "test": 4})
        for index in range(arguments.kills):
            kill_signal = SIGNALS[index % len(SIGNALS)]
            phase = PHASES[(2 * index + 1) * len(PHASES) // (2 * arguments.kills)]
            interrupt_with_retries(run_path, phase, rng.random(), kill_signal)
            earlier_trials, earlier_state = read_trials(run_path), read_state(run_path)
            subprocess.run(
                build_command(run_path, phase), stdout=subprocess.DEVNULL, check=False
            )  # `verify_run` checks it
            trial_count = verify_run(run_path, data_path, earlier_trials, earlier_state)
            print(
                f"{kill_signal.name} in {phase!r}: resumed, with {len(earlier_trials)} trials kept of {trial_count}, "
                f"and {sum(len(rung.results) for rung in earlier_state.rungs)} rung results",
                flush=True,
            )


if __name__ == "__main__":
    main()
