"""From probabilities and costs to the decisions of least total expected cost, within limits.

This is the one rule for deciding. Only a learner that follows a published method has its own.
"""

from collections.abc import Mapping
from math import floor, frexp, inf
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import regrets
from fastcs.core.errors import InputError, check_number, listing, plain
from fastcs.core.labels import Labels, codes_by_name
from fastcs.core.wording import for_caller
from fastcs.kernels.common.arrays import Floats, Ints

Capacity: TypeAlias = Mapping[Any, float] | None
Limits: TypeAlias = dict[int, int]  # the most rows, by a decision's code

ROUNDING = 1e-12  # expected costs that differ by this share of their size are equal
_FEW_DECISIONS = 8


class Rationing(NamedTuple):
    """How scarce decisions are handed out: within ``limits`` on all the rows together or, given
    ``prices``, row by row, with each decision's price added to its cost."""

    limits: Limits
    prices: Floats | None = None

    def decide(self, expected: Floats) -> Ints:
        if self.prices is None:
            return allocate(expected, self.limits)
        return allocate(expected + self.prices, {})


UNLIMITED = Rationing({})


def capacity_limits(
    capacity: Capacity, decisions: Labels, n_rows: int, *, allows_none: bool = False
) -> Limits:
    """A user's ``capacity``, checked. A share of the rows is rounded down, but not to no row at
    all unless it ``allows_none``."""
    if capacity is None:
        return {}
    if not isinstance(capacity, Mapping):
        raise InputError(
            f"capacity must be a dict such as {{{plain(decisions[-1])!r}: 200}}, not {capacity!r}."
        )
    code_of, limits = codes_by_name(decisions), {}
    for name, most in capacity.items():
        if name not in code_of:
            known = listing(decisions, 30)
            raise InputError(f"capacity names {plain(name)!r}, but the decisions are {known}.")
        check_number(f"The capacity of {plain(name)!r}", most, 0)
        if most > 1 and most != floor(most):
            raise InputError(
                f"The capacity of {plain(name)!r} is {most}. Give a whole number of rows, or a "
                "share of at most 1.0."
            )
        is_share = most <= 1 and isinstance(plain(most), float)
        limits[code_of[name]] = floor(most * n_rows * (1 + ROUNDING) if is_share else most)
        if most and n_rows and not (limits[code_of[name]] or allows_none):
            raise InputError(
                f"The capacity of {plain(name)!r} is a share of {most:g}, which of {n_rows:,} "
                f"{'row' if n_rows == 1 else 'rows'} is none. Decide more rows at once, or give a "
                "whole number of rows. "
                + for_caller(
                    python="Policy.with_cutoffs lets single rows keep to a share.",
                    command="A model from fastcs fit --capacity decides single rows too.",
                )
            )
    if len(limits) == len(decisions) and sum(limits.values()) < n_rows and not allows_none:
        raise InputError(
            f"capacity leaves room for {sum(limits.values()):,} of {n_rows:,} rows. Raise a limit, "
            "or leave one decision without."
        )
    return limits


def cheapest_decision(probabilities: Floats, costs: CostTable) -> Ints:
    """For each row, the code of the decision with the least expected cost; the first on a tie."""
    if costs.is_plain:  # as regrets, so that gains on the diagonal cannot hide a tie
        return _cheapest(regrets(costs.numbers).T @ probabilities.T)
    return _cheapest(costs.expected(probabilities).T)


def constant_choices(costs: CostTable, limits: Limits, n_rows: int) -> list[int]:
    """The codes of the decisions that all rows may get; if none may, those of the classes."""
    codes = range(costs.numbers.shape[1])
    allowed = [code for code in codes if limits.get(code, n_rows) >= n_rows]
    return allowed or list(range(len(costs.classes)))


def best_constant(
    costs: CostTable, true: Ints, weights: Floats | None = None, limits: Limits | None = None
) -> tuple[int, float]:
    """The cheapest decision to give to every row, actions included, and its cost per row."""
    per_row = costs.constant_costs(true, weights)
    code = min(constant_choices(costs, limits or {}, len(true)), key=per_row.__getitem__)
    return code, float(per_row[code])


def allocate(expected: Floats, limits: Limits) -> Ints:
    """Each row's decision. Ties go to the first decision, and a scarce one to the earlier row."""
    costs = expected.T
    decisions = _cheapest(costs)
    binding: Limits = {}
    # The best under some of the limits is the best under all, once it keeps the others too.
    while broken := {d: most for d, most in limits.items() if np.sum(decisions == d) > most}:
        binding = limits if len(binding) > 1 else binding | broken  # so at most three attempts
        if len(binding) == 1:
            _meet_one_limit(costs, decisions, *next(iter(binding.items())))
        else:
            decisions = _meet_limits(costs, binding)
    return decisions


def _cheapest(costs: Floats) -> Ints:
    """``costs`` is decisions × rows, here and below."""
    bound = costs.min(axis=0)
    bound += ROUNDING * np.abs(bound)
    if len(costs) > _FEW_DECISIONS:
        return (costs <= bound).argmax(axis=0).astype(np.int32)
    decisions, is_open = np.zeros(len(bound), np.int32), np.ones(len(bound), bool)
    for of_decision in costs[:-1]:  # several times as fast as argmin over a short axis
        is_open &= of_decision > bound
        decisions += is_open
    return decisions


def _meet_one_limit(costs: Floats, decisions: Ints, limited: int, most: int) -> None:
    """Of the rows that want it, those keep it that gain most over their next best choice."""
    rows = np.flatnonzero(decisions == limited)
    others = costs.take(rows, axis=1)
    wanted = others[limited].copy()
    others[limited] = inf
    gains = others.min(axis=0) - wanted
    replaced = _cheapest(others)
    replaced[_largest(gains, most, wanted)] = limited
    decisions[rows] = replaced


def _largest(gains: Floats, count: int, costs: Floats) -> Ints:
    """The positions of the ``count`` largest, and the earliest among those that tie for last."""
    if not 0 < count < len(gains):
        return np.arange(min(count, len(gains)), dtype=np.int32)
    last = np.partition(gains, -count)[-count]
    margin = ROUNDING * (abs(last) + abs(costs[(gains == last).argmax()]))
    near = np.flatnonzero(gains >= last - margin).astype(np.int32)
    is_above = gains[near] > last + margin
    return np.concatenate([near[is_above], near[~is_above]])[:count]


def _meet_limits(costs: Floats, limits: Limits) -> Ints:
    n_rows, limited = costs.shape[1], np.array(sorted(limits))
    room = [limits[code] for code in limited.tolist()]
    free = np.delete(np.arange(len(costs)), limited)
    if not len(free):
        return _transport(costs - costs.min(axis=0), room)
    decisions = free[_cheapest(costs[free])].astype(np.int32)
    gains = costs[decisions, np.arange(n_rows)] - costs[limited]
    # Were a row outside a decision's best sum(room) to get it, one of those could take its place.
    is_candidate = np.zeros(n_rows, bool)
    for gain, code in zip(gains, limited, strict=True):
        best = _largest(gain, sum(room), costs[code])
        is_candidate[best[gain[best] > 0]] = True
    rows = np.flatnonzero(is_candidate)
    # Each row's best free decision comes first, as one more column with room for all.
    chosen = _transport(np.vstack([np.zeros(len(rows)), -gains[:, rows]]), [len(rows), *room])
    decisions[rows[chosen > 0]] = limited[chosen[chosen > 0] - 1]
    return decisions


def _transport(costs: Floats, room: list[int]) -> Ints:
    """Costs become whole numbers, so that those which differ by rounding alone are a tie."""
    from fastcs.kernels.common.transport import transport  # Numba is slow to import

    sizes = np.abs(costs[costs != 0])
    small = max(np.quantile(sizes, 0.01), 1e-200) if sizes.size else 1.0
    with np.errstate(over="ignore"):
        whole = np.rint(costs.T / 2.0 ** frexp(ROUNDING * small)[1]).clip(-1e280, 1e280)
    return transport(np.ascontiguousarray(whole), room)
