"""The tree against real C5.0's predictions: on made-up tables, and on public data if at hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fastcs import CostTreeClassifier, load_dataset

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")

MADE_UP = Path(__file__).parent / "c50_cases"  # make_cases.R there describes the files
KNOWN_TO_DIFFER = {55, 174, 188, 189, 205, 221}  # rows of cases.csv, from 0; see docs/trees.md


def made_up_table(name):
    X = pd.read_csv(MADE_UP / f"{name}.csv")
    y, weights = X.pop("label"), X.pop("weight")
    for column in X.filter(regex="^[co]"):
        X[column] = pd.Categorical(X[column], ordered=column.startswith("o"))
    return X, y, weights


@pytest.fixture(scope="module")
def made_up_cases():
    cases = pd.read_csv(MADE_UP / "cases.csv", keep_default_na=False)
    for name, group in cases.groupby("table"):
        X, y, weights = made_up_table(name)
        is_test = np.arange(len(X)) % 3 == 2
        for case in group.itertuples():
            tree = CostTreeClassifier(
                np.array(case.costs.split(), float).reshape(y.nunique(), -1)
                if case.costs
                else None,
                subsets=case.subsets == 1,
                confidence=case.confidence,
                min_cases=case.min_cases,
            )
            tree.fit(X[~is_test], y[~is_test], weights[~is_test] if case.weighted else None)
            agrees = tree.predict(X[is_test]) == np.array(list(case.predicted))
            cases.loc[case.Index, ["agreement", "our_leaves"]] = agrees.mean(), tree.n_leaves_
    return cases.drop(columns=["predicted"])


def test_matches_every_row_and_leaf_count_on_made_up_tables(made_up_cases):
    assert len(made_up_cases) == 224
    differing = made_up_cases.query("agreement < 1 or leaves != our_leaves")
    assert set(differing.index) <= KNOWN_TO_DIFFER, differing.to_string()


def test_the_made_up_cases_that_differ_stay_close(made_up_cases):
    assert made_up_cases["agreement"].min() >= 0.96
    assert (made_up_cases["leaves"] - made_up_cases["our_leaves"]).abs().max() <= 2


@pytest.fixture(scope="module")
def cases(reference_folder):
    cases = pd.read_csv(reference_folder / "c50/cases.csv")
    for name, group in cases.groupby("dataset"):
        X, _ = load_dataset(name)
        answers = pd.read_csv(reference_folder / f"c50/{name}.csv", dtype=str)
        is_test = answers["is_test"] == "1"
        for case in group.itertuples():
            y = answers["label" if case.labels == "clean" else "noisy_label"]
            tree = CostTreeClassifier({case.expensive_class: case.ratio}, subsets=case.subsets == 1)
            predicted = tree.fit(X[~is_test], y[~is_test]).predict(X[is_test])
            cases.loc[case.Index, "agreement"] = np.mean(predicted == answers[case.case][is_test])
            cases.loc[case.Index, "our_leaves"] = tree.n_leaves_
            cases.loc[case.Index, "unseen_classes"] = y.nunique() - len(tree.classes_)
    return cases


def test_matches_every_row_and_leaf_count(cases):
    assert cases["subsets"].value_counts().to_dict() == {0: 42, 1: 14}
    # C5.0 was told of all the file's classes, and their number enters the least size of a branch.
    differing = cases.query("agreement < 1 or (leaves != our_leaves and unseen_classes == 0)")
    assert differing.empty, differing.to_string()
