"""Progress output: a bar for each stage and a line for each training on a terminal, and plain lines otherwise."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Self

from rich.console import RenderableType
from rich.progress import BarColumn, Progress, TextColumn
from rich.text import Text

from archsearch.cli.console import create_console, print_line, print_notes
from archsearch.cli.views import print_data_overview
from archsearch.errors import SearchError
from archsearch.schemas.dataset import DataCheck
from archsearch.schemas.metrics import TrainingMetrics
from archsearch.schemas.watcher import Watcher
from archsearch.utils.units import format_duration

_LOG_INTERVAL_SECONDS, _METRICS_LOG_INTERVAL_SECONDS = 60, 30


def _format_metrics(row: TrainingMetrics) -> str:
    return (
        f"epoch {row.epoch:.1f}  loss {row.loss:.2f} (box {row.box_loss:.2f}, class {row.class_loss:.2f})  "
        f"lr {row.learning_rate:.1e}  {row.images_per_second:.0f} img/s  "
        f"mAP50 {'-' if row.map50 is None else f'{100 * row.map50:.1f}'}"
    )


class _StageProgress(Progress):
    """A progress bar with lines of text below it."""

    lines: tuple[str, ...] = ()

    def get_renderables(self) -> Iterator[RenderableType]:
        yield from super().get_renderables()
        yield from map(Text, self.lines)


class ConsoleWatcher(Watcher):
    def __init__(self, stderr: bool) -> None:
        self._console = create_console(stderr)
        self._print_line = partial(print_line, console=self._console)
        # With --json nothing else may reach stdout, and Ray prints there when a node dies.
        self._redirection: AbstractContextManager[object] = redirect_stdout(sys.stderr) if stderr else nullcontext()
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[remaining]} left"),
        )
        self._bar = _StageProgress(*columns, console=self._console, transient=True, refresh_per_second=2)
        self._task = self._bar.add_task("", total=1, remaining="")
        self._title, self._expected_seconds, self._start_time, self._last_log_time = "", 0.0, 0.0, 0.0
        self._rows: dict[str, TrainingMetrics] = {}  # the latest of each training in the stage, by name
        self._row_log_times: dict[str, float] = {}

    def __enter__(self) -> Self:
        self._redirection.__enter__()
        return self

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        self._stop_bar()
        self._redirection.__exit__(None, None, None)
        if isinstance(error, KeyboardInterrupt | SystemExit | OSError | SearchError) and self._title:
            self._print_line("Stopped. Repeat the command to resume.")

    def _stop_bar(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def checked(self, data: DataCheck) -> None:
        print_data_overview(data, self._console)

    def planned(self, facts: Mapping[str, str], stages: Mapping[str, float]) -> None:
        for name, value in facts.items():
            self._print_line(f"{name:<8}{value}")
        self._print_line()
        self._print_line("Plan", "bold")
        for title, seconds in stages.items():
            self._print_line(f"{format_duration(seconds) if any(stages.values()) else '':>7} {title}")
        self._print_line()

    def note(self, text: str) -> None:
        print_notes([text], self._console)

    def begin(self, title: str, seconds: float) -> None:
        self._title, self._expected_seconds, self._rows, self._bar.lines = title, seconds, {}, ()
        self._start_time = self._last_log_time = time.monotonic()
        if self._console.is_terminal:
            self._bar.reset(self._task, description=title, remaining=format_duration(seconds))
            self._bar.start()
        else:
            self._print_line(f"{title} ({format_duration(seconds)})" if seconds else title)

    def advance(self, progress: float) -> None:
        now = time.monotonic()
        total_seconds = self._expected_seconds or (now - self._start_time) / max(progress, 1e-3)
        remaining = format_duration(max(0, self._start_time + total_seconds - now))
        self._bar.update(self._task, completed=progress, remaining=remaining)
        if not self._console.is_terminal and now - self._last_log_time > _LOG_INTERVAL_SECONDS:
            self._print_line(f"  {progress:.0%}, {remaining} left")
            self._last_log_time = now

    def record_metrics(self, metrics: TrainingMetrics) -> None:
        """Without a terminal, print the first row, each row with a new mAP, and otherwise one per interval."""
        name, previous, now = metrics.name, self._rows.get(metrics.name), time.monotonic()
        self._rows[name] = metrics
        lines = {
            key: "  " + f"{key}: " * (len(self._rows) > 1) + _format_metrics(row) for key, row in self._rows.items()
        }
        if self._console.is_terminal:
            self._bar.lines = tuple(lines.values())
        elif (
            not previous
            or previous.map50 != metrics.map50
            or now - self._row_log_times[name] >= _METRICS_LOG_INTERVAL_SECONDS
        ):
            self._print_line(lines[name])
            self._row_log_times[name] = now

    def end(self, outcome: str) -> None:
        self._stop_bar()
        prefix = f"✓ {self._title}" if self._console.is_terminal else "  done"
        self._print_line(f"{prefix} in {format_duration(time.monotonic() - self._start_time)}: {outcome}")

    def front(self, trials: Mapping[int, tuple[float, float]], table: Path) -> None:
        latencies_ms = [latency_ms for latency_ms, _ in trials.values()]
        self._print_line(
            f"The Pareto front has {len(trials)} trials, from {min(latencies_ms):.1f} to {max(latencies_ms):.1f} ms. "
            f"Scores at rung 0 are shared-weight ranking scores, not accuracy: {table}"
        )
