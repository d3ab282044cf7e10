"""Many limits at once, beside the last release: python -m bench.speed.capacity_speed"""

import os
import subprocess
import sys
import time

import numpy as np

from bench.speed.check import RELEASE, checkout
from fastcs.core.decisions import allocate

N_ROWS, N_LIMITS = 10_000, 30


def problems():
    """Expected costs of a free decision, and of the limited ones."""
    random = np.random.default_rng(0)
    risk, effects = random.beta(1, 4, (N_ROWS, 1)), np.linspace(0.3, 0.95, N_LIMITS)
    yield "unrelated costs", np.c_[np.ones(N_ROWS), random.random((N_ROWS, N_LIMITS))]
    yield "offers by risk", np.c_[100 * risk, 100 * risk * (1 - effects) + 3 * effects]


def measure():
    allocate(np.array([[0.0, 1, 2]] * 3), {0: 1, 1: 1})  # compiles
    for name, expected in problems():
        start = time.perf_counter()
        decided = allocate(expected, dict.fromkeys(range(1, N_LIMITS + 1), N_ROWS // 50))
        print(time.perf_counter() - start, expected[np.arange(N_ROWS), decided].sum(), name)


def main():
    command, runs = [sys.executable, "-m", __spec__.name, "measure"], []
    for folder in (".", checkout(RELEASE)):
        environment = os.environ | {"PYTHONPATH": str(folder)}
        lines = subprocess.check_output(command, cwd=folder, env=environment, text=True)
        runs.append([line.split(maxsplit=2) for line in lines.splitlines()])
    for (seconds, cost, name), (old_seconds, old_cost, _) in zip(*runs, strict=True):
        print(
            f"{name:16} {float(seconds):.3f} s, {float(seconds) / float(old_seconds):.4f} of "
            f"{RELEASE}'s, for {float(cost) / float(old_cost):.12f} of its cost"
        )


if __name__ == "__main__":
    measure() if sys.argv[1:] else main()
