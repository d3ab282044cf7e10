"""Tests on plain arrays: Holm's correction, and Friedman's, Nemenyi's and Wilcoxon's tests."""

import numpy as np
from scipy import stats

from fastcs.kernels.common.arrays import Floats

_PERMUTATIONS = 9_999
_MOST_EXACT = 50  # data sets; SciPy too turns to the normal approximation past this


def holm(p_values: Floats) -> Floats:
    """Holm's adjusted p-values. The last axis is a family, of which a NaN is no member."""
    order = np.argsort(p_values, axis=-1)  # NaN sorts last
    size = np.isfinite(p_values).sum(axis=-1, keepdims=True)
    steps = np.take_along_axis(p_values, order, -1) * (size - np.arange(p_values.shape[-1]))
    adjusted = np.empty_like(p_values)
    np.put_along_axis(adjusted, order, np.minimum(np.maximum.accumulate(steps, -1), 1), -1)
    return adjusted


def friedman_statistic(ranks: Floats) -> float:
    """Friedman's chi-square for ranks (data set × method), corrected for ties.

    SciPy's function refuses two methods.
    """
    centred = ranks - ranks.mean()
    spread = (centred**2).sum()
    return float((ranks.shape[1] - 1) * (centred.sum(axis=0) ** 2).sum() / spread) if spread else 0


def friedman_p_value(ranks: Floats) -> float:
    """Friedman's test on ranks (data set × method), by shuffling each data set's ranks.

    The usual chi-square is too sure with few data sets: 0.046 for four wins in four, not 0.125.
    """
    generator = np.random.default_rng(0)
    rank_sums = np.zeros((_PERMUTATIONS, ranks.shape[1]))
    for vote in ranks:
        rank_sums += generator.permuted(np.broadcast_to(vote, rank_sums.shape), axis=1)
    as_extreme = (rank_sums**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum()
    return float(1 + as_extreme.sum()) / (1 + _PERMUTATIONS)


def critical_difference(n_methods: int, n_datasets: int, confidence: float) -> float:
    """Nemenyi's: the least gap between two mean ranks that chance does not explain."""
    quantile = stats.studentized_range.ppf(confidence, n_methods, np.inf)
    return float(quantile * np.sqrt(n_methods * (n_methods + 1) / (12 * n_datasets)))


def wilcoxon(differences: Floats) -> tuple[Floats, Floats, Floats]:
    """Of each row without its zeros: the positive and the negative rank sum, and the two-sided p.

    The p-value is exact even with ties, where SciPy's depends on its version.
    """
    n_zeros = (differences == 0).sum(axis=1, keepdims=True)
    ranks = np.where(differences == 0, 0, stats.rankdata(np.abs(differences), axis=1) - n_zeros)
    plus, minus = ((ranks * (sign * differences > 0)).sum(axis=1) for sign in (1, -1))
    p = np.ones(len(ranks))
    is_long = np.count_nonzero(differences, axis=1) > _MOST_EXACT
    if is_long.any():
        p[is_long] = stats.wilcoxon(differences[is_long], axis=1).pvalue
    chances: dict[bytes, Floats] = {}
    doubled = np.sort(2 * ranks, axis=1).astype(int)  # tied ranks end in a half
    for row in np.flatnonzero(~is_long):
        if (pattern := doubled[row].tobytes()) not in chances:
            chances[pattern] = _chance_of_at_most(doubled[row])
        p[row] = min(1, 2 * chances[pattern][int(2 * min(plus[row], minus[row]))])
    return plus, minus, p


def _chance_of_at_most(ranks: np.ndarray) -> Floats:
    """The distribution function of the sum of the ranks that fair coins pick."""
    chance = np.zeros(ranks.sum() + 1)
    chance[0] = 1
    for rank in ranks[ranks > 0]:
        chance[rank:] += chance[:-rank].copy()
        chance /= 2
    return chance.cumsum()
