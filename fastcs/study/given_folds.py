"""The folds of a user's ``cv``, drawn once, so that every thread and worker has the same."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from inspect import signature
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import model_selection

from fastcs.core.errors import InputError
from fastcs.core.limits import MAX_FITS, MAX_FOLD_ROWS, check_limit
from fastcs.data.copies import join_groups
from fastcs.data.dataset import Dataset
from fastcs.data.labelled import Mask
from fastcs.kernels.common.arrays import Ints
from fastcs.learners.folds import encode_groups
from fastcs.study.definitions import toml_value


class GivenFolds(NamedTuple):
    bits: NDArray[np.uint8]  # repeats × folds × (training, test) × rows, eight to a byte
    n_rows: int
    is_fixed: bool  # one repeat then stands for all

    def masks(self, repeat: int, fold: int) -> tuple[Mask, Mask]:
        bits = self.bits[0 if self.is_fixed else repeat, fold]
        is_train, is_test = np.unpackbits(bits, axis=1, count=self.n_rows).view(bool)
        return is_train, is_test


def check_splitter(cv: Any) -> Any:
    if isinstance(cv, type):
        raise InputError(f"cv needs an instance, {cv.__name__}(), not the class.")
    is_splitter = hasattr(cv, "split") and hasattr(cv, "get_n_splits")
    if not is_splitter and (hasattr(cv, "split") or not isinstance(cv, Iterable)):
        raise InputError(f"cv takes a scikit-learn splitter, such as KFold(5), not {cv!r}.")
    return model_selection.check_cv(cv)


def draw_folds(
    cv: Any,
    data: Dataset,
    time: Ints | None,
    copies: Ints | None,
    seeds: Iterator[int],
    repeats: int,
) -> GivenFolds:
    """A splitter that shuffles, and has no seed of its own, gets one for each repeat."""
    n_rows, cv = len(data.y), deepcopy(cv)
    is_fixed = isinstance(getattr(cv, "random_state", 0), Integral) or not getattr(cv, "shuffle", 1)
    order = np.arange(n_rows)
    if time is not None and isinstance(cv, model_selection.TimeSeriesSplit):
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


def make_splitter(table: dict[str, Any]) -> Any:
    """From a study file's table: ``class``, one of scikit-learn's, and its parameters."""
    given = dict(table)
    name = given.pop("class", None)
    maker = getattr(model_selection, name) if name in _names() else None
    if maker is None:
        raise InputError(f"class must be one of {', '.join(_names())}, not {name!r}.")
    try:
        return maker(**given)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from None


def splitter_definition(cv: Any) -> dict[str, Any]:
    """The table of a study file that makes ``cv``, or its class's name where none can."""
    maker = type(cv)
    if maker.__module__.startswith("sklearn.") and maker.__name__ in _names():
        known = vars(cv) | getattr(cv, "cvargs", {})
        given = {name: known.get(name) for name in signature(maker).parameters}
        try:
            values = {name: toml_value(v) for name, v in given.items() if v is not None}
        except TypeError:
            pass
        else:
            return {"class": maker.__name__, **values}
    return {"python": maker.__name__}


def _names() -> list[str]:
    endings = "Fold", "Split", "Out"
    return [n for n in model_selection.__all__ if n.endswith(endings) and not n.startswith("Base")]
