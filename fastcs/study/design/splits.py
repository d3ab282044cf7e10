"""The training and test rows of one fold of one repeat, and the random draws that belong to it.

Each draw is seeded from the study's seed and the keys that it depends on, and from nothing else.
So neither the order of work nor the rest of the grid changes a figure.
"""

import hashlib
import json
from typing import NamedTuple

import numpy as np

from fastcs.core.labels import Labels, stratified_folds
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Features
from fastcs.data.simulation import make_simulation
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.study.design.datasets import EncodedDataset

PROTOCOLS = ("cv", "fresh")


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


def make_split(dataset: EncodedDataset, sampling: Sampling, repeat: int, fold: int) -> Split:
    X, table, labels = dataset.X, dataset.table, dataset.labels
    random = _generator(sampling.seed, dataset.name, "rows", repeat)
    if sampling.protocol == "cv":
        is_test = stratified_folds(labels, sampling.folds, random) == fold
    else:
        assert sampling.train_size is not None
        assert sampling.test_size is not None
        assert dataset.minority is not None
        n_rows = sampling.train_size + sampling.test_size
        X, y = make_simulation(n_rows, minority=dataset.minority, random_state=random)
        table, labels = EncodedTable(table.schema, X), y.astype(np.int32)
        is_test = np.arange(n_rows) >= sampling.train_size
    train, test = table.take(~is_test), table.take(is_test)
    random = _generator(sampling.seed, dataset.name, "fold", repeat, fold)
    seed = int(random.integers(2**31))
    draws = random.random((2, len(train)))
    return Split(X, dataset.classes, train, labels[~is_test], test, labels[is_test], draws, seed)


def _generator(*keys: int | str) -> np.random.Generator:
    entropy = hashlib.sha256(json.dumps(keys).encode()).digest()[:16]
    return np.random.default_rng(int.from_bytes(entropy, "little"))
