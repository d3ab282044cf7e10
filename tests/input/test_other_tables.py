"""Polars and Arrow give the results of the same pandas objects, and rows pair by position."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fastcs
from fastcs.core.costs import cost_matrix
from fastcs.core.errors import InputError
from fastcs.data.schema import learn_schema

pytestmark = pytest.mark.filterwarnings("error", "ignore::fastcs.SaturationWarning")

random = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "a": random.normal(size=90),
        "town": random.choice(np.array(["x", "y", None]), 90),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 99, 90), "D"),
        "count": pd.array([None, *random.integers(0, 5, 89)], "Int64"),
        "kind": pd.Categorical(random.choice(["v", "u"], 90)),
        "b": random.normal(size=90),
    }
)
y = pd.Series(np.where(X["a"] + (X["town"] == "x") > 0.5, "bad", "good"))
WEIGHTS = pd.Series(random.uniform(0, 2, 90).round())
LIBRARIES = {
    "polars": (pl.from_pandas, pl.from_pandas),
    "arrow": (pa.table, lambda cells: pa.chunked_array([pa.array(cells)])),
    "batch": (pa.RecordBatch.from_pandas, pa.array),
}


@pytest.fixture(params=LIBRARIES)
def library(request):
    return LIBRARIES[request.param]


def test_learners_match_columns_by_name(learner, library):
    table, series = library
    expected = learner().fit(X, y, WEIGHTS).predict_proba(X)
    model = learner().fit(table(X), series(y), series(WEIGHTS))
    assert model.feature_names_in_.tolist() == list(X)
    for later in (table(X.iloc[:, ::-1].assign(extra=1)), X.iloc[:, ::-1]):
        np.testing.assert_array_equal(model.predict_proba(later), expected)
    with pytest.raises(InputError, match="lacks the column 'a'"):
        model.predict(table(X.drop(columns="a")))


def test_a_wrapped_pipeline_gets_its_columns_by_name(library):
    pipeline = make_pipeline(FunctionTransformer(np.asarray), LogisticRegression())
    model = fastcs.NoiseAwareClassifier(pipeline, noise_rates=None, random_state=0)
    table, numbers = library[0], X[["a", "b"]]
    expected = model.fit(numbers, y, WEIGHTS).predict_proba(numbers)
    model.fit(table(numbers), y, WEIGHTS)
    np.testing.assert_allclose(model.predict_proba(table(numbers[["b", "a"]])), expected)


def test_filters_audit_noise_and_scores(library):
    table, series = library
    noisy = fastcs.add_label_noise(y, 0.1, random_state=0)
    own = fastcs.add_label_noise(series(y), 0.1, random_state=0)
    assert type(own) is type(series(y))
    assert np.asarray(own).tolist() == noisy.tolist()
    np.testing.assert_array_equal(
        fastcs.filter_labels(table(X), own), fastcs.filter_labels(X, noisy)
    )
    pd.testing.assert_frame_equal(fastcs.audit_labels(table(X), own), fastcs.audit_labels(X, noisy))
    assert fastcs.average_cost(
        series(y), own, {"bad": 5}, sample_weight=series(WEIGHTS)
    ) == fastcs.average_cost(y, noisy, {"bad": 5}, sample_weight=WEIGHTS)


def test_studies(library):
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["a"])), LogisticRegression())
    learners = {"tree": fastcs.CostTreeClassifier(), "pipeline": pipeline}

    def costs(data, matrix):
        study = fastcs.Study({"d": data}, learners, costs=matrix, repeats=1)
        return study.run(1, progress=False).folds["cost"].tolist()

    matrix = library[0](pd.DataFrame({"good": [0, 5], "bad": [1, 0]}))
    assert costs((library[0](X), library[1](y)), matrix) == costs((X, y), {"bad": 5})


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("columns", "classes"),
    [
        ({"good": [0, 5], "bad": [1, 0]}, ["bad", "good"]),
        ({"true": ["bad", "good"], "good": [5, 0], "bad": [0, 1]}, ["bad", "good"]),
        ({"1": [0, 5], "0": [1, 0], "true": [1, 0]}, [0, 1]),
        ({"7": [0, 5], "3": [1, 0]}, [3, 7]),
        ({"column_0": [0, 1], "column_1": [5, 0]}, [0, 1]),
    ],
)
def test_cost_tables(table, columns, classes):
    assert cost_matrix(table(columns), np.array(classes)).tolist() == [[0, 5], [1, 0]]
    assert fastcs.average_cost(classes, classes[1:] * 2, table(columns)) == 2.5


def test_a_table_of_noise_rates():
    rates = pl.DataFrame({"good": [0.0, 0.0], "bad": [1.0, 1.0]})
    assert set(fastcs.add_label_noise(y, noise_rates=rates)) == {"bad"}


def test_categories_of_polars_are_sorted_and_enums_keep_their_order():
    cells = pl.Series(["z", "m", "z"])
    table = pl.DataFrame({"c": cells.cast(pl.Categorical), "e": cells.cast(pl.Enum(["z", "m"]))})
    assert [c.categories for c in learn_schema(table)[0].columns] == [("m", "z"), ("z", "m")]


def test_a_query_is_refused():
    with pytest.raises(InputError, match="Collect it first"):
        fastcs.CostTreeClassifier().fit(pl.from_pandas(X).lazy(), y)


def test_an_index_in_another_order_warns_and_pairs_by_position(learner):
    with pytest.warns(UserWarning, match="X and y have the same index in different orders") as seen:
        model = learner().fit(X, y[::-1])
    assert seen[0].filename == __file__
    by_position = learner().fit(X, y[::-1].to_numpy())
    np.testing.assert_array_equal(model.predict_proba(X), by_position.predict_proba(X))


@pytest.mark.parametrize(
    ("call", "names"),
    [
        (lambda: fastcs.CostTreeClassifier().fit(X, y, WEIGHTS[::-1]), "X and sample_weight"),
        (
            lambda: fastcs.CostTreeClassifier().fit(X[["a"]].to_numpy(), y, WEIGHTS[::-1]),
            "y and sample_weight",
        ),
        (lambda: fastcs.CostTreeClassifier().fit(X, y).score(X, y[::-1]), "X and y"),
        (lambda: fastcs.audit_labels(X[::-1], y), "X and y"),
        (lambda: fastcs.Study({"d": (X, y[::-1])}), "X and y"),
        (lambda: fastcs.average_cost(y, y[::-1], None), "y_true and y_pred"),
        (lambda: fastcs.average_cost(y, y, None, None, WEIGHTS[::-1]), "y_true and sample_weight"),
        (
            lambda: fastcs.cost_scorer(None)(fastcs.CostTreeClassifier().fit(X, y), X, y[::-1]),
            "X and y",
        ),
    ],
)
def test_every_per_row_argument_is_checked(call, names):
    with pytest.warns(UserWarning, match=f"{names} have the same index"):
        call()


def test_rows_shuffled_alike_or_indexed_apart_do_not_warn():
    fastcs.CostTreeClassifier().fit(X[::-1], y[::-1], WEIGHTS[::-1])
    fastcs.CostTreeClassifier().fit(X[1::2], y[1::2].reset_index(drop=True))


@pytest.mark.parametrize("name", ["credit", "sick", "german", "adult", "soybean", "vote", "wdbc"])
def test_public_data_gives_no_warning(data_folder, name):
    rows, labels = fastcs.load_dataset(name)
    rows = rows.sample(min(len(rows), 3000), random_state=0)
    for table in (rows, rows.astype(dict.fromkeys(rows.select_dtypes("category"), object))):
        model = fastcs.CostTreeClassifier().fit(table[::2], labels.loc[table.index][::2])
        for part in (table[1::2], table[1:2], table[1:10:2]):
            assert len(model.predict(part)) == len(part)
