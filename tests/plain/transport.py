"""The transportation problem in Python's whole numbers, which are exact at any size."""

from heapq import heappop, heappush
from math import frexp

import numpy as np

from fastcs.core.decisions import ROUNDING


def plain_transport(costs, room):
    exact, nodes = _exact_costs(costs), range(len(room))
    prices, room, placed = [0] * len(room), list(room), [-1] * len(exact)
    can_fill = [most < len(exact) for most in room]
    moves = [[[] for _ in nodes] for _ in nodes]
    for new, row_costs in enumerate(exact):
        distance = [cost + price for cost, price in zip(row_costs, prices, strict=True)]
        arrival, unvisited, visited = [new] * len(room), list(nodes), []
        while not room[node := min(unvisited, key=distance.__getitem__)]:
            unvisited.remove(node)
            visited.append(node)
            for other in unvisited:
                heap = moves[node][other]
                while heap and placed[heap[0][1]] != node:
                    heappop(heap)
                if heap:
                    through = distance[node] - prices[node] + heap[0][0] + prices[other]
                    if through < distance[other]:
                        distance[other], arrival[other] = through, heap[0][1]
        for full in visited:
            prices[full] += distance[node] - distance[full]
        room[node] -= 1
        while node >= 0:
            row = arrival[node]
            if can_fill[node]:
                for other in nodes:
                    if other != node:
                        heappush(moves[node][other], (exact[row][other] - exact[row][node], row))
            placed[row], node = node, placed[row]
    return np.array(placed, np.int32)


def _exact_costs(costs):
    """Rows × decisions as whole numbers, so that no sum rounds.

    An earlier row's costs count a little more: too little to matter but on a tie.
    """
    sizes = np.abs(costs[costs != 0])
    small = max(np.quantile(sizes, 0.01), 1e-200) if sizes.size else 1.0
    unit = 2.0 ** frexp(ROUNDING * small)[1]
    with np.errstate(over="ignore"):
        whole = np.rint(costs / unit).clip(-1e300, 1e300)
    first = 4 * (costs.shape[1] + 1) ** 2 * int(np.abs(whole).max(initial=1))
    return [
        [int(cost) * (first - row) for cost in cells] for row, cells in enumerate(whole.T.tolist())
    ]
