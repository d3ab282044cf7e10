"""Growing one node: its sorted words, its test, and handing the words on to its branches."""

from fastcs.kernels.common.arrays import Floats, Record, Records
from fastcs.kernels.common.columns import has_words
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.choice import choose_test
from fastcs.kernels.tree.weighing import copy_weights, heaviest, rows_of
from fastcs.kernels.tree.words import (
    RADIX,
    keep_marked,
    mark_rows,
    move_to_end,
    partition_by_branch,
    partition_by_mark,
    row_of,
    sort_rows,
)
from fastcs.kernels.tree.workspace import NONE, SHORTFALL, Draft, Workspace

# Where a frame's sorted words come from.
IN_PLACE, FILTER, SORT = range(3)


@subroutine
def refresh(draft: Draft, frame: Record, class_weights: Floats) -> Record:
    """The frame's node, with the weights and label of the rows that it now holds."""
    node = draft.nodes[frame.node]
    node.weight, node.label = frame.weight, heaviest(class_weights)
    copy_weights(class_weights, draft.class_weights[frame.node])
    return node


@subroutine
def find_test(work: Workspace, frame: Record, class_weights: Floats, node: Record) -> bool:
    """Give the node a test, unless it is to stay a leaf."""
    state = work.state[0]
    if class_weights[node.label] >= 0.999 * frame.weight:
        return False
    if frame.weight < 2 * state.min_cases - SHORTFALL:
        return False
    _fetch_words(work, frame)
    node.empty_label = node.label
    return choose_test(work, frame, class_weights, node)


@subroutine
def _fetch_words(work: Workspace, frame: Record) -> None:
    if frame.words_from == IN_PLACE:
        return
    rows, about, parent = work.rows, work.columns.about, work.stack.frames[frame.parent]
    own_rows = rows_of(frame, rows)
    if frame.words_from == FILTER:
        mark_rows(rows_of(parent, rows), rows.marks, 0)
        mark_rows(own_rows, rows.marks, 1)
    for column in range(len(about)):
        if not has_words(about[column]):
            continue
        words = rows.words[about[column].slot]
        own_words = words[frame.words_start : frame.words_start + frame.count]
        if frame.words_from == FILTER:
            keep_marked(words[parent.words_start :], rows.marks, own_words)
        else:
            sort_rows(own_rows, work.columns.codes[column], own_words, rows.spare, rows.tally)


@subroutine
def hand_on_words(work: Workspace, index: int) -> None:
    """Settle where the branches that were just pushed get their sorted words."""
    frame = work.stack.frames[index]
    branches = work.stack.frames[index + 1 : work.state[0].n_frames]
    for b in range(len(branches)):
        branch = branches[b]
        branch.words_from, branch.words_start = SORT, frame.words_start
        branch.words_top = frame.words_top
    if frame.words_from == NONE:
        return
    if frame.n_missing == 0 and len(branches) <= RADIX:
        _divide_words(work, frame, branches)
    elif len(branches) == 2:
        # The smaller branch goes first, on a copy; the larger can then overwrite the parent's
        # words. So the copies along a path shrink fast.
        first, second = branches[0], branches[1]
        if second.count > first.count:
            move_to_end(work.rows.list[first.start : second.start + second.count], first.count)
            first.node, second.node = second.node, first.node
            first.count, second.count = second.count, first.count
            second.start = first.start + first.count
        first.words_from = second.words_from = FILTER
        second.words_start = frame.words_top
        second.words_top = frame.words_top + second.count + frame.n_missing


@subroutine
def _divide_words(work: Workspace, frame: Record, branches: Records) -> None:
    """Rearrange a frame's words so that each branch has a stretch of them."""
    rows, about = work.rows, work.columns.about
    for b in range(len(branches)):
        branch, own = branches[b], rows_of(branches[b], rows)
        branch.words_from = IN_PLACE
        branch.words_start += branch.start - frame.start
        if len(branches) == 2:
            mark_rows(own, rows.marks, b)
        else:
            for i in range(len(own)):
                rows.branch[row_of(own[i])] = b
    for column in range(len(about)):
        if not has_words(about[column]):
            continue
        words = rows.words[about[column].slot][frame.words_start : frame.words_start + frame.count]
        if len(branches) == 2:
            partition_by_mark(words, rows.marks, rows.spare)
        else:
            for b in range(len(branches)):
                rows.tally[b] = branches[b].start - frame.start
            partition_by_branch(words, rows.branch, rows.tally, rows.spare)


@subroutine
def review_growth(
    frames: Records, frame: Record, node: Record, error: float, state: Record
) -> None:
    """Take back a test that has not lowered the error, and tell the parent what error is left."""
    if node.column != LEAF:
        if frame.estimate < 0.999 * error:
            error = frame.estimate
        else:
            # All later nodes and routes belong to this subtree.
            state.n_nodes, state.n_routes = node.first_child, node.first_route
            node.column, node.first_child = LEAF, NONE
    if frame.parent != NONE:
        frames[frame.parent].estimate += error
