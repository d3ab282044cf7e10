"""Which learner won, and how surely: the table of fits in, a table of comparisons out.

Within a data set, learners are compared on the splits they share, by Nadeau and Bengio's
corrected t-test. Across data sets, they are ranked, with Friedman's test and Nemenyi's critical
difference. A *condition* is a cell of the grid without the thing compared; a *split* is one
repeat and fold of a condition.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from fastcs.core.errors import InputError, check_choice, check_number, listing
from fastcs.core.limits import MAX_COMPARISONS, check_limit
from fastcs.kernels.common.arrays import Floats
from fastcs.study.design.arms import ARMS
from fastcs.study.design.description import Description
from fastcs.study.results.folds import CELL_KEYS

# A metric times its sign is lower for the better learner.
METRIC_SIGNS = {"cost": 1, "accuracy": -1, "false_alarm_rate": 1, "miss_rate": 1}
_SETTING = ["dataset", "noise", "noise_level", "costs", "cost_ratio"]
_CONDITION_KEYS = {
    "learner": [*_SETTING, "cleaning"],
    "cleaning": [*_SETTING, "learner"],
    "method": _SETTING,
}
_ROUNDING = 1e-12  # scores this close, relative to their size, are equal
_PERMUTATIONS = 9_999


class _Scores(NamedTuple):
    conditions: pd.DataFrame
    contenders: list[str]
    values: Floats  # split × contender, in order of condition; NaN for a failed or absent fit
    starts: np.ndarray  # each condition's first split


def method_name(learner: str, cleaning: str) -> str:
    """A learner together with the cleaning of its training labels."""
    _, plus, ending = learner.rpartition(" + ")
    is_ambiguous = plus and ending in ARMS
    return learner if cleaning == "none" and not is_ambiguous else f"{learner} + {cleaning}"


def compare(
    folds: pd.DataFrame,
    study: Description,
    *,
    between: str = "learner",
    across: str = "folds",
    metric: str = "cost",
    baseline: str | None = None,
    confidence: float = 0.95,
    family: str = "study",
) -> pd.DataFrame:
    """``Results.compare``: checks its options, and picks the test that the protocol calls for."""
    check_choice("between", between, _CONDITION_KEYS)
    check_choice("across", across, ("folds", "datasets"))
    check_choice("metric", metric, METRIC_SIGNS)
    check_choice("family", family, ("study", "cell"))
    check_number("confidence", confidence, 0.5, 0.9999)
    options: dict[str, Any] = {"between": between, "metric": metric, "confidence": confidence}
    n_splits = study.folds * study.repeats
    if across == "datasets":
        if baseline is not None or family != "study":
            raise InputError("baseline and family apply across folds, not across data sets.")
        return friedman_ranks(folds, n_splits, **options)
    overlap = 0.0 if study.protocol == "fresh" else 1 / (study.folds - 1)
    counts, overlaps = (
        dict.fromkeys(study.datasets, n_splits),
        dict.fromkeys(study.datasets, overlap),
    )
    if timed := [name for name, data in study.datasets.items() if data.split_by == "time"]:
        folds = _one_per_period(folds, timed, metric)
        for name in timed:
            data = study.datasets[name]
            counts[name], overlaps[name] = study.folds, data.n_test / data.n_train
    return paired_differences(folds, counts, overlaps, baseline=baseline, family=family, **options)


def _one_per_period(folds: pd.DataFrame, timed: list[str], metric: str) -> pd.DataFrame:
    """Repeats of a split by time test the same rows, so their mean counts as one fit."""
    repeat = folds["repeat"].mask(folds["dataset"].isin(timed), 0)
    fits = folds.assign(repeat=repeat).groupby(
        [*CELL_KEYS, "repeat", "fold"], sort=False, dropna=False, observed=True
    )
    return fits[metric].mean().reset_index()


def paired_differences(
    folds: pd.DataFrame,
    n_splits: int | Mapping[str, int],
    test_to_train: float | Mapping[str, float],
    *,
    between: str = "learner",
    metric: str = "cost",
    baseline: str | None = None,
    confidence: float = 0.95,
    family: str = "study",
) -> pd.DataFrame:
    """One row for each condition and pair of contenders; ``Results.compare`` has the columns.

    ``test_to_train`` is n_test / n_train where the splits share rows, and 0 where each is drawn
    afresh. ``n_splits`` is the number that a finished condition has. Both may be by data set.
    """
    scores = _scores(folds, between, metric)
    first, second = _pairs(scores, baseline)
    n_conditions, names = len(scores.conditions), np.array(scores.contenders, dtype=object)
    count, mean, variance = _moments(scores, first, second)

    with np.errstate(divide="ignore", invalid="ignore"):
        se = np.sqrt(variance * (1 / count + _by_condition(test_to_train, scores)))
        t = np.where((mean == 0) & (se == 0), 0, np.abs(mean) / se)
    p = 2 * stats.t.sf(t, count - 1)
    counts, position = np.unique(count, return_inverse=True)  # the quantile is slow: ask once each
    margin = se * stats.t.ppf((1 + confidence) / 2, counts - 1)[position.reshape(count.shape)]
    p_holm = holm(p if family == "cell" else p.ravel()).ravel()

    table = scores.conditions.iloc[np.repeat(np.arange(n_conditions), len(first))]
    one, other = np.tile(names[first], n_conditions), np.tile(names[second], n_conditions)
    ahead = np.where(METRIC_SIGNS[metric] * mean.ravel() < 0, one, other)
    return table.reset_index(drop=True).assign(
        **{between: pd.Series(one, dtype="str").array},
        versus=pd.Series(other, dtype="str").array,
        difference=mean.ravel(),
        low=(mean - margin).ravel(),
        high=(mean + margin).ravel(),
        p_value=p.ravel(),
        p_holm=p_holm,
        winner=pd.Series(np.where(p_holm < 1 - confidence, ahead, np.nan), dtype="str").array,
        n_pairs=count.ravel().astype(int),
        n_missing=(_by_condition(n_splits, scores) - count).ravel().astype(int),
    )


def _by_condition(value: float | Mapping[str, float], scores: _Scores) -> Any:
    if not isinstance(value, Mapping):
        return value
    return np.array([value[name] for name in scores.conditions["dataset"]])[:, None]


def holm(p_values: Floats) -> Floats:
    """Holm's adjusted p-values. The last axis is a family, of which a NaN is no member."""
    order = np.argsort(p_values, axis=-1)  # NaN sorts last
    size = np.isfinite(p_values).sum(axis=-1, keepdims=True)
    steps = np.take_along_axis(p_values, order, -1) * (size - np.arange(p_values.shape[-1]))
    adjusted = np.empty_like(p_values)
    np.put_along_axis(adjusted, order, np.minimum(np.maximum.accumulate(steps, -1), 1), -1)
    return adjusted


def friedman_ranks(
    folds: pd.DataFrame,
    n_splits: int,
    *,
    between: str = "learner",
    metric: str = "cost",
    confidence: float = 0.95,
) -> pd.DataFrame:
    """One row per contender, best first; ``Results.compare`` has the columns.

    The cells of one data set are not independent, so each data set casts one vote: its
    contenders in the order of their mean rank over its conditions.
    """
    is_oracle = folds["cleaning"] == "oracle"
    if between != "cleaning" and not is_oracle.all():
        folds = folds[~is_oracle]  # nobody has the oracle's help in practice
    scores = _scores(folds, between, metric)
    votes = _votes(scores, METRIC_SIGNS[metric])
    n_datasets, n_ranked = votes.shape
    if n_datasets < 2 or n_ranked < 2:
        raise InputError(
            f"Ranks across data sets need two or more, each with a split that every {between} "
            f"finished, and two {between}s with results; there are {n_datasets} and {n_ranked}."
        )
    table = pd.DataFrame(
        {
            between: scores.contenders,
            "mean_rank": votes.mean().reindex(scores.contenders).to_numpy(),
            "critical_difference": critical_difference(n_ranked, n_datasets, confidence),
            "p_value": friedman_p_value(votes.to_numpy()),
            "n_datasets": n_datasets,
            "n_missing": n_splits * len(scores.conditions) - np.isfinite(scores.values).sum(axis=0),
        }
    )
    return table.sort_values("mean_rank", kind="stable", ignore_index=True)


def friedman_p_value(ranks: Floats) -> float:
    """Friedman's test on ranks (data set × contender), by shuffling each data set's ranks.

    The usual chi-square is too sure with few data sets: 0.046 for four wins in four, not 0.125.
    """
    generator = np.random.default_rng(0)
    rank_sums = np.zeros((_PERMUTATIONS, ranks.shape[1]))
    for vote in ranks:
        rank_sums += generator.permuted(np.broadcast_to(vote, rank_sums.shape), axis=1)
    as_extreme = (rank_sums**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum()
    return float(1 + as_extreme.sum()) / (1 + _PERMUTATIONS)


def critical_difference(n_contenders: int, n_datasets: int, confidence: float) -> float:
    """Nemenyi's: the least gap between two mean ranks that chance does not explain."""
    quantile = stats.studentized_range.ppf(confidence, n_contenders, np.inf)
    return float(quantile * np.sqrt(n_contenders * (n_contenders + 1) / (12 * n_datasets)))


def _scores(folds: pd.DataFrame, between: str, metric: str) -> _Scores:
    keys = _CONDITION_KEYS[between]
    condition, conditions = _groups(folds, keys)
    if between == "method":
        contender, methods = _groups(folds, ["learner", "cleaning"])
        contenders = [method_name(*method) for method in methods.itertuples(index=False)]
    else:
        contender, names = _groups(folds, [between])
        contenders = names[between].tolist()
    split, splits = _groups(folds.assign(condition=condition), ["condition", "repeat", "fold"])
    values = np.full((len(splits), len(contenders)), np.nan)
    values[split, contender] = folds[metric].to_numpy(dtype=float)
    order = np.argsort(splits["condition"].to_numpy(), kind="stable")
    starts = np.searchsorted(splits["condition"].to_numpy()[order], np.arange(len(conditions)))
    return _Scores(conditions, contenders, values[order], starts)


def _groups(table: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, pd.DataFrame]:
    """Each row's group, numbered in order of appearance, and each group's keys."""
    group = table.groupby(keys, sort=False, dropna=False, observed=True).ngroup().to_numpy()
    group = pd.factorize(group)[0]
    return group, table[keys].iloc[np.unique(group, return_index=True)[1]].reset_index(drop=True)


def _pairs(scores: _Scores, baseline: str | None) -> tuple[np.ndarray, np.ndarray]:
    count = len(scores.contenders)
    if baseline is not None and baseline not in scores.contenders:
        raise InputError(f"baseline must be one of {listing(scores.contenders)}, not {baseline!r}.")
    n_pairs = count * (count - 1) // 2 if baseline is None else count - 1
    remedy = "Compare each with one of them, by giving baseline=."
    check_limit("comparisons", n_pairs * len(scores.conditions), MAX_COMPARISONS, remedy)
    if baseline is None:
        first, second = np.triu_indices(count, 1)
        return first, second
    position = scores.contenders.index(baseline)
    return np.delete(np.arange(count), position), np.full(count - 1, position)


def _moments(scores: _Scores, first: np.ndarray, second: np.ndarray) -> Floats:
    """The count, mean and variance of the paired differences, each as condition × pair."""
    moments = np.empty((3, len(scores.conditions), len(first)))
    sizes = np.diff(scores.starts, append=len(scores.values))
    step = max(1, len(scores.contenders))  # a batch of pairs is then no larger than the scores
    for start in range(0, len(first), step):
        batch = slice(start, start + step)
        one, other = scores.values[:, first[batch]], scores.values[:, second[batch]]
        paired = np.isfinite(one - other)
        difference = np.where(np.abs(one - other) > _ROUNDING * np.abs(one), one - other, 0)
        count = np.add.reduceat(paired, scores.starts, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = np.add.reduceat(difference, scores.starts) / count
            deviation = np.where(paired, difference - np.repeat(mean, sizes, axis=0), 0)
            variance = np.add.reduceat(deviation**2, scores.starts) / (count - 1)
        moments[:, :, batch] = count, mean, np.where(count > 1, variance, np.nan)
    return moments


def _votes(scores: _Scores, sign: int) -> pd.DataFrame:
    """Ranks as data set × contender, from the splits that all finished but those with no fit."""
    values = pd.DataFrame(sign * scores.values, columns=scores.contenders)
    condition = np.searchsorted(scores.starts, np.arange(len(values)), side="right") - 1
    shared = values.dropna(axis="columns", how="all").dropna()
    means = shared.groupby(condition[shared.index]).mean()
    size = means.abs().max(axis="columns").replace(0, 1)
    ranks = (means.div(size, axis="index") / _ROUNDING).round().rank(axis="columns")
    datasets = scores.conditions["dataset"].to_numpy()[ranks.index]
    return ranks.groupby(datasets).mean().rank(axis="columns")
