"""Savings under costs that depend on the row, beside peers.

    python -m bench.quality.savings [CASE ...]

Each split trains on 40% of the rows and tests on 30%, with true labels. Every method is scored by
the same plain arithmetic, which shares no code with fastcs's formulas.
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.model_selection import StratifiedShuffleSplit

from bench.quality.boost_peers import TunedLightGBM
from fastcs import CostBoostClassifier, NoiseAwareClassifier

N_SPLITS = 5
FLIP_RATE = 0.1
_BANK_COLUMNS = "age balance previous job marital education default housing loan poutcome"


class Case(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    costs: dict  # as fastcs takes them
    cells: Callable  # the same for the peers: a miss, a false alarm and a hit on each row of X

    def savings(self, rows, flagged):
        miss, false_alarm, hit = self.cells(self.X.iloc[rows])
        y = self.y[rows]
        of_flag, of_pass = np.where(y, hit, false_alarm), np.where(y, miss, 0)
        return 1 - np.where(flagged, of_flag, of_pass).sum() / min(of_flag.sum(), of_pass.sum())


def _read(file, **options):
    return pd.read_csv(Path(os.environ["FASTCS_DATA"], file), **options)


def bank():
    rows = _read("bank-marketing.csv.gz", sep=";").query("balance > 0")
    X = rows[_BANK_COLUMNS.split()]
    X = X.astype({name: "category" for name in X if X[name].dtype.kind != "i"})
    costs = {(1, 0): "max(1, 0.25 * 0.02463333 * balance)", (0, 1): 1, (1, 1): 1}

    def cells(X):
        return np.maximum(1, 0.25 * 0.02463333 * X["balance"].to_numpy()), 1.0, 1.0

    return Case(X, (rows["y"] == "yes").to_numpy(int), costs, cells)


def taiwan():
    X = _read("taiwan-default.csv").drop(columns="ID")
    y = X.pop("default_payment_next_month").to_numpy()
    costs = {(1, 0): "0.75 * LIMIT_BAL", (0, 1): "0.1 * LIMIT_BAL"}

    def cells(X):
        return 0.75 * X["LIMIT_BAL"].to_numpy(), 0.1 * X["LIMIT_BAL"].to_numpy(), 0.0

    return Case(X, y, costs, cells)


def hard():
    """A rare class and a low threshold: Taiwan with a quarter of its defaulters."""
    X, y, *_ = taiwan()
    kept = (y == 0) | (np.random.default_rng(0).random(len(y)) < 0.25)
    return Case(X[kept], y[kept], {1: 14}, lambda X: (14.0, 1.0, 0.0))


CASES = {case.__name__: case for case in (bank, taiwan, hard)}


def ours(learner):
    def flag(case, X, y, X_test):
        return learner(costs=case.costs, random_state=0).fit(X, y).predict(X_test)

    return flag


def lightgbm(flip_rates):
    def flag(case, X, y, X_test):
        risk = TunedLightGBM(flip_rates=flip_rates).fit(X, y).predict_proba(X_test)[:, 1]
        miss, false_alarm, hit = case.cells(X_test)
        return risk * hit + (1 - risk) * false_alarm < risk * miss

    return flag


def empulse(name, **options):
    def flag(case, X, y, X_test):
        from empulse import models

        miss, false_alarm, hit = (np.zeros(len(X)) + cell for cell in case.cells(X))
        X, X_test = (pd.get_dummies(part).to_numpy(float) for part in (X, X_test))
        model = getattr(models, name)(**options)
        return model.fit(X, y, fn_cost=miss, fp_cost=false_alarm, tp_cost=hit).predict(X_test)

    return flag


METHODS = {  # by whether the training labels are flipped, and name
    (False, "booster"): ours(CostBoostClassifier),
    (False, "tuned LightGBM"): lightgbm(None),
    (False, "empulse's booster"): empulse("CSBoostClassifier"),
    (False, "empulse's forest"): empulse("CSForestClassifier", random_state=0),
    (True, "noise-aware"): ours(NoiseAwareClassifier),
    (True, "tuned LightGBM"): lightgbm(None),
    (True, "LightGBM told the rates"): lightgbm((FLIP_RATE, FLIP_RATE)),
}
OURS = "booster", "noise-aware"


def measure(name, is_noisy, method):
    case, savings = CASES[name](), []
    splits = StratifiedShuffleSplit(N_SPLITS, train_size=0.4, test_size=0.3, random_state=0)
    for seed, (train, test) in enumerate(splits.split(case.X, case.y)):
        is_flipped = np.random.default_rng(seed).random(len(train)) < FLIP_RATE * is_noisy
        X, y = case.X.iloc[train], case.y[train] ^ is_flipped
        savings.append(case.savings(test, METHODS[is_noisy, method](case, X, y, case.X.iloc[test])))
    return np.array(savings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=CASES)
    parser.add_argument("--only", metavar="TEXT", default="", help="methods with this in the name")
    parser.add_argument("--cache", metavar="FOLDER", help="keep the peers' savings here")
    options = parser.parse_args()
    measure_peer = Memory(options.cache, verbose=0).cache(measure)
    for name in options.cases:
        for is_noisy, method in METHODS:
            if options.only not in method:
                continue
            label = f"{name:8}{'flipped' if is_noisy else 'clean':9}{method:25}"
            try:
                savings = (measure if method in OURS else measure_peer)(name, is_noisy, method)
            except ModuleNotFoundError as error:
                print(f"{label}skipped: {error}")
                continue
            error = savings.std(ddof=1) / np.sqrt(N_SPLITS)
            print(f"{label}{savings.mean():7.3f} ± {error:.3f}", flush=True)


if __name__ == "__main__":
    main()
