"""The training and test rows of one fold of one repeat, and the random draws that belong to it.

Each draw is seeded from the study's seed and the keys that it depends on, and from nothing else.
So neither the order of work nor the rest of the grid changes a figure.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcs.core.errors import InputError
from fastcs.core.labels import Labels, stratified_folds
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Features
from fastcs.data.simulation import make_simulation
from fastcs.data.splitters import grouped_folds, periods
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.study.design.datasets import EncodedDataset

PROTOCOLS = ("cv", "fresh")

Mask = NDArray[np.bool_]


class Sampling(NamedTuple):
    protocol: str
    folds: int
    seed: int
    train_size: int | None  # these two under the fresh protocol alone
    test_size: int | None


class Split(NamedTuple):
    X: Features  # the rows of ``train`` and ``test`` are positions in this
    classes: Labels
    train: EncodedTable
    train_labels: Ints
    test: EncodedTable
    test_labels: Ints
    noise_draws: Floats  # one set for all noise models and levels, which makes them comparable
    seed: int  # for learners and filters
    weights: Floats | None  # of all rows of ``X``


def make_split(dataset: EncodedDataset, sampling: Sampling, repeat: int, fold: int) -> Split:
    X, table, labels = dataset.X, dataset.table, dataset.labels
    if sampling.protocol == "cv":
        is_train, is_test = next(fold_rows(dataset, sampling, repeat, [fold]))
    else:
        random = _generator(sampling.seed, dataset.name, "rows", repeat)
        assert sampling.train_size is not None
        assert sampling.test_size is not None
        assert dataset.minority is not None
        n_rows = sampling.train_size + sampling.test_size
        X, y = make_simulation(n_rows, minority=dataset.minority, random_state=random)
        table, labels = EncodedTable(table.schema, X), y.astype(np.int32)
        is_test = np.arange(n_rows) >= sampling.train_size
        is_train = ~is_test
    train, test = table.take(is_train), table.take(is_test)
    random = _generator(sampling.seed, dataset.name, "fold", repeat, fold)
    seed = int(random.integers(2**31))
    draws = random.random((2, len(train)))
    parts = train, labels[is_train], test, labels[is_test]
    return Split(X, dataset.classes, *parts, draws, seed, dataset.weights)


def fold_rows(
    dataset: EncodedDataset, sampling: Sampling, repeat: int, folds: Iterable[int]
) -> Iterator[tuple[Mask, Mask]]:
    """The training rows and the test rows of some folds of cross-validation."""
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
        if dataset.weights is not None:
            is_train &= dataset.weights > 0
        yield is_train, is_test


class FoldSizes(NamedTuple):
    """Means over all folds."""

    n_train: int
    n_test: int
    test_shares: Floats


def measure_folds(dataset: EncodedDataset, sampling: Sampling, repeats: int) -> FoldSizes:
    """Of a data set with groups, times or weights, which must leave each fold rows to train on."""
    groups, time, n_folds = dataset.table.source_groups, dataset.time, sampling.folds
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
    for repeat in range(repeats if time is None else 1):
        for is_train, is_test in fold_rows(dataset, sampling, repeat, range(n_folds)):
            n_train.append(np.count_nonzero(is_train))
            counts.append(np.bincount(dataset.labels[is_test], minlength=len(dataset.classes)))
    if not all(n_train):
        cause = "the weights outside its test rows are all 0."
        if time is not None and groups is not None:
            cause = "every earlier group returns among its test rows. Use groups or time alone."
        raise InputError(f"a fold has no row to train on: {cause}")
    n_test = np.sum(counts, axis=1, keepdims=True)
    return FoldSizes(round(np.mean(n_train)), round(n_test.mean()), (counts / n_test).mean(axis=0))


def _generator(*keys: int | str) -> np.random.Generator:
    entropy = hashlib.sha256(json.dumps(keys).encode()).digest()[:16]
    return np.random.default_rng(int.from_bytes(entropy, "little"))
