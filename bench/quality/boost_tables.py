"""The default booster on the ordinary public tables: python -m bench.quality.boost_tables [SET ...]

Each figure is ours ÷ a peer's on the same rows, so below 1 is better. Fit times are processor
seconds on one thread, always from this run.
"""

import argparse
import time

import numpy as np
from joblib import Memory
from scipy.stats import gmean
from sklearn.metrics import log_loss

from bench.quality.boost_peers import TunedLightGBM, catboost_probabilities
from bench.quality.tables import MANY_CLASSES, TWO_CLASSES, split
from fastcs import CostBoostClassifier

CHOSEN_ON, CONFIRMED_ON = (two + many for two, many in zip(TWO_CLASSES, MANY_CLASSES, strict=True))
TIMED_TOO = ["wdbc", "ionosphere"]


def loss_and_seconds(model, rows):
    start = time.process_time()
    model.fit(rows.X, rows.y)
    seconds = time.process_time() - start
    return log_loss(rows.y_test, model.predict_proba(rows.X_test)), seconds


def catboost_loss(name, seed):
    rows = split(name, seed)
    return log_loss(rows.y_test, catboost_probabilities(rows.X, rows.y, rows.X_test, seed))


def show(name, ratios):
    print(f"{name:18}" + "".join(f"{ratio:12.3f}" for ratio in ratios), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=CHOSEN_ON + CONFIRMED_ON + TIMED_TOO)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--cache", metavar="FOLDER", help="keep CatBoost's scores here")
    options = parser.parse_args()
    catboost = Memory(options.cache, verbose=0).cache(catboost_loss)
    loss_and_seconds(CostBoostClassifier(), split("wdbc", 0))  # compiles
    print(" " * 18 + "".join(f"{h:>12}" for h in ("LightGBM", "CatBoost", "the better", "time")))
    ratios = {}
    for name in options.sets:
        runs = [
            (
                *loss_and_seconds(CostBoostClassifier(random_state=seed), split(name, seed)),
                *loss_and_seconds(TunedLightGBM(random_state=seed), split(name, seed)),
                catboost(name, seed),
            )
            for seed in options.seeds
        ]
        ours, seconds, light, light_seconds, cat = np.mean(runs, axis=0)
        ratios[name] = ours / light, ours / cat, ours / min(light, cat), seconds / light_seconds
        show(name, ratios[name])
    groups = {
        "chosen on": CHOSEN_ON,
        "confirmed on": CONFIRMED_ON,
        "both": CHOSEN_ON + CONFIRMED_ON,
    }
    print("Geometric means")
    for title, names in groups.items():
        if own := [ratios[name] for name in names if name in ratios]:
            show(title, gmean(own))
    print(f"Arithmetic mean of all times: {np.mean([row[-1] for row in ratios.values()]):.3f}")


if __name__ == "__main__":
    main()
