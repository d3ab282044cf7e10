import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import cost_matrix
from fastcs.core.decisions import cheapest_decision
from fastcs.core.errors import InputError

CLASSES = np.array(["bad", "good"], dtype=object)


@pytest.mark.parametrize(
    "costs",
    [
        {"bad": 5},
        {("bad", "good"): 5},
        {("bad", "good"): 5, "bad": 9},
        pd.Series({"bad": 5}),
        [[0, 5], [1, 0]],
        pd.DataFrame([[1, 0], [0, 5]], index=["good", "bad"], columns=["bad", "good"]),
    ],
)
def test_every_form_gives_true_by_predicted(costs):
    assert cost_matrix(costs, CLASSES).tolist() == [[0, 5], [1, 0]]


@pytest.mark.parametrize(
    ("costs", "cause"),
    [
        ({"bad": -1}, "predicting 'good' for a row that is truly 'bad' is -1.*below"),
        ([[2, 1], [1, 0]], "below that of the right answer"),
        ({"bad": np.nan}, "finite"),
        ({"good": np.inf}, "finite"),
        (np.ones((3, 3)), r"shape \(3, 3\)"),
        ([[0, 1], [1]], "equal length"),
        ({"Bad": 5}, "names 'Bad', but the labels are 'bad', 'good'"),
        ({"bad": "five"}, "numbers"),
        ({("bad", "good", "bad"): 5}, "Write label: cost"),
        (pd.DataFrame([[0, 5]], index=["bad"], columns=CLASSES), "no row for the class 'good'"),
    ],
)
def test_a_wrong_cost_is_named(costs, cause):
    with pytest.raises(InputError, match=cause):
        cost_matrix(costs, CLASSES)


def test_a_label_that_does_not_occur_beside_one_that_does_is_a_warning():
    with pytest.warns(UserWarning, match="names 'ugly'"):
        assert cost_matrix({"bad": 5, "ugly": 2}, CLASSES)[0, 1] == 5


@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([1e-9, 1, 1e9]))
def test_the_decision_is_the_cheapest_in_any_unit_and_with_any_diagonal(seed, n_classes, unit):
    random = np.random.default_rng(seed)
    costs = random.uniform(1, 9, (n_classes, n_classes)) * (1 - np.eye(n_classes))
    probabilities = random.dirichlet(np.ones(n_classes), 20)
    shifted = unit * (costs + random.normal(size=(n_classes, 1)))
    np.testing.assert_array_equal(
        cheapest_decision(probabilities, CostTable(np.arange(n_classes), shifted)),
        (probabilities @ costs).argmin(1),
    )
