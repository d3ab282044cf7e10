"""``load_dataset``: the same labels and columns from a folder and from OpenML."""

import os
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
from sklearn import datasets

from fastcs.core.errors import InputError, check_choice
from fastcs.data.datasets import DATASET_NAMES, ORIGINS, SIMULATION_ROWS
from fastcs.data.simulation import make_simulation
from fastcs.io.loading import load_table
from fastcs.io.source import Options


def load_dataset(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Load the features and labels of a public data set.

    ``wdbc`` and ``simulation`` need no network. The others come from the folder that the
    environment variable ``FASTCS_DATA`` names or, where it is not set, from OpenML.

    Parameters
    ----------
    name : str
        One of ``adult``, ``credit``, ``german``, ``hypothyroid``, ``letter``, ``segment``,
        ``sick``, ``simulation``, ``soybean``, ``spambase``, ``vote`` and ``wdbc``.

    Returns
    -------
    X : DataFrame
        Numbers are float64, and a column's categories are the values that occur in it, sorted.
    y : Series
        The labels, named ``class``.

    Examples
    --------
    >>> import fastcs
    >>> X, y = fastcs.load_dataset("wdbc")
    >>> X.shape
    (569, 30)
    >>> y.value_counts().to_dict()
    {'B': 357, 'M': 212}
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
    paths = [folder / file for file in ORIGINS[name].files]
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
    origin = ORIGINS[name]
    try:
        bunch = datasets.fetch_openml(data_id=origin.openml_id, as_frame=True)
    except Exception as error:  # urllib, http, gzip and the parser each raise their own
        raise InputError(
            f"The data set {name!r} could not be downloaded from OpenML (id {origin.openml_id}): "
            f"{error}. Try again with a network, or put {', '.join(origin.files)} in a folder "
            "and set FASTCS_DATA to it. 'wdbc' and 'simulation' need neither."
        ) from error
    return bunch.data, bunch.target


def _column_name(dataset: str, name: str) -> str:
    """Undo OpenML's spelling: percent-encoded punctuation, and _ for the thyroid sets' spaces."""
    return name.replace("_", " ") if dataset in ("sick", "hypothyroid") else unquote(name)


def _tidy(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "fiu" or cells.isna().all():
        return cells.astype(np.float64)
    # pandas 2 turns a missing value into the text 'nan'.
    return cells.astype("str").str.strip().where(cells.notna()).astype("category")
