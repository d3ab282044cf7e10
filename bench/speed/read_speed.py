"""``read_table`` against ``pandas.read_csv``, on wide and on long files.

python -m bench.speed.read_speed
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from fastcs import read_table

SHAPES = [(50, 20_000), (1_000, 1_000), (50_000, 20)]
REPEATS = 3


def seconds(read: Callable[[], object]) -> float:
    start = time.process_time()
    read()
    return time.process_time() - start


def main() -> None:
    rng = np.random.default_rng(0)
    for shape in SHAPES:
        values = rng.normal(size=shape)
        kinds = {
            "floats": values,
            "3 decimals": values.round(3),
            "integers": (9 * values).astype(int),
        }
        for kind, cells in kinds.items():
            frame = (
                pd.DataFrame(cells).add_prefix("x").assign(label=rng.choice(["a", "b"], shape[0]))
            )
            with tempfile.TemporaryDirectory() as folder:
                frame.to_csv(path := Path(folder, "table.csv"), index=False)
                readers = partial(read_table, path, "label"), partial(pd.read_csv, path)
                ours, theirs = np.min([list(map(seconds, readers)) for _ in range(REPEATS)], axis=0)
            print(
                f"{shape[0]:,} × {shape[1]:,}, {kind}: {ours:.2f} s, pandas {theirs:.2f} s, "
                f"{ours / theirs:.1f} times as long"
            )


if __name__ == "__main__":
    main()
