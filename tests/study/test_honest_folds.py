"""Copies of a row stay on one side of a split, and other people's learners get what they need."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from fastcs import CostTreeClassifier, Dataset, NoiseAwareClassifier, Study, read_table
from fastcs.core.errors import InputError
from tests.study.helpers import FITS, Probe, Stump, assert_same_figures, blobs

X, Y = blobs()
ROWS = np.arange(len(Y))


@pytest.fixture(scope="module")
def tosses(tmp_path_factory):
    """Rows with coin-toss labels, each written four times, in every form of data set."""
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("copies") / "tosses.csv"
    rows = pd.DataFrame(random.normal(size=(300, 4))).assign(y=random.choice(["a", "b"], 300))
    pd.concat([rows] * 4).to_csv(path, index=False)
    table = read_table(path, "y")
    forms = {"pair": (table.X, table.y), "table": table, "dataset": Dataset(table.X, table.y)}
    return forms | {"file": {"path": path, "target": "y"}}


@pytest.mark.parametrize("cv", [None, KFold(3, shuffle=True), ShuffleSplit(3, test_size=0.3)])
def test_copies_are_held_out_together(tosses, cv):
    def accuracy(**options):
        study = Study(tosses, {"nn": KNeighborsClassifier(1)}, cv=cv, repeats=1, **options)
        return study.run().summary()["accuracy"]

    assert accuracy().between(0.4, 0.6).all()
    assert (accuracy(group_copies=False) > 0.9).all()


def test_a_store_that_parted_copies_says_how_to_resume_it(tosses, tmp_path):
    Study({"d": tosses["pair"]}, repeats=1, group_copies=False).run(out=tmp_path)
    with pytest.raises(InputError, match="set group_copies=False"):
        Study({"d": tosses["pair"]}, repeats=1).run(out=tmp_path)


@pytest.mark.parametrize(("seed", "n_fits"), [(0, 3), (None, 12)])
def test_identical_repeats_are_fitted_once(seed, n_fits):
    FITS.clear()
    results = Study({"d": (X, Y)}, {"s": Stump(random_state=seed)}, cv=KFold(3), repeats=4).run()
    assert (len(FITS), len(results.folds)) == (n_fits, 12)
    assert results.folds["cost"].notna().all()


class OnlyCodes(GaussianNB):
    """As XGBoost does, it takes the labels 0, 1, … and no others."""

    def fit(self, X, y):
        if not np.array_equal(np.unique(y), np.arange(len(np.unique(y)))):
            raise ValueError("Invalid classes inferred from unique values of y.")
        return super().fit(X, y)


@pytest.mark.parametrize("labels", [("bad", "good"), (1, 2)])
@pytest.mark.parametrize("wrap", [lambda it: it, make_pipeline, NoiseAwareClassifier])
def test_a_learner_that_takes_only_codes_gets_them(wrap, labels):
    def run(learner):
        data = {"d": (X, np.where(Y == "bad", *labels))}
        return Study(data, {"it": wrap(learner)}, cost_ratios=5, repeats=1).run()

    assert_same_figures(run(OnlyCodes()), run(GaussianNB()))


def test_class_weights_by_label_still_work_and_a_real_error_stays():
    learners = {
        "plain": LogisticRegression(),
        "by label": LogisticRegression(class_weight={"bad": 50}),
    }
    plain, weighted = Study({"d": (X, Y)}, learners, repeats=1).run().summary()["miss_rate"]
    assert weighted < plain
    with pytest.warns(UserWarning, match="ValueError: invalid literal"):
        Study({"d": (X, Y)}, {"p": Probe(lambda X, y: int("x"))}, repeats=1).run()


@pytest.mark.parametrize("wrap", [lambda it: it, CalibratedClassifierCV, NoiseAwareClassifier])
def test_a_frozen_learner_gets_the_users_rows(wrap):
    shifted = 100 * X + 1000
    frozen = FrozenEstimator(GaussianNB().fit(shifted, Y))
    summary = Study({"d": (shifted, Y)}, {"it": wrap(frozen)}, repeats=1).run().summary()
    assert summary["accuracy"][0] > 0.85


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_searches_and_tuned_thresholds_work_with_groups(cv):
    learners = {
        "tuned": TunedThresholdClassifierCV(GaussianNB(), cv=cv, thresholds=5),
        "search": GridSearchCV(CostTreeClassifier(), {"min_cases": [2, 5]}, cv=cv),
    }
    with warnings.catch_warnings(action="error"):
        results = Study({"d": Dataset(X, Y, groups=ROWS // 5)}, learners, repeats=1).run()
    assert (results.summary()["accuracy"] > 0.8).all()
