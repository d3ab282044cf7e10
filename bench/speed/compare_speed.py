"""``fastcs compare`` on a CSV file of 10,000 rows × 20 columns, from start to exit.

python -m bench.speed.compare_speed
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from fastcs import add_label_noise

N_ROWS, N_COLUMNS = 10_000, 20
# Classes, and columns of five categories.
TABLES = {"numbers": (2, 0), "mixed": (2, 6), "numbers, 5 classes": (5, 0)}


def write_table(path, n_rows, n_classes, n_categorical):
    """A tenth of the labels are wrong. A table with categories also lacks 2% of its cells."""
    values, y = make_classification(
        n_rows, N_COLUMNS, n_informative=10, n_classes=n_classes, random_state=0
    )
    table = pd.DataFrame(values.round(4)).add_prefix("x")
    for name in table.columns[:n_categorical]:
        table[name] = pd.qcut(table[name], 5, labels=list("vwxyz"))
    if n_categorical:
        table = table.mask(np.random.default_rng(1).random(table.shape) < 0.02)
    table.assign(label=add_label_noise(y, 0.1, random_state=2)).to_csv(path, index=False)


def timed_compare(path):
    """Wall and CPU seconds, and the learners that were ranked."""
    command = [
        sys.executable,
        "-m",
        "fastcs",
        "compare",
        path,
        "--target",
        "label",
        "--cost",
        "1=5",
    ]
    start, used = time.perf_counter(), children_cpu()
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    rows = output.partition("saves")[2].partition("best constant")[0].splitlines()[1:]
    return time.perf_counter() - start, children_cpu() - used, [row.split()[0] for row in rows]


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        write_table(path, 200, *TABLES["mixed"])
        timed_compare(path)  # compiles, if the cache is empty
        for name, shape in TABLES.items():
            write_table(path, N_ROWS, *shape)
            wall, cpu, learners = timed_compare(path)
            print(f"{name}: {wall:.1f} s, {cpu:.1f} s of CPU; {', '.join(learners)}")


if __name__ == "__main__":
    main()
