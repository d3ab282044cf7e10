"""Tests on unsorted columns at one node: counting their categories, and the multiway offer.

A listed category is a word with its code in the place of the row, so that it sorts like one.
"""

from numba import uint32, uint64

from fastcs.kernels.common.arrays import Floats, Record, Records, Words
from fastcs.kernels.common.columns import Columns
from fastcs.kernels.common.entropy import known_information, total, x_log_x
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.words import ROW_SHIFT, label_of, row_of, sort_by_rank, with_rank
from fastcs.kernels.tree.workspace import SHORTFALL, Counts

_RESIDUE = 1e-11  # of a class's weight: what rounding can leave in a category without rows


@subroutine
def count_categories(
    words: Words, weight: Floats, columns: Columns, counts: Counts, offers: Records
) -> None:
    """Weigh the classes in every category but the usual ones, for all unsorted columns at once."""
    for i in range(len(words)):
        row, label = row_of(words[i]), label_of(words[i])
        row_weight = weight[row]
        for entry in range(columns.entry_start[row], columns.entry_start[row + 1]):
            cell = uint32(columns.entry_cell[uint64(entry)])
            counts.weights[cell, label] += row_weight
            if not counts.is_present[cell]:
                counts.is_present[cell] = True
                column = columns.cell_column[cell]
                first_cell, offer = columns.about[column].first_cell, offers[column]
                counts.present[first_cell + offer.n_present] = (cell - first_cell) << ROW_SHIFT
                offer.n_present += 1


@subroutine
def clear_counts(about: Records, counts: Counts, offers: Records) -> None:
    for i in range(len(about)):
        first_cell = about[i].first_cell
        for place in range(first_cell, first_cell + offers[i].n_present):
            cell = first_cell + row_of(counts.present[place])
            counts.is_present[cell] = False
            for k in range(counts.weights.shape[1]):
                counts.weights[cell, k] = 0.0
        offers[i].n_present = 0


@subroutine
def complete_counts(
    weights: Floats, present: Words, usual: int, class_weights: Floats, known: Floats, offer: Record
) -> int:
    """Give the usual category the weight that is left, and ``known`` all but the missing values'.

    ``weights`` and ``present`` are one column's parts of Counts. Returns the number of categories
    with rows; the missing values' entry is moved behind them.
    """
    has_rows = False
    for k in range(len(class_weights)):
        rest = class_weights[k]
        for i in range(offer.n_present):
            rest -= weights[row_of(present[i]), k]
        if rest > _RESIDUE * class_weights[k]:
            weights[usual, k], has_rows = rest, True
    if has_rows:
        present[offer.n_present] = usual << ROW_SHIFT
        offer.n_present += 1
    missing, last = len(weights) - 1, offer.n_present - 1
    for k in range(len(class_weights)):
        known[k] = class_weights[k] - weights[missing, k]
    for i in range(offer.n_present):
        if row_of(present[i]) == missing:
            present[i], present[last] = present[last], present[i]
            return last
    return last + 1


@subroutine
def offer_multiway(
    weights: Floats, present: Words, known: Floats, frame: Record, min_cases: float, offer: Record
) -> None:
    """One branch for each category."""
    n_large = 0
    for i in range(len(present)):
        n_large += total(weights[row_of(present[i])]) >= min_cases - SHORTFALL
    if n_large < 2:
        return
    branch_terms = class_terms = 0.0
    for i in range(len(present)):
        category = weights[row_of(present[i])]
        branch_terms += x_log_x(total(category))
        for k in range(len(category)):
            class_terms += x_log_x(category[k])
    offer.gain = (known_information(known, frame) - (branch_terms - class_terms)) / frame.weight
    missing_term = x_log_x(frame.weight - total(known))
    offer.split_info = (frame.weight_term - branch_terms - missing_term) / frame.weight


@subroutine
def sort_by_code(present: Words, spare: Words, tally: Words) -> None:
    for i in range(len(present)):
        present[i] = with_rank(present[i], row_of(present[i]))
    sort_by_rank(present, spare, tally)
