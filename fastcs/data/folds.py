"""All making of folds: by class, by group, by time, and by a user's scikit-learn splitter."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.core.errors import InputError, listing
from fastcs.core.frames import as_column
from fastcs.core.limits import MAX_FITS, MAX_FOLD_ROWS, check_limit
from fastcs.data.copies import join_groups
from fastcs.data.dataset import Dataset
from fastcs.data.row_codes import encode_groups
from fastcs.kernels.common.arrays import Ints

Mask = NDArray[np.bool_]


def held_out_folds(
    labels: Ints, groups: Ints | None, n_folds: int, random: np.random.Generator
) -> Ints:
    """Each row's fold, with the classes spread evenly and no group parted.

    With fewer rows or groups than ``n_folds``, only so many folds are used.
    """
    if groups is None:
        return stratified_folds(labels, n_folds, random)
    return grouped_folds(labels, groups, n_folds, random)


def stratified_folds(labels: Ints, n_folds: int, random: np.random.Generator) -> Ints:
    """Each row's fold. The shuffled rows of one class after another are dealt out like cards."""
    shuffled = random.permutation(len(labels))
    dealt = shuffled[labels[shuffled].astype(np.int16).argsort(kind="stable")]
    folds = np.empty(len(labels), np.int32)
    folds[dealt] = np.arange(len(labels)) % n_folds
    return folds


def grouped_folds(labels: Ints, groups: Ints, n_folds: int, random: np.random.Generator) -> Ints:
    """Each row's fold, with no group parted and the classes spread as evenly as that allows.

    With fewer groups than ``n_folds``, only so many folds are used.
    """
    group, _ = pd.factorize(groups)
    sizes = np.bincount(group)
    n_folds = min(n_folds, len(sizes))
    # Groups are alike if the rarest class in them is the same, and has as many rows.
    rarity = np.bincount(labels).argsort(kind="stable").argsort()[labels]
    rarest = np.full(len(sizes), rarity.max())
    np.minimum.at(rarest, group, rarity)
    n_rarest = np.bincount(group, rarity == rarest[group])
    dealt = np.lexsort((random.random(len(sizes)), -sizes, -n_rarest, rarest))
    # Each turn gives every fold one of some like groups, in a new order.
    turns = np.tile(np.arange(n_folds), (-(-len(sizes) // n_folds), 1))
    folds = np.empty(len(sizes), np.int32)
    folds[dealt] = random.permuted(turns, axis=1).ravel()[: len(sizes)]
    return folds[group]


def periods(time: Ints, n_periods: int) -> Ints:
    """Each row's period. They are as equal in size as can be without parting rows of one time.

    ``time`` is from `encode_time`, and has ``n_periods`` values or more.
    """
    n_before = np.append(0, np.bincount(time).cumsum())
    starts = [0]
    for n_left in range(n_periods, 1, -1):
        done = n_before[starts[-1]]
        start = np.abs(n_before - (done + (len(time) - done) / n_left)).argmin()
        starts.append(int(np.clip(start, starts[-1] + 1, len(n_before) - n_left)))
    return (np.searchsorted(starts, time, side="right") - 1).astype(np.int32)


class GivenFolds(NamedTuple):
    bits: NDArray[np.uint8]  # repeats × folds × (training, test) × rows, eight to a byte
    n_rows: int
    is_fixed: bool  # one repeat then stands for all

    @property
    def n_folds(self) -> int:
        return self.bits.shape[1]

    def masks(self, repeat: int, fold: int) -> tuple[Mask, Mask]:
        bits = self.bits[0 if self.is_fixed else repeat, fold]
        is_train, is_test = np.unpackbits(bits, axis=1, count=self.n_rows).view(bool)
        return is_train, is_test


def own_folds(folds: Any) -> GivenFolds:
    """From the fold in which each row is tested. As in scikit-learn, a row of -1 always trains."""
    if np.ndim(folds := as_column(folds)) != 1:
        raise InputError(f"folds needs one value for each row; its shape is {np.shape(folds)}.")
    codes, names = pd.factorize(pd.Series(folds), sort=True)
    if (codes < 0).any():
        places = listing(np.flatnonzero(codes < 0), 5)
        raise InputError(f"folds has a missing value at position {places}.")
    if len(names) < 2:
        raise InputError("folds needs two values or more, so that some rows are left to train on.")
    check_limit("rows in all folds", len(names) * len(codes), MAX_FOLD_ROWS, "Use fewer folds.")
    tested = (codes == code for code, name in enumerate(names) if str(name) not in ("-1", "-1.0"))
    bits = [np.packbits([~is_test, is_test], axis=1) for is_test in tested]
    return GivenFolds(np.array([bits]), len(codes), is_fixed=True)


def check_splitter(cv: Any) -> Any:
    if isinstance(cv, type):
        raise InputError(f"cv needs an instance, {cv.__name__}(), not the class.")
    is_splitter = hasattr(cv, "split") and hasattr(cv, "get_n_splits")
    if not is_splitter and (hasattr(cv, "split") or not isinstance(cv, Iterable)):
        raise InputError(f"cv takes a scikit-learn splitter, such as KFold(5), not {cv!r}.")
    from sklearn.model_selection import check_cv  # which is slow to import

    return check_cv(cv)


def draw_folds(
    cv: Any,
    data: Dataset,
    time: Ints | None,
    copies: Ints | None,
    seeds: Iterator[int],
    repeats: int,
) -> GivenFolds:
    """A splitter that shuffles, and has no seed of its own, gets one for each repeat."""
    from sklearn.model_selection import TimeSeriesSplit

    n_rows, cv = len(data.y), deepcopy(cv)
    is_fixed = isinstance(getattr(cv, "random_state", 0), Integral) or not getattr(cv, "shuffle", 1)
    order = np.arange(n_rows)
    if time is not None and isinstance(cv, TimeSeriesSplit):
        order = time.argsort(kind="stable")  # it takes the rows to be in order of time
    groups, originals = data.groups, None
    if copies is not None:
        groups = None if groups is None else join_groups(encode_groups(groups), copies)
        originals = order[np.unique(copies[order], return_index=True)[1]][copies]
    arguments = data.X, data.y if data.true_labels is None else data.true_labels, groups
    try:
        n_folds = (1 if is_fixed else repeats) * cv.get_n_splits(*arguments)
        check_limit("folds from cv", n_folds, MAX_FITS, "Use fewer.")
        check_limit(
            "rows in all folds from cv", n_folds * n_rows, MAX_FOLD_ROWS, "Use fewer folds."
        )
        bits = []
        for _ in range(1 if is_fixed else repeats):
            if not is_fixed:
                cv.random_state = next(seeds)
            pairs = ((order[train], order[test]) for train, test in cv.split(*arguments))
            bits.append([_packed(*pair, n_rows, originals) for pair in pairs])
        if not all(bits):
            raise InputError("cv gives no fold.")
        return GivenFolds(np.array(bits), n_rows, is_fixed)
    except InputError:
        raise
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from None


def _packed(train: Any, test: Any, n_rows: int, originals: Any) -> NDArray[np.uint8]:
    """``originals`` has each row's first copy, where copies must stay on one side."""
    masks = np.zeros((2, n_rows), bool)
    masks[0, train], masks[1, test] = True, True
    if not (len(train) and len(test)):
        raise InputError("cv gives a fold without training rows or without test rows.")
    if np.count_nonzero(masks.any(axis=0)) < len(train) + len(test):
        raise InputError("cv gives a fold that has a row twice, or both trains and tests on it.")
    if originals is not None:
        if masks[:, originals].any(axis=1).all():
            masks = masks[:, originals]
        else:  # a fold that tests later copies alone, as one of LeaveOneOut may
            masks[0] &= ~np.isin(originals, originals[masks[1]])
    return np.packbits(masks, axis=1)
