import itertools

import numpy as np
import pytest
from scipy import stats

from fastcs.analysis import significance
from fastcs.core.errors import InputError
from tests.made_up_results import made_up, with_metric

pytestmark = pytest.mark.filterwarnings("error")

# Table 6 of Demšar (2006), from memory: AUC of C4.5 as it is, and with m, cf and both tuned. The
# paper ranks the last two apart on "voting", the 13th, by digits that it does not print.
DEMSAR = [
    [0.763, 0.768, 0.771, 0.798],
    [0.599, 0.591, 0.590, 0.569],
    [0.954, 0.971, 0.968, 0.967],
    [0.628, 0.661, 0.654, 0.657],
    [0.882, 0.888, 0.886, 0.898],
    [0.936, 0.931, 0.916, 0.931],
    [0.661, 0.668, 0.609, 0.685],
    [0.583, 0.583, 0.563, 0.625],
    [0.775, 0.838, 0.866, 0.875],
    [1.000, 1.000, 1.000, 1.000],
    [0.940, 0.962, 0.965, 0.962],
    [0.619, 0.666, 0.614, 0.669],
    [0.972, 0.981, 0.9751, 0.975],
    [0.957, 0.978, 0.946, 0.970],
]


def scored(scores, sign=-1):
    n_datasets, n_learners = np.shape(scores)
    names = [f"d{i}" for i in range(n_datasets)]
    results = made_up(names, "abcdef"[:n_learners], levels=(0,), costs=(2,), folds=2, repeats=1)
    return with_metric(results, "auc", np.repeat(scores, 2), sign)


def test_demsars_worked_example():
    ranks = scored(DEMSAR).rank("auc")
    assert ranks.mean_ranks.round(3).to_dict() == {"d": 1.964, "b": 2, "c": 2.893, "a": 3.143}
    assert ranks.critical_difference == pytest.approx(1.25, abs=0.005)
    at_10 = scored(DEMSAR).rank("auc", confidence=0.9)
    assert at_10.critical_difference == pytest.approx(1.12, abs=0.005)
    # His chi-square has no correction for ties: one tie of four, and three of two.
    assert ranks.statistic * (1 - (60 + 3 * 6) / (14 * 60)) == pytest.approx(9.28, abs=0.01)
    assert ranks.p_value < 0.05
    # He gives the two zeros ranks, and has 12 = 1.5 + 3.5 + 7. Without them that is 1.5 + 5.
    (pair,) = ranks.pairs.query("method == 'b' and versus == 'a'").itertuples()
    assert (pair.wins, pair.ties, pair.losses, pair.statistic) == (10, 2, 2, 6.5)
    assert pair.p_value < 0.05


@pytest.mark.parametrize("n_datasets", [8, 30, 60])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_tests_are_scipys(n_datasets, sign):
    scores = np.random.default_rng(n_datasets).normal([0, 0.3, 1, 3], 1, (n_datasets, 4))
    ranks = scored(scores, sign).rank("auc")
    expected = stats.rankdata(sign * scores, axis=1).mean(axis=0)
    np.testing.assert_allclose(ranks.mean_ranks[list("abcd")], expected)
    assert (ranks.statistic, ranks.p_chi2) == pytest.approx(stats.friedmanchisquare(*scores.T))
    for pair in ranks.pairs.itertuples():
        test = stats.wilcoxon(ranks.scores[pair.method], ranks.scores[pair.versus])
        assert (pair.statistic, pair.p_value) == pytest.approx((test.statistic, test.pvalue))
    assert ranks.pairs["p_holm"].min() == pytest.approx(6 * ranks.pairs["p_value"].min())
    extremes = ranks.pairs.iloc[2]  # the first against the last
    assert extremes["winner"] == ("a" if sign == 1 else "d")


def test_ties_get_scipys_correction_and_wilcoxons_exact_chance():
    scores = np.random.default_rng(0).integers(0, 4, (9, 5)).astype(float)
    assert scored(scores).rank("auc").statistic == pytest.approx(
        stats.friedmanchisquare(*scores.T).statistic
    )
    differences = (scores - scores[:, :1]).T
    for row, p in zip(differences, significance.wilcoxon(differences)[2], strict=True):
        signed = np.sign(row[row != 0]) * stats.rankdata(abs(row[row != 0]))
        flips = np.array(list(itertools.product([1, -1], repeat=len(signed))))
        assert p == pytest.approx(np.mean(abs(flips @ signed) >= abs(signed.sum())))


def test_equal_scores_give_no_winner():
    ranks = scored(np.ones((7, 3))).rank("auc")
    assert (ranks.statistic, ranks.p_value, *set(ranks.pairs["p_holm"])) == (0, 1, 1)


def test_too_few_data_sets_for_the_pairs_are_pointed_out_and_a_baseline_helps():
    results = scored(np.arange(8 * 5).reshape(8, 5) ** 2.0)
    assert results.rank("auc").pairs["winner"].isna().all()
    assert "10 pairs needs 9 data sets" in repr(results.rank("auc"))
    against = results.rank("auc", baseline="c")
    assert against.pairs["winner"].tolist() == ["e", "d", "c", "c"]
    assert not against.caveat
    with pytest.raises(InputError, match="baseline"):
        results.rank(baseline="C")


def test_level_0_of_two_noise_models_has_one_say():
    results = made_up("ab", "xy", noise=("trc", "prc", "pair"), levels=(0, 0.1), costs=(2,))
    folds = results.folds
    x_wins = (folds["noise_level"] == 0) | (folds["noise"] == "trc")
    folds["cost"] = 2.0 - (x_wins == (folds["learner"] == "x"))
    assert results.rank().mean_ranks.tolist() == [1.5, 1.5]
