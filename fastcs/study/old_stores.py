"""Stores of format versions 1 and 2, read as one run and its batches. They have a row per fit."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from zlib import crc32

import numpy as np

from fastcs.study.database import Tables
from fastcs.study.fits import Batch
from fastcs.study.grid import ALL_ROWS, AXES
from fastcs.study.identity import Part, digest, part_name, parts_of
from fastcs.study.records import Run

_FIGURES = [
    *("cost", "accuracy", "false_alarm_rate", "miss_rate", "saturated", "fit_seconds"),
    *("actual_noise", "filter_precision", "filter_recall"),
]
_FIT = ["cell", "repeat", "fold"]
_ROWS_AT_ONCE, _EXTRAS_AT_ONCE = 20_000, 200
_MOST_REPEATS = 2**31
# Version 1 stored no part for these, whose names could mean nothing else.
_IMPLIED_PARTS = {
    part_name(**{axis: name}): {"it": repr(name)}
    for axis, names in (
        ("noise", ("trc", "prc")),
        ("cleaning", ("none", "oracle", "consensus", "majority", "cost_guided")),
    )
    for name in names
}
# A parameter's text that holds a digest of bytecode, or the inner state of an object.
_NOT_COMPARABLE = re.compile(r"lambda [0-9a-f]{16}|\w\{")


class OldStore:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        if tables.version == 1 and tables.damage:
            _drop_partial_page(tables)
        runs = list(self._records("runs", ["started", "description"]))
        cells = dict(self._cells())
        identities = _IMPLIED_PARTS | {
            name: json.loads(text) for _, name, text in self._records("parts", ["name", "identity"])
        }
        key = digest(runs[:1])
        parts = {name: Part(_comparable(name, entry), key) for name, entry in identities.items()}
        # Fits count only while it is known what data, learner and costs they were made with.
        known = {n: cell for n, cell in cells.items() if parts.keys() >= set(parts_of(cell))}
        if len(known) < len(cells):
            tables.note("what some fits were made with is lost")
        self._number_of = {cell_id: number for number, cell_id in enumerate(known)}
        description = json.loads(runs[-1][2]) | {"shards_in_turn": True} if runs else None
        if description and not description.get("shard"):
            del description["shards_in_turn"]
        blocks = [[[value] for value in cell] for cell in known.values()]
        self.run = Run(description, blocks, parts, key, runs[-1][1] if runs else "")

    def batches(self) -> Iterator[tuple[str, Batch]]:
        for rows in self._rows("fits", [*_FIT, *_FIGURES, "error"], _ROWS_AT_ONCE):
            whole = [row[1:] for row in rows if self._is_whole_fit(row)]
            if len(whole) < len(rows):
                self._tables.note("the figures of some fits have changed")
            if whole := [row for row in whole if row[0] in self._number_of]:
                figures = np.array([row[3:12] for row in whole], float).T
                errors = {i: row[12] for i, row in enumerate(whole) if row[12] is not None}
                named = dict(zip(_FIGURES, figures, strict=True))
                yield self.run.key, Batch(self._fits(whole), named, errors)
        if self._tables.version == 2:
            for rows in self._rows("extras", [*_FIT, "name", "content"], _EXTRAS_AT_ONCE):
                whole = [row[1:-1] for row in rows if self._is_whole(row, "extras")]
                for batch in self._extras([row for row in whole if row[0] in self._number_of]):
                    yield self.run.key, batch

    def _extras(self, rows: list[Any]) -> Iterator[Batch]:
        if kept := [row for row in rows if row[3] == "predictions"]:
            yield Batch(self._fits(kept), {}, {}, [row[4] for row in kept])
        by_metric: dict[str, list[Any]] = {}
        for row in rows:
            for name, value in json.loads(row[4]).items() if row[3] == "metrics" else ():
                by_metric.setdefault(name, []).append((*row[:3], value))
        for name, values in by_metric.items():
            if part_name(metric=name) in self.run.parts:
                yield Batch(self._fits(values), {name: np.array([v[3] for v in values])}, {})
            else:
                self._tables.note("what some metrics were made with is lost")

    def _fits(self, rows: list[Any]) -> Any:
        return np.array([(self._number_of[row[0]], *row[1:3]) for row in rows], np.intp).T

    def _cells(self) -> Iterator[tuple[int, tuple[Any, ...]]]:
        if self._tables.version == 1:
            for rows in self._rows("cells", list(AXES[:6]), _ROWS_AT_ONCE):
                yield from ((row[0], (*row[1:], ALL_ROWS)) for row in rows)
        else:
            for cell_id, text in self._records("cells", ["keys"]):
                keys = {"train_size": ALL_ROWS} | json.loads(text)
                yield cell_id, tuple(keys[axis] for axis in AXES)

    def _records(self, table: str, columns: list[str]) -> Iterator[Any]:
        """The rows of a table whose last column is JSON."""
        for rows in self._rows(table, columns, _ROWS_AT_ONCE):
            yield from (row[: 1 + len(columns)] for row in rows if self._is_whole(row, table))

    def _rows(self, table: str, columns: list[str], n_at_once: int) -> Iterator[list[Any]]:
        checksum = ["checksum"] if self._tables.version == 2 else []
        return self._tables.rows(table, columns + checksum, n_at_once)

    def _is_whole(self, row: Any, table: str) -> bool:
        with suppress(TypeError, ValueError):
            if self._tables.version == 2:
                values = [crc32(value) if isinstance(value, bytes) else value for value in row[:-1]]
                if crc32(json.dumps(values).encode()) == row[-1]:
                    return True
            elif isinstance(row[1], str) and isinstance(json.loads(row[2]), dict):
                return True
        self._tables.note(f"a row of the table {table} has changed")
        return False

    def _is_whole_fit(self, row: Any) -> bool:
        numbers, error = row[1:13], row[13]
        if not all(isinstance(n, int) and 0 <= n < _MOST_REPEATS for n in numbers[:3]):
            return False
        if any(isinstance(n, str | bytes) for n in numbers) or not isinstance(error, str | None):
            return False
        content = np.array(numbers, "<f8").tobytes() + (error or "").encode()
        return self._tables.version == 1 or crc32(content) == row[14]


def _comparable(name: str, identity: dict[str, str]) -> dict[str, str]:
    """A repeated fit checks the parameters whose text today's fastcs would write otherwise."""
    is_learner = name.startswith("the learner")
    return {k: v for k, v in identity.items() if not (is_learner and _NOT_COMPARABLE.search(v))}


def _drop_partial_page(tables: Tables) -> None:
    """SQLite fills a page that is cut off with zeros, which without checksums pass for figures."""
    (page_size,) = tables.connection.execute("PRAGMA page_size").fetchone()
    content = tables.path.read_bytes()
    with suppress(sqlite3.DatabaseError, MemoryError):
        tables.connection.deserialize(content[: len(content) // page_size * page_size])
