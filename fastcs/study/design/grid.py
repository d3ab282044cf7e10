"""The grid of a study: its cells, and the tasks that fill them, which are made on demand."""

from collections.abc import Iterator
from itertools import groupby, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcs.study.design.description import Description

AXES = ("dataset", "learner", "noise", "noise_level", "costs", "cleaning")

Cell = tuple[int, int, str, int]  # its number, and its learner, cleaning arm and cost setting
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


class Grid:
    """Cells are numbered in the order of ``AXES``, the last varying fastest."""

    def __init__(self, description: Description) -> None:
        definition = description.definition
        self.axes = (
            list(description.datasets),
            list(definition["learners"]),
            definition["noise"],
            definition["noise_levels"],
            list(next(iter(description.datasets.values())).costs),
            definition["cleaning"],
        )
        self.shape = tuple(map(len, self.axes))
        self.n_cells = prod(self.shape)

    def cell_keys(self) -> Iterator[tuple[Any, ...]]:
        return product(*self.axes)

    def tasks(self, wanted: NDArray[np.bool_]) -> Iterator[Task]:
        """The work for the fits marked in cells × repeats × folds.

        It goes repeat by repeat, so that an unfinished study covers every cell.
        """
        groups = [list(self._groups(dataset)) for dataset in range(self.shape[0])]
        is_small = sum(map(len, groups)) * wanted[0].size < _MANY_TASKS
        if is_small and set(self.axes[-1]) <= _FREE_ARMS:
            groups = [list(_by_learner(of_dataset)) for of_dataset in groups]
        for repeat, fold in np.ndindex(wanted.shape[1:]):
            is_wanted = wanted[:, repeat, fold].tobytes()
            for dataset, of_dataset in enumerate(groups):
                for noise, level, cells in of_dataset:
                    if missing := [cell for cell in cells if is_wanted[cell[0]]]:
                        yield Task(dataset, repeat, fold, noise, level, missing)

    def _groups(self, dataset: int) -> Iterator[_Group]:
        """The cells of a data set by their noise. At level 0, all noise models are one."""
        _, learners, models, levels, costs, arms = self.axes
        numbers = np.arange(self.n_cells).reshape(self.shape)[dataset].tolist()
        for at, level in enumerate(levels):
            every = range(len(models))
            for alike in [[model] for model in every] if level else [list(every)]:
                choices = product(range(len(learners)), range(len(arms)), range(len(costs)), alike)
                cells = [
                    (numbers[learner][model][at][setting][arm], learner, arms[arm], setting)
                    for learner, arm, setting, model in choices
                ]
                yield models[alike[0]], level, cells


def _by_learner(groups: list[_Group]) -> Iterator[_Group]:
    for noise, level, cells in groups:
        for _, share in groupby(cells, key=lambda cell: cell[1]):
            yield noise, level, list(share)
