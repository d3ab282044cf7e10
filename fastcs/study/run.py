"""One run of a study: resume from the store, do the missing work, and keep what arrives."""

from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from typing import Any

import sklearn

from fastcs.core.errors import warn
from fastcs.core.signals import repeating_dropped_interrupts
from fastcs.study.batches import Batches
from fastcs.study.conditions import WarningTally
from fastcs.study.description import Description
from fastcs.study.dispatch import Dispatcher
from fastcs.study.fits import Batch, FitTable
from fastcs.study.identity import Part, part_name
from fastcs.study.plan import Plan
from fastcs.study.predictions import KeptPredictions
from fastcs.study.progress import showing_progress
from fastcs.study.records import Run
from fastcs.study.resume import Resumption
from fastcs.study.store import DAMAGED_NAME, Folder, Stored, appending, claimed_store, reading
from fastcs.study.worker import Worker

_MARK_NAME = "study.fitting"


def run_plan(
    plan: Plan,
    *,
    n_jobs: Any,
    out: Folder | None,
    scheduler: Any,
    progress: bool,
    shard: tuple[int, int] | None,
    redo: set[str],
    raises: bool,
    time_limit: float | None,
) -> tuple[FitTable, KeptPredictions | None]:
    description, tally = replace(plan.describe(), shard=shard), WarningTally()
    worker, kept = Worker(plan, raises, time_limit, sklearn.get_config()), None
    with repeating_dropped_interrupts(), ExitStack() as stack:
        if out is None and plan.keeps_predictions:
            kept = KeptPredictions.temporary({part_name(): Part({})})
        folder = kept.path.parent if kept else out
        path = None if folder is None else stack.enter_context(claimed_store(folder))
        may_crash = not all(plan.is_built_in(*keys) for keys in plan.probed_parts().values())
        mark = path.with_name(_MARK_NAME) if path and may_crash else None
        dispatcher = Dispatcher(worker, n_jobs, scheduler, tally, mark)
        table, store = FitTable(description), None
        with closing(dispatcher):
            if path is not None:
                resumption = Resumption(plan, description, redo, dispatcher.run)
                with reading(path) as stored:
                    table = resumption.stored_fits(stored)
                description = table.description = _with_stored_dealing(description, stored)
                _warn_about_damage(stored, table)
                run = Run(asdict(description), table.grid.blocks, resumption.parts)
                store = stack.enter_context(appending(stored, run))
                if out is not None and resumption.add_probes():
                    store.record_run()
                kept = kept or KeptPredictions(path, {})
                kept.parts = run.parts
                tally.drain()  # those of the probes
            wanted, n_fits = table.wanted(), description.n_fits
            if shard is not None:
                shards = table.grid.shard_numbers(shard[1], in_turn=description.shards_in_turn)
                wanted, n_fits = wanted & (shards == shard[0]), int((shards == shard[0]).sum())
            with showing_progress(n_fits, int(wanted.sum()), progress) as advance:

                def deliver(batch: Batch) -> None:
                    if raises and batch.errors:  # a fit has ended its process
                        call = plan.replay_call(*batch.fits[:, 0])
                        raise RuntimeError(f"{batch.errors[0]} To look into this fit: {call}")
                    if store is not None:
                        store.add(batch)
                    table.add(batch)
                    advance(batch.fits.shape[1])

                dispatcher.run(Batches(plan, wanted, deliver))
    _repeat_warnings(tally)
    return table, kept


def _with_stored_dealing(description: Description, stored: Stored) -> Description:
    """A shard that began under an older rule keeps it, so that it still fits the other shards."""
    earlier = stored.runs[-1].description if stored.runs else None
    is_same_shard = earlier and description.shard == tuple(earlier.get("shard") or ())
    in_turn = bool(earlier and is_same_shard and earlier.get("shards_in_turn"))
    return replace(description, shards_in_turn=in_turn)


def _warn_about_damage(stored: Stored, table: FitTable) -> None:
    if stored.damage:
        n_wanted = int(table.wanted().sum())
        warn(
            f"{stored.fault}. {table.description.n_fits - n_wanted:,} fits are whole and are kept, "
            f"and {n_wanted:,} are to run. The damaged file is now {DAMAGED_NAME}."
        )


def _repeat_warnings(tally: WarningTally) -> None:
    for text, category, count in tally.drain():
        times = "once" if count == 1 else f"{count:,} times"
        message = f"The study's fits gave a {category.__name__} {times}: {text}"
        try:
            category(message)
        except TypeError:
            category = UserWarning
        warn(message, category)  # in the same category, so that the user's filters apply
