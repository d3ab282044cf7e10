"""What the booster promises beyond test_contract.py."""

import pickle
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss

import fastcs
from fastcs import CostBoostClassifier
from fastcs.core.cost_table import CostTable
from fastcs.core.errors import InputError
from fastcs.data.encoded import EncodedTable
from fastcs.data.folds import held_out_folds
from fastcs.data.schema import learn_schema
from fastcs.learners import boost_training
from fastcs.learners.boost_training import Trainer
from fastcs.learners.progress import watching

pytestmark = pytest.mark.filterwarnings("error", "ignore:Most values of column")


def booster(**parameters):
    return CostBoostClassifier(**{"random_state": 0} | parameters)


def loans(n_rows, n_classes=2, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 2)), columns=["debt", "income"])
    X["region"] = random.choice(list("abcde"), n_rows)
    X["owner"] = random.random(n_rows) < 0.5
    X["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        random.integers(999, size=n_rows), "D"
    )
    risk = X["debt"] * np.where(X["region"] == "a", -1, 1) + np.sin(3 * X["income"]) - X["income"]
    risk += random.normal(size=n_rows) + (X["opened"].dt.year == 2021) - X["owner"]
    X = X.mask((random.random(X.shape) < 0.1) & (X.columns != "owner"))
    return X, pd.qcut(risk, n_classes, labels=False).to_numpy()


def test_rows_of_weight_zero_move_no_bin_fold_or_group():
    X, y = loans(600)
    kept, groups = np.arange(600) % 3 > 0, np.arange(600) // 4
    X.loc[~kept, "debt"] *= 100
    weighted = booster(max_bins=8).fit(X, y, kept * 7.0, groups)
    dropped = booster(max_bins=8).fit(X[kept], y[kept], groups=groups[kept])
    np.testing.assert_array_equal(weighted.predict_proba(X), dropped.predict_proba(X))
    np.testing.assert_array_equal(weighted.oof_proba_, dropped.oof_proba_)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_rare_values_of_a_mostly_constant_column_are_learned(offset):
    rare = np.random.default_rng(0).uniform(-100, 100, 400)
    values = np.concatenate([np.zeros(39_600), rare])
    y = (values != 0) & (values // 25 % 2 == 0)
    X = (values + offset)[:, None]
    wrong = booster(n_estimators=60).fit(X, y).predict(X) != y
    assert not wrong[:39_600].any()
    assert wrong.sum() <= 8


@pytest.mark.parametrize("n_levels", [31, 32, 63, 64, 255, 256, 300])
def test_every_level_is_told_apart_whatever_their_order(n_levels):
    random = np.random.default_rng(n_levels)
    levels = np.array([f"level {i}" for i in range(n_levels)])
    codes = np.repeat(np.arange(n_levels), 8)
    y, answers = (random.random(n_levels) < 0.4)[codes], []
    for order in (levels, random.permutation(levels)):
        X = pd.DataFrame({"c": pd.Categorical(levels[codes], order)})
        model = booster(max_bins=16).fit(X, y)
        assert model.score(X, y) == 1
        answers.append(model.predict_proba(X))
    np.testing.assert_array_equal(*answers)


def test_the_order_of_levels_changes_nothing_on_noisy_labels_either():
    X, y = loans(500, 3)
    reordered = X.assign(region=pd.Categorical(X["region"], list("dzaecb")))
    np.testing.assert_array_equal(*(booster().fit(T, y).predict_proba(T) for T in (X, reordered)))


@pytest.mark.parametrize("n_codes", [200, 2_000])
@pytest.mark.parametrize("n_estimators", ["auto", 100])
def test_a_random_code_is_not_learned_by_heart(n_codes, n_estimators):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(6_000, 3)), columns=list("abc"))
    y = X.sum(axis=1) > 0
    coded = X.assign(code=random.integers(n_codes, size=6_000).astype(str))
    model = booster(n_estimators=n_estimators, learning_rate=0.2)
    without, with_code = (
        model.fit(T[:2_000], y[:2_000]).score(T[2_000:], y[2_000:]) for T in (X, coded)
    )
    assert with_code > without - 0.01 > 0.93


@pytest.mark.parametrize("base_score", [0, -3])
def test_nor_is_it_where_labels_are_noisy_and_a_node_has_a_row_or_two_of_each(base_score):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(30_000, 3)), columns=list("abc"))
    y = base_score + X.sum(axis=1) > random.logistic(size=30_000)
    X["code"] = random.integers(3_000, size=30_000).astype(str)
    model = booster(n_estimators=30, max_features=None).fit(X, y)
    assert model.feature_importances_[3] < 0.02


def test_missing_values_and_infinities_are_values_of_their_own():
    X = np.tile([-np.inf, 1, 2, np.inf, np.nan], 30)[:, None]
    y = np.tile(list("abbcd"), 30)
    rows = np.array([[-np.inf], [-1e300], [1e300], [np.inf], [np.nan]])
    assert booster().fit(X, y).predict(rows).tolist() == list("abbcd")
    finite = ~np.isinf(X[:, 0])
    assert booster().fit(X[finite], y[finite]).predict(rows).tolist() == list("bbbbd")


@pytest.mark.parametrize("parameters", [{}, {"n_estimators": 60, "max_leaves": 70, "l2": 0}])
def test_monotone_columns_never_go_the_wrong_way(parameters):
    X, y = loans(1_500)
    model = booster(monotone={"debt": 1, 1: -1, "owner": -1}, **parameters).fit(X, y)
    fine = [-np.inf, *np.linspace(-4, 4, 300), np.inf]
    for name, grid in {"debt": fine, "income": fine[::-1], "owner": [True, False]}.items():
        rows = X.iloc[np.repeat(np.arange(200), len(grid))].assign(**{name: grid * 200})
        risk = model.predict_proba(rows)[:, 1].reshape(200, -1)
        assert (np.diff(risk) >= 0).all()
        assert np.mean(risk[:, -1] - risk[:, 0]) > 0.1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_of_one_row_fits(n_classes):
    X, y = loans(120, n_classes - 1)
    y = np.append(y[1:], 9)
    model = booster().fit(X, y)
    for shares in (model.oof_proba_, model.predict_proba(X)):
        assert shares.shape == (120, n_classes)
        np.testing.assert_allclose(shares.sum(axis=1), 1)
        assert 0 < shares[:, -1].mean() < 0.05


@pytest.mark.parametrize("n_classes", [1, 2, 3])
def test_a_saved_or_pickled_model_is_the_same(n_classes, tmp_path):
    X, y = loans(400, n_classes)
    model = booster(monotone={"debt": 1, 1: -1} if n_classes == 2 else None).fit(X, y)
    expected = model.predict_proba(X)
    fastcs.save(model, tmp_path / "model")
    for other in (fastcs.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.predict_proba(X), expected)
        assert other.get_params() == model.get_params()
        for name in ("n_estimators_", "oof_proba_", "feature_importances_", "trees_"):
            np.testing.assert_equal(getattr(other, name), getattr(model, name))


def test_held_out_probabilities_are_as_good_as_those_of_new_rows():
    X, y = loans(6_000)
    model = booster().fit(X[:2_000], y[:2_000])
    new = log_loss(y[2_000:], model.predict_proba(X[2_000:]))
    assert log_loss(y[:2_000], model.oof_proba_) == pytest.approx(new, abs=0.03)
    assert log_loss(y[:2_000], model.predict_proba(X[:2_000])) < new - 0.03
    assert model.feature_importances_.argsort()[-2:].tolist() in ([0, 1], [1, 0])
    assert not hasattr(model.set_params(n_estimators=7).fit(X, y), "oof_proba_")
    assert model.n_estimators_ == len(model.trees_) == 7


def test_a_customer_is_held_out_whole():
    random = np.random.default_rng(0)
    customer = np.repeat(np.arange(100), 10)
    X, y = random.normal(size=(100, 4))[customer], random.integers(2, size=100)[customer]
    assert log_loss(y, booster().fit(X, y).oof_proba_) > 0.6  # copies need no groups
    X = X + random.normal(scale=1e-3, size=X.shape)
    assert log_loss(y, booster().fit(X, y).oof_proba_) < 0.2
    grouped = booster().fit(X, y, groups=[f"customer {i}" for i in customer])
    assert log_loss(y, grouped.oof_proba_) > 0.6


@settings(max_examples=50, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), n_groups=st.integers(1, 60), n_folds=st.integers(2, 5))
def test_folds_keep_groups_whole_and_spread_a_rare_class(seed, n_groups, n_folds):
    random = np.random.default_rng(seed)
    groups, labels = random.integers(n_groups, size=200) * 3, random.permutation(200) < 6
    folds = held_out_folds(labels.astype(np.int32), groups, n_folds, random)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(n_folds, len(set(groups)))))
    assert len(set(folds[labels])) == min(n_folds, len(set(groups[labels])))


def test_threads_change_nothing():
    X, y = loans(500, 3)
    one, three = (booster(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    many = pd.concat([X] * 150)
    np.testing.assert_array_equal(one.predict_proba(many), three.predict_proba(many))
    np.testing.assert_array_equal(one.oof_proba_, three.oof_proba_)


def test_a_part_of_an_encoded_table_gives_the_model_of_its_rows_alone():
    X, y = loans(900)
    rows, labels = np.random.default_rng(0).permutation(900)[:500], y.astype(np.int32)
    table = EncodedTable(*learn_schema(X), np.arange(900, dtype=np.int32) // 3)
    part = booster(max_bins=20)._fit_encoded(
        table.take(rows), labels[rows], np.arange(2), CostTable(np.arange(2), 1 - np.eye(2))
    )
    alone = booster(max_bins=20).fit(X.iloc[rows], y[rows], groups=rows // 3)
    np.testing.assert_array_equal(part.predict_proba(X), alone.predict_proba(X))
    np.testing.assert_array_equal(
        part._probabilities(table.take(rows[:5])), alone.predict_proba(X.iloc[rows[:5]])
    )


def test_one_fit_serves_all_costs_of_a_study(monkeypatch):
    fits, train = [], Trainer.train
    monkeypatch.setattr(Trainer, "train", lambda *given: fits.append(1) or train(*given))
    learners = {"boost": booster(n_estimators=20)}
    study = fastcs.Study(["wdbc"], learners, cost_ratios=[1, 5, 20], folds=3, repeats=1)
    folds = study.run().folds
    assert (len(fits), len(folds)) == (3, 9)
    assert folds["accuracy"].min() > 0.3


def test_a_study_bins_a_fold_once_from_the_shared_sort(monkeypatch):
    sorts, bin_table = [], boost_training.bin_table
    monkeypatch.setattr(
        boost_training, "bin_table", lambda *given: sorts.append(given[4]) or bin_table(*given)
    )
    learners = {"boost": booster(n_estimators=2)}
    fastcs.Study(["wdbc"], learners, noise_levels=[0, 0.2], folds=3, repeats=1).run(n_jobs=1)
    assert len(sorts) == 3
    assert sorts[0] is sorts[1] is sorts[2] is not None


def test_a_watcher_hears_of_each_stage():
    heard = []
    with watching(lambda *news: heard.append(news)):
        booster().fit(*loans(300))
    assert heard[0] == ("Choosing the rounds", 1, None)
    assert heard[-1][0] == "Boosting"
    assert heard[-1][1] == heard[-1][2]
    count = len(heard)
    booster(n_estimators=2).fit(*loans(300))
    assert len(heard) == count


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize(("n_estimators", "n_jobs"), [(100_000, 1), (100_000, 2), ("auto", 2)])
def test_ctrl_c_stops_every_thread(n_estimators, n_jobs):
    X = np.random.default_rng(0).random((400_000, 10), np.float32).round(1)
    y, threads = X[:, 0] > X[:, 1], threading.active_count()
    model = booster(n_estimators=1, learning_rate=1e-3).fit(X[:99], y[:99])
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.7)
    start = time.process_time()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_estimators=n_estimators, n_jobs=n_jobs).fit(X, y)
    signal.signal(signal.SIGALRM, handler)
    assert time.process_time() - start < 2.7 * n_jobs
    assert threading.active_count() == threads


@pytest.mark.parametrize(
    ("parameters", "groups", "cause"),
    [
        ({"n_estimators": "best"}, None, "n_estimators"),
        ({"n_estimators": 0}, None, "n_estimators"),
        ({"learning_rate": 0}, None, "learning_rate"),
        ({"max_leaves": 1}, None, "max_leaves"),
        ({"max_bins": 256}, None, "max_bins"),
        ({"l2": -1}, None, "l2"),
        ({"monotone": [1, 0, 0]}, None, "monotone must be a dict"),
        ({"monotone": {"debt": "up"}}, None, r"monotone\['debt'\]"),
        ({"monotone": {"dept": 1}}, None, "names 'dept', but X has 'debt'"),
        ({"monotone": {"region": 1}}, None, "'region', whose categories have no order"),
        ({"monotone": {"debt": 1}}, None, "two classes, but y has 3"),
        ({}, [1] * 60, "All rows are in one group"),
        ({}, [1, 2], "60 rows, but groups has 2"),
        ({}, [None, *range(59)], "groups has a missing value at position 0"),
        ({}, np.ones((60, 2)), "one value for each row"),
    ],
)
def test_a_mistake_is_named(parameters, groups, cause):
    with pytest.raises(InputError, match=cause):
        booster(**parameters).fit(*loans(60, 3), groups=groups)
