"""How far a study is, on standard error, where that is a terminal or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_REFRESH_SECONDS = 0.5


@contextmanager
def showing_progress(n_fits: int, n_wanted: int, is_shown: bool) -> Iterator[Callable[[int], None]]:
    """Yields the function that is told how many more fits are done."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    if is_shown and console.is_jupyter:
        yield _Line(n_fits, n_wanted).advance
        print(file=sys.stderr)
    elif is_shown and console.is_terminal:
        columns = (
            bars.BarColumn(),
            bars.TextColumn("{task.completed:,} of {task.total:,} fits,"),
            bars.TimeElapsedColumn(),
            bars.TextColumn("so far,"),
            bars.TimeRemainingColumn(),
            bars.TextColumn("left"),
        )
        rate = 1 / _REFRESH_SECONDS
        bar = bars.Progress(
            *columns, console=console, refresh_per_second=rate, redirect_stdout=False
        )
        with bar:
            task = bar.add_task("", total=n_fits, completed=n_fits - n_wanted)
            yield lambda n_more: bar.advance(task, n_more)
    else:
        yield lambda _: None


class _Line:
    """Plain text, since rich's bar needs ipywidgets in a notebook."""

    def __init__(self, n_fits: int, n_wanted: int) -> None:
        self._n_fits, self._n_wanted, self._n_left = n_fits, n_wanted, n_wanted
        self._start, self._next = time.monotonic(), 0.0
        self._stream = sys.stderr
        self.advance(0)

    def advance(self, n_more: int) -> None:
        self._n_left -= n_more
        seconds, n_done = time.monotonic() - self._start, self._n_wanted - self._n_left
        if seconds >= self._next or not self._n_left:
            self._next = seconds + _REFRESH_SECONDS
            line = f"{self._n_fits - self._n_left:,} of {self._n_fits:,} fits"
            if n_done:
                so_far, left = (round(seconds * n / n_done) for n in (n_done, self._n_left))
                line += f", {timedelta(seconds=so_far)} so far, {timedelta(seconds=left)} left"
            print(f"\r{line}", end="", file=self._stream, flush=True)
