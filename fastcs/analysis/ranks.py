"""Ranks across data sets, with Friedman's test of them all and Wilcoxon's of each pair."""

from functools import cached_property
from typing import Any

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
        What is ranked, as data set × method: the metric's mean, or where data sets
        have several settings, the mean rank over them, so that no cost matrix outweighs another.
    ranks : DataFrame
        The ranks of each row of ``scores``.
    statistic, p_chi2 : float
        Friedman's chi-square and its p-value, as ``scipy.stats.friedmanchisquare`` gives them.
    p_value : float
        Friedman's test by 9,999 permutations, which holds for few data sets too.
    pairs : DataFrame
        Wilcoxon's test of each pair alone: the data sets on which the first ``wins``, ``ties`` and
        has ``losses``, the ``statistic``, ``p_value``, ``p_holm``, and the ``winner`` where
        both ``p_holm`` and Friedman's test are significant.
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
        values = pd.DataFrame(arranged.values, columns=pd.Index(arranged.methods, name=between))
        self.n_missing = study.folds * study.repeats * len(arranged.conditions) - values.count()

        condition = np.searchsorted(arranged.starts, np.arange(len(values)), side="right") - 1
        is_distinct = np.isin(condition, distinct_conditions(arranged))
        self._values = values.set_axis(condition)[is_distinct]
        self._datasets = arranged.conditions["dataset"]
        self.scores, self._sign = self._by_dataset(values.columns[values.count() > 0])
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
        # To ten digits, so that differences which are equal but for their last bits tie.
        digits, exponent = np.frexp(self._leads(names, first, second))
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

    def _means(self, names: pd.Index) -> pd.DataFrame:
        """Settings × methods, over the splits that all of these finished, indexed by data set."""
        means = self._values[names].dropna().groupby(level=0).mean()
        return means.set_axis(pd.Index(self._datasets.iloc[means.index]))

    def _by_dataset(self, names: pd.Index) -> tuple[pd.DataFrame, int]:
        """The scores, and their sign. A data set has one vote, whatever its settings."""
        means = self._means(names)
        if not means.index.has_duplicates:
            return means, self.metric.sign
        return _ranked(self.metric.sign * means).groupby(level=0, sort=False).mean(), 1

    def _leads(self, names: pd.Index, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Pairs × data sets: how far the first is ahead. No third method plays any part in it.

        Where data sets have several settings, it is the share of them won, less the share lost.
        """

        def leads(names: pd.Index, first: Any, second: Any) -> pd.DataFrame:
            means = self.metric.sign * self._means(names)
            one, other = means.to_numpy()[:, first], means.to_numpy()[:, second]
            gaps = np.where(np.abs(other - one) > ROUNDING * np.abs(one), other - one, 0)
            gaps = np.sign(gaps) if means.index.has_duplicates else gaps
            return pd.DataFrame(gaps, means.index).groupby(level=0, sort=False).mean()

        if self._values[names].notna().all(axis=None):
            return leads(names, first, second).to_numpy().T
        pairs = (names[[i, j]] for i, j in zip(first, second, strict=True))
        return pd.concat([leads(pair, [0], [1]) for pair in pairs], axis=1).fillna(0).to_numpy().T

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
