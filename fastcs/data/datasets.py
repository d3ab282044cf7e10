"""Public data sets by name, with the same labels and columns from a folder and from OpenML."""

import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd
from sklearn import datasets

from fastcs.core.errors import InputError, check_choice
from fastcs.data.simulation import make_simulation
from fastcs.io.source import Options
from fastcs.io.table import load_table


class _Source(NamedTuple):
    files: tuple[str, ...]
    openml_id: int


_SOURCES = {
    "adult": _Source(("adult.data", "adult.test", "adult.names"), 1590),
    "credit": _Source(("credit-a.arff",), 29),
    "german": _Source(("credit-g.arff",), 31),
    "hypothyroid": _Source(("hypothyroid.arff",), 57),
    "letter": _Source(("letter.arff",), 6),
    "segment": _Source(("segment.arff",), 36),
    "sick": _Source(("sick.arff",), 38),
    "soybean": _Source(("soybean.arff",), 42),
    "spambase": _Source(("spambase.data", "spambase.names"), 44),
    "vote": _Source(("vote.arff",), 56),
}
DATASET_NAMES = tuple(sorted([*_SOURCES, "simulation", "wdbc"]))
SIMULATION_ROWS = 1_000


def load_dataset(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The features ``X`` and labels ``y`` of a public data set.

    ``name`` is one of ``adult``, ``credit``, ``german``, ``hypothyroid``, ``letter``, ``segment``,
    ``sick``, ``simulation``, ``soybean``, ``spambase``, ``vote`` and ``wdbc``.

    ``wdbc`` and ``simulation`` need no network. The others come from the folder that the
    environment variable ``FASTCS_DATA`` names or, where it is not set, from OpenML. Numbers are
    float64, and a column's categories are the values that occur in it, sorted.
    """
    check_choice("The data set", name, DATASET_NAMES)
    if name == "wdbc":
        X, is_benign = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
        return X, pd.Series(np.where(is_benign, "B", "M"), name="class")
    if name == "simulation":
        X, y = make_simulation(SIMULATION_ROWS, random_state=0)
        return pd.DataFrame(X, columns=["x1", "x2"]), pd.Series(y, name="class")
    folder = os.environ.get("FASTCS_DATA")
    X, y = _from_folder(name, Path(folder).expanduser()) if folder else _from_openml(name)
    X = pd.DataFrame({_column_name(name, key): _tidy(cells) for key, cells in X.items()})
    labels = y.astype("str").str.strip().rename("class")
    return X, labels.astype(np.int64) if name == "spambase" else labels


def _from_folder(name: str, folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    paths = [folder / file for file in _SOURCES[name].files]
    if absent := [path.name for path in paths if not path.is_file()]:
        raise InputError(
            f"The data set {name!r} needs {', '.join(absent)} in {folder}, the folder that "
            "FASTCS_DATA names. Put it there, or unset FASTCS_DATA to download from OpenML."
        )
    table = load_table(paths[0], None, Options())
    parts = [table] if table.test is None else [table, table.test]
    X = pd.concat([part.X for part in parts], ignore_index=True)
    return X, pd.concat([part.y for part in parts], ignore_index=True)


def _from_openml(name: str) -> tuple[pd.DataFrame, pd.Series]:
    source = _SOURCES[name]
    try:
        bunch = datasets.fetch_openml(data_id=source.openml_id, as_frame=True)
    except Exception as error:  # urllib, http, gzip and the parser each raise their own
        raise InputError(
            f"The data set {name!r} could not be downloaded from OpenML (id {source.openml_id}): "
            f"{error}. Try again with a network, or put {', '.join(source.files)} in a folder "
            "and set FASTCS_DATA to it. 'wdbc' and 'simulation' need neither."
        ) from error
    return bunch.data, bunch.target


def _column_name(dataset: str, name: str) -> str:
    """OpenML percent-encodes punctuation in names, and writes the thyroid sets' spaces as _."""
    return name.replace("_", " ") if dataset in ("sick", "hypothyroid") else unquote(name)


def _tidy(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "fiu" or cells.isna().all():
        return cells.astype(np.float64)
    return cells.astype("str").str.strip().astype("category")
