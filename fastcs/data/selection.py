"""Choosing, from the training rows, the columns and categories that a network takes as inputs.

A column that never varies is left out, and so is a category that the rows lack, or that is rare
among many. A column of numbers with gaps gains a second column that marks them.
"""

from typing import NamedTuple

import numpy as np

from fastcs.core.limits import MAX_LM_CATEGORIES
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Column, Schema
from fastcs.kernels.common.arrays import Floats, Ints

FEW_CATEGORIES = 20  # up to this many, a column keeps them all
LEAST_ROWS = 5  # with more, a category needs this many rows, which no identifier has


class Selection(NamedTuple):
    """Kept column i keeps the categories ``codes[code_start[i] : code_start[i + 1]]``."""

    columns: Ints
    code_start: Ints
    codes: Ints  # ascending within a column
    gappy_columns: Ints


def learn_selection(table: EncodedTable) -> Selection:
    values = table.values
    n_missing = np.isnan(values).sum(axis=0)
    varies = np.fmin.reduce(values) < np.fmax.reduce(values)
    columns, code_start, codes, gappy = [], [0], [], []
    for i, column in enumerate(table.schema.columns):
        has_gaps = 0 < n_missing[i] < len(values)
        if column.has_categories:
            kept = _common_categories(values[:, i]) if varies[i] or has_gaps else []
            codes += kept
            is_kept = bool(kept)
        else:
            if has_gaps:
                gappy.append(i)
            is_kept = varies[i]
        if is_kept:
            columns.append(i)
            code_start.append(len(codes))
    return Selection(*(np.array(part, np.int32) for part in (columns, code_start, codes, gappy)))


def select(table: EncodedTable, selection: Selection) -> EncodedTable:
    """Apply a selection to a table. A category that was not kept becomes missing."""
    source = table.values
    values = source[:, np.concatenate([selection.columns, selection.gappy_columns])]
    columns = []
    for at, i in enumerate(selection.columns):
        column = table.schema.columns[i]
        if column.has_categories:
            kept = _kept_codes(selection, at)
            new_codes = np.full(len(column.categories) + 1, np.nan)
            new_codes[kept] = np.arange(len(kept))
            values[:, at] = new_codes[np.nan_to_num(values[:, at], nan=-1).astype(np.intp)]
            column = Column(column.name, column.kind, tuple(column.categories[k] for k in kept))
        columns.append(column)
    values[:, len(columns) :] = np.isnan(values[:, len(columns) :])
    for i in selection.gappy_columns:
        columns.append(Column(table.schema.columns[i].name, "category", ("known", "missing")))
    return EncodedTable(Schema(tuple(columns), table.schema.named), values)


def thinned_columns(table: EncodedTable, selection: Selection) -> list[str]:
    """Name the columns in which most known values belong to categories that were not kept."""
    place = {int(i): at for at, i in enumerate(selection.columns)}
    values, names = table.values, []
    for i, column in enumerate(table.schema.columns):
        if len(column.categories) > FEW_CATEGORIES:
            cells = values[~np.isnan(values[:, i]), i]
            kept = _kept_codes(selection, place[i]) if i in place else cells[:1]
            if 2 * np.isin(cells, kept).sum() < len(cells):
                names.append(column.name)
    return names


def _kept_codes(selection: Selection, at: int) -> Ints:
    return selection.codes[selection.code_start[at] : selection.code_start[at + 1]]


def _common_categories(cells: Floats) -> list[int]:
    counts = np.bincount(cells[~np.isnan(cells)].astype(np.intp))
    least = LEAST_ROWS if np.count_nonzero(counts) > FEW_CATEGORIES else 1
    commonest = np.argsort(-counts, kind="stable")[:MAX_LM_CATEGORIES]
    return sorted(commonest[counts[commonest] >= least].tolist())
