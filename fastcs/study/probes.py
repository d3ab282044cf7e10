"""Probes: what a learner, noise model, cleaning arm or metric answers on one small, fixed task.

Fits are seeded, so an unchanged part answers alike in every run. Another answer shows a change in
anything that the part depends on: a global, a file, a library, or fastcs itself.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fastcs
from fastcs.core.errors import warn
from fastcs.core.noise import flip_labels, model_matrix
from fastcs.data.labelled import EncodedRows
from fastcs.kernels.common.arrays import Floats
from fastcs.study.cleaning import NoisyRows
from fastcs.study.costs import proportional_setting
from fastcs.study.fitting import Fitted
from fastcs.study.identity import digest
from fastcs.study.metrics import ScoredFit
from fastcs.study.plan import Plan
from fastcs.study.splits import Split

Sketch = list[list[float]]  # for each array of an answer: its length, its norm, and projections

_ROWS = 600
_FLIP_RATE = 0.2  # enough for a filter to act on, and not so many that a learner gives up
_COST_RATIO = 2.0
_N_PROJECTIONS = 3
_TOLERANCE = 1e-6  # as a share of the norm, for rounding on another processor


class Probe(NamedTuple):
    axis: str  # "learner", "noise", "cleaning" or "metric"
    name: str
    dataset: int
    level: float  # for a noise model


class _MadeUpFit(Fitted):
    def __init__(self, probabilities: Floats) -> None:
        self._known = probabilities


def answer_probe(plan: Plan, probe: Probe) -> Sketch | None:
    """None if the part raises. It may do that on so few rows, and still work in the study."""
    try:
        return [_sketch(array) for array in _outputs(plan, probe) if array is not None]
    except (Exception, SystemExit):
        return None


def is_same(first: Sketch, second: Sketch) -> bool:
    return len(first) == len(second) and all(
        np.allclose(one, other, rtol=0, atol=_TOLERANCE * one[1])
        for one, other in zip(first, second, strict=True)
    )


def probes_differ(first: list[dict[str, Any]], second: list[dict[str, Any]]) -> bool:
    """Whether two stores' probes of one part show that it is not the same."""
    return any(
        not (one["is_random"] or other["is_random"] or is_same(one["answer"], other["answer"]))
        for one in first
        for other in second
        if (one["data"], one["level"]) == (other["data"], other["level"])
    )


def warn_about_random_part(name: str) -> None:
    warn(
        f"{name[0].upper()}{name[1:]} is random by itself: it answers differently each time on the "
        "same rows. So only its parameters and source text can be checked for changes. Let it draw "
        "from its random_state or rng alone."
    )


@cache
def source_digest() -> str:
    """Of fastcs itself, whose version stays the same while someone edits it."""
    files = sorted(Path(fastcs.__file__).parent.rglob("*.py"))
    return digest(None, b"".join(map(Path.read_bytes, files)))


def _outputs(plan: Plan, probe: Probe) -> list[Any]:
    split, part = Split.small(plan.datasets[probe.dataset], _ROWS), plan.part(*probe[:2])
    if probe.axis == "noise":
        return _of_rows(part.apply(split, "train", probe.level))
    costs = proportional_setting(split.classes, split.dataset.shares, _COST_RATIO, 1.0)
    counts = np.bincount(split.train.labels, minlength=len(split.classes))
    rates, draws = model_matrix("trc", _FLIP_RATE, counts), split.noise_draws("train")
    train = split.train.relabelled(flip_labels(split.train.labels, rates, draws))
    if probe.axis == "cleaning":
        rows = NoisyRows(split, train, split.true_labels, lambda: rates)
        return _of_rows(part.clean(rows, costs.table).sample)
    if probe.axis == "learner":
        fitted = part.fit(split, train, split.test, costs.table, rates)
        return [fitted.decide(costs.table), fitted.scores()]
    true, random = split.test.labels, split.generator("metric")
    proba = random.random((len(true), len(split.classes))) ** 3
    proba[np.arange(len(true)), true] += 0.3
    proba /= proba.sum(axis=1, keepdims=True)
    decided = proba.argmax(axis=1).astype(np.int32)
    return [part.score(ScoredFit(true, decided, _MadeUpFit(proba), costs.table, costs.positive))]


def _of_rows(rows: EncodedRows) -> list[Any]:
    values = rows.table.source.T
    columns = np.array([cells[rows.table.rows] for cells in values])
    sizes = np.nan_to_num(np.abs(columns), posinf=0).max(axis=1, keepdims=True)
    return [rows.labels, rows.weights, columns / np.where(sizes, sizes, 1)]


def _sketch(array: Any) -> list[float]:
    """A few numbers that differ if any entry does, and hardly at all if entries are rounded."""
    values = np.nan_to_num(np.ravel(array).astype(float), nan=-3.0, posinf=5.0, neginf=-5.0)
    directions = np.sin(
        np.outer(np.arange(1, _N_PROJECTIONS + 1), np.arange(len(values)) ** 1.5 + 1)
    )
    return [len(values), float(np.linalg.norm(values)), *(directions @ values).tolist()]
