"""The study of Zhu et al., as fastcs runs it and as a plain loop over scikit-learn's tree."""

from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from fastcs import Study, load_dataset

DATASETS = ("credit", "wdbc", "sick")
NOISE = ("trc", "prc")
LEVELS = (0, 0.1, 0.2, 0.3, 0.4, 0.5)
RATIOS = (1, 2, 5, 10)
BASE_COST = 100


def paper_study(repeats=10, datasets=DATASETS, **options):
    """288 fits per data set and repeat."""
    return Study(
        list(datasets),
        noise=NOISE,
        noise_levels=LEVELS,
        cost_ratios=RATIOS,
        base_cost=BASE_COST,
        cleaning=["none", "oracle"],
        repeats=repeats,
        **options,
    )


def ready_arrays(datasets=DATASETS):
    """What scikit-learn's tree fits fastest: float32 with nothing missing. 1 is the rare class."""
    arrays = []
    for name in datasets:
        X, y = load_dataset(name)
        X = pd.get_dummies(X.dropna(axis=1, how="all"), drop_first=True, dtype=float)
        is_rare = y == y.value_counts().idxmin()
        arrays.append((X.fillna(X.mean()).to_numpy(np.float32), is_rare.to_numpy(int)))
    return arrays


def plain_loop(arrays, repeats=10):
    """The same grid of fits. Returns the mean cost per test row."""
    random, costs = np.random.default_rng(0), []
    for X, y in arrays:
        folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=repeats, random_state=0)
        for (train, test), noise, level in product(folds.split(X, y), NOISE, LEVELS):
            counts = np.bincount(y[train])
            rate = level if noise == "trc" else (level * counts.min() / counts)[y[train]]
            flipped = random.random(len(train)) < rate
            arms = (X[train], y[train] ^ flipped), (X[train[~flipped]], y[train[~flipped]])
            for (rows, labels), ratio in product(arms, RATIOS):
                tree = DecisionTreeClassifier(
                    criterion="entropy", min_samples_leaf=2, class_weight={0: 1, 1: ratio}
                )
                is_wrong = tree.fit(rows, labels).predict(X[test]) != y[test]
                costs.append(BASE_COST * np.mean(is_wrong * np.where(y[test], ratio, 1)))
    return np.mean(costs)
