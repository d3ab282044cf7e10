"""Holding out together the rows of a repeated id that the user did not name with ``--group``."""

import warnings
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from fastcs.core.errors import listing
from fastcs.core.labels import encode_labels
from fastcs.core.wording import option
from fastcs.data.encoded import EncodedTable
from fastcs.data.repeated_ids import find_repeated_ids, has_trend
from fastcs.data.schema import learn_schema
from fastcs.io.columns.features import is_named_like_id
from fastcs.io.table import Table


def group_by_repeated_id(table: Table, in_formulas: Collection[str]) -> Table:
    """Make a repeated id the table's groups, and remove it from the features.

    A column that is constant within each id, such as a customer's income, stays a feature. Where
    the file has no id, such a column stands in for it as the groups.
    """
    assert table.y is not None
    columns = pd.concat([table.X, pd.DataFrame(table._repeated_identifiers)], axis=1)
    columns = columns.drop(columns=table._typed_by_user)
    if table.groups is not None or columns.empty:
        return table
    labels = encode_labels(table.y)[1]
    with warnings.catch_warnings(action="ignore"):  # the fit will give them
        found = find_repeated_ids(EncodedTable(*learn_schema(columns)), labels)
    if not found:
        return table

    def is_id(name: str) -> bool:
        cells = columns[name]
        if name in in_formulas or cells.dtype.kind == "M":
            return False
        if is_named_like_id(name) or cells.dtype == "category":
            return True
        return cells.dtype.kind == "f" and not (cells % 1).any() and not has_trend(cells, labels)

    def merit(name: str) -> tuple[bool, bool, int]:
        return is_named_like_id(name), is_id(name), columns[name].nunique()

    name = max(found, key=merit)
    codes = pd.Series(columns[name].factorize()[0], name=name)
    groups = codes.where(codes >= 0, -1 - codes.index)  # each blank is a separate group
    # A second id for the same rows, such as an email address, would be memorised just as well.
    others = [n for n in found if is_named_like_id(n) or columns[n].dtype == "category"]
    others = [n for n in others if columns[n].nunique() >= 0.9 * columns[name].nunique()]
    removed = [n for n in table.X if n in (name, *others) and is_id(n)]
    if len(removed) == table.X.shape[1]:
        removed = []
    note = (
        f"Rows that share a value of {name!r} share their label, as with a repeated id, so they "
        f"are held out together{f', and {listing(removed)} is not a feature' if removed else ''}. "
        f"--group names another column, and {option(_type_option(columns[name]), name)} makes it "
        "an ordinary feature."
    )
    test = table.test and replace(table.test, X=table.test.X.drop(columns=removed))
    X = table.X.drop(columns=removed)
    return replace(table, X=X, groups=groups, test=test, notes=(*table.notes, note))


def _type_option(cells: pd.Series) -> str:
    return "numeric" if cells.dtype.kind == "f" else "categorical"
