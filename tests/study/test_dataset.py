"""A Dataset's weights, groups, times and checked rows, in folds, learners, statistics and store."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastcs import CostTreeClassifier, Dataset, Learner, NoiseAwareClassifier, Study, read_table
from fastcs.core.errors import InputError
from fastcs.data.folds import grouped_folds, periods
from fastcs.data.row_codes import encode_time
from fastcs.study.splits import Split
from tests.study.helpers import FITS, Probe, Stump, assert_same_figures, blobs

X, Y = blobs()
ROWS = np.arange(len(Y))
FIELDS = {
    "sample_weight": ROWS % 3,
    "groups": ROWS // 5,
    "time": ROWS[::-1] // 7,
    "checked": np.where(ROWS % 10 == 0, "good", None),
}
GIVEN = []


class Taker(Probe):
    def fit(self, X, y, sample_weight=None, groups=None, checked=None):
        GIVEN.append((y, sample_weight, groups, checked))
        self.classes_ = np.unique(y)
        return self


def study_of(data, learner=None, **options):
    return Study({"d": data}, {"it": learner or Stump()}, **{"repeats": 2} | options)


def splits_of(data, **options):
    plan = study_of(data, **options)._plan
    for repeat, fold in np.ndindex(2, plan.sampling.folds):
        split = Split.of(plan.datasets[0], plan.sampling, repeat, fold)
        yield split.train.rows, split.test.rows


def test_a_bare_dataset_gives_the_figures_of_the_pair():
    assert_same_figures(study_of(Dataset(X, Y)).run(), study_of((X, Y)).run())


@pytest.mark.parametrize("seed", range(20))
def test_grouped_folds_part_no_group_and_spread_a_rare_class(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(0, 60, 400).astype(np.int32)
    labels = (groups < 10).astype(np.int32)
    folds, again = (grouped_folds(labels, groups, 5, random) for _ in range(2))
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    assert pd.Series(groups[labels == 1]).groupby(folds[labels == 1]).nunique().tolist() == [2] * 5
    assert np.ptp(np.bincount(folds)) < 30
    assert len(set(zip(folds, again, strict=True))) > 5  # no mere renaming


@pytest.mark.parametrize("seed", range(20))
def test_periods_are_in_order_and_never_empty(seed):
    random = np.random.default_rng(seed)
    time = encode_time(np.repeat(random.random(6), 2 ** random.integers(0, 9, 6)))
    n_periods = 2 + seed % 5
    by_time = pd.Series(periods(time, n_periods)).groupby(time)
    assert by_time.nunique().max() == 1
    assert by_time.min().is_monotonic_increasing
    assert by_time.min().unique().tolist() == list(range(n_periods))


def test_each_form_of_time_gives_the_same_order():
    days = pd.Series(pd.to_datetime(["2024-10-01", "2023-12-31", "2024-02-01", "2023-12-31"]))
    forms = [days, days.dt.date, days.astype(str), days.dt.to_period("D"), days.astype("category")]
    forms += [[10, -1, 2.5, -1], pd.Categorical(list("azyz"), list("zya"), ordered=True)]
    assert [encode_time(form).tolist() for form in forms] == [[2, 0, 1, 0]] * len(forms)


def test_no_group_is_on_both_sides():
    splits = list(splits_of(Dataset(X, Y, groups=[f"c{i // 5}" for i in ROWS])))
    assert all(set(train // 5).isdisjoint(test // 5) for train, test in splits)
    assert sorted(np.concatenate([test for _, test in splits[:3]])) == ROWS.tolist()


@pytest.mark.parametrize("groups", [None, (ROWS + 3) // 9])
def test_each_fold_trains_on_the_past_alone(groups):
    time = FIELDS["time"]
    for train, test in splits_of(Dataset(X, Y, time=time, groups=groups)):
        past = ROWS[time < time[test].min()]
        unmet = past if groups is None else past[~np.isin(groups[past], groups[test])]
        assert train.tolist() == unmet.tolist()
        assert set(test) == set(ROWS[np.isin(time, time[test])])


def test_repeats_of_folds_by_time_are_no_more_evidence():
    data = {"timed": Dataset(*blobs(seed=1), time=ROWS), "plain": (X, Y)}
    learners = {"tree": CostTreeClassifier(), "constant": DummyClassifier()}
    once, often = (Study(data, learners, repeats=n).run() for n in (1, 4))
    assert often.compare()["n_pairs"].tolist() == [3, 12]
    assert often.compare()["n_missing"].tolist() == [0, 0]
    costs = once.folds.query("dataset == 'timed'")["cost"].to_numpy().reshape(2, 3)
    gaps = costs[0] - costs[1]
    t = abs(gaps.mean()) / np.sqrt(gaps.var(ddof=1) * (1 / 3 + 30 / 60))
    for results in (once, often):
        assert results.compare()["p_value"][0] == pytest.approx(2 * stats.t.sf(t, 2))


def test_the_best_constant_is_that_of_the_tested_rows():
    y = np.where(ROWS < 30, "bad", Y)
    results = study_of(Dataset(X, y, time=ROWS)).run()
    assert results.summary()["saturation_cost"][0] == pytest.approx((y[30:] == "bad").mean())


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: make_pipeline(StandardScaler(), it)])
def test_a_learner_gets_the_fields_of_its_training_rows(wrap):
    data = Dataset(X, Y, **FIELDS)
    GIVEN.clear()
    study_of(data, wrap(Taker())).run(n_jobs=1)
    first_repeat = list(splits_of(data))[:3]  # the second would be the same, and is not fitted
    for (train, _), (y, weights, groups, checked) in zip(first_repeat, GIVEN, strict=True):
        assert y.tolist() == Y[train].tolist()
        assert weights == pytest.approx((train % 3) / (train % 3).mean())
        assert weights.all()
        assert groups.tolist() == (train // 5).tolist()
        assert checked.tolist() == FIELDS["checked"][train].tolist()


def test_a_search_gets_the_groups():
    search = GridSearchCV(DummyClassifier(), {"strategy": ["prior"]}, cv=GroupKFold(2))
    assert study_of(Dataset(X, Y, groups=ROWS // 5), search).run().folds["error"].isna().all()


def test_other_learners_have_checked_labels_put_right():
    FITS.clear()
    study_of(Dataset(X, Y, checked=FIELDS["checked"]), noise_levels=[0.5]).run()
    assert len(FITS) == 6
    assert all((labels[rows % 10 == 0] == 1).all() for rows, labels in FITS)


def test_checked_rows_reach_the_noise_aware_classifier():
    data = Dataset(X, Y, checked=np.where(Y == "bad", "good", "bad"))
    learner = NoiseAwareClassifier(CostTreeClassifier())
    assert study_of(data, learner, repeats=1).run().summary()["accuracy"][0] < 0.3


@pytest.mark.parametrize("name", FIELDS)
def test_each_field_is_part_of_a_stored_study(tmp_path, name):
    given = [None, FIELDS[name], np.roll(FIELDS[name], 1)]
    studies = [study_of(Dataset(X, Y, **{name: values}), repeats=1) for values in given]
    for first, second in [(0, 1), (1, 0), (1, 2)]:
        out = tmp_path / f"{first}{second}"
        assert_same_figures(studies[first].run(out=out), studies[first].run(out=out))
        with pytest.raises(InputError, match="another version of the data set"):
            studies[second].run(out=out)


def test_the_input_is_copied_and_may_be_polars_or_arrow():
    expected = study_of(Dataset(X, Y, **FIELDS)).run()
    own = {name: values.copy() for name, values in FIELDS.items()}
    data = Dataset(X, Y, **own)
    for values in own.values():
        values[:] = values[0]
    study = study_of(data)
    data.X.iloc[:] = 0.0
    assert_same_figures(study.run(), expected)
    for table, series in ((pl.from_pandas(X), pl.Series), (pa.table(X), pa.array)):
        fields = {name: series(values.tolist()) for name, values in FIELDS.items()}
        assert_same_figures(study_of(Dataset(table, series(Y), **fields)).run(), expected)


def test_a_file_gives_the_figures_of_its_dataset(tmp_path):
    path = tmp_path / "d.csv"
    X.round(3).assign(y=Y, **FIELDS).to_csv(path, index=False)
    names = {name: name for name in FIELDS}
    expected = study_of(Dataset(X.round(3), Y, **FIELDS)).run()
    keys = ", ".join(f'{name} = "{name}"' for name in FIELDS)
    Path(tmp_path, "s.toml").write_text(f'datasets = [{{path = "d.csv", target = "y", {keys}}}]')
    from_file = Study.from_file(tmp_path / "s.toml")._plan.describe()
    assert from_file.datasets["d"] == expected.description.datasets["d"]
    assert_same_figures(study_of(read_table(path, "y", **names)).run(), expected)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"groups": ROWS[1:]}, "120 rows, but groups has 119"),
        ({"groups": "customer"}, "not its name"),
        ({"groups": 3}, "an entry for each row"),
        ({"groups": ROWS % 2}, "3 folds need as many groups, and there are 2"),
        ({"time": ROWS % 3}, "need 4 different times"),
        ({"time": np.where(ROWS == 7, np.nan, ROWS)}, "missing value at position 7"),
        ({"time": ["1/2/2024"] * 120}, "dates or numbers"),
        ({"time": ROWS, "groups": ROWS % 5}, "every earlier group returns"),
        ({"sample_weight": ROWS == 0}, "no row to train on"),
        ({"checked": ["fine"] * 120}, "'fine'"),
    ],
)
def test_bad_fields_are_named(fields, message):
    with pytest.raises(InputError, match=message):
        study_of(Dataset(X, Y, **fields))


def test_the_best_constant_is_priced_on_the_tested_rows_when_amounts_drift():
    data = Dataset(X.assign(amount=1.0 + ROWS), Y, time=ROWS, costs={"bad": "amount", "good": 1000})
    always_good = Learner(DummyClassifier(), decide="predict")
    cell = Study({"d": data}, {"good": always_good}, repeats=1).run().summary().iloc[0]
    assert cell["saturation_cost"] == pytest.approx(cell["cost"])
