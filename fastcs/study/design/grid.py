"""The grid of a study: its cells, and the tasks that fill them, which are made on demand."""

from collections.abc import Iterator
from itertools import chain, groupby, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcs.study.design.description import Description

AXES = ("dataset", "learner", "noise", "noise_level", "costs", "cleaning", "train_size")
ALL_ROWS = 1.0  # the training size of a study that has no others

Cell = tuple[int, int, float, str, int]  # its number, learner, training size, arm and cost setting
_Group = tuple[str, float, list[Cell]]  # a noise model and level, and cells that have them

# A study of few tasks would leave threads idle, so each learner gets its own. Not under a filter or
# a costly noise model, whose work the learners share.
_MANY_TASKS = 1_000


class Task(NamedTuple):
    """The cells that see the same fold with the same flipped labels."""

    dataset: int
    repeat: int
    fold: int
    noise: str
    level: float
    cells: list[Cell]


class Grid:
    """Cells are numbered in the order of ``AXES``, the last varying fastest.

    Each data set has a block of them, since it may have costs of its own.
    """

    def __init__(self, description: Description) -> None:
        definition = description.definition
        self.blocks = [
            (
                [name],
                list(definition["learners"]),
                list(definition["noise"]),
                definition["noise_levels"],
                list(dataset.costs),
                list(definition["cleaning"]),
                definition.get("train_sizes", [ALL_ROWS]),
            )
            for name, dataset in description.datasets.items()
        ]
        self._starts = np.cumsum([0, *(prod(map(len, axes)) for axes in self.blocks)])
        self.n_cells = int(self._starts[-1])

    def cell_keys(self) -> Iterator[tuple[Any, ...]]:
        return chain.from_iterable(product(*axes) for axes in self.blocks)

    def tasks(self, wanted: NDArray[np.bool_], is_cheap: bool = False) -> Iterator[Task]:
        """The work for the fits marked in cells × repeats × folds.

        It goes repeat by repeat, so that an unfinished study covers every cell. ``is_cheap`` says
        that noise and cleaning take no time worth sharing.
        """
        groups = [list(self._groups(dataset)) for dataset in range(len(self.blocks))]
        if is_cheap and sum(map(len, groups)) * wanted[0].size < _MANY_TASKS:
            groups = [list(_by_learner(of_dataset)) for of_dataset in groups]
        for repeat, fold in np.ndindex(wanted.shape[1:]):
            is_wanted = wanted[:, repeat, fold].tobytes()
            for dataset, of_dataset in enumerate(groups):
                for noise, level, cells in of_dataset:
                    if missing := [cell for cell in cells if is_wanted[cell[0]]]:
                        yield Task(dataset, repeat, fold, noise, level, missing)

    def _groups(self, dataset: int) -> Iterator[_Group]:
        """The cells of a data set by their noise. At level 0, all noise models are one."""
        _, learners, models, levels, costs, arms, sizes = axes = self.blocks[dataset]
        numbers = np.arange(*self._starts[dataset : dataset + 2])
        numbers = numbers.reshape([*map(len, axes[1:])]).tolist()
        for at, level in enumerate(levels):
            every = range(len(models))
            for alike in [[model] for model in every] if level else [list(every)]:
                choices = product(*(range(len(a)) for a in (learners, sizes, arms, costs)), alike)
                cells = [
                    (numbers[who][model][at][setting][arm][n], who, sizes[n], arms[arm], setting)
                    for who, n, arm, setting, model in choices
                ]
                yield models[alike[0]], level, cells


def _by_learner(groups: list[_Group]) -> Iterator[_Group]:
    for noise, level, cells in groups:
        for _, share in groupby(cells, key=lambda cell: cell[1]):
            yield noise, level, list(share)
