"""Costs by label inside scikit-learn's wrappers that rename the classes 0, 1, … for their members.

From its arguments, a member cannot tell that its class 1 is the user's label 2, and scikit-learn
passes on no sign of it. So the member looks for such a wrapper among its callers. A clone takes
what it found along, since it may be fitted in another process.
"""

import sys
import traceback
from collections.abc import Iterator
from numbers import Integral
from types import FrameType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, Costs, action_names, cost_table, named_labels
from fastcs.core.errors import InputError, listing, warn
from fastcs.core.frames import as_column, labelled_matrix
from fastcs.core.labels import Labels, encode_labels

_ENSEMBLES = ("sklearn.ensemble._bagging", "sklearn.ensemble._stacking", "sklearn.ensemble._voting")
_VALIDATION = "sklearn.model_selection._validation"
_FOLD_FITS = ("_fit_and_predict", "_fit_and_score")
_REMEDY = "Give costs as a square array, with the classes in sorted order."


class Renaming(NamedTuple):
    wrapper: str
    labels: tuple[Any, ...] | None = None  # what 0, 1, … stand for, if that is known
    uses_decisions: bool = True  # or else only its members' probabilities, which have no costs


_FIRST_CLONES: WeakKeyDictionary[Any, Renaming] = WeakKeyDictionary()


def find_renaming(inherited: Renaming | None = None) -> Renaming | None:
    """What the wrappers that are now running have done to the labels, if anything."""
    found = _renaming_above(sys._getframe())
    if found is None:
        return None
    if inherited and inherited.labels and (found.labels is None or _are_codes(found.labels)):
        return inherited
    return found


def renaming_for_clone(original: Any, inherited: Renaming | None) -> Renaming | None:
    """Return what a clone of the learner ``original`` takes along.

    With several jobs, ``cross_val_predict`` makes its first clones in the calling thread, and the
    later ones in a thread of joblib's, from which its labels cannot be seen.
    """
    found = find_renaming(inherited)
    if found is None or found.wrapper != "cross_val_predict":
        return found
    if found.labels is not None:
        _FIRST_CLONES[original] = found
    return _FIRST_CLONES.get(original, found)


def member_costs(
    costs: Costs, classes: Labels, actions: Actions, inherited: Renaming | None
) -> CostTable:
    """The costs for ``classes``, which may be a wrapper's codes for the user's labels."""
    if costs is not None and _is_being_calibrated():
        _warn_that_costs_are_idle("CalibratedClassifierCV")
    renaming = None if costs is None or classes.dtype.kind != "i" else find_renaming(inherited)
    if renaming is None or classes[0] < 0:
        return _costs_of_fold(costs, classes, actions)
    if renaming.labels is None or classes[-1] >= len(renaming.labels):
        return _costs_by_code(labelled_matrix(costs, classes), classes, actions, renaming.wrapper)
    labels = np.array(renaming.labels, dtype=object)
    costs = labelled_matrix(costs, labels)
    named = set(_named_classes(costs, actions))
    if not renaming.uses_decisions:
        _warn_that_costs_are_idle(renaming.wrapper)
    if not named and np.shape(costs)[:1] != labels.shape:
        return cost_table(costs, classes, actions)
    if not named <= set(labels) and named <= set(range(len(labels))):
        labels = np.arange(len(labels))  # the user has allowed for the renaming
    if len(classes) < len(labels):
        absent = listing(np.delete(np.array(renaming.labels, dtype=object), classes))
        warn(f"A fit within {renaming.wrapper} has no rows of the class {absent}.")
    return cost_table(costs, labels, actions).of_classes(classes, classes)


def _callers() -> Iterator[FrameType]:
    """The frames of this thread, from the innermost."""
    return (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))


def _is_being_calibrated() -> bool:
    return any(frame.f_globals.get("__name__") == "sklearn.calibration" for frame in _callers())


def _warn_that_costs_are_idle(wrapper: str) -> None:
    warn(
        f"{wrapper} decides from its members' probabilities, in which costs play no part. To have "
        f"the costs act, wrap it: Policy({wrapper}(...), costs)."
    )


def pipeline_inputs() -> list[Any]:
    """The ``X`` of each Pipeline that this thread is now fitting."""
    return [
        frame.f_locals["X"]
        for frame in _callers()
        if frame.f_code.co_name == "fit"
        and isinstance(frame.f_locals.get("self"), Pipeline)
        and "X" in frame.f_locals
    ]


def _costs_of_fold(costs: Costs, classes: Labels, actions: Actions) -> CostTable:
    """In scikit-learn's cross-validation, the costs may cover a class that these rows lack."""
    for y in () if costs is None else _labels_before_splits():
        labels = np.asarray(as_column(y))
        if labels.ndim != 1 or len(pd.unique(labels)) <= len(classes):
            continue
        labels = encode_labels(y)[0]
        places = pd.Index(labels).get_indexer(pd.Index(classes))
        given = labelled_matrix(costs, labels)
        if places.min() >= 0 and (named_labels(given) or np.shape(given)[:1] == labels.shape):
            warn(f"A training fold has no rows of the class {listing(np.delete(labels, places))}.")
            return cost_table(given, labels, actions).of_classes(places, classes)
    return cost_table(costs, classes, actions)


def _labels_before_splits() -> list[Any]:
    """The ``y`` of each cross-validation that is now running, from the outermost."""
    return [
        frame.f_locals.get("y")
        for frame in _callers()
        if frame.f_globals.get("__name__") == _VALIDATION and frame.f_code.co_name in _FOLD_FITS
    ][::-1]


def _costs_by_code(costs: Costs, classes: Labels, actions: Actions, wrapper: str) -> CostTable:
    if named := _named_classes(costs, actions):
        event = f"{wrapper} has renamed the classes {listing(classes)}, and costs names"
        if not all(isinstance(label, Integral) for label in named):
            raise InputError(f"{event} {listing(named)}. {_REMEDY}")
        warn(f"{event} {listing(named)}, which may now be another class. {_REMEDY}")
    return cost_table(costs, classes, actions)


def _named_classes(costs: Costs, actions: Actions) -> list[Any]:
    declared = action_names(actions)
    return [label for label in named_labels(costs) if label not in declared]


def _are_codes(labels: Any) -> bool:
    return list(labels) == list(range(len(labels)))


def _renaming_above(frame: FrameType | None) -> Renaming | None:
    """The outermost wrapper has the user's labels. Any within it rename only if a class is lost."""
    found = None
    for outer in _renamings(frame):
        if found is None or (found.labels is None and found.wrapper != _ONE_AGAINST_OTHERS):
            found = outer
        elif found.labels and outer.labels and set(found.labels) <= set(range(len(outer.labels))):
            found = outer._replace(labels=tuple(outer.labels[int(i)] for i in found.labels))
    return found


_ONE_AGAINST_OTHERS = "A wrapper of sklearn.multiclass"


def _renamings(frame: FrameType | None) -> Iterator[Renaming]:
    """One for each wrapper at work in a thread, from the innermost."""
    seen = None
    while frame is not None:
        module = frame.f_globals.get("__name__")
        if module == _VALIDATION:
            if "le" in frame.f_locals:
                yield Renaming("cross_val_predict", tuple(frame.f_locals["le"].classes_.tolist()))
            elif frame.f_locals.get("method", "predict") != "predict":
                yield Renaming("cross_val_predict")
        elif module in (*_ENSEMBLES, "sklearn.multiclass"):
            wrapper = frame.f_locals.get("self", frame.f_locals.get("ensemble"))
            if wrapper is None:
                yield Renaming("An ensemble")
            elif wrapper is not seen:
                yield _describe(seen := wrapper)
        elif module == "sklearn.ensemble._base" and frame.f_code.co_name == "_fit_single_estimator":
            yield Renaming("An ensemble")
        frame = frame.f_back


def _describe(wrapper: Any) -> Renaming:
    name, classes = type(wrapper).__name__, getattr(wrapper, "classes_", None)
    if getattr(wrapper, "multilabel_", False) or isinstance(classes, list):
        return Renaming(name, (0, 1))  # each of several targets holds 0 and 1 to begin with
    is_binary_split = hasattr(wrapper, "estimator") and not hasattr(wrapper, "n_estimators")
    if classes is None or (is_binary_split and (len(classes) > 2 or hasattr(wrapper, "code_size"))):
        return Renaming(_ONE_AGAINST_OTHERS)
    uses_decisions = (
        getattr(wrapper, "voting", None) == "hard"
        or getattr(getattr(wrapper, "final_estimator", None), "costs", None) is not None
        or name == "OneVsOneClassifier"
    )
    return Renaming(name, tuple(classes.tolist()), uses_decisions)
