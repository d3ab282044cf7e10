"""How much of a column's gain at a node is more than chance, where it has many categories.

Categories of a few rows each can be grouped to fit any labels, so such a column would win every
node. Splitting on all of them gains Σ |Σ w·r|² / W, summed over the categories and then over each
one's rows: w is a row's weight, W the category's, and r the row's class indicator less the node's
shares. A row's product with itself is there whatever the labels. The products of two rows have
mean 0 unless the column tells something, and only they count, less a margin for luck.
"""

import math

from numba import uint64

from fastcs.kernels.common.arrays import Floats, Longs
from fastcs.kernels.common.keys import label_of, rank_of, row_of
from fastcs.kernels.common.weights import total
from fastcs.kernels.jit.compiler import subroutine

MANY_CATEGORIES = 50  # up to this many, a column's gain is taken as it is
_MARGIN = 2.0  # standard deviations


@subroutine
def fill_squares(keys: Longs, weight: Floats, class_weights: Floats, squares: Floats) -> None:
    """Add each row's w² and w²|r|² to those of its category."""
    size, length = total(class_weights), _sum_of_powers(class_weights, 2)
    for i in range(len(keys)):
        key = keys[i]
        square = weight[row_of(key)] ** 2 if len(weight) else 1.0
        share = class_weights[uint64(label_of(key))] / size
        squares[uint64(rank_of(key)), 0] += square
        squares[uint64(rank_of(key)), 1] += square * (1 - 2 * share + length)


@subroutine
def real_share(listed: Longs, bins: Floats, class_weights: Floats, squares: Floats) -> float:
    """The share of the gain that counts, or 0. It clears the listed categories' ``squares``."""
    size = total(class_weights)
    gain = of_single_rows = n_pairs = 0.0
    for i in range(len(listed)):
        code = uint64(row_of(listed[i]))
        weight = total(bins[code])
        for k in range(len(class_weights)):
            gain += (bins[code, k] - weight * class_weights[k] / size) ** 2 / weight
        usual = squares[code, 0] / weight
        of_single_rows += squares[code, 1] / weight
        n_pairs += usual**2 * max(0.0, 1 - usual / weight)
        squares[code, 0] = squares[code, 1] = 0.0
    second, third = _sum_of_powers(class_weights, 2), _sum_of_powers(class_weights, 3)
    variance = 2 * n_pairs * max(0.0, second - 2 * third + second**2)
    real = gain - of_single_rows - _MARGIN * math.sqrt(variance)
    return real / gain if real > 1e-9 * size else 0.0


@subroutine
def _sum_of_powers(class_weights: Floats, power: int) -> float:
    size, result = total(class_weights), 0.0
    for k in range(len(class_weights)):
        result += (class_weights[k] / size) ** power
    return result
