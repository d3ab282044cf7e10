"""A study's ``datasets``, in any of their forms, as named tables that are encoded once."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, about, check_choice, check_number, listing, warn
from fastcs.core.labels import Labels, encode_labels, relative_weights
from fastcs.data.copies import find_copies, join_groups
from fastcs.data.dataset import Dataset
from fastcs.data.datasets import DATASET_NAMES, SIMULATION_ROWS
from fastcs.data.encoded import EncodedTable
from fastcs.data.folds import GivenFolds, own_folds
from fastcs.data.labelled import EncodedRows, class_codes
from fastcs.data.row_codes import encode_checked, encode_groups, encode_time
from fastcs.data.schema import learn_schema
from fastcs.data.simulation import MINORITY, make_simulation
from fastcs.io.datasets import load_dataset
from fastcs.io.loading import read_table
from fastcs.io.table import Table
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.study.data_files import matching_files, name_of, names_files, read_keel_folder
from fastcs.study.identity import ROW_DIGESTS, digest

_SIMULATION_KEYS = ("name", "minority", "rows")
# A file's entry takes these, and the options of read_table.
_FILE_KEYS = ("name", "path", "group_copies", "true_labels", "costs", "folds")


@dataclass(frozen=True)
class StudyDataset:
    """A data set in a study. Its ``rows`` have the labels that learners see before any noise."""

    name: str
    definition: str | dict[str, Any]  # as a study file has it
    data: Dataset  # as the user gave it
    rows: EncodedRows  # whose groups are the user's, joined with the copies
    labels: Ints  # those that are scored
    classes: Labels
    minority: float | None  # set for the simulation alone
    time: Ints | None
    copies: Ints | None  # a code for each row, where some are copies that must stay together
    folds: GivenFolds | None = None  # its own, or from the study's ``cv``

    @property
    def shares(self) -> Floats:
        return np.bincount(self.labels, minlength=len(self.classes)) / len(self.labels)

    @property
    def plain_classes(self) -> list[Any]:
        return [c if isinstance(c, str | int | float) else str(c) for c in self.classes.tolist()]

    def digests(self) -> dict[str, str]:
        """Fingerprints of its parts, so that a change can be named."""
        table = self.rows.table
        digests = {
            "the number of rows": str(len(table)),
            "the list of columns": listing(table.schema.names, len(table.schema.columns)),
            "the digest of the labels": digest(self.classes.tolist(), self.labels.astype("<i4")),
        }
        for column, cells in zip(table.schema.columns, table.source.T, strict=True):
            cells = np.where(np.isnan(cells), np.nan, cells)  # NaN has many bit patterns
            key = f"the digest of column {column.name!r}"
            digests[key] = digest((column.kind, column.categories), cells.astype("<f8"))
        seen = None if self.data.true_labels is None else self.rows.labels
        optional = self.rows.weights, table.groups, self.time, table.checked, seen
        for key, entries in zip(ROW_DIGESTS, optional, strict=True):
            if entries is not None:
                digests[key] = digest(None, entries.astype("<f8"))
        return digests


def load_datasets(given: Any, group_copies: bool = True) -> list[StudyDataset]:
    datasets: list[StudyDataset] = []
    for name, source in _entries(given):
        if not isinstance(name, str) or not name:
            raise InputError(f"A data set's name must be text, not {name!r}.")
        if any(name == earlier.name for earlier in datasets):
            raise InputError(f"Two data sets are called {name!r}. Give one of them another name.")
        with about(f"Data set {name!r}"):
            datasets.append(_load(name, source, group_copies))
    if not datasets:
        raise InputError("datasets is empty.")
    return datasets


def _entries(given: Any) -> Iterator[tuple[Any, Any]]:
    """Each data set's name and source."""
    if isinstance(given, Path) or (isinstance(given, str) and names_files(given)):
        yield from _entries({"path": given})
    elif isinstance(given, str):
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
        paths = matching_files(given["path"])
        if "name" in given and len(paths) > 1:
            raise InputError(
                f"{given['path']} stands for {len(paths):,} files, so leave out its name."
            )
        for path in paths:
            yield given.get("name", name_of(path)), {**given, "path": path}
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


def _load(name: str, source: Any, group_copies: bool) -> StudyDataset:
    data, definition = _dataset_of(name, source)
    entry = definition if isinstance(definition, dict) else {}
    minority = entry.get("minority")
    if "simulation" in (definition, entry.get("python")):
        minority = MINORITY
    classes, labels, seen = _encode_both_labels(data)
    if len(classes) < 2:
        raise InputError(f"a study needs two classes or more, and y has {listing(classes)} alone.")
    table = EncodedTable(*learn_schema(data.X))
    groups = None if data.groups is None else encode_groups(data.groups)
    copies = find_copies(table) if entry.get("group_copies", group_copies) else None
    checked = None if data.checked is None else encode_checked(data.checked, classes, seen)
    table = table.knowing(join_groups(groups, copies), checked)
    weights = data.sample_weight
    weights = None if weights is None else relative_weights(weights, len(labels))
    rows = EncodedRows(data.X, table, seen, weights, table.rows)
    folds = None if data.folds is None else own_folds(data.folds)
    time = None if data.time is None else encode_time(data.time)
    return StudyDataset(
        name, definition, data, rows, labels, classes, minority, time, copies, folds
    )


def _dataset_of(name: str, source: Any) -> tuple[Dataset, str | dict[str, Any]]:
    """A copy of the rows, and their entry in a study file.

    A command that has read a file already gives the pair of its `Table` and its entry.
    """
    in_python = {"name": name, "python": "X and y"}
    if isinstance(source, Mapping) and "costs" in source:
        rest: Any = {key: value for key, value in source.items() if key != "costs"}
        is_public = rest == {"name": name} and name in DATASET_NAMES
        data, definition = _dataset_of(name, name if is_public else rest)
        return replace(data, costs=source["costs"]), definition
    if isinstance(source, Path) or (isinstance(source, str) and names_files(source)):
        source = {"path": source}
    if isinstance(source, Mapping) and "path" in source:
        entry = {key: deepcopy(value) for key, value in source.items() if value is not None}
        return _read_entry(entry), {"name": name, **entry, "path": str(entry["path"])}
    if isinstance(source, Mapping):
        minority, n_rows = _simulation_options(name, source)
        entry = {"name": name, "minority": minority, "rows": n_rows}
        return Dataset(*_simulate(minority, n_rows)), entry
    if isinstance(source, str):
        data = Dataset(*load_dataset(source))
        return data, name if name == source else {"name": name, "python": source}
    if isinstance(source, Dataset):
        return replace(source), in_python
    if isinstance(source, Table):
        return _file_rows(source, source._has_weight_column), in_python
    if isinstance(source, tuple | list) and len(source) == 2 and not np.isscalar(source[1]):
        if isinstance(source[0], Table):
            table, entry = source
            return _file_rows(table, bool(entry.get("sample_weight"))), {"name": name, **entry}
        return Dataset(*source), in_python
    if hasattr(source, "X") and hasattr(source, "y") and not isinstance(source, pd.DataFrame):
        return Dataset(source.X, source.y), in_python
    raise InputError(f"give (X, y), a Dataset or a data set's name, not a {type(source).__name__}.")


def _encode_both_labels(data: Dataset) -> tuple[Labels, Ints, Ints]:
    """The classes, the labels that are scored, and those that learners see."""
    classes, labels = encode_labels(data.y)
    if data.true_labels is None:
        return classes, labels, labels
    true_classes = encode_labels(data.true_labels, "true_labels")[0]
    if not pd.Index(true_classes).isin(classes).any():
        raise InputError(f"true_labels holds {listing(true_classes)}, but y {listing(classes)}.")
    if not pd.Index(true_classes).isin(classes).all():
        classes = encode_labels([*classes, *true_classes], "y with true_labels")[0]
    return classes, class_codes(data.true_labels, classes), class_codes(data.y, classes)


def _read_entry(entry: dict[str, Any]) -> Dataset:
    if isinstance(path := entry["path"], str | Path) and Path(path).expanduser().is_dir():
        return read_keel_folder(Path(path).expanduser(), lambda p: _read_file(entry | {"path": p}))
    folds = None
    if "folds" in entry:  # their column is read as groups are
        column, ignored = entry["folds"], entry.get("ignore", [])
        names = _read_file(entry | {"groups": column}).groups
        numbers = pd.to_numeric(names, errors="coerce")
        folds = names if numbers.hasnans else numbers
        entry = entry | {"ignore": [*np.atleast_1d(np.array(ignored, object)), column]}
    table, true_labels = _read_with_true_labels(entry)
    data = _file_rows(table, bool(entry.get("sample_weight")), true_labels)
    return data if folds is None else replace(data, folds=folds)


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
        raise InputError(
            "the key 'target' is missing: it names the column of the labels, as in "
            "{'path': 'loans.csv', 'target': 'risk'}."
        )
    if entry.get("sample_weight") is True and table.sample_weight is None:
        raise InputError("the file has no row weights. Name their column with sample_weight.")
    brought = {"costs": table.costs, "test rows": table.test}
    unused = [name for name, value in brought.items() if value is not None]
    if table.sample_weight is not None and not entry.get("sample_weight"):
        unused.append("row weights (unless sample_weight = true)")
    if unused:
        message = f"A study does not use the {' or '.join(unused)} that come with {entry['path']}."
        warn(message)
    return table


def _file_rows(table: Table, has_weights: bool, true_labels: Any = None) -> Dataset:
    return Dataset(
        table.X,
        table.y,
        sample_weight=table.sample_weight if has_weights else None,
        groups=table.groups,
        time=table.time,
        true_labels=true_labels,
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
