"""Reading costs from a file: a matrix, a list of cells, or C5.0's ``.costs``."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, action_names, cost_table, read_cost
from fastcs.core.errors import InputError, about, listing
from fastcs.core.formulas import Formula, parse_formula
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

_LAYOUT = (
    "A cost file has the predicted classes in its header and the true classes in its first column"
)
_LIST_HEADERS = ({"true", "predicted", "cost"}, {"actual", "predicted", "cost"})
Entries = list[tuple[str, str, float | Formula]]  # true, decided, cost
Columns = Collection[str] | None  # those that a formula may read, if they are known


def read_cost_file(
    path: Path,
    classes: Labels,
    options: Options,
    notes: list[str],
    actions: Actions = None,
    columns: Columns = None,
) -> CostTable:
    """Read a matrix of true class × decision, a list of its cells, or C5.0's ``.costs``.

    A decision that the file prices, and that is not one of its true classes, becomes an action.
    """
    entries: Entries
    if format_suffix(path) == ".costs":
        listed = parse_file(path, options, parse_costs)
        if not listed:
            raise InputError(f"{path.name} has no costs.")
        entries, is_complete = [(*pair, cost) for pair, cost in listed.items()], False
    else:
        try:
            entries, is_complete = _table_entries(path, classes, options, columns, notes)
        except InputError:
            if options.decimal is None:
                raise
            unmarked = replace(options, decimal=None)  # the option was meant for the data file
            entries, is_complete = _table_entries(path, classes, unmarked, columns, notes)
    actions = _with_priced_actions(action_names(actions), entries, classes)
    decisions = [*classes.tolist(), *actions]
    true_labels, vocabulary = Vocabulary(classes.tolist()), Vocabulary(decisions)
    unknown: dict[str, None] = {}
    cells = {}
    for true, decided, cost in entries:
        row, column = true_labels.find(true), vocabulary.find(decided)
        unknown |= {name: None for name, at in ((true, row), (decided, column)) if at is None}
        if row is not None and column is not None and cost == cost:
            if (key := (decisions[row], decisions[column])) in cells:
                raise InputError(f"{path.name} has two costs for {true!r} taken for {decided!r}.")
            cells[key] = cost
    named = f"{path.name} names {listing(unknown)}, but the labels are {listing(classes, 30)}."
    errors = (key for key in product(classes.tolist(), decisions) if key[0] != key[1])
    lacking = [key for key in errors if key not in cells]
    if unknown and lacking:  # more likely a typing error than a class without rows
        raise InputError(f"{named} {_LAYOUT}." if is_complete else named)
    for true, decided in lacking:
        if is_complete or decided in actions:
            raise InputError(f"{path.name} has no cost for {true!r} taken for {decided!r}.")
    if unknown:
        notes.append(f"{named} Those costs are not used.")
    with about(path.name):
        return cost_table(cells, classes, actions)


def true_labels_in(path: Path, known: Labels, options: Options, columns: Columns) -> list[str]:
    """The classes that a cost file prices, of which some are ``known``."""
    if format_suffix(path) == ".costs":
        return [label for pair in parse_file(path, options, parse_costs) for label in pair]
    entries, _ = _table_entries(path, known, replace(options, decimal=None), columns, [])
    return [true for true, _, _ in entries]


def _with_priced_actions(
    declared: tuple[Any, ...], entries: Entries, classes: Labels
) -> tuple[Any, ...]:
    true = dict.fromkeys(label for label, _, _ in entries)
    known, rows = Vocabulary([*classes.tolist(), *declared]), Vocabulary(true)
    counts = Counter(decided for _, decided, _ in entries)
    priced = [name for name, count in counts.items() if count >= max(len(true), len(classes))]
    return *declared, *(n for n in priced if known.find(n) is None and rows.find(n) is None)


def _table_entries(
    path: Path, classes: Labels, given: Options, features: Columns, notes: list[str]
) -> tuple[Entries, bool]:
    """Return a table's costs, and whether it is a matrix, which must price every error."""
    options = Options(encoding=given.encoding, decimal=given.decimal, numbers_may_be_names=True)
    source = open_source(path, options.expecting([*map(str, classes), *chain(*_LIST_HEADERS)]))
    block = all_rows(source)
    columns = [Cells(source, block, i) for i in range(len(source.names))]
    columns = [cells for cells in columns if not cells.is_spare]
    by_name = {fold_name(cells.name): cells for cells in columns}
    if any(header <= by_name.keys() for header in _LIST_HEADERS):
        true = _labels(by_name.get("true") or by_name["actual"])
        costs = _costs(by_name["cost"], features)
        if (is_blank := np.array([cost != cost for cost in costs])).any():
            raise by_name["cost"].error(is_blank, "is not a cost.")
        return list(zip(true, _labels(by_name["predicted"]), costs, strict=True)), False
    if len(columns) <= len(classes):
        raise InputError(
            f"{path.name} has too few columns for the classes {listing(classes)}. {_LAYOUT}."
        )
    find = Vocabulary(classes.tolist()).find
    corner = by_name.get("true", columns[0]) if find("true") is None else columns[0]
    cost_columns = [cells for cells in columns if cells is not corner]
    in_corner, *heads = (find(cells.name) for cells in [corner, *cost_columns])
    if in_corner is not None and in_corner not in heads:  # 'true' also spells the label 1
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
    others = [cells for cells in cost_columns if labels.find(cells.name) is None]
    if len(cost_columns) - len(others) == len(true):
        remarks = [cells for cells in others if not _holds_costs(cells, features)]
        cost_columns = [cells for cells in cost_columns if cells not in remarks]
        notes += [
            f"{path.name}: {cells.name!r} holds no costs, and is left out." for cells in remarks
        ]
    entries = [
        (label, cells.name, cost)
        for cells, costs in parse_each(source, lambda c: _costs(c, features), cost_columns).items()
        for label, cost in zip(true, costs, strict=True)
    ]
    return entries, True


def _labels(cells: Cells) -> list[str]:
    if cells.text.null_count:
        raise cells.error(np.asarray(cells.text.is_null()), "is not a label.")
    return cells.text.to_pylist()


def _holds_costs(cells: Cells, features: Columns) -> bool:
    """Whether a column whose name is not a class holds an action's costs rather than remarks."""
    texts = cells.quantities.drop_null().to_pylist()
    if texts and all(text in (features or ()) for text in texts):
        return True
    for text in texts:
        if re.fullmatch(r"\W*\d[\d\W]*( [A-Z]{3})?", text):  # an amount, however it is written
            return True
        with suppress(InputError):
            formula = parse_formula(text)
            reads_features = not set(formula.columns).isdisjoint(features or ())
            if not isinstance(formula.term, str) and (reads_features or re.search(r"\d", text)):
                return True
    return False


def _costs(cells: Cells, features: Columns) -> list[float | Formula]:
    """Parse a column of numbers and formulas. A blank cell gives NaN."""
    texts = [] if cells.stores_numbers else cells.quantities.to_pylist()
    formulas = {}
    for row, text in enumerate(texts):
        try:
            if text is not None and (cost := _formula(text, features)) is not None:
                formulas[row] = cost
        except InputError as error:
            raise cells.error(np.arange(len(texts)) == row, f"is not a cost. {error}") from None
    if formulas:
        cells = copy(cells)
        numbers = [None if row in formulas else text for row, text in enumerate(texts)]
        cells.quantities = pa.array(numbers, pa.string())
    costs = parse_numbers(cells, required=True)
    assert costs is not None
    if np.isinf(costs).any():
        raise cells.error(np.isinf(costs), "is infinite. Give a large number.")
    return [formulas.get(row, cost) for row, cost in enumerate(costs.tolist())]


def _formula(text: str, features: Columns) -> float | Formula | None:
    """Parse a formula. Return None for text that may be a number, such as (5) or 5 EUR."""
    is_arithmetic = bool(re.search(r"[*`]|\w\(", text))
    try:
        cost = read_cost(text)
    except InputError:
        if is_arithmetic:
            raise
        return None
    if not isinstance(cost, Formula):
        return cost if is_arithmetic else None
    if features is not None and (absent := [c for c in cost.columns if c not in features]):
        raise InputError(f"There is no column {listing(absent)} among {listing(features)}.")
    return cost
