"""The best of a column's candidate splits, scored side by side in float32."""

import numpy as np
from numba import float32, int32, int64, uint64

from fastcs.kernels.boost.gradients import gradient_of, hessian_of
from fastcs.kernels.boost.workspace import LANES, Workspace
from fastcs.kernels.common.arrays import Record
from fastcs.kernels.jit.compiler import subroutine

ROUNDING = 1e-6  # a gain below this share of the node's own is float32's error


@subroutine(fastmath={"nnan", "ninf", "nsz"})  # rounding must not vary: it decides ties
def best_candidate(
    work: Workspace,
    node: Record,
    count: int,
    least: int,
    own_gain: float,
    direction: int,
    is_penalised: bool,
) -> int:
    """The best in ``work.search``, if it beats the node's split so far, whose gain and sums it
    then replaces; else -1. A side needs Hessians of ``least``."""
    search, state = work.search, work.state[0]
    gradients, hessians, gains = search.gradients, search.hessians, search.gains
    for i in range(LANES):
        hessians[uint64(count + i)] = 0
    gradient_unit, hessian_unit = float32(state.gradient_unit), float32(state.hessian_unit)
    all_gradients, all_hessians = int32(gradient_of(node.sums)), int32(hessian_of(node.sums))
    l2, low, high = float32(work.settings[0].l2), float32(node.low), float32(node.high)
    fewest, most = int32(least), int32(all_hessians - least)
    sign, baseline, price = float32(direction), float32(own_gain), float32(is_penalised)
    best = int32(0)  # floats above 0 sort as their bits do, and a maximum of integers vectorises
    for i in range(-(-count // LANES) * LANES):
        first_gradient = float32(gradients[i]) * gradient_unit
        second_gradient = float32(int32(all_gradients - gradients[i])) * gradient_unit
        first_curvature = float32(max(hessians[i], int32(1))) * hessian_unit + l2
        second_curvature = (
            float32(max(int32(all_hessians - hessians[i]), int32(1))) * hessian_unit + l2
        )
        first = min(max(-first_gradient / first_curvature, low), high)
        second = min(max(-second_gradient / second_curvature, low), high)
        gain = -first * (first_gradient + first_gradient + first_curvature * first)
        gain -= second * (second_gradient + second_gradient + second_curvature * second)
        gain -= baseline + price * search.penalties[i]
        is_allowed = (fewest <= hessians[i]) & (hessians[i] <= most)
        gain = gain if is_allowed & (sign * (second - first) >= float32(0)) else float32(0)
        gains[i] = gain
        best = max(best, np.float32(gain).view(np.int32))
    gain = np.int32(best).view(np.float32)
    if gain <= node.gain:
        return -1
    for i in range(count):
        if gains[i] == gain:
            node.gain, node.first_sums = gain, (int64(gradients[i]) << 32) | hessians[i]
            return i
    return -1


@subroutine
def place_missing(node: Record, sums: int, side: int) -> None:
    node.has_missing = sums != 0
    node.missing_side = side if sums else 2 * hessian_of(node.first_sums) < hessian_of(node.sums)
