"""The trial of a branch in its node's place.

A trial sends all the node's rows through the branch's subtree. Most are the branch's own, and the
subtree *holds* them: pruning has just weighed them at each of its nodes. They would take the same
paths again, so their weights are added up and only the others are sent. A row that misses a tested
value is the exception, since new rows change its shares. Where there are such rows, the subtree
holds only the *complete* ones, which miss no value at all.
"""

from numba import int64

from fastcs.kernels.common.arrays import Floats, Record, Records
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.frames import TRY, push
from fastcs.kernels.tree.weighing import add_weights, clear_weights, copy_weights, rows_of
from fastcs.kernels.tree.words import label_of, mark_of, move_to_end, partition_by_mark, row_of
from fastcs.kernels.tree.workspace import ALL_HELD, COMPLETE_HELD, NONE, Workspace


@subroutine
def forget_rows(nodes: Records, node: Record) -> None:
    """Until a child is visited again, what pruning last left in it is out of date."""
    child = int64(node.first_child)
    while child != NONE:
        nodes[child].is_current = False
        child = nodes[child].next_sibling


@subroutine
def hold_rows_in_leaf(work: Workspace, frame: Record, node: Record) -> None:
    complete, rows = work.columns.complete_marks, work.rows
    if len(complete) and not node.is_current:
        words, weights = rows_of(frame, rows), work.draft.complete_weights[frame.node]
        clear_weights(weights)
        for i in range(len(words)):
            word = words[i]
            weights[label_of(word)] += rows.weight[row_of(word)] * mark_of(word, complete)
    node.is_current, node.shares_rows = True, False


@subroutine
def hold_rows_in_branches(work: Workspace, frame: Record, node: Record) -> None:
    nodes, weights = work.draft.nodes, work.draft.complete_weights
    if len(weights):
        clear_weights(weights[frame.node])
    node.is_current, node.shares_rows = True, frame.n_missing > 0
    child = int64(node.first_child)
    while child != NONE:
        node.is_current &= nodes[child].is_current
        node.shares_rows |= nodes[child].shares_rows
        if len(weights):
            add_weights(weights[frame.node], weights[child], 1.0)
        child = nodes[child].next_sibling


@subroutine
def choose_candidate(nodes: Records, node: Record, tests_number: bool) -> int:
    """The heaviest branch that may replace the node, or NONE."""
    candidate, child = NONE, int64(node.first_child)
    while child != NONE:
        branch = nodes[child]
        if (
            branch.column != LEAF
            and branch.weight >= 0.1 * node.weight
            and not (tests_number and branch.column == node.column)
            and (candidate == NONE or branch.weight > nodes[candidate].weight * (1 + 1e-12))
        ):
            candidate = child
        child = branch.next_sibling
    return candidate


@subroutine
def push_trial(work: Workspace, frame: Record, class_weights: Floats) -> None:
    state, rows, candidate = work.state[0], work.rows, work.draft.nodes[frame.candidate]
    copy_weights(class_weights, work.stack.class_weights[state.n_frames])
    trial = push(work.stack.frames, state, TRY, frame.candidate, frame.start, frame.count)
    trial.weight, trial.is_uniform = frame.weight, frame.is_uniform
    if not candidate.is_current:
        return
    end = candidate.start + candidate.count
    n_held, trial.held = candidate.count - frame.n_missing, ALL_HELD
    if candidate.shares_rows or frame.n_missing:
        own = rows.list[end - n_held : end]
        n_held -= partition_by_mark(own, work.columns.complete_marks, rows.spare)
        trial.held = COMPLETE_HELD
    move_to_end(rows.list[end - n_held : frame.start + frame.count], n_held)
    trial.count -= n_held


@subroutine
def raise_branch(node: Record, candidate: Record) -> None:
    node.column, node.cut, node.threshold = candidate.column, candidate.cut, candidate.threshold
    node.first_route, node.n_routes = candidate.first_route, candidate.n_routes
    node.first_child, node.empty_label = candidate.first_child, candidate.empty_label
