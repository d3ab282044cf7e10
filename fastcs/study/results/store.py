"""The SQLite file in which a study keeps its finished fits. docs/long-runs.md gives the format.

Fits are only ever appended, in whole transactions, so a run that is killed leaves a sound file.
"""

import json
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fastcs.core.errors import InputError
from fastcs.study.design.description import Description
from fastcs.study.design.grid import AXES, Grid
from fastcs.study.design.identity import Part, difference
from fastcs.study.results.fits import ROW_FIELDS, FitArrays, FitBatch
from fastcs.study.results.results import Results

FORMAT_VERSION = 1
STORE_NAME = "study.sqlite"
LOCK_NAME = "study.lock"

_APPLICATION_ID = int.from_bytes(b"FSCS")
_ROWS_PER_READ = 20_000  # a reader holds up the running study for no longer than this takes
_ROWS_PER_INSERT = 250
_WAIT_SECONDS = 60
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, started TEXT DEFAULT CURRENT_TIMESTAMP, description TEXT NOT NULL
);
CREATE TABLE parts (name TEXT PRIMARY KEY, identity TEXT NOT NULL);
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    dataset TEXT, learner TEXT, noise TEXT, noise_level REAL, costs TEXT, cleaning TEXT
);
CREATE TABLE fits (
    id INTEGER PRIMARY KEY, cell INTEGER REFERENCES cells, repeat INTEGER, fold INTEGER,
    cost REAL, accuracy REAL, false_alarm_rate REAL, miss_rate REAL, saturated INTEGER,
    fit_seconds REAL, actual_noise REAL, filter_precision REAL, filter_recall REAL, error TEXT
);
COMMIT;
"""


def load_results(folder: str | PathLike[str]) -> Results:
    """The results in a folder that ``Study.run(out=...)`` or ``fastcs run --out`` wrote.

    The study may be finished, interrupted or still running. Where several studies have run in the
    folder, these are the cells of the last one.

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
    path = Path(folder).expanduser()
    path = path if path.name == STORE_NAME else path / STORE_NAME
    if not path.is_file():
        raise InputError(
            f"There is no {STORE_NAME} in {path.parent}. A study writes one when it is given "
            "out= or --out."
        )
    with _explained(path), closing(_connect(path, "rw")) as connection:
        description = _last_description(connection, path) if _has_tables(connection, path) else None
        if description is None:
            raise InputError(
                f"The study in {path.parent} was stopped before it began. Run it again."
            )
        fits = FitArrays(description)
        _read_fits(connection, fits)
    return Results(fits.to_frame(), description)


class Store:
    """Appends the rows of a running study."""

    def __init__(self, connection: sqlite3.Connection, path: Path, grid: Grid) -> None:
        self._connection = connection
        self._path = path
        stored = _cell_ids(connection)
        self._cell_ids = np.array([stored[key] for key in grid.cell_keys()])

    def add(self, rows: FitBatch) -> None:
        cell, repeat, fold = rows.keys
        block = np.empty((len(cell), len(ROW_FIELDS)), dtype=object)
        for i, column in enumerate([self._cell_ids[cell], repeat, fold, *rows.measures]):
            block[:, i] = column
        block[:, -1] = rows.errors
        marks = f"({', '.join('?' * len(ROW_FIELDS))})"
        with _explained(self._path), self._connection:
            # Many rows per statement: executemany() would queue for the GIL after each one.
            for start in range(0, len(block), _ROWS_PER_INSERT):
                part = block[start : start + _ROWS_PER_INSERT]
                values = ", ".join([marks] * len(part))
                statement = f"INSERT INTO fits ({', '.join(ROW_FIELDS)}) VALUES {values}"
                self._connection.execute(statement, part.ravel().tolist())


@contextmanager
def open_store(folder: str | PathLike[str], parts: list[Part], fits: FitArrays) -> Iterator[Store]:
    """Claim a folder for a run, and put the fits that it already holds into ``fits``."""
    description, grid = fits.description, fits.grid
    path = Path(folder).expanduser() / STORE_NAME
    if path.parent.is_file():
        raise InputError(f"{path.parent} is a file; a study's results need a folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with _lock(path.with_name(LOCK_NAME)):
        with _explained(path):
            connection = _connect(path, "rwc")
        with closing(connection):
            with _explained(path):
                if not _has_tables(connection, path):
                    connection.executescript(_SCHEMA)
                _check_parts(connection, parts, path)
                _warn_about_versions(_last_description(connection, path), description)
                _record_run(connection, description, parts, grid)
                _read_fits(connection, fits)
                store = Store(connection, path, grid)
            yield store


@contextmanager
def _lock(path: Path) -> Iterator[None]:
    """An open transaction on an empty database: a portable lock that ends with its process."""
    with _explained(path):
        connection = sqlite3.connect(path, timeout=0)
    with closing(connection):
        with _explained(path):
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


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise OSError(
                f"Cannot write {path}: {error}. The fits stored so far are safe: make room on the "
                "disk, and run the study again to resume it."
            ) from None
        raise InputError(f"Cannot use {path} as a study's store: {error}.") from None


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    # Readers ask for "rw" too: after a kill, the first to come must roll the journal back.
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=_WAIT_SECONDS)


def _has_tables(connection: sqlite3.Connection, path: Path) -> bool:
    """False for a new file. Another program's file, or a newer format, is refused."""
    if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return False
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is a database of another program, not a study's store.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this fastcs reads up to {FORMAT_VERSION}. "
            "Use a newer fastcs."
        )
    return True


def _last_description(connection: sqlite3.Connection, path: Path) -> Description | None:
    found = connection.execute("SELECT description FROM runs ORDER BY id DESC LIMIT 1").fetchone()
    if found is None:
        return None
    from pydantic import TypeAdapter  # a new study need not wait for this import

    try:
        return TypeAdapter(Description).validate_python(json.loads(found[0]))
    except ValueError:
        raise InputError(f"{path} is damaged: the study's description cannot be read.") from None


def _check_parts(connection: sqlite3.Connection, parts: list[Part], path: Path) -> None:
    stored = dict(connection.execute("SELECT name, identity FROM parts"))
    for part in parts:
        change = part.name in stored and difference(json.loads(stored[part.name]), part.identity)
        if change and _has_results(connection, part.cells):
            remedy = "Give it a new name, or use" if part.cells else "Use"
            raise InputError(
                f"{path.parent} holds results for another version of {part.name}: {change}. "
                f"{remedy} another folder."
            )


def _has_results(connection: sqlite3.Connection, keys: dict[str, str]) -> bool:
    tests = " AND ".join(["error IS NULL", *(f"{axis} = ?" for axis in keys)])
    query = f"SELECT 1 FROM fits JOIN cells ON cells.id = cell WHERE {tests} LIMIT 1"
    return connection.execute(query, list(keys.values())).fetchone() is not None


def _warn_about_versions(earlier: Description | None, now: Description) -> None:
    if earlier is not None and (change := difference(earlier.versions, now.versions)):
        message = f"The stored fits were made with other versions, which may matter: {change}."
        warnings.warn(message, stacklevel=2)


def _record_run(
    connection: sqlite3.Connection, description: Description, parts: list[Part], grid: Grid
) -> None:
    known = _cell_ids(connection)
    with connection:
        text = json.dumps(asdict(description), default=str)
        connection.execute("INSERT INTO runs (description) VALUES (?)", [text])
        identities = [(part.name, json.dumps(part.identity)) for part in parts]
        connection.executemany("INSERT OR REPLACE INTO parts VALUES (?, ?)", identities)
        connection.executemany(
            f"INSERT INTO cells ({', '.join(AXES)}) VALUES ({', '.join('?' * len(AXES))})",
            (key for key in grid.cell_keys() if key not in known),
        )


def _cell_ids(connection: sqlite3.Connection) -> dict[tuple[Any, ...], int]:
    cells = connection.execute(f"SELECT id, {', '.join(AXES)} FROM cells")
    return {cell[1:]: cell[0] for cell in cells}


def _read_fits(connection: sqlite3.Connection, fits: FitArrays) -> None:
    stored = _cell_ids(connection)
    number_of = {stored[key]: number for number, key in enumerate(fits.grid.cell_keys())}
    query = f"SELECT id, {', '.join(ROW_FIELDS)} FROM fits WHERE id > ? ORDER BY id LIMIT ?"
    last = 0
    while found := connection.execute(query, [last, _ROWS_PER_READ]).fetchall():
        last = found[-1][0]
        rows = [
            (number_of[row[1]], *row[2:])
            for row in found
            if row[1] in number_of and row[2] < fits.description.repeats
        ]
        if rows:
            fits.add(FitBatch.of(rows))
