"""Expressions run on the PostgreSQL and MariaDB servers that .ci/databases starts."""

import os
from contextlib import closing
from datetime import time

import pandas as pd
import pytest

TYPES = {
    "postgres": {"f": "float8", "b": "BOOLEAN", "M": "TIMESTAMP", "m": "INTERVAL", "O": "TEXT"},
    "mysql": {"f": "DOUBLE", "b": "BOOLEAN", "M": "DATETIME(6)", "m": "DOUBLE", "O": "TEXT"},
}


def connect(dialect):
    port = os.environ.get(f"FASTCS_TEST_{dialect.upper()}_PORT")
    if not port:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"No {dialect} server: .ci/databases starts one.")
    where = {"host": "127.0.0.1", "port": int(port), "user": "fastcs"}
    where["password"] = os.environ["FASTCS_TEST_PASSWORD"]
    if dialect == "postgres":
        import pg8000.dbapi

        return pg8000.dbapi.connect(**where, database="postgres")
    import pymysql

    return pymysql.connect(**where, database="fastcs", charset="utf8mb4")


def on_server(dialect, expression, table, *, setting=None, types=()):
    """``setting`` is a statement that runs just before the query."""
    mark = '"' if dialect == "postgres" else "`"
    columns = {name: _column(dialect, cells) for name, cells in table.items()}
    declared = [
        f"{mark}{name.replace(mark, 2 * mark)}{mark} {dict(types).get(name, kind)}"
        for name, (kind, _) in columns.items()
    ]
    rows = list(zip(range(len(table)), *(cells for _, cells in columns.values()), strict=True))
    with closing(connect(dialect)) as database:
        cursor = database.cursor()
        cursor.execute(f"CREATE TEMPORARY TABLE t (place INTEGER, {', '.join(declared)})")
        for start in range(0, len(rows), 500):
            some = rows[start : start + 500]
            places = ", ".join([f"({', '.join(['%s'] * len(some[0]))})"] * len(some))
            cursor.execute(f"INSERT INTO t VALUES {places}", [c for row in some for c in row])
        if setting:
            cursor.execute(setting)
        cursor.execute(f"SELECT {expression} FROM t ORDER BY place")
        return [answer for (answer,) in cursor.fetchall()]


def _column(dialect, cells):
    kind = pd.Series(cells.dropna().tolist()).dtype.kind if cells.notna().any() else "f"
    if kind == "m" and dialect == "mysql":
        cells = cells.dt.total_seconds()
    values = [None if pd.isna(cell) else _plain(cell) for cell in cells.tolist()]
    if any(isinstance(cell, time) for cell in values):
        return "TIME(6)", values
    return TYPES[dialect].get(kind, "BIGINT"), values


def _plain(cell):
    if isinstance(cell, pd.Timestamp):
        return cell.to_pydatetime()
    return cell.to_pytimedelta() if isinstance(cell, pd.Timedelta) else cell
