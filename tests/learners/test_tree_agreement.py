"""The tree against real C5.0's predictions."""

import numpy as np
import pandas as pd
import pytest

from fastcs import CostTreeClassifier, load_dataset

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")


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


def test_agrees_without_subsets(cases):
    agreement = cases.query("subsets == 0")["agreement"]
    assert len(agreement) == 42
    assert agreement.mean() >= 0.99
    assert (agreement >= 0.95).mean() >= 0.9


def test_agrees_with_subsets(cases):
    agreement = cases.query("subsets == 1")["agreement"]
    assert len(agreement) == 14
    assert agreement.mean() >= 0.97


def test_matches_every_row_and_leaf_count(cases):
    """Stricter than the promise above, so that the loss of any one small rule shows."""
    # C5.0 was told of all the file's classes, and their number enters the least size of a branch.
    differing = cases.query("agreement < 1 or (leaves != our_leaves and unseen_classes == 0)")
    assert differing.empty, differing.to_string()
