"""The folder in which a study keeps its finished fits, and from which it resumes.

Fits are only ever appended, in whole transactions, so a run that is killed leaves a sound file.
"""

import json
import shutil
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastcs.analysis.results import Results
from fastcs.core.errors import InputError
from fastcs.io.atomic import drafting
from fastcs.study.design.description import Description
from fastcs.study.design.grid import AXES
from fastcs.study.design.identity import IMPLIED_PARTS, Part, difference, part_names
from fastcs.study.results.fits import FitArrays, FitBatch
from fastcs.study.results.predictions import KeptPredictions
from fastcs.study.results.store_format import (
    FORMAT_VERSION,
    connect,
    create_tables,
    explained,
    write_extras,
    write_fits,
    write_records,
)
from fastcs.study.results.store_reader import StoreReader, reading_store

STORE_NAME = "study.sqlite"
LOCK_NAME = "study.lock"
DAMAGED_NAME = "study.damaged.sqlite"
_BYTES_PER_BATCH = 1_000_000  # of extras


def load_results(folder: str | PathLike[str]) -> Results:
    """The results in a folder that ``Study.run(out=...)`` or ``fastcs run --out`` wrote.

    The study may be finished, interrupted or still running. Where several studies have run in the
    folder, these are the cells of the last one. Of a damaged store you get the fits that are whole,
    and a warning.

    Parameters
    ----------
    folder : str or path
        The folder, or the ``study.sqlite`` in it.

    Returns
    -------
    Results

    Examples
    --------
    >>> import fastcs, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = fastcs.Study(["wdbc"], repeats=2).run(out=folder)
    ...     fastcs.load_results(folder)
    <Results: 6 of 6 fits; see .summary() and .folds>
    """
    path = find_store(folder)
    with reading_store(path) as stored:
        description = described(stored, path)
        fits = FitArrays(description)
        _read_fits(stored, fits)
    results = Results(fits.to_frame(), description, KeptPredictions(path))
    if stored.damage:
        warnings.warn(
            f"{_damage(stored, path)}. These are the {len(results.folds):,} fits that are whole, "
            f"of {description.n_fits:,}. Run the study again to mend it.",
            stacklevel=2,
        )
    return results


def find_store(folder: str | PathLike[str]) -> Path:
    path = Path(folder).expanduser()
    path = path if path.name == STORE_NAME else path / STORE_NAME
    if not path.is_file():
        raise InputError(
            f"There is no {STORE_NAME} in {path.parent}. A study writes one when it is given "
            "out= or --out."
        )
    return path


def described(stored: StoreReader, path: Path) -> Description:
    description = stored.description()
    if description is None and stored.damage:
        raise InputError(
            f"{_damage(stored, path)}, and the study's description is lost. Run the study "
            "again: it keeps the fits that are whole."
        )
    if description is None:
        raise InputError(f"The study in {path.parent} was stopped before it began. Run it again.")
    return description


class Store:
    """Appends the rows of a running study."""

    def __init__(self, connection: sqlite3.Connection, path: Path, cell_ids: list[int]) -> None:
        self._connection = connection
        self.path = path
        self._cell_ids = np.array(cell_ids)

    def add(self, batch: FitBatch) -> None:
        keys = np.vstack([self._cell_ids[batch.keys[0]], batch.keys[1:]])
        with explained(self.path), self._connection:
            write_fits(self._connection, batch._replace(keys=keys))
            if extras := [(int(self._cell_ids[extra[0]]), *extra[1:]) for extra in batch.extras]:
                write_extras(self._connection, extras)


@contextmanager
def open_store(folder: str | PathLike[str], parts: list[Part], fits: FitArrays) -> Iterator[Store]:
    """Claim a folder for a run, and put the fits that it already holds into ``fits``."""
    path = Path(folder).expanduser() / STORE_NAME
    if path.parent.is_file():
        raise InputError(f"{path.parent} is a file; a study's results need a folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with _lock(path.with_name(LOCK_NAME)):
        # The reader closes before a new file takes the old one's place, as Windows requires.
        with ExitStack() as replacement, reading_store(path) as stored:
            _check_parts(stored, parts, _read_fits(stored, fits), path)
            _warn_about_versions(stored.description(), fits.description)
            if stored.damage:
                _set_aside(stored, path, fits)
            if stored.damage or stored.version < FORMAT_VERSION:
                _copy_whole_rows(stored, replacement.enter_context(drafting(path)))
        with explained(path):
            connection = connect(path)
        with closing(connection):
            with explained(path), connection:
                cell_ids = _record_run(connection, stored, parts, fits)
            yield Store(connection, path, cell_ids)


@contextmanager
def _lock(path: Path) -> Iterator[None]:
    """An open transaction on an empty database: a portable lock that ends with its process."""
    with explained(path):
        connection = connect(path, timeout=0)
    with closing(connection):
        with explained(path):
            try:
                connection.execute("PRAGMA journal_mode = OFF")
                connection.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise InputError(
                    f"{path.parent} is in use by another run. Wait for it, or use another folder."
                ) from None
        yield


def study_batches(
    stored: StoreReader, fits: FitArrays, with_results: set[int] | None = None
) -> Iterator[FitBatch]:
    """The stored fits that ``fits`` has a place for, under its cell numbers; then their extras.

    ``with_results`` gets the ids of all stored cells that have a result, in this study or not.
    """
    ids = stored.cell_ids()
    number_of = {ids[key]: n for n, key in enumerate(fits.grid.cell_keys()) if key in ids}
    known, numbers = pd.Index(list(number_of)), np.array([*number_of.values(), -1])
    for batch in stored.fits():
        if with_results is not None:
            with_results.update(batch.keys[0, ~batch.errors.astype(bool)].tolist())
        batch.keys[0] = numbers[known.get_indexer(batch.keys[0])]
        yield batch.where((batch.keys[0] >= 0) & (fits.shape > batch.keys.T).all(axis=1))
    extras, n_bytes = [], 0
    for cell, repeat, fold, name, content in stored.extras():
        if cell in number_of and repeat < fits.shape[1] and fold < fits.shape[2]:
            extras.append((number_of[cell], repeat, fold, name, content))
            n_bytes += len(content)
        if n_bytes > _BYTES_PER_BATCH:
            yield FitBatch.of_extras(extras)
            extras, n_bytes = [], 0
    yield FitBatch.of_extras(extras)


def _read_fits(stored: StoreReader, fits: FitArrays) -> set[int]:
    """Returns the ids of all stored cells that have a result, in this study or not."""
    with_results: set[int] = set()
    for batch in study_batches(stored, fits, with_results):
        fits.add(batch)
    return with_results


def _check_parts(
    stored: StoreReader, parts: list[Part], with_results: set[int], path: Path
) -> None:
    identities = IMPLIED_PARTS | {name: json.loads(identity) for _, name, identity in stored.parts}
    for part in parts:
        change = difference(identities.get(part.name, {}), part.identity)
        if change and (
            part.cells.get("metric") in stored.metrics
            or any(part.name in part_names(stored.cells[cell]) for cell in with_results)
        ):
            remedy = "Give it a new name, or use" if part.cells else "Use"
            raise InputError(
                f"{path.parent} holds results for another version of {part.name}: {change}. "
                f"{remedy} another folder."
            )


def _warn_about_versions(earlier: Description | None, now: Description) -> None:
    if earlier is not None and (change := difference(earlier.versions, now.versions)):
        message = f"The stored fits were made with other versions, which may matter: {change}."
        warnings.warn(message, stacklevel=2)


def _damage(stored: StoreReader, path: Path) -> str:
    return f"{path} is damaged ({stored.damage[0]})"


def _set_aside(stored: StoreReader, path: Path, fits: FitArrays) -> None:
    with drafting(path.with_name(DAMAGED_NAME)) as draft:
        shutil.copyfile(path, draft)
    n_wanted = int(fits.wanted().sum())
    warnings.warn(
        f"{_damage(stored, path)}. {fits.description.n_fits - n_wanted:,} fits are whole and are "
        f"kept, and {n_wanted:,} are to run. The damaged file is now {DAMAGED_NAME}.",
        stacklevel=2,
    )


def _copy_whole_rows(stored: StoreReader, draft: Path) -> None:
    """Into a store of today's format."""
    with closing(connect(draft)) as connection, connection:
        create_tables(connection)
        write_records(connection, "runs", stored.runs)
        write_records(connection, "parts", stored.parts)
        write_records(connection, "cells", ((n, json.dumps(k)) for n, k in stored.cells.items()))
        write_records(connection, "extras", ((n, *e) for n, e in enumerate(stored.extras(), 1)))
        for batch in stored.fits():
            write_fits(connection, batch)


def _record_run(
    connection: sqlite3.Connection, stored: StoreReader, parts: list[Part], fits: FitArrays
) -> list[int]:
    """Returns the id of each of the grid's cells."""
    started = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
    description = json.dumps(asdict(fits.description), default=str)
    number = 1 + max((run[0] for run in stored.runs), default=0)
    write_records(connection, "runs", [(number, started, description)])

    part_ids = {name: number for number, name, _ in stored.parts}
    _number_new(part_ids, [part.name for part in parts])
    records = ((part_ids[part.name], part.name, json.dumps(part.identity)) for part in parts)
    write_records(connection, "parts", records)

    cell_ids, keys = stored.cell_ids(), list(fits.grid.cell_keys())
    new = _number_new(cell_ids, keys)
    cells = ((cell_ids[key], json.dumps(dict(zip(AXES, key, strict=True)))) for key in new)
    write_records(connection, "cells", cells)
    return [cell_ids[key] for key in keys]


def _number_new(ids: dict[Any, int], keys: list[Any]) -> list[Any]:
    """Gives ids to the keys that have none, and returns these."""
    new = [key for key in keys if key not in ids]
    ids.update(zip(new, count(1 + max(ids.values(), default=0))))
    return new
