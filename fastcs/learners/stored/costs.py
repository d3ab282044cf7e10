"""A model's formulas and actions as fields of its file. A formula is stored as its text."""

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import cost_table
from fastcs.core.labels import Labels
from fastcs.learners.stored.fields import Fields, Record, require


def costs_record(table: CostTable, varied: bool) -> Record:
    cells = table.to_frame().to_numpy().tolist()
    return Record(actions=list(table.actions), cells=cells, varied=varied)


def read_costs(fields: Fields, classes: Labels) -> tuple[CostTable, bool]:
    """They are parsed and checked as a user's are."""
    cells = fields.value("cells", list)
    require(all(isinstance(row, list) for row in cells), "'cells' has a wrong shape")
    return cost_table(cells, classes, fields.value("actions", list)), fields.value("varied", bool)
