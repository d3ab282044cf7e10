"""``read_table``: a user's file as features, labels and whatever else it holds."""

import warnings
from collections.abc import Sequence
from dataclasses import fields, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.costs import cost_matrix, labelled_costs
from fastcs.core.errors import InputError, listing
from fastcs.core.wording import option
from fastcs.data.schema import Schema, learn_schema
from fastcs.io.columns.categories import parse_categories, parse_labels
from fastcs.io.columns.cells import Cells, check_twins
from fastcs.io.columns.features import parse_features, repeated_identifiers
from fastcs.io.columns.numbers import parse_numbers
from fastcs.io.formats import open_source
from fastcs.io.matching import Matcher
from fastcs.io.readers.c5_grammar import CASE_WEIGHT
from fastcs.io.remembered import Remembered, open_like, remember
from fastcs.io.row_columns import parse_row_columns
from fastcs.io.source import ROW_OPTIONS, Block, ColumnKey, Options, Source, all_rows, counted
from fastcs.io.table import Table
from fastcs.kernels.common.arrays import Floats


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
    sample_weight: ColumnKey | None = None,
    groups: ColumnKey | None = None,
    time: ColumnKey | None = None,
    checked: ColumnKey | None = None,
    model: Any = None,
) -> Table:
    """Read CSV, a workbook, Parquet, ARFF, or a file of KEEL, C5.0, SPSS, Stata, SAS or libsvm.

    A column is given by its name or its position, which counts from 1, or from the end if it is
    negative. Guesses are in ``notes`` and in one warning; where a file reads two ways, the error
    names the option that settles it.

    Parameters
    ----------
    path : str or path
        Its suffix tells the format, and may be followed by ``.gz``, ``.bz2``, ``.xz``, ``.zst`` or
        ``.zip``. For a C5.0 data set, give the ``.data`` or the ``.names`` file.
    target : str or int, optional
        The column of labels. ARFF, C5.0 and libsvm files declare one. Rows without a label are
        left out.
    header : bool
        False if the file has no column names. They are then ``column1``, ``column2`` and so on.
    header_line : int, optional
        The line of the column names, if it is not detected rightly.
    separator : str, optional
        One character, ``"tab"`` or ``"space"``, if it is not detected rightly.
    decimal : {".", ","}, optional
        The decimal mark, where ``1,234`` could be read both ways.
    dates : {"day-first", "month-first"}, optional
        The order, where ``01/02/2024`` could be read both ways.
    encoding : str
        The encoding of a text file, or of the text in an SPSS, Stata or SAS file.
    sheet : str, optional
        The sheet of a workbook. By default the first that has the target.
    missing : list of str
        More texts that stand for a missing value, such as ``"unknown"`` or ``"-999"``.
    ignore, categorical, numeric : list of str or int
        Columns to leave out, to read as categories just as they are written, or to read as numbers.
    sample_weight, groups, time, checked : str or int, optional
        Columns to read as the `Dataset` fields of these names. They are not features. ``time``
        may hold dates, numbers, or periods such as ``2024-03``, ``Mar 2024`` and ``2024Q1``.
    model : fitted fastcs learner, or a Policy around one or around Scores, optional
        Read the features by the names and types that this model learned, as ``fastcs predict``
        does. Every row is kept, and there are no labels, unless ``target`` is given.

    Returns
    -------
    Table
        With ``X``, ``y``, ``lines``, ``costs``, ``sample_weight``, ``test`` and ``notes``.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import fastcs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "loans.csv")
    ...     _ = path.write_text("amount;risk\\n1.200,50;good\\n?;bad\\n80;bad\\n95;good\\n")
    ...     table = fastcs.read_table(path, target="risk")
    >>> table.X["amount"].tolist()
    [1200.5, nan, 80.0, 95.0]
    >>> table.y.tolist()
    ['good', 'bad', 'bad', 'good']
    """
    arguments = locals()
    if model is not None and not hasattr(model, "schema_"):
        raise InputError(f"model must be a fitted fastcs learner, not {model!r}.")
    options = Options(**{f.name: arguments.get(f.name, f.default) for f in fields(Options)})
    remembered = {k: v for k, v in getattr(model, "file_format_", {}).items() if k != "encoding"}
    schema = None if model is None else model.schema_
    table = load_table(path, target, options, schema, remembered=remembered)
    if table.notes:
        warnings.warn(f"{path}: {' '.join(table.notes)}", stacklevel=2)
    return table


def load_table(
    path: str | PathLike[str],
    target: ColumnKey | None,
    options: Options,
    schema: Schema | None = None,
    *,
    needs_target: bool = False,
    remembered: Remembered | None = None,
) -> Table:
    """Do the work of `read_table`, without warning about the notes."""
    options = options.expecting([*(schema.names if schema else ()), target])
    source = (
        open_like(remembered or {}, path, options, schema) if schema else open_source(path, options)
    )
    if needs_target and target is None and source.target is None:
        raise InputError(
            f"Use {option('target')} to name the column of labels: {listing(source.names, 30)}."
        )
    block = all_rows(source)
    last = len(source.names) - 1
    while last > 0 and Cells(source, block, last).is_spare:
        source.n_hidden, last = source.n_hidden + 1, last - 1
    if target is None and (schema is None or needs_target):
        target = source.target
    y, target_at = None, None
    if target is not None:
        target_at = source.position(target, "target")
        y, block = _labelled_rows(source, block, target_at)
    new_categories = {}
    if schema is None:
        X = parse_features(source, block, target_at)
    else:
        if y is not None:
            _check_declared_values(source, block)
        matcher = Matcher(source, schema, [] if target_at is None else [target_at])
        X, new_categories = matcher.frame(block), matcher.new_categories
        matcher.add_notes()
    test = None
    if source.test and schema is None:
        unnamed: dict[str, Any] = dict.fromkeys(ROW_OPTIONS) | {"extra": ()}
        test = load_table(source.test, target, replace(options, **unnamed), learn_schema(X)[0])
        source.notes += [f"{source.test.name}: {note}" for note in test.notes]
    check_twins(source, block, [*source.row_columns.values()])
    named = parse_row_columns(source, block, y, target_at)
    typed = set() if schema else source.positions([*options.categorical, *options.numeric], "")
    marks = ", decimal commas" if "," in {*source.number_format.seen, options.decimal} else ""
    return Table(
        X=X,
        y=y,
        lines=block.lines,
        costs=_costs(source, y, test),
        **{"sample_weight": _weights(source, block)} | named,
        test=test,
        notes=tuple(source.notes),
        _has_weight_column="sample_weight" in named,
        _typed_by_user=[name for i in typed if (name := source.names[i]) in X],
        _repeated_identifiers=repeated_identifiers(source, block),
        _extra={n: Cells(source, block, source.position(key, n)) for n, key in options.extra},
        _new_categories=new_categories,
        _origin=f"{source.path.name} ({source.form}{marks})",
        _file_format=remember(source),
    )


def _labelled_rows(source: Source, block: Block, position: int) -> tuple[pd.Series, Block]:
    check_twins(source, block, [position])
    cells = Cells(source, block, position)
    verbatim = position in source.positions(source.options.categorical, "categorical")
    labels = parse_labels(cells, verbatim=verbatim)
    known = labels.codes >= 0
    if not known.any():
        problem = f"The target {cells.name!r} is empty in all rows of {source.path.name}."
        raise InputError(" ".join([problem, *source.notes]))
    if not known.all():
        source.note(
            f"Left out: {counted((~known).sum(), 'row')} with no label "
            f"({source.unit} {listing(block.lines[~known], 5)})."
        )
    y = pd.Series(labels.categories.take(labels.codes[known]), name=cells.name)
    if lone := [label for label, count in y.value_counts().items() if count == 1]:
        line = block.lines[known][(y == lone[0]).argmax()]
        source.note(f"Only one row has the label {listing(lone, 5)} ({source.unit} {line}).")
    return y, block.where(known)


def _check_declared_values(source: Source, block: Block) -> None:
    for i, name in enumerate(source.names):
        if name in source.declared and source.declared[name].categories:
            parse_categories(Cells(source, block, i), verbatim=True)


def _weights(source: Source, block: Block) -> Floats | None:
    if source.weight is None:
        return None
    position = source.names.index(source.weight)
    if position in source.ignored:
        return None
    cells = Cells(source, block, position)
    weights = parse_numbers(cells, required=True)
    if weights is None or np.isnan(weights).all():
        return None
    if np.isinf(weights).any():
        raise cells.error(np.isinf(weights), "is an infinite weight.")
    if source.weight == CASE_WEIGHT:  # C5.0 gives the mean to a weight that it cannot use
        unusable = ~(weights > 0)
        stand_in = 1.0 if unusable.all() else weights[~unusable].mean()
        if unusable.any():
            source.note(
                f"A case weight that is missing or not positive ({counted(unusable.sum(), 'row')}) "
                "counts as the mean weight, as in C5.0."
            )
        return np.where(unusable, stand_in, weights)
    if (weights < 0).any():
        raise cells.error(weights < 0, "is a negative weight.")
    return np.nan_to_num(weights, nan=1.0)


def _costs(source: Source, y: pd.Series | None, test: Table | None) -> pd.DataFrame | None:
    """Return the costs that came with the file, for the classes that have rows."""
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
