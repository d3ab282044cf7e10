"""Sending rows down a test, with an explicit stack in place of recursion.

A node's rows are one stretch of a list, rearranged in place. Rows that miss the tested value go
down every branch without being copied: they sit behind the branch whose turn it is, lightened to
its share, and then move on to the next.

    | branch 0 | branch 1 | branch 2 | missing |    branch 2 is visited first, then
    | branch 0 | branch 1 | missing | branch 2 |    branch 1, and so on
"""

from numba import int64, uint32, uint64

from fastcs.kernels.arrays import Floats, Ints, Record, Records, Words
from fastcs.kernels.compiler import subroutine
from fastcs.kernels.tree.columns import UNSORTED
from fastcs.kernels.tree.entropy import total
from fastcs.kernels.tree.model import LEAF
from fastcs.kernels.tree.words import (
    MISSING,
    label_of,
    look_ahead,
    partition_by_code,
    rank_of,
    row_of,
    sort_by_rank,
    with_rank,
)
from fastcs.kernels.tree.workspace import NONE, Rows, Workspace

# What happens to a frame when it is next on top of the stack.
GROW, REVIEW_GROWTH, PRUNE, PROPOSE_RAISING, JUDGE, TRY, SUM_TRIAL, DONE = range(8)


@subroutine
def heaviest(class_weights: Floats) -> int:
    """The first class of the greatest weight, whatever rounding did to a tie."""
    best = 0
    for k in range(1, len(class_weights)):
        if class_weights[k] > class_weights[best] * (1 + 1e-12):
            best = k
    return best


@subroutine
def add_node(nodes: Records, state: Record, key: int, next_sibling: int) -> int:
    """A new empty leaf."""
    node = nodes[state.n_nodes]
    node.column, node.first_child, node.next_sibling, node.key = LEAF, NONE, next_sibling, key
    node.weight, node.is_additive = 0.0, False
    state.n_nodes += 1
    return state.n_nodes - 1


@subroutine
def push(frames: Records, state: Record, task: int, node: int, start: int, count: int) -> Record:
    """A new frame, which is no branch of any other."""
    frame = frames[state.n_frames]
    frame.task, frame.node, frame.start, frame.count = task, node, start, count
    frame.parent, frame.share, frame.words_top = NONE, 1.0, 0
    frame.is_entered = frame.adds_rows = frame.may_regrow = False
    state.n_frames += 1
    return frame


@subroutine(forceinline=True)
def enter(frames: Records, frame: Record, rows: Rows, class_weights: Floats) -> None:
    """Take on a share of the parent's missing rows, and weigh the classes."""
    frame.is_entered = True
    if frame.parent != NONE:
        end, n_missing = frame.start + frame.count, frames[frame.parent].n_missing
        for i in range(end, end + n_missing):
            rows.weight[row_of(rows.list[i])] *= frame.share
        frame.count += n_missing
    words = rows.list[frame.start : frame.start + frame.count]
    if frame.is_uniform and len(class_weights) == 2:
        weigh_classes(words, rows.weight[:0], class_weights)
        class_weights[0] *= rows.class_weight[0]
        class_weights[1] *= rows.class_weight[1]
    else:
        weigh_classes(words, rows.weight, class_weights)
    frame.weight = total(class_weights)


@subroutine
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
    for k in range(len(class_weights)):
        class_weights[k] = 0.0
    for i in range(len(words)):
        class_weights[label_of(words[i])] += weight[row_of(words[i])] if len(weight) else 1.0


@subroutine(forceinline=True)
def leave(frames: Records, frame: Record, codes: Ints, rows: Rows) -> None:
    """Hand the parent's missing rows on, at their former weights."""
    if frame.parent != NONE and frames[frame.parent].n_missing:
        words = rows.list[frame.start : frame.start + frame.count]
        tested = codes[frames[frame.parent].column]
        for i in range(partition_by_code(words, tested, MISSING - 1, True, rows.spare)):
            rows.weight[row_of(words[i])] /= frame.share


@subroutine(forceinline=True)
def open_branches(work: Workspace, index: int, task: int) -> None:
    """Divide a frame's rows by its node's test, and push a frame for each branch that has some.

    A branch gets a node if it has none, unless this is a trial.
    """
    state, frames, nodes, rows = work.state[0], work.stack.frames, work.draft.nodes, work.rows
    frame = frames[index]
    node = nodes[frame.node]
    frame.column, frame.estimate, frame.pool_size = node.column, 0.0, 0.0
    for k in range(work.stack.pools.shape[1]):
        work.stack.pools[index, k] = 0.0
    column, codes = work.columns.about[frame.column], work.columns.codes[frame.column]
    words = rows.list[frame.start : frame.start + frame.count]
    if column.has_missing:
        words = words[: partition_by_code(words, codes, MISSING - 1, False, rows.spare)]
    frame.n_missing = frame.count - len(words)

    has_two_keys = column.slot != UNSORTED or column.n_categories <= 2
    n_low = 0
    if has_two_keys:
        cut = int64(node.cut) if column.slot != UNSORTED else 0
        n_low = partition_by_code(words, codes, cut, False, rows.spare)
    else:
        routes = work.draft.routes[node.first_route : node.first_route + node.n_routes]
        _write_keys(words, codes, routes, work.counts.group[column.first_cell :])
        sort_by_rank(words, rows.spare, rows.tally)

    start, previous, sibling = 0, NONE, int64(node.first_child)
    while start < len(words):
        if has_two_keys:
            key, stop = (0, n_low) if start < n_low else (1, len(words))
        else:
            key, stop = rank_of(words[start]), start + 1
            while stop < len(words) and rank_of(words[stop]) == key:
                stop += 1
        while sibling != NONE and nodes[sibling].key < key:
            previous, sibling = sibling, nodes[sibling].next_sibling
        child = sibling if sibling != NONE and nodes[sibling].key == key else NONE
        if child == NONE and task != TRY:
            child = sibling = add_node(nodes, state, key, sibling)
            if previous == NONE:
                node.first_child = child
            else:
                nodes[previous].next_sibling = child
        branch = push(frames, state, task, child, frame.start + start, stop - start)
        branch.parent, branch.is_uniform = index, frame.is_uniform and frame.n_missing == 0
        branch.may_regrow, branch.adds_rows = frame.may_regrow, frame.adds_rows
        start = stop
    frame.missing_excess = 0.0
    if frame.n_missing:
        _share_missing(
            frames[index + 1 : state.n_frames], frame, rows.list, rows.weight, rows.cost_factor
        )


@subroutine
def _write_keys(words: Words, codes: Ints, routes: Ints, key_of_code: Ints) -> None:
    """Put each row's key in the place of its rank."""
    for i in range(len(routes)):
        key_of_code[routes[i, 0]] = i
    for i in range(len(words)):
        key = int64(codes[row_of(words[i])])
        if len(routes):
            # Other nodes leave their marks in the table, so a hit is checked.
            route = min(uint32(key_of_code[uint64(key)]), uint32(len(routes) - 1))
            key = routes[route, 1] if routes[route, 0] == key else len(routes)
        words[i] = with_rank(words[i], key)


@subroutine
def _share_missing(
    branches: Records, frame: Record, words: Words, weight: Floats, cost_factor: Floats
) -> None:
    """Each branch's share is its part of the known rows' cost-free weight."""
    known = 0.0
    for b in range(len(branches)):
        share = 0.0
        for i in range(branches[b].start, branches[b].start + branches[b].count):
            word = words[uint64(i)]
            share += weight[row_of(word)] / cost_factor[label_of(word)]
        branches[b].share = share
        known += share
    for b in range(len(branches)):
        branches[b].share /= known
    for i in range(frame.start + frame.count - frame.n_missing, frame.start + frame.count):
        row_weight = weight[row_of(words[i])]
        frame.missing_excess += row_weight - row_weight / cost_factor[label_of(words[i])]
