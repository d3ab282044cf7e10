"""The tables, folds and wrong labels on which the noise-aware classifier meets its peer."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, train_test_split

from bench.quality.boost_problems import table
from fastcs import add_label_noise
from fastcs.core.noise import model_matrix

NINE = ["wdbc", "credit", "sick", "vote", "ionosphere", "german", "haberman", "spambase", "adult"]
MANY_CLASSES = "segment", "letter", "hypothyroid"
MOST_ROWS = {"adult": 9_000, "taiwan": 9_000, "bank": 9_000, "letter": 2_000}


def _pair(counts):
    """A fifth of each class moves to the next in order of size, the rarest to the commonest."""
    return 0.8 * np.eye(len(counts)) + 0.2 * np.roll(np.eye(len(counts)), 1, axis=1)


# From the rows of each class, the commonest first, to the rates of true × observed class.
NOISE = {
    "clean": lambda counts: np.eye(len(counts)),
    "trc 0.1": lambda counts: model_matrix("trc", 0.1, counts),
    "trc 0.2": lambda counts: model_matrix("trc", 0.2, counts),
    "trc 0.3": lambda counts: model_matrix("trc", 0.3, counts),
    "prc 0.2": lambda counts: model_matrix("prc", 0.2, counts),
    "0.02, 0.3": lambda counts: np.array([[0.98, 0.02], [0.3, 0.7]]),
    "pair 0.2": _pair,
}
FOR_TWO_CLASSES = list(NOISE)[:-1]
FOR_MANY_CLASSES = "clean", "trc 0.2", "pair 0.2"


class NoisyProblem(NamedTuple):
    X: Any
    X_test: Any
    y: np.ndarray  # what learners see
    truth: np.ndarray
    y_test: np.ndarray  # true
    rates: np.ndarray
    seed: int

    def checked(self, n_rows):
        """The true labels of some rows, picked at random."""
        is_checked = np.random.default_rng(self.seed).permutation(len(self.y)) < n_rows
        return np.where(is_checked, self.truth, np.nan)


def problems(name, noise, seed):
    """Three folds. ``noise`` is a key of NOISE, or "real" or "hard"."""
    if noise == "hard":
        return [_hard_case(name, 3 * seed + part) for part in range(3)]
    X, truth, recorded = _really_wrong(name) if noise == "real" else (*table(name), None)
    if len(X) > MOST_ROWS.get(name, np.inf):
        X, _, truth, _ = train_test_split(
            X, truth, train_size=MOST_ROWS[name], stratify=truth, random_state=seed
        )
    found = []
    folds = StratifiedKFold(3, shuffle=True, random_state=seed).split(X, truth)
    for own_seed, (train, test) in enumerate(folds, 3 * seed):
        if recorded is None:
            rates = NOISE[noise](np.bincount(truth))
            y = add_label_noise(
                truth[train], noise_rates=_among(rates, truth[train]), random_state=own_seed
            )
        else:
            rates, y = pd.crosstab(truth, recorded, normalize="index").to_numpy(), recorded[train]
        found.append(
            NoisyProblem(X.iloc[train], X.iloc[test], y, truth[train], truth[test], rates, own_seed)
        )
    return found


def _among(rates, labels):
    present = np.unique(labels)
    rates = rates[np.ix_(present, present)]
    return rates / rates.sum(axis=1, keepdims=True)


def _really_wrong(name):
    """Features, true labels and recorded ones."""
    X, labels = table(name)
    if name == "nwtco":
        rows = pd.read_csv(Path(os.environ["FASTCS_DATA"], "nwtco.csv"))
        return X, labels, rows["instit"].to_numpy() - 1
    rows = pd.read_csv(Path(os.environ["FASTCS_DATA"], "nhgh.tsv"), sep="\t")
    return X, ((rows["gh"] >= 6.5) | (rows["tx"] == 1)).to_numpy(int), labels


def _hard_case(name, seed):
    """A quarter of the rare rows are kept; 40% of all train, and a tenth of their labels flip."""
    X, truth = table(name)
    kept = (truth == 0) | (np.random.default_rng(seed).random(len(truth)) < 0.25)
    X, X_test, truth, y_test = train_test_split(
        X[kept], truth[kept], train_size=0.4, stratify=truth[kept], random_state=seed
    )
    rates = NOISE["trc 0.1"](np.bincount(truth))
    y = add_label_noise(truth, noise_rates=rates, random_state=seed)
    return NoisyProblem(X, X_test, y, truth, y_test, rates, seed)
