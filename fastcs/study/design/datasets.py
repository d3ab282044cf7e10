"""A study's ``datasets``, in any of their forms, as named tables that are encoded once."""

import hashlib
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.cleaning.labelling import encode_checked
from fastcs.core.errors import InputError, about, check_choice, check_number, listing, warn
from fastcs.core.labels import Labels, encode_labels, relative_weights
from fastcs.data.copies import find_copies, join_groups
from fastcs.data.dataset import Dataset
from fastcs.data.datasets import DATASET_NAMES, SIMULATION_ROWS
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import learn_schema
from fastcs.data.simulation import MINORITY, make_simulation
from fastcs.data.splitters import encode_time
from fastcs.io.datasets import load_dataset
from fastcs.io.loading import read_table
from fastcs.io.table import Table
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.folds import encode_groups
from fastcs.study.design.given_folds import GivenFolds
from fastcs.study.design.sample import class_codes

_SIMULATION_KEYS = ("name", "minority", "rows")
_FILE_KEYS = ("name", "path", "group_copies", "true_labels", "costs")  # and read_table's options
OPTIONAL_DIGESTS = [
    f"the digest of the {part}"
    for part in ("row weights", "groups", "times", "checked labels", "labels that learners see")
]


@dataclass(frozen=True)
class EncodedDataset:
    name: str
    definition: str | dict[str, Any]  # as a study file has it
    data: Dataset  # as the user gave it, for learners and functions that read it their own way
    table: EncodedTable  # which has the groups and the checked labels
    labels: Ints  # those that are scored
    classes: Labels
    minority: float | None  # set for the simulation alone
    weights: Floats | None
    time: Ints | None
    observed: Ints | None  # what learners see, where the true labels are known besides
    folds: GivenFolds | None = None  # from the study's ``cv``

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
        optional = self.weights, self.table.groups, self.time, self.table.checked, self.observed
        for key, entries in zip(OPTIONAL_DIGESTS, optional, strict=True):
            if entries is not None:
                digests[key] = digest(None, entries.astype("<f8"))
        return digests


class LoadedFile(NamedTuple):
    """A file that was read already, and the entry of a study file that reads it."""

    table: Table
    entry: dict[str, Any]


def digest(header: object, content: Any = b"") -> str:
    found = hashlib.sha256(repr(header).encode())
    found.update(content)
    return found.hexdigest()[:16]


def plain_classes(dataset: EncodedDataset) -> list[Any]:
    return [c if isinstance(c, str | int | float) else str(c) for c in dataset.classes.tolist()]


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
    minority, groups_copies = None, False
    definition: str | dict[str, Any] = {"name": name, "python": "X and y"}
    more: dict[str, Any] = {}  # the fields of a Dataset that an entry adds to its source
    if isinstance(source, Mapping) and "costs" in source:
        more["costs"] = source["costs"]
        source = {key: value for key, value in source.items() if key != "costs"}
        source = name if source == {"name": name} and name in DATASET_NAMES else source
    if isinstance(source, Mapping) and "path" in source:
        given = {key: deepcopy(value) for key, value in source.items() if value is not None}
        file, more["true_labels"] = _read_with_true_labels(given)
        source = LoadedFile(file, given | {"path": str(source["path"])})
    if isinstance(source, str):
        if Path(source).suffix:
            raise InputError("a file is given as a table with the keys 'path' and 'target'.")
        data = Dataset(*load_dataset(source))
        minority = MINORITY if source == "simulation" else None
        definition = name if name == source else {"name": name, "python": source}
    elif isinstance(source, Mapping):
        minority, n_rows = _simulation_options(name, source)
        data = Dataset(*_simulate(minority, n_rows))
        definition = {"name": name, "minority": minority, "rows": n_rows}
    elif isinstance(source, LoadedFile):
        data = _file_rows(source.table, bool(source.entry.get("sample_weight")))
        definition = {"name": name, **source.entry}
        groups_copies = source.entry.get("group_copies", False)
    elif isinstance(source, Dataset):
        data = replace(source)  # a copy
    elif isinstance(source, Table):
        data = _file_rows(source, source._has_weight_column)
    elif isinstance(source, tuple | list) and len(source) == 2 and not np.isscalar(source[1]):
        data = Dataset(*source)
    elif hasattr(source, "X") and hasattr(source, "y") and not isinstance(source, pd.DataFrame):
        data = Dataset(source.X, source.y)
    else:
        raise InputError(
            f"give (X, y), a Dataset or a data set's name, not a {type(source).__name__}."
        )
    if more := {key: value for key, value in more.items() if value is not None}:
        data = replace(data, **more)
    classes, labels, observed = _encode_both_labels(data)
    table = EncodedTable(*learn_schema(data.X))
    if len(classes) < 2:
        raise InputError(f"a study needs two classes or more, and y has {listing(classes)} alone.")
    groups = None if data.groups is None else encode_groups(data.groups)
    table.source_groups = join_groups(groups, find_copies(table) if groups_copies else None)
    table.source_checked = None if data.checked is None else encode_checked(data.checked, classes)
    weights = data.sample_weight
    weights = None if weights is None else relative_weights(weights, len(labels))
    time = None if data.time is None else encode_time(data.time)
    return EncodedDataset(
        name, definition, data, table, labels, classes, minority, weights, time, observed
    )


def _encode_both_labels(data: Dataset) -> tuple[Labels, Ints, Ints | None]:
    """The classes, the labels that are scored, and those that learners see if they are others."""
    classes, labels = encode_labels(data.y)
    if data.true_labels is None:
        return classes, labels, None
    true_classes = encode_labels(data.true_labels, "true_labels")[0]
    if not pd.Index(true_classes).isin(classes).any():
        raise InputError(f"true_labels holds {listing(true_classes)}, but y {listing(classes)}.")
    if not pd.Index(true_classes).isin(classes).all():
        classes = encode_labels([*classes, *true_classes], "y with true_labels")[0]
    return classes, class_codes(data.true_labels, classes), class_codes(data.y, classes)


def _read_with_true_labels(entry: dict[str, Any]) -> tuple[Table, Any]:
    """Their column is read as checked labels are: matched with the target's, and as no feature."""
    if "true_labels" not in entry:
        return _read_file(entry), None
    column, checked, ignored = entry["true_labels"], entry.get("checked"), entry.get("ignore", [])
    ignored = list(ignored) if isinstance(ignored, list | tuple) else [ignored]
    others = ignored if checked is None else [*ignored, checked]
    try:
        table = _read_file(entry | {"checked": column, "ignore": others})
    except InputError as error:
        raise InputError(str(error).replace("checked=", "true_labels=")) from None
    if checked is None:
        return replace(table, checked=None), table.checked
    return _read_file(entry | {"ignore": [*ignored, column]}), table.checked


def _read_file(entry: dict[str, Any]) -> Table:
    options = {key: value for key, value in entry.items() if key not in _FILE_KEYS}
    known = [*_FILE_KEYS, *list(signature(read_table).parameters)[1:]]
    if unknown := [key for key in options if key not in known]:
        raise InputError(f"unknown key {listing(unknown)}; a file takes {listing(known, 30)}.")
    if not isinstance(entry.get("path"), str | Path):
        raise InputError(f"path must be a file's name, not {entry.get('path')!r}.")
    check_choice("group_copies", entry.get("group_copies", False), (True, False))
    if isinstance(options.get("sample_weight"), bool):  # true asks for the format's own
        del options["sample_weight"]
    table = read_table(entry["path"], **options)
    if table.y is None:
        raise InputError("the key 'target' is missing: it names the column of the labels.")
    if entry.get("sample_weight") is True and table.sample_weight is None:
        raise InputError("the file has no row weights. Name their column with sample_weight.")
    unused = ["costs"] * (table.costs is not None) + ["test rows"] * (table.test is not None)
    if table.sample_weight is not None and not entry.get("sample_weight"):
        unused.append("row weights (unless sample_weight = true)")
    if unused:
        message = f"A study does not use the {' or '.join(unused)} that come with {entry['path']}."
        warn(message)
    return table


def _file_rows(table: Table, has_weights: bool) -> Dataset:
    return Dataset(
        table.X,
        table.y,
        sample_weight=table.sample_weight if has_weights else None,
        groups=table.groups,
        time=table.time,
        checked=table.checked,
    )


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
