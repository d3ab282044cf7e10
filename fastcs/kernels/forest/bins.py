"""A node's class weights by rank in one column, and the list of the ranks that have any.

A listed bin is a key with its rank in the place of the row too.
"""

from numba import int64, uint64

from fastcs.kernels.common.arrays import Bytes, Floats, Ints, Longs
from fastcs.kernels.common.keys import label_of, pack, rank_of, row_of
from fastcs.kernels.common.weights import total
from fastcs.kernels.jit.bits import leading_zeros
from fastcs.kernels.jit.compiler import subroutine


@subroutine
def fill_bins(keys: Longs, ranks: Bytes | None, weight: Floats, n_bins: int, bins: Floats) -> None:
    """Without ``ranks`` by row, the keys hold them.

    Many rows are dealt to four sets of bins, so that a run of one value is no queue of sums.
    """
    is_dealt = 16 * n_bins * bins.shape[1] <= len(keys) and 4 * n_bins <= len(bins)
    stride, n_fours = n_bins if is_dealt else 0, len(keys) >> 2
    for four in range(n_fours):
        for hand in range(4):
            _add_row(keys[uint64(4 * four + hand)], ranks, weight, hand * stride, bins)
    for hand in range(len(keys) & 3):
        _add_row(keys[uint64(4 * n_fours + hand)], ranks, weight, hand * stride, bins)
    for place in range(4 * stride - 1, stride - 1, -1):
        for k in range(bins.shape[1]):
            bins[uint64(place - stride), k] += bins[uint64(place), k]
            bins[uint64(place), k] = 0.0


@subroutine(forceinline=True)
def _add_row(key: int, ranks: Bytes | None, weight: Floats, first: int, bins: Floats) -> None:
    rank = rank_of(key) if ranks is None else int64(ranks[row_of(key)])
    bins[uint64(first + rank), label_of(key)] += weight[row_of(key)] if len(weight) else 1.0


@subroutine
def count_two_classes(rows: Longs, ranks: Bytes, n_bins: int, counts: Ints, bins: Floats) -> None:
    """``fill_bins`` for rows that all weigh 1, in half the steps. It leaves ``counts`` at 0."""
    n_fours = len(rows) >> 2
    for four in range(n_fours):
        for hand in range(4):
            key = rows[uint64(4 * four + hand)]
            counts[uint64(8 * ranks[row_of(key)] + (key & 1) + 2 * hand)] += 1
    for i in range(4 * n_fours, len(rows)):
        key = rows[uint64(i)]
        counts[uint64(8 * ranks[row_of(key)] + (key & 1))] += 1
    for rank in range(n_bins):
        rank_counts = counts[8 * rank : 8 * rank + 8]
        bins[rank, 0] = rank_counts[0] + rank_counts[2] + rank_counts[4] + rank_counts[6]
        bins[rank, 1] = rank_counts[1] + rank_counts[3] + rank_counts[5] + rank_counts[7]
    for cell in range(8 * n_bins):
        counts[cell] = 0


@subroutine
def list_filled_bins(bins: Floats, listed: Longs) -> int:
    n_listed = 0
    for rank in range(len(bins)):
        listed[uint64(n_listed)] = pack(rank, rank, 0)
        n_listed += (bins[rank, 0] + bins[rank, 1] if bins.shape[1] == 2 else total(bins[rank])) > 0
    return n_listed


@subroutine
def bin_few_rows(
    rows: Longs, ranks: Bytes, weight: Floats, bins: Floats, seen: Longs, listed: Longs
) -> int:
    """Fill and list the bins with no walk over the empty ones. ``seen`` has 32 ranks to a word."""
    for i in range(len(rows)):
        rank = int64(ranks[row_of(rows[i])])
        seen[rank >> 5] |= 1 << (rank & 31)
        _add_row(rows[i], ranks, weight, 0, bins)
    n_listed = 0
    for word in range(len(seen)):
        bits, seen[word] = seen[word], 0
        while bits:
            rank = 32 * word + 63 - leading_zeros(bits & -bits)
            listed[uint64(n_listed)] = pack(rank, rank, 0)
            n_listed += 1
            bits &= bits - 1
    return n_listed


@subroutine
def list_distinct_ranks(keys: Longs) -> int:
    """In the place of keys that are sorted."""
    n_listed, previous = 0, -1
    for i in range(len(keys)):
        rank = rank_of(keys[i])
        keys[uint64(n_listed)] = pack(rank, rank, 0)
        n_listed += rank != previous
        previous = rank
    return n_listed


@subroutine
def clear_bins(listed: Longs, bins: Floats) -> None:
    for i in range(len(listed)):
        weights = bins[row_of(listed[i])]
        if len(weights) == 2:  # with no call of memset
            weights[0] = weights[1] = 0.0
        else:
            for k in range(len(weights)):
                weights[k] = 0.0
