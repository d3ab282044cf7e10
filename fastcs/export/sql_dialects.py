"""The databases that SQL is written for, and which of them the text now being written is for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from fastcs.core.errors import check_choice
from fastcs.core.wording import for_caller


class Dialect(NamedTuple):
    """How one database spells what differs. ``{}`` stands for an operand."""

    double: str
    integer: str
    text: str
    exact_text: str  # which equals only the same characters, in the same letter case
    not_nan: str  # NULL for a NaN, which the database would take for the largest number
    infinity: str


# SQLite and DuckDB get the same text.
EMBEDDED = Dialect(
    double="CAST({} AS DOUBLE)",
    integer="CAST({} AS INTEGER)",
    text="CAST({} AS TEXT)",
    exact_text="CAST({} AS TEXT)",
    not_nan="NULLIF({}, 'NaN')",
    infinity="9e999",
)
POSTGRES = EMBEDDED._replace(double="CAST({} AS float8)", infinity="float8 'Infinity'")
MYSQL = Dialect(
    double="CAST({} AS DOUBLE)",
    integer="CAST({} AS SIGNED)",
    text="CAST({} AS CHAR)",
    exact_text="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
    not_nan="{}",
    infinity="NULL",  # it has none, so a cost that passes through one is missing
)
DIALECTS = {
    "sqlite": EMBEDDED,
    "duckdb": EMBEDDED,
    "postgres": POSTGRES,
    "postgresql": POSTGRES,
    "mysql": MYSQL,
    "mariadb": MYSQL,
}
_current = ContextVar("dialect", default=EMBEDDED)


def dialect() -> Dialect:
    return _current.get()


@contextmanager
def writing_for(name: str | None) -> Iterator[None]:
    """Within this block, SQL is written for the database that a user has named."""
    name = name.lower() if isinstance(name, str) else name
    if name is not None:
        check_choice(for_caller(python="dialect", command="--dialect"), name, DIALECTS)
    token = _current.set(EMBEDDED if name is None else DIALECTS[name])
    try:
        yield
    finally:
        _current.reset(token)
