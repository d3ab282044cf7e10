"""How time and memory grow with the rows: python -m bench.growth [--plot FILE]"""

import argparse
import tracemalloc
import warnings
from unittest.mock import patch

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from bench import lm_workloads as lm
from bench.problems import COSTS, synthetic_rows
from bench.timing import duration, in_turn, machine
from fastcs import CostTreeClassifier, SaturationWarning
from fastcs.kernels.tree import fitting

SIZES = 10_000, 100_000, 1_000_000


def two_classes(n_rows):
    return *synthetic_rows(n_rows), None


def many_classes(n_rows):
    return *synthetic_rows(n_rows, n_classes=26), None


def many_categories(n_rows):
    """The column tells something, so that the tree has reason to test it."""
    X, y = synthetic_rows(n_rows)
    random = np.random.default_rng(0)
    X[:, 0] = random.integers(10_000, size=n_rows)
    y ^= (X[:, 0] < 2_000) & (random.random(n_rows) < 0.9)
    return X, y, [0]


def missing_values(n_rows):
    X, y = synthetic_rows(n_rows)
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    return X, y, None


TABLES = {
    "2 classes": two_classes,
    "26 classes": many_classes,
    "10,000 categories": many_categories,
    "20% missing": missing_values,
}


def fit(X, y, categorical):
    return CostTreeClassifier(COSTS, categorical_features=categorical).fit(X, y)


def memory_and_visits(X, y, categorical):
    """The peak of allocated bytes over the input's, and the rows visited at all nodes."""
    descend, states = fitting.descend, []
    with patch.object(fitting, "descend", lambda work: states.append(work.state) or descend(work)):
        tracemalloc.start()
        fit(X, y, categorical)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak / X.nbytes, states[-1][0].rows_visited


def tree_seconds(name):
    tables = [TABLES[name](n_rows) for n_rows in SIZES]
    seconds = [lap.seconds for lap in in_turn([lambda t=t: fit(*t) for t in tables], rounds=3)]
    (_, few_visits), (memory, visits) = (memory_and_visits(*table) for table in tables[-2:])
    growth = seconds[-1] / seconds[-2]
    print(
        f"tree, {name:18} {duration(seconds[-2]):>8} → {duration(seconds[-1]):>8}: {growth:4.1f}×; "
        f"per row visited {growth * few_visits / visits:.2f}×; memory {memory:.2f}× the input",
        flush=True,
    )
    return seconds


def lm_seconds():
    runs = [lm.iterations(lm.Size(n_rows, 2), steps=5) for n_rows in SIZES]
    seconds = [lap.seconds / lap.outcome for lap in in_turn(runs, rounds=5)]
    per_row = (f"{1e9 * s / n:.0f} ns at {n:,}" for s, n in zip(seconds, SIZES, strict=True))
    print(f"LM iteration, 41 weights, per row: {', '.join(per_row)}")
    return seconds


def draw(curves, path):
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for (name, seconds), marker in zip(curves.items(), "os^Dv", strict=True):
        axes.loglog(SIZES, seconds, marker=marker, label=name)
    linear = np.array(SIZES) * min(seconds[0] for seconds in curves.values()) / SIZES[0] / 2
    axes.loglog(SIZES, linear, ":", color="grey", label="linear, for comparison")
    axes.set(xlabel="Rows", ylabel="Seconds")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", help="a PNG file to draw")
    path = parser.parse_args().plot
    warnings.simplefilter("ignore", SaturationWarning)
    print(machine())
    print("From 100,000 to 1,000,000 rows. Must: 18×, or with missing values 1.5× per row visited;")
    print("memory under 3× the input.")
    curves = {f"tree, {name}": tree_seconds(name) for name in TABLES}
    curves["one LM iteration"] = lm_seconds()
    if path:
        draw(curves, path)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
