"""A study gives the figures of its arguments as they were when it was built."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from fastcs import Study
from tests.study.helpers import Stump, assert_same_figures, blobs

FORMS = {
    "array": lambda values: values,
    "frame": lambda values: pd.DataFrame(values, copy=False),
    "arrow-backed": lambda values: pd.DataFrame(
        {i: pd.arrays.ArrowExtensionArray(pa.array(cells)) for i, cells in enumerate(values.T)}
    ),
}


def figures(X, y, costs, priors, spoil=lambda: None):
    picker = make_pipeline(make_column_transformer(("passthrough", [0, 1])), GaussianNB())
    learners = {"stump": Stump(), "bayes": GaussianNB(priors=priors), "own rows": picker}
    study = Study({"a": (X, y)}, learners, costs={"c": costs}, repeats=1)
    spoil()
    return study.run()


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_later_changes_to_rows_labels_costs_and_parameters_do_not_count(form):
    X, y = blobs()
    values, costs, priors = np.array(X, order="F"), np.array([[0, 5.0], [1, 0]]), [0.5, 0.5]
    expected = figures(X.copy(), y.copy(), costs.copy(), priors.copy())

    def spoil():
        values[:], y[:], costs[:], priors[:] = 0, "bad", 1, [0.99, 0.01]

    assert_same_figures(figures(form(values), y, costs, priors, spoil), expected)


def test_rows_in_lists_are_copied():
    X, y = blobs()
    rows = X.to_numpy().tolist()
    expected = figures(X, y, {"bad": 5}, None)
    found = figures(rows, y, {"bad": 5}, None, lambda: [row.reverse() for row in rows])
    assert_same_figures(found, expected)


def test_a_frozen_learner_and_a_description_are_copied():
    X, y = blobs()
    inner = GaussianNB().fit(X.to_numpy(), y)
    study = Study({"a": (X, y)}, {"frozen": FrozenEstimator(inner)}, repeats=1)
    first = study.run()
    inner.fit(-X.to_numpy(), y)
    first.description.definition["noise_levels"].append(0.5)
    assert_same_figures(study.run(), first)
