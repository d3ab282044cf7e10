"""Packed words, and the ways to reorder them.

A word holds one row's place in a column, so a scan reads memory in order and compares no floats:

    | rank of the value: 26 bits | row: 26 bits | class: 10 bits |

Indices are cast to unsigned in the hot loops, which spares Numba's test for a negative index.
"""

from typing import Any

from numba import int64, uint64
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from fastcs.kernels.common.arrays import Bytes, Ints, Words
from fastcs.kernels.jit.addresses import AHEAD, CACHED_BYTES, prefetch
from fastcs.kernels.jit.compiler import subroutine

ROW_SHIFT = 10
RANK_SHIFT = 36
MISSING = (1 << 26) - 1  # the rank or code of a missing value: it sorts last
RADIX = 256
_FEW_WORDS = 40  # up to here an insertion sort beats the radix sort


@subroutine
def rank_of(word: int) -> int:
    return word >> RANK_SHIFT


@subroutine
def row_of(word: int) -> int:
    return (word >> ROW_SHIFT) & MISSING


@subroutine
def label_of(word: int) -> int:
    return word & ((1 << ROW_SHIFT) - 1)


@subroutine
def with_rank(word: int, rank: int) -> int:
    return (rank << RANK_SHIFT) | (word & ((1 << RANK_SHIFT) - 1))


@subroutine(forceinline=True)
def look_ahead(by_row: NDArray[Any], words: Words, i: int) -> None:
    """In a loop that is at ``words[i]``: start to load a later word's entry, if it is far away."""
    if by_row.itemsize * len(by_row) > CACHED_BYTES:
        prefetch(by_row, row_of(words[uint64(min(i + AHEAD, len(words) - 1))]))


@subroutine(hot=True)
def copy_words(source: Words, target: Words) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@subroutine
def move_to_end(words: Words, count: int) -> None:
    """Put the first ``count`` words behind the others. Neither part keeps its order."""
    n_swaps = min(count, len(words) - count)
    behind = words[len(words) - n_swaps :]
    for i in range(n_swaps):
        words[i], behind[i] = behind[i], words[i]


@subroutine
def look_up_ranks(words: Words, codes: Ints) -> None:
    """A loop of its own: a partition's stores, to places known late, would hold up these loads."""
    for i in range(len(words)):
        look_ahead(codes, words, i)
        words[i] = with_rank(words[i], int64(codes[row_of(words[i])]))


@subroutine(hot=True)
def partition_by_rank(words: Words, cut: int, spare: Words) -> int:
    """Put the words of rank ``cut`` or less first, each part in order. Returns their number."""
    n_second, least_second = 0, (cut + 1) << RANK_SHIFT
    for i in range(len(words)):
        # Both parts get the word and one keeps it: there is no branch to mispredict.
        word = words[uint64(i - n_second)] = spare[uint64(n_second)] = words[i]
        n_second += word >= least_second
    copy_words(spare, words[len(words) - n_second :])
    return len(words) - n_second


@subroutine
def partition_by_branch(words: Words, branch: Bytes, starts: Words, spare: Words) -> None:
    """Move each row to the start of its branch, keeping their order. Uses up ``starts``."""
    for i in range(len(words)):
        own = branch[row_of(words[i])]
        spare[uint64(starts[own])] = words[i]
        starts[own] += 1
    copy_words(spare, words)


@subroutine(hot=True)
def partition_by_mark(words: Words, marks: Words, spare: Words) -> int:
    """Put the rows marked 0 before those marked 1, each in order. Returns how many are first."""
    n_second = 0
    for i in range(len(words)):
        word = words[i]
        words[uint64(i - n_second)] = spare[uint64(n_second)] = word
        n_second += mark_of(word, marks)
    copy_words(spare, words[len(words) - n_second :])
    return len(words) - n_second


@subroutine
def keep_marked(source: Words, marks: Words, target: Words) -> None:
    """Fill ``target`` with the rows of ``source`` that are marked 1. The two may start together."""
    i = n_kept = 0
    while n_kept < len(target):
        word = source[uint64(i)]
        target[uint64(n_kept)] = word
        n_kept += mark_of(word, marks)
        i += 1


@subroutine
def mark_rows(words: Words, marks: Words, mark: int) -> None:
    for i in range(len(words)):
        row = row_of(words[i])
        marks[row >> 6] = (marks[row >> 6] & ~(1 << (row & 63))) | (mark << (row & 63))


@subroutine
def mark_of(word: int, marks: Words) -> int:
    row = row_of(word)
    return (marks[row >> 6] >> (row & 63)) & 1


@subroutine
def sort_by_rank(words: Words, spare: Words, tally: Words) -> None:
    """A stable sort in linear time. ``tally`` has RADIX cells."""
    if len(words) <= _FEW_WORDS:
        for i in range(1, len(words)):
            word, j = words[i], i
            while j > 0 and rank_of(words[uint64(j - 1)]) > rank_of(word):
                words[uint64(j)] = words[uint64(j - 1)]
                j -= 1
            words[uint64(j)] = word
        return
    any_bits = 0
    for i in range(len(words)):
        any_bits |= words[i]
    radix_sort(words, RANK_SHIFT, bit_length(rank_of(any_bits)), spare, tally)


@subroutine
def bit_length(number: int) -> int:
    return 64 - leading_zeros(number)


@subroutine
def radix_sort(words: Words, shift: int, n_bits: int, spare: Words, tally: Words) -> None:
    """A stable sort by ``n_bits`` from bit ``shift`` on, in digits that ``tally`` has room for."""
    widest = bit_length(len(tally)) - 1
    n_passes = (n_bits + widest - 1) // widest
    digit_bits = (n_bits + n_passes - 1) // max(n_passes, 1)
    source, target = words, spare[: len(words)]
    for done in range(n_passes):
        _sort_by_digit(source, target, shift + done * digit_bits, tally[: 1 << digit_bits])
        source, target = target, source
    if n_passes % 2:
        copy_words(source, words)


@subroutine
def _sort_by_digit(source: Words, target: Words, shift: int, tally: Words) -> None:
    mask = len(tally) - 1
    for digit in range(len(tally)):
        tally[digit] = 0
    for i in range(len(source)):
        tally[uint64((source[i] >> shift) & mask)] += 1
    start = 0
    for digit in range(len(tally)):
        tally[digit], start = start, start + tally[digit]
    for i in range(len(source)):
        place = uint64((source[i] >> shift) & mask)
        target[uint64(tally[place])] = source[i]
        tally[place] += 1


@subroutine
def sort_rows(rows: Words, ranks: Ints, target: Words, spare: Words, tally: Words) -> None:
    """Fill ``target`` with the words of ``rows`` in one column, in order."""
    n_known, end = 0, len(rows)
    for i in range(len(rows)):
        rank = int64(ranks[row_of(rows[i])])
        # Missing values are set apart, since their rank would cost the sort extra passes.
        target[uint64(n_known)] = target[uint64(end - 1)] = with_rank(rows[i], rank)
        n_known += rank != MISSING
        end -= rank == MISSING
    sort_by_rank(target[:n_known], spare, tally)
