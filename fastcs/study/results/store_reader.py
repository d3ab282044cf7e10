"""Reading ``study.sqlite``, of any format version: all that is whole, and word of what is not."""

import json
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from fastcs.core.errors import InputError
from fastcs.study.design.description import Description
from fastcs.study.design.grid import ALL_ROWS, AXES, Grid
from fastcs.study.design.identity import IMPLIED_PARTS, Part, part_names
from fastcs.study.results.fits import METRICS, Extra, FitBatch
from fastcs.study.results.store_format import (
    APPLICATION_ID,
    FORMAT_VERSION,
    SCHEMA,
    TABLES,
    Record,
    connect,
    error_code,
    explained,
    fit_checksums,
    record_checksum,
)

_ROWS_PER_READ = 20_000  # a reader holds up the running study for no longer than this takes
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_MAGIC = b"SQLite format 3\0"
_LAST_ID = 2**40
_VERSION_1_KEYS = AXES[:6]
_BYTES_PER_READ = 8_000_000  # of extras, a row of which may be long


class StoreReader:
    """``damage`` lists the faults met so far, in words. It is complete once ``fits`` is read."""

    def __init__(self, connection: sqlite3.Connection, version: int, damage: list[str]) -> None:
        self._connection = connection
        self.version = version  # 0 for a file without tables
        self.damage = damage
        self.metrics: set[str] = set()  # those with a stored value, once ``extras`` is read
        # In this order, which is safe while a new run adds to all three.
        self.runs = list(self.records("runs"))
        cells = list(self.records("cells"))
        self.parts = list(self.records("parts"))
        # Fits count only while it is known what data, learner and costs they were made with.
        known = self._known = {*IMPLIED_PARTS, *(name for _, name, _ in self.parts)}
        self.cells = {number: json.loads(keys) for number, keys in cells}
        self.cells = {n: keys for n, keys in self.cells.items() if part_names(keys) <= known}
        if len(self.cells) < len(cells):
            self._note("what some fits were made with is lost")

    def description(self) -> Description | None:
        """Of the last run."""
        if not self.runs:
            return None
        from pydantic import TypeAdapter  # a new study need not wait for this import

        try:
            description = TypeAdapter(Description).validate_python(json.loads(self.runs[-1][-1]))
            Grid(description)
        except (KeyError, ValueError):  # in version 1, which has no checksums
            self._note("the study's description cannot be read")
            return None
        return description

    def records(self, table: str) -> Iterator[Record]:
        columns = _VERSION_1_KEYS if (self.version, table) == (1, "cells") else TABLES[table]
        for rows in self._blocks(table, list(columns)):
            for row in rows:
                record = _from_version_1(table, row) if self.version == 1 else row[:-1]
                if record and (self.version == 1 or record_checksum(record) == row[-1]):
                    yield record
                else:
                    self._note(f"a row of the table {table} has changed")

    def fits(self) -> Iterator[FitBatch]:
        """The fits of ``cells``, in the order in which they were stored."""
        numbers = list(self.cells)
        for rows in self._blocks("fits", list(TABLES["fits"])):
            batch = self._whole_fits(rows)
            if len(batch.errors) < len(rows):
                self._note("the figures of some fits have changed")
            yield batch.where(np.isin(batch.keys[0], numbers))

    def extras(self) -> Iterator[Extra]:
        """Those of ``cells``, in the order in which they were stored."""
        for _, cell, repeat, fold, name, content in self.records("extras"):
            if cell in self.cells and (name != METRICS or self._knows_metrics(content)):
                yield cell, repeat, fold, name, content

    def cell_ids(self) -> dict[tuple[Any, ...], int]:
        """By the values of ``AXES``."""
        cells = ((n, {"train_size": ALL_ROWS} | keys) for n, keys in self.cells.items())
        return {tuple(map(keys.get, AXES)): number for number, keys in cells}

    def _knows_metrics(self, content: bytes) -> bool:
        new = json.loads(content).keys() - self.metrics
        if any(Part({"metric": name}, {}).name not in self._known for name in new):
            self._note("what some metrics were made with is lost")
            return False
        self.metrics |= new
        return True

    def _whole_fits(self, rows: list[Record]) -> FitBatch:
        block = np.array(rows, dtype=object)
        end = len(TABLES["fits"])  # the place of the error, after the id and the numbers
        try:
            numbers = block[:, 1:end].astype(np.float64).T
            is_typed = set(map(type, block[:, end])) <= {str, type(None)}
        except ValueError:
            is_typed = False
        if not is_typed:
            block = block[[_is_typed(row[1:end], row[end]) for row in rows]]
            numbers = block[:, 1:end].astype(np.float64).T
        is_whole = np.logical_and.reduce((numbers[:3] >= 0) & (numbers[:3] < _LAST_ID))
        keys = np.where(is_whole, numbers[:3], 0).astype(np.intp)
        batch = FitBatch(keys, numbers[3:], block[:, end])
        if self.version > 1:
            is_whole &= block[:, -1] == fit_checksums(batch)
        return batch.where(is_whole)

    def _blocks(self, table: str, columns: list[str]) -> Iterator[list[Record]]:
        """A table's rows by id. Past a part that cannot be read, it looks ever further ahead."""
        if self.version == 0 or (self.version, table) == (1, "extras"):
            return
        names = ", ".join(["rowid", *columns, *["checksum"] * (self.version > 1)])
        query = f"SELECT {names} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {_ROWS_PER_READ}"
        last, leap = 0, 1
        while last < _LAST_ID:
            rows: list[Record] = []
            with _noting_damage(self.damage):
                with closing(self._connection.execute(query, [last])) as cursor:
                    rows.extend(_first_bytes(cursor) if table == "extras" else cursor)
                if not rows:
                    return
            if rows:
                yield rows
            if rows and last < rows[-1][0]:
                last, leap = rows[-1][0], 1
            else:
                last, leap = last + leap, leap + 1 + leap // 8

    def _note(self, fault: str) -> None:
        if fault not in self.damage:
            self.damage.append(fault)


@contextmanager
def reading_store(path: Path) -> Iterator[StoreReader]:
    """Another program's file, or a newer format, is refused."""
    with explained(path), closing(connect(path)) as connection:
        connection.text_factory = _text
        version, damage = 0, list[str]()
        with _noting_damage(damage):
            version = _checked_version(connection, path, damage)
        if not damage:
            yield StoreReader(connection, version, damage)
            return
    with explained(path), closing(sqlite3.connect(":memory:")) as connection:
        connection.text_factory = _text
        version = _load_whole_pages(connection, path, damage)
        yield StoreReader(connection, version, damage)


def _checked_version(connection: sqlite3.Connection, path: Path, damage: list[str]) -> int:
    def pragma(name: str) -> Any:
        return connection.execute(f"PRAGMA {name}").fetchone()[0]

    with connection:
        connection.execute("BEGIN")  # so that a running study adds no page meanwhile
        schema = {sql for (sql,) in connection.execute("SELECT sql FROM sqlite_master")}
        if path.stat().st_size < pragma("page_count") * pragma("page_size"):
            damage.append("it is cut off")
        if not schema:
            return 0
        version = _version(pragma("application_id"), pragma("user_version"), path)
        if version > 1 and not schema.issuperset(SCHEMA):
            damage.append("its tables are not those of its format")
        if pragma("quick_check(1)") != "ok":
            damage.append("its pages do not fit together")
    return version


def _load_whole_pages(connection: sqlite3.Connection, path: Path, damage: list[str]) -> int:
    """Returns the format version. The offsets are those of SQLite's file header."""
    content = bytearray(path.read_bytes())
    page_size, n_pages = int.from_bytes(content[16:18]), int.from_bytes(content[28:32])
    application, version = int.from_bytes(content[68:72]), int.from_bytes(content[60:64])
    if application != APPLICATION_ID and not _MAGIC.startswith(content[:16]):
        raise InputError(f"Cannot use {path} as a study's store: {damage[0]}.")
    if len(content) < max(100, page_size * n_pages):
        damage[:] = ["it is cut off"]
    if page_size < 512 or len(content) < page_size:
        return 0
    # SQLite refuses a file shorter than its header says, and would fill up half a page with zeros.
    n_pages = len(content) // page_size
    content[28:32], content[n_pages * page_size :] = n_pages.to_bytes(4), b""
    connection.deserialize(content)
    return _version(application, version, path)


def _version(application: int, version: int, path: Path) -> int:
    if application != APPLICATION_ID:
        raise InputError(
            f"{path} is another program's database, or its header is damaged. Use another folder."
        )
    if not 0 < version <= FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this fastcs reads 1 to {FORMAT_VERSION}. "
            "Use a newer fastcs; if none wrote it, the file is damaged."
        )
    return version


@contextmanager
def _noting_damage(damage: list[str]) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # SQLite may quote damaged text
        if error_code(error) not in _DAMAGE_CODES:
            raise
        if not damage:
            damage.append(str(error) if isinstance(error, sqlite3.Error) else "it holds bad text")


def _first_bytes(extras: Iterator[Record]) -> Iterator[Record]:
    room = _BYTES_PER_READ
    for row in extras:
        yield row
        if (room := room - sys.getsizeof(row[-2])) < 0:
            return


def _from_version_1(table: str, row: Record) -> Record | None:
    """That version has no checksums, and a column for each of a cell's keys."""
    with suppress(TypeError, ValueError):
        if table == "cells":
            return row[0], json.dumps(dict(zip(_VERSION_1_KEYS, row[1:], strict=True)))
        if isinstance(row[1], str) and isinstance(json.loads(row[2]), dict):
            return row
    return None


def _is_typed(numbers: Record, error: object) -> bool:
    return isinstance(error, str | None) and not any(isinstance(n, str | bytes) for n in numbers)


def _text(content: bytes) -> str:
    return content.decode(errors="replace")
