"""The grid of a study: its cells, the tasks that fill them, and the figures that have arrived.

Figures are held in arrays, and tasks are made on demand, so that a fit takes under 100 bytes here.
"""

from collections.abc import Iterator
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.study.design.description import Description
from fastcs.study.results.folds import FOLD_COLUMNS, SCORES
from fastcs.study.results.results import Results

AXES = ("dataset", "learner", "noise", "noise_level", "costs", "cleaning")
MEASURES = (
    *SCORES,
    *("saturated", "fit_seconds", "actual_noise", "filter_precision", "filter_recall"),
)
ROW_FIELDS = ("cell", "repeat", "fold", *MEASURES, "error")

Row = tuple[Any, ...]  # the values of ROW_FIELDS
Cell = tuple[int, int, str, int]  # its number, and its learner, cleaning arm and costs
_Group = tuple[str, float, list[Cell]]  # a noise model and level, and cells that have them

# A study of few tasks would leave threads idle, so each learner gets its own. Not under a filter,
# whose work the learners share.
_MANY_TASKS = 1_000
_FREE_ARMS = {"none", "oracle"}


class Task(NamedTuple):
    """The cells that see the same fold with the same flipped labels."""

    dataset: int
    repeat: int
    fold: int
    noise: str
    level: float
    cells: list[Cell]


class Rows(NamedTuple):
    """Many rows, by column."""

    keys: NDArray[np.intp]  # cell, repeat and fold × rows
    measures: NDArray[np.float64]  # MEASURES × rows
    errors: NDArray[np.object_]

    @classmethod
    def of(cls, rows: list[Row]) -> "Rows":
        *numbers, errors = zip(*rows, strict=True)
        block = np.array(numbers, dtype=np.float64)
        return cls(block[:3].astype(np.intp), block[3:], np.array(errors, dtype=object))


class Grid:
    """Cells are numbered in the order of ``AXES``, the last varying fastest."""

    def __init__(self, description: Description) -> None:
        self._description = description
        definition = description.definition
        self._axes = (
            list(description.datasets),
            list(definition["learners"]),
            definition["noise"],
            definition["noise_levels"],
            list(next(iter(description.datasets.values())).costs),
            definition["cleaning"],
        )
        self._shape = tuple(map(len, self._axes))
        fits = (int(np.prod(self._shape)), description.repeats, description.folds)
        self._measures = np.empty((len(MEASURES), *fits))
        self._errors = np.empty(fits, dtype=object)
        self._has_arrived = np.zeros(fits, dtype=bool)

    def cell_keys(self) -> Iterator[tuple[Any, ...]]:
        return product(*self._axes)

    def add(self, rows: Rows) -> None:
        """Take in rows; of two for one fit, the later wins."""
        cell, repeat, fold = rows.keys
        self._measures[:, cell, repeat, fold] = rows.measures
        self._errors[cell, repeat, fold] = rows.errors
        self._has_arrived[cell, repeat, fold] = True

    def wanted(self) -> NDArray[np.bool_]:
        """Cells × repeats × folds: the fits that have not been tried, or that failed."""
        return ~self._has_arrived | self._errors.astype(bool)

    def tasks(self) -> Iterator[Task]:
        """The wanted work, repeat by repeat, so that an unfinished study covers every cell."""
        wanted = self.wanted()
        groups = [list(self._groups(dataset)) for dataset in range(self._shape[0])]
        is_small = sum(map(len, groups)) * wanted[0].size < _MANY_TASKS
        if is_small and set(self._axes[-1]) <= _FREE_ARMS:
            groups = [list(_by_learner(settings)) for settings in groups]
        for repeat, fold in np.ndindex(wanted.shape[1:]):
            is_wanted = wanted[:, repeat, fold].tobytes()
            for dataset, settings in enumerate(groups):
                for noise, level, cells in settings:
                    if missing := [cell for cell in cells if is_wanted[cell[0]]]:
                        yield Task(dataset, repeat, fold, noise, level, missing)

    def _groups(self, dataset: int) -> Iterator[_Group]:
        """The cells of a data set by their noise. At level 0, all noise models are one."""
        _, learners, models, levels, costs, arms = self._axes
        numbers = np.arange(len(self._has_arrived)).reshape(self._shape)[dataset].tolist()
        for at, level in enumerate(levels):
            every = range(len(models))
            for alike in [[model] for model in every] if level else [list(every)]:
                choices = product(range(len(learners)), range(len(arms)), range(len(costs)), alike)
                cells = [
                    (numbers[learner][model][at][prices][arm], learner, arms[arm], prices)
                    for learner, arm, prices, model in choices
                ]
                yield models[alike[0]], level, cells

    def results(self) -> Results:
        arrived = self._has_arrived
        cell, repeat, fold = arrived.nonzero()
        columns: dict[str, Any] = {"repeat": repeat, "fold": fold}
        places = dict(zip(AXES, np.unravel_index(cell, self._shape), strict=True))
        for name, values in zip(AXES, self._axes, strict=True):
            columns[name] = pd.Index(values).take(places[name]).array
        costs = next(iter(self._description.datasets.values())).costs.values()
        columns["cost_ratio"] = np.array([entry.ratio for entry in costs], float)[places["costs"]]
        for name, values in zip(MEASURES, self._measures, strict=True):
            columns[name] = values[arrived]
        columns["saturated"] = columns["saturated"] == 1
        columns["error"] = pd.Series(self._errors[arrived], dtype="str").array
        folds = pd.DataFrame({name: columns[name] for name in FOLD_COLUMNS}, copy=False)
        return Results(folds, self._description)


def _by_learner(groups: list[_Group]) -> Iterator[_Group]:
    for noise, level, cells in groups:
        for _, share in groupby(cells, key=lambda cell: cell[1]):
            yield noise, level, list(share)
