"""Users' costs, in any of their forms, as a checked table that reads (true class, decision)."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcs.core.cost_table import CostTable, equal_costs
from fastcs.core.errors import InputError, listing, plain, warn
from fastcs.core.formulas import Formula, parse_formula
from fastcs.core.frames import labelled_matrix
from fastcs.core.labels import Labels
from fastcs.core.limits import MAX_CLASSES, check_limit
from fastcs.kernels.common.arrays import Floats, Ints

Costs: TypeAlias = "Mapping[Any, float | str] | pd.DataFrame | ArrayLike | None"
Actions: TypeAlias = Sequence[Hashable] | None


def cost_table(costs: Costs, classes: Labels, actions: Actions = None) -> CostTable:
    """``costs``, checked, for ``classes`` in their order and the declared ``actions``."""
    actions = action_names(actions)
    if taken := [name for name in actions if name in classes.tolist()]:
        raise InputError(
            f"actions names {listing(taken)}, which is a class. An action cannot be a class."
        )
    if costs is None and not actions:
        return equal_costs(classes)
    decisions = [*classes.tolist(), *actions]
    costs = {} if costs is None else labelled_matrix(costs, decisions)
    if isinstance(costs, pd.Series):
        costs = costs.to_dict()
    _check_labels_occur(costs, classes, actions)
    if isinstance(costs, pd.DataFrame):
        cells = _from_frame(costs, classes, actions)
    elif isinstance(costs, Mapping):
        cells = _from_mapping(costs, classes, actions)
    else:
        cells = _cells(costs)
        if cells.shape != (len(classes), len(decisions)):
            more = f", with one more column for each action ({listing(actions)})" if actions else ""
            raise InputError(
                f"costs has shape {cells.shape}, but the {len(classes)} classes "
                f"({listing(classes)}) need a square matrix of that size{more}, or a dict by label."
            )
    formulas = {}
    if cells.dtype == object:
        formulas = {at: cell for at, cell in np.ndenumerate(cells) if isinstance(cell, Formula)}
        for at in formulas:
            cells[at] = 0.0
    table = CostTable(classes, np.asarray(cells, np.float64), actions, formulas)
    _check_numbers(table)
    return table


def cost_matrix(costs: Costs, classes: Labels) -> Floats:
    """The checked matrix of ``costs``, where only numbers will do."""
    table = cost_table(costs, classes)
    if table.formulas:
        raise InputError(f"These costs must be numbers, not {table.formulas[0].text!r}.")
    return table.numbers


def class_costs(costs: Costs, classes: Labels, X: Any) -> CostTable:
    """Each row's costs of deciding on a class. Actions may be priced too, and play no part."""
    return with_priced_actions(costs, classes).without_actions().on(X)


def with_priced_actions(costs: Costs, classes: Labels) -> CostTable:
    """For a function that has no ``actions``: whatever ``costs`` prices as one, is one."""
    costs = labelled_matrix(costs, classes.tolist())
    return cost_table(costs, classes, priced_actions(costs, classes.tolist()))


def read_cost(cell: Any) -> float | Formula:
    """One cell: a number, or text that is a number or a formula."""
    if isinstance(cell, Formula):
        return cell
    try:
        return float(np.nan if cell is None else cell)
    except (TypeError, ValueError) as error:
        if not isinstance(cell, str):
            raise InputError(
                f"costs must hold numbers or formulas, in rows of equal length: {error}"
            ) from None
    formula = parse_formula(str(cell))
    return formula.term if isinstance(formula.term, float) else formula


def action_names(actions: Any) -> tuple[Hashable, ...]:
    if actions is None:
        return ()
    names = tuple(map(plain, actions)) if np.ndim(np.array(actions, object)) == 1 else None
    if names is None or not all(np.isscalar(name) and name == name for name in names):
        raise InputError(f"actions must be a list of names, such as ['review'], not {actions!r}.")
    check_limit("actions", len(names), MAX_CLASSES, "An action is a decision, such as 'review'.")
    if len(set(names)) < len(names):
        raise InputError(f"actions names one twice: {listing(names)}.")
    return names


def priced_actions(costs: Costs, true_classes: Iterable[Hashable]) -> list[Hashable]:
    """What ``costs`` prices as a decision for every true class, and has as none itself."""
    if isinstance(costs, pd.DataFrame):
        true = {*costs.index, *true_classes}
        return [name for name in costs.columns if not is_alike(name, true)]
    if not isinstance(costs, Mapping | pd.Series):
        return []
    keys = [key for key, _ in costs.items()]
    cells = dict.fromkeys(key for key in keys if isinstance(key, tuple) and len(key) == 2)
    true = {*(key[0] if key in cells else key for key in keys), *true_classes}
    decided = dict.fromkeys(name for _, name in cells)
    others = [name for name in decided if not is_alike(name, true)]
    return [name for name in others if all((label, name) in cells for label in true)]


def is_alike(label: Hashable, classes: Collection[Hashable]) -> bool:
    """Whether it is one of ``classes``, but for its type, its letter case or spaces around it."""
    spelling = str(label).strip().casefold()
    return label in classes or any(str(known).strip().casefold() == spelling for known in classes)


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


def row_regrets(costs: CostTable, decided: Ints) -> Floats:
    """Rows × true classes: the `regrets` of the classes ``decided``, in a unit of their own."""
    costs = costs.without_actions()
    if not costs.formula_cells:
        return regrets(costs.numbers).T[decided]
    sizes = np.abs([*costs.numbers.flat, *np.abs(costs.values).mean(axis=1)])
    return costs.regrets(decided) / (sizes[sizes > 0].min() if sizes.any() else 1.0)


def _cells(values: Any) -> NDArray[Any]:
    """Doubles or, if there is a formula among them, objects."""
    try:
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        cells = np.array(values, dtype=object, order="C")
    return np.fromiter(map(read_cost, cells.flat), object).reshape(cells.shape)


def _check_labels_occur(costs: Costs, classes: Labels, actions: tuple[Hashable, ...]) -> None:
    named, known = named_labels(costs), {*classes.tolist(), *actions}
    unknown = [label for label in named if label not in known]
    if not unknown:
        return
    message = f"costs names {listing(unknown)}, but the labels are {listing(classes, 30)}."
    if len(unknown) == len(named):
        raise InputError(message)
    message += " Those costs are not used."
    if undeclared := [name for name in priced_actions(costs, classes.tolist()) if name in unknown]:
        message += f" A decision that is no class is declared with actions={undeclared!r}."
    warn(message)


def _from_frame(costs: pd.DataFrame, classes: Labels, actions: tuple[Hashable, ...]) -> Any:
    positions = []
    for axis, name, more in ((costs.index, "row", ()), (costs.columns, "column", actions)):
        if axis.has_duplicates:
            raise InputError(f"costs has two {name}s for {listing(axis[axis.duplicated()])}.")
        position = {label: i for i, label in enumerate(axis)}
        for kind, labels in (("class", classes.tolist()), ("action", more)):
            if absent := [label for label in labels if label not in position]:
                raise InputError(f"costs has no {name} for the {kind} {listing(absent)}.")
        positions.append([position[label] for label in [*classes.tolist(), *more]])
    return _cells(costs.iloc[positions[0], positions[1]])


def _from_mapping(costs: Mapping[Any, Any], classes: Labels, actions: tuple[Hashable, ...]) -> Any:
    n_classes = len(classes)
    position = {label: i for i, label in enumerate([*classes.tolist(), *actions])}
    cells: Any = 1.0 - np.eye(n_classes, len(position))
    # Whole rows go first, so that a single cell overrides its row.
    for key, given in sorted(costs.items(), key=lambda item: isinstance(item[0], tuple)):
        is_cell = isinstance(key, tuple)
        if np.array(given, object).ndim or (is_cell and len(key) != 2):
            raise InputError(
                f"costs has the entry {key!r}: {given!r}. Write label: cost, "
                "or (true label, predicted label): cost."
            )
        cost, true = read_cost(given), key[0] if is_cell else key
        if true in actions:
            raise InputError(
                f"costs has the entry {key!r}, but no row is truly of the action {true!r}. "
                f"Write (true label, {true!r}): cost for each class."
            )
        if isinstance(cost, Formula):
            cells = cells.astype(object, copy=False)
        if true in position and not is_cell:
            cells[position[true], :n_classes][np.arange(n_classes) != position[true]] = cost
        elif true in position and key[1] in position:
            cells[position[true], position[key[1]]] = cost
    for action in actions:
        if absent := [label for label in classes.tolist() if (label, action) not in costs]:
            raise InputError(
                f"The action {action!r} needs a cost for every true class, and costs lacks "
                f"{listing((label, action) for label in absent)}."
            )
    return cells


def _check_numbers(table: CostTable) -> None:
    numbers = known = table.numbers
    if not table.is_plain:  # on some rows, a formula or an action may beat the right answer
        known = numbers.copy()
        known[:, len(numbers) :] = np.nan
        for cell in table.formula_cells:
            known[cell] = np.nan
    faults = {
        "it must be finite": ~np.isfinite(numbers),
        "it may not be below that of the right answer": known < known.diagonal()[:, None],
    }
    for rule, breaks_rule in faults.items():
        for true, decision in np.argwhere(breaks_rule)[:1]:
            raise InputError(
                f"The cost of predicting {plain(table.decisions[decision])!r} for a row that is "
                f"truly {plain(table.classes[true])!r} is {numbers[true, decision]:g}; {rule}."
            )
