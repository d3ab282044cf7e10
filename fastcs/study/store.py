"""The folder in which a study keeps its finished fits, and from which it resumes.

Records are only ever appended, in whole transactions, so a run that is killed leaves a sound file.
"""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path

import numpy as np

from fastcs.core.errors import InputError
from fastcs.io.atomic import drafting
from fastcs.study.database import FORMAT_VERSION, Tables, claimed, connect, explained
from fastcs.study.description import Description
from fastcs.study.fits import FIGURES, Batch, FitTable
from fastcs.study.grid import Grid, cell_keys
from fastcs.study.identity import Part, part_name, parts_of
from fastcs.study.old_stores import OldStore
from fastcs.study.records import (
    Run,
    create_tables,
    read_batches,
    read_runs,
    write_batch,
    write_run,
)

Folder = str | PathLike[str]

STORE_NAME = "study.sqlite"
LOCK_NAME = "study.lock"
DAMAGED_NAME = "study.damaged.sqlite"


class Stored:
    """All that is whole in a store of any version. ``damage`` is complete once fits are read."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self.path, self.damage = tables, tables.path, tables.damage
        self.version = tables.version
        self._old = OldStore(tables) if 0 < tables.version < FORMAT_VERSION else None
        self.runs = [self._old.run] if self._old else read_runs(tables)
        self.parts = {name: part for run in self.runs for name, part in run.parts.items()}
        self.with_results: set[str] = set()  # the names of the parts that have a fit, once read

    def description(self) -> Description:
        """That of the last run."""
        from pydantic import TypeAdapter  # a new study need not wait for this import

        if described := [run.description for run in self.runs if run.description]:
            try:
                description = TypeAdapter(Description).validate_python(described[-1])
                Grid(description)
                return description
            except (KeyError, ValueError):  # in version 1, which has no checksums
                self._tables.note("the study's description cannot be read")
        if self.damage:
            raise InputError(f"{self.fault}, and the study's description is lost. Run it again.")
        raise InputError(
            f"The study in {self.path.parent} was stopped before it began. Run it again."
        )

    @property
    def fault(self) -> str:
        return f"{self.path} is damaged ({self.damage[0]})"

    def batches(self) -> Iterator[tuple[Run, Batch]]:
        runs = {run.key: run for run in self.runs}
        for key, batch in self._old.batches() if self._old else read_batches(self._tables):
            if key in runs:
                yield runs[key], batch

    def batches_of(self, grid: Grid, parts: dict[str, Part]) -> Iterator[Batch]:
        """The fits that were made with these editions of the parts, numbered as in ``grid``."""
        number_of, last_run = {cell: n for n, cell in enumerate(grid.cells)}, None
        for run, batch in self.batches():
            if run is not last_run:
                stale = {n for n, p in run.parts.items() if p.edition != parts.get(n, p).edition}
                cells, last_run = list(cell_keys(run.blocks)), run
                is_seen = np.zeros(len(cells), bool)
                numbers = np.array([number_of.get(cell, -1) for cell in cells], np.intp)
                if stale:
                    numbers[[not stale.isdisjoint(parts_of(cell)) for cell in cells]] = -1
            metrics = {name: part_name(metric=name) for name in batch.figures.keys() - FIGURES}
            if len(succeeded := np.unique(batch.fits[0, batch.succeeded()])):
                new, is_seen[succeeded] = succeeded[~is_seen[succeeded]], True
                names = {name for cell in new for name in parts_of(cells[cell])}
                self.with_results |= (names | set(metrics.values())) - stale
            figures = {k: v for k, v in batch.figures.items() if metrics.get(k) not in stale}
            fits = np.array([numbers[batch.fits[0]], *batch.fits[1:]])
            is_in = (fits[0] >= 0) & (grid.shape > fits.T).all(axis=1)
            yield batch._replace(fits=fits, figures=figures).take(np.flatnonzero(is_in))

    def table(self, description: Description, parts: dict[str, Part]) -> FitTable:
        table = FitTable(description)
        for batch in self.batches_of(table.grid, parts):
            table.add(batch)
        return table


class Store:
    """Appends the records of a run."""

    def __init__(self, connection: sqlite3.Connection, path: Path, run: Run) -> None:
        self._connection, self._path, self._run = connection, path, run

    def record_run(self) -> None:
        with explained(self._path), self._connection:
            write_run(self._connection, self._run)

    def add(self, batch: Batch) -> None:
        with explained(self._path), self._connection:
            write_batch(self._connection, self._run, batch)


def find_store(folder: Folder) -> Path:
    path = Path(folder).expanduser()
    path = path if path.name == STORE_NAME else path / STORE_NAME
    if not path.is_file():
        raise InputError(
            f"There is no {STORE_NAME} in {path.parent}. A study writes one in the folder that it "
            "is run into."
        )
    return path


@contextmanager
def claimed_store(folder: Folder) -> Iterator[Path]:
    """The path of a folder's store, which no other run may write to within the block."""
    path = Path(folder).expanduser().absolute() / STORE_NAME
    if path.parent.is_file():
        raise InputError(f"{path.parent} is a file; a study's results need a folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with claimed(path.with_name(LOCK_NAME)):
        yield path


@contextmanager
def reading(path: Path) -> Iterator[Stored]:
    """Another program's file, or a newer format, is refused."""
    with explained(path), closing(connect(path)) as connection:
        yield Stored(Tables(connection, path))


@contextmanager
def appending(stored: Stored, run: Run) -> Iterator[Store]:
    """A file that is new, damaged or of an older format is first written afresh."""
    path = stored.path
    if stored.damage:
        with drafting(path.with_name(DAMAGED_NAME)) as draft:
            shutil.copyfile(path, draft)
    if stored.damage or stored.version < FORMAT_VERSION:
        # The reader closes before the new file takes the old one's place, as Windows requires.
        with ExitStack() as replacement, reading(path) as old:
            draft = replacement.enter_context(drafting(path))
            with closing(connect(draft)) as connection, connection:
                create_tables(connection)
                for earlier in old.runs:
                    write_run(connection, earlier)
                for earlier, batch in old.batches():
                    write_batch(connection, earlier, batch)
    with explained(path):
        connection = connect(path)
    with closing(connection):
        store = Store(connection, path, run)
        store.record_run()
        yield store
