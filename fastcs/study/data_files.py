"""A study's data files: patterns that stand for many, and KEEL's folders of published folds."""

import glob
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError
from fastcs.data.dataset import Dataset
from fastcs.data.datasets import DATASET_NAMES
from fastcs.io.table import Table

_TEST_FILE = re.compile(r"(.*?)(\d+)tst\.dat", re.IGNORECASE)
_COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.IGNORECASE)


def names_files(entry: str, folder: Path = Path()) -> bool:
    """Whether an entry of ``datasets`` is a path or a pattern, and not a public data set's name."""
    is_path = bool(re.search(r"[*?[./\\]", entry)) or (folder / entry).is_dir()
    return is_path and entry.lower() not in DATASET_NAMES


def located(pattern: str, folder: Path) -> str:
    """Counted from ``folder``, whose own name is no pattern."""
    path = Path(pattern).expanduser()
    is_literal = (folder / path).exists() or not glob.has_magic(pattern)
    return str((folder if is_literal else Path(glob.escape(str(folder)))) / path)


def matching_files(pattern: str | Path) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.exists() or not glob.has_magic(str(path)):
        return [Path(pattern)]
    if not (found := glob.glob(str(path), recursive=True)):  # noqa: PTH207 (which takes no root)
        raise InputError(f"No file matches {str(pattern)!r}.")
    return sorted(map(Path, found))


def name_of(path: Path) -> str:
    return path.name if path.is_dir() else Path(_COMPRESSION.sub("", path.name)).stem


def read_keel_folder(folder: Path, read: Callable[[Path], Table]) -> Dataset:
    """The rows of all test files. Each training file must hold just those of the other folds."""
    matches = filter(None, (_TEST_FILE.fullmatch(path.name) for path in folder.iterdir()))
    names = [match[0] for match in sorted(matches, key=lambda match: int(match[2]))]
    if len(names) < 2:
        raise InputError(
            f"{folder} is a folder, but lacks KEEL's test files, such as name-5-1tst.dat. For the "
            f"files in it, give a pattern such as {str(folder / '*.arff')!r}."
        )
    tests = [read(folder / name) for name in names]
    X, y = (pd.concat([getattr(t, part) for t in tests], ignore_index=True) for part in "Xy")
    folds = np.repeat(np.arange(len(tests)), [len(test.X) for test in tests])
    for fold, name in enumerate(names):
        path = folder / re.sub(
            "(?i)tst(?=.dat$)", lambda m: "tra" if m[0] == "tst" else "TRA", name
        )
        train = read(path) if path.exists() else None
        if train and not _same_rows(train.X, train.y, X[folds != fold], y[folds != fold]):
            raise InputError(
                f"{path.name} has other rows than the other folds' test files, as where noise or "
                "resampling was added. Give the plain folder, and add those in the study."
            )
    return Dataset(X, y, folds=folds)


def _same_rows(X: pd.DataFrame, y: pd.Series, other_X: pd.DataFrame, other_y: pd.Series) -> bool:
    def hashes(rows: pd.DataFrame, labels: pd.Series) -> np.ndarray:
        table = pd.concat([rows, labels], axis=1)
        return np.sort(pd.util.hash_pandas_object(table, index=False).to_numpy())

    return np.array_equal(hashes(X, y), hashes(other_X, other_y))
