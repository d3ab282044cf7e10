"""Cut-offs from one half of some rows, on the other half: python -m bench.quality.cutoffs

The booster learns from a third of Taiwan's rows. The rest are halved at random, five times.
"""

import os
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

import fastcs

COSTS = {1: "0.75 * LIMIT_BAL", 0: "0.1 * LIMIT_BAL", (0, "review"): 3_000, (1, "review"): 3_000}
CAPACITIES = [{"review": 0.05}, {1: 0.1}, {"review": 0.02, 1: 0.2}]


def main():
    X = pd.read_csv(Path(os.environ["FASTCS_DATA"], "taiwan-default.csv")).drop(columns="ID")
    y = X.pop(X.columns[-1])
    X_train, X, y_train, y = train_test_split(X, y, train_size=1 / 3, random_state=0)
    model = fastcs.CostBoostClassifier(random_state=0).fit(X_train, y_train)
    rows = []
    for capacity in CAPACITIES:
        policy = fastcs.Policy(model, COSTS, actions=["review"], capacity=capacity)
        for seed in range(5):
            first, second, _, labels = train_test_split(X, y, train_size=0.5, random_state=seed)
            alone, exact = policy.with_cutoffs(first).decide(second), policy.decide(second)
            cost, least = (fastcs.average_cost(labels, d, COSTS, X=second) for d in (alone, exact))
            for name, share in capacity.items():
                rows.append((str(capacity), (alone == name).mean() / share, cost / least))
    table = pd.DataFrame(rows, columns=["capacity", "share ÷ capacity", "cost ÷ exact"])
    print(table.groupby("capacity", sort=False).agg(["min", "max"]).round(3))


if __name__ == "__main__":
    main()
