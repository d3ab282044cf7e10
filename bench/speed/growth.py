"""How time and memory grow with the rows: python -m bench.speed.growth [--plot FILE]"""

import argparse
import re
import sys
import warnings
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from bench.speed import lm_workloads as lm
from bench.speed.problems import COSTS, synthetic_rows
from bench.speed.timing import duration, in_turn, machine
from fastcs import CostForestClassifier, CostTreeClassifier, SaturationWarning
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


def many_categories_in_a_frame(n_rows):
    X, y, _ = many_categories(n_rows)
    return pd.DataFrame(X).astype({0: "category"}), y, None


def missing_values(n_rows, share=0.2):
    X, y = synthetic_rows(n_rows)
    X[np.random.default_rng(0).random(X.shape) < share] = np.nan
    return X, y, None


TABLES = {
    "2 classes": two_classes,
    "26 classes": many_classes,
    "10,000 categories": many_categories,
    "the same from a DataFrame": many_categories_in_a_frame,
    "20% missing": missing_values,
}


def fit(X, y, categorical):
    with warnings.catch_warnings(action="ignore", category=SaturationWarning):
        return CostTreeClassifier(COSTS, categorical_features=categorical).fit(X, y)


def repeated_fit(table, count):
    return lambda: [fit(*table) for _ in range(count)]


def rows_visited(table):
    build, states = fitting.build, []

    def watched(work, *arguments):
        states.append(work.state)
        return build(work, *arguments)

    with patch.object(fitting, "build", watched):
        fit(*table)
    return states[-1][0].rows_visited


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def memory(name):
    """How far a fit raises a new process's resident memory, over the input's size. Linux only."""
    fit(*TABLES[name](SIZES[0]))
    X, y, categorical = TABLES[name](SIZES[-1])
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident_bytes("VmRSS")
    fit(X, y, categorical)
    return (resident_bytes("VmHWM") - before) / (8 * X.size)


def tree_seconds(name):
    tables = [TABLES[name](n_rows) for n_rows in SIZES]
    visits = [rows_visited(table) for table in tables]
    # Each lap fits as many rows. The best of short laps would catch a quiet moment of the machine,
    # which a long lap cannot.
    counts = [SIZES[-1] // n_rows for n_rows in SIZES]
    laps = in_turn(list(map(repeated_fit, tables, counts)), rounds=2)
    seconds = [lap.seconds / count for lap, count in zip(laps, counts, strict=True)]
    growth = seconds[-1] / seconds[-2]
    line = (
        f"tree, {name:28} {duration(seconds[-2]):>7} → {duration(seconds[-1]):>7}: {growth:4.1f}×; "
        f"per row visited {growth * visits[-2] / visits[-1]:.2f}×"
    )
    if sys.platform == "linux":
        with get_context("spawn").Pool(1) as pool:
            line += f"; memory {pool.apply(memory, [name]):.2f}× the input"
    print(line, flush=True)
    return seconds


def forest_seconds():
    def fits(n_rows):
        X, y, _ = missing_values(n_rows, 0.9)
        forest = CostForestClassifier(n_estimators=2, random_state=0)
        return lambda: [forest.fit(X, y) for _ in range(SIZES[-1] // n_rows)][-1]

    laps = in_turn(list(map(fits, SIZES)), rounds=1)
    seconds = np.array([lap.seconds for lap in laps]) * SIZES / SIZES[-1]
    visits = np.array([sum(tree.size.sum() for tree in lap.outcome.trees_) for lap in laps])
    print(
        f"forest of 2, 90% missing: {' → '.join(map(duration, seconds))}; growth",
        (seconds[1:] / seconds[:-1]).round(1),
        "and of the rows visited",
        (visits[1:] / visits[:-1]).round(1),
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
    for (name, seconds), marker in zip(curves.items(), "os^<D>v", strict=True):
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
    print(machine())
    print("From 100,000 to 1,000,000 rows.")
    curves = {f"tree, {name}": tree_seconds(name) for name in TABLES}
    curves["forest of 2, 90% missing"] = forest_seconds()
    curves["one LM iteration"] = lm_seconds()
    if path:
        draw(curves, path)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
