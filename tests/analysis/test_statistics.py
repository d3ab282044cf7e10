import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastcs.analysis import significance, statistics
from fastcs.analysis.results import Results
from fastcs.core.errors import InputError
from tests.made_up_results import made_up, only_rows, with_failures, with_metric
from tests.study.helpers import Stump, small_study

ONE_CELL = {"levels": (0,), "costs": (2,)}


def costs_of(results, learner):
    return results.folds.loc[results.folds["learner"] == learner, "cost"].to_numpy()


def with_costs(results, costs):
    return Results(results.folds.assign(cost=np.ravel(costs)), results.description)


@pytest.mark.parametrize("folds", [2, 3, 10])
def test_the_test_is_nadeau_and_bengios(folds):
    results = made_up(**ONE_CELL, folds=folds)
    differences = costs_of(results, "tree") - costs_of(results, "forest")
    count = len(differences)
    se = np.sqrt(differences.var(ddof=1) * (1 / count + 1 / (folds - 1)))
    (row,) = results.compare(confidence=0.9).itertuples()
    assert (row.learner, row.versus, row.n_pairs, row.n_missing) == ("tree", "forest", count, 0)
    assert row.difference == pytest.approx(differences.mean())
    assert (row.low, row.high) == pytest.approx(
        stats.t.interval(0.9, count - 1, differences.mean(), se)
    )
    assert row.p_value == pytest.approx(2 * stats.t.sf(abs(differences.mean()) / se, count - 1))


def test_fresh_samples_get_the_plain_paired_test():
    results = made_up(**ONE_CELL, folds=1, repeats=20)
    results = Results(results.folds, replace(results.description, protocol="fresh"))
    expected = stats.ttest_rel(costs_of(results, "tree"), costs_of(results, "forest"))
    (row,) = results.compare().itertuples()
    assert row.p_value == pytest.approx(expected.pvalue)
    assert (row.low, row.high) == pytest.approx(expected.confidence_interval())


def test_fits_are_paired_by_their_keys_in_any_order_of_rows():
    results = made_up(learners="abc", costs=("x", "y"), cleaning=("none", "oracle"))
    shuffled = Results(results.folds.sample(frac=1, random_state=0), results.description)
    keys = ["noise_level", "costs", "cleaning", "learner"]
    tables = [
        each.compare(baseline="b").sort_values(keys, ignore_index=True)
        for each in (results, shuffled)
    ]
    assert len(tables[0]) == 3 * 2 * 2 * 2
    assert set(tables[0]["versus"]) == {"b"}
    pd.testing.assert_frame_equal(*tables)


@given(st.lists(st.floats(0, 1) | st.just(np.nan), max_size=8))
def test_holm_equals_its_step_down_definition(values):
    tested = sorted(p for p in values if not np.isnan(p))
    expected = [
        min(1, max((len(tested) - i) * q for i, q in enumerate(tested) if q <= p))
        if p in tested
        else np.nan
        for p in values
    ]
    np.testing.assert_allclose(significance.holm(np.array(values, dtype=float)), expected)


def test_the_family_is_the_whole_table_or_each_cell():
    results = made_up(learners="abc")
    whole, by_cell = results.compare(), results.compare(family="cell")
    np.testing.assert_allclose(whole["p_holm"], significance.holm(whole["p_value"].to_numpy()))
    np.testing.assert_allclose(
        by_cell["p_holm"][:3], significance.holm(whole["p_value"].to_numpy()[:3])
    )
    assert (whole["p_holm"] > by_cell["p_holm"]).any()


@pytest.mark.parametrize("family", ["study", "cell"])
@pytest.mark.parametrize("between", ["learner", "method"])
def test_clean_cells_that_are_one_experiment_are_one_test(between, family):
    learners = {"a": Stump(), "b": Stump(smoothing=60), "c": Stump(smoothing=300)}
    results = small_study(learners=learners, noise_levels=[0], cost_ratios=[2]).run(n_jobs=1)
    once = results.select(noise="trc", cleaning="none").compare(between=between, family=family)
    table = results.compare(between=between, family=family)
    assert (once["p_holm"] > once["p_value"]).any()
    assert len(table) >= 4 * len(once)
    assert set(once["p_holm"]) <= set(table["p_holm"]) <= {1, *once["p_holm"]}


def test_a_studys_own_metric_has_a_direction_that_can_be_overruled():
    results = made_up(**ONE_CELL, repeats=10)
    results = with_metric(results, "gain", -results.folds["cost"])
    assert results.compare(metric="gain")["winner"].tolist() == ["tree"]
    assert results.compare(metric="gain", higher_is_better=False)["winner"].tolist() == ["forest"]


@pytest.mark.parametrize("metric", ["cost", "accuracy", "false_alarm_rate", "miss_rate"])
def test_the_winner_is_the_better_one_whichever_way_the_metric_runs(metric):
    results = made_up(**ONE_CELL, repeats=10)
    assert results.compare(metric=metric)["winner"].tolist() == ["tree"]
    assert results.compare(metric=metric, baseline="tree")["winner"].tolist() == ["tree"]


def test_cleaning_arms_and_methods_can_be_compared():
    results = made_up(levels=(0.2,), costs=(2,), cleaning=("none", "consensus"), repeats=10)
    arms = results.compare(between="cleaning")
    assert arms[["learner", "winner"]].values.tolist() == [
        ["tree", "consensus"],
        ["forest", "consensus"],
    ]
    methods = results.compare(between="method")
    assert len(methods) == 6
    assert set(methods["versus"]) == {"tree + consensus", "forest", "forest + consensus"}


def test_a_learner_named_like_a_method_stays_apart_from_it():
    results = made_up(learners=("a", "a + oracle"), cleaning=("none", "oracle"), **ONE_CELL)
    table = results.compare(between="method")
    assert len({*table["method"], *table["versus"]}) == 4


def test_costs_that_differ_by_rounding_alone_do_not_differ():
    results = with_costs(made_up(**ONE_CELL), np.repeat([0.3, 0.1 + 0.2], 12))
    (row,) = results.compare().itertuples()
    assert (row.difference, row.low, row.high, row.p_value) == (0, 0, 0, 1)
    assert pd.isna(row.winner)


@pytest.mark.parametrize("factor", [1e-15, 1e12])
def test_the_unit_of_the_costs_changes_no_verdict(factor):
    results = made_up(datasets="abc", learners="xyz")
    scaled = with_costs(results, results.folds["cost"] * factor)
    np.testing.assert_allclose(scaled.compare()["p_value"], results.compare()["p_value"])
    assert scaled.rank().p_value == pytest.approx(results.rank().p_value)


def test_a_failed_or_absent_fit_takes_its_partner_out_and_is_counted():
    whole = made_up(**ONE_CELL)
    results = only_rows(with_failures(whole, whole.folds.index < 2), whole.folds.index != 23)
    (row,) = results.compare().itertuples()
    assert (row.n_pairs, row.n_missing) == (9, 3)
    differences = costs_of(whole, "tree") - costs_of(whole, "forest")
    assert row.difference == pytest.approx(differences[2:11].mean())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_left", [0, 1])
def test_fewer_than_two_pairs_give_no_verdict(n_left):
    results = made_up(**ONE_CELL)
    table = with_failures(results, results.folds.index < 12 - n_left).compare()
    assert table[["low", "high", "p_value", "p_holm", "winner"]].isna().all(axis=None)
    assert table["n_pairs"].tolist() == [n_left]


def test_one_learner_or_no_fit_gives_an_empty_table_with_the_usual_columns():
    results = made_up()
    for table in (
        made_up(learners=("tree",)).compare(),
        only_rows(results, results.folds.index < 0).compare(),
    ):
        assert table.empty
        assert list(table.columns) == list(results.compare().columns)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"between": "fold"}, "between"),
        ({"metric": "f1"}, "metric"),
        ({"family": "all"}, "family"),
        ({"confidence": 95}, "confidence"),
        ({"baseline": "Tree"}, "'tree', 'forest'"),
    ],
)
def test_a_wrong_option_is_named(options, named):
    with pytest.raises(InputError, match=named):
        made_up().compare(**options)


def test_too_many_pairs_are_refused_with_a_remedy():
    results = made_up(learners=[f"l{i}" for i in range(2_001)], **ONE_CELL, folds=2, repeats=1)
    with pytest.raises(InputError, match="baseline="):
        results.compare()
    assert len(results.compare(baseline="l0")) == 2_000


def test_each_data_set_casts_one_vote():
    results = made_up(datasets="abc", learners="xy", levels=(0, 0.1, 0.2), costs=(2,), repeats=1)
    # Data set × learner × level. x wins two levels of three on a and b, and loses all on c.
    costs = np.array([[[1, 1, 900], [2, 2, 2]], [[1, 1, 900], [2, 2, 2]], [[3, 3, 3], [2, 2, 2]]])
    ranks = with_costs(results, np.repeat(costs, 3).astype(float)).rank()
    assert ranks.mean_ranks.to_dict() == pytest.approx({"x": 4 / 3, "y": 5 / 3})


def test_ranks_leave_out_the_oracle_and_say_what_failed():
    results = made_up(datasets="abc", learners="xyz", cleaning=("none", "oracle"), **ONE_CELL)
    folds = results.folds
    has_failed = (folds["learner"] == "x") | ((folds["learner"] == "z") & (folds["dataset"] == "c"))
    ranks = with_failures(results, has_failed).rank()
    assert ranks.mean_ranks.index.tolist() == ["y", "z", "x"]
    np.testing.assert_array_equal(ranks.mean_ranks, [1, 2, np.nan])
    assert ranks.n_missing[["y", "z", "x"]].tolist() == [0, 12, 36]
    assert len(ranks.scores) == 2


def test_friedmans_p_value_is_that_of_all_permutations():
    ranks = np.array([[1, 2, 3], [1, 3, 2], [1.5, 1.5, 3], [1, 2, 3]])
    shuffles = itertools.product(*(itertools.permutations(row) for row in ranks))
    spreads = np.array([np.sum(shuffle, axis=0).var() for shuffle in shuffles])
    exact = np.mean(spreads >= ranks.sum(axis=0).var() - 1e-9)
    assert significance.friedman_p_value(ranks) == pytest.approx(exact, abs=0.01)
    assert significance.friedman_p_value(np.tile([1.0, 2], (4, 1))) == pytest.approx(
        0.125, abs=0.01
    )


def test_friedmans_p_value_nears_the_chi_square_on_many_data_sets():
    scores = np.random.default_rng(1).normal([0, 0.1, 0.2, 0.4], 1, (60, 4))
    assert significance.friedman_p_value(stats.rankdata(scores, axis=1)) == pytest.approx(
        stats.friedmanchisquare(*scores.T).pvalue, abs=0.02
    )


def test_with_two_learners_the_critical_difference_is_the_sign_tests():
    assert significance.critical_difference(2, 25, 0.95) == pytest.approx(1.96 / 5, abs=1e-3)


def test_the_critical_difference_is_exceeded_by_chance_one_time_in_twenty():
    scores = np.random.default_rng(0).random((4_000, 40, 5))
    gaps = np.ptp(stats.rankdata(scores, axis=2).mean(axis=1), axis=1)
    assert 0.035 < np.mean(gaps > significance.critical_difference(5, 40, 0.95)) < 0.06


def equal_learners(n_studies, n_rows=120, repeats=10, folds=3):
    """Real cross-validation of two nearest-mean rules, each on one of two equally good columns."""
    random = np.random.default_rng(0)
    y = np.arange(n_rows) % 2
    X = random.normal(y, 1, (n_studies, 2, n_rows))
    errors = np.empty((n_studies, 2, repeats, folds))
    for repeat in range(repeats):
        fold_of = np.repeat(random.permutation(n_rows // 2) % folds, 2)
        for fold in range(folds):
            is_test = fold_of == fold
            means = [X[:, :, ~is_test & (y == k)].mean(axis=2, keepdims=True) for k in (0, 1)]
            predicted = abs(X[:, :, is_test] - means[1]) < abs(X[:, :, is_test] - means[0])
            errors[:, :, repeat, fold] = (predicted != y[is_test]).mean(axis=2)
    datasets = [f"d{i}" for i in range(n_studies)]
    return with_costs(made_up(datasets, **ONE_CELL, repeats=repeats, folds=folds), errors)


def test_the_false_positive_rate_holds_where_the_plain_test_fails():
    results = equal_learners(2_000)
    table = results.compare()
    plain = statistics.paired_differences(results.folds, 30, test_to_train=0)
    rates = [(each["p_value"] < 0.05).mean() for each in (table, plain)]
    print(f"False positives at 5%: corrected {rates[0]:.1%}, plain {rates[1]:.1%}")
    assert 0.02 < rates[0] < 0.065
    assert rates[1] > 0.4


def test_holm_holds_the_false_positive_rate_of_a_family():
    results = made_up([f"d{i}" for i in range(2_000)], "abcd", **ONE_CELL, folds=1, repeats=10)
    results = Results(results.folds, replace(results.description, protocol="fresh"))
    costs = np.random.default_rng(0).normal(10, 1, len(results.folds))
    table = with_costs(results, costs).compare(family="cell")
    with_holm = table["winner"].notna().groupby(table["dataset"]).any().mean()
    without = (table["p_value"] < 0.05).groupby(table["dataset"]).any().mean()
    print(f"Families with a false positive: Holm {with_holm:.1%}, uncorrected {without:.1%}")
    assert 0.025 < with_holm < 0.06
    assert without > 0.15
