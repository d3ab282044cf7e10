"""The training and test rows of one fold of one repeat, and the random draws that belong to it.

Each draw is seeded from the study's seed and the keys that it depends on, and from nothing else.
So neither the order of work nor the rest of the grid changes a figure.
"""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import count
from threading import Lock
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError
from fastcs.core.labels import stratified_folds
from fastcs.data.encoded import EncodedTable
from fastcs.data.simulation import make_simulation
from fastcs.data.splitters import grouped_folds, periods
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.study.design.datasets import EncodedDataset
from fastcs.study.design.sample import Mask, Sample

PROTOCOLS = ("cv", "fresh")

Product = TypeVar("Product")


class Sampling(NamedTuple):
    protocol: str
    folds: int
    seed: int
    train_size: int | None  # these two under the fresh protocol alone
    test_size: int | None


class Split:
    """``train`` has the labels that learners see before any noise, and ``test`` those scored."""

    def __init__(self, dataset: EncodedDataset, sampling: Sampling, repeat: int, fold: int) -> None:
        self.dataset, self.classes = dataset, dataset.classes
        if sampling.protocol == "cv":
            X, table, labels, self._y = (
                dataset.data.X,
                dataset.table,
                dataset.labels,
                dataset.data.y,
            )
            is_train, is_test = next(fold_rows(dataset, sampling, repeat, [fold]))
        else:
            X, labels, is_test = _fresh_rows(dataset, sampling, repeat)
            table, is_train, self._y = EncodedTable(dataset.table.schema, X), ~is_test, None
        train, test = table.take(is_train), table.take(is_test)
        self.true_labels = labels[is_train]
        seen = self.true_labels if dataset.observed is None else dataset.observed[is_train]
        weights = None if dataset.weights is None else dataset.weights[is_train]
        self.train = Sample(X, train, seen, weights, train.rows)
        self.test = Sample(X, test, labels[is_test], None, test.rows)
        self._keys = sampling.seed, dataset.name, "fold", repeat, fold
        random = _generator(*self._keys)
        self.seed = int(random.integers(2**31))  # for learners and filters
        self._draws = random.random((2, len(train)))
        self._shared: dict[Hashable, Any] = {}
        self._lock = Lock()

    def generator(self, *purpose: str) -> np.random.Generator:
        """Alike for all cells of this fold, which makes them comparable."""
        return _generator(*self._keys, *purpose)

    def noise_draws(self, side: str) -> Floats:
        """Two for each row of "train" or "test": one set for all noise models and levels."""
        if side == "train":
            return self._draws
        return self.generator("test draws").random((2, len(self.test.labels)))

    def once(self, key: Hashable, build: Callable[[], Product]) -> Product:
        """``build()``, for all tasks and threads that have this split."""
        with self._lock:
            if key not in self._shared:
                self._shared[key] = build()
            return self._shared[key]

    def subset(self, size: float) -> Mask:
        """A share or a number of the training rows: stratified, and within every larger subset."""
        labels = self.train.labels
        shuffled = self.generator("sizes").permutation(len(labels))
        nth = pd.Series(labels[shuffled]).groupby(labels[shuffled]).cumcount().to_numpy()
        # The first row of each class leads, so that a small subset lacks none.
        turns = np.where(nth, (nth + 0.5) / np.bincount(labels)[labels[shuffled]], 0)
        n_rows = int(size) if size > 1 else max(1, round(size * len(labels)))
        is_in = np.zeros(len(labels), bool)
        is_in[shuffled[turns.argsort(kind="stable")[:n_rows]]] = True
        return is_in

    def user_labels(self, sample: Sample) -> Any:
        """A Series with these rows' index if the user's ``y`` is one, and else an array."""
        labels = self.classes[sample.labels]
        if not isinstance(self._y, pd.Series):
            return labels
        dtype = self._y.dtype if self.dataset.observed is None else None
        return pd.Series(labels, self._y.index[sample.rows], dtype, self._y.name)


def _fresh_rows(
    dataset: EncodedDataset, sampling: Sampling, repeat: int
) -> tuple[Floats, Ints, Mask]:
    """New features and labels, and which of them are tested."""
    random = _generator(sampling.seed, dataset.name, "rows", repeat)
    assert sampling.train_size is not None
    assert sampling.test_size is not None
    assert dataset.minority is not None
    n_rows = sampling.train_size + sampling.test_size
    X, y = make_simulation(n_rows, minority=dataset.minority, random_state=random)
    return X, y.astype(np.int32), np.arange(n_rows) >= sampling.train_size


def splitter_seeds(dataset: EncodedDataset, seed: int) -> Iterator[int]:
    """One for each repeat."""
    return (int(_generator(seed, dataset.name, "rows", n).integers(2**31)) for n in count())


def fold_rows(
    dataset: EncodedDataset, sampling: Sampling, repeat: int, folds: Iterable[int]
) -> Iterator[tuple[Mask, Mask]]:
    """The training rows and the test rows of some folds of cross-validation."""
    if dataset.folds is None:
        pairs = _usual_folds(dataset, sampling, repeat, folds)
    else:
        pairs = (dataset.folds.masks(repeat, fold) for fold in folds)
    for is_train, is_test in pairs:
        yield is_train if dataset.weights is None else is_train & (dataset.weights > 0), is_test


def _usual_folds(
    dataset: EncodedDataset, sampling: Sampling, repeat: int, folds: Iterable[int]
) -> Iterator[tuple[Mask, Mask]]:
    labels, groups = dataset.labels, dataset.table.source_groups
    random = _generator(sampling.seed, dataset.name, "rows", repeat)
    if dataset.time is not None:
        tested_in = periods(dataset.time, sampling.folds + 1) - 1  # the first period only trains
    elif groups is not None:
        tested_in = grouped_folds(labels, groups, sampling.folds, random)
    else:
        tested_in = stratified_folds(labels, sampling.folds, random)
    for fold in folds:
        is_test = tested_in == fold
        is_train = ~is_test if dataset.time is None else tested_in < fold
        if dataset.time is not None and groups is not None:
            is_train &= ~np.isin(groups, groups[is_test])
        yield is_train, is_test


def split_by(dataset: EncodedDataset) -> str:
    if dataset.folds is not None:
        return "fixed" if dataset.folds.is_fixed else "splitter"
    if dataset.time is not None:
        return "time"
    return "rows" if dataset.table.source_groups is None else "groups"


class FoldSizes(NamedTuple):
    n_train: int  # these three are means over all folds
    n_test: int
    test_shares: Floats
    least_train: int
    most_test: int
    row_shares: Floats | None = None  # each row's part in a mean score, unless all are alike


def measure_folds(dataset: EncodedDataset, sampling: Sampling, repeats: int) -> FoldSizes:
    """Each fold must have rows to train on."""
    groups, time, n_folds = dataset.table.source_groups, dataset.time, sampling.folds
    if dataset.folds is not None:
        groups = time = None
    if time is not None and time.max() < n_folds:
        raise InputError(
            f"{n_folds:,} folds need {n_folds + 1:,} different times or more, and there are "
            f"{time.max() + 1:,}."
        )
    if time is None and groups is not None and groups.max() + 1 < n_folds:
        raise InputError(
            f"{n_folds:,} folds need as many groups, and there are {groups.max() + 1:,}."
        )
    n_train, counts = [], []
    row_shares = None if split_by(dataset) == "rows" else np.zeros(len(dataset.labels))
    for repeat in range(1 if split_by(dataset) in ("time", "fixed") else repeats):
        for is_train, is_test in fold_rows(dataset, sampling, repeat, range(n_folds)):
            n_train.append(np.count_nonzero(is_train))
            counts.append(np.bincount(dataset.labels[is_test], minlength=len(dataset.classes)))
            if row_shares is not None:
                row_shares += is_test / counts[-1].sum()
    if not all(n_train):
        cause = "the weights outside its test rows are all 0."
        if time is not None and groups is not None:
            cause = "every earlier group returns among its test rows. Use groups or time alone."
        raise InputError(f"a fold has no row to train on: {cause}")
    n_test = np.sum(counts, axis=1, keepdims=True)
    means = round(np.mean(n_train)), round(n_test.mean()), (counts / n_test).mean(axis=0)
    return FoldSizes(*means, int(min(n_train)), int(n_test.max()), row_shares)


def _generator(*keys: int | str) -> np.random.Generator:
    entropy = hashlib.sha256(json.dumps(keys).encode()).digest()[:16]
    return np.random.default_rng(int.from_bytes(entropy, "little"))
