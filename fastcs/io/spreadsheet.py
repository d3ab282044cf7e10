"""Tables as CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import pandas as pd

_FORMULA_START = re.compile(r"[\t\r]|\s*[-+=@]")
# Bare signs and signed numbers are common labels, and a spreadsheet computes nothing from them.
_HARMLESS = re.compile(r"[-+]+|[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?%?")


def as_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and _FORMULA_START.match(value) and not _HARMLESS.fullmatch(value):
        return f"'{value}"
    return value


def write_csv(frames: Iterable[pd.DataFrame], stream: BinaryIO) -> int:
    """Write the frames as one table, each as soon as it comes. Returns the number of rows."""
    n_rows = 0
    for i, frame in enumerate(frames):
        stream.write(csv_text(frame, header=i == 0).encode(errors="replace"))
        n_rows += len(frame)
    return n_rows


def csv_text(frame: pd.DataFrame, *, header: bool = True) -> str:
    """Format a DataFrame as CSV, without its index."""
    safe = pd.DataFrame({i: _text_column(cells) for i, (_, cells) in enumerate(frame.items())})
    safe.columns = pd.Index([as_text(str(name)) for name in frame.columns])
    options = {"index": False, "header": header, "lineterminator": "\n"}
    text = safe.to_csv(**options)
    # Before Python 3.13 the csv module leaves a lone carriage return unquoted, which ends the row.
    return safe.to_csv(**options, quoting=csv.QUOTE_NONNUMERIC) if "\r" in text else text


def _text_column(cells: pd.Series) -> pd.Series:
    cells = cells.reset_index(drop=True)
    if cells.dtype.kind in "fiubmM":
        return cells
    if cells.dtype == object:  # factorizing would merge 1, 1.0 and True
        return pd.Series([as_text(cell) for cell in cells], dtype=object)
    codes, found = cells.factorize()
    return pd.Series(np.array([*map(as_text, found), None], dtype=object)[codes], dtype=object)
