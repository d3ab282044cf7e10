"""A column that arrives without values is named, unless training makes that likely."""

import warnings

import numpy as np
import pandas as pd
import pytest

import fastcs

X = pd.DataFrame(
    {
        "income": [np.nan, *range(99)],
        "town": ["Ayr", "Bath"] * 50,
        "rare": [1.0, *[np.nan] * 99],
    }
)
y = np.arange(100) > 50


@pytest.fixture
def model(tmp_path):
    fastcs.save(fastcs.CostTreeClassifier().fit(X, y), tmp_path / "m.fastcs")
    return fastcs.load(tmp_path / "m.fastcs")


@pytest.mark.parametrize("name", ["income", "town"])
def test_python_and_files_name_the_column(model, tmp_path, name):
    later = X.assign(**{name: np.nan})
    with pytest.warns(UserWarning, match=f"Column '{name}' has no known value"):
        model.predict(later)
    later.to_csv(tmp_path / "later.csv", index=False)
    with pytest.warns(UserWarning, match=f"Column '{name}' has no known value"):
        fastcs.read_table(tmp_path / "later.csv", model=model)


def test_an_array_has_columns_too():
    model = fastcs.CostTreeClassifier().fit(X[["income"]].to_numpy(), y)
    with pytest.warns(UserWarning, match="Column 'x0' has no known value"):
        model.predict(np.full((30, 1), np.nan))


def test_ordinary_gaps_get_no_warning(model):
    with warnings.catch_warnings(action="error"):
        model.predict(X)
        model.predict(X[1:])  # where the rare column is empty
        model.predict(X[:2].assign(income=np.nan))
