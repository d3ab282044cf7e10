import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit, softmax
from sklearn.exceptions import NotFittedError

from fastcs import CostBoostClassifier, CostForestClassifier, CostTreeClassifier
from fastcs.core.errors import InputError
from fastcs.export import explanations
from fastcs.learners import contributions
from tests.export.samples import chain_tree, mixed_table
from tests.plain import shapley as plain

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")


def booster(**parameters):
    return CostBoostClassifier(**{"n_estimators": 6, "random_state": 0} | parameters)


def forest(**parameters):
    return CostForestClassifier(**{"n_estimators": 3, "random_state": 0} | parameters)


any_learner = pytest.mark.parametrize("learner", [booster, forest, CostTreeClassifier])


def fitted(model, seed, n_classes, missing=0.15):
    X, y = mixed_table(300, seed, n_classes, missing)
    weights = np.random.default_rng(seed).gamma(2, size=len(y)) if seed % 2 else None
    return model.fit(X, y, weights), X


@pytest.mark.parametrize(("seed", "n_classes"), [(0, 2), (1, 2), (2, 3), (3, 4)])
def test_a_boosters_values_are_shapleys(seed, n_classes):
    model, X = fitted(booster(), seed, n_classes)
    score, step = (0, 1) if n_classes == 2 else (1, n_classes)
    games = [(tree, tree.value[:, 0], tree.size) for tree in model.trees_[score::step]]
    rows, offset = model._encode(X[:6]).values, model.ensemble_.base[score]
    wanted = [plain.sum_of_trees(games, row, offset) for row in rows]
    assert_allclose(model.explain(X[:6]), wanted, atol=1e-12)


@pytest.mark.parametrize(("seed", "n_classes"), [(0, 2), (1, 3)])
def test_a_forests_values_are_shapleys(seed, n_classes):
    model, X = fitted(forest(), seed, n_classes)
    games = [(t, t.value[:, 0] / t.value.sum(axis=1) / 3, t.size) for t in model.trees_]
    wanted = [plain.sum_of_trees(games, row) for row in model._encode(X[:4]).values]
    assert_allclose(model.explain(X[:4], "a"), wanted, atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_a_trees_values_are_shapleys(seed):
    method = ["c5", "instance_weight", "threshold", "none"][seed % 4]
    model = CostTreeClassifier({"a": 3}, cost_method=method, subsets=seed > 5, prune=seed < 3)
    model, X = fitted(model, seed, 2 + seed % 3)
    tree, nodes = model.tree_, model._annotated()
    game = tree, nodes.probabilities[:, 1], nodes.class_rows.sum(axis=1)

    def met(row):
        """The columns at which the row's missing values divide it."""
        reached = [
            node
            for node in np.flatnonzero(tree.column >= 0)
            if np.isnan(row[tree.column[node]])
            and plain.expected_output(tree, below[node], game[2], row, range(6))
        ]
        return set(tree.column[reached])

    below = np.eye(len(tree.size))
    for node in range(len(below))[::-1]:
        below[node] += below[tree.child_start[node] : tree.child_start[node + 1]].sum(axis=0)
    rows, answers = model._encode(X[:8]).values, model.predict_proba(X[:8])[:, 1]
    for row, answer, found in zip(rows, answers, model.explain(X[:8]).to_numpy(), strict=True):
        rest, columns = answer - plain.expected_output(*game, row, range(6)), met(row)

        def worth(known, row=row, rest=rest, columns=columns):
            return plain.expected_output(*game, row, known) + rest * (columns <= known)

        assert_allclose(found, plain.shapley_values(worth, 6), atol=1e-12)


def test_a_split_of_many_categories():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"shop": random.integers(0, 80, 4_000), "x": random.normal(size=4_000)})
    model = booster(categorical_features=["shop"]).fit(X, X["shop"] % 2 + X["x"] > 0.5)
    assert max(np.diff(tree.route_start).max() for tree in model.trees_) > 24
    games = [(tree, tree.value[:, 0], tree.size) for tree in model.trees_]
    rows = X[:20].assign(shop=[*range(19), 99])
    offset = model.ensemble_.base[0]
    wanted = [plain.sum_of_trees(games, row, offset) for row in model._encode(rows).values]
    assert_allclose(model.explain(rows), wanted, atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 4])
@any_learner
def test_each_row_sums_to_its_score(learner, n_classes):
    model, _ = fitted(learner(costs={"b": 4}), 1, n_classes)
    X, _ = mixed_table(700, 5, missing=0.4)
    sums = np.column_stack([model.explain(X, label).sum(axis=1) for label in model.classes_])
    wanted = model.predict_proba(X)
    if learner is booster:
        sums, wanted = (sums, logit(wanted)) if n_classes == 2 else (softmax(sums, axis=1), wanted)
    assert_allclose(sums, wanted, atol=1e-12)


@pytest.mark.parametrize("method", ["c5", "instance_weight"])
def test_the_base_is_the_mean_score_of_the_training_rows(method):
    model, X = fitted(CostTreeClassifier({"a": 3}, cost_method=method), 0, 2, missing=0)
    assert_allclose(model.explain(X)["base"], model.predict_proba(X)[:, 1].mean(), atol=1e-6)


@pytest.mark.parametrize(("depth", "n_columns"), [(3_000, 1), (300, 7), (300, 300)])
def test_deep_trees(depth, n_columns):
    model, random = chain_tree(depth, n_columns), np.random.default_rng(0)
    values = random.integers(0, depth + 2, (40, 1)) + np.zeros(n_columns)
    values[random.random(values.shape) < 0.05] = np.nan
    X = pd.DataFrame(values, columns=model.schema_.names)
    complete = X.dropna().index.union([0])
    assert_allclose(model.explain(X).sum(axis=1), model.predict_proba(X)[:, 1], atol=1e-11)
    X = X.loc[complete].fillna(depth)  # with nothing missing, no rest is shared out
    assert_allclose(model.explain(X).sum(axis=1), model.predict_proba(X)[:, 1], atol=1e-11)


@pytest.mark.parametrize("learner", [booster, forest])
def test_threads_and_parts_change_nothing(learner, monkeypatch):
    model, X = fitted(learner(), 0, 3)
    whole, named = model.explain(X), model.reasons(X)
    monkeypatch.setattr(contributions, "_CELLS_PER_PART", 1)
    monkeypatch.setattr(explanations, "_CELLS_AT_ONCE", 50)
    model.set_params(n_jobs=2)
    assert model.explain(X).equals(whole)
    assert model.reasons(X).equals(named)


@any_learner
def test_the_users_index_and_columns_are_kept(learner):
    X = pd.DataFrame({"base": np.arange(60.0), 7: 0.0, "base_": 1.0}, np.arange(60)[::-1] // 2)
    model = learner().fit(X, X["base"] > 29)
    later = X.assign(note="extra").iloc[:, ::-1]
    parts, named = model.explain(later), model.reasons(later, 4)
    assert parts.columns.tolist() == ["base", 7, "base_", "base__"]
    assert parts.index.equals(X.index)
    assert named.index.equals(X.index)
    assert (parts["base"].to_numpy() > 0).tolist() == [False] * 30 + [True] * 30
    assert not parts[[7, "base_"]].any(axis=None)
    assert named.to_numpy().tolist() == [["base", None, None, None]] * 60
    array = X.to_numpy()
    parts = learner().fit(array, X["base"] > 29).explain(array)
    assert parts.columns.tolist() == ["x0", "x1", "x2", "base"]


@pytest.mark.parametrize("label", [None, "a"])
@pytest.mark.parametrize("n_classes", [2, 3])
@any_learner
def test_reasons_are_the_strongest_pushes_towards_the_decision(learner, n_classes, label):
    model, X = fitted(learner(costs={"b": 2}), 0, n_classes)
    pushes = {name: model.explain(X, name).drop(columns="base") for name in model.classes_}
    found = model.reasons(X, top=4, label=label)
    assert found.columns.tolist() == ["reason_1", "reason_2", "reason_3", "reason_4"]
    assert len(set(model.predict(X))) > 1
    for row, decision in enumerate(model.predict(X)[:60]):
        own = pushes[label or decision].loc[row]
        assert found.loc[row].dropna().tolist() == own[own > 1e-12].nlargest(4).index.tolist()


@any_learner
def test_nothing_pushes_in_a_model_without_splits(learner):
    X = pd.DataFrame({"x": [1.0] * 20})
    model = learner().fit(X, [0, 1] * 10)
    assert model.reasons(X).isna().all(axis=None)
    assert not model.explain(X)["x"].any()
    assert model.explain(X[:0]).shape == (0, 2)
    assert model.reasons(X[:0]).shape == (0, 3)
    assert model.plot_explanation(X[:1]).axes


@any_learner
def test_mistakes_are_named(learner):
    with pytest.raises(NotFittedError):
        learner().explain([[1]])
    model, X = fitted(learner(), 0, 2)
    with pytest.raises(InputError, match="label is 'c', but the classes are 'a', 'b'"):
        model.explain(X, "c")
    with pytest.raises(InputError, match="top must be a whole number"):
        model.reasons(X, 0)
    with pytest.raises(InputError, match="explains one row"):
        model.plot_explanation(X)


def test_the_plot_steps_from_the_base_to_the_score():
    model, X = fitted(booster(n_estimators=30), 0, 2, missing=0)
    row = X[:1].assign(amount=np.nan)
    parts = model.explain(row, "a").iloc[0]
    axes = model.plot_explanation(row, "a", top=3).axes[0]
    names = [text.get_text() for text in axes.get_yticklabels()]
    strongest = parts.drop("base").abs().nlargest(3).index
    assert [name.split(" = ")[0] for name in names[1:5]] == [*strongest, "3 other columns"]
    assert axes.patches[0].get_x() == pytest.approx(parts["base"])
    assert axes.patches[-1].get_x() + axes.patches[-1].get_width() == pytest.approx(parts.sum())
    assert axes.get_xlabel() == "Log-odds of a"


INTERRUPTED = """
import signal
import numpy as np
import fastcs

random = np.random.default_rng(0)
X = random.normal(size=(400_000, 8))
model = fastcs.CostForestClassifier(n_estimators=30, n_jobs=2)
model.fit(X[:20_000], random.integers(0, 2, 20_000)).explain(X[:1])
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
try:
    model.explain(X)  # would take many minutes
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_ends_an_explanation_and_its_threads():
    program = [sys.executable, "-c", INTERRUPTED]
    done = subprocess.run(program, capture_output=True, text=True, timeout=150)
    assert (done.returncode, done.stdout.strip()) == (0, "interrupted"), done.stderr
