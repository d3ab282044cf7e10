"""An encoded table as complete, scaled numbers, for learners that take nothing else."""

from typing import NamedTuple

import numpy as np

from fastcs.core.limits import MAX_ONE_HOT_CELLS, check_limit
from fastcs.data.encoded import EncodedTable
from fastcs.data.precision import LARGEST
from fastcs.data.schema import Schema
from fastcs.data.selection import Selection
from fastcs.kernels.common.arrays import Floats

INFINITE_INPUT = 5.0  # in standard deviations: beyond nearly all numbers, but small enough to fit


class Scaling(NamedTuple):
    """Each column's training mean and standard deviation; 0 and 1 for a categorical column."""

    centre: Floats
    spread: Floats


def input_widths(schema: Schema) -> list[int]:
    """Return the number of inputs for each column. Two categories need only one."""
    counts = (len(column.categories) if column.has_categories else 1 for column in schema.columns)
    return [1 if count <= 2 else count for count in counts]


def learn_scaling(table: EncodedTable, weights: Floats | None = None) -> Scaling:
    values = table.values
    centre, spread = np.zeros(values.shape[1]), np.ones(values.shape[1])
    for i, column in enumerate(table.schema.columns):
        known = np.abs(values[:, i]) < LARGEST
        if column.has_categories or not known.any():
            continue
        cells, cell_weights = values[known, i], None if weights is None else weights[known]
        if cells.min() == cells.max():
            centre[i] = cells[0]
            continue
        unit = np.abs(cells).max()  # keeps the squares of huge and tiny numbers in range
        mean = np.average(cells / unit, weights=cell_weights)
        variance = np.average((cells / unit - mean) ** 2, weights=cell_weights)
        centre[i], spread[i] = mean * unit, np.sqrt(variance) * unit or 1.0
    return Scaling(centre, spread)


def one_hot(table: EncodedTable, scaling: Scaling) -> Floats:
    """Return C-ordered rows × inputs. A missing number is the mean, and a missing category 0.

    A column of two categories is one input of -1 or 1, and 0 where it is missing.
    """
    widths = input_widths(table.schema)
    check_limit(
        "cells of one-hot input",
        len(table) * sum(widths),
        MAX_ONE_HOT_CELLS,
        "Leave out columns with many categories, or use the tree or the forest.",
    )
    values = table.values
    inputs = np.zeros((len(table), sum(widths)))
    start = 0
    for i, (column, width) in enumerate(zip(table.schema.columns, widths, strict=True)):
        known = np.flatnonzero(~np.isnan(values[:, i]))
        cells = values[known, i]
        if not column.has_categories:
            is_infinite = np.abs(cells) == LARGEST
            with np.errstate(over="ignore"):
                inputs[known, start] = (cells - scaling.centre[i]) / scaling.spread[i]
            inputs[known[is_infinite], start] = np.copysign(INFINITE_INPUT, cells[is_infinite])
        elif width == 1:
            inputs[known, start] = 2 * cells - 1
        else:
            inputs[known, start + cells.astype(np.intp)] = 1
        start += width
    return inputs


def one_hot_selection(values: Floats, selection: Selection, scaling: Scaling) -> Floats:
    """Compute ``one_hot(select(...))`` for all columns at once, which is quicker on few rows."""
    columns, code_start, codes, gappy = selection
    counts = code_start[1:] - code_start[:-1]
    is_wide, numbers = counts > 2, (counts == 0).nonzero()[0]
    widths = np.where(is_wide, counts, 1)
    starts, n_plain = widths.cumsum() - widths, widths.sum()
    inputs = np.zeros((len(values), n_plain + len(gappy)))

    cells = values.take(columns[numbers], axis=1)
    with np.errstate(over="ignore"):
        scaled = (cells - scaling.centre[numbers]) / scaling.spread[numbers]
    scaled = np.where(np.abs(cells) == LARGEST, np.copysign(INFINITE_INPUT, cells), scaled)
    inputs[:, starts[numbers]] = np.where(np.isnan(cells), 0, scaled)

    owners = np.arange(len(counts)).repeat(counts)
    rows, matched = (values.take(columns[owners], axis=1) == codes).nonzero()
    owner = owners[matched]
    rank, is_one_hot = matched - code_start[owner], is_wide[owner]
    inputs[rows, starts[owner] + rank * is_one_hot] = np.where(is_one_hot, 1, 2 * rank - 1)
    inputs[:, n_plain:] = np.where(np.isnan(values.take(gappy, axis=1)), 1, -1)
    return inputs
