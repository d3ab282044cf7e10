"""A study's further noise models, and the user's functions for noise and cleaning."""

import numpy as np
import pandas as pd
import pytest

from fastcs import CostTreeClassifier, Dataset, Learner, Study
from fastcs.core.errors import InputError
from fastcs.data.attribute_noise import add_attribute_noise
from fastcs.data.schema import learn_schema
from tests.study.helpers import FITS, Probe, Stump, assert_same_figures, blobs

X, Y = blobs()
KEYS = ["noise", "cleaning"]


def run(data=(X, Y), learner=None, **options):
    options = {"noise_levels": [0.2], "cost_ratios": [3], "repeats": 1} | options
    learners = learner if isinstance(learner, dict) else {"it": learner or CostTreeClassifier()}
    return Study({"d": data}, learners, **options).run(n_jobs=1)


def flip(X, y, level, rng):
    return np.where(rng.random(len(y)) < level, np.where(y == "bad", "good", "bad"), y)


class Weighed(Probe):
    def fit(self, X, y, sample_weight=None, groups=None):
        self.action(X.assign(y=y, weight=sample_weight, group=groups), y)
        self.classes_ = np.unique(y)
        return self


def test_each_named_model_flips_what_it_should_and_level_zero_is_shared():
    FITS.clear()
    models = ["pair", "borderline", "neighbour", "attribute"]
    cells = run(learner=Stump(), noise=models, noise_levels=[0, 0.25]).summary()
    found = cells.set_index(["noise_level", "noise"])["actual_noise"]
    assert found[0.25][models[1:]].tolist() == [0.25, 0.25, 0]
    assert 0.02 < found[0.25]["pair"] < 0.11  # of the quarter that is rare
    assert (found[0] == 0).all()
    assert len(FITS) == 3 * (1 + len(models))


def test_a_matrix_is_scaled_by_the_level_and_read_by_label():
    swap = run(noise={"n": [[0, 1], [1, 0]]})
    assert_same_figures(swap, run(noise={"n": "trc"}))
    rates = pd.DataFrame([[1, 0], [1, 0]], ["good", "bad"], ["good", "bad"])
    folds = run(noise={"n": rates}, noise_levels=None).folds
    assert folds[["noise_level", "actual_noise"]].drop_duplicates().values.tolist() == [[1, 0.25]]


def test_functions_get_copies_of_the_users_rows_once_for_all_learners():
    frame = X.set_axis(X.index[::-1] + 1000)
    y, seen = pd.Series(Y, frame.index, "category", "risk"), []

    def corrupt(rows, labels, level, rng):
        pd.testing.assert_frame_equal(rows, frame.loc[rows.index])
        pd.testing.assert_series_equal(labels, y.loc[rows.index])
        seen.append(("noise", rng.random()))
        rows.iloc[:] = 0
        return labels

    def clean(rows, labels, costs, rng):
        assert costs.loc["bad", "good"] == 3
        seen.append(("cleaning", rng.random()))
        return rows["a"] > -1

    learners = {"one": Stump(), "two": Stump(smoothing=2)}
    results = run((frame, y), learners, noise=corrupt, cleaning=clean, noise_levels=[0.1, 0.2])
    assert results.folds["error"].isna().all()
    assert results.folds[KEYS].iloc[0].tolist() == ["corrupt", "clean"]
    assert (len(seen), len(set(seen))) == (12, 6)  # each fold's draws serve both levels


@pytest.mark.parametrize("noise", ["trc", "neighbour", "attribute", flip])
def test_test_noise_changes_the_test_rows_and_nothing_in_training(noise):
    def seen(**options):
        FITS.clear()
        kept = run(learner=Stump(), noise=noise, keep_predictions=True, **options).predictions
        return [labels.tolist() for _, labels in FITS], kept

    (trained, kept), (trained_too, noisy) = seen(), seen(test_noise=True)
    assert trained == trained_too
    assert (kept["y_true"] == Y[kept["row"]]).all()
    changed = "proba_bad" if noise == "attribute" else "y_true"
    assert 0.02 < (kept[changed] != noisy[changed]).mean() < 0.3


@pytest.mark.parametrize("data", [X, X.to_numpy()], ids=["frame", "array"])
@pytest.mark.parametrize("given", ["auto", "one_hot"])
def test_noise_may_change_the_features(data, given):
    learner = Learner(CostTreeClassifier(), input=given)
    noise = {"same": lambda X, y, level, rng: (X, y), "turned": lambda X, y, level, rng: (-X, y)}
    cells = run((data, Y), learner, noise=noise, noise_levels=[0, 1]).summary()
    clean, same, _, turned = cells["accuracy"]
    assert clean == same > 0.8 > turned


def test_attribute_noise_keeps_each_columns_type_and_range():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "number": random.normal(size=400).astype(np.float32),
            "count": random.integers(0, 1000, 400),
            "gappy": pd.array([None, 5, 900, 7] * 100, "Int64"),
            "kind": pd.Categorical(random.choice(list("abcd"), 400)),
            "text": random.choice(["x", "y"], 400),
            "flag": random.random(400) < 0.5,
            "day": pd.date_range("2020-01-01", periods=400, tz="UTC", unit="s"),
            "empty": np.nan,
        }
    )
    schema, _ = learn_schema(table)
    low, high = (
        add_attribute_noise(table, schema, s, np.random.default_rng(1)) for s in (0.1, 0.5)
    )
    assert (high.dtypes == table.dtypes).all()
    assert (low["number"] != table["number"]).sum() == 40
    assert (high["number"] == low["number"])[low["number"] != table["number"]].all()
    for name in ("number", "count", "gappy", "day"):
        assert high[name].dropna().between(table[name].min(), table[name].max()).all()
        assert (high[name] != table[name]).mean() > 0.35
    for name in ("kind", "text", "flag"):
        assert set(high[name]) == set(table[name])
        assert 0.15 < (high[name] != table[name]).mean() < 0.45


@pytest.mark.parametrize("data", [X, X.to_numpy()], ids=["frame", "array"])
def test_a_mask_a_dataset_and_weights_of_zero_are_the_same_cleaning(data):
    def mask(X, y, costs, rng):
        return (np.asarray(X).sum(axis=1) > 2) == (y == "bad")

    def rows(X, y, costs, rng):
        keep = mask(X, y, costs, rng)
        return Dataset(X[keep], y[keep])

    def weights(X, y, costs, rng):
        return Dataset(X, y, sample_weight=mask(X, y, costs, rng) * 1.0)

    first, *others = (run((data, Y), cleaning={"c": f}) for f in (mask, rows, weights))
    assert (first.folds["filter_recall"] > 0.7).all()
    for other in others:
        assert_same_figures(other, first)


def test_relabelling_counts_as_finding_and_one_fit_serves_all_costs():
    def put_right(rows, y, costs, rng):
        return Dataset(rows, Y[rows.index])

    FITS.clear()
    folds = run(learner=Stump(), cleaning=put_right, cost_ratios=[2, 5]).folds
    assert len(FITS) == 3
    assert (folds[["filter_precision", "filter_recall"]] == 1).all(axis=None)
    clean = run(learner=Stump(), noise_levels=0, cost_ratios=[2, 5]).folds
    assert folds["cost"].tolist() == clean["cost"].tolist()


def test_cleaned_rows_keep_their_weights_and_groups_and_may_be_new():
    def resample(rows, y, costs, rng):
        more = pd.concat([rows[::-1], rows[:5], rows[:1] + 100], ignore_index=True)
        return Dataset(more, [*y[::-1], *y[:5], "bad"], sample_weight=[1] * len(y) + [2] * 6)

    seen, own = [], 1.0 + X.index % 3
    learner = Learner(Weighed(lambda rows, y: seen.append(rows)), input="raw")
    run(Dataset(X, Y, sample_weight=own, groups=X.index // 2), learner, cleaning=resample)
    old, new = seen[0][:-1], seen[0].iloc[-1]
    origin = pd.Index(X["a"]).get_indexer(old["a"])
    ratios = old["weight"].to_numpy() / own[origin]
    np.testing.assert_allclose(ratios / ratios[0], [1] * (len(old) - 5) + [2] * 5)
    assert (old["group"] == origin // 2).all()
    assert new["group"] not in set(old["group"])


def test_formulas_price_the_rows_that_a_cleaning_returns():
    options = {"cost_ratios": None, "costs": {"c": {"bad": "1 + a * a"}}}
    options["learner"] = CostTreeClassifier(cost_method="instance_weight")
    as_rows = run(cleaning={"c": lambda X, y, c, rng: Dataset(X[9:], y[9:])}, **options)
    as_mask = run(cleaning={"c": lambda X, y, c, rng: np.arange(len(y)) >= 9}, **options)
    assert as_rows.folds["error"].isna().all()
    assert_same_figures(as_rows, as_mask)


def test_true_labels_are_scored_and_known_to_the_oracle():
    seen = np.where(np.arange(120) % 8 == 0, "good", Y)
    FITS.clear()
    data = Dataset(X, seen, true_labels=Y)
    results = run(data, Stump(), noise_levels=0, cleaning=["none", "oracle"], keep_predictions=True)
    assert results.summary()["actual_noise"].tolist() == pytest.approx([1 / 8] * 2)
    assert (results.predictions["y_true"] == Y[results.predictions["row"]]).all()
    assert all((labels == (seen[rows] == "good")).all() for rows, labels in FITS)
    assert sum((seen[rows] == Y[rows]).all() for rows, _ in FITS) == 3
    with pytest.raises(InputError, match="true_labels holds 0, 1, but y 'bad', 'good'"):
        run(Dataset(X, Y, true_labels=np.arange(120) % 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": lambda X, y, level, rng: 1 / 0}, "ZeroDivisionError"),
        ({"noise": lambda X, y, level, rng: None}, "new labels, or .X, y., not None"),
        ({"noise": lambda X, y, level, rng: y[1:]}, "y has 79 rows, not 80"),
        ({"noise": lambda X, y, level, rng: y == "bad"}, "y holds False, True, but the classes"),
        ({"noise": lambda X, y, level, rng: (X[["a"]], y)}, "must keep its 2 columns"),
        ({"cleaning": lambda X, y, costs, rng: np.arange(80)}, "returned int64 of shape .80,."),
        ({"cleaning": lambda X, y, costs, rng: (X, y)}, "must return a Dataset.*returned tuple"),
        ({"cleaning": lambda X, y, costs, rng: [False] * 80}, "left no training row"),
    ],
)
def test_a_faulty_function_fails_its_fits_with_the_cause(options, message):
    with pytest.warns(UserWarning, match=f"3 of 3 fits failed.*{message}"):
        run(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": {"n": lambda y, level: y}}, r"'n' is called with \(X, y, level, rng\)"),
        ({"noise": np.eye(2)}, "A matrix needs a name"),
        ({"noise": {"n": np.eye(3)}}, "Noise 'n' on data set 'd'.*shape"),
        ({"noise": {3: "trc"}}, "must be text"),
        ({"cleaning": {"none": "oracle"}}, "is reserved"),
        ({"cleaning": {"c": lambda X: X}}, r"\(X, y, costs, rng\)"),
        ({"test_noise": "yes"}, "test_noise must be one of"),
    ],
)
def test_wrong_noise_or_cleaning_is_refused_before_any_fit(options, message):
    with pytest.raises(InputError, match=message):
        run(**options)


def test_a_mask_in_another_order_is_read_by_its_index():
    in_order = run(cleaning={"c": lambda X, y, costs, rng: X["a"] < 1})
    by_value = run(cleaning={"c": lambda X, y, costs, rng: X["a"].sort_values() < 1})
    assert_same_figures(in_order, by_value)
