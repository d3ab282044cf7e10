"""A study's ``datasets``, in any of their forms, as named tables that are encoded once."""

import hashlib
import warnings
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, about, check_number, listing
from fastcs.core.frames import as_pandas, check_rows
from fastcs.core.labels import Labels, encode_labels
from fastcs.data.datasets import SIMULATION_ROWS
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Features, learn_schema
from fastcs.data.simulation import MINORITY, make_simulation
from fastcs.io.datasets import load_dataset
from fastcs.io.loading import read_table
from fastcs.kernels.common.arrays import Floats, Ints

_SIMULATION_KEYS = ("name", "minority", "rows")


@dataclass(frozen=True)
class EncodedDataset:
    name: str
    definition: str | dict[str, Any]  # as a study file has it
    X: Features  # as the user gave it, for learners that encode it themselves
    table: EncodedTable
    labels: Ints
    classes: Labels
    minority: float | None  # set for the simulation alone

    @property
    def shares(self) -> Floats:
        return np.bincount(self.labels, minlength=len(self.classes)) / len(self.labels)

    def digests(self) -> dict[str, str]:
        """Fingerprints of the parts, so that a change can be named."""
        values, columns = self.table.source, self.table.schema.columns
        digests = {
            "the number of rows": str(len(values)),
            "the list of columns": listing(self.table.schema.names, len(columns)),
            "the digest of the labels": digest(self.classes.tolist(), self.labels.astype("<i4")),
        }
        for column, cells in zip(columns, values.T, strict=True):
            cells = np.where(np.isnan(cells), np.nan, cells)  # NaN has many bit patterns
            key = f"the digest of column {column.name!r}"
            digests[key] = digest((column.kind, column.categories), cells.astype("<f8"))
        return digests


class LoadedFile(NamedTuple):
    """The rows of a file that was read already, and the entry of a study file that reads them."""

    X: Features
    y: Any
    entry: dict[str, Any]


def digest(header: object, content: Any = b"") -> str:
    found = hashlib.sha256(repr(header).encode())
    found.update(content)
    return found.hexdigest()[:16]


def load_datasets(given: Any) -> list[EncodedDataset]:
    datasets: list[EncodedDataset] = []
    for name, source in _entries(given):
        if not isinstance(name, str) or not name:
            raise InputError(f"A data set's name must be text, not {name!r}.")
        if any(name == earlier.name for earlier in datasets):
            raise InputError(f"Two data sets are called {name!r}. Give one of them another name.")
        with about(f"Data set {name!r}"):
            datasets.append(_load(name, source))
    if not datasets:
        raise InputError("datasets is empty.")
    return datasets


def _entries(given: Any) -> Iterator[tuple[Any, Any]]:
    """Each data set's name and source."""
    if isinstance(given, str):
        yield given, given
    elif isinstance(given, list | tuple):
        for entry in given:
            yield from _entries(entry)
    elif not isinstance(given, Mapping):
        raise InputError(
            f'datasets takes names such as "wdbc", or {{"name": (X, y)}}; it got a bare '
            f"{type(given).__name__}."
        )
    elif "python" in given and isinstance(given["python"], str):
        raise InputError(f"The data set {given.get('name')!r} came from Python; give its path.")
    elif isinstance(given.get("path"), str | Path):
        yield given.get("name", Path(given["path"]).stem), given
    elif any(np.isscalar(given.get(key)) for key in (*_SIMULATION_KEYS, "target")):
        yield _simulation_name(given), given
    else:
        yield from given.items()


def _simulation_name(options: Mapping[str, Any]) -> Any:
    name = options.get("name", "simulation")
    if name != "simulation" or "minority" not in options:
        return name
    check_number("minority", options["minority"], 0, 1)
    return f"simulation {100 * options['minority']:g}%"


def _load(name: str, source: Any) -> EncodedDataset:
    minority = None
    definition: str | dict[str, Any] = {"name": name, "python": "X and y"}
    if isinstance(source, str):
        if Path(source).suffix:
            raise InputError("a file is given as a table with the keys 'path' and 'target'.")
        X, y = load_dataset(source)
        minority = MINORITY if source == "simulation" else None
        definition = name if name == source else {"name": name, "python": source}
    elif isinstance(source, Mapping) and "path" in source:
        X, y = _read_file(source)
        given = {key: deepcopy(value) for key, value in source.items() if value is not None}
        definition = {"name": name, **given, "path": str(source["path"])}
    elif isinstance(source, Mapping):
        minority, n_rows = _simulation_options(name, source)
        X, y = _simulate(minority, n_rows)
        definition = {"name": name, "minority": minority, "rows": n_rows}
    elif isinstance(source, LoadedFile):
        X, y, definition = source.X, source.y, {"name": name, **source.entry}
    elif isinstance(source, tuple | list) and len(source) == 2 and not np.isscalar(source[1]):
        X, y = _copied(source[0]), source[1]
    elif hasattr(source, "X") and hasattr(source, "y") and not isinstance(source, pd.DataFrame):
        X, y = _copied(source.X), source.y
    else:
        raise InputError(f"give (X, y) or a data set's name, not a {type(source).__name__}.")
    classes, labels = encode_labels(y)
    X = as_pandas(X)
    table = EncodedTable(*learn_schema(X))
    check_rows(X=X, y=y)
    if len(classes) < 2:
        raise InputError(f"a study needs two classes or more, and y has {listing(classes)} alone.")
    return EncodedDataset(name, definition, X, table, labels, classes, minority)


def _copied(X: Any) -> Features:
    """The caller may change ``X`` before the study runs, and an encoded table is a view of it."""
    if not isinstance(X, pd.DataFrame):
        return deepcopy(X) if isinstance(X, list | tuple) or hasattr(X, "__array__") else X
    X = X.copy()
    for position, dtype in enumerate(X.dtypes):
        if isinstance(dtype, pd.ArrowDtype):  # which pandas never copies, though it may wrap NumPy
            X.isetitem(position, X.iloc[:, position].array.take(np.arange(len(X))))
    return X


def _read_file(source: Mapping[str, Any]) -> tuple[Features, Any]:
    options = {key: value for key, value in source.items() if key not in ("name", "path")}
    known = ["name", "path", *list(signature(read_table).parameters)[1:]]
    if unknown := [key for key in options if key not in known]:
        raise InputError(f"unknown key {listing(unknown)}; a file takes {listing(known, 20)}.")
    if not isinstance(source["path"], str | Path):
        raise InputError(f"path must be a file's name, not {source['path']!r}.")
    table = read_table(source["path"], **options)
    if table.y is None:
        raise InputError("the key 'target' is missing: it names the column of the labels.")
    parts = {"costs": table.costs, "row weights": table.sample_weight, "test rows": table.test}
    if unused := [part for part, content in parts.items() if content is not None]:
        message = f"A study does not use the {' or '.join(unused)} that come with {source['path']}."
        warnings.warn(message, stacklevel=5)
    return table.X, table.y


def _simulation_options(name: str, options: Mapping[str, Any]) -> tuple[float, int]:
    forms = f"an entry has 'path' and 'target' for a file, or {listing(_SIMULATION_KEYS)}"
    if unknown := [key for key in options if key not in _SIMULATION_KEYS]:
        raise InputError(f"{listing(unknown)} is out of place: {forms} for the simulation.")
    if "minority" not in options and name != "simulation":
        raise InputError(f"'path' or 'minority' is missing: {forms} for the simulation.")
    minority, n_rows = options.get("minority", MINORITY), options.get("rows", SIMULATION_ROWS)
    check_number("minority", minority, 0, 1)
    check_number("rows", n_rows, 2, whole=True)
    return float(minority), int(n_rows)


def _simulate(minority: float, n_rows: int) -> tuple[pd.DataFrame, Any]:
    X, y = make_simulation(n_rows, minority=minority, random_state=0)
    return pd.DataFrame(X, columns=["x1", "x2"]), y
