"""Training sizes, splitters, a data set's own costs, ``Learner`` and ``grid``."""

import runpy
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as selection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fastcs import CostTreeClassifier, Dataset, Learner, Study, grid, load_results
from fastcs.core.errors import InputError
from tests.study.helpers import FITS, Probe, Stump, assert_same_figures, blobs, small_study

X, Y = blobs()


def run(learners=None, data=(X, Y), **options):
    FITS.clear()
    study = Study({"d": data}, learners or {"it": Stump()}, **{"repeats": 1} | options)
    return study.run(n_jobs=1)


def test_training_sizes_are_nested_and_stratified_and_share_their_flips():
    results = run(train_sizes=[0.1, 20, 1], noise_levels=0.3)
    small, middle, whole = (dict(zip(*fit, strict=True)) for fit in FITS[:3])
    assert [(len(rows), sum(Y[[*rows]] == "bad")) for rows in (small, middle)] == [(8, 2), (20, 5)]
    assert small.items() <= middle.items() <= whole.items()
    assert results.summary()["train_size"].tolist() == [0.1, 20, 1]
    largest = results.folds.query("train_size == 1").drop(columns="train_size")
    assert_same_figures(largest, run(noise_levels=0.3))


def test_sizes_are_added_to_a_stored_study(tmp_path):
    small_study().run(out=tmp_path)
    FITS.clear()
    small_study(train_sizes=[0.5, 1]).run(out=tmp_path)
    assert max(len(rows) for rows, _ in FITS) == 40
    assert_same_figures(load_results(tmp_path), small_study(train_sizes=[0.5, 1]).run())


@pytest.mark.parametrize(
    "cv",
    [
        selection.KFold(4),
        selection.ShuffleSplit(2, train_size=30, test_size=0.2, random_state=1),
        selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        selection.LeaveOneGroupOut(),
        selection.PredefinedSplit(np.arange(120) % 3 - 1),
    ],
)
def test_a_splitters_folds_are_used_as_they_are(cv):
    groups = np.arange(120) // 30 if isinstance(cv, selection.LeaveOneGroupOut) else None
    results = run(data=Dataset(X, Y, groups=groups), cv=cv, keep_predictions=True)
    train, test = zip(*(map(sorted, pair) for pair in cv.split(X, Y, groups)), strict=True)
    assert [rows.tolist() for rows, _ in FITS] == list(train)
    assert results.predictions.groupby("fold")["row"].agg(list).tolist() == list(test)
    assert results.description.datasets["d"].has_fixed_folds


def test_an_unseeded_splitter_shuffles_anew_in_each_repeat_and_alike_in_each_run():
    results = run(cv=selection.KFold(2, shuffle=True), repeats=2)
    assert len({rows.tobytes() for rows, _ in FITS}) == 4
    assert not results.description.datasets["d"].has_fixed_folds
    assert_same_figures(run(cv=selection.KFold(2, shuffle=True), repeats=2), results)
    assert_same_figures(run(cv=4), run(folds=4))


def test_a_split_of_a_time_series_follows_the_data_sets_time():
    run(data=Dataset(X, Y, time=-X.index), cv=selection.TimeSeriesSplit(2))
    assert [rows.tolist() for rows, _ in FITS] == [[*range(80, 120)], [*range(40, 120)]]


def test_a_data_sets_own_costs_replace_the_studys(tmp_path):
    own = {"bank": {"bad": 7}}
    data = {"own": Dataset(X, Y, costs=own), "other": (X, Y)}
    results = Study(data, cost_ratios=[2, 5], repeats=1).run(out=tmp_path)
    cells = results.summary()
    assert cells["costs"].tolist() == ["bank", "r=2", "r=5"]
    assert cells["cost_ratio"].fillna(0).tolist() == [0, 2, 5]
    assert_same_figures(results.folds[:3], Study({"own": (X, Y)}, costs=own, repeats=1).run())
    assert_same_figures(load_results(tmp_path), results)
    with pytest.warns(UserWarning, match="the study's are not used"):
        Study({"own": data["own"]}, cost_ratios=[2])


def test_a_learners_own_costs_are_kept_on_request_and_not_replaced_in_silence():
    tree = CostTreeClassifier({"bad": 50})
    with pytest.warns(UserWarning, match=r"'it' has costs of its own.*costs=\"own\""):
        replaced = run({"it": make_pipeline(tree)}, cost_ratios=2)
    with warnings.catch_warnings(action="error"):
        assert_same_figures(run({"it": Learner(tree, costs="study")}, cost_ratios=2), replaced)
        at_50 = run({"it": tree}, cost_ratios=50).folds
        own = run({"it": Learner(tree, costs="own")}, cost_ratios=[2, 50]).folds
    assert own["accuracy"].tolist() == at_50["accuracy"].tolist() * 2
    assert own["accuracy"][:3].tolist() != replaced.folds["accuracy"].tolist()


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
def test_a_classifiers_own_threshold_decides(wrap):
    never = selection.FixedThresholdClassifier(LogisticRegression(), threshold=1.0, pos_label="bad")
    tuned = selection.TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=5)
    learners = {
        "never": wrap(never),
        "tuned": wrap(tuned),
        "overruled": Learner(wrap(never), decide="cheapest"),
        "plain": LogisticRegression(),
        "blind": Learner(LogisticRegression(), decide="predict"),
    }
    misses = run(learners, cost_ratios=[1, 30]).summary().groupby("learner")["miss_rate"].agg(list)
    assert misses["never"] == [1, 1]
    assert misses["tuned"][0] > misses["tuned"][1]  # its threshold is tuned on each cell's costs
    assert misses["overruled"] == misses["plain"] != misses["blind"] == [misses["plain"][0]] * 2


def test_a_learner_gets_the_input_that_it_asks_for():
    seen = []
    probe = Probe(lambda X, y: seen.append(X))
    run({"raw": Learner(probe, input="raw"), "usual": probe}, (X.assign(text="a"), Y))
    assert list(seen[0]) == ["a", "b", "text"]
    assert isinstance(seen[1], np.ndarray)


def test_a_grid_names_a_copy_for_each_combination():
    tree = CostTreeClassifier()
    made = grid("t", Learner(tree, costs="own"), min_cases=np.array([2, 9]), cost_method=["none"])
    assert list(made) == ["t(min_cases=2, cost_method=none)", "t(min_cases=9, cost_method=none)"]
    assert [(made.estimator.min_cases, made.costs) for made in made.values()] == [
        (2, "own"),
        (9, "own"),
    ]
    assert tree.get_params() == CostTreeClassifier().get_params()


def test_the_versions_name_the_learners_packages():
    steps = FunctionTransformer(pytest.approx), FunctionTransformer(lambda X: X), Stump()
    versions = small_study(learners={"it": make_pipeline(*steps)})._plan.describe().versions
    usual = small_study()._plan.describe().versions
    assert versions == usual | {"pytest": version("pytest")}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: run(train_sizes=[0]), "shares above 0"),
        (lambda: run(train_sizes=[2.5]), "whole numbers of rows, not 2.5"),
        (lambda: run(train_sizes=[81]), "trains on 80 rows"),
        (lambda: run(cv=selection.KFold), "not the class"),
        (lambda: run(cv="loo"), "takes a scikit-learn splitter"),
        (lambda: run(cv=selection.KFold(), folds=3), "neither folds"),
        (lambda: run(cv=selection.GroupKFold()), "'d': cv cannot split.*groups"),
        (lambda: run(cv=[([0, 1], [1, 2])]), "both trains and tests"),
        (lambda: run(cv=selection.LeavePOut(9)), "more than the limit"),
        (lambda: Study({"a": (X, Y), "b": blobs(9)}, cv=selection.LeaveOneOut()), "9 on 'b'"),
        (lambda: Learner(Stump(), input="pandas"), "input must be one of"),
        (lambda: run({"it": Learner(Probe(), decide="cheapest")}), "with predict_proba"),
        (lambda: grid("s", Stump(), depth=[1]), "no parameter 'depth'"),
        (lambda: grid("s", Stump(), pause=1), "needs a list"),
        (lambda: grid("s", Stump(), pause=[1, 1]), "more than once"),
    ],
)
def test_a_wrong_option_is_refused_with_its_cause(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_the_example_goes_from_an_idea_to_a_table_and_a_figure(tmp_path):
    path = Path(__file__).parents[2] / "experiments/own_method.py"
    script = runpy.run_path(str(path))
    script["main"](tmp_path, {name: (X, pd.Series(Y)) for name in "ab"}, repeats=1)
    folds = load_results(tmp_path).folds
    assert folds["error"].isna().all()
    assert folds["actual_noise"].mean() == pytest.approx(0.2, abs=0.05)
    assert "tree + doubt" in (tmp_path / "table.tex").read_text("utf-8")
    assert (tmp_path / "ranks.pdf").read_bytes().startswith(b"%PDF")
    assert len(path.read_text("utf-8").splitlines()) < 60


def test_a_public_data_set_takes_costs_in_a_study_file(tmp_path):
    costs = 'costs.c = { labels = ["B", "M"], matrix = [[0, 1], [7, 0]] }'
    (path := tmp_path / "study.toml").write_text(f'[[datasets]]\nname = "wdbc"\n{costs}')
    described = Study.from_file(path)._plan.describe()
    assert described.datasets["wdbc"].costs["c"].matrix == [[0, 1], [7, 0]]
    path.write_text(described.to_toml())
    assert Study.from_file(path)._plan.describe() == described


STUDY_FILE = """
noise_levels = [0, 0.5]
test_noise = true
keep_predictions = false
cleaning = { none = "none", best = "oracle" }
metrics = { auc = "roc_auc" }
train_sizes = [0.5, 1]
repeats = 1
cv = { class = "ShuffleSplit", n_splits = 2, test_size = 0.25 }

[[datasets]]
path = "d.csv"
target = "seen"
true_labels = "truth"
checked = "sure"
costs.bank = { labels = ["bad", "good"], matrix = [[0, 7], [1, 0]] }

[noise]
flip = "pair"
confused = { labels = ["good", "bad"], matrix = [[0.9, 0.1], [0.4, 0.6]] }

[learners.tree]
kind = "tree"
grid = { min_cases = [2, 10] }

[learners.own]
kind = "tree"
costs = "own"
own_costs = { bad = 20 }

[learners.calibrated]
kind = "sklearn"
class = "CalibratedClassifierCV"
cv = 2
decide = "predict"
"""


def test_a_study_file_takes_all_that_is_not_code(tmp_path):
    table, seen = X.round(3), np.where(X.index % 8 == 0, "good", Y)
    sure = pd.Series(Y).where(X.index < 20)
    table.assign(seen=seen, truth=Y, sure=sure).to_csv(tmp_path / "d.csv", index=False)
    (path := tmp_path / "study.toml").write_text(STUDY_FILE)
    found = Study.from_file(path).run()
    expected = Study(
        {"d": Dataset(table, seen, true_labels=Y, checked=sure, costs={"bank": {"bad": 7}})},
        {
            **grid("tree", CostTreeClassifier(), min_cases=[2, 10]),
            "own": Learner(CostTreeClassifier({"bad": 20}), costs="own"),
            "calibrated": Learner(CalibratedClassifierCV(cv=2), decide="predict"),
        },
        noise={"flip": "pair", "confused": [[0.6, 0.4], [0.1, 0.9]]},
        noise_levels=[0, 0.5],
        test_noise=True,
        cleaning={"none": "none", "best": "oracle"},
        metrics={"auc": "roc_auc"},
        train_sizes=[0.5, 1],
        repeats=1,
        cv=selection.ShuffleSplit(2, test_size=0.25),
    ).run()
    assert found.folds["error"].isna().all()
    assert_same_figures(found, expected)
    path.write_text(found.description.to_toml())
    assert Study.from_file(path)._plan.describe() == found.description
