"""One run of a study: resume from the store, do the missing work, and keep what arrives."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from typing import Any

from rich import progress as bars
from rich.console import Console

from fastcs.analysis.results import Results
from fastcs.core.errors import InputError, listing
from fastcs.study.design.plan import Plan
from fastcs.study.design.shards import own_fits
from fastcs.study.execution.conditions import WarningTally
from fastcs.study.execution.threads import run_in_threads
from fastcs.study.results.fits import FitArrays, FitBatch, FitRow
from fastcs.study.results.predictions import KeptPredictions
from fastcs.study.results.store import STORE_NAME, open_store


def run_plan(
    plan: Plan,
    *,
    n_threads: int,
    out: str | PathLike[str] | None,
    scheduler: Any,
    progress: bool,
    shard: tuple[int, int] | None = None,
) -> Results:
    description = replace(plan.describe(), shard=shard)
    fits, tally = FitArrays(description), WarningTally()
    with ExitStack() as stack:
        store = kept = None
        if out is not None:
            store = stack.enter_context(open_store(out, plan.parts(), fits))
            kept = KeptPredictions(store.path)
        elif "keep_predictions" in description.definition:
            kept = KeptPredictions.temporary(STORE_NAME)
            store = stack.enter_context(open_store(kept.path.parent, plan.parts(), fits))
        wanted, n_fits = fits.wanted(), description.n_fits
        if shard is not None:
            is_own = own_fits(description)
            wanted, n_fits = wanted & is_own, int(is_own.sum())
        n_wanted, tasks = int(wanted.sum()), fits.grid.tasks(wanted, plan.is_cheap)
        advance = stack.enter_context(_progress_bar(n_fits, n_wanted, progress))

        def deliver(arrived: list[FitRow]) -> None:
            if arrived:
                batch = FitBatch.of(arrived)
                fits.add(batch)
                if store is not None:
                    store.add(batch)
            advance(len(arrived))

        if scheduler is None:
            run_in_threads(plan, tasks, deliver, tally, min(n_threads, n_wanted))
        elif n_wanted:
            _cluster_runner()(plan, tasks, deliver, tally, scheduler, n_wanted)
    results = Results(fits.to_frame(), description, kept)
    _warn_once(results, tally)
    return results


def _cluster_runner() -> Callable[..., None]:
    try:
        from fastcs.study.execution.cluster import run_on_cluster
    except ImportError as error:
        raise InputError(
            f'A scheduler needs Dask: pip install "dask[distributed]" ({error}).'
        ) from None
    return run_on_cluster


@contextmanager
def _progress_bar(total: int, n_wanted: int, wanted: bool) -> Iterator[Callable[[int], None]]:
    """On standard error, where that is a terminal or a notebook."""
    console = Console(stderr=True)
    if not (wanted and (console.is_terminal or console.is_jupyter)):
        yield lambda _: None
        return
    columns = (
        bars.BarColumn(),
        bars.TextColumn("{task.completed:,} of {task.total:,} fits,"),
        bars.TimeElapsedColumn(),
        bars.TextColumn("so far,"),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
    )
    with bars.Progress(*columns, console=console, auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total, completed=total - n_wanted)
        yield lambda n_fits: bar.update(task, advance=n_fits, refresh=True)


def _warn_once(results: Results, tally: WarningTally) -> None:
    for text, category, count in tally.drain():
        times = "once" if count == 1 else f"{count:,} times"
        message = f"The study's fits gave a {category.__name__} {times}: {text}"
        try:
            warning = category(message)  # the same category, so that the user's filters apply
        except TypeError:
            warning = UserWarning(message)
        warnings.warn(warning, stacklevel=4)
    failed = results.folds[results.folds["error"].notna()]
    if len(failed):
        warnings.warn(
            f"{len(failed):,} of {len(results.folds):,} fits failed and are left out of the means "
            f"(learner {listing(failed['learner'].unique())}). "
            f"The first: {failed['error'].iloc[0]}",
            stacklevel=4,
        )
