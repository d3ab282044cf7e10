import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcs import CostTreeClassifier, Study, audit_labels, filter_labels
from fastcs.cleaning.filters import FILTERS, LEAST_ROWS, rows_to_keep
from fastcs.cleaning.label_quality import LabelQuality, encode_labelled, judge_labels
from fastcs.core.cost_table import CostTable
from fastcs.core.costs import cost_table
from fastcs.core.errors import InputError
from fastcs.study import cleaning as arms
from tests.cleaning.samples import blobs, noisy_blobs
from tests.export.samples import mixed_table


@pytest.mark.parametrize("shares", [(0.7, 0.3), (0.5, 0.3, 0.2)])
@pytest.mark.parametrize("method", FILTERS)
def test_a_filter_removes_wrong_labels_and_keeps_right_ones(method, shares):
    X, y, true = noisy_blobs(500, shares=shares)
    keep = filter_labels(X, y, method)
    assert (keep.dtype, keep.shape) == (bool, (500,))
    assert keep[y == true].mean() > 0.95
    assert keep[y != true].mean() < 0.2


def test_consensus_removes_only_some_of_what_the_majority_does():
    X, y, _ = noisy_blobs(300, gap=1.5)
    consensus, majority = (filter_labels(X, y, method) for method in ("consensus", "majority"))
    assert consensus[majority].all()
    assert consensus.sum() > majority.sum()
    np.testing.assert_array_equal(filter_labels(X, y, "majority", costs={1: 20}), majority)


def test_the_cost_guided_filter_spares_the_dear_class():
    X, y, _ = noisy_blobs(600, gap=2)
    even, dear, scaled = (
        filter_labels(X, y, "cost_guided", costs=costs)
        for costs in (None, [[0, 1], [10, 0]], [[0, 1e-6], [1e-5, 0]])
    )
    assert dear[y == 1].sum() > even[y == 1].sum()
    assert dear[y == 0].sum() < even[y == 0].sum()
    np.testing.assert_array_equal(scaled, dear)


@pytest.mark.parametrize("method", FILTERS)
def test_a_class_without_signal_survives(method):
    X, y = np.random.default_rng(0).normal(size=(100, 3)), np.array(["a"] * 97 + ["b"] * 3)
    with pytest.warns(UserWarning, match="'b'"):
        keep = filter_labels(X, y, method)
    assert keep[y == "b"].all()
    assert CostTreeClassifier().fit(X[keep], y[keep]).classes_.tolist() == ["a", "b"]


@given(st.sampled_from(list(FILTERS)), st.integers(1, 60), st.integers(2, 5), st.integers(0, 999))
def test_no_judgement_empties_a_class(method, n_rows, n_classes, seed):
    random = np.random.default_rng(seed)
    labels, *votes = random.integers(0, n_classes, (4, n_rows))
    clean, truth = random.dirichlet(np.full(n_classes, 0.2), (2, n_rows))
    quality = LabelQuality(labels, np.array(votes), clean, truth, None)
    keep, _ = rows_to_keep(quality, method, CostTable(np.arange(n_classes), 1 - np.eye(n_classes)))
    had, has = (np.bincount(some, minlength=n_classes) for some in (labels, labels[keep]))
    assert (has >= np.minimum(had, LEAST_ROWS)).all()


def test_a_study_filters_training_rows_only_and_scores_the_filters(monkeypatch):
    judged = []

    def judge(table, labels, *rest):
        judged.append((table.rows, labels))
        return judge_labels(table, labels, *rest)

    monkeypatch.setattr(arms, "judge_labels", judge)
    X, true = blobs(450)
    cleaning = ["none", "oracle", *FILTERS]
    study = Study(
        {"blobs": (X, true)}, noise_levels=0.2, cost_ratios=[5, 10], cleaning=cleaning, repeats=1
    )
    results = study.run(n_jobs=1, progress=False)
    # One judgement for each fold serves all filters and costs, and each row is tested in one fold.
    assert np.bincount(np.concatenate([rows for rows, _ in judged])).tolist() == [2] * 450
    assert all(0.1 < np.mean(labels != true[rows]) < 0.3 for rows, labels in judged)
    cells = results.summary().query("cost_ratio == 10").set_index("cleaning")
    found = cells[["filter_precision", "filter_recall"]]
    assert found.loc["none"].isna().all()
    assert (found.loc["oracle"] == 1).all()
    assert (found.loc[list(FILTERS)] > 0.7).all(axis=None)
    assert (cells.loc[["majority", "cost_guided"], "cost"] < cells.loc["none", "cost"] / 2).all()


def test_precision_is_of_the_removed_rows_and_recall_of_the_flipped():
    rows = object.__new__(arms.NoisyRows)
    rows.flipped, rows.n_flipped = np.arange(10) < 4, 4
    keep = ~np.isin(np.arange(10), [0, 9])
    assert arms.precision_and_recall(rows, keep) == (1 / 2, 1 / 4)


def test_the_audit_puts_wrong_labels_first_with_honest_probabilities():
    X, y, true = noisy_blobs(600, 0.15, shares=(0.5, 0.3, 0.2))
    names = np.array(["a", "b", "c"])
    audit = audit_labels(pd.DataFrame(X, index=range(600, 0, -1)), names[y])
    assert audit.columns.tolist() == ["row", "label", "suggested", "p_wrong", "cost_at_stake"]
    assert sorted(audit["row"]) == list(range(600))
    assert audit["p_wrong"].is_monotonic_decreasing
    assert audit["label"].tolist() == names[y[audit["row"]]].tolist()
    assert (audit["suggested"] != audit["label"]).all()
    first = audit.head(50)
    assert np.mean(first["suggested"] == names[true[first["row"]]]) > 0.95
    assert audit["p_wrong"].sum() == pytest.approx(np.sum(y != true), rel=0.15)


def test_over_several_tables_the_audit_expects_as_many_wrong_labels_as_there_are():
    tables = [noisy_blobs(600, 0.15, shares=(0.5, 0.3, 0.2), seed=seed) for seed in range(6)]
    expected = sum(audit_labels(X, y)["p_wrong"].sum() for X, y, _ in tables)
    assert expected == pytest.approx(sum(np.sum(y != true) for _, y, true in tables), rel=0.1)


def test_costs_change_what_is_at_stake_and_nothing_else():
    X, y, _ = noisy_blobs(200)
    plain, priced = (audit_labels(X, y, costs=costs) for costs in (None, {1: 10}))
    stake = priced.pop("cost_at_stake")
    pd.testing.assert_frame_equal(priced, plain.drop(columns="cost_at_stake"))
    prices = np.where(priced["label"] == 0, 10, 1)  # a wrong 0 hides a 1
    np.testing.assert_allclose(stake, priced["p_wrong"] * prices, atol=1e-12)


def test_the_audit_doubts_no_label_that_known_rates_rule_out():
    X, y, _ = noisy_blobs(200)
    audit = audit_labels(X, y, noise_rates=[[1, 0], [0.3, 0.7]])
    most_doubt = audit.groupby("label")["p_wrong"].max()
    assert most_doubt[0] > 0.5
    assert most_doubt[1] == 0


def test_clean_labels_are_hardly_doubted():
    assert audit_labels(*blobs(300, gap=6))["p_wrong"].sum() < 0.5


def test_a_mixed_table_and_a_single_class():
    X, y = mixed_table(80, 0)
    pd.testing.assert_frame_equal(audit_labels(X, y), audit_labels(X.convert_dtypes(), y))
    assert filter_labels(X, ["a"] * 80).all()
    assert not audit_labels(X, ["a"] * 80)["p_wrong"].any()


def test_bad_input_is_named():
    X, y = blobs(20)
    with pytest.raises(InputError, match=r"'consensus'.*not 'oracle'"):
        filter_labels(X, y, "oracle")
    for function in (filter_labels, audit_labels):
        with pytest.raises(InputError, match="20 rows, but y has 19"):
            function(X, y[1:])


def test_a_filter_takes_the_rates_near_the_top_of_their_posterior():
    """Averaged over them, a chance of no noise would keep the costly class's wrong labels."""
    X, y, _ = noisy_blobs(300, 0.1, gap=2)
    table, labels, *_ = encode_labelled(X, y, None)
    averaged, upper = (judge_labels(table, labels, 2, 0, average=flag) for flag in (True, False))
    removed = [
        ~rows_to_keep(q, "cost_guided", cost_table({1: 10}, np.arange(2)))[0]
        for q in (averaged, upper)
    ]
    assert removed[1].sum() > removed[0].sum()
    assert (filter_labels(X, y, "cost_guided", {1: 10}) == ~removed[1]).all()
