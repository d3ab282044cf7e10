"""Values that change type or precision between fit and predict, or that float64 cannot hold."""

import tracemalloc
from datetime import date, time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import fastcs
from fastcs import CostForestClassifier, CostTreeClassifier
from fastcs.core.errors import InputError
from fastcs.data.precision import last_at_most, match_precision
from fastcs.data.schema import encode, learn_schema
from fastcs.data.times import clock_text

pytestmark = pytest.mark.filterwarnings("error", "ignore::fastcs.SaturationWarning")

AB = ["a"] * 20 + ["b"] * 20


def column(values, dtype=None, repeats=1):
    return pd.DataFrame({"c": pd.Series([v for v in values for _ in range(repeats)], dtype=dtype)})


SAME_CATEGORIES = [
    ([1, 2], ["1", "2"]),
    ([1, 2], ["1.0", "2.0"]),
    ([1, 2], ["01", "02"]),
    ([0.1, 0.7], ["0.1", "0.7"]),
    ([0.1, 0.7], [np.float32(0.1), np.float32(0.7)]),
    ([0.1, 0.7], [Decimal("0.10"), Decimal("0.70")]),
    ([False, True], ["False", "TRUE"]),
    ([10**18 + 1, 10**18 + 2], [str(10**18 + 1), str(10**18 + 2)]),
    ([date(2024, 1, 1), date(2024, 1, 2)], ["2024-01-01", "2024-01-02"]),
    ([date(2024, 1, 1), date(2024, 1, 2)], list(pd.to_datetime(["2024-01-01", "2024-01-02"]))),
    ([time(8, 30), time(9)], ["08:30", "9:00"]),
    ([b"x", b"y"], ["x", "y"]),
]


@pytest.mark.parametrize(("one", "other"), [*SAME_CATEGORIES, *(p[::-1] for p in SAME_CATEGORIES)])
def test_a_category_may_change_type(one, other):
    schema, values = learn_schema(column(one), ["c"])
    for later in (column(other), column(other, object).astype("category")):
        np.testing.assert_array_equal(encode(later, schema), values)


def test_every_learner_finds_codes_that_became_text(learner):
    model = learner().fit(column([1, 2], "category", 20), AB)
    assert model.predict(column(["1", "2"])).tolist() == ["a", "b"]
    assert model.predict(np.array([["1"], ["2"]])).tolist() == ["a", "b"]


def test_different_texts_stay_different():
    schema, _ = learn_schema(column(["01", "1", "2"]))
    later = column(["01", "1", "02", 1, 2], object)
    np.testing.assert_array_equal(np.ravel(encode(later, schema)), [0, 1, np.nan, np.nan, 2])


def test_mostly_unseen_values_warn_but_one_does_not(learner):
    model = learner().fit(column(["red", "blue"], repeats=20), AB)
    model.predict(column(["green"]))
    with pytest.warns(UserWarning, match="Most values of column 'c'.*'RED'"):
        model.predict(column(["RED", "BLUE", "red", None, None]))


@pytest.mark.parametrize("pair", [(0.1, 0.2), (0.7, 0.8), (-0.7, -0.1), (0, 1e-3), (1 / 3, 2 / 3)])
@pytest.mark.parametrize("narrow", [np.float32, np.float16])
def test_a_value_may_change_precision(pair, narrow):
    for first, then in ((np.float64, narrow), (narrow, np.float64)):
        for form in (np.asarray, pd.DataFrame, lambda X: pd.DataFrame(X).assign(text="t")):
            tree = CostTreeClassifier().fit(form(np.repeat(pair, 20)[:, None].astype(first)), AB)
            assert tree.predict(form(np.array(pair, then)[:, None])).tolist() == ["a", "b"]


@pytest.mark.parametrize("dtype", ["Float32", "float32[pyarrow]"])
def test_precision_of_nullable_floats(learner, dtype):
    for pair, first, then in (((0.1, 0.2), float, dtype), ((0.7, 0.8), dtype, float)):
        model = learner().fit(column(pair, first, 20), AB)
        assert model.predict(column(pair, then)).tolist() == ["a", "b"]


def test_neighbouring_float32_stay_apart():
    rows = np.repeat([2**24 - 1, 2**24], 20)[:, None]
    for model in (CostTreeClassifier(), CostForestClassifier(n_estimators=5)):
        assert model.fit(rows, AB).score(rows.astype(np.float32), AB) == 1


NORMAL = st.floats(1e-30, 1e30) | st.floats(-1e30, -1e-30) | st.sampled_from([1.0, -2.0, 0.1])


@given(NORMAL)
def test_precisions_meet_at_the_edges_of_rounding(number):
    single = np.float32(number)
    [lowest] = match_precision(np.array([single], float), 32, 64)
    assert np.float32(lowest) == single > np.float32(lowest - 3 * abs(np.spacing(lowest)))
    last = last_at_most(number, 32)
    assert float(np.float32(last)) <= number < float(np.float32(np.nextafter(last, np.inf)))


@pytest.mark.parametrize("values", [[1, 2, np.inf], [1, 2, -np.inf], [-np.inf, 0, np.inf]])
def test_infinity_lies_beyond_all_numbers(learner, values, tmp_path):
    X, y = column(values, repeats=20), ["a"] * 40 + ["b"] * 20
    model = learner().fit(X, y)
    fastcs.save(model, tmp_path / "model")
    for fitted in (model, fastcs.load(tmp_path / "model")):
        assert fitted.predict(X).tolist() == fitted.predict(X.to_numpy()).tolist() == y
    assert np.isinf(X["c"]).any()


def test_infinity_that_is_new_or_meets_another_estimator(learner):
    model = learner().fit(column([1, 2], repeats=20), AB)
    assert model.predict([[-np.inf], [np.inf]]).tolist() == ["a", "b"]
    wrapped = fastcs.NoiseAwareClassifier(LogisticRegression(), noise_rates=None, random_state=0)
    assert wrapped.fit(column([1, np.inf], repeats=20), AB).predict([[1], [np.inf]]).tolist() == [
        "a",
        "b",
    ]


CODES = [1234567890123456781, 1234567890123456782]
LONG_FORMS = {
    "int64": column,
    "uint64": lambda v: column([code + 2**63 for code in v], np.uint64),
    "negative": lambda v: column([-code for code in v]),
    "decimal": lambda v: column(map(Decimal, v)),
    "nullable": lambda v: column([*v[:-1], None], "Int64"),
    "array": lambda v: np.array(v)[:, None],
    "list": lambda v: [[code, 0.5] for code in v],
    "polars": lambda v: pl.DataFrame({"c": [*v[:-1], None]}),
}


@pytest.mark.parametrize("form", LONG_FORMS)
@pytest.mark.parametrize("marks", [None, [0]])
def test_long_codes_stay_distinct(form, marks):
    X = LONG_FORMS[form]([CODES[0]] * 20 + [CODES[1]] * 20)
    assert (
        CostTreeClassifier(categorical_features=marks).fit(X, AB).predict(X)[:39].tolist()
        == AB[:39]
    )


def test_long_codes_in_every_learner_and_through_a_file(learner, tmp_path):
    fastcs.save(learner().fit(column(CODES, repeats=20), AB), tmp_path / "model")
    assert fastcs.load(tmp_path / "model").predict(column(CODES)).tolist() == ["a", "b"]


def test_timestamps_in_nanoseconds_stay_numbers():
    stamps = [CODES[0] + i * 10**9 for i in range(40)]
    assert learn_schema(column(stamps))[0].columns[0].kind == "number"
    with pytest.warns(UserWarning, match="'c' has numbers that differ only after 15 digits"):
        assert learn_schema(column([*stamps, CODES[1]]))[0].columns[0].kind == "number"


@pytest.mark.parametrize("form", [lambda t: t, lambda t: t.strftime("%H:%M")])
def test_clock_times_are_in_order(learner, form):
    times = [form(time(hour, minute)) for hour in (8, 9, 16, 17) for minute in range(0, 60, 6)]
    model = learner().fit(column(times), AB)
    for later in ([time(7, 1), time(18, 1, 5)], ["7:01", "18:01:05"]):
        assert model.predict(column(later)).tolist() == ["a", "b"]
    with pytest.raises(InputError, match="'c' must hold times: 8 is not a clock time"):
        model.predict(column([8]))


def test_clock_times_print_as_they_are_typed():
    assert list(map(clock_text, [0, 30600, 30610, 30600.5])) == [
        "00:00",
        "08:30",
        "08:30:10",
        "08:30:00.5",
    ]


NAIVE = pd.to_datetime(["2024-01-01 08:00", "2024-01-01 09:00"])
ZONED = NAIVE.tz_localize("Asia/Tokyo")


@pytest.mark.parametrize("form", [list, lambda stamps: [stamp.isoformat() for stamp in stamps]])
def test_a_lost_or_gained_zone_warns(form):
    zoned, naive = (CostTreeClassifier().fit(column(t, repeats=20), AB) for t in (ZONED, NAIVE))
    assert zoned.predict(column(form(ZONED.tz_convert("UTC")))).tolist() == ["a", "b"]
    assert naive.predict(column(form(NAIVE))).tolist() == ["a", "b"]
    zoned.predict(column([pd.NaT]))
    with pytest.warns(UserWarning, match="'c' has no time zone, but had one"):
        zoned.predict(column(form(NAIVE)))
    with pytest.warns(UserWarning, match="'c' has a time zone, but had none"):
        naive.predict(column(form(ZONED)))


def test_one_long_label_does_not_widen_the_others():
    y = ["x" * 10_000, *AB * 100]
    X = np.zeros((len(y), 1))
    CostTreeClassifier().fit(X[:9], y[:9]).predict(X)
    fastcs.Study({"d": (X[1:], y[1:])})
    tracemalloc.start()
    fastcs.average_cost(y, CostTreeClassifier().fit(X, y).predict(X), None)
    fastcs.add_label_noise(tuple(y), 0.0)
    CostTreeClassifier().fit(X, y).score(X, y)
    fastcs.Study({"d": fastcs.Dataset(X, y, groups=y, checked=y)}, folds=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6  # at that width, the labels would take 160 MB


@pytest.mark.parametrize("dtype", [">i4", ">f8", ">U1"])
@pytest.mark.parametrize("form", [np.asarray, pd.Series])
def test_big_endian_labels(learner, dtype, form):
    y = form(np.repeat([3, 7], 20).astype(dtype))
    X = np.repeat([[0], [1]], 20, axis=0).astype(">f4")
    model = learner().fit(X, y, np.ones(40, ">f8"))
    assert model.predict(X).tolist() == y.tolist() == list(fastcs.add_label_noise(y, 0))
    assert fastcs.average_cost(y, y, np.array([[0, 1], [2, 0]], ">i2")) == 0


def test_big_endian_columns():
    cells = np.repeat([0, 1], 20)
    X = pd.DataFrame({kind: cells.astype(f">{kind}") for kind in ("f4", "f8", "i4", "M8[s]")})
    for table, marks in ((X, ["i4"]), (cells.astype(">i4")[:, None], [0])):
        model = CostTreeClassifier(categorical_features=marks).fit(table, AB, np.arange(40))
        later = table.iloc[:, [2, 0, 3, 1]] if table is X else table
        assert model.predict(later).tolist() == AB


@given(
    st.lists(st.sampled_from([0.1, 1, 2, np.nan, np.inf]), min_size=2, max_size=2), st.booleans()
)
def test_a_row_is_encoded_alone_as_it_is_among_many(row, is_marked):
    for form in (np.array, pd.DataFrame):
        schema, _ = learn_schema(form([[0.1, 1], [1, 2]]), [1] if is_marked else None)
        many = np.asarray(encode(form([row] + [[0.1, 1]] * 3000), schema))
        np.testing.assert_array_equal(encode(form([row]), schema), many[:1])
