"""Timing rivals in turn, so that a change in the machine's load meets them all alike."""

import os
import platform
import time
from importlib.metadata import version
from typing import Any, NamedTuple

from cpuinfo import get_cpu_info


class Timing(NamedTuple):
    seconds: float
    outcome: Any


def timed(run):
    start = time.perf_counter()
    outcome = run()
    return Timing(time.perf_counter() - start, outcome)


def in_turn(runs, rounds):
    """Each run's best time: noise only ever adds to one. So a first, cold round does no harm."""
    laps = [[timed(run) for run in runs] for _ in range(rounds)]
    return [min(own, key=lambda lap: lap.seconds) for own in zip(*laps, strict=True)]


def machine():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "scikit-learn", "scipy"))
    processor = f"{get_cpu_info().get('brand_raw', platform.machine())}, {os.cpu_count()} cores"
    return f"{processor}; Python {platform.python_version()}, {libraries}"


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"
