import sqlite3
from contextlib import closing
from itertools import pairwise

import duckdb
import numpy as np
import pandas as pd
import pytest

from fastcs import CostTreeClassifier
from fastcs.core.errors import InputError
from fastcs.export import sql, sql_literals
from tests.export.samples import awkward_table, chain_tree, mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")

METHODS = ["c5", "instance_weight", "threshold", "none"]


def on_sqlite(expression, table):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("t", database, index=False)
        rows = database.execute(f"SELECT {expression} FROM t ORDER BY rowid").fetchall()
    return [answer for (answer,) in rows]


def on_duckdb(expression, table):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("frame", table)
        database.execute("CREATE TABLE t AS SELECT * FROM frame")
        rows = database.execute(f"SELECT {expression} FROM t ORDER BY rowid").fetchall()
    return [answer for (answer,) in rows]


def assert_agrees(model, table, engines=(on_sqlite, on_duckdb)):
    expression, wanted = model.to_sql(), model.predict(table).tolist()
    for engine in engines:
        assert engine(expression, table) == wanted, engine.__name__


def new_rows(n_rows, seed):
    """Many values are missing, and some categories are new."""
    table, _ = mixed_table(n_rows, seed, missing=0.3)
    table["purpose"] = table["purpose"].cat.rename_categories({"tv": "boat"})
    table.loc[::7, "purpose"] = "unused"
    table["region"] = table["region"].astype(float).replace(40, 50)
    return table


def uneven_costs(n_classes, seed):
    return np.random.default_rng(seed).integers(1, 6, (n_classes,) * 2) * (1 - np.eye(n_classes))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_sql_agrees_on_columns_of_every_kind(method, n_classes):
    X, y = mixed_table(400, 1, n_classes)
    model = CostTreeClassifier(uneven_costs(n_classes, 2), cost_method=method, min_cases=4)
    assert model.fit(X, y).n_leaves_ > 5
    assert "SELECT" not in model.to_sql()
    assert_agrees(model, pd.concat([X, new_rows(300, 2)], ignore_index=True))


@pytest.mark.parametrize("seed", range(32))
def test_sql_agrees_on_random_trees(seed, monkeypatch):
    random = np.random.default_rng(seed)
    n_classes = int(random.integers(2, 6))
    X, y = mixed_table(int(random.integers(40, 200)), seed, n_classes, random.choice([0, 0.15]))
    costs = uneven_costs(n_classes, seed) - 1 + np.eye(n_classes) if seed % 3 else {"a": 3}
    model = CostTreeClassifier(
        costs, cost_method=METHODS[seed % 4], subsets=seed % 5 < 2, prune=seed % 7 < 4
    )
    if seed >= 16:
        monkeypatch.setattr(sql, "LONGEST_REPETITION", 1)
    assert_agrees(model.fit(X, y), new_rows(200, seed + 1), [on_sqlite])


@pytest.mark.parametrize("method", ["c5", "threshold"])
def test_many_classes_are_compared_in_a_subquery(method):
    model = chain_tree(30, 3, 12, costs=uneven_costs(12, 0), cost_method=method)
    model.schema_ = type(model.schema_)(
        tuple(type(c)(f"FASTCS_sum_{i}") for i, c in enumerate(model.schema_.columns)), named=True
    )
    values = np.random.default_rng(0).choice([np.nan, 3, 14, 25, 40], (200, 3))
    assert "SELECT" in model.to_sql()
    assert_agrees(model, pd.DataFrame(values, columns=model.schema_.names))


@pytest.mark.parametrize(("depth", "n_columns"), [(50, 1), (50, 50)])
def test_fifty_levels(depth, n_columns):
    model = chain_tree(depth, n_columns, costs={0: 1.2})
    random = np.random.default_rng(0)
    values = random.integers(0, depth + 2, (300, 1)) + np.zeros(n_columns)
    values[random.random(values.shape) < 0.05] = np.nan
    assert_agrees(model, pd.DataFrame(values, columns=model.schema_.names))


def test_a_fitted_tree_of_over_fifty_levels():
    x = np.arange(100).repeat(64)
    X = pd.DataFrame({"x": x.astype(float), "kind": np.where(np.arange(len(x)) % 8, "it's", "=a")})
    model = CostTreeClassifier({1: 2}, prune=False).fit(X, (x % 2) * (X["kind"] == "it's"))
    depths = np.zeros(len(model.tree_.column), int)
    for node, (first, end) in enumerate(pairwise(model.tree_.child_start)):
        depths[first:end] = depths[node] + 1
    assert depths.max() > 50
    rows = [
        (value, kind) for value in [np.nan, *range(100)] for kind in ("it's", "=a", "new", None)
    ]
    assert_agrees(model, pd.DataFrame(rows, columns=X.columns))


def test_a_chain_of_two_thousand_levels_stays_within_sqlites_limits():
    model = chain_tree(2_000)
    assert_agrees(model, pd.DataFrame({"x0": [np.nan, *range(0, 2_002, 29)]}), [on_sqlite])


@pytest.mark.parametrize(("n_a", "n_b", "answer"), [(30, 10, "a"), (10, 30, "b"), (20, 20, "a")])
def test_null_is_blended_over_the_branches(n_a, n_b, answer):
    X = pd.DataFrame({"x": [1.0] * n_a + [2.0] * n_b})
    model = CostTreeClassifier().fit(X, ["a"] * n_a + ["b"] * n_b)
    rows = pd.DataFrame({"x": [np.nan, 1, 2]})
    assert model.predict(rows).tolist() == [answer, "a", "b"]
    assert_agrees(model, rows)


def test_a_tie_goes_to_the_roots_class():
    X = pd.DataFrame({"side": [0] * 20 + [1] * 60, "x": [0] * 10 + [1] * 10 + [0, 1] * 30})
    model = CostTreeClassifier().fit(X, ["a"] * 10 + ["c"] * 10 + ["c"] * 60)
    rows = pd.DataFrame({"side": [0, 0], "x": [np.nan, 0]})
    assert model.predict(rows).tolist() == ["c", "a"]
    assert_agrees(model, rows)


def test_a_class_without_a_share_is_not_chosen_however_cheap():
    X = pd.DataFrame({"side": [0] * 20 + [1] * 60, "x": [0] * 10 + [1] * 10 + [0, 1] * 30})
    costs = [[0, 9, 1], [9, 0, 1], [9, 9, 0]]
    model = CostTreeClassifier(costs).fit(X, ["a"] * 10 + ["b"] * 10 + ["c"] * 60)
    rows = pd.DataFrame({"side": [0, np.nan], "x": [np.nan, np.nan]})
    assert model.predict(rows).tolist() == ["a", "c"]
    assert_agrees(model, rows)


def test_duckdbs_nan_is_missing():
    model = CostTreeClassifier().fit(pd.DataFrame({"x": [1] * 30 + [2] * 10}), [0] * 30 + [1] * 10)
    query = f"SELECT {model.to_sql()} FROM (SELECT CAST('NaN' AS DOUBLE) AS x)"
    assert duckdb.connect().execute(query).fetchall() == [(0,)]


def test_punctuation_stays_text():
    X, y = awkward_table()
    model = CostTreeClassifier().fit(X, y)
    assert (model.predict(X) == y).all()
    assert_agrees(model, pd.DataFrame({X.columns[0]: [*X.iloc[:4, 0], None, "'); DROP TABLE t"]}))


@pytest.mark.parametrize(
    "labels", [["+", "-"], ["-1", "=1"], ["it's", "%s ?"], [-1, 1], [False, True], [3.0, 7.0]]
)
def test_labels_come_back_in_their_own_type(labels):
    X = pd.DataFrame({"x": [0, 1] * 10})
    expression = CostTreeClassifier().fit(X, labels * 10).to_sql()
    assert repr(on_duckdb(expression, X[:2])) == repr(labels)
    as_sqlite = [int(label) if isinstance(label, bool) else label for label in labels]
    assert repr(on_sqlite(expression, X[:2])) == repr(as_sqlite)


@pytest.mark.parametrize(
    "pair",
    [
        (20240100, 20240101),
        (0, 1e-9),
        (0.1 + 0.2, np.nextafter(0.1 + 0.2, 1)),
        (-1e300, np.nextafter(-1e300, 0)),
        (2**60 + 1, 2**60 + 1024),
        (np.float32(0.1), np.nextafter(np.float32(0.1), np.float32(1))),
    ],
)
def test_close_numbers_stay_apart(pair):
    X = pd.DataFrame({"x": np.repeat(pair, 20)})
    model = CostTreeClassifier().fit(X, np.repeat(["a", "b"], 20))
    assert model.predict(X[19:21]).tolist() == ["a", "b"]
    assert_agrees(model, X[19:21])


def test_both_engines_read_every_double_exactly():
    random = np.random.default_rng(0)
    any_bits = random.integers(0, 2**64, 2_000, np.uint64).view(float)
    decimals = random.integers(-(10**12), 10**12, 6_000) / 10.0 ** random.integers(0, 13, 6_000)
    numbers = [5e-324, 0.0, 1.7976931348623157e308, *decimals, *any_bits[np.isfinite(any_bits)]]
    numbers = [float(number) for number in numbers]
    for database, some in (
        (sqlite3.connect(":memory:"), numbers),
        (duckdb.connect(), numbers[::30]),
    ):
        rows = ", ".join(f"({sql_literals.exact(number)})" for number in some)
        with closing(database):
            assert [number for (number,) in database.execute(f"VALUES {rows}").fetchall()] == some


@pytest.mark.parametrize("zone", [None, "UTC", "America/St_Johns", "Asia/Tokyo"])
@pytest.mark.parametrize(
    ("start", "step"),
    [("2024-03-01", "1D"), ("2024-03-01 23:59:59.999998", "1us"), ("1965-03-01 10:00", "500ms")],
)
def test_dates_are_cut_where_predict_cuts_them(start, step, zone):
    moments = pd.date_range(start, periods=4, freq=step, tz=zone)
    X = pd.DataFrame({"at": moments.repeat(10)})
    model = CostTreeClassifier().fit(X, np.repeat(["a", "b", "a", "b"], 10))
    assert model.n_leaves_ == 4
    assert_agrees(model, pd.DataFrame({"at": [*moments, pd.NaT]}))
    with_t = [moment.isoformat().replace("+00:00", "Z") for moment in moments]
    assert_agrees(model, pd.DataFrame({"at": with_t}), [on_sqlite])


def test_days_without_a_time():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40).date})
    assert_agrees(CostTreeClassifier().fit(days, [0] * 20 + [1] * 20), days)


@pytest.mark.parametrize(
    "cells", [[1, "one"], [0.1, 1 / 3], [2**53 + 1, 2**53 + 2], [True, False], ["1", "01"]]
)
def test_categories_of_any_type(cells):
    X = pd.DataFrame({"x": cells * 10})
    model = CostTreeClassifier(categorical_features=["x"]).fit(X, ["a", "b"] * 10)
    assert model.n_leaves_ == 2
    assert_agrees(model, X[:2])


def test_a_single_leaf_is_a_constant_and_an_array_has_numbered_columns():
    assert CostTreeClassifier().fit(np.zeros((9, 1)), ["a"] * 8 + ["b"]).to_sql() == "'a'"
    X = np.column_stack([np.zeros(20), np.arange(20)])
    model = CostTreeClassifier().fit(X, X[:, 1] > 9)
    assert_agrees(model, pd.DataFrame(X, columns=["x0", "x1"]))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"age": [0, 1], "AGE": [0, 0]}, "'age', 'AGE'"),
        ({"": [0, 1]}, "without a name"),
        ({"x": ["a", "b\0"]}, "NUL"),
        ({"x": [1, "1"]}, "differ only in type"),
    ],
)
def test_what_sql_cannot_say_is_refused(columns, cause):
    model = CostTreeClassifier().fit(pd.concat([pd.DataFrame(columns)] * 10), [0, 1] * 10)
    with pytest.raises(InputError, match=cause):
        model.to_sql()


def test_a_tree_past_the_limit_is_refused():
    with pytest.raises(InputError, match=r"As SQL.*limit of"):
        chain_tree(2_000, 2_000).to_sql()
