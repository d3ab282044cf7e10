"""The two kinds of record in a store, runs and batches, as checksummed rows of its tables.

docs/formats.md gives the format. SQLite guards against an interrupted write, but not against a
changed byte.
"""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from typing import Any
from uuid import uuid4
from zlib import crc32

import numpy as np

from fastcs.study.database import APPLICATION_ID, FORMAT_VERSION, Tables
from fastcs.study.fits import Batch
from fastcs.study.grid import Block
from fastcs.study.identity import Part

_MOST_BYTES = 16_000_000  # of predictions in one record, unless a single fit has more


@dataclass
class Run:
    """One start or resume of a study. Its batches number their cells by its ``blocks``."""

    description: dict[str, Any] | None
    blocks: list[Block]
    parts: dict[str, Part]
    key: str = field(default_factory=lambda: uuid4().hex[:16])
    started: str = field(default_factory=lambda: f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}")


def create_tables(connection: sqlite3.Connection) -> None:
    columns = "id INTEGER PRIMARY KEY, header TEXT, content BLOB, checksum INTEGER"
    connection.executescript(
        f"BEGIN; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
        f"CREATE TABLE runs ({columns}); CREATE TABLE batches ({columns}); COMMIT"
    )


def write_run(connection: sqlite3.Connection, run: Run) -> None:
    parts = {name: vars(part) for name, part in run.parts.items()}
    _write(connection, "runs", vars(run) | {"parts": parts}, b"")


def write_batch(connection: sqlite3.Connection, run: Run, batch: Batch) -> None:
    sizes, n_fits = list(map(len, batch.predictions)), batch.fits.shape[1]
    if sum(sizes) > _MOST_BYTES and n_fits > 1:
        for half in np.array_split(np.arange(n_fits), 2):
            write_batch(connection, run, batch.take(half))
        return
    header = {
        "run": run.key,
        "n_fits": n_fits,
        "figures": list(batch.figures),
        "errors": batch.errors,
        "predictions": sizes,
        "parameters": batch.parameters or {},
    }
    columns = [batch.fits.astype("<i4"), np.array([*batch.figures.values()], "<f8")]
    content = b"".join([*(column.tobytes() for column in columns), *batch.predictions])
    _write(connection, "batches", header, content)


def read_runs(tables: Tables) -> list[Run]:
    """In the order in which they started. Of a run that was written twice, the later counts."""
    runs = {}
    for header, _ in _read(tables, "runs"):
        parts = {name: Part(**part) for name, part in header["parts"].items()}
        runs[header["key"]] = Run(**header | {"parts": parts})
    return list(runs.values())


def read_batches(tables: Tables) -> Iterator[tuple[str, Batch]]:
    """Each with the key of its run, in the order in which they were stored."""
    for header, content in _read(tables, "batches"):
        n_fits, names = header["n_fits"], header["figures"]
        fits = np.frombuffer(content, "<i4", 3 * n_fits).reshape(3, n_fits)
        figures = np.frombuffer(content, "<f8", len(names) * n_fits, fits.nbytes)
        ends = accumulate(header["predictions"], initial=fits.nbytes + figures.nbytes)
        batch = Batch(
            fits.astype(np.intp),
            dict(zip(names, figures.reshape(len(names), n_fits), strict=True)),
            {int(position): error for position, error in header["errors"].items()},
            [content[start:end] for start, end in pairwise(ends)],
            {int(position): text for position, text in header.get("parameters", {}).items()},
        )
        yield header["run"], batch


def _write(connection: sqlite3.Connection, table: str, header: Any, content: bytes) -> None:
    text = json.dumps(header, default=str)
    row = text, content, crc32(content, crc32(text.encode()))
    connection.execute(f"INSERT INTO {table} VALUES (NULL, ?, ?, ?)", row)


def _read(tables: Tables, table: str) -> Iterator[tuple[Any, bytes]]:
    for ((_, text, content, checksum),) in tables.rows(table, ["header", "content", "checksum"], 1):
        is_typed = isinstance(text, str) and isinstance(content, bytes)
        if is_typed and crc32(content, crc32(text.encode())) == checksum:
            yield json.loads(text), content
        else:
            tables.note(f"a row of the table {table} has changed")
