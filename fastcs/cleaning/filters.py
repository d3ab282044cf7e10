"""Filters: which training rows to keep, judged by cost-blind models."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcs.cleaning.confident_learning import confidently_wrong
from fastcs.cleaning.edited_neighbours import outvoted
from fastcs.cleaning.evidence import training_rows
from fastcs.cleaning.label_quality import LabelQuality, encode_labelled, judge_labels
from fastcs.cleaning.partitioning import misjudged_by_parts
from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Costs, class_costs, row_regrets
from fastcs.core.decisions import ROUNDING
from fastcs.core.errors import InputError, check_choice, listing
from fastcs.core.seeds import Seed, generator
from fastcs.core.threads import count_threads
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import CategoricalFeatures, Features
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.adapter import fit_adapted
from fastcs.learners.boost import CostBoostClassifier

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
BASELINE_FILTERS = "enn", "ipf", "confident"  # each has its own models


def filter_labels(
    X: Features,
    y: ArrayLike,
    method: str = "consensus",
    costs: Costs = None,
    random_state: Seed = 0,
    *,
    proba: ArrayLike | None = None,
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
    method : {"consensus", "majority", "cost_guided", "enn", "ipf", "confident"}
        Cost-blind models vote on each row without seeing its label. "consensus" removes it if all
        of them disagree with the label, and "majority" if most do (Brodley and Friedl).
        "cost_guided" removes it if the expected cost of learning from a wrong label is above
        that of losing a right one. The other three are the field's baselines: edited nearest
        neighbours, the iterative partitioning filter, and confident learning.
    costs : dict, DataFrame or array, optional
        The price of each error, read as (true, predicted). Only "cost_guided" uses them.
        A price may be a formula over the columns of ``X``.
    random_state : int, Generator, RandomState or None
    proba : array or DataFrame of rows × classes, optional
        Your own held-out probabilities, as in `audit_labels`. Not for "enn" and "ipf".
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

    Wilson (1972). Asymptotic properties of nearest neighbor rules using edited data. IEEE
    Transactions on Systems, Man, and Cybernetics 2(3).

    Khoshgoftaar and Rebours (2007). Improving software quality prediction by noise filtering
    techniques. Journal of Computer Science and Technology 22(3).

    Northcutt, Jiang and Chuang (2021). Confident learning: estimating uncertainty in dataset
    labels. Journal of Artificial Intelligence Research 70.

    Examples
    --------
    >>> from fastcs import filter_labels
    >>> X, y = [[debt] for debt in range(60)], ["good"] * 30 + ["bad"] * 30
    >>> y[7] = "bad"
    >>> keep = filter_labels(X, y)
    >>> keep[6:9].tolist()
    [True, False, True]
    """
    check_choice("method", method, [*FILTERS, *BASELINE_FILTERS])
    if proba is not None and method in ("enn", "ipf"):
        raise InputError(f"The {method} filter judges by the features, and takes no proba.")
    table, labels, classes, held_out = encode_labelled(
        X, y, categorical_features, checked, groups, proba
    )
    row_costs, n_jobs = class_costs(costs, classes, X), count_threads(n_jobs)
    if method in BASELINE_FILTERS:
        keep, unclear = kept_by_baseline(method, table, labels, random_state, held_out, n_jobs)
    else:
        quality = judge_labels(
            table, labels, len(classes), random_state, n_jobs=n_jobs, held_out=held_out
        )
        keep, spared = rows_to_keep(quality, method, row_costs)
        unclear = np.union1d(spared, rows_to_keep(quality, "majority", row_costs)[1])
    if len(unclear):
        warnings.warn(
            f"The {method} filter recognises few or no rows of the class "
            f"{listing(classes[unclear])}, and keeps at least the most credible ones. The features "
            "may not tell that class from the others; then a filter removes right labels.",
            stacklevel=2,
        )
    return keep


def rows_to_keep(quality: LabelQuality, method: str, costs: CostTable) -> tuple[Mask, Ints]:
    """The mask, and the classes that were spared from losing nearly all of their rows."""
    credibility = quality.clean[np.arange(len(quality.labels)), quality.labels]
    return _sparing(quality.labels, ~FILTERS[method](quality, costs), credibility)


def kept_by_baseline(
    method: str,
    table: EncodedTable,
    labels: Ints,
    random_state: Seed,
    held_out: Floats | None = None,
    n_jobs: int | None = None,
) -> tuple[Mask, Ints]:
    """As `rows_to_keep`. Without ``held_out`` probabilities, confident learning takes a
    booster's."""
    learned, evidence, groups = training_rows(table, labels, None)
    table, codes, random = table.grouped(groups), evidence.corrected, generator(random_state)
    if len(learned) == 1:
        return np.ones(len(labels), bool), labels[:0]
    if method == "enn":
        is_removed, credibility = outvoted(table, codes)
    elif method == "ipf":
        is_removed, credibility = misjudged_by_parts(table, codes, random)
    else:
        if held_out is None:
            booster = CostBoostClassifier(n_jobs=n_jobs, random_state=int(random.integers(2**31)))
            held_out = fit_adapted(booster, table, codes, learned).model.oof_proba_
        is_removed, credibility = confidently_wrong(held_out, codes)
    is_removed = np.where(evidence.checked < 0, is_removed, evidence.checked != evidence.labels)
    return _sparing(labels, ~is_removed, credibility)


def _sparing(labels: Ints, keep: Mask, credibility: Floats) -> tuple[Mask, Ints]:
    n_classes = labels.max() + 1
    least = np.bincount(labels, minlength=n_classes).clip(max=LEAST_ROWS)
    lacking = least - np.bincount(labels[keep], minlength=n_classes)
    spared = np.flatnonzero(lacking > 0).astype(np.int32)
    for code in spared:
        removed = np.flatnonzero((labels == code) & ~keep)
        credible_first = np.argsort(-credibility[removed], kind="stable")
        keep[removed[credible_first[: lacking[code]]]] = True
    return keep, spared
