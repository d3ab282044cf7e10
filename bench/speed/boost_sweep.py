"""A study of the booster beside a loop over LightGBM: python -m bench.speed.boost_sweep

Both fit 100 rounds with the settings of boost_speed.py, once for all cost ratios. The study gets
DataFrames, and the loop ready arrays.
"""

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold

from bench.quality.boost_problems import table
from bench.speed.boost_speed import rivals, show
from bench.speed.study_workload import BASE_COST, DATASETS
from bench.speed.timing import in_turn, machine
from fastcs import Study

LEVELS = 0, 0.1, 0.2
RATIOS = 2, 5, 10
REPEATS = 2


def sweep(repeats=REPEATS):
    """The mean cost per test row, as below."""
    study = Study(
        {name: table(name) for name in DATASETS},
        {"boost": rivals()["fastcs"]},
        noise=["trc"],
        noise_levels=LEVELS,
        cost_ratios=RATIOS,
        base_cost=BASE_COST,
        repeats=repeats,
    )
    return study.run(n_jobs=1).folds["cost"].mean()


def ready_arrays():
    """Categories as codes."""
    for X, y in map(table, DATASETS):
        codes = {name: X[name].cat.codes for name in X.select_dtypes("category")}
        positions = X.columns.get_indexer(list(codes)).tolist()
        yield X.assign(**codes).to_numpy(float), y, positions


def lightgbm_loop(arrays):
    random, costs, model = np.random.default_rng(0), [], rivals()["LightGBM"]
    for X, y, categorical in arrays:
        folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=REPEATS, random_state=0)
        for train, test in folds.split(X, y):
            for level in LEVELS:
                labels = y[train] ^ (random.random(len(train)) < level)
                model.fit(X[train], labels, categorical_feature=categorical)
                risk = model.booster_.predict(X[test], num_threads=1)
                for ratio in RATIOS:
                    is_wrong = (risk > 1 / (1 + ratio)) != y[test]
                    costs.append(BASE_COST * np.mean(is_wrong * np.where(y[test], ratio, 1)))
    return np.mean(costs)


def main():
    print(machine())
    arrays = list(ready_arrays())
    sweep(repeats=1)  # compiles or loads the kernels
    ours, peer = in_turn([sweep, lambda: lightgbm_loop(arrays)], 3)
    seconds = {"fastcs": ours.seconds, "LightGBM": peer.seconds}
    show("a sweep of 162 cells", seconds, f"; cost {ours.outcome:.2f}, {peer.outcome:.2f}")


if __name__ == "__main__":
    main()
