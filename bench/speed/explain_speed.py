"""Shapley values on Adult, on one thread, beside LightGBM's: python -m bench.speed.explain_speed

Both boosters have 100 trees of 31 leaves. The tree and the forest have their defaults.
"""

from functools import partial

from lightgbm import LGBMClassifier

import fastcs
from bench.speed.timing import duration, machine, timed


def main():
    X, y = fastcs.load_dataset("adult")
    booster = fastcs.CostBoostClassifier(
        n_estimators=100, max_leaves=31, min_cases=20, max_features=None, random_state=0
    )
    peer = LGBMClassifier(n_jobs=1, verbose=-1, random_state=0).fit(X, y)
    runs = {
        "booster": (booster.fit(X, y).explain, 20_000),
        "LightGBM": (partial(peer.predict, pred_contrib=True), 2_000),
        "tree": (fastcs.CostTreeClassifier().fit(X, y).explain, 20_000),
        "forest": (fastcs.CostForestClassifier(random_state=0).fit(X, y).explain, 512),
    }
    print(machine())
    for name, (explain, n_rows) in runs.items():
        explain(X[:1])
        print(f"{name:10}{duration(timed(partial(explain, X[:n_rows])).seconds / n_rows)} a row")


if __name__ == "__main__":
    main()
