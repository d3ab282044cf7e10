"""Filters: which training rows to keep, judged by cost-blind models that did not see them."""

import warnings
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcs.cleaning.label_quality import LabelQuality, encode_labelled, judge_labels
from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Costs, class_costs, row_regrets
from fastcs.core.decisions import ROUNDING
from fastcs.core.errors import check_choice, listing
from fastcs.core.seeds import Seed
from fastcs.core.threads import count_threads
from fastcs.data.schema import CategoricalFeatures, Features
from fastcs.kernels.common.arrays import Ints

Mask = NDArray[np.bool_]

LEAST_ROWS = 5  # that a class keeps, if it has as many


def _majority(quality: LabelQuality, costs: CostTable) -> Mask:
    return (quality.votes != quality.labels).mean(axis=0) > 0.5


def _consensus(quality: LabelQuality, costs: CostTable) -> Mask:
    return np.all(quality.votes != quality.labels, axis=0)


def _cost_guided(quality: LabelQuality, costs: CostTable) -> Mask:
    """Rows whose label is expected to teach a costlier mistake than their removal would.

    Kept, a row teaches its label, which costs C[k, label] if it is truly of class k. Removed, it
    leaves its place to the likeliest other class, which costs C[label, other] if it was right.
    """
    labels, truth = quality.labels, quality.truth
    harm = (truth * row_regrets(costs, labels)).sum(axis=1)
    loss = (truth * row_regrets(costs, quality.likeliest_other()))[np.arange(len(labels)), labels]
    return harm > loss + ROUNDING


# Each gives the rows that it would remove.
FILTERS: dict[str, Callable[[LabelQuality, CostTable], Mask]] = {
    "majority": _majority,
    "consensus": _consensus,
    "cost_guided": _cost_guided,
}


def filter_labels(
    X: Features,
    y: ArrayLike,
    method: Literal["consensus", "majority", "cost_guided"] = "consensus",
    costs: Costs = None,
    random_state: Seed = 0,
    *,
    checked: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    categorical_features: CategoricalFeatures = None,
    n_jobs: int | None = None,
) -> Mask:
    """Which training rows to keep, and which to drop because their label seems wrong.

    Filter training rows only. No class is left with fewer than five rows, or than it had: its
    most credible rows stay, and a warning names it.

    Parameters
    ----------
    X, y
        A table and its labels, as a learner takes them.
    method : {"consensus", "majority", "cost_guided"}
        Cost-blind models vote on each row without seeing its label. "consensus" removes it if all
        of them disagree with the label, and "majority" if most do (Brodley and Friedl).
        "cost_guided" removes it if the expected cost of learning from a wrong label is above
        that of losing a right one.
    costs : dict, DataFrame or array, optional
        The price of each error, read as (true, predicted). Only "cost_guided" uses them.
        A price may be a formula over the columns of ``X``.
    random_state : int, Generator, RandomState or None
    checked : array-like, optional
        As long as ``y``: the true label where someone has verified the row, and missing elsewhere.
        The rows may be picked at random or from the top of an audit.
    groups : array-like, optional
        Rows with one value, such as a customer's, are held out together, as copies always are.
    categorical_features : list of names, positions or booleans, optional
        Columns to read as categories although they hold numbers, or are part of an array.
    n_jobs : int, optional
        Threads; -1 is one per core. They change no result.

    Returns
    -------
    array of bool
        For each row, True to keep it.

    References
    ----------
    Brodley and Friedl (1999). Identifying mislabeled training data. Journal of Artificial
    Intelligence Research 11.

    Examples
    --------
    >>> from fastcs import filter_labels
    >>> X, y = [[debt] for debt in range(60)], ["good"] * 30 + ["bad"] * 30
    >>> y[7] = "bad"
    >>> keep = filter_labels(X, y)
    >>> keep[6:9].tolist()
    [True, False, True]
    """
    check_choice("method", method, FILTERS)
    table, labels, classes = encode_labelled(X, y, categorical_features, checked, groups)
    row_costs = class_costs(costs, classes, X)
    quality = judge_labels(table, labels, len(classes), random_state, n_jobs=count_threads(n_jobs))
    keep, spared = rows_to_keep(quality, method, row_costs)
    _, outvoted = rows_to_keep(quality, "majority", row_costs)
    if len(unclear := np.union1d(spared, outvoted)):
        warnings.warn(
            f"The {method} filter recognises few or no rows of the class "
            f"{listing(classes[unclear])}, and keeps at least the most credible ones. The features "
            "may not tell that class from the others; then a filter removes right labels.",
            stacklevel=2,
        )
    return keep


def rows_to_keep(quality: LabelQuality, method: str, costs: CostTable) -> tuple[Mask, Ints]:
    """The mask, and the classes that were spared from losing nearly all of their rows."""
    labels, keep = quality.labels, ~FILTERS[method](quality, costs)
    n_classes = quality.clean.shape[1]
    least = np.bincount(labels, minlength=n_classes).clip(max=LEAST_ROWS)
    lacking = least - np.bincount(labels[keep], minlength=n_classes)
    spared = np.flatnonzero(lacking > 0).astype(np.int32)
    for code in spared:
        removed = np.flatnonzero((labels == code) & ~keep)
        credible_first = np.argsort(-quality.clean[removed, code], kind="stable")
        keep[removed[credible_first[: lacking[code]]]] = True
    return keep, spared
