"""The tables of ``study.sqlite``, and how rows get into them. docs/long-runs.md gives the format.

SQLite guards against an interrupted write, but not against a changed byte: each row has a checksum.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from fastcs.core.errors import InputError
from fastcs.study.results.fits import ROW_FIELDS, Extra, FitBatch

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"FSCS")

# Each table also has an id, first, and a checksum, last.
TABLES = {
    "runs": {"started": "TEXT", "description": "TEXT"},
    "parts": {"name": "TEXT", "identity": "TEXT"},
    "cells": {"keys": "TEXT"},
    "fits": dict.fromkeys(ROW_FIELDS, "REAL")
    | dict.fromkeys(("cell", "repeat", "fold", "saturated"), "INTEGER")
    | {"error": "TEXT"},
    "extras": dict.fromkeys(("cell", "repeat", "fold"), "INTEGER")
    | {"name": "TEXT", "content": "BLOB"},
}
SCHEMA = [
    f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, "
    f"{', '.join(map(' '.join, columns.items()))}, checksum INTEGER)"
    for table, columns in TABLES.items()
]

Record = tuple[Any, ...]  # the id and the columns of a row of any table but ``fits``

_ROWS_PER_INSERT = 250
_WAIT_SECONDS = 60


def connect(path: Path, timeout: float = _WAIT_SECONDS) -> sqlite3.Connection:
    """For writing even in a reader: after a kill, the first to come must roll the journal back."""
    # Not as a URI, in which SQLite refuses the host of a Windows network path.
    return sqlite3.connect(path.absolute(), timeout=timeout)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if error_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise OSError(
                f"Cannot write {path}: {error}. The fits stored so far are safe: make room on the "
                "disk, and run the study again to resume it."
            ) from None
        raise InputError(f"Cannot use {path} as a study's store: {error}.") from None


def error_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF


def create_tables(connection: sqlite3.Connection) -> None:
    marks = [f"PRAGMA application_id = {APPLICATION_ID}", f"PRAGMA user_version = {FORMAT_VERSION}"]
    connection.executescript(";".join(["BEGIN", *marks, *SCHEMA, "COMMIT"]))


def record_checksum(record: Record) -> int:
    values = [crc32(value) if isinstance(value, bytes) else value for value in record]
    return crc32(json.dumps(values).encode())


def fit_checksums(batch: FitBatch) -> list[int]:
    numbers = np.vstack([batch.keys, batch.measures]).T
    # As SQLite gives them back: it keeps neither the sign of zero nor the bits of a NaN.
    numbers = np.ascontiguousarray(np.where(np.isnan(numbers), np.nan, numbers + 0.0), "<f8")
    rows = numbers.view(f"V{8 * numbers.shape[1]}").ravel().tolist()
    return [
        crc32(row if error is None else row + error.encode())
        for row, error in zip(rows, batch.errors.tolist(), strict=True)
    ]


def write_records(connection: sqlite3.Connection, table: str, records: Iterable[Record]) -> None:
    statement = f"INSERT OR REPLACE INTO {table} VALUES ({_marks(len(TABLES[table]) + 2)})"
    connection.executemany(statement, ((*record, record_checksum(record)) for record in records))


def write_fits(connection: sqlite3.Connection, batch: FitBatch) -> None:
    columns = [*batch.keys, *batch.measures, batch.errors, fit_checksums(batch)]
    block = np.empty((len(batch.errors), len(columns)), dtype=object)
    for i, column in enumerate(columns):
        block[:, i] = column
    _insert(connection, "fits", block, new_ids=True)


def write_extras(connection: sqlite3.Connection, extras: Sequence[Extra]) -> None:
    (last,) = connection.execute("SELECT coalesce(max(id), 0) FROM extras").fetchone()
    records = [(number, *extra) for number, extra in enumerate(extras, last + 1)]
    _insert(connection, "extras", [(*record, record_checksum(record)) for record in records])


def _insert(connection: sqlite3.Connection, table: str, rows: Any, new_ids: bool = False) -> None:
    """Many rows per statement: executemany() would queue for the GIL after each one."""
    block = np.asarray(rows, dtype=object)
    most_values = connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
    step = min(_ROWS_PER_INSERT, most_values // block.shape[1])
    for start in range(0, len(block), step):
        part = block[start : start + step]
        values = ", ".join([f"({'NULL, ' * new_ids}{_marks(block.shape[1])})"] * len(part))
        connection.execute(f"INSERT INTO {table} VALUES {values}", part.ravel().tolist())


def _marks(count: int) -> str:
    return ", ".join("?" * count)
