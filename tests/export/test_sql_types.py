"""The SQL of a model, on its training file as each database loads it."""

import csv
import sqlite3
from contextlib import closing
from datetime import time

import duckdb
import numpy as np
import pandas as pd
import pytest

import fastcs
from fastcs import CostTreeClassifier
from fastcs.data.precision import LARGEST
from fastcs.data.schema import Column
from fastcs.export.conditions import Span
from fastcs.export.sql_columns import sql_column
from tests.export.test_sql import assert_agrees, on_duckdb, on_sqlite


def separating(cells):
    """A tree with a leaf for each value, and those values with a missing one."""
    cells = pd.Series(cells)
    X = pd.DataFrame({"x": cells.repeat(20)}).reset_index(drop=True)
    model = CostTreeClassifier().fit(X, np.arange(len(X)) // 20)
    assert model.n_leaves_ == len(cells)
    return model, pd.DataFrame({"x": cells})


@pytest.mark.parametrize(
    "cells",
    [
        *(["yes", "no"], ["Y", "N"], ["t", "f"], ["TRUE", "FALSE"], ["True", "False"]),
        ["Yes", "No", "Maybe"],
        ["8:30", "09:15:30", "17:00"],
        ["2024-01-05", "2024-01-06", "2025-01-01"],
        ["1234567890123456789", "1234567890123456788"],
        ["12345678901234567891", "12345678901234567892"],
    ],
    ids=lambda cells: cells[0],
)
@pytest.mark.filterwarnings("ignore:.*read as codes")
def test_sql_agrees_on_the_training_file(cells, tmp_path):
    path = tmp_path / "rows.csv"
    lines = [f"{cell},{'abc'[i]}\n" * (20 + i) for i, cell in enumerate(cells)]
    path.write_text("".join(["x,y\n", *lines, ",b\n"]))
    table = fastcs.read_table(path, "y")
    model = CostTreeClassifier().fit(table.X, table.y)
    assert model.n_leaves_ == len(cells)
    query, wanted = f"SELECT {model.to_sql()} FROM t", model.predict(table.X).tolist()
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck:
        lite.execute("CREATE TABLE t (x TEXT, y TEXT)")  # as its .import does
        lite.executemany(
            "INSERT INTO t VALUES (?, ?)", list(csv.reader(path.read_text().split()))[1:]
        )
        duck.read_csv(str(path)).create("t")
        for database in (lite, duck):
            assert [answer for (answer,) in database.execute(query).fetchall()] == wanted


@pytest.mark.parametrize("trained", [[True, False], ["yes", "no"], ["T", "F"]])
@pytest.mark.parametrize(
    "stored", [[True, False], [1, 0], [1.0, 0.0], ["Yes", " n"], ["t", "FALSE"]]
)
def test_booleans_in_any_spelling(trained, stored):
    expression = separating(trained)[0].to_sql()
    for engine in (on_sqlite, on_duckdb):
        assert engine(expression, pd.DataFrame({"x": stored})) == [0, 1]


def test_yes_and_no_among_other_categories_may_come_as_booleans():
    model, _ = separating(["yes", "no", "maybe"])
    assert on_duckdb(model.to_sql(), pd.DataFrame({"x": [True, False]})) == [0, 1]


@pytest.mark.parametrize("unit", ["us", "s", "D"])
def test_durations_are_intervals_or_seconds(unit):
    model, rows = separating(pd.to_timedelta([-1, 0, 1, 40], unit=unit))
    assert_agrees(model, rows, [on_duckdb])
    assert on_sqlite(model.to_sql(), rows["x"].dt.total_seconds().to_frame()) == [0, 1, 2, 3]
    assert '"x" must hold durations, as INTERVAL or as numbers of seconds' in model.to_sql()
    assert "x <= 0 seconds" in model.to_text()


def test_clock_times():
    model, rows = separating([time(0), time(8, 30), time(8, 30, 0, 1), time(23, 59, 59)])
    assert_agrees(model, rows)
    assert "x <= 08:30" in model.to_text()


@pytest.mark.parametrize(
    "cells", [[-np.inf, 1, 2, np.inf], [2**63 - 2, 2**63 - 1], np.float32([0.1, 0.2, 0.7, 0.8])]
)
def test_infinities_long_codes_and_single_precision(cells):
    assert_agrees(*separating(cells))


def test_a_model_of_single_precision_reads_the_doubles_of_its_file():
    model, _ = separating(np.float32([0.1, 0.2, 0.7, 0.8]))
    assert_agrees(model, pd.DataFrame({"x": [0.1, 0.2, 0.7, 0.8]}))


def test_infinity_is_a_known_value_and_is_worded_so():
    condition = sql_column(Column("x")).meets(Span(high=LARGEST))
    for engine in (on_sqlite, on_duckdb):
        assert engine(condition, pd.DataFrame({"x": [np.inf, 1, np.nan]})) == [1, 1, None]
    assert "x <= -inf" in separating([-np.inf, 1])[0].to_text()


@pytest.mark.parametrize("name", ["a */ b", "/*/", "*/*", "/* c", "-- d\ne"])
def test_a_name_stays_text_in_the_comment_on_types(name):
    X = pd.DataFrame({name: [0, 1] * 10})
    model = CostTreeClassifier().fit(X, X[name])
    assert "must hold numbers" in model.to_sql()
    assert_agrees(model, X)
