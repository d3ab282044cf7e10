"""Ranks across data sets, with Friedman's test of them all and Wilcoxon's of each pair."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from fastcs.analysis import significance
from fastcs.analysis.methods import (
    BETWEEN,
    ROUNDING,
    Metric,
    arrange,
    choose_pairs,
    distinct_conditions,
    without_oracle,
)
from fastcs.core.errors import InputError, check_choice, check_number
from fastcs.study.description import Description


class RankTests:
    """The statistics of ``Results.rank``. Print it for all of them.

    Attributes
    ----------
    mean_ranks : Series
        Best first; 1 is the best possible. It is missing for one with no finished fit.
    scores : DataFrame
        What is ranked and tested, as data set × contender: the metric's mean, or where data sets
        have several settings, the mean rank over them, so that no cost matrix outweighs another.
    ranks : DataFrame
        The ranks of each row of ``scores``.
    statistic, p_chi2 : float
        Friedman's chi-square and its p-value, as ``scipy.stats.friedmanchisquare`` gives them.
    p_value : float
        Friedman's test by 9,999 permutations, which holds for few data sets too.
    pairs : DataFrame
        Wilcoxon's test of each pair: the data sets on which the first ``wins``, ``ties`` and has
        ``losses``, the ``statistic``, ``p_value``, ``p_holm``, and the ``winner`` where both
        ``p_holm`` and Friedman's test are significant.
    critical_difference : float
        Nemenyi's.
    n_missing : Series
        Each one's failed or absent fits. Only the splits that all finished are ranked.
    """

    def __init__(
        self,
        folds: pd.DataFrame,
        study: Description,
        metric: Metric,
        *,
        between: str = "method",
        baseline: str | None = None,
        confidence: float = 0.95,
    ) -> None:
        check_choice("between", between, BETWEEN)
        check_number("confidence", confidence, 0.5, 0.9999)
        self.metric, self.between = metric, between
        self.baseline, self.confidence = baseline, confidence
        entrants = folds if between == "cleaning" else without_oracle(folds, study)
        arranged = arrange(entrants, between, metric.name)
        values = pd.DataFrame(arranged.values, columns=pd.Index(arranged.contenders, name=between))
        self.n_missing = study.folds * study.repeats * len(arranged.conditions) - values.count()

        condition = np.searchsorted(arranged.starts, np.arange(len(values)), side="right") - 1
        shared = values.dropna(axis="columns", how="all").dropna()
        means = shared.groupby(condition[shared.index]).mean()
        means = means[means.index.isin(distinct_conditions(arranged))]
        datasets = pd.Index(arranged.conditions["dataset"].iloc[means.index])
        self.scores, self._sign = means.set_axis(datasets), metric.sign
        if datasets.has_duplicates:  # its settings are not independent: a data set has one vote
            by_setting = _ranked(self._sign * self.scores)
            self.scores, self._sign = by_setting.groupby(level=0, sort=False).mean(), 1
        n_datasets, n_ranked = self.scores.shape
        if n_datasets < 2 or n_ranked < 2:
            raise InputError(
                f"Ranks across data sets need two or more, each with a split that every {between} "
                f"finished, and two {between}s with results; there are {n_datasets} and {n_ranked}."
            )
        self.ranks = _ranked(self._sign * self.scores)
        mean_ranks = self.ranks.mean().reindex(values.columns).rename("mean_rank")
        self.mean_ranks = mean_ranks.sort_values(kind="stable")
        self.statistic = significance.friedman_statistic(self.ranks.to_numpy())
        self.p_chi2 = float(stats.chi2.sf(self.statistic, n_ranked - 1))
        if baseline is not None:
            choose_pairs(self.scores.columns.tolist(), baseline, n_datasets)  # to refuse it now

    @cached_property
    def p_value(self) -> float:
        return significance.friedman_p_value(self.ranks.to_numpy())

    @cached_property
    def critical_difference(self) -> float:
        n_datasets, n_ranked = self.ranks.shape
        return significance.critical_difference(n_ranked, n_datasets, self.confidence)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        names = self.mean_ranks.dropna().index
        first, second = choose_pairs(names.tolist(), self.baseline, len(self.scores))
        scores = self._sign * self.scores[names].to_numpy().T
        ranks = self.ranks[names].to_numpy().T
        is_tie = ranks[first] == ranks[second]
        # To ten digits, so that differences which are equal but for their last bits tie.
        digits, exponent = np.frexp(np.where(is_tie, 0, scores[second] - scores[first]))
        leads = np.ldexp(digits.round(10), exponent)
        ahead, behind, p = significance.wilcoxon(leads)
        p_holm = significance.holm(p)
        is_sure = np.maximum(p_holm, self.p_value) < 1 - self.confidence
        winner = pd.Series(np.where(ahead > behind, names[first], names[second]), dtype="str")
        return pd.DataFrame(
            {
                self.between: names[first],
                "versus": names[second],
                "wins": (leads > 0).sum(axis=1),
                "ties": (leads == 0).sum(axis=1),
                "losses": (leads < 0).sum(axis=1),
                "statistic": np.minimum(ahead, behind),
                "p_value": p,
                "p_holm": p_holm,
                "winner": winner.where(is_sure),
            }
        )

    @property
    def caveat(self) -> str:
        """Says so where no pair could be significant whatever the scores, and is "" otherwise."""
        n_datasets, n_ranked = self.ranks.shape
        n_pairs = n_ranked - 1 if self.baseline is not None else n_ranked * (n_ranked - 1) // 2
        needed = int(np.log2(2 * n_pairs / (1 - self.confidence))) + 1
        if n_datasets >= needed:
            return ""
        pairs = "one pair" if n_pairs == 1 else f"{n_pairs:,} pairs"
        return f"Wilcoxon-Holm on {pairs} needs {needed} data sets to find any difference."

    def __repr__(self) -> str:
        direction = "higher" if self.metric.higher_is_better else "lower"
        lines = [
            f"Mean ranks by {self.metric.name} ({direction} is better) on {len(self.ranks):,} "
            "data sets",
            self.mean_ranks.to_string(header=False, float_format="{:.2f}".format, max_rows=40),
            f"Friedman's test: chi-square {self.statistic:.2f}, p = {self.p_value:.2g} by "
            "permutation",
        ]
        try:
            pairs = self.pairs.fillna({"winner": ""})
            lines.append(pairs.to_string(index=False, float_format="{:.4g}".format, max_rows=40))
        except InputError as error:
            lines.append(str(error))
        return "\n".join([*lines, self.caveat]).strip()


def _ranked(scores: pd.DataFrame) -> pd.DataFrame:
    """Each row's ranks, 1 for the lowest."""
    size = scores.abs().max(axis="columns").replace(0, 1).to_numpy()[:, None]
    return (scores / size / ROUNDING).round().rank(axis="columns")
