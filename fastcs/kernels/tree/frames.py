"""Sending rows down a test, with an explicit stack in place of recursion.

A node's rows are one stretch of a list, rearranged in place. Rows that miss the tested value go
down every branch without being copied: they sit behind the branch whose turn it is, lightened to
its share, and then move on to the next.

    | branch 0 | branch 1 | branch 2 | missing |    branch 2 is visited first, then
    | branch 0 | branch 1 | missing | branch 2 |    branch 1, and so on
"""

from numba import int64, uint32, uint64

from fastcs.kernels.common.arrays import Floats, Ints, Record, Records, Words
from fastcs.kernels.common.columns import UNSORTED
from fastcs.kernels.common.entropy import total
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.weighing import clear_weights, rows_of, weigh_rows
from fastcs.kernels.tree.words import (
    MISSING,
    look_up_ranks,
    move_to_end,
    partition_by_mark,
    partition_by_rank,
    rank_of,
    row_of,
    sort_by_rank,
    with_rank,
)
from fastcs.kernels.tree.workspace import NONE, NONE_HELD, Rows, Workspace

# What happens to a frame when it is next on top of the stack.
GROW, REVIEW_GROWTH, PRUNE, PROPOSE_RAISING, JUDGE, TRY, SUM_TRIAL, DONE = range(8)


@subroutine
def add_node(nodes: Records, state: Record, key: int, next_sibling: int) -> int:
    """A new empty leaf."""
    node = nodes[state.n_nodes]
    node.column, node.first_child, node.next_sibling, node.key = LEAF, NONE, next_sibling, key
    node.weight, node.is_current = 0.0, False
    state.n_nodes += 1
    return state.n_nodes - 1


@subroutine
def push(frames: Records, state: Record, task: int, node: int, start: int, count: int) -> Record:
    """A new frame, which is no branch of any other."""
    frame = frames[state.n_frames]
    frame.task, frame.node, frame.start, frame.count = task, node, start, count
    frame.parent, frame.share, frame.words_top = NONE, 1.0, 0
    frame.weight, frame.held = 0.0, NONE_HELD
    frame.is_entered = frame.is_leaf = frame.may_regrow = False
    state.n_frames += 1
    return frame


@subroutine
def enter(frames: Records, frame: Record, rows: Rows, class_weights: Floats) -> None:
    """Take on a share of the parent's missing rows. A root weighs its classes."""
    frame.is_entered = True
    if frame.parent != NONE:
        n_known = frame.count
        frame.count += frames[frame.parent].n_missing
        missing = rows_of(frame, rows)[n_known:]
        for i in range(0 if frame.is_leaf else len(missing)):
            rows.weight[row_of(missing[i])] *= frame.share
    elif frame.task != TRY:
        weigh_rows(rows_of(frame, rows), frame.is_uniform, rows, class_weights)
        frame.weight = total(class_weights)


@subroutine
def leave(frames: Records, frame: Record, known_marks: Words, rows: Rows) -> None:
    """Hand the parent's missing rows on, at their former weights."""
    if frame.parent == NONE or frames[frame.parent].n_missing == 0:
        return
    words, parent = rows_of(frame, rows), frames[frame.parent]
    if frame.is_leaf:
        move_to_end(words, frame.count - parent.n_missing)
        return
    for i in range(partition_by_mark(words, known_marks[parent.column], rows.spare)):
        rows.weight[row_of(words[i])] /= frame.share


@subroutine
def open_branches(work: Workspace, index: int, task: int) -> None:
    """Divide a frame's rows by its node's test, and push a frame for each branch that has some.

    Rows that a trial's subtree holds count too. A branch gets a node if it has none, unless this is
    a trial.
    """
    state, frames, nodes, rows = work.state[0], work.stack.frames, work.draft.nodes, work.rows
    frame = frames[index]
    node, words = nodes[frame.node], rows_of(frame, rows)
    frame.column, frame.estimate, frame.pool_size = node.column, 0.0, 0.0
    clear_weights(work.stack.pools[index])
    n_low, n_known = _order_by_key(work, node, words)
    frame.n_missing = frame.count - n_known

    start, previous, sibling = 0, NONE, int64(node.first_child)
    while start < n_known or (frame.held != NONE_HELD and sibling != NONE):
        if start == n_known:
            key, stop = MISSING, start
        elif n_low != NONE:
            key, stop = (0, n_low) if start < n_low else (1, n_known)
        else:
            key, stop = rank_of(words[start]), start + 1
            while stop < n_known and rank_of(words[stop]) == key:
                stop += 1
        if frame.held != NONE_HELD and sibling != NONE and nodes[sibling].key < key:
            key, stop = int64(nodes[sibling].key), start
        while sibling != NONE and nodes[sibling].key < key:
            previous, sibling = sibling, nodes[sibling].next_sibling
        child = sibling if sibling != NONE and nodes[sibling].key == key else NONE
        if child == NONE and task != TRY:
            child = add_node(nodes, state, key, sibling)
            if previous == NONE:
                node.first_child = child
            else:
                nodes[previous].next_sibling = child
        if child != NONE:
            previous, sibling = child, nodes[child].next_sibling
        branch = push(frames, state, task, child, frame.start + start, stop - start)
        branch.parent, branch.is_uniform = index, frame.is_uniform and frame.n_missing == 0
        branch.is_leaf = task != GROW and (child == NONE or nodes[child].column == LEAF)
        branch.may_regrow, branch.held = frame.may_regrow, frame.held
        start = stop


@subroutine
def _order_by_key(work: Workspace, node: Record, words: Words) -> tuple[int, int]:
    """Returns the number of rows with key 0, and of those with any key, which come first.

    With more than two keys, the first number is NONE and a row's key takes the place of its rank.
    """
    column, rows, n_known = work.columns.about[node.column], work.rows, len(words)
    look_up_ranks(words, work.columns.codes[node.column])
    if column.has_missing:
        n_known = partition_by_rank(words, MISSING - 1, rows.spare)
    if column.slot != UNSORTED or column.n_categories <= 2:
        cut = int64(node.cut) if column.slot != UNSORTED else 0
        return partition_by_rank(words[:n_known], cut, rows.spare), n_known
    if node.n_routes:
        routes = work.draft.routes[node.first_route : node.first_route + node.n_routes]
        _write_keys(words[:n_known], routes, work.counts.group[column.first_cell :])
    sort_by_rank(words[:n_known], rows.spare, rows.tally)
    return NONE, n_known


@subroutine
def _write_keys(words: Words, routes: Ints, route_of_code: Ints) -> None:
    """Put each row's key in the place of its code."""
    for i in range(len(routes)):
        route_of_code[routes[i, 0]] = i
    for i in range(len(words)):
        code = rank_of(words[i])
        # Other nodes leave their marks in the table, so a hit is checked.
        route = min(uint32(route_of_code[uint64(code)]), uint32(len(routes) - 1))
        key = int64(routes[route, 1]) if routes[route, 0] == code else len(routes)
        words[i] = with_rank(words[i], key)
