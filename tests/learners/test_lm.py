import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from fastcs import LMClassifier, Study, add_label_noise, make_simulation, simulation_posterior
from fastcs.core.errors import InputError, SaturationWarning
from fastcs.data.simulation import expectation
from fastcs.learners import lm

pytestmark = pytest.mark.filterwarnings("error")

COSTS = np.array([[0.0, 2], [5, 0]])
PRESETS = ["LM", "LMR", "LMC", "LMRC"]
X, y = make_simulation(300, random_state=0)


def fitted(X=X, y=y, sample_weight=None, **parameters):
    return LMClassifier(random_state=0, **parameters).fit(X, y, sample_weight)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [LMClassifier(), LMClassifier.paper("LMRC")])
def test_estimator_checks(model):
    counts = {
        f"check_sample_weight_equivalence_on_{form}_data": "weights are relative, not counts"
        for form in ("dense", "sparse")
    }
    outcomes = check_estimator(model, expected_failed_checks=counts, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 50


@pytest.mark.parametrize(("level", "most"), [(0, 0.330), (0.2, 0.350), (0.3, 0.400)])
def test_cost_on_the_simulation(level, most):
    if level > 2 / 7:  # the break-even rate of these costs
        warnings.simplefilter("ignore", SaturationWarning)
    costs, rates = [], []
    for seed in range(25):
        X, y = make_simulation(1000, random_state=seed)
        model = fitted(X, add_label_noise(y, level, random_state=100 + seed), costs=COSTS)
        costs.append(expectation(model.predict, COSTS).cost)
        rates.append(1 - np.diag(model.noise_rates_))
    assert 0.306 < np.mean(costs) <= most
    assert np.mean(rates, axis=0) == pytest.approx([level, level], abs=0.06)


def test_only_an_estimate_past_the_break_even_rate_warns():
    X, y = make_simulation(2000, random_state=0)
    noisy = add_label_noise(y, 0.2, random_state=0)
    fitted(X, noisy, costs={1: 2})
    fitted(X, noisy, costs={1: 9}, noise_rates=[[0.8, 0.2], [0.2, 0.8]])
    with pytest.warns(SaturationWarning, match="truly 0 are labelled 1.*costs, 10.0%"):
        fitted(X, noisy, costs={1: 9})


def test_probabilities_are_those_of_the_true_classes():
    X, y = make_simulation(5000, random_state=1)
    true = np.where(y, "rare", "common")
    names = ["rare", "common"]
    rates = pd.DataFrame([[0.95, 0.05], [0.3, 0.7]], index=names, columns=names)
    noisy = add_label_noise(true, noise_rates=rates, random_state=0)
    given, estimated, blind = (fitted(X, noisy, noise_rates=r) for r in (rates, "auto", None))
    errors = [
        np.abs(model.predict_proba(X) - simulation_posterior(X)).mean()
        for model in (given, estimated, blind)
    ]
    assert max(errors[:2]) < 0.04 < 0.2 < errors[2]
    assert given.noise_rates_.loc["common", "rare"] == pytest.approx(0.3)
    assert estimated.noise_rates_.loc["common", "rare"] == pytest.approx(0.3, abs=0.03)
    assert (blind.noise_rates_.index.name, blind.noise_rates_.columns.name) == ("true", "observed")


def test_flips_among_many_classes_are_found():
    X, y = datasets.make_blobs(3000, centers=6 * np.eye(4), random_state=0)
    rates = 0.7 * np.eye(4) + 0.3 * np.roll(np.eye(4), 1, axis=1)
    model = fitted(X, add_label_noise(y, noise_rates=rates, random_state=0))
    np.testing.assert_allclose(model.noise_rates_, rates, atol=0.08)
    assert model.score(X, y) > 0.99


@pytest.mark.parametrize("alpha", ["auto", 5.0])
def test_no_flips_are_claimed_without_a_signal(alpha):
    for seed in range(5):
        random = np.random.default_rng(seed)
        model = fitted(random.normal(size=(400, 3)), random.random(400) < 0.3, alpha=alpha)
        assert (model.noise_rates_.to_numpy() == np.eye(2)).all()


@pytest.mark.parametrize("load", ["iris", "wine", "breast_cancer"])
@pytest.mark.parametrize("noise_rates", ["auto", None])
def test_small_clean_data_fits_well_and_quietly(load, noise_rates):
    model = LMClassifier(noise_rates=noise_rates, random_state=0)
    X, y = getattr(datasets, f"load_{load}")(return_X_y=True)
    assert cross_val_score(model, X, y, cv=3, error_score="raise").mean() > 0.95


def test_twenty_six_classes():
    X, y = datasets.make_blobs(780, n_features=6, centers=26, random_state=0)
    assert fitted(X[:520], y[:520], noise_rates=None).score(X[520:], y[520:]) > 0.97


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_learn_many_classes(preset):
    X, y = datasets.make_blobs(600, n_features=4, centers=5, cluster_std=2, random_state=0)
    model = LMClassifier.paper(preset, costs={0: 3}, random_state=0).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.9
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("preset", PRESETS)
def test_costs_act_once(preset):
    blind, priced = (
        LMClassifier.paper(preset, costs=costs, random_state=0).fit(X, y) for costs in (None, COSTS)
    )
    assert (priced.predict(X) == priced.predict_proba(X).argmax(axis=1)).all()
    assert priced._fit_uses_costs == ("C" in preset)
    assert (blind.predict_proba(X) != priced.predict_proba(X)).any() == ("C" in preset)


def test_costs_are_the_only_positional_parameter():
    assert (LMClassifier(COSTS, random_state=0).fit(X, y).cost_matrix_ == COSTS).all()
    with pytest.raises(TypeError, match="positional"):
        LMClassifier(COSTS, 5)


def test_the_papers_diagonal_of_ones_gives_the_same_learner():
    first, second = (
        LMClassifier.paper("LMRC", costs=costs, random_state=0).fit(X, y).predict_proba(X)
        for costs in (COSTS, COSTS + np.eye(2))
    )
    assert (first == second).all()


def test_the_class_weight_shifts_the_output_by_the_cost_ratio():
    labels = ["good"] * 70 + ["bad"] * 30
    model = LMClassifier.paper("LMC", costs={"bad": 5}, cost_weighting="class", random_state=0)
    output = model.fit(np.ones((100, 1)), labels).predict_proba([[1]])
    assert output[0, 0] == pytest.approx(150 / 220, abs=0.01)


@pytest.mark.parametrize("order", [["good", "bad"], ["bad", "good"]])
def test_costs_read_true_then_predicted_and_leave_probabilities_alone(order):
    costs = pd.DataFrame({"good": {"good": 0, "bad": 5}, "bad": {"good": 1, "bad": 0}})
    model = fitted(np.ones((100, 1)), ["good"] * 70 + ["bad"] * 30, costs=costs.loc[order, order])
    assert model.predict([[1]]).tolist() == ["bad"]
    assert model.predict_proba([[1]])[0] == pytest.approx([0.3, 0.7], abs=0.02)


@pytest.mark.parametrize("unit", [1e-6, 1.1, 1e6])
def test_units_of_costs_weights_and_columns_change_nothing(unit):
    twins, weights = X[:, [0, 0, 1]], np.random.default_rng(0).uniform(0.5, 2, len(y))
    expected = fitted(twins, y, weights, costs=COSTS).predict(twins)
    model = fitted(twins * unit, y, weights * unit, costs=COSTS * unit)
    assert (model.predict(twins * unit) == expected).all()


@pytest.mark.parametrize("loss", ["log", "squared"])
def test_row_weights_count(loss):
    model = fitted(np.ones((200, 1)), [0, 1] * 100, [1, 3] * 100, loss=loss)
    assert model.predict_proba([[1]])[0, 1] == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], [3, 7]])
def test_labels_come_back_as_given(labels):
    labels = np.array(labels)
    predicted = fitted(X, labels[y]).predict(X)
    assert predicted.tolist() == labels[fitted().predict(X)].tolist()
    assert type(predicted.tolist()[0]) is type(labels.tolist()[0])


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(X, columns=["a", "rate: p.a."])
    model = fitted(frame)
    assert (model.predict_proba(frame.iloc[:, ::-1]) == fitted().predict_proba(X)).all()
    with pytest.raises(InputError, match="'a'"):
        model.predict(frame[["rate: p.a."]])


def test_an_unseen_category_is_missing():
    model = fitted(pd.DataFrame({"c": ["red"] * 30 + ["blue"] * 10}), ["a"] * 30 + ["b"] * 10)
    later = pd.DataFrame({"c": ["red", "blue", "green", None]})
    assert model.predict(later)[:2].tolist() == ["a", "b"]
    unseen, missing = model.predict_proba(later)[2:]
    assert unseen.sum() == pytest.approx(1)
    assert (unseen == missing).all()


@pytest.mark.parametrize("values", [(20240100, 20240101), (0, 1e-9), (-1e308, 1e307)])
def test_close_or_huge_numbers_are_told_apart(values):
    column, labels = np.repeat(values, 20)[:, None], np.repeat([0, 1], 20)
    model = fitted(column, labels)
    assert model.score(column, labels) == 1
    assert np.isfinite(model.predict_proba([[1.7e308], [-1.7e308]])).all()


def test_nullable_dtypes_give_the_same_model():
    frame = pd.DataFrame({"x": X[:, 0], "c": np.where(X[:, 1] > 0, "it's", "x,y")})
    frame.loc[3, "x"] = np.nan
    nullable = frame.convert_dtypes().astype({"c": "category"})
    model = fitted(nullable, pd.Series(y).convert_dtypes())
    assert (model.predict_proba(nullable) == fitted(frame).predict_proba(frame)).all()


def test_empty_and_constant_columns_get_no_weights():
    frame = pd.DataFrame(X).assign(empty=np.nan, constant=3.0, text="same")
    later = frame.assign(empty=1.0, constant=-50.0, text="other")
    with (
        pytest.warns(UserWarning, match="'text' were not seen"),
        pytest.warns(UserWarning, match="'text' has no known value"),
    ):
        assert (fitted(frame).predict_proba(later) == fitted().predict_proba(X)).all()
    frame["once"] = [1.0] + [np.nan] * (len(X) - 1)
    assert cross_val_score(LMClassifier(random_state=0), frame, y).mean() > 0.85


def test_that_a_number_is_missing_can_decide_the_class():
    column = np.where(y, np.nan, X[:, 0])[:, None]
    assert fitted(column).score(column, y) == 1


def test_an_identifier_is_left_out_with_a_warning():
    X, y = make_simulation(3000, random_state=0)
    frame = pd.DataFrame(X).assign(customer=[f"c{i}" for i in range(len(X))])
    with pytest.warns(UserWarning, match="'customer' are too rare"):
        model = fitted(frame, y)
    assert (model.predict_proba(frame) == fitted(X, y).predict_proba(X)).all()


def test_common_categories_among_thousands_are_learned():
    towns = [f"town {i % 6}" for i in range(3000)] + [f"village {i}" for i in range(2000)]
    labels = [town in ("town 1", "town 4") for town in towns]
    frame = pd.DataFrame({"place": towns})
    model = fitted(frame, labels)
    assert model.network_.hidden.shape == (10, 6 + 1)
    assert model.score(frame, labels) == 1


def test_a_class_without_rows_has_probability_zero():
    weights = np.arange(len(y)) > 0
    model = fitted(X, np.where(weights, 2 * y, 1), weights)
    probabilities = model.predict_proba(X)
    assert (probabilities[:, [0, 2]] == fitted(X[1:], y[1:]).predict_proba(X)).all()
    assert not probabilities[:, 1].any()
    assert fitted(X, y, y).predict(X).all()


def test_a_study_whose_folds_lack_a_class():
    data = {"tiny": (np.arange(41.0)[:, None], ["a"] * 20 + ["b"] * 20 + ["c"])}
    learners = {"default": LMClassifier(), "LMRC": LMClassifier.paper("LMRC")}
    with pytest.warns(UserWarning, match="'c'"):
        results = Study(data, learners, costs={"c": 100}, folds=5, repeats=1).run(progress=False)
    assert results.folds["error"].isna().all()
    assert results.summary()["cost"].between(100 / 45, 100 / 40 + 0.2).all()


@pytest.mark.parametrize("loss", ["log", "squared"])
def test_the_seed_alone_decides_the_model(loss):
    X, y = datasets.load_breast_cancer(return_X_y=True)

    def probabilities(seed):
        model = LMClassifier(hidden=4, loss=loss, random_state=seed).fit(X, y)
        return pickle.loads(pickle.dumps(model)).predict_proba(X).tobytes()

    with threadpool_limits(1):
        expected = probabilities(0)
    with threadpool_limits(4), ThreadPoolExecutor(3) as pool:
        assert [found == expected for found in pool.map(probabilities, [0, 0, 1])] == [1, 1, 0]


def test_a_row_is_predicted_alike_in_any_company(monkeypatch):
    model = fitted()
    together = model.predict_proba(X)
    monkeypatch.setattr(lm, "_PREDICTION_ROWS", 7)
    assert (model.predict_proba(X[::-1])[::-1] == together).all()


def test_stopping_early_warns_and_steps_are_counted():
    with pytest.warns(ConvergenceWarning, match="max_iter=5"):
        once, twice = fitted(max_iter=5, noise_rates=None), fitted(max_iter=5)
    assert (once.n_iter_, twice.n_iter_, twice.converged_) == (5, 10, False)
    assert fitted(loss="squared", max_iter=5).n_iter_ == 5  # there it is the regulariser


def test_a_large_network_warns_and_a_huge_one_is_refused(monkeypatch):
    with pytest.raises(InputError, match=r"4,000,000,001 weights .* 5,000.*fewer hidden units"):
        fitted(hidden=10**9)
    monkeypatch.setattr(lm, "SLOW_LM_WEIGHTS", 40)
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted(pd.DataFrame({"x": X[:, 0], "shop": list("abc") * 100}))
    assert "3 of them for the column 'shop'" in str(caught[0].message)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"hidden": (10, 5)}, "hidden must be a whole number"),
        ({"max_iter": 0}, "max_iter"),
        ({"loss": "hinge"}, "loss must be one of"),
        ({"alpha": -1}, "alpha"),
        ({"alpha": "best"}, "alpha"),
        ({"noise_rates": "guess"}, "noise_rates must be 'auto'"),
        ({"noise_rates": 0.2}, "square matrix"),
        ({"noise_rates": [[0.5, 0.5], [0.5, 0.5]]}, "not invertible"),
        ({"robust": True}, "need loss='squared'"),
        ({"cost_weighting": "class"}, "need loss='squared'"),
        ({"loss": "squared", "alpha": 1}, "needs loss='log'"),
        ({"loss": "squared", "noise_rates": np.eye(2)}, "needs loss='log'"),
        ({"loss": "squared", "cost_weighting": "class", "costs": [[-3, -1], [1, 0]]}, "negative"),
    ],
)
def test_a_bad_parameter_is_named(parameters, cause):
    with pytest.raises(InputError, match=cause):
        fitted(**parameters)


def test_noise_rates_need_a_fit():
    with pytest.raises(NotFittedError):
        _ = LMClassifier().noise_rates_


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(InputError, match="'LM', 'LMR', 'LMC', 'LMRC'"):
        LMClassifier.paper("LMX")
