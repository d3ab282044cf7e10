"""A study's fits, dealt into shards that separate jobs run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcs.core.errors import InputError, check_number
from fastcs.core.limits import MAX_SHARDS
from fastcs.study.design.description import Description
from fastcs.study.design.grid import Grid


def check_shard(shard: Any) -> tuple[int, int] | None:
    if shard is None:
        return None
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise InputError(f"shard must be a pair, as (3, 10) for the third of ten, not {shard!r}.")
    number, count = shard
    check_number("The number of shards", count, 1, MAX_SHARDS, whole=True)
    check_number("A shard's number", number, 1, count, whole=True)
    return int(number), int(count)


def shard_numbers(description: Description, count: int) -> NDArray[np.int32]:
    """The shard of each fit, from 1, as cells × repeats × folds.

    Fits that share a fold's noisy labels stay together, and with them their shared work. These
    groups are dealt in turn, data set by data set, so each shard gets its part of a slow one.
    Stored shards are merged by this rule, so it may not change.
    """
    groups: dict[tuple[Any, ...], int] = {}
    group = [
        groups.setdefault((dataset, noise if level else None, level), len(groups))
        for dataset, _, noise, level, *_ in Grid(description).cell_keys()
    ]
    turns = np.arange(len(groups) * description.repeats * description.folds, dtype=np.int32)
    return (1 + turns % count).reshape(len(groups), description.repeats, description.folds)[group]


def own_fits(description: Description) -> NDArray[np.bool_]:
    """Which fits belong to the shard that is described."""
    number, count = description.shard or (1, 1)
    return shard_numbers(description, count) == number
