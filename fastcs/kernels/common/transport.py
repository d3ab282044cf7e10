"""The transportation problem, by successive shortest paths: rows are added one at a time.

A row gets a full decision by moving another on, and that one perhaps a third. Only decisions are
nodes. For each pair, a tournament among the first one's rows names the cheapest to move to the
second. Prices on the full decisions keep all such costs positive, as Dijkstra's search needs.
"""

from typing import TypeAlias

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints, Longs
from fastcs.kernels.common.interrupts import stop_if_abandoned
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import kernel, subroutine

# A sum in two floats, of which the second is the first's rounding error, and then what settles a
# tie: an earlier row's costs count a little more.
Amount: TypeAlias = tuple[float, float, float]

_NO_ROW = -1
_STEPS_PER_CALL = 10**7  # Ctrl-C is answered between calls


class Transport(Bundle):
    costs: Floats  # (rows, decisions) whole numbers
    room: Longs  # that each decision has left
    n_seats: Longs  # its room at first, or 0 if it cannot fill
    first_match: Longs  # where its tournaments start
    # (matches, decisions) Match i is between the winners of 2i and 2i + 1. The seats come last.
    winners: Ints
    placed: Ints  # each row's decision ...
    seat: Longs  # ... and its seat there
    prices: Floats  # (decisions, 3) of Amount
    distances: Floats  # likewise
    arrivals: Ints  # the row that comes to each decision on the shortest path
    order: Ints  # of the decisions; those that the search has visited come first


def transport(costs: Floats, room: list[int]) -> Ints:
    """The decision of each row of ``costs``, at the least total cost within ``room``."""
    n_rows, n_decisions = costs.shape
    most = np.array([min(count, n_rows) for count in room], np.int64)
    n_seats = most * (most < n_rows)
    work = Transport(
        costs,
        most,
        n_seats,
        2 * (n_seats.cumsum() - n_seats),
        np.full((2 * n_seats.sum(), n_decisions), _NO_ROW, np.int32),
        np.full(n_rows, _NO_ROW, np.int32),
        np.zeros(n_rows, np.int64),
        *np.zeros((2, n_decisions, 3)),
        *np.zeros((2, n_decisions), np.int32),
    )
    stride = 1 + _STEPS_PER_CALL // (10 * n_decisions**2)
    for start in range(0, n_rows, stride):
        stop_if_abandoned()
        _add_rows(work, start, min(start + stride, n_rows))
    return work.placed


@kernel(branchy=True, allocates=False)
def _add_rows(work: Transport, start: int, stop: int) -> None:
    for new in range(start, stop):
        node = _search(work, new)
        work.room[node] -= 1
        seat = work.n_seats[node] + work.room[node]
        while node != _NO_ROW:
            row = work.arrivals[node]
            left, vacated = work.placed[row], work.seat[row]
            work.placed[row], work.seat[row] = node, seat
            if work.n_seats[node]:
                _take_seat(work, node, seat, row)
            node, seat = left, vacated


@subroutine
def _search(work: Transport, new: int) -> int:
    """The decision with room that is cheapest to reach. Raises the prices of those on the way."""
    distances, prices, order = work.distances, work.prices, work.order
    for node in range(len(order)):
        _write(distances, node, _plus(_cost(work, new, node), _read(prices, node), 1.0))
        work.arrivals[node], order[node] = new, node
    for n_visited in range(1, len(order) + 1):
        node = _visit_nearest(distances, order, n_visited - 1)
        if work.room[node]:
            break
        here = _plus(_read(distances, node), _read(prices, node), -1.0)
        for other in order[n_visited : len(order) if work.n_seats[node] else 0]:
            row = work.winners[work.first_match[node] + 1, other]
            through = _plus(here, _move(work, row, node, other), 1.0)
            through = _plus(through, _read(prices, other), 1.0)
            if _is_less(through, _read(distances, other)):
                _write(distances, other, through)
                work.arrivals[other] = row
    for full in order[: n_visited - 1]:
        rise = _plus(_read(distances, node), _read(distances, full), -1.0)
        _write(prices, full, _plus(_read(prices, full), rise, 1.0))
    return node


@subroutine
def _visit_nearest(distances: Floats, order: Ints, n_visited: int) -> int:
    """The others keep their order, so that the first decision wins a tie."""
    nearest = n_visited
    for i in range(n_visited + 1, len(order)):
        if _is_less(_read(distances, order[i]), _read(distances, order[nearest])):
            nearest = i
    for i in range(nearest, n_visited, -1):
        order[i], order[i - 1] = order[i - 1], order[i]
    return order[n_visited]


@subroutine
def _take_seat(work: Transport, node: int, seat: int, row: int) -> None:
    winners = work.winners[work.first_match[node] :]
    for other in range(len(work.room)):
        match, winner, cost = seat, row, _move(work, row, node, other)
        while match and other != node and winners[match, other] != winner:
            winners[match, other] = winner
            rival = winners[match ^ 1, other]
            if rival != _NO_ROW:
                rivals_cost = _move(work, rival, node, other)
                if _is_less(rivals_cost, cost) or (rival < winner and rivals_cost == cost):
                    winner, cost = rival, rivals_cost
            match //= 2


@subroutine(forceinline=True)
def _cost(work: Transport, row: int, node: int) -> Amount:
    return work.costs[row, node], 0.0, -row * work.costs[row, node]


@subroutine(forceinline=True)
def _move(work: Transport, row: int, node: int, other: int) -> Amount:
    high, low, _ = _plus(_cost(work, row, other), _cost(work, row, node), -1.0)
    return high, low, -row * high


@subroutine(forceinline=True)
def _plus(a: Amount, b: Amount, sign: float) -> Amount:
    """Knuth's two-sum finds what a sum has lost to rounding."""
    total = a[0] + sign * b[0]
    part = total - a[0]
    error = (a[0] - (total - part)) + (sign * b[0] - part) + a[1] + sign * b[1]
    high = total + error
    return high, error - (high - total), a[2] + sign * b[2]


@subroutine(forceinline=True)
def _is_less(a: Amount, b: Amount) -> bool:
    return a[0] < b[0] if a[0] != b[0] else a[1] < b[1] if a[1] != b[1] else a[2] < b[2]


@subroutine(forceinline=True)
def _read(amounts: Floats, i: int) -> Amount:
    return amounts[i, 0], amounts[i, 1], amounts[i, 2]


@subroutine(forceinline=True)
def _write(amounts: Floats, i: int, amount: Amount) -> None:
    amounts[i, 0], amounts[i, 1], amounts[i, 2] = amount
