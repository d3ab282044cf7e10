"""A progress bar for a single long fit."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

from rich import progress as bars
from rich.console import Console

from fastcs.learners.progress import watching

QUIET_SECONDS = 1.0  # a shorter fit shows nothing


@contextmanager
def fit_progress() -> Iterator[None]:
    """On standard error, where that is a terminal. A learner without rounds shows its time."""
    console = Console(stderr=True)
    if not (sys.stderr.isatty() and console.is_interactive):
        yield
        return
    columns = "{task.description}", bars.BarColumn(), bars.TimeElapsedColumn()
    bar = bars.Progress(
        *columns, console=console, transient=True, refresh_per_second=4, redirect_stdout=False
    )
    bar.add_task("Fitting", total=None)
    (task,) = bar.tasks

    def show(stage: str, done: int, total: int | None) -> None:
        # Progress.update cannot take a total back, and stops the clock at the end of a stage.
        task.description = f"{stage}: {done:,}" + (f" of {total:,}" if total else "")
        task.completed, task.total = done, total

    timer = Timer(QUIET_SECONDS, bar.start)
    timer.start()
    try:
        with watching(show):
            yield
    finally:
        timer.cancel()
        timer.join()
        bar.stop()
