"""The cleaning arms of a study: from a fold's noisy training rows to those that a learner gets.

To add an arm, write a function that gives the mask of the rows to keep, and list it in ``ARMS``.
"""

from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from inspect import signature
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.cleaning.filters import BASELINE_FILTERS, FILTERS, kept_by_baseline, rows_to_keep
from fastcs.cleaning.label_quality import LabelQuality, judge_labels
from fastcs.core.cost_table import CostTable
from fastcs.core.errors import InputError, about
from fastcs.core.frames import as_pandas
from fastcs.core.noise import labelled_rates
from fastcs.data.dataset import Dataset
from fastcs.data.labelled import EncodedRows, Mask
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.study.cleaned_rows import read_cleaned
from fastcs.study.named import Named, check_function, named_entries
from fastcs.study.splits import Split


class NoisyRows:
    """The training rows of a fold, under one noise model and level."""

    def __init__(
        self, split: Split, sample: EncodedRows, true_labels: Ints, rates: Callable[[], Floats]
    ) -> None:
        self.split, self.sample, self.rates = split, sample, rates
        self.flipped: Mask = sample.labels != true_labels  # for the oracle and scores, not filters
        self.n_flipped = int(np.count_nonzero(self.flipped))
        self.quality: LabelQuality | None = None  # judged once, for all filters and cost matrices
        self.quality_seconds = 0.0


class Training(NamedTuple):
    identity: Hashable  # equal for arms that leave the same rows
    sample: EncodedRows
    precision: float
    recall: float
    seconds: float = 0.0


def _oracle(rows: NoisyRows, costs: CostTable) -> Mask:
    return ~rows.flipped


def _filter(method: str, rows: NoisyRows, costs: CostTable) -> Mask:
    if rows.quality is None:
        sample, split, start = rows.sample, rows.split, perf_counter()
        rows.quality = judge_labels(sample.table, sample.labels, len(split.classes), split.seed)
        rows.quality_seconds = perf_counter() - start
    return rows_to_keep(rows.quality, method, costs)[0]


def _baseline(method: str, rows: NoisyRows, costs: CostTable) -> Mask:
    return kept_by_baseline(method, rows.sample.table, rows.sample.labels, rows.split.seed)[0]


ARMS: dict[str, Callable[[NoisyRows, CostTable], Mask] | None] = {
    "none": None,
    "oracle": _oracle,
    **{method: partial(_filter, method) for method in FILTERS},
    **{method: partial(_baseline, method) for method in BASELINE_FILTERS},
}
_COST_BLIND = ("none", "oracle", "consensus", "majority", *BASELINE_FILTERS)


class Arm(Named):
    def __init__(self, name: str, given: Any) -> None:
        super().__init__(name, given)
        self.uses_costs = given not in _COST_BLIND  # otherwise it is asked once for all matrices
        self.is_cheap = given in ("none", "oracle")

    def clean(self, rows: NoisyRows, costs: CostTable) -> Training:
        if self.is_cheap:
            return self._clean(rows, costs)
        # Each filter is charged for the work that it shares with the others.
        start = perf_counter() - (rows.quality_seconds if self.given in [*FILTERS] else 0)
        return self._clean(rows, costs)._replace(seconds=perf_counter() - start)

    def _clean(self, rows: NoisyRows, costs: CostTable) -> Training:
        choose = ARMS[self.given] if isinstance(self.given, str) else self._ask_user
        if choose is None:
            return Training(None, rows.sample, np.nan, np.nan)
        keep = choose(rows, costs)
        if not len(keep.y if isinstance(keep, Dataset) else keep.nonzero()[0]):
            raise InputError(f"Cleaning by {self.name!r} left no training row.")
        if isinstance(keep, Dataset):
            with about(f"What the cleaning {self.name!r} returned"):
                identity, sample, untouched = read_cleaned(keep, rows.sample, rows.split.classes)
            scores = (
                (np.nan, np.nan) if untouched is None else precision_and_recall(rows, untouched)
            )
            return Training(identity, sample, *scores)
        identity = None if keep.all() else keep.tobytes()
        return Training(identity, rows.sample.take(keep), *precision_and_recall(rows, keep))

    def _ask_user(self, rows: NoisyRows, costs: CostTable) -> Mask | Dataset:
        split, sample = rows.split, rows.sample
        X, y, prices = sample.features(), split.user_labels(sample), costs.without_actions()
        index = getattr(X, "index", None)
        told = {key: labelled_rates(rows.rates(), split.classes) for key in _told(self.given)}
        result = self.given(X, y, prices.to_frame(), split.generator("cleaning"), **told)
        if isinstance(result, Dataset):
            return result
        if isinstance(result, pd.Series) and isinstance(index, pd.Index) and index.is_unique:
            places = index.get_indexer(result.index)  # as in X[mask], its order is of no account
            if np.array_equal(np.sort(places), np.arange(len(index))):
                result = result.iloc[places.argsort()]
        keep = np.array(
            None if isinstance(result, tuple) else np.asarray(as_pandas(result)).tolist()
        )
        if keep.dtype != bool or keep.shape != sample.labels.shape:
            found = f"{keep.dtype} of shape {keep.shape}" if keep.ndim else type(result).__name__
            raise InputError(
                f"The cleaning {self.name!r} must return a Dataset, or True or False for each of "
                f"the {len(sample.labels):,} rows; it returned {found}."
            )
        return keep


def cleaning_arms(cleaning: Any) -> dict[str, Arm]:
    arms = {}
    for name, given in named_entries("cleaning", cleaning, ARMS).items():
        if name in ("none", "oracle") and given != name:
            raise InputError(
                f"The name {name!r} is reserved for the built-in cleaning of that name. Give "
                "yours another name."
            )
        if callable(given):
            check_function(f"The cleaning {name!r}", given, "X, y, costs, rng", _told(given))
        arms[name] = Arm(name, given)
    return arms


def _told(function: Any) -> list[str]:
    """The keywords that a user's function takes beyond the usual four arguments."""
    with suppress(ValueError):  # a compiled one may be silent about its signature
        if "noise_rates" in signature(function).parameters:
            return ["noise_rates"]
    return []


def precision_and_recall(rows: NoisyRows, keep: Mask) -> tuple[float, float]:
    """The share of removed rows that were flipped, and of flipped rows that were removed."""
    n_removed = len(keep) - int(np.count_nonzero(keep))
    n_caught = rows.n_flipped - int(np.count_nonzero(rows.flipped & keep))
    return (
        n_caught / n_removed if n_removed else np.nan,
        n_caught / rows.n_flipped if rows.n_flipped else np.nan,
    )
