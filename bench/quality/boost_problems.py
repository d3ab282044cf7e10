"""The tables that the booster is measured on, read from the folder in FASTCS_DATA."""

import os
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

from bench.speed.problems import Problem, synthetic_rows
from fastcs import load_dataset

# The booster's defaults were chosen on the first group alone.
CHOSEN_ON = "haberman", "wdbc", "german", "sick", "nhgh", "adult"
CONFIRMED_ON = "ionosphere", "vote", "credit", "nwtco", "spambase", "taiwan", "bank"

_FILES = {  # how to read it, its target, and the columns that are no features
    "haberman": ("haberman.csv", {"header": None}, 3, []),
    "ionosphere": ("ionosphere.csv", {"header": None}, 34, []),
    "bank": ("bank-marketing.csv.gz", {"sep": ";"}, "y", []),
    "taiwan": ("taiwan-default.csv", {}, "default_payment_next_month", ["ID"]),
    "nwtco": ("nwtco.csv", {}, "histol", ["seqno", "instit", "in.subcohort", "set"]),
    "nhgh": ("nhgh.tsv", {"sep": "\t"}, "dx", ["seqn", "tx", "gh"]),
}


@cache
def table(name):
    """Features and class codes, the commonest class first. A number names a synthetic table."""
    if name.isdigit():
        return synthetic_rows(int(name) * 5 // 4)
    if name in _FILES:
        file, options, target, others = _FILES[name]
        rows = pd.read_csv(Path(os.environ["FASTCS_DATA"], file), **options)
        X, y = rows.drop(columns=[target, *others]), rows[target]
        X = X.astype({key: "category" for key in X if X[key].dtype.kind not in "fi"})
    else:
        X, y = load_dataset(name)
    X = X.set_axis([f"x{i}" for i in range(X.shape[1])], axis=1)  # the peers refuse punctuation
    return X, y.value_counts().index.get_indexer(y)


def splits(name, count=5):
    """Each keeps back a fifth of the rows: the folds of repeated cross-validation."""
    X, y = table(name)
    rows = X if isinstance(X, np.ndarray) else X.iloc
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=-(-count // 5), random_state=0)
    for train, test in islice(folds.split(X, y), count):
        yield Problem(rows[train], rows[test], y[train], y[test])
