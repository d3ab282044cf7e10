import gc
import pickle
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean
from sklearn import metrics as reference
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from fastcs import CostTreeClassifier, Study, average_cost, load_results, savings
from fastcs.core.errors import InputError
from fastcs.study.metrics import METRICS
from tests.study.helpers import (
    FITS,
    Stump,
    assert_same_figures,
    batch_sizes,
    blobs,
    execute,
    small_study,
)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_metrics_equal_those_of_scikit_learn_on_the_kept_predictions(n_classes):
    X, y = blobs()
    y = np.where((X["b"] < 0) & (n_classes == 3), "ugly", y)
    learners, costs = {"bayes": GaussianNB(), "tree": CostTreeClassifier()}, {"bad": 4}
    metrics = {name: name for name in METRICS} | {"own": lambda y, p, proba: proba[y == p, 0].sum()}
    options = {"metrics": metrics, "keep_predictions": True, "noise_levels": 0.1, "repeats": 1}
    results = Study({"d": (X, y)}, learners, costs=costs, **options).run()
    folds = results.folds.set_index(["learner", "fold"])
    assert len(results.predictions) == 2 * len(y)
    for key, rows in results.predictions.groupby(["learner", "fold"]):
        true, decided, proba = rows["y_true"], rows["y_pred"], rows.filter(like="proba_").to_numpy()
        hot = pd.get_dummies(true).to_numpy()
        scored = (hot[:, 0], proba[:, 0]) if n_classes == 2 else (hot, proba)
        f1 = {"pos_label": "bad"} if n_classes == 2 else {"average": "macro"}
        expected = {
            "cost": average_cost(true, decided, costs),
            "roc_auc": reference.roc_auc_score(*scored),
            "average_precision": reference.average_precision_score(*scored),
            "log_loss": reference.log_loss(true, proba),
            "brier": np.sum((scored[0] - scored[1]) ** 2) / len(true),
            "balanced_accuracy": reference.balanced_accuracy_score(true, decided),
            "f1": reference.f1_score(true, decided, **f1),
            "g_mean": gmean(reference.recall_score(true, decided, average=None)),
            "mcc": reference.matthews_corrcoef(true, decided),
            "savings": savings(true, decided, costs),
            "own": proba[true == decided, 0].sum(),
        }
        assert folds.loc[key, list(expected)].to_dict() == pytest.approx(expected)
        assert (true == y[rows["row"]]).all()
    assert {"own", "own_se", "f1", "f1_se"} <= set(results.summary())
    assert [results.description.metrics[name] for name in ("brier", "f1", "own")] == [1, -1, -1]


def test_a_learner_without_probabilities_is_ranked_by_its_scores():
    metrics = {"auc": "roc_auc", "brier": "brier", "none": lambda y, p, proba: proba is None}
    study = Study({"d": blobs()}, {"svm": LinearSVC()}, metrics=metrics, keep_predictions=True)
    results = study.run()
    (cell,) = results.summary().itertuples()
    assert (cell.auc > 0.95, np.isnan(cell.brier), cell.none, cell.n_failed) == (True, True, 1, 0)
    assert results.predictions["proba_bad"].isna().all()


def test_metrics_and_predictions_change_no_other_figure():
    plain = small_study().run().folds
    more = small_study(metrics=["f1", "accuracy"], keep_predictions=True).run().folds
    assert_same_figures(more.drop(columns="f1"), plain)


def test_a_store_resumes_with_both_and_fills_in_what_is_added(tmp_path):
    options = {"metrics": ["f1", "brier"], "keep_predictions": True}
    whole = small_study(**options).run()
    small_study(metrics=["f1"], repeats=1).run(out=tmp_path)
    small_study(**options).run(out=tmp_path)
    FITS.clear()
    for results in (small_study(**options).run(out=tmp_path), load_results(tmp_path)):
        assert_same_figures(results, whole)
        pd.testing.assert_frame_equal(results.predictions, whole.predictions)
    assert not FITS
    last, n_lost = batch_sizes(tmp_path).popitem()
    execute(tmp_path, f"UPDATE batches SET content = x'00' WHERE id = {last}")
    with pytest.warns(UserWarning, match=f"{96 - n_lost} fits are whole"):
        mended = small_study(**options).run(out=tmp_path)
    assert_same_figures(mended, whole)
    pd.testing.assert_frame_equal(mended.predictions, whole.predictions)


def test_predictions_wait_on_disk_in_a_folder_that_goes_with_the_results():
    data, learners = {"d": blobs(20_000)}, {"stump": Stump()}
    study = Study(data, learners, repeats=10, keep_predictions=True)
    small_study(repeats=1).run()  # so that what a first run loads is not counted
    tracemalloc.start()
    results = study.run(n_jobs=1)
    FITS.clear()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    path = results._kept.path
    assert held < path.stat().st_size / 4
    del results
    gc.collect()
    assert not path.parent.exists()


def test_a_batch_holds_few_predictions_so_that_they_do_not_pile_up(monkeypatch, tmp_path):
    monkeypatch.setattr("fastcs.study.batches._MOST_BYTES", 2_000)
    options = {"noise": "trc", "cleaning": "none", "cost_ratios": 2, "repeats": 8}
    study = small_study(keep_predictions=True, **options)  # 960 bytes a fit
    assert len(study.run(n_jobs=1, out=tmp_path).predictions) == 16 * 120
    assert max(batch_sizes(tmp_path).values()) <= 3


def test_results_have_their_own_predictions_or_say_that_they_are_gone(tmp_path):
    first = small_study(keep_predictions=True).run(out=tmp_path / "a")
    expected = first.predictions
    changed = small_study(keep_predictions=True, learners={"stump": Stump(smoothing=50)})
    assert not changed.run(out=tmp_path / "a", redo=["stump"]).predictions.equals(expected)
    pd.testing.assert_frame_equal(first.predictions, expected)
    shutil.rmtree(tmp_path / "a")
    with pytest.raises(InputError, match=r"are gone.*no longer exists"):
        first.predictions  # noqa: B018
    changed.run(out=tmp_path / "a")
    with pytest.raises(InputError, match=r"are gone.*another study"):
        first.predictions  # noqa: B018


def test_results_take_temporary_predictions_along_to_another_process():
    results = small_study(keep_predictions=True).run()
    expected, content = results.predictions, pickle.dumps(results)
    del results
    gc.collect()
    pd.testing.assert_frame_equal(pickle.loads(content).predictions, expected)


def test_predictions_name_the_actions():
    costs = {"bad": 9, "good": 9, ("bad", "review"): 1, ("good", "review"): 1}
    options = {"metrics": ["savings", "f1"], "keep_predictions": True, "repeats": 1}
    study = Study({"d": blobs()}, {"it": GaussianNB()}, costs=costs, actions=["review"], **options)
    results = study.run()
    first = results.predictions.query("fold == 0")
    assert set(first["y_pred"]) == {"bad", "good", "review"}
    assert results.folds["savings"][0] == pytest.approx(savings(first.y_true, first.y_pred, costs))


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        (["auc"], "metrics must be one of 'roc_auc'"),
        ({"cost": "f1"}, "have a column 'cost' already"),
        ({"a": "f1", "a_se": "f1"}, "have a column 'a_se' already"),
        ({"mine": lambda y, p: 0}, r"called with \(y_true, y_pred, proba\)"),
    ],
)
def test_wrong_metrics_are_refused(metrics, message):
    with pytest.raises(InputError, match=message):
        small_study(metrics=metrics)


def test_a_faulty_metric_is_named_and_may_be_mended(tmp_path):
    with pytest.warns(UserWarning, match="metric 'm' must return a number; it returned ndarray"):
        results = small_study(metrics={"m": lambda y, p, proba: y == p}).run(out=tmp_path)
    with pytest.raises(InputError, match="keep_predictions=True"):
        results.predictions  # noqa: B018
    folds = small_study(metrics={"m": lambda y, p, proba: np.mean(y == p)}).run(out=tmp_path).folds
    assert folds["m"].tolist() == folds["accuracy"].tolist()


@pytest.mark.parametrize(
    "labels",
    [
        pd.to_datetime(["2020-01-01", "2021-06-30"]),
        pd.to_datetime(["2020-01-01", "2021-06-30"]).tz_localize("Europe/Oslo"),
        pd.to_timedelta([30, 90], "D"),
    ],
)
def test_dates_and_durations_come_back_as_such(labels, tmp_path):
    X, y = blobs()
    y = pd.Series(labels[(y == "bad") * 1])
    Study({"d": (X, y)}, repeats=1, keep_predictions=True).run(out=tmp_path)
    kept = load_results(tmp_path).predictions.sort_values("row")
    assert kept["y_true"].tolist() == y.tolist()
    assert set(kept["y_pred"]) == set(labels)
