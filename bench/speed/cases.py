"""The workloads whose speed is tracked, and what each must return to count as having worked.

Run as a program, this times the cases that are named on standard input, for check.py.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from math import nan
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bench.speed import lm_workloads as lm
from bench.speed import rivals, tree_workloads
from bench.speed.problems import COSTS, synthetic
from fastcs import CostBoostClassifier, CostTreeClassifier, NoiseAwareClassifier, Study, read_table

_LEAST_SECONDS = 0.05  # a quicker case is repeated, for the clock's sake


class Case(NamedTuple):
    prepare: Callable[[], Callable[[], Any]]
    is_sound: Callable[[Any], bool]
    # CPU time leaves out the moments when other programs hold the core. Work on several needs more.
    clock: Callable[[], float] = time.process_time


def calibration():
    """Work that no commit changes. Times divided by its time compare across runs."""
    numbers = np.random.default_rng(0).random(100_000)
    return lambda: np.log2(numbers[np.argsort(numbers, kind="stable")]).cumsum()


def prediction():
    problem = synthetic(tree_workloads.N_ROWS, 200_000)
    model = rivals.tree(problem).run()
    return lambda: model.predict(problem.X_test)


def awkward_tree_fit():
    """Categories, missing values and three classes: the paths that plain numbers skip."""
    X, _, y, _ = synthetic(10_000)
    X, y = X.copy(), y + (X[:, 0] > 1)
    X[:, :6] = X[:, :6].round()
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    return lambda: CostTreeClassifier(COSTS, categorical_features=range(6)).fit(X, y)


def noise_aware_fit():
    problem = synthetic(1_000)
    return lambda: NoiseAwareClassifier(costs=COSTS, random_state=0).fit(problem.X, problem.y)


def noise_aware_prediction():
    model, X = noise_aware_fit()(), synthetic(1_000).X_test
    return lambda: model.predict(X)


def boost_fit():
    problem = synthetic(10_000)
    model = CostBoostClassifier(COSTS, n_estimators=100, n_jobs=1, random_state=0)
    return lambda: model.fit(problem.X, problem.y)


def boost_prediction():
    model, X = boost_fit()(), synthetic(10_000).X_test
    return lambda: model.predict(X)


def row_cost_decisions():
    """Formulas and a capacity over a tree, whose own prediction takes little of the time."""
    problem = synthetic(10_000, 200_000)
    X, X_test = (pd.DataFrame(rows).add_prefix("x") for rows in problem[:2])
    costs = {(1, 0): "2 + 3 * abs(x0)", (0, 1): 1, (0, "review"): 0.3, (1, "review"): 0.3}
    model = CostTreeClassifier(costs, actions=["review"]).fit(X, problem.y)
    return lambda: model.decide(X_test, capacity={"review": 1_000})


def study():
    grid = Study(["wdbc"], noise_levels=[0, 0.2, 0.4], cleaning=["none", "oracle"], repeats=3)
    return lambda: grid.run(1, progress=False)


def study_on_all_cores():
    grid = Study(["wdbc"], noise_levels=[0, 0.2, 0.4], cost_ratios=[1, 2, 5, 10], repeats=20)
    return lambda: grid.run(progress=False)


def reading():
    X, _, y, _ = synthetic(50_000)
    folder = TemporaryDirectory()
    table = pd.DataFrame(X).add_prefix("x").assign(kind=np.where(X[:, 0] > 0, "a", "b"), y=y)
    table.to_csv(f"{folder.name}/table.csv", index=False)
    return lambda: read_table(f"{folder.name}/table.csv", "y")


def first_start():
    """A new process with an empty kernel cache, to a tree's first prediction."""
    script = "import fastcs; fastcs.CostTreeClassifier().fit([[0], [1]], [0, 1]).predict([[0]])"
    with TemporaryDirectory() as cache:
        start = time.perf_counter()
        settings = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", script], env=settings, check=True)
        return time.perf_counter() - start


def _learned(n_rows):
    """Half of the rows are of each class, so no constant answer costs less than about 0.5."""
    return lambda model: synthetic(n_rows).cost(model.predict(synthetic(n_rows).X_test)) < 0.45


def _tracked_lm(size):
    X, y = lm.problem(size)[1:]
    return {
        f"lm-jacobian-{size}": Case(lambda: lm.normal_equations(size), np.any),
        f"lm-solve-{size}": Case(lambda: lm.damped_solve(size), bool),
        f"lm-iterations-{size}": Case(lambda: lm.iterations(size), lambda steps: steps == lm.STEPS),
        f"lm-fit-{size}": Case(lambda: lm.whole_fit(size), lambda model: model.score(X, y) > 0.55),
    }


CASES = {
    "calibration": Case(calibration, lambda sums: sums[-1] < 0),
    "tree-sort": Case(tree_workloads.sorting, lambda columns: columns.about["n_values"].all()),
    "tree-split-search": Case(tree_workloads.split_search, lambda gains: gains.max() > 0.01),
    "tree-growth": Case(tree_workloads.growth, lambda n_nodes: n_nodes > 100),
    "tree-pruning": Case(tree_workloads.pruning, lambda n_pruned: n_pruned > 10),
    "tree-prediction": Case(prediction, lambda decisions: 0.3 < decisions.mean() < 0.8),
    "tree-fit": Case(lambda: rivals.tree(synthetic(30_000)).run, _learned(30_000)),
    "tree-fit-awkward": Case(awkward_tree_fit, lambda model: model.n_leaves_ > 10),
    "forest-fit": Case(lambda: rivals.forest(synthetic(10_000), 20).run, _learned(10_000)),
    "noise-aware-fit": Case(noise_aware_fit, _learned(1_000)),
    "noise-aware-prediction": Case(noise_aware_prediction, lambda flags: 0.3 < flags.mean() < 0.9),
    "boost-fit": Case(boost_fit, _learned(10_000)),
    "boost-prediction": Case(boost_prediction, lambda flags: 0.3 < flags.mean() < 0.9),
    "row-cost-decisions": Case(
        row_cost_decisions, lambda given: np.sum(given == "review") == 1_000
    ),
    **_tracked_lm(lm.SMALL),
    **_tracked_lm(lm.LARGE),
    "study": Case(study, lambda results: results.folds["cost"].notna().all()),
    "study-all-cores": Case(
        study_on_all_cores, lambda results: results.folds["cost"].count() == 720, time.perf_counter
    ),
    "read-csv": Case(reading, lambda table: table.X.shape == (50_000, 21), time.perf_counter),
}


@cache
def warmed(name):
    run = CASES[name].prepare()
    run()
    return run


def seconds(name):
    """NaN where the case needs what this version of fastcs lacks."""
    if name == "first-start":
        return first_start()
    try:
        run, clock = warmed(name), CASES[name].clock
    except (AttributeError, ImportError):
        return nan
    start, count = clock(), 0
    while (elapsed := clock() - start) < _LEAST_SECONDS:
        run()
        count += 1
    return elapsed / count


if __name__ == "__main__":
    print(*CASES, "first-start", flush=True)
    with threadpool_limits(1):
        for line in sys.stdin:
            print(seconds(line.strip()), flush=True)
