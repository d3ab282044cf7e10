"""``read_table``: a user's file as features, labels and whatever else it holds."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastcs.core.costs import cost_matrix, labelled_costs
from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_FILE_CELLS, MAX_ROWS, check_limit
from fastcs.data.schema import Schema, learn_schema
from fastcs.io.c5_grammar import CASE_WEIGHT
from fastcs.io.categories import read_categories, read_labels
from fastcs.io.cells import Cells, Reading
from fastcs.io.columns import read_feature
from fastcs.io.formats import open_source
from fastcs.io.matching import Matcher
from fastcs.io.numbers import read_numbers
from fastcs.io.source import (
    Block,
    ColumnKey,
    Lines,
    Options,
    Source,
    counted,
    default_name,
    repeated,
)
from fastcs.kernels.common.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Table:
    """What ``read_table`` found. Printing it gives a summary.

    Attributes
    ----------
    X : DataFrame
        The features: float64, dates and categories.
    y : Series or None
        The labels: integers where all are written as such, else text. None without a target.
    lines : array of int
        The line of the file, or the row of the sheet, on which each row starts, counted from 1.
    costs : DataFrame or None
        From a C5.0 ``.costs`` file, as true × predicted class.
    sample_weight : array or None
        C5.0's ``case weight``, or the weights of an ARFF file's rows.
    test : Table or None
        The rows of a C5.0 ``.test`` file.
    notes : tuple of str
        Each guess that was made, and each row or column that was left out.
    """

    X: pd.DataFrame
    y: pd.Series | None
    lines: Lines
    costs: pd.DataFrame | None = None
    sample_weight: Floats | None = None
    test: "Table | None" = None
    notes: tuple[str, ...] = ()
    _origin: str = field(default="")

    def __repr__(self) -> str:
        size = f"{counted(len(self.X), 'row')}, {counted(self.X.shape[1], 'feature')}"
        parts = [f"{self._origin}: {size}"]
        if self.y is not None:
            counts = self.y.value_counts().items()
            shown = [f"{label!r} ({count:,})" for label, count in counts]
            more = f" and {len(shown) - 10:,} more" if shown[10:] else ""
            parts.append(f"  Classes of {self.y.name!r}: {', '.join(shown[:10])}{more}")
        for title, kind in (("Numbers", "f"), ("Dates", "M"), ("Categories", "O")):
            if names := [name for name, dtype in self.X.dtypes.items() if dtype.kind == kind]:
                parts.append(f"  {title}: {listing(names, 12)}")
        if n_missing := int(self.X.isna().sum().sum()):
            parts.append(f"  Missing: {counted(n_missing, 'cell')}")
        if self.sample_weight is not None:
            parts.append("  Rows have weights")
        if self.test is not None:
            parts.append(f"  Test rows: {len(self.test.X):,}")
        return "\n".join([*parts, *(f"  Note: {note}" for note in self.notes)])


def read_table(
    path: str | PathLike[str],
    target: ColumnKey | None = None,
    *,
    header: bool = True,
    header_line: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    missing: Sequence[str] = (),
    ignore: Sequence[ColumnKey] = (),
    categorical: Sequence[ColumnKey] = (),
    numeric: Sequence[ColumnKey] = (),
    model: Any = None,
) -> Table:
    """Read CSV, TSV, a workbook, Parquet, ARFF, KEEL's ``.dat`` or C5.0's files.

    A column is given by its name or its position, which counts from 1, or from the end if it is
    negative. Guesses are in ``notes`` and in one warning; where a file reads two ways, the error
    names the option that settles it.

    Parameters
    ----------
    path : str or path
        Its suffix tells the format. Of a C5.0 data set, the ``.data`` or the ``.names`` file.
    target : str or int, optional
        The column of labels. ARFF and C5.0 files name their own. Rows without a label are left out.
    header : bool
        False if the file has no column names. They are then ``column1``, ``column2`` and so on.
    header_line : int, optional
        The line of the column names, where it is not found.
    separator : str, optional
        One character, ``"tab"`` or ``"space"``, where it is not found.
    decimal : {".", ","}, optional
        The decimal mark, where ``1,234`` could be read both ways.
    dates : {"day-first", "month-first"}, optional
        The order, where ``01/02/2024`` could be read both ways.
    encoding : str
        Of a text file.
    sheet : str, optional
        Of a workbook. By default the first that has the target.
    missing : list of str
        More texts that stand for a missing value, such as ``"unknown"`` or ``"-999"``.
    ignore, categorical, numeric : list of str or int
        Columns to leave out, to read as categories just as they are written, or to read as numbers.
    model : fitted fastcs learner, optional
        Read the features by the names and types that this model learned, as ``fastcs predict``
        does. Every row is kept, and there are no labels, unless ``target`` is given.

    Returns
    -------
    Table
        With ``X``, ``y``, ``lines``, ``costs``, ``sample_weight``, ``test`` and ``notes``.
    """
    if model is not None and not hasattr(model, "schema_"):
        raise InputError(f"model must be a fitted fastcs learner, not {model!r}.")
    try:
        options = Options(
            header=header,
            header_line=header_line,
            separator=separator,
            decimal=decimal,
            dates=dates,
            encoding=encoding,
            sheet=sheet,
            missing=_as_list(missing),
            ignore=_as_list(ignore),
            categorical=_as_list(categorical),
            numeric=_as_list(numeric),
        )
        table = load_table(path, target, options, None if model is None else model.schema_)
    except InputError as error:
        raise InputError(_for_programmers(str(error))) from None
    if table.notes:
        warnings.warn(_for_programmers(f"{path}: {' '.join(table.notes)}"), stacklevel=2)
    return table


def _as_list(values: Any) -> list[Any]:
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if is_many else [] if values is None else [values]


def _for_programmers(message: str) -> str:
    hint = " (In read_table, each --flag is a keyword of that name; --no-header is header=False.)"
    return message + hint if " --" in f" {message}" else message


def load_table(
    path: str | PathLike[str],
    target: ColumnKey | None,
    options: Options,
    schema: Schema | None = None,
    *,
    needs_target: bool = False,
) -> Table:
    """``read_table`` for callers that show the notes themselves."""
    source = open_source(path, options.expecting([*(schema.names if schema else ()), target]))
    if needs_target and target is None and source.target is None:
        raise InputError(f"Name the column of labels with --target: {listing(source.names, 30)}.")
    reading, block = Reading(source, options), all_rows(source)
    last = len(source.names) - 1
    while last > 0 and _is_spare(reading, block, last):
        source.n_unseen, last = source.n_unseen + 1, last - 1
    if target is None and schema is None and source.target is not None:
        target = source.target
    y, target_at = None, None
    if target is not None:
        target_at = source.position(target, "--target")
        y, block = _labelled_rows(reading, block, target_at)
    if schema is None:
        X = _features(reading, block, target_at)
    else:
        if y is not None:
            _check_declared_values(reading, block)
        matcher = Matcher(reading, schema, [] if target_at is None else [target_at])
        X = matcher.frame(block)
        matcher.note_unseen()
    test = None
    if source.test and schema is None:
        test = load_table(source.test, target, options, learn_schema(X.head(1))[0])
        source.notes += [f"{source.test.name}: {note}" for note in test.notes]
    weights = _weights(reading, block)
    marks = ", decimal commas" if "," in {*reading.decimal.seen, options.decimal} else ""
    return Table(
        X=X,
        y=y,
        lines=block.lines,
        costs=_costs(source, y, test),
        sample_weight=weights,
        test=test,
        notes=tuple(source.notes),
        _origin=f"{source.path.name} ({source.form}{marks})",
    )


def all_rows(source: Source) -> Block:
    blocks, n_rows, name = [], 0, source.path.name
    for block in source.blocks:
        blocks.append(block)
        n_rows += len(block.lines)
        check_limit(f"rows in {name}", n_rows, MAX_ROWS, "Use a sample.")
        check_limit(
            f"cells in {name}", n_rows * len(block.columns), MAX_FILE_CELLS, "Use a sample."
        )
    if not n_rows:
        raise InputError(f"{name} has no rows of data.")
    columns = zip(*(block.columns for block in blocks), strict=True)
    lines = np.concatenate([block.lines for block in blocks])
    return Block([pa.chunked_array(parts) for parts in columns], lines)


def _cells(reading: Reading, block: Block, position: int) -> Cells:
    return Cells(reading.source.names[position], block.columns[position], block.lines, reading)


def _labelled_rows(reading: Reading, block: Block, position: int) -> tuple[pd.Series, Block]:
    source, cells = reading.source, _cells(reading, block, position)
    verbatim = position in source.positions(reading.options.categorical, "--categorical")
    labels = read_labels(cells, verbatim=verbatim)
    known = labels.codes >= 0
    if not known.any():
        raise InputError(f"The target {cells.name!r} is empty in all rows of {source.path.name}.")
    if not known.all():
        reading.note(
            f"Left out: {counted((~known).sum(), 'row')} with no label "
            f"({source.unit} {listing(block.lines[~known], 5)})."
        )
    y = pd.Series(labels.categories.take(labels.codes[known]), name=cells.name)
    if lone := [label for label, count in y.value_counts().items() if count == 1]:
        line = block.lines[known][(y == lone[0]).argmax()]
        reading.note(f"Only one row has the label {listing(lone, 5)} ({source.unit} {line}).")
    return y, block.where(known)


def _features(reading: Reading, block: Block, target_at: int | None) -> pd.DataFrame:
    source, options = reading.source, reading.options
    categorical = source.positions(options.categorical, "--categorical")
    numeric = source.positions(options.numeric, "--numeric")
    if both := categorical & numeric:
        raise InputError(f"{source.names[min(both)]!r} is both --categorical and --numeric.")
    skipped = source.positions(options.ignore, "--ignore") | {target_at}
    unused = {*source.unused, source.weight}
    positions = [
        i
        for i, name in enumerate(source.names)
        if i not in skipped
        and (name not in unused or i in categorical | numeric)
        and not _is_spare(reading, block, i)
    ]
    _check_names_differ(source, [*positions, *([] if target_at is None else [target_at])])

    def read(i: int) -> Any:
        cells = _cells(reading, block, i)
        if i in categorical:
            return read_categories(cells, verbatim=True)
        return read_numbers(cells, required=True) if i in numeric else read_feature(cells, i)

    columns = {source.names[i]: values for i, values in reading.each(read, positions).items()}
    identifiers = [name for name, values in columns.items() if values is None]
    note = (
        f"Left out, since it looks like an identifier: {listing(identifiers)}. "
        "--categorical or --numeric keeps it."
    )
    if len(identifiers) == len(columns):
        reason = (
            note if identifiers else "If there are more, name what parts them with --separator."
        )
        raise InputError(
            f"{source.path.name} ({source.form}) has no column to learn from. {reason}"
        )
    if identifiers:
        reading.note(note)
    kept = {name: values for name, values in columns.items() if values is not None}
    return pd.DataFrame(kept, copy=True)  # Arrow's memory is read-only


def _check_declared_values(reading: Reading, block: Block) -> None:
    for i, name in enumerate(reading.source.names):
        if name in reading.source.declared and reading.source.declared[name].categories:
            read_categories(_cells(reading, block, i), verbatim=True)


def _is_spare(reading: Reading, block: Block, position: int) -> bool:
    """No name and no values: a margin, or what follows a separator at the end of each line."""
    cells = _cells(reading, block, position)
    if cells.name != default_name(position):
        return False
    return bool(cells.text[:1].null_count and cells.text.null_count == len(cells.lines))


def _check_names_differ(source: Source, positions: list[int]) -> None:
    for name in repeated(source.names[i] for i in positions)[:1]:
        places = [i + 1 for i in sorted(positions) if source.names[i] == name]
        raise InputError(
            f"Columns {listing(places)} of {source.path.name} are all named {name!r}. Rename "
            "them, or leave out all but one with --ignore and their positions."
        )


def _weights(reading: Reading, block: Block) -> Floats | None:
    source = reading.source
    if source.weight is None:
        return None
    position = source.names.index(source.weight)
    if position in source.positions(reading.options.ignore, "--ignore"):
        return None
    cells = _cells(reading, block, position)
    weights = read_numbers(cells, required=True)
    if weights is None or np.isnan(weights).all():
        return None
    if source.weight == CASE_WEIGHT:  # C5.0 gives the mean to a weight that it cannot use
        unusable = ~(weights > 0)
        stand_in = 1.0 if unusable.all() else weights[~unusable].mean()
        if unusable.any():
            reading.note(
                f"A case weight that is missing or not positive ({counted(unusable.sum(), 'row')}) "
                "counts as the mean weight, as in C5.0."
            )
        return np.where(unusable, stand_in, weights)
    if (weights < 0).any():
        raise cells.fault(weights < 0, "is a negative weight.")
    return np.nan_to_num(weights, nan=1.0)


def _costs(source: Source, y: pd.Series | None, test: Table | None) -> pd.DataFrame | None:
    """The file's costs, for the classes that have rows."""
    if not source.costs or y is None or y.name != source.target:
        return None
    labels = {*y.unique().tolist(), *(() if test is None or test.y is None else test.y.tolist())}
    classes = pd.Index(sorted(labels)).to_numpy()
    by_text = {str(label): label for label in labels}
    cells = {
        (by_text[true], by_text[predicted]): cost
        for (true, predicted), cost in source.costs.items()
        if true in by_text and predicted in by_text
    }
    return labelled_costs(cost_matrix(cells, classes), classes)
