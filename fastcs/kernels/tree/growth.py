"""Growing one node: its sorted keys, its split, and handing the keys on to its branches."""

from fastcs.kernels.common.arrays import Floats, Record, Records
from fastcs.kernels.common.columns import has_keys
from fastcs.kernels.common.keys import row_of
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.partition import keep_marked, mark_rows, move_to_end, partition
from fastcs.kernels.common.sorting import RADIX, sort_by_branch, sort_rows
from fastcs.kernels.common.weights import SHORTFALL, copy_weights, heaviest
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.frames import COLLAPSE, DONE, GROW, rows_of
from fastcs.kernels.tree.split_search import choose_split
from fastcs.kernels.tree.workspace import NONE, LinkedTree, TreeWorkspace

# Where a frame's sorted keys come from.
IN_PLACE, FILTER, SORT = range(3)


@subroutine
def grow_step(work: TreeWorkspace, frame: Record, class_weights: Floats) -> int:
    node = update_node(work.tree, frame, class_weights)
    if frame.task == GROW and _find_split(work, frame, class_weights, node):
        frame.task = COLLAPSE
        return GROW
    error = frame.weight - class_weights[node.label]
    _collapse(work.stack.frames, frame, node, error, work.state[0])
    frame.task = DONE
    return NONE


@subroutine
def update_node(tree: LinkedTree, frame: Record, class_weights: Floats) -> Record:
    """The frame's node, with the weights and label of the rows that it now holds."""
    node = tree.nodes[frame.node]
    node.weight, node.label = frame.weight, heaviest(class_weights)
    copy_weights(class_weights, tree.class_weights[frame.node])
    return node


@subroutine
def _find_split(work: TreeWorkspace, frame: Record, class_weights: Floats, node: Record) -> bool:
    """Give the node a split, unless it is to stay a leaf."""
    state = work.state[0]
    if class_weights[node.label] >= 0.999 * frame.weight:
        return False
    if frame.weight < 2 * state.min_cases - SHORTFALL:
        return False
    _fetch_keys(work, frame)
    node.empty_label = node.label
    return choose_split(work, frame, class_weights, node)


@subroutine
def _fetch_keys(work: TreeWorkspace, frame: Record) -> None:
    if frame.keys_from == IN_PLACE:
        return
    rows, about, parent = work.rows, work.columns.about, work.stack.frames[frame.parent]
    own_rows = rows_of(frame, rows)
    if frame.keys_from == FILTER:
        mark_rows(rows_of(parent, rows), rows.marks, 0)
        mark_rows(own_rows, rows.marks, 1)
    for column in range(len(about)):
        if not has_keys(about[column]):
            continue
        keys = rows.keys[about[column].slot]
        own_keys = keys[frame.keys_start : frame.keys_start + frame.count]
        if frame.keys_from == FILTER:
            keep_marked(keys[parent.keys_start :], rows.marks, own_keys)
        else:
            sort_rows(own_rows, work.columns.codes[column], own_keys, rows.spare, rows.tally)


@subroutine
def pass_keys_down(work: TreeWorkspace, index: int) -> None:
    """Settle where the branches that were just pushed get their sorted keys."""
    frame = work.stack.frames[index]
    branches = work.stack.frames[index + 1 : work.state[0].n_frames]
    for b in range(len(branches)):
        branch = branches[b]
        branch.keys_from, branch.keys_start = SORT, frame.keys_start
        branch.keys_top = frame.keys_top
    if frame.keys_from == NONE:
        return
    if frame.n_missing == 0 and len(branches) <= RADIX:
        _partition_keys(work, frame, branches)
    elif len(branches) == 2:
        # The smaller branch goes first, on a copy; the larger can then overwrite the parent's
        # keys. So the copies along a path shrink fast.
        first, second = branches[0], branches[1]
        if second.count > first.count:
            move_to_end(work.rows.list[first.start : second.start + second.count], first.count)
            first.node, second.node = second.node, first.node
            first.count, second.count = second.count, first.count
            second.start = first.start + first.count
        first.keys_from = second.keys_from = FILTER
        second.keys_start = frame.keys_top
        second.keys_top = frame.keys_top + second.count + frame.n_missing


@subroutine
def _partition_keys(work: TreeWorkspace, frame: Record, branches: Records) -> None:
    """Rearrange a frame's keys so that each branch has a stretch of them."""
    rows, about = work.rows, work.columns.about
    for b in range(len(branches)):
        branch, own = branches[b], rows_of(branches[b], rows)
        branch.keys_from = IN_PLACE
        branch.keys_start += branch.start - frame.start
        if len(branches) == 2:
            mark_rows(own, rows.marks, b)
        else:
            for i in range(len(own)):
                rows.branch[row_of(own[i])] = b
    for column in range(len(about)):
        if not has_keys(about[column]):
            continue
        keys = rows.keys[about[column].slot][frame.keys_start : frame.keys_start + frame.count]
        if len(branches) == 2:
            partition(keys, 0, rows.marks, rows.spare)
        else:
            for b in range(len(branches)):
                rows.tally[b] = branches[b].start - frame.start
            sort_by_branch(keys, rows.branch, rows.tally, rows.spare)


@subroutine
def _collapse(frames: Records, frame: Record, node: Record, error: float, state: Record) -> None:
    """Take back a split that has not lowered the error, and tell the parent what error is left."""
    if node.column != LEAF:
        if frame.estimate < 0.999 * error:
            error = frame.estimate
        else:
            # All later nodes and routes belong to this subtree.
            state.n_nodes, state.n_routes = node.first_child, node.first_route
            node.column, node.first_child = LEAF, NONE
    if frame.parent != NONE:
        frames[frame.parent].estimate += error
