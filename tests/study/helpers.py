"""Small data, and learners that record, dawdle or fail on demand."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from fastcs import Study, load_results
from fastcs.core.errors import InputError
from fastcs.learners.base import CostClassifier
from fastcs.study.fits import TIMES
from fastcs.study.splits import Split

_PATHS = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, _PATHS))}
FITS = []  # one entry for each fit of a learner below, other than those of probes
PROBE_SEED = Split.small(Study(["simulation"])._plan.datasets[0], 10).seed


def blobs(n_rows=120, seed=0):
    random = np.random.default_rng(seed)
    is_bad = np.arange(n_rows) % 4 == 0
    X = pd.DataFrame(random.normal(size=(n_rows, 2)) + 2 * is_bad[:, None], columns=["a", "b"])
    return X, np.where(is_bad, "bad", "good")


class Stump(CostClassifier):
    """Class shares on each side of a random cut of the first column, by the internal protocol."""

    def __init__(self, costs=None, pause=0.0, smoothing=1.0, random_state=None):
        self.costs = costs
        self.pause = pause
        self.smoothing = smoothing
        self.random_state = random_state

    categorical_features = None

    def _check_parameters(self):
        pass

    def _learn(self, table, labels, weights):
        if self.random_state != PROBE_SEED:
            FITS.append((table.rows.copy(), labels.copy()))
        if self.pause:
            time.sleep(self.pause)
        self.cut_ = np.random.default_rng(self.random_state).uniform(0.5, 1.5)
        self.counts_ = np.full((2, len(self.classes_)), float(self.smoothing))
        np.add.at(self.counts_, (self._side(table), labels), 1)

    def _probabilities(self, table):
        return (self.counts_ / self.counts_.sum(axis=1, keepdims=True))[self._side(table)]

    def _side(self, table):
        return (table.values[:, 0] > self.cut_).astype(int)


class Probe(ClassifierMixin, BaseEstimator):
    """Calls ``action(X, y)`` when fitted, and then answers with the first class."""

    def __init__(self, action=None):
        self.action = action

    def fit(self, X, y):
        self.action(X, y)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[[0] * len(X)]


def small_study(**changes):
    arguments = {
        "datasets": {"blobs": blobs()},
        "learners": {"stump": Stump()},
        "noise": ["trc", "prc"],
        "noise_levels": [0, 0.2],
        "cost_ratios": [2, 10],
        "cleaning": ["none", "oracle"],
        "repeats": 2,
    }
    return Study(**arguments | changes)


def long_study(pause):
    """4,800 rows from 1,500 fits. The pause changes no figure."""
    return small_study(learners={"stump": Stump(pause=pause)}, repeats=100)


def assert_same_figures(found, expected):
    found, expected = (
        getattr(results, "folds", results)
        .drop(columns=TIMES, errors="ignore")
        .reset_index(drop=True)
        for results in (found, expected)
    )
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def batch_sizes(folder):
    """The number of fits in each stored batch, by its id."""
    with closing(sqlite3.connect(folder / "study.sqlite")) as connection:
        return dict(connection.execute("SELECT id, json_extract(header, '$.n_fits') FROM batches"))


def execute(folder, script):
    with closing(sqlite3.connect(folder / "study.sqlite")) as connection:
        connection.executescript(script)


def start_python(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)], env=ENVIRONMENT, **pipes | options
    )


def wait_for_rows(folder, more_than, process=None):
    """Reads the folder of a running study until it has grown."""
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline:
        assert process is None or process.poll() is None, process.communicate()
        try:
            if (n_rows := len(load_results(folder).folds)) > more_than:
                return n_rows
        except InputError:
            pass
        time.sleep(0.1)
    raise TimeoutError(f"{folder} never had more than {more_than} rows")
