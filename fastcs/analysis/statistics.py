"""Which learner won, and how surely: the table of fits in, a table of comparisons out.

Within a data set, methods are compared on the splits they share, by Nadeau and Bengio's
corrected t-test.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from fastcs.analysis.folds import cell_keys
from fastcs.analysis.methods import (
    BETWEEN,
    COST,
    ROUNDING,
    Metric,
    Scores,
    arrange,
    choose_pairs,
)
from fastcs.analysis.significance import holm
from fastcs.core.errors import check_choice, check_number
from fastcs.kernels.common.arrays import Floats
from fastcs.study.description import Description


def compare(
    folds: pd.DataFrame,
    study: Description,
    *,
    between: str = "learner",
    metric: Metric = COST,
    baseline: str | None = None,
    confidence: float = 0.95,
    family: str = "study",
) -> pd.DataFrame:
    """``Results.compare``: checks its options, and picks the test that the protocol calls for."""
    check_choice("between", between, BETWEEN)
    check_choice("family", family, ("study", "cell"))
    check_number("confidence", confidence, 0.5, 0.9999)
    options: dict[str, Any] = {"between": between, "metric": metric, "confidence": confidence}
    counts, overlaps = {}, {}
    for name, data in study.datasets.items():
        counts[name] = study.folds * (1 if data.has_fixed_folds else study.repeats)
        if study.protocol == "fresh":
            overlaps[name] = 0.0
        elif data.split_by in ("rows", "groups"):
            overlaps[name] = 1 / (study.folds - 1)
        else:
            overlaps[name] = data.n_test / data.n_train
    if fixed := [name for name, data in study.datasets.items() if data.has_fixed_folds]:
        folds = _one_per_fold(folds, fixed, metric.name)
    pairs = paired_differences(folds, counts, overlaps, baseline=baseline, family=family, **options)
    if between == "method" or not (methods := study.definition.get("methods")):
        return pairs
    other = BETWEEN[between][0]  # a pair of which one was never to be run is no comparison
    run = [pair if between == "learner" else pair[::-1] for pair in methods]
    is_run = [
        [first, same] in run and [second, same] in run
        for first, second, same in pairs[[between, "versus", other]].to_numpy().tolist()
    ]
    return pairs[np.array(is_run, bool)].reset_index(drop=True)


def _one_per_fold(folds: pd.DataFrame, fixed: list[str], metric: str) -> pd.DataFrame:
    """Repeats of fixed folds, as by time, test the same rows, so their mean counts as one fit."""
    repeat = folds["repeat"].mask(folds["dataset"].isin(fixed), 0)
    keys = [*cell_keys(folds), "repeat", "fold"]
    fits = folds.assign(repeat=repeat).groupby(keys, sort=False, dropna=False, observed=True)
    return fits[metric].mean().reset_index()


def paired_differences(
    folds: pd.DataFrame,
    n_splits: int | Mapping[str, int],
    test_to_train: float | Mapping[str, float],
    *,
    between: str = "learner",
    metric: Metric = COST,
    baseline: str | None = None,
    confidence: float = 0.95,
    family: str = "study",
) -> pd.DataFrame:
    """One row for each condition and pair of methods; ``Results.compare`` has the columns.

    ``test_to_train`` is n_test / n_train where the splits share rows, and 0 where each is drawn
    afresh. ``n_splits`` is the number that a finished condition has. Both may be by data set.
    """
    scores = arrange(folds, between, metric.name)
    first, second = choose_pairs(scores.methods, baseline, len(scores.conditions))
    n_conditions, names = len(scores.conditions), np.array(scores.methods, dtype=object)
    count, mean, variance = _moments(scores, first, second)

    with np.errstate(divide="ignore", invalid="ignore"):
        se = np.sqrt(variance * (1 / count + _by_condition(test_to_train, scores)))
        t = np.where((mean == 0) & (se == 0), 0, np.abs(mean) / se)
    p = 2 * stats.t.sf(t, count - 1)
    counts, position = np.unique(count, return_inverse=True)  # the quantile is slow: ask once each
    margin = se * stats.t.ppf((1 + confidence) / 2, counts - 1)[position.reshape(count.shape)]
    p_holm = _holm_once_each(p, scores.experiments[:, first], scores.experiments[:, second], family)

    table = scores.conditions.iloc[np.repeat(np.arange(n_conditions), len(first))]
    one, other = np.tile(names[first], n_conditions), np.tile(names[second], n_conditions)
    ahead = np.where(metric.sign * mean.ravel() < 0, one, other)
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


def _by_condition(value: float | Mapping[str, float], scores: Scores) -> Any:
    if not isinstance(value, Mapping):
        return value
    return np.array([value[name] for name in scores.conditions["dataset"]])[:, None]


def _holm_once_each(p: Floats, one: np.ndarray, other: np.ndarray, family: str) -> Floats:
    """Holm's p-values, flat. A pair of experiments is one test, however often the grid has it.

    An experiment against itself is none.
    """
    keys = [np.minimum(one, other), np.maximum(one, other)]
    if family == "cell":
        keys.append(np.indices(p.shape)[0])
    tests = pd.DataFrame(np.stack(keys, axis=-1).reshape(-1, len(keys)))
    test = tests.groupby(list(tests), sort=False).ngroup().to_numpy()
    firsts = np.unique(test, return_index=True)[1]
    counted = np.full(p.size, np.nan)
    counted[firsts] = np.where(one == other, np.nan, p).ravel()[firsts]
    adjusted = holm(counted.reshape(p.shape) if family == "cell" else counted).ravel()
    return np.where((one == other).ravel(), p.ravel(), adjusted[firsts][test])


def _moments(scores: Scores, first: np.ndarray, second: np.ndarray) -> Floats:
    """The count, mean and variance of the paired differences, each as condition × pair."""
    moments = np.empty((3, len(scores.conditions), len(first)))
    sizes = np.diff(scores.starts, append=len(scores.values))
    step = max(1, len(scores.methods))  # a batch of pairs is then no larger than the scores
    for start in range(0, len(first), step):
        batch = slice(start, start + step)
        one, other = scores.values[:, first[batch]], scores.values[:, second[batch]]
        paired = np.isfinite(one - other)
        difference = np.where(np.abs(one - other) > ROUNDING * np.abs(one), one - other, 0)
        count = np.add.reduceat(paired, scores.starts, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = np.add.reduceat(difference, scores.starts) / count
            deviation = np.where(paired, difference - np.repeat(mean, sizes, axis=0), 0)
            variance = np.add.reduceat(deviation**2, scores.starts) / (count - 1)
        moments[:, :, batch] = count, mean, np.where(count > 1, variance, np.nan)
    return moments
