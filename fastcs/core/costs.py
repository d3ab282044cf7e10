"""Users' costs, in any of their forms, as a matrix that reads (true class, predicted class)."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcs.core.errors import InputError, listing, plain, warn
from fastcs.core.frames import labelled_matrix
from fastcs.core.labels import Labels
from fastcs.kernels.common.arrays import Floats, Ints

Costs: TypeAlias = "Mapping[Any, float] | pd.DataFrame | ArrayLike | None"

# Expected costs this close, in units of the cheapest error, are a tie whatever rounding did.
TIE = 1e-9


def cost_matrix(costs: Costs, classes: Labels) -> Floats:
    """The checked matrix of ``costs`` for ``classes``, in their order."""
    if costs is None:
        return 1.0 - np.eye(len(classes))
    costs = labelled_matrix(costs, classes)
    if isinstance(costs, pd.Series):
        costs = costs.to_dict()
    _check_labels_occur(named_labels(costs), classes)
    if isinstance(costs, pd.DataFrame):
        matrix = _from_frame(costs, classes)
    elif isinstance(costs, Mapping):
        matrix = _from_mapping(costs, classes)
    else:
        matrix = _numbers(costs)
        if matrix.shape != (len(classes),) * 2:
            raise InputError(
                f"costs has shape {matrix.shape}, but the {len(classes)} classes "
                f"({listing(classes)}) need a square matrix of that size, or a dict by label."
            )
    _check_cells(matrix, classes)
    return matrix


def named_labels(costs: Costs) -> list[Hashable]:
    """The labels that ``costs`` mentions; a plain array mentions none."""
    if isinstance(costs, pd.DataFrame):
        return list(dict.fromkeys([*costs.index, *costs.columns]))
    if isinstance(costs, Mapping | pd.Series):
        keys = (key if isinstance(key, tuple) else (key,) for key, _ in costs.items())
        return list(dict.fromkeys(label for key in keys for label in key))
    return []


def labelled_costs(matrix: Floats, classes: Labels) -> pd.DataFrame:
    """A cost matrix that says on both axes which way it reads."""
    return pd.DataFrame(
        matrix, index=pd.Index(classes, name="true"), columns=pd.Index(classes, name="predicted")
    )


def regrets(matrix: Floats) -> Floats:
    """What each error costs beyond the right answer, in units of the cheapest error.

    Learners work on this form, so that neither the unit nor the diagonal changes a decision.
    """
    extra = matrix - matrix.diagonal()[:, None]
    positive = extra[extra > 0]
    return extra / positive.min() if positive.size else extra


def cheapest_decision(probabilities: Floats, matrix: Floats) -> Ints:
    """For each row, the code of the class with the least expected cost; the first on a tie."""
    expected = probabilities @ regrets(matrix)
    is_cheapest = expected <= expected.min(axis=1, keepdims=True) + TIE
    return is_cheapest.argmax(axis=1).astype(np.int32)


def _numbers(values: Any) -> Floats:
    try:
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"costs must hold numbers, in rows of equal length: {error}") from None


def _check_labels_occur(named: list[Hashable], classes: Labels) -> None:
    known = set(classes.tolist())
    unknown = [label for label in named if label not in known]
    if not unknown:
        return
    message = f"costs names {listing(unknown)}, but the labels are {listing(classes, 30)}."
    if len(unknown) == len(named):
        raise InputError(message)
    warn(f"{message} Those costs are not used.")


def _from_frame(costs: pd.DataFrame, classes: Labels) -> Floats:
    positions = []
    for axis, name in ((costs.index, "row"), (costs.columns, "column")):
        if axis.has_duplicates:
            raise InputError(f"costs has two {name}s for {listing(axis[axis.duplicated()])}.")
        position = {label: i for i, label in enumerate(axis)}
        if absent := [label for label in classes.tolist() if label not in position]:
            raise InputError(f"costs has no {name} for the class {listing(absent)}.")
        positions.append([position[label] for label in classes.tolist()])
    return _numbers(costs.iloc[positions[0], positions[1]])


def _from_mapping(costs: Mapping[Any, float], classes: Labels) -> Floats:
    position = {label: i for i, label in enumerate(classes.tolist())}
    matrix = 1.0 - np.eye(len(classes))
    # Whole rows go first, so that a single cell overrides its row.
    for key, cost in sorted(costs.items(), key=lambda item: isinstance(item[0], tuple)):
        if _numbers(cost).ndim or (isinstance(key, tuple) and len(key) != 2):
            raise InputError(
                f"costs has the entry {key!r}: {cost!r}. Write label: cost, "
                "or (true label, predicted label): cost."
            )
        if isinstance(key, tuple):
            if key[0] in position and key[1] in position:
                matrix[position[key[0]], position[key[1]]] = cost
        elif key in position:
            matrix[position[key], np.arange(len(classes)) != position[key]] = cost
    return matrix


def _check_cells(matrix: Floats, classes: Labels) -> None:
    faults = {
        "it must be finite": ~np.isfinite(matrix),
        "it may not be below that of the right answer": matrix < matrix.diagonal()[:, None],
    }
    for rule, breaks_rule in faults.items():
        for true, predicted in np.argwhere(breaks_rule)[:1]:
            raise InputError(
                f"The cost of predicting {plain(classes[predicted])!r} for a row that is truly "
                f"{plain(classes[true])!r} is {matrix[true, predicted]:g}; {rule}."
            )
