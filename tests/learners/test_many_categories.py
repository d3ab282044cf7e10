"""A text column with many levels must cost nothing if it is random, and be used if it is not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from fastcs import CostForestClassifier, CostTreeClassifier, LMClassifier, NoiseAwareClassifier

pytestmark = pytest.mark.filterwarnings("ignore:Most values")

LEARNERS = [
    CostForestClassifier(random_state=0),
    CostTreeClassifier(),
    LMClassifier(hidden=2, random_state=0),
    NoiseAwareClassifier(random_state=0),
]
random = np.random.default_rng(7)
NUMBERS = pd.DataFrame(random.normal(size=(6000, 3)), columns=list("abc"))


def error(learner, X, y):
    return 1 - clone(learner).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])


def with_code(n_levels):
    codes = np.random.default_rng(n_levels).integers(n_levels, size=len(NUMBERS))
    return NUMBERS.assign(code=[f"c{code}" for code in codes]), codes


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
def test_a_random_code_costs_under_two_points(learner):
    y = NUMBERS.sum(axis=1) > 0
    without = error(learner, NUMBERS, y)
    for n_levels in (200, 2000, 20_000):
        assert error(learner, with_code(n_levels)[0], y) < without + 0.02


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("n_levels", [100, 400])
def test_the_forest_learns_a_code_that_settles_the_class(n_levels, n_classes):
    X, codes = with_code(n_levels)
    assert error(LEARNERS[0], X, codes % n_classes) < 0.05


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
def test_a_code_that_tells_a_part_is_used(learner):
    X, codes = with_code(100)
    y = X["a"] + 3 * (codes % 3 - 1) > 0
    assert error(learner, X, y) < 0.5 * error(learner, NUMBERS, y)
