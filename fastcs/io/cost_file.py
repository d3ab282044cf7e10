"""Costs that a user gives for a file's labels: as ``label=cost``, or as a file of their own."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np

from fastcs.core.costs import cost_matrix
from fastcs.core.errors import InputError, about, listing
from fastcs.core.labels import Labels
from fastcs.io.columns.cells import Cells, parse_each
from fastcs.io.columns.numbers import parse_numbers
from fastcs.io.formats import open_source
from fastcs.io.matching import Vocabulary
from fastcs.io.names import fold_name, repeated
from fastcs.io.readers.c5 import parse_file
from fastcs.io.readers.c5_grammar import parse_costs
from fastcs.io.readers.compression import format_suffix
from fastcs.io.source import Options, all_rows
from fastcs.kernels.common.arrays import Floats

_LAYOUT = (
    "A cost file has the predicted classes in its header and the true classes in its first column"
)
_LIST_HEADERS = ({"true", "predicted", "cost"}, {"actual", "predicted", "cost"})
Entries = list[tuple[str, str, float]]  # true, predicted, cost


def costs_by_label(assignments: Iterable[str], classes: Labels) -> Floats:
    """The matrix in which every error on a row of each named label has the given cost."""
    vocabulary, costs = Vocabulary(classes.tolist()), {}
    for assignment in assignments:
        label, _, number = assignment.rpartition("=")  # the label may be <=50K
        try:
            cost = float(number if label else "")
        except ValueError:
            raise InputError(
                f"--cost {assignment!r} must be LABEL=NUMBER, such as {f'{classes[0]}=2.5'!r}. "
                "In a shell, a label with < or > needs quotes."
            ) from None
        place = vocabulary.find(label.strip())
        if place is None:
            raise InputError(
                f"--cost names {label!r}, but the labels are {listing(classes, 30)}. "
                "Give --cost once for each label."
            )
        if vocabulary.values[place] in costs:
            raise InputError(f"--cost names {label!r} twice.")
        costs[vocabulary.values[place]] = cost
    return cost_matrix(costs, classes)


def read_cost_file(path: Path, classes: Labels, options: Options, notes: list[str]) -> Floats:
    """The matrix in a file: a table of true × predicted, a list of cells, or C5.0's ``.costs``."""
    if format_suffix(path) == ".costs":
        listed = parse_file(path, options, parse_costs)
        if not listed:
            raise InputError(f"{path.name} has no costs.")
        entries, is_complete = [(*pair, cost) for pair, cost in listed.items()], False
    else:
        entries, is_complete = _table_entries(path, classes, options)
    vocabulary = Vocabulary(classes.tolist())
    places = {label: vocabulary.find(label) for entry in entries for label in entry[:2]}
    unknown = [label for label, place in places.items() if place is None]
    named = f"{path.name} names {listing(unknown)}, but the labels are {listing(classes, 30)}."
    matrix = np.full((len(classes),) * 2, np.nan)
    for true, predicted, cost in entries:
        if places[true] is not None and places[predicted] is not None:
            if not np.isnan(matrix[places[true], places[predicted]]):
                raise InputError(f"{path.name} has two costs for {true!r} taken for {predicted!r}.")
            matrix[places[true], places[predicted]] = cost
    lacking = np.isnan(matrix) & ~np.eye(len(classes), dtype=bool)
    if unknown and lacking.any():  # more likely a slip than a class without rows
        raise InputError(f"{named} {_LAYOUT}." if is_complete else named)
    if is_complete and lacking.any():
        true, predicted = classes[np.argwhere(lacking)[0]].tolist()
        raise InputError(f"{path.name} has no cost for {true!r} taken for {predicted!r}.")
    if unknown:
        notes.append(f"{named} Those costs are not used.")
    with about(path.name):
        return cost_matrix(np.where(lacking, 1.0, np.nan_to_num(matrix)), classes)


def _table_entries(path: Path, classes: Labels, given: Options) -> tuple[Entries, bool]:
    """The costs in a table, and whether it is a matrix, which must have them all."""
    options = Options(encoding=given.encoding, decimal=given.decimal, numbers_may_be_names=True)
    source = open_source(path, options.expecting([*map(str, classes), *chain(*_LIST_HEADERS)]))
    block = all_rows(source)
    columns = [Cells(source, block, i) for i in range(len(source.names))]
    columns = [cells for cells in columns if not cells.is_spare]
    by_name = {fold_name(cells.name): cells for cells in columns}
    if any(header <= by_name.keys() for header in _LIST_HEADERS):
        true = _labels(by_name.get("true") or by_name["actual"])
        costs = _costs(by_name["cost"])
        if np.isnan(costs).any():
            raise by_name["cost"].error(np.isnan(costs), "is no cost.")
        return list(zip(true, _labels(by_name["predicted"]), costs.tolist(), strict=True)), False
    if len(columns) <= len(classes):
        raise InputError(
            f"{path.name} has too few columns for the classes {listing(classes)}. {_LAYOUT}."
        )
    corner, *cost_columns = columns
    if Vocabulary(classes.tolist()).find(corner.name) is not None:
        raise InputError(f"{path.name} has costs in its first column, {corner.name!r}. {_LAYOUT}.")
    if fold_name(corner.name).startswith("pred"):
        raise InputError(
            f"{path.name} calls its first column {corner.name!r}. {_LAYOUT}: transpose it if need "
            "be, and write 'true' in its corner."
        )
    true = _labels(corner)
    if twice := repeated(true):
        raise InputError(f"{path.name} has two rows for {listing(twice)}. {_LAYOUT}.")
    labels = Vocabulary(dict.fromkeys(true))
    named = [cells for cells in cost_columns if labels.find(cells.name) is not None]
    cost_columns = named if len(named) == len(true) else cost_columns  # the rest are remarks
    entries = [
        (label, cells.name, cost)
        for cells, costs in parse_each(source, _costs, cost_columns).items()
        for label, cost in zip(true, costs.tolist(), strict=True)
    ]
    return entries, True


def _labels(cells: Cells) -> list[str]:
    if cells.text.null_count:
        raise cells.error(np.asarray(cells.text.is_null()), "is no label.")
    return cells.text.to_pylist()


def _costs(cells: Cells) -> Floats:
    costs = parse_numbers(cells, required=True)
    assert costs is not None
    if np.isinf(costs).any():
        raise cells.error(np.isinf(costs), "is infinite. Give a large number.")
    return costs
