"""The table of fits, rearranged for comparing: a column of one metric for each method.

A *method* is a learner, a cleaning arm or a method. A *condition* is a cell of the grid without
the thing compared; a *split* is one repeat and fold of a condition.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, check_choice, listing
from fastcs.core.limits import MAX_COMPARISONS, check_limit
from fastcs.kernels.common.arrays import Floats
from fastcs.study.cleaning import ARMS
from fastcs.study.description import Description
from fastcs.study.fits import TIMES

ROUNDING = 1e-12  # scores this close, relative to their size, are equal
_SETTING = ["dataset", "noise", "noise_level", "costs", "cost_ratio", "train_size"]
BETWEEN = {"learner": ["cleaning"], "cleaning": ["learner"], "method": []}  # what stays equal
_HIGHER_IS_BETTER = {
    **dict.fromkeys(("cost", "false_alarm_rate", "miss_rate", *TIMES), False),
    **dict.fromkeys(("accuracy", "filter_precision", "filter_recall"), True),
}


class Metric(NamedTuple):
    name: str
    higher_is_better: bool

    @property
    def sign(self) -> int:
        """A score times this is lower for the better method."""
        return -1 if self.higher_is_better else 1


COST = Metric("cost", higher_is_better=False)


class Scores(NamedTuple):
    conditions: pd.DataFrame
    methods: list[str]
    values: Floats  # split × method, in order of condition; NaN for a failed or absent fit
    starts: np.ndarray  # each condition's first split
    experiments: np.ndarray  # condition × method; cells that are one experiment share a number


def study_metrics(study: Description) -> dict[str, bool]:
    """The columns that can be compared, and whether higher is better in each."""
    known = _HIGHER_IS_BETTER | {name: sign < 0 for name, sign in study.metrics.items()}
    return {
        name: is_higher
        for name, is_higher in known.items()
        if name not in TIMES[1:] or study.has_filters
    }


def find_metric(study: Description, name: str, higher_is_better: bool | None = None) -> Metric:
    known = study_metrics(study)
    check_choice("metric", name, known)
    check_choice("higher_is_better", higher_is_better, (None, True, False))
    return Metric(name, known[name] if higher_is_better is None else bool(higher_is_better))


def is_arm(cleaning: pd.Series, study: Description, *kinds: str | None) -> pd.Series:
    """Which names stand for one of these built-in arms; None is any of the user's own."""
    names = cleaning.unique()
    return cleaning.isin([name for name in names if study.built_in("cleaning", name) in kinds])


def without_oracle(table: pd.DataFrame, study: Description) -> pd.DataFrame:
    """Nobody has the oracle's help in practice. It stays only if there is nothing else."""
    is_oracle = is_arm(table["cleaning"], study, "oracle")
    return table if is_oracle.all() else table[~is_oracle]


def method_names(table: pd.DataFrame) -> pd.Series:
    """Each row's learner together with the cleaning of its training labels."""
    method, methods = number_groups(table, ["learner", "cleaning"])
    arms, names = {*ARMS, *methods["cleaning"]}, []
    for learner, cleaning in methods.itertuples(index=False):
        is_ambiguous = any(learner.endswith(f" + {arm}") for arm in arms)
        is_plain = cleaning == "none" and not is_ambiguous
        names.append(learner if is_plain else f"{learner} + {cleaning}")
    return pd.Series(np.array(names, dtype=object)[method], table.index, dtype="str")


def arrange(folds: pd.DataFrame, between: str, metric: str) -> Scores:
    keys = [key for key in _SETTING if key in folds] + BETWEEN[between]
    condition, conditions = number_groups(folds, keys)
    method, names = pd.factorize(method_names(folds) if between == "method" else folds[between])
    split, splits = number_groups(
        folds.assign(condition=condition), ["condition", "repeat", "fold"]
    )
    order = np.lexsort([splits[key].to_numpy() for key in ("fold", "repeat", "condition")])
    values = np.full((len(splits), len(names)), np.nan)
    values[split, method] = folds[metric].to_numpy(dtype=float)
    values = np.where(np.isfinite(values), values, np.nan)[order]
    starts = np.searchsorted(splits["condition"].to_numpy()[order], np.arange(len(conditions)))

    # At level 0, one experiment stands under every noise model, and under an arm that finds
    # nothing to remove, as the oracle does.
    experiments = np.arange(len(conditions) * len(names)).reshape(len(conditions), len(names))
    is_clean = (folds["noise_level"] == 0).to_numpy()
    shared = [key for key in ("dataset", "costs", "train_size", "learner") if key in folds]
    cells = {"condition": condition, "method": method}
    clean = folds[shared].assign(**cells)[is_clean].drop_duplicates(list(cells))
    ends, first = np.append(starts[1:], len(values)), dict[tuple[object, ...], int]()
    for *key, row, column in clean.itertuples(index=False):
        figures = values[starts[row] : ends[row], column].tobytes()
        experiments[row, column] = first.setdefault((*key, figures), experiments[row, column])
    return Scores(conditions, names.tolist(), values, starts, experiments)


def number_groups(table: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, pd.DataFrame]:
    """Each row's group, numbered in order of appearance, and each group's keys."""
    group = table.groupby(keys, sort=False, dropna=False, observed=True).ngroup().to_numpy()
    group = pd.factorize(group)[0]
    return group, table[keys].iloc[np.unique(group, return_index=True)[1]].reset_index(drop=True)


def distinct_conditions(scores: Scores) -> np.ndarray:
    """The positions of the conditions that repeat no earlier one."""
    return np.flatnonzero(~pd.DataFrame(scores.experiments).duplicated().to_numpy())


def choose_pairs(
    methods: list[str], baseline: str | None, n_conditions: int
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the first and the second of each pair; the baseline comes second."""
    count = len(methods)
    if baseline is not None and baseline not in methods:
        raise InputError(f"baseline must be one of {listing(methods)}, not {baseline!r}.")
    n_pairs = count * (count - 1) // 2 if baseline is None else count - 1
    remedy = "Compare each with one of them, by giving baseline=."
    check_limit("comparisons", n_pairs * n_conditions, MAX_COMPARISONS, remedy)
    if baseline is None:
        first, second = np.triu_indices(count, 1)
        return first, second
    position = methods.index(baseline)
    return np.delete(np.arange(count), position), np.full(count - 1, position)
