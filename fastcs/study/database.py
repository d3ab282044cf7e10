"""``study.sqlite`` as a file: opening it, claiming it, and reading what is whole of its tables."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from fastcs.core.errors import InputError

FORMAT_VERSION = 3
APPLICATION_ID = int.from_bytes(b"FSCS")

_WAIT_SECONDS = 60
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_MAGIC = b"SQLite format 3\0"
_BROKEN = "it is cut off, or its pages do not fit together"
_LAST_ID = 2**40


def connect(path: Path, timeout: float = _WAIT_SECONDS) -> sqlite3.Connection:
    """For writing even in a reader: after a kill, the first to come must roll the journal back."""
    # Not as a URI, in which SQLite refuses the host of a Windows network path.
    return sqlite3.connect(path.absolute(), timeout=timeout, check_same_thread=False)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns SQLite's errors into messages that name the cause."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = _error_code(error)
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR) and _lacks_locks(path.parent):
            raise OSError(
                f"The file system of {path.parent} cannot lock files, which a study's store needs. "
                "Use a folder on a local disk, or mount this one with locks."
            ) from None
        if code == sqlite3.SQLITE_BUSY:
            message = f"{path.parent} is in use by another run. Wait for it, or use another folder."
            raise InputError(message) from None
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise OSError(
                f"Cannot write {path}: {error}. The fits stored so far are safe: make room on the "
                "disk, and run the study again to resume it."
            ) from None
        raise InputError(f"Cannot use {path} as a study's store: {error}.") from None


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Holds a transaction on an empty database: the kind of lock that the store itself needs."""
    with explained(path):
        connection = _locked(path)
    with closing(connection):
        yield


def _locked(path: Path) -> sqlite3.Connection:
    connection = connect(path, timeout=0)
    try:
        return connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE").connection
    except BaseException:
        connection.close()
        raise


def _lacks_locks(folder: Path) -> bool:
    """Whether a new file, which nobody else knows, cannot be locked there."""
    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            _locked(Path(scratch, "lock")).close()
    except sqlite3.OperationalError as error:
        return "LOCK" in error.sqlite_errorname or _error_code(error) == sqlite3.SQLITE_BUSY
    except OSError:
        pass
    return False


class Tables:
    """``damage`` lists the faults met so far, in words. ``version`` is 0 for an empty file."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self.path = connection, path
        self.version, self.damage = 0, list[str]()
        connection.text_factory = lambda content: content.decode(errors="replace")
        self._check()
        if self.damage:
            connection.execute("PRAGMA writable_schema = ON")  # SQLite then reads what it can
            self._check()
        if self.damage and not self.version:
            with path.open("rb") as file:
                if not _MAGIC.startswith(file.read(len(_MAGIC))):
                    raise InputError(f"Cannot use {path} as a study's store: it is not a database.")

    def rows(self, table: str, columns: list[str], n_at_once: int) -> Iterator[list[Any]]:
        """A table's rows with their ids, some at a time, so that a running study can write between.

        Past a part that cannot be read, it looks ever further ahead.
        """
        names = ", ".join(["rowid", *columns])
        query = f"SELECT {names} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {n_at_once}"
        last, leap = 0, 1
        while self.version and last < _LAST_ID:
            rows: list[Any] = []
            with self._noting_damage():
                with closing(self.connection.execute(query, [last])) as cursor:
                    rows.extend(cursor)
                if not rows:
                    return
            if rows:
                yield rows
            if rows and last < rows[-1][0]:
                last, leap = rows[-1][0], 1
            else:
                last, leap = last + leap, leap + 1 + leap // 8

    def note(self, fault: str) -> None:
        if fault not in self.damage:
            self.damage.append(fault)

    def _check(self) -> None:
        with self._noting_damage(), self.connection:
            self.connection.execute("BEGIN")  # so that a running study adds no page meanwhile
            self._check_header_and_pages()

    def _check_header_and_pages(self) -> None:
        def pragma(name: str) -> Any:
            return self.connection.execute(f"PRAGMA {name}").fetchone()[0]

        application, version = pragma("application_id"), pragma("user_version")
        if application == 0 and not pragma("schema_version"):
            return
        if application != APPLICATION_ID:
            raise InputError(
                f"{self.path} is another program's database, or its header is damaged. Use "
                "another folder."
            )
        if not 0 < version <= FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {version}, and this fastcs reads 1 to "
                f"{FORMAT_VERSION}. Use a newer fastcs; if none wrote it, the file is damaged."
            )
        self.version = version
        if self.path.stat().st_size % pragma("page_size") or pragma("quick_check(1)") != "ok":
            self.note(_BROKEN)

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # SQLite may quote bad text
            if _error_code(error) not in _DAMAGE_CODES:
                raise
            self.note(_BROKEN)


def _error_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
