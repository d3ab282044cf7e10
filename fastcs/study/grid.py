"""The grid of a study: its numbered cells, and the shard to which each fit belongs."""

import hashlib
import json
from collections.abc import Iterator
from itertools import chain, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcs.core.errors import InputError, check_number
from fastcs.core.limits import MAX_SHARDS
from fastcs.study.description import Description

AXES = ("dataset", "learner", "noise", "noise_level", "costs", "cleaning", "train_size")
ALL_ROWS = 1.0  # the training size of a study that has no others

Block = list[list[Any]]  # the values on each of the AXES, all of whose combinations are cells
Mask = NDArray[np.bool_]


def cell_keys(blocks: list[Block]) -> Iterator[tuple[Any, ...]]:
    """Each cell's values of ``AXES``, in the order in which cells are numbered."""
    return chain.from_iterable(product(*axes) for axes in blocks)


class Grid:
    """Cells are numbered in the order of ``AXES``, the last varying fastest.

    Each data set has a block of cells, since it may have costs of its own, or under ``methods``
    one for each learner. A fit is a cell, a repeat and a fold, so arrays that hold a value for each
    fit have the ``shape`` of these three.
    """

    def __init__(self, description: Description) -> None:
        definition = description.definition
        learners, arms = list(definition["learners"]), list(definition["cleaning"])
        pairs = [(learners, arms)]
        if methods := definition.get("methods"):
            pairs = [([name], [arm for arm in arms if [name, arm] in methods]) for name in learners]
        self.blocks: list[Block] = [
            [
                [name],
                own_learners,
                list(definition["noise"]),
                definition["noise_levels"],
                list(dataset.costs),
                own_arms,
                definition.get("train_sizes", [ALL_ROWS]),
            ]
            for name, dataset in description.datasets.items()
            for own_learners, own_arms in pairs
        ]
        self.cells = list(cell_keys(self.blocks))
        self.shape = (len(self.cells), description.repeats, description.folds)

    def shard_numbers(self, count: int, *, in_turn: bool = False) -> NDArray[np.int32]:
        """The shard of each fit, from 1.

        The fits that share a fold's noisy labels stay together, and with them their shared work.
        Their shard follows from their own keys, so a grid can grow and no finished fit moves.
        Stored shards are resumed and merged by this rule, so it may not change.

        ``in_turn`` gives the rule of stores before version 3, which dealt them in the grid's order.
        """
        groups: dict[tuple[Any, ...], int] = {}
        group = [
            groups.setdefault((dataset, noise if level else None, level), len(groups))
            for dataset, _, noise, level, *_ in self.cells
        ]
        folds = np.arange(self.shape[1] * self.shape[2]).reshape(self.shape[1:])
        starts = [n * folds.size if in_turn else _hashed(keys) for keys, n in groups.items()]
        return (1 + np.add.outer(starts, folds) % count).astype(np.int32)[group]


def check_shard(shard: Any) -> tuple[int, int] | None:
    if shard is None:
        return None
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise InputError(f"shard must be a pair, as (3, 10) for the third of ten, not {shard!r}.")
    number, count = shard
    check_number("The number of shards", count, 1, MAX_SHARDS, whole=True)
    check_number("A shard's number", number, 1, count, whole=True)
    return int(number), int(count)


def _hashed(keys: tuple[Any, ...]) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(keys).encode()).digest()[:6])
