"""The tables that trees and forests are timed on. A missed row of class 1 costs 5 false alarms."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split

from fastcs import average_cost, load_dataset

RATIO = 5
COSTS = {1: RATIO}


class Problem(NamedTuple):
    X: Any
    X_test: Any
    y: np.ndarray
    y_test: np.ndarray

    def cost(self, decisions):
        return average_cost(self.y_test, decisions, COSTS)

    def for_peers(self):
        """One-hot float32, which is what their trees work on: they spend no time converting."""
        whole = pd.get_dummies(pd.concat([pd.DataFrame(self.X), pd.DataFrame(self.X_test)]))
        cells = np.ascontiguousarray(whole.dropna(axis=1, how="all"), np.float32)
        return self._replace(X=cells[: len(self.y)], X_test=cells[len(self.y) :])


def synthetic_rows(n_rows, n_classes=2):
    return make_classification(
        n_rows, 20, n_informative=10, flip_y=0.1, n_classes=n_classes, random_state=0
    )


@cache
def synthetic(n_rows=100_000, n_test_rows=25_000):
    X, y = synthetic_rows(n_rows + n_test_rows)
    return Problem(X[:n_rows], X[n_rows:], y[:n_rows], y[n_rows:])


@cache
def public(name):
    """A DataFrame as users hold it, with a fifth of the rows kept back. Class 1 is the rare one."""
    X, y = load_dataset(name)
    is_rare = (y == y.value_counts().idxmin()).to_numpy(int)
    return Problem(*train_test_split(X, is_rare, test_size=0.2, stratify=is_rare, random_state=0))
