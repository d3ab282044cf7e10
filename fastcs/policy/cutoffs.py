"""A capacity as a price on each limited decision, with which every row can be decided alone.

The prices are the dual solution of the transportation problem. Any within a range give the same
decisions on the rows that set them. The middle is taken, so that no row lies on a cut-off.
"""

from typing import Any, NamedTuple

import numpy as np

from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import Capacity, Limits, Rationing, allocate
from fastcs.kernels.common.arrays import Floats, Ints

_TIE = 1e-9  # gains that differ by this share of the costs may differ by rounding alone
_MOST_ROUNDS = 100


class Cutoffs(NamedTuple):
    prices: Floats  # by decision
    shares: dict[Any, float]  # the capacity, as shares of the rows that set the prices
    always_apply: bool  # or only in SQL, and to rows that are too few for a share of them
    costs: CostTable
    capacity: Capacity

    def suit(self, costs: CostTable, capacity: Capacity) -> bool:
        return capacity == self.capacity and costs.equals(self.costs)


def cutoff_prices(expected: Floats, limits: Limits) -> Floats:
    """For each decision, what to add to its cost. Infinity stands for a capacity of no rows."""
    prices = np.zeros(expected.shape[1])
    prices[[code for code, most in limits.items() if not most]] = np.inf
    decided = allocate(expected, limits)
    counts = np.bincount(decided, minlength=len(prices))
    if full := [code for code, most in limits.items() if 0 < most == counts[code] < len(decided)]:
        prices[full] = _middle_prices(expected + prices, decided, full)
    # Rows that tie cannot be parted, so they all go without.
    for _ in range(_MOST_ROUNDS):
        raises = {code: _raise(expected + prices, code, most) for code, most in limits.items()}
        if not any(raises.values()):
            break
        prices[list(raises)] += list(raises.values())
    return prices


def count_decided(expected: Floats, rationing: Rationing) -> Ints:
    return np.bincount(rationing.decide(expected), minlength=expected.shape[1]).astype(np.int32)


def _middle_prices(expected: Floats, decided: Ints, full: list[int]) -> Floats:
    """No row may gain by a change: price[a] - price[b] ≤ the least that moving from a to b costs.

    Each column of the shortest paths over these bounds is a solution, and their mean lies inside.
    The decisions with room to spare have the price 0, and share the last node.
    """
    costs, node_of = expected[:, full], np.full(expected.shape[1], len(full))
    node_of[full] = range(len(full))
    spare = np.delete(expected, full, axis=1).min(axis=1, initial=np.inf)
    if has_spare := bool(np.isfinite(spare).all()):
        costs = np.column_stack([costs, spare])
    nodes, bounds = node_of[decided], np.full((costs.shape[1],) * 2, np.inf)
    np.minimum.at(bounds, nodes, costs - costs[np.arange(len(costs)), nodes, None])
    if has_spare:
        bounds[-1] = np.minimum(bounds[-1], 0)  # no price is negative
    for via in range(len(bounds)):
        bounds = np.minimum(bounds, bounds[:, [via]] + bounds[via])
    prices = bounds.mean(axis=1)
    return (prices - (prices[-1] if has_spare else prices.min()))[: len(full)].clip(min=0)


def _raise(priced: Floats, code: int, most: int) -> float:
    """By how much a price must rise until at most so many rows want the decision or tie for it."""
    if not 0 < most < len(priced):
        return 0.0
    others = np.delete(priced, code, axis=1).min(axis=1)
    gains = others - priced[:, code]
    first_out = np.argpartition(-gains, most)[most]
    margin = _TIE * (max(abs(others[first_out]), abs(priced[first_out, code])) or 1.0)
    if gains[first_out] < -margin:
        return 0.0
    higher = gains[gains > gains[first_out] + 4 * margin]
    last_in = higher.min() if len(higher) else gains[first_out] + 1_000 * margin
    return float(gains[first_out] + last_in) / 2
