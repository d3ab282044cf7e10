"""The class weights of a stretch of rows, and of each branch of a test."""

from fastcs.kernels.common.arrays import Floats, Record, Words
from fastcs.kernels.common.entropy import total
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.words import label_of, look_ahead, row_of
from fastcs.kernels.tree.workspace import ALL_HELD, NONE, NONE_HELD, Rows, Workspace


@subroutine
def heaviest(class_weights: Floats) -> int:
    """The first class of the greatest weight, whatever rounding did to a tie."""
    best = 0
    for k in range(1, len(class_weights)):
        if class_weights[k] > class_weights[best] * (1 + 1e-12):
            best = k
    return best


@subroutine(hot=True)
def weigh_classes(words: Words, weight: Floats, class_weights: Floats) -> None:
    """``weight`` is by row, or empty where all rows weigh 1."""
    if len(class_weights) == 2 and len(weight) == 0:
        ones = 0
        for i in range(len(words)):
            ones += words[i] & 1
        class_weights[0], class_weights[1] = len(words) - ones, ones
        return
    if len(class_weights) == 2:  # sums in registers
        first = second = 0.0
        for i in range(len(words)):
            look_ahead(weight, words, i)
            row_weight, label = weight[row_of(words[i])], words[i] & 1
            first += row_weight * (1 - label)
            second += row_weight * label
        class_weights[0], class_weights[1] = first, second
        return
    clear_weights(class_weights)
    for i in range(len(words)):
        class_weights[label_of(words[i])] += weight[row_of(words[i])] if len(weight) else 1.0


@subroutine
def weigh_rows(words: Words, is_uniform: bool, rows: Rows, class_weights: Floats) -> None:
    """Rows that weigh what their class does are only counted."""
    weigh_classes(words, rows.weight[: 0 if is_uniform else len(rows.weight)], class_weights)
    if is_uniform:
        for k in range(len(class_weights)):
            class_weights[k] *= rows.class_weight[k]


@subroutine
def weigh_branches(work: Workspace, index: int) -> None:
    """Weigh the branches that were just pushed, and share out the rows that miss the tested value.

    A branch's share is its part of the known rows' cost-free weight.
    """
    frames, rows, end = work.stack.frames, work.rows, work.state[0].n_frames
    frame = frames[index]
    held = work.draft.class_weights if frame.held == ALL_HELD else work.draft.complete_weights
    for place in range(index + 1, end):
        branch, class_weights = frames[place], work.stack.class_weights[place]
        weigh_rows(rows_of(branch, rows), frame.is_uniform, rows, class_weights)
        if frame.held != NONE_HELD and branch.node != NONE:
            add_weights(class_weights, held[branch.node], 1.0)
        branch.weight = total(class_weights)
    frame.missing_excess = 0.0
    if frame.n_missing == 0:
        return
    missing, known = work.scan.classes[0], 0.0
    weigh_rows(rows_of(frame, rows)[-frame.n_missing :], frame.is_uniform, rows, missing)
    frame.missing_excess = total(missing) - _cost_free(missing, rows.cost_factor)
    for place in range(index + 1, end):
        frames[place].share = _cost_free(work.stack.class_weights[place], rows.cost_factor)
        known += frames[place].share
    for place in range(index + 1, end):
        branch, class_weights = frames[place], work.stack.class_weights[place]
        branch.share /= known
        add_weights(class_weights, missing, branch.share)
        branch.weight = total(class_weights)


@subroutine(allocates=True)
def rows_of(frame: Record, rows: Rows) -> Words:
    return rows.list[frame.start : frame.start + frame.count]


@subroutine
def add_weights(target: Floats, class_weights: Floats, share: float) -> None:
    for k in range(len(target)):
        target[k] += share * class_weights[k]


@subroutine
def copy_weights(source: Floats, target: Floats) -> None:
    for k in range(len(target)):
        target[k] = source[k]


@subroutine
def clear_weights(target: Floats) -> None:
    for k in range(len(target)):
        target[k] = 0.0


@subroutine
def _cost_free(class_weights: Floats, cost_factor: Floats) -> float:
    result = 0.0
    for k in range(len(class_weights)):
        result += class_weights[k] / cost_factor[k]
    return result
