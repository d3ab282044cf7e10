"""A paper's protocols: files by pattern, given folds, tuning, random costs and lists of methods."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import fastcs
from fastcs import CostTreeClassifier, Dataset, Learner, Study
from tests.cleaning.samples import blobs
from tests.study.helpers import assert_same_figures

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")

ROOT = Path(__file__).parents[2]
X, y = blobs(300, gap=1)
DATA = {"blobs": (X, y)}
WEIGHTS = {"class_weight": [{0: 1, 1: 1}, {0: 1, 1: 10}]}


def test_the_published_figures_on_keels_folds(tmp_path):
    folder = Path(os.environ.get("FASTCS_DATA", ROOT.parent / "shared/data"), "keel").absolute()
    if not folder.exists() and not os.environ.get("CI"):
        pytest.skip(f"{folder} is absent.")
    text = (ROOT / "experiments/keel.toml").read_text()
    (tmp_path / "keel.toml").write_text(text.replace("../../shared/data/keel", folder.as_posix()))
    summary = Study.from_file(tmp_path / "keel.toml").run().summary()
    assert summary["balanced_accuracy"].round(3).tolist() == [0.878, 0.587, 0.917]


def write_keel(path, rows):
    lines = ["@relation r", "@attribute x real [0, 99]", "@attribute Class {a, b}", "@data"]
    path.write_text("\n".join([*lines, *(f"{row}, {'ab'[row % 2]}" for row in rows)]))


def test_patterns_count_from_the_study_file_and_a_keel_folder_brings_its_folds(tmp_path):
    home = tmp_path / "paper [1]"
    (folder := home / "toy-2-fold").mkdir(parents=True)
    for fold, (test, train) in enumerate([(range(8), range(8, 20)), (range(8, 20), range(8))], 1):
        write_keel(folder / f"toy-2-{fold}tst.dat", test)
        write_keel(folder / f"toy-2-{fold}tra.dat", train)
    for name in "ba":
        pd.DataFrame(X).assign(y=y, part=np.arange(300) // 200).to_csv(
            home / f"{name}.csv.gz", index=False
        )
    (home / "s.toml").write_text(
        'datasets = ["*-fold", { path = "*.csv.gz", target = "y", folds = "part" }]\n'
        "keep_predictions = true\nrepeats = 1"
    )
    results = Study.from_file(home / "s.toml").run()
    sizes = results.predictions.groupby(["dataset", "fold"], sort=False).size()
    assert sizes.index.unique("dataset").tolist() == ["toy-2-fold", "a", "b"]
    assert sizes.tolist() == [8, 12, 200, 100, 200, 100]
    assert results.description.datasets["a"].n_columns == 3
    (home / "again.toml").write_text(results.description.to_toml())
    assert_same_figures(Study.from_file(home / "again.toml").run(), results)
    write_keel(folder / "toy-2-1tra.dat", range(9, 21))
    with pytest.raises(ValueError, match="has other rows than"):
        Study([folder])


def test_given_folds_stand_as_they_are_and_set_the_number_for_the_rest():
    folds = np.where(np.arange(300) < 20, -1, np.arange(300) % 4)
    study = Study({"own": Dataset(X, y, folds=folds), **DATA}, keep_predictions=True, repeats=2)
    tested = study.run().predictions
    own = tested[tested["dataset"] == "own"]
    assert_array_equal(own["fold"], folds[own["row"]])
    assert tested.loc[tested["dataset"] == "blobs", "fold"].nunique() == 4
    assert len(study.replay(dataset="own", repeat=0, fold=0).train.y) == 230


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"datasets": ["nothing/*.arff"]}, "No file matches"),
        ({"datasets": [ROOT / "docs"]}, "lacks KEEL's test files"),
        ({"datasets": {"a": Dataset(X, y, folds=[1] * 300)}}, "two values or more"),
        ({"datasets": {"a": Dataset(X, y, folds=y), **DATA}, "folds": 5}, "equally many folds"),
        ({"methods": ["tree"]}, "pairs of learner and cleaning"),
        ({"methods": [("bush", "none")]}, "names the learner 'bush'"),
        ({"methods": [("tree", "enn")], "cleaning": ["none"]}, "names the cleaning 'enn'"),
        ({"learners": {"a": Learner(SVC(), noise_rates="true")}}, "no parameter noise_rates"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        Study(**{"datasets": DATA} | options)


def chosen(learner, **options):
    study = Study(DATA, {"search": learner}, repeats=1, **{"cost_ratios": [1, 10]} | options)
    return study.run(errors="raise").folds.groupby("costs")["best_params"].agg(list)


def test_a_search_is_tuned_on_the_cells_costs_unless_it_has_its_own_scoring():
    plain, weighted = ([{"class_weight": weights}] * 3 for weights in WEIGHTS["class_weight"])
    search = GridSearchCV(SVC(kernel="linear"), WEIGHTS, cv=3)
    for learner in search, make_pipeline(search):
        assert chosen(learner).tolist() == [plain, weighted]
    assert chosen(Learner(search, costs="own")).tolist() == [plain, plain]
    assert chosen(search.set_params(scoring="accuracy")).tolist() == [plain, plain]


def test_a_search_is_scored_by_the_decision_that_the_study_takes():
    """The cheapest decision has the costs in it, so weights would count them twice."""
    search = GridSearchCV(LogisticRegression(), WEIGHTS, cv=3)
    assert [p["class_weight"][1] for p in chosen(search)["r=10"]] == [1] * 3
    assert [p["class_weight"][1] for p in chosen(Learner(search, decide="predict"))["r=10"]] == [
        10
    ] * 3


def test_a_threshold_is_tuned_on_the_costs():
    found = chosen(TunedThresholdClassifierCV(LogisticRegression(), cv=3, thresholds=20))
    even, dear = (np.mean([p["threshold"] for p in own]) for own in found)
    assert dear < 0.2 < 0.35 < even


def test_a_search_on_scaled_inputs_is_scored_by_each_rows_own_costs():
    rows = pd.DataFrame(X, columns=list("abc")).assign(amount=np.exp(X[:, 2]))
    costs, search = {1: "amount"}, GridSearchCV(SVC(), {"C": [1]}, cv=[(range(99), range(99, 200))])
    fit = Study({"d": (rows, y)}, {"s": search}, costs=costs, repeats=1).replay(fold=0)
    decided = SVC().fit(fit.train.X[:99], fit.train.y[:99]).predict(fit.train.X[99:])
    own = Study({"d": (rows, y)}, costs=costs, repeats=1).replay(fold=0).train.X[99:]
    wanted = fastcs.average_cost(fit.train.y[99:], decided, costs, X=own)
    assert fit.model.best_score_ == pytest.approx(-wanted)


@pytest.mark.parametrize("noise", ["trc", "neighbour"])
def test_learners_and_cleanings_are_told_the_true_rates(noise):
    told = []

    def clean(X, y, costs, rng, noise_rates):
        told.append(noise_rates)
        return np.ones(len(y), bool)

    model = fastcs.ReweightedClassifier()
    for estimator in model, make_pipeline(model):
        learners = {"told": Learner(estimator, noise_rates="true")}
        study = Study(
            DATA, learners, noise=[noise], noise_levels=[0.2], cleaning=[clean], repeats=1
        )
        fit = study.replay(fold=0)
        wanted = pd.crosstab(fit.train.true_labels, fit.train.y, normalize="index")
        wanted = [[0.8, 0.2], [0.2, 0.8]] if noise == "trc" else wanted
        assert_allclose((fit.model if estimator is model else fit.model[-1]).noise_rates_, wanted)
        assert_allclose(told[-1], wanted)


def test_random_costs_are_drawn_for_each_repeat_and_shared_by_all_methods():
    learners = {"a": CostTreeClassifier(), "b": LogisticRegression()}
    costs = {"even": fastcs.random_costs(1, 10), "rare": fastcs.random_costs(1, 10, by_rarity=True)}
    data = {"d": Dataset(X, y, folds=np.arange(300) % 2)}
    results = Study(data, learners, costs=costs, repeats=3, keep_predictions=True).run()
    drawn = {
        name: np.array(own.drawn) for name, own in results.description.datasets["d"].costs.items()
    }
    errors = drawn["even"][:, [0, 1], [1, 0]]
    assert len(np.unique(errors)) == 6
    assert 1 <= errors.min() < errors.max() <= 10
    assert_allclose(drawn["rare"][:, 1, 0], errors[:, 1] * (1 - y.mean()) / y.mean())
    tested = results.predictions.groupby(["learner", "costs", "repeat", "fold"], sort=False)
    paid = [
        drawn[name][n][rows["y_true"], rows["y_pred"]].mean() for (_, name, n, _), rows in tested
    ]
    assert_allclose(results.folds["cost"], paid)
    assert len(results.summary()) == 4


def paper(repeats=2):
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 3]}, cv=2)
    return Study(
        {"two": (X, y), "three": blobs(200, (0.5, 0.3, 0.2), 2)},
        {"tuned": search, "told": Learner(fastcs.ReweightedClassifier(), noise_rates="true")},
        methods=[("tuned", "none"), ("tuned", "enn"), ("told", "none")],
        noise_levels=[0, 0.2],
        costs=fastcs.random_costs(),
        metrics=["n_leaves"],
        repeats=repeats,
    )


@pytest.fixture(scope="module")
def results():
    return paper().run(errors="raise")


def test_only_the_listed_methods_run_and_are_compared(results):
    folds = results.folds
    assert len(folds) == results.description.n_fits == 2 * 3 * 2 * 2 * 3
    assert (folds["cleaning_seconds"] > 0).equals(folds["cleaning"] == "enn")
    assert folds.loc[folds["learner"] == "tuned", "n_leaves"].between(1, 8).all()
    assert folds["best_params"].isna().equals(folds["learner"] == "told")
    assert set(results.compare()["cleaning"]) == {"none"}
    assert set(results.rank("total_seconds").mean_ranks.index) == {"tuned", "tuned + enn", "told"}
    assert len(results.select(cleaning="enn").description.definition["methods"]) == 1


def test_it_all_works_on_shards_processes_resumes_and_in_a_file(results, tmp_path):
    paper(1).run(out=tmp_path / "1", shard=(1, 2))
    paper().run(out=tmp_path / "1", shard=(1, 2))
    paper().run(out=tmp_path / "2", shard=(2, 2), time_limit=60)
    assert_same_figures(fastcs.merge_results([tmp_path / "1", tmp_path / "2"]), results)
    definition = results.description.definition | {"datasets": ["wdbc"], "repeats": 1}
    (tmp_path / "s.toml").write_text(tomli_w.dumps(definition))
    again = Study.from_file(tmp_path / "s.toml").run(errors="raise")
    assert again.description.definition == definition


def test_one_figure_has_the_mean_over_the_data_sets(results):
    means = results.summary().query("learner == 'told'").groupby("noise_level")
    for name in "cost", "accuracy":
        (axes,) = results.plot(f"mean_{name}", learner="told").axes
        assert_allclose(axes.lines[0].get_ydata(), means[name].mean())
    assert results.plot("fit_seconds").axes[0].get_ylabel() == "fit_seconds"


def test_a_table_takes_a_caption_a_label_and_digits(results):
    options = {"caption": "100% & more", "label": "tab:main", "digits": 5}
    text = results.to_latex("benchmark", noise_level=0.2, **options)
    assert r"\caption{100\% \& more}\label{tab:main}" in text
    cost = results.summary().query("noise_level == 0.2")["cost"].iloc[0]
    assert f"{cost:.5f}" in text
    assert r"\label{tab:main-2}" in results.to_latex("benchmark", **options)
    assert f"{results.rank().mean_ranks.iloc[0]:.2f}" in results.to_latex("standings")
    with pytest.raises(ValueError, match="label may hold"):
        results.to_latex(label=r"}\input{x")
