"""A model's answers for labelled rows, from which every figure of an evaluation is worked out."""

from typing import NamedTuple

import numpy as np

from fastcs.core.cost_table import RowCosts
from fastcs.core.costs import cheapest_decision
from fastcs.core.decisions import Limits, allocate
from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.base import CostClassifier


class Answers(NamedTuple):
    probabilities: Floats
    expected: Floats  # rows × decisions
    predicted: Ints  # as by ``predict``


class DecidedRows(NamedTuple):
    costs: RowCosts
    true: Ints
    probabilities: Floats
    expected: Floats
    decided: Ints
    weights: Floats  # of mean 1, where they are positive
    groups: Ints | None
    limits: Limits


def answers(model: CostClassifier, table: EncodedTable, own: RowCosts) -> Answers:
    """With one walk of the model, unless it has a rule of its own."""
    probabilities = model._probabilities(table)
    if _overrides(model, "_expected_costs"):
        expected = model._expected_costs(table, own)
    else:
        expected = own.expected(probabilities)
    has_own_rule = _overrides(model, "_decisions", "_row_decisions", "_predicted")
    if has_own_rule or (own.table.formula_cells and not model._costs_varied):
        predicted = model._predicted(table, own)
    elif model._costs_varied:
        predicted = allocate(expected[:, : len(model.classes_)], {})
    else:
        predicted = cheapest_decision(probabilities, model.cost_matrix_)
    return Answers(probabilities, expected, predicted)


def _overrides(model: CostClassifier, *methods: str) -> bool:
    return any(getattr(type(model), name) is not getattr(CostClassifier, name) for name in methods)


def decisions(answered: Answers, limits: Limits) -> Ints:
    """As by ``decide``."""
    has_actions = answered.expected.shape != answered.probabilities.shape
    return allocate(answered.expected, limits) if has_actions or limits else answered.predicted


def cost_blind(rows: DecidedRows) -> Ints:
    """The likeliest class of each row, within the limits on classes if they leave room for all."""
    n_rows, n_classes = rows.probabilities.shape
    limits = {code: most for code, most in rows.limits.items() if code < n_classes}
    is_too_tight = len(limits) == n_classes and sum(limits.values()) < n_rows
    return allocate(np.subtract(1, rows.probabilities, order="F"), {} if is_too_tight else limits)
