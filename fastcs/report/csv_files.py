"""A study's tables as CSV files, which need no matplotlib."""

from pathlib import Path

import pandas as pd

from fastcs.analysis.folds import summarise
from fastcs.io.atomic import replacing
from fastcs.io.spreadsheet import write_csv
from fastcs.study.description import Description

_ROWS_AT_ONCE = 50_000


def write_fits(folds: pd.DataFrame, description: Description, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    write_table(folds, out / "folds.csv")
    write_table(summarise(folds, description), out / "summary.csv")


def write_table(table: pd.DataFrame, path: Path) -> None:
    starts = range(0, max(len(table), 1), _ROWS_AT_ONCE)
    with replacing(path) as stream:
        write_csv((table.iloc[start : start + _ROWS_AT_ONCE] for start in starts), stream)
