import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from fastcs import add_label_noise, average_cost, cost_scorer
from fastcs.core.errors import InputError

Y = np.repeat(["good", "bad"], [70, 30])
ALL_BAD, ALL_GOOD = np.full(100, "bad"), np.full(100, "good")
FRAME = pd.DataFrame([[0, 1], [5, 0]], ["good", "bad"], ["good", "bad"])


@pytest.mark.parametrize(
    "costs", [{"bad": 5}, {("bad", "good"): 5}, FRAME, FRAME.iloc[::-1], [[0, 5], [1, 0]]]
)
def test_costs_read_true_then_predicted(costs):
    assert average_cost(Y, ALL_BAD, costs) == pytest.approx(0.7)
    assert average_cost(Y, ALL_GOOD, costs) == pytest.approx(1.5)


def test_labels_give_the_order_of_an_array():
    assert average_cost(Y, ALL_GOOD, FRAME.to_numpy(), ["good", "bad"]) == pytest.approx(1.5)


def test_diagonal_and_weights_count():
    costs, weights = [[-2, 5], [1, 0]], [3e6, 1e6]
    assert average_cost([0, 1], [0, 0], costs, sample_weight=weights) == pytest.approx(-1.25)


@pytest.mark.filterwarnings("error")
def test_rows_may_lack_a_class_of_the_costs():
    assert average_cost(["good"], ["good"], {"bad": 5}) == 0
    assert average_cost(["a"], ["b"], {"a": 2, "c": 5}) == 2
    assert average_cost([0], [2], 3 - 3 * np.eye(3), labels=[0, 1, 2]) == 3


def test_a_label_that_may_be_a_slip_is_pointed_out():
    with pytest.warns(UserWarning, match="names 'default', but the labels are 'bad', 'good'"):
        average_cost(Y, ALL_BAD, {"default": 5})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"costs": {"Bad": 5}}, "names 'Bad', but the labels are 'bad', 'good'"),
        ({"costs": {1: 5}}, "names 1, but"),
        ({"costs": np.ones((3, 3))}, "shape"),
        ({"y_pred": ALL_BAD[:5]}, "100 labels and y_pred 5"),
        ({"y_pred": np.zeros(100, int)}, "several types"),
        ({"labels": ["bad", "ugly"]}, "y_true holds 'good'"),
        ({"labels": ["bad", "good", "bad"]}, "twice"),
        ({"noise_rates": [[0.5, 0.5], [0.5, 0.5]]}, "not invertible"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        average_cost(**{"y_true": Y, "y_pred": ALL_BAD, "costs": None} | arguments)


def test_the_corrected_cost_is_unbiased_and_the_plain_one_is_not():
    random = np.random.default_rng(0)
    true = random.choice(3, 500, p=[0.7, 0.2, 0.1])
    predicted = np.where(random.random(500) < 0.8, true, random.choice(3, 500))
    costs = [[0, 1, 2], [4, -1, 1], [10, 3, 0]]
    rates = [[0.75, 0.05, 0.2], [0.1, 0.9, 0], [0.3, 0.1, 0.6]]
    samples = [add_label_noise(true, noise_rates=rates, random_state=random) for _ in range(300)]
    corrected = [average_cost(y, predicted, costs, noise_rates=rates) for y in samples]
    error, truth = np.std(corrected) / np.sqrt(300), average_cost(true, predicted, costs)
    assert abs(np.mean(corrected) - truth) < 3 * error
    assert average_cost(samples[0], predicted, costs) > truth + 30 * error


def test_the_correction_restores_the_order_of_learners():
    true, rates = (np.arange(20_000) < 1_000).astype(int), [[0.8, 0.2], [0.2, 0.8]]
    observed = add_label_noise(true, noise_rates=rates, random_state=0)
    rivals = true, np.ones_like(true)
    perfect, collapsed = (average_cost(observed, p, {1: 10}) for p in rivals)
    assert collapsed < perfect
    perfect, collapsed = (average_cost(observed, p, {1: 10}, noise_rates=rates) for p in rivals)
    assert (perfect, collapsed) == pytest.approx((0, 0.95), abs=0.1)


def test_a_search_finds_the_cheaper_answer():
    scorer = pickle.loads(pickle.dumps(cost_scorer({"bad": 5})))
    grid = {"constant": ["good", "bad"]}
    search = GridSearchCV(DummyClassifier(strategy="constant"), grid, scoring=scorer)
    assert search.fit(np.zeros((100, 1)), Y).best_params_ == {"constant": "bad"}
    assert search.best_score_ == pytest.approx(-0.7)


def test_a_search_scores_with_the_weights_that_it_is_given():
    pytest.importorskip("sklearn", "1.7", reason="older searches pass no weights to a scorer")
    grid, scorer = {"constant": ["good", "bad"]}, cost_scorer({"bad": 5})
    search = GridSearchCV(DummyClassifier(strategy="constant"), grid, scoring=scorer)
    search.fit(np.zeros((100, 1)), Y, sample_weight=np.where(Y == "good", 10, 1))
    assert search.best_params_ == {"constant": "good"}


def test_the_scorer_takes_an_array_on_folds_of_one_class_and_noise_rates():
    X, model = np.zeros((100, 1)), DummyClassifier()
    scores = cross_val_score(model, X, Y, cv=KFold(10), scoring=cost_scorer([[0, 5], [1, 0]]))
    assert scores.tolist() == [0] * 7 + [-5] * 3
    scorer = cost_scorer({"bad": 5}, noise_rates=[[1, 0], [0.125, 0.875]])
    assert scorer(model.fit(X, Y), X, Y) == pytest.approx(-5 * 0.2)
