"""How a table becomes one-hot, scaled inputs, as stored fields."""

import numpy as np

from fastcs.core.limits import MAX_CATEGORIES
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import Scaling, input_widths
from fastcs.data.schema import Schema
from fastcs.data.selection import Selection, select
from fastcs.learners.stored.fields import Fields, Record, ascends_within, require
from fastcs.learners.stored.trees import count_categories


def inputs_record(selection: Selection, scaling: Scaling) -> Record:
    """The names and order of both tuples' fields are part of the file format."""
    return Record(selection._asdict() | scaling._asdict())


def read_inputs(fields: Fields, schema: Schema) -> tuple[Selection, Scaling, int]:
    """What `inputs_record` stored, and the number of inputs."""
    selection = _read_selection(fields, schema)
    no_rows = EncodedTable(schema, np.empty((0, len(schema.columns))))
    widths = input_widths(select(no_rows, selection).schema)
    scaling = Scaling(
        centre=fields.floats("centre", (len(widths),)),
        spread=fields.floats("spread", (len(widths),), low=np.nextafter(0, 1)),
    )
    return selection, scaling, sum(widths)


def _read_selection(fields: Fields, schema: Schema) -> Selection:
    columns = fields.ints("columns", (None,), 0, len(schema.columns))
    codes = fields.ints("codes", (None,), 0, MAX_CATEGORIES)
    code_start = fields.starts("code_start", len(columns), 0, len(codes))
    gappy_columns = fields.ints("gappy_columns", (None,), 0, len(schema.columns))
    require(
        (np.diff(columns) > 0).all()
        and (np.diff(gappy_columns) > 0).all()
        and ascends_within(codes, code_start),
        "the inputs are out of order",
    )
    column_of_code = np.repeat(columns, np.diff(code_start))
    require((codes < count_categories(schema)[column_of_code]).all(), "an input has no category")
    return Selection(columns, code_start, codes, gappy_columns)
