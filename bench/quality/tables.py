"""The public tables in FASTCS_DATA/tables and two more with wrong labels, split for a fit."""

import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from bench.quality.boost_problems import table as older_table

# Constants are chosen on the first of each pair, and confirmed on the second.
TWO_CLASSES = (
    ["amazon_access", "online_shoppers", "caravan", "hmda", "jm1", "flchain", "kr_vs_kp"],
    ["coupon", "magic", "credit_spain", "pc4", "lending_club", "auto_claims", "cylinder_bands"],
)
MANY_CLASSES = ["pendigits"], ["student_dropout", "cmc"]
REALLY_WRONG = (
    ["hypertension", "breast_mass", "nwtco"],
    ["obesity", "triage_urgent", "jira_defects", "nhgh"],
)
MOST_ROWS = 6_000  # to train on, and to test on


class Split(NamedTuple):
    X: Any
    X_test: Any
    y: np.ndarray  # as recorded
    y_test: np.ndarray
    truth: np.ndarray
    truth_test: np.ndarray


@cache
def table(name):
    """Features, recorded labels and true ones, as codes with the commonest true class first."""
    folder = Path(os.environ["FASTCS_DATA"])
    if name == "nwtco":
        X, truth = older_table(name)
        return X, pd.read_csv(folder / "nwtco.csv")["instit"].to_numpy() - 1, truth
    if name == "nhgh":
        rows = pd.read_csv(folder / "nhgh.tsv", sep="\t")
        return *older_table(name), ((rows["gh"] >= 6.5) | (rows["tx"] == 1)).to_numpy(int)
    if not (path := folder / "tables" / f"{name}.csv.gz").exists():
        X, y = older_table(name)
        return X, y, y
    rows = pd.read_csv(path)
    X = rows.loc[:, ~rows.columns.str.match("target$|truth$|meta_")]
    X = X.astype({key: "category" for key in X if X[key].dtype.kind not in "fi"})
    X = X.set_axis([f"x{i}" for i in range(X.shape[1])], axis=1)  # the peers refuse punctuation
    truth = rows.get("truth", rows["target"])
    order = truth.value_counts().index
    return X, order.get_indexer(rows["target"]), order.get_indexer(truth)


def split(name, seed):
    """Two thirds of the rows train, up to the limit."""
    X, y, truth = table(name)
    n_train = min(2 * len(y) // 3, MOST_ROWS)
    sizes = {"train_size": n_train, "test_size": min(len(y) - n_train, MOST_ROWS)}
    return Split(*train_test_split(X, y, truth, **sizes, stratify=truth, random_state=seed))
