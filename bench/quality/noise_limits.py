"""Where NoiseAwareClassifier's assumptions fail.

    python -m bench.quality.noise_limits [--repeats 10]

Rows have five standard normal columns, and the true class depends on the first alone. A miss costs
5 and a false alarm 1. Costs are expectations over the true class, on new rows.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

from fastcs import NoiseAwareClassifier, SaturationWarning

COSTS = np.array([[0, 1], [5, 0]])
N_TRAIN, N_TEST = 2_000, 10_000


def distinct(X):
    return expit(6 * (X[:, 0] - 0.6))


def blurred(X):
    return expit(X[:, 0] - 1)


def never_certain(X):
    return 0.25 + 0.5 * distinct(X)


# The probability of class 1, and that of a flip.
CASES = {
    "15% flipped at random": (distinct, lambda X: 0.15),
    "flips near the boundary": (distinct, lambda X: 0.45 * np.exp(-2 * (X[:, 0] - 0.6) ** 2)),
    "40% flipped in a third of the rows": (distinct, lambda X: 0.4 * (X[:, 1] > 0.43)),
    "80% flipped in a sixth of the rows": (distinct, lambda X: 0.8 * (X[:, 1] > 0.97)),
    "blurred classes, no flips": (blurred, lambda X: 0),
    "blurred classes, 15% flipped": (blurred, lambda X: 0.15),
    "never certain, no flips": (never_certain, lambda X: 0),
}


def trial(posterior, flip_rate, seed):
    random = np.random.default_rng(seed)
    X, X_new = random.normal(size=(N_TRAIN, 5)), random.normal(size=(N_TEST, 5))
    true = (random.random(N_TRAIN) < posterior(X)).astype(int)
    labels = true ^ (random.random(N_TRAIN) < flip_rate(X))
    actual = pd.crosstab(true, labels, normalize="index").to_numpy()
    expected = np.c_[1 - posterior(X_new), posterior(X_new)] @ COSTS
    figures = {"least cost": expected.min(axis=1).mean()}
    for name, rates, checked in (
        ("trusting", None, None),
        ("100 checked", "auto", np.where(np.arange(N_TRAIN) < 100, true, np.nan)),
        ("auto", "auto", None),
    ):
        model = NoiseAwareClassifier(costs=COSTS, noise_rates=rates, random_state=seed)
        decisions = model.fit(X, labels, checked=checked).predict(X_new)
        figures[name] = expected[np.arange(N_TEST), decisions].mean()
    return figures | {"rate 0→1": actual[0, 1], "estimate": model.noise_rates_.loc[0, 1]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    seeds = range(parser.parse_args().repeats)
    warnings.simplefilter("ignore", SaturationWarning)
    means = {
        name: pd.DataFrame([trial(*case, seed) for seed in seeds]).mean()
        for name, case in CASES.items()
    }
    print(pd.DataFrame(means).T.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
