"""The booster's defaults against tuned LightGBM: python -m bench.quality.boost_quality [SET ...]

Each figure is ours ÷ the peer's on the same test rows, so below 1 is better. Under a ratio r, a
missed row of the rare class costs r false alarms.
"""

import argparse
import time

import numpy as np
from joblib import Memory
from scipy.stats import gmean
from sklearn.metrics import log_loss

from bench.quality.boost_peers import TunedLightGBM
from bench.quality.boost_problems import CHOSEN_ON, CONFIRMED_ON, splits, table
from fastcs import CostBoostClassifier, average_cost

RATIOS = 2, 5, 10


def problems(name):
    """Small tables vary more from split to split, and so get more of them."""
    n_rows = len(table(name)[1])
    return splits(name, 15 if n_rows < 2_000 else 5 if n_rows < 10_000 else 2)


def scores(model, name):
    """Log loss, the cost at each ratio, and processor seconds per fit."""
    start = time.process_time()
    tests = [(model.fit(p.X, p.y).predict_proba(p.X_test)[:, 1], p.y_test) for p in problems(name)]
    seconds = (time.process_time() - start) / len(tests)
    risk, y = map(np.concatenate, zip(*tests, strict=True))
    costs = [average_cost(y, (risk > 1 / (1 + r)).astype(int), {1: r}) for r in RATIOS]
    return np.array([log_loss(y, risk), *costs, seconds])


def show(name, ratios):
    print(f"{name:14}" + "".join(f"{ratio:10.3f}" for ratio in ratios), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", default=CHOSEN_ON + CONFIRMED_ON)
    parser.add_argument("--cache", metavar="FOLDER", help="keep the peer's scores here")
    options = parser.parse_args()
    peer_scores = Memory(options.cache, verbose=0).cache(scores)
    CostBoostClassifier().fit(*table("haberman")).predict_proba(table("haberman")[0])  # compiles
    headings = "log loss", *(f"r = {r}" for r in RATIOS), "time"
    print(" " * 14 + "".join(f"{heading:>10}" for heading in headings))
    ratios = {}
    for name in options.sets:
        ours = scores(CostBoostClassifier(random_state=0), name)
        ratios[name] = ours / peer_scores(TunedLightGBM(), name)
        show(name, ratios[name])
    print("Geometric means")
    for title, names in {
        "chosen on": CHOSEN_ON,
        "confirmed on": CONFIRMED_ON,
        "all": ratios,
    }.items():
        if own := [ratios[name] for name in names if name in ratios]:
            show(title, gmean(own))


if __name__ == "__main__":
    main()
