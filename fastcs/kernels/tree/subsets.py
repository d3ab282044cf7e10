"""The best grouping of one column's categories at one node, by greedy merging.

A group is named by its first member; ``owner`` maps each category to its group.
"""

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints, Record, Words
from fastcs.kernels.common.entropy import information, total, x_log_x
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.words import row_of
from fastcs.kernels.tree.workspace import NONE, SHORTFALL, Merging

_PRESENT = 1e-4  # a lighter category counts as absent
_ALIKE = 0.001  # in each class's share
_BETTER = 1e-4  # the gain by which a later pair must beat an earlier one
_WEIGHT, _INFORMATION = -2, -1  # the columns of Merging.groups behind the class weights


@subroutine
def offer_subsets(
    weights: Floats,
    present: Words,
    group: Ints,
    known: Floats,
    weight: float,
    min_cases: float,
    merging: Merging | None,
    offer: Record,
) -> None:
    """``present`` is sorted by code. Each grouping pays for the number of groupings of its size."""
    if merging is None:
        return
    n = _start_groups(weights, present, merging.groups, merging.owner)
    groups, owner, losses = merging.groups[:n], merging.owner[:n], merging.losses
    large = min_cases - SHORTFALL
    known_information, known_weight = information(known), total(known)
    unknown_term = x_log_x(weight) - x_log_x(weight - known_weight)
    best_score, step = -np.inf, 0
    while True:
        n_groups, n_large, remaining, branch_terms = _survey(groups, owner, large)
        if n_groups < 2 or (step == 0 and n_large == 0):
            return
        gain = (known_information - remaining) / weight
        split_info = (unknown_term - branch_terms) / weight
        penalty = merging.log_stirling[n, n_groups]
        score = (gain - penalty / weight) / split_info
        if score >= best_score and (step != 1 or n_large >= 2):
            best_score = score
            offer.gain, offer.split_info = gain - penalty / known_weight, split_info
            offer.width, offer.n_grouped = n_groups + (n < len(weights) - 1), n
            _number_groups(owner, present, group)
        if step == 0:
            _merge_look_alikes(groups, owner)
            for i in range(n):
                _update_losses(groups, owner, losses, i, i + 1)
        else:
            first, second = _best_pair(groups, owner, losses, gain, weight, large, n_large == 2)
            if n_groups == 2 or first == NONE:
                return
            _merge(groups, owner, first, second)
            _update_losses(groups, owner, losses, first, 0)
        step += 1


@subroutine
def _start_groups(weights: Floats, present: Words, groups: Floats, owner: Ints) -> int:
    """One group for each category that is present; the others move to the end of the list."""
    n = 0
    for i in range(len(present)):
        category = weights[row_of(present[i])]
        if total(category) > _PRESENT:
            present[n], present[i] = present[i], present[n]
            for k in range(len(category)):
                groups[n, k] = category[k]
            groups[n, _WEIGHT], groups[n, _INFORMATION] = total(category), information(category)
            owner[n] = n
            n += 1
    return n


@subroutine
def _survey(groups: Floats, owner: Ints, large: float) -> tuple[int, int, float, float]:
    n_groups = n_large = 0
    remaining = branch_terms = 0.0
    for i in range(len(owner)):
        if owner[i] == i:
            n_groups += 1
            n_large += groups[i, _WEIGHT] >= large
            remaining += groups[i, _INFORMATION]
            branch_terms += x_log_x(groups[i, _WEIGHT])
    return n_groups, n_large, remaining, branch_terms


@subroutine
def _number_groups(owner: Ints, present: Words, group: Ints) -> None:
    n_groups = 0
    for i in range(len(owner)):
        is_first = owner[i] == i
        group[row_of(present[i])] = n_groups if is_first else group[row_of(present[owner[i]])]
        n_groups += is_first


@subroutine
def _merge(groups: Floats, owner: Ints, first: int, second: int) -> None:
    for k in range(groups.shape[1] - 1):
        groups[first, k] += groups[second, k]
    groups[first, _INFORMATION] = information(groups[first][:_WEIGHT])
    for i in range(second, len(owner)):
        if owner[i] == second:
            owner[i] = first


@subroutine
def _merge_look_alikes(groups: Floats, owner: Ints) -> None:
    for i in range(len(owner)):
        for j in range(i + 1, len(owner)):
            if owner[i] != i or owner[j] != j:
                continue
            for k in range(groups.shape[1] - 2):
                difference = groups[i, k] / groups[i, _WEIGHT] - groups[j, k] / groups[j, _WEIGHT]
                if abs(difference) > _ALIKE:
                    break
            else:
                _merge(groups, owner, i, j)


@subroutine
def _update_losses(groups: Floats, owner: Ints, losses: Floats, i: int, start: int) -> None:
    """The information that merging group ``i`` with each other one would lose."""
    for j in range(start, len(owner)):
        if owner[i] == i and owner[j] == j and j != i:
            merged = x_log_x(groups[i, _WEIGHT] + groups[j, _WEIGHT])
            for k in range(groups.shape[1] - 2):
                merged -= x_log_x(groups[i, k] + groups[j, k])
            losses[min(i, j), max(i, j)] = (
                merged - groups[i, _INFORMATION] - groups[j, _INFORMATION]
            )


@subroutine
def _best_pair(
    groups: Floats,
    owner: Ints,
    losses: Floats,
    gain: float,
    weight: float,
    large: float,
    keeps_large_apart: bool,
) -> tuple[int, int]:
    first = second = NONE
    to_beat = 0.0
    for i in range(len(owner)):
        if owner[i] != i:
            continue
        for j in range(i + 1, len(owner)):
            if owner[j] != j or gain - losses[i, j] / weight <= to_beat:
                continue
            if not (keeps_large_apart and min(groups[i, _WEIGHT], groups[j, _WEIGHT]) >= large):
                first, second, to_beat = i, j, gain - losses[i, j] / weight + _BETTER
    return first, second
