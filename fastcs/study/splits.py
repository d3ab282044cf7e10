"""The training and test rows of one fold of one repeat, and the random draws that belong to it.

Each draw is seeded from the study's seed and the keys that it depends on, and from nothing else.
So neither the order of work nor the rest of the grid changes a figure.
"""

import hashlib
import json
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError
from fastcs.core.frames import as_column
from fastcs.data.dataset import Dataset
from fastcs.data.encoded import EncodedTable
from fastcs.data.folds import grouped_folds, periods, stratified_folds
from fastcs.data.labelled import EncodedRows, Mask
from fastcs.data.simulation import make_simulation
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.study.datasets import StudyDataset

PROTOCOLS = ("cv", "fresh")
COPIES_HINT = "Copies of a row count as one group, unless the study has group_copies=False."


class Sampling(NamedTuple):
    protocol: str
    folds: int
    seed: int
    train_size: int | None  # these two under the fresh protocol alone
    test_size: int | None


class Split:
    """``train`` has the labels that learners see before any noise, and ``test`` those scored."""

    def __init__(
        self, dataset: StudyDataset, is_train: Mask, is_test: Mask, keys: tuple[int | str, ...]
    ) -> None:
        self.dataset, self.classes = dataset, dataset.classes
        self.train, self.true_labels = dataset.rows.take(is_train), dataset.labels[is_train]
        test = dataset.rows.table.take(is_test)
        self.test = EncodedRows(dataset.rows.X, test, dataset.labels[is_test], None, test.rows)
        self._keys = keys
        self._random = _generator(*keys)
        self._draws: Floats | None = None
        self.seed = int(self._random.integers(2**31))  # for learners and filters
        self.shared: dict[Hashable, Any] = {}  # work that serves all noise levels

    @classmethod
    def of(cls, dataset: StudyDataset, sampling: Sampling, repeat: int, fold: int) -> Self:
        if sampling.protocol == "cv":
            is_train, is_test = next(fold_rows(dataset, sampling, repeat, [fold]))
        else:
            dataset, is_test = _fresh_rows(dataset, sampling, repeat)
            is_train = ~is_test
        return cls(dataset, is_train, is_test, (sampling.seed, dataset.name, "fold", repeat, fold))

    @classmethod
    def small(cls, dataset: StudyDataset, n_rows: int) -> Self:
        """So many rows at most, a third of them for testing, which depend on the data alone."""
        random, weights = _generator("small"), dataset.rows.weights
        is_in = _stratified_subset(dataset.labels, n_rows, random)
        is_test = stratified_folds(dataset.labels, 3, random) == 0
        is_train = ~is_test if weights is None else ~is_test & (weights > 0)
        return cls(dataset, is_in & is_train, is_in & is_test, ("small",))

    def generator(self, *purpose: str) -> np.random.Generator:
        """Alike for all cells of this fold, which makes them comparable."""
        return _generator(*self._keys, *purpose)

    def noise_draws(self, side: str) -> Floats:
        """Two for each row of "train" or "test": one set for all noise models and levels."""
        if side == "test":
            return self.generator("test draws").random((2, len(self.test.labels)))
        if self._draws is None:
            self._draws = self._random.random((2, len(self.true_labels)))
        return self._draws

    def subset(self, size: float) -> Mask:
        """A share or a number of the training rows: stratified, and within every larger subset."""
        labels = self.train.labels
        n_rows = int(size) if size > 1 else max(1, round(size * len(labels)))
        return _stratified_subset(labels, n_rows, self.generator("sizes"))

    def user_labels(self, rows: EncodedRows) -> Any:
        """A Series with these rows' index if the user's ``y`` is one, and else an array."""
        labels, data = self.classes[rows.labels], self.dataset.data
        if not isinstance(data.y, pd.Series) or rows.rows is None:
            return labels
        dtype = data.y.dtype if data.true_labels is None else None
        return pd.Series(labels, data.y.index[rows.rows], dtype, data.y.name)


def _stratified_subset(labels: Ints, n_rows: int, random: np.random.Generator) -> Mask:
    shuffled = random.permutation(len(labels))
    nth = pd.Series(labels[shuffled]).groupby(labels[shuffled]).cumcount().to_numpy()
    # The first row of each class leads, so that a small subset lacks none.
    turns = np.where(nth, (nth + 0.5) / np.bincount(labels)[labels[shuffled]], 0)
    is_in = np.zeros(len(labels), bool)
    is_in[shuffled[turns.argsort(kind="stable")[:n_rows]]] = True
    return is_in


def _fresh_rows(
    dataset: StudyDataset, sampling: Sampling, repeat: int
) -> tuple[StudyDataset, Mask]:
    """A new sample of the simulation, and which of its rows are tested."""
    random = _generator(sampling.seed, dataset.name, "rows", repeat)
    assert sampling.train_size is not None
    assert sampling.test_size is not None
    assert dataset.minority is not None
    n_rows = sampling.train_size + sampling.test_size
    X, y = make_simulation(n_rows, minority=dataset.minority, random_state=random)
    table, labels = EncodedTable(dataset.rows.table.schema, X), y.astype(np.int32)
    rows = EncodedRows(X, table, labels, None, table.rows)
    sample = replace(dataset, data=Dataset(X, y), rows=rows, labels=labels)
    return sample, np.arange(n_rows) >= sampling.train_size


def splitter_seeds(dataset: StudyDataset, seed: int) -> Iterator[int]:
    """One for each repeat."""
    return (int(_generator(seed, dataset.name, "rows", n).integers(2**31)) for n in count())


def costs_generator(dataset: StudyDataset, seed: int, repeat: int) -> np.random.Generator:
    return _generator(seed, dataset.name, "costs", repeat)


def fold_rows(
    dataset: StudyDataset, sampling: Sampling, repeat: int, folds: Iterable[int]
) -> Iterator[tuple[Mask, Mask]]:
    """The training rows and the test rows of some folds of cross-validation."""
    if dataset.folds is None:
        pairs = _usual_folds(dataset, sampling, repeat, folds)
    else:
        pairs = (dataset.folds.masks(repeat, fold) for fold in folds)
    for is_train, is_test in pairs:
        weights = dataset.rows.weights
        yield is_train if weights is None else is_train & (weights > 0), is_test


def _usual_folds(
    dataset: StudyDataset, sampling: Sampling, repeat: int, folds: Iterable[int]
) -> Iterator[tuple[Mask, Mask]]:
    labels, groups = dataset.labels, dataset.rows.table.source_groups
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


def split_by(dataset: StudyDataset) -> str:
    if dataset.folds is not None:
        return "fixed" if dataset.folds.is_fixed else "splitter"
    if dataset.time is not None:
        return "time"
    return "rows" if dataset.rows.table.source_groups is None else "groups"


def period_names(dataset: StudyDataset, sampling: Sampling) -> list[str]:
    """The first and the last time that each fold tests."""
    assert dataset.time is not None
    times, names = pd.Series(as_column(dataset.data.time)), []
    for _, is_test in fold_rows(dataset, sampling, 0, range(sampling.folds)):
        rows = np.flatnonzero(is_test)
        ends = times.iloc[rows[[dataset.time[rows].argmin(), dataset.time[rows].argmax()]]]
        names.append(" to ".join(dict.fromkeys(ends.astype(str).str.removesuffix(".0"))))
    return names


class FoldSizes(NamedTuple):
    n_train: int  # these three are means over all folds
    n_test: int
    test_shares: Floats
    least_train: int
    most_test: int
    row_shares: Floats | None = None  # each row's part in a mean score, unless all are alike
    period_rows: list[int] | None = None


def measure_folds(dataset: StudyDataset, sampling: Sampling, repeats: int) -> FoldSizes:
    """Each fold must have rows to train on."""
    groups, time, n_folds = dataset.rows.table.source_groups, dataset.time, sampling.folds
    if dataset.folds is not None:
        groups = time = None
    hint = "" if dataset.copies is None else f" {COPIES_HINT}"
    if time is not None and time.max() < n_folds:
        raise InputError(
            f"{n_folds:,} folds need {n_folds + 1:,} different times or more, and there are "
            f"{time.max() + 1:,}."
        )
    if time is None and groups is not None and groups.max() + 1 < n_folds:
        raise InputError(
            f"{n_folds:,} folds need as many groups, and there are {groups.max() + 1:,}.{hint}"
        )
    n_train, counts = [], []
    row_shares = None if split_by(dataset) == "rows" else np.zeros(len(dataset.labels))
    for repeat in range(1 if split_by(dataset) in ("time", "fixed") else repeats):
        for is_train, is_test in fold_rows(dataset, sampling, repeat, range(n_folds)):
            n_train.append(np.count_nonzero(is_train))
            counts.append(np.bincount(dataset.labels[is_test], minlength=len(dataset.classes)))
            if row_shares is not None:
                row_shares += is_test / (counts[-1].sum() if time is None else 1)
    if not all(n_train):
        cause = "the weights outside its test rows are all 0."
        if time is not None and groups is not None:
            cause = "every earlier group returns among its test rows. Use groups or time alone."
            cause += hint
        raise InputError(f"a fold has no row to train on: {cause}")
    n_test = np.sum(counts, axis=1, keepdims=True)
    means = round(np.mean(n_train)), round(n_test.mean()), (counts / n_test).mean(axis=0)
    sizes = FoldSizes(*means, int(min(n_train)), int(n_test.max()), row_shares)
    if time is None:
        return sizes
    # Periods may be of very unequal size, so their mean is that over rows.
    return sizes._replace(
        test_shares=np.sum(counts, axis=0) / n_test.sum(), period_rows=n_test.ravel().tolist()
    )


def _generator(*keys: int | str) -> np.random.Generator:
    entropy = hashlib.sha256(json.dumps(keys).encode()).digest()[:16]
    return np.random.default_rng(int.from_bytes(entropy, "little"))
