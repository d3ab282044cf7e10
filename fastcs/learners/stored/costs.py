"""A model's formulas and actions as fields of its file. A formula is stored as its text."""

from dataclasses import replace
from itertools import chain

import numpy as np

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import cost_table
from fastcs.core.labels import Labels
from fastcs.kernels.common.arrays import Floats
from fastcs.learners.stored.fields import Fields, Record, require


def costs_record(table: CostTable) -> Record:
    cells = table.to_frame().to_numpy().tolist()
    return Record(actions=list(table.actions), cells=cells, varied=table.varies)


def read_costs(fields: Fields, classes: Labels, mean: Floats) -> CostTable:
    """They are parsed and checked as a user's are."""
    cells, actions = fields.value("cells", list), fields.value("actions", list)
    require(all(isinstance(row, list) for row in cells), "'cells' has a wrong shape")
    entries = chain(actions, *cells)  # NumPy would unfold a stored range of any length
    require(all(map(np.isscalar, entries)), "a cost or an action is no number or text")
    table, varies = cost_table(cells, classes, actions), fields.value("varied", bool)
    return replace(table, training_mean=mean, varies=varies) if table.formula_cells else table
