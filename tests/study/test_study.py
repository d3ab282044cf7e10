import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_info, threadpool_limits

from fastcs import LMClassifier, NoiseAwareClassifier, SaturationWarning, Study, average_cost
from fastcs.core.errors import InputError
from fastcs.data.folds import stratified_folds
from tests.study.helpers import FITS, Probe, Stump, assert_same_figures, blobs, small_study

ONE_CELL = {"noise": "trc", "noise_levels": 0, "cost_ratios": 2, "cleaning": "none"}


@pytest.fixture(scope="module")
def results():
    return small_study(repeats=4).run()


def test_folds_has_one_row_per_fit_in_the_order_of_the_grid(results):
    keys = results.folds[["noise", "noise_level", "costs", "cleaning", "repeat", "fold"]]
    axes = ["trc", "prc"], [0, 0.2], ["r=2", "r=10"], ["none", "oracle"], range(4), range(3)
    assert list(keys.itertuples(index=False)) == list(pd.MultiIndex.from_product(axes))
    assert results.folds["error"].isna().all()
    assert (results.folds["fit_seconds"] > 0).all()


def test_summary_has_means_and_standard_errors_over_repeats(results):
    cell = "noise == 'prc' and noise_level == 0.2 and cost_ratio == 2 and cleaning == 'none'"
    row, fits = results.summary().query(cell).iloc[0], results.folds.query(cell)
    for name in ("cost", "accuracy", "false_alarm_rate", "miss_rate"):
        repeats = fits[name].to_numpy().reshape(4, 3).mean(axis=1)
        assert row[name] == pytest.approx(repeats.mean())
        assert row[f"{name}_se"] == pytest.approx(repeats.std(ddof=1) / 2)
    assert (row.n_fits, row.n_failed, row.saturation_cost) == (12, 0, 0.5)


def test_the_figures_of_a_fit_agree_with_each_other(results):
    folds = results.folds
    false_alarms, misses = 0.75 * folds["false_alarm_rate"], 0.25 * folds["miss_rate"]
    np.testing.assert_allclose(folds["cost"], false_alarms + folds["cost_ratio"] * misses)
    np.testing.assert_allclose(folds["accuracy"], 1 - false_alarms - misses)


def test_actual_noise_the_oracle_and_saturation(results):
    noisy = results.summary().query("noise_level == 0.2").set_index(["noise", "cleaning", "costs"])
    assert noisy.loc[("trc", "oracle", "r=2"), "actual_noise"] == pytest.approx(0.2, abs=0.03)
    assert noisy.loc[("prc", "none", "r=2"), "actual_noise"] == pytest.approx(0.1, abs=0.03)
    filters = noisy[["filter_precision", "filter_recall"]]
    assert (filters.xs("oracle", level=1) == 1).all(axis=None)
    assert filters.xs("none", level=1).isna().all(axis=None)
    assert noisy.loc[("trc", "none", "r=10"), "saturated"]
    assert not noisy.xs("r=2", level=2)["saturated"].any()


def test_cells_are_paired_and_the_oracle_drops_exactly_the_flipped_rows():
    FITS.clear()
    learners = {"a": Stump(), "b": Stump(smoothing=2)}
    folds = small_study(learners=learners, noise="trc", noise_levels=0.3).run(n_jobs=1).folds
    true = (blobs()[1] == "good").astype(int)
    (rows, labels), (kept, kept_labels), (other_rows, other_labels), _ = FITS[:4]
    assert (rows.tolist(), labels.tolist()) == (other_rows.tolist(), other_labels.tolist())
    assert kept.tolist() == rows[labels == true[rows]].tolist()
    assert (kept_labels == true[kept]).all()
    assert folds["actual_noise"][0] == (labels != true[rows]).mean()


def test_test_rows_keep_their_labels_and_stay_out_of_training():
    FITS.clear()
    X, y = blobs()
    changes = ONE_CELL | {"noise_levels": 0.3, "learners": {"stump": Stump(random_state=5)}}
    found = small_study(**changes, repeats=1).run(n_jobs=1).folds["cost"]
    tested = []
    for cost, (rows, labels) in zip(found, list(FITS), strict=True):
        test = np.setdiff1d(np.arange(len(y)), rows)
        model = Stump({"bad": 2}, random_state=5).fit(X.iloc[rows], np.unique(y)[labels])
        assert cost == pytest.approx(average_cost(y[test], model.predict(X.iloc[test]), {"bad": 2}))
        tested.extend(test)
    assert sorted(tested) == list(range(len(y)))


def test_shared_fits_are_done_once():
    FITS.clear()
    small_study().run()
    assert len(FITS) == 6 * (1 + 2 * 2)  # per fold: clean, and each noise model with each arm


@given(st.lists(st.integers(0, 4), min_size=5, max_size=80), st.integers(2, 5))
def test_folds_are_even_overall_and_in_each_class(codes, n_folds):
    labels = np.array(codes)
    folds = stratified_folds(labels, n_folds, np.random.default_rng(0))
    for part in [folds, *(folds[labels == code] for code in set(codes))]:
        assert np.ptp(np.bincount(part, minlength=n_folds)) <= 1


def test_figures_do_not_depend_on_the_number_of_threads():
    learners = {
        "stump": Stump(random_state=np.random.RandomState(0)),
        "lm": LMClassifier(hidden=2, max_iter=3),
        "forest": RandomForestClassifier(2),
        "search": GridSearchCV(Stump(), {"smoothing": [1, 30]}, cv=KFold(2, shuffle=True)),
    }
    study = small_study(**ONE_CELL | {"noise_levels": 0.2}, learners=learners)
    expected = study.run(n_jobs=1)
    assert expected.folds["error"].isna().all()
    for n_jobs in (2, 4):
        assert_same_figures(study.run(n_jobs=n_jobs), expected)


def test_figures_depend_on_the_seed_but_not_on_the_rest_of_the_grid(results):
    larger = small_study(
        datasets={"other": blobs(seed=1), "blobs": blobs()},
        learners={"first": Stump(smoothing=3), "stump": Stump()},
        noise_levels=[0.1, 0, 0.2],
        cost_ratios=[2, 3, 10],
        repeats=5,
    )
    common = "dataset == 'blobs' and learner == 'stump' and noise_level != 0.1 and cost_ratio != 3"
    assert_same_figures(larger.run().folds.query(f"{common} and repeat < 4"), results)
    assert not small_study(repeats=4, seed=1).run().folds["cost"].equals(results.folds["cost"])


class OwnFit(Stump):
    def fit(self, X, y):
        assert list(X.columns) == ["a", "b"]
        return super().fit(X, y)


@pytest.mark.parametrize(
    "learner",
    [
        OwnFit(),
        make_pipeline(FunctionTransformer(), Stump(costs={"good": 99})),
        GridSearchCV(make_pipeline(Stump()), {"stump__smoothing": [1.0]}, cv=2),
        GridSearchCV(make_pipeline(Stump(smoothing=9)), {"stump": [Stump()]}, cv=2),
        RandomizedSearchCV(make_pipeline(GaussianNB()), [{"gaussiannb": [Stump()]}], n_iter=1),
        VotingClassifier([("stump", Stump())]),
        make_pipeline(VotingClassifier([("inner", make_pipeline(Stump()))])),
    ],
)
def test_a_nested_learner_gets_the_costs_and_the_users_own_rows(learner):
    changes = ONE_CELL | {"cost_ratios": [1, 10], "noise_levels": 0.1, "repeats": 1}
    found = small_study(**changes, learners={"stump": learner}).run().folds
    found = found.drop(columns="best_params", errors="ignore")
    assert_same_figures(found, small_study(**changes).run())


def test_a_search_inside_a_learner_with_costs_stays_free_of_them():
    seen = []

    class Spy(Stump):
        def fit(self, X, y):
            seen.append(self.costs)
            return super().fit(X, y)

    search = GridSearchCV(make_pipeline(GaussianNB()), {"gaussiannb": [Spy()]}, cv=2)
    small_study(**ONE_CELL, learners={"l": NoiseAwareClassifier(search)}, repeats=1).run()
    assert {type(costs) for costs in seen} == {type(None)}


@pytest.mark.parametrize("columns", [["a"], [1]])
def test_a_column_transformer_picks_among_the_users_own_columns(columns):
    X, y = blobs()
    wider = X.assign(colour=["red", "blue", "teal"] * 40)[["colour", "a", "b"]]
    picker = make_pipeline(make_column_transformer(("passthrough", columns)), GaussianNB())
    found = small_study(datasets={"d": (wider, y)}, learners={"l": picker}).run()
    expected = small_study(datasets={"d": (X[["a"]], y)}, learners={"l": GaussianNB()}).run()
    assert_same_figures(found, expected)


def test_other_classifiers_get_numbers_and_the_cheapest_decision():
    X, y = blobs()
    X = X.assign(a=X["a"].where(X.index % 7 > 0) * 1e6, colour=["red", "blue", None, "teal"] * 30)
    inputs = []
    learners = {
        "probe": Probe(lambda X, y: inputs.append(X)),
        "prior": DummyClassifier(),
        "no probabilities": LinearSVC(class_weight={"bad": 2}),
    }
    summary = Study({"d": (X, y)}, learners, cost_ratios=[2, 5], repeats=1).run().summary()
    assert summary["n_failed"].sum() == 0
    assert summary.query("learner == 'prior'")["cost"].tolist() == [0.5, 0.75]
    assert inputs[0].shape == (80, 5)
    assert np.abs(inputs[0]).max() < 5


@pytest.mark.parametrize("order", [1, -1])
def test_costs_are_not_transposed(order):
    y, labels = ["good"] * 70 + ["bad"] * 30, ["good", "bad"]
    frame = pd.DataFrame([[0, 1], [5, 0]], labels, labels).iloc[::order, ::order]
    costs = {"frame": frame, "dict": {"bad": 5}, "huge": frame * 1e6}
    learners = {"native": Stump(smoothing=0.01), "foreign": DummyClassifier()}
    study = Study({"d": (np.zeros((100, 1)), y[::order])}, learners, costs=costs, folds=5)
    summary = study.run().summary()
    np.testing.assert_allclose(summary["cost"], [0.7, 0.7, 0.7e6] * 2)
    assert summary["cost_ratio"].isna().all()
    assert (summary["false_alarm_rate"] == 1).all()


def test_proportional_costs_for_many_classes():
    y = np.repeat(list("abcd"), [10, 30, 5, 10])
    study = Study({"d": (np.zeros((55, 1)), y)}, {"s": Stump()}, cost_ratios=3, base_cost=10)
    costs = study.run().description.datasets["d"].costs["r=3"]
    assert costs.matrix == [[0, 30, 10, 10], [10, 0, 10, 10], [30, 30, 0, 30], [30, 30, 10, 0]]
    assert costs.positive == 2


def test_a_class_with_fewer_rows_than_folds_is_named_and_charged():
    y = ["a"] * 20 + ["b"] * 20 + ["c"]
    X = np.repeat([[0.0], [2.0], [0.0]], [20, 20, 1], axis=0)
    learners = {
        "native": Stump(smoothing=1e-9),
        "foreign": GaussianNB(),
        "own": make_pipeline(Stump(smoothing=1e-9)),
    }
    study = Study({"d": (X, y)}, learners, costs=[[0, 1, 1], [1, 0, 1], [9, 9, 0]], folds=5)
    with pytest.warns(UserWarning, match="'c'") as caught:
        folds = study.run().folds
    assert "class 'c' has fewer rows" in str(caught[0].message)
    assert folds["error"].isna().all()
    charged = folds[folds["miss_rate"].notna()]
    assert len(charged) == 3 * 10
    np.testing.assert_allclose(charged["cost"], 9 / 9)


@pytest.mark.parametrize("pair", [(False, True), (-1, 1), (3, 7)])
def test_the_type_of_labels_changes_nothing(pair):
    X, y = blobs()
    changes = ONE_CELL | {"noise_levels": 0.2, "learners": {"s": Stump(), "nb": GaussianNB()}}
    relabelled = {"blobs": (X.convert_dtypes(), pd.Series(np.where(y == "bad", *pair)))}
    assert_same_figures(
        small_study(**changes, datasets=relabelled).run(), small_study(**changes).run()
    )


def test_empty_and_constant_columns_fail_no_fit():
    X, y = blobs(40)
    X = X.assign(empty=np.nan, constant=1.0, once=np.where(X.index == 3, 5.0, np.nan))
    learners = {"logit": LogisticRegression(), "lm": LMClassifier(hidden=2, max_iter=3)}
    assert Study({"d": (X, y)}, learners, folds=5, repeats=1).run().folds["cost"].notna().all()


def test_the_fresh_protocol_draws_new_samples_and_knows_the_bayes_limit():
    samples = []
    results = Study(
        ["simulation", {"minority": 0.05}],
        {"probe": Probe(lambda X, y: samples.append(y))},
        costs={"2-5": [[0, 2], [5, 0]]},
        protocol="fresh",
        train_size=300,
        test_size=2_000,
        repeats=20,
    ).run()
    assert len({y.tobytes() for y in samples}) == len(results.folds) == 40
    assert {len(y) for y in samples} == {300}
    summary = results.summary()
    assert summary["dataset"].tolist() == ["simulation", "simulation 5%"]
    np.testing.assert_allclose(summary["cost"], [1, 0.25], atol=0.025)
    assert summary["saturation_cost"].tolist() == [1, 0.25]
    assert summary["bayes_cost"][0] == pytest.approx(0.306, abs=0.001)


def test_a_failed_fit_is_recorded_and_the_rest_goes_on():
    calls = iter(range(100))
    learners = {"odd": Probe(lambda X, y: 1 / next(calls)), "stump": Stump()}
    with pytest.warns(UserWarning, match="1 of 12 fits failed.*ZeroDivisionError.*'odd'"):
        results = small_study(**ONE_CELL, learners=learners).run(n_jobs=1)
    assert results.folds["cost"].isna().tolist() == [True] + [False] * 11
    odd, stump = results.summary().itertuples()
    assert (odd.n_fits, odd.n_failed) == (5, 1)
    assert odd.error.startswith("ZeroDivisionError: division by zero (in the learner 'odd', at")
    assert stump.n_failed == 0


def test_an_oracle_that_leaves_no_row_is_a_failed_fit():
    with pytest.warns(UserWarning, match="left no training row"):
        summary = small_study(noise="trc", noise_levels=1).run().summary()
    assert summary["cost"].isna().tolist() == [False, True] * 2


def test_warnings_of_fits_come_once_and_saturation_not_at_all():
    def complain(X, y):
        warnings.warn("collapsed", SaturationWarning, stacklevel=1)
        warnings.warn("slow", ConvergenceWarning, stacklevel=1)

    with pytest.warns(ConvergenceWarning, match="30 times: slow") as caught:
        small_study(learners={"probe": Probe(complain)}).run(n_jobs=2)
    assert len(caught) == 1


def test_fits_run_side_by_side_with_serial_blas_and_openmp():
    meeting, sizes = threading.Barrier(4, timeout=60), set()

    def look(X, y):
        meeting.wait()
        sizes.update(pool["num_threads"] for pool in threadpool_info())

    learners = {"a": Probe(look), "b": Probe(look)}
    with threadpool_limits(2):
        before = threadpool_info()
        small_study(**ONE_CELL, learners=learners, folds=2, repeats=1).run(n_jobs=4)
        assert threadpool_info() == before
    assert sizes == {1}


def test_a_terminal_gets_a_progress_bar(monkeypatch, capsys):
    small_study().run()
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    small_study().run()
    assert "96 of 96 fits" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noise_levels": [0, 10]}, "noise_levels must be a number from 0 to 1, not 10"),
        ({"noise_levels": [0.3, 0.1 * 3]}, "0.3 more than once"),
        ({"noise_levels": []}, "noise_levels is empty"),
        ({"noise": "random"}, "noise must be one of 'trc', 'prc', .* not 'random'"),
        ({"cleaning": ["soap"]}, "not 'soap'"),
        ({"cost_ratios": [0]}, "cost_ratios must be above 0"),
        ({"cost_ratios": [np.nan]}, "cost_ratios .* not nan"),
        ({"costs": {"bad": 5}}, "not both"),
        ({"cost_ratios": None, "costs": {"c": {"ugly": 5}}}, "'c' on data set 'blobs'.*'ugly'"),
        ({"cost_ratios": None, "costs": {"c": [[0, -1], [1, 0]]}}, "'c'.* may not be below"),
        ({"cost_ratios": None, "costs": {"c": np.ones((3, 3))}}, "'c'.*shape"),
        ({"folds": 1}, "folds"),
        ({"folds": 121}, "120 rows, too few for 121 folds"),
        ({"repeats": 2.5}, "repeats"),
        ({"repeats": 10**9}, "fits are more than the limit"),
        ({"seed": None}, "seed"),
        ({"protocol": "fresh"}, "only the simulation.*'blobs'"),
        ({"protocol": "fresh", "folds": 3}, "no folds"),
        ({"train_size": 100}, 'protocol="fresh"'),
        ({"datasets": ["iris"]}, "not 'iris'"),
        ({"datasets": []}, "datasets is empty"),
        ({"datasets": ["wdbc", "wdbc"]}, "Two data sets"),
        ({"datasets": blobs()}, "bare DataFrame"),
        ({"datasets": [{"target": "risk"}]}, "'path' and 'target'"),
        ({"datasets": [{"minority": 5}]}, "minority"),
        ({"datasets": {"d": ([[1], [2], [3]], ["a", None, "b"])}}, "'d'.*missing label.*1"),
        ({"datasets": {"d": ([[1], [2], [3]], ["a", "b"])}}, "3 rows, but y has 2"),
        ({"datasets": {"d": ([[1], [2], [3]], ["a"] * 3)}}, "'a' alone"),
        ({"learners": [Stump()]}, "dict of named classifiers"),
        ({"learners": {"l": GaussianNB}}, r"'l'.*GaussianNB\(\)"),
        ({"learners": {"l": "tree"}}, "no scikit-learn classifier"),
        ({"learners": {"l": LinearRegression()}}, "regressor"),
        ({"learners": {"l": LogisticRegression(C=-1)}}, "'l'.*'C'"),
        ({"learners": {"l": LMClassifier(hidden=-1)}}, "'l'.*hidden"),
    ],
)
def test_a_wrong_study_is_refused_before_any_fit(changes, message):
    with pytest.raises(InputError, match=message):
        small_study(**changes)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_wrong_n_jobs(n_jobs):
    with pytest.raises(InputError, match="n_jobs"):
        small_study().run(n_jobs=n_jobs)
