"""Handing a node's keys, in the order of each keyed column, on to its branches."""

from fastcs.kernels.common.arrays import Record, Records
from fastcs.kernels.common.keys import row_of
from fastcs.kernels.common.partition import clear_marks, drop_marked, mark_rows, partition
from fastcs.kernels.common.sorting import RADIX, sort_by_branch, sort_rows
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.frames import other_rows, rows_of
from fastcs.kernels.tree.workspace import NONE, TreeWorkspace

# Where a frame's keys come from. A node that is grown afresh has NONE.
IN_PLACE, FILTER, SORT = range(3)
_SORTING_COST = 10  # of a key, in keys filtered


@subroutine
def fetch_keys(work: TreeWorkspace, frame: Record) -> None:
    if frame.keys_from == IN_PLACE:
        return
    rows, keyed, parent = work.rows, work.cells.keyed, work.stack.frames[frame.parent]
    is_filtered = frame.keys_from == FILTER
    for side in range(2 * is_filtered):
        mark_rows(other_rows(parent, frame, rows, side), rows.marks)
    for slot in range(len(keyed)):
        own_keys = rows.keys[slot][frame.keys_start : frame.keys_start + frame.count]
        if is_filtered:
            drop_marked(rows.keys[slot][parent.keys_start :], rows.marks, own_keys)
        else:
            codes = work.columns.codes[keyed[slot]]
            sort_rows(rows_of(frame, rows), codes, own_keys, rows.spare, rows.tally)
    for side in range(2 * is_filtered):
        clear_marks(other_rows(parent, frame, rows, side), rows.marks)


@subroutine
def pass_keys_down(work: TreeWorkspace, index: int, largest: int, n_growing: int) -> None:
    """Settle where the branches get their keys. ``largest`` is the frame of one that grows.

    Where rows go down several branches, the largest overwrites the parent's keys and the others get
    room of their own. So that room shrinks fast along a path.
    """
    frames, end = work.stack.frames, work.state[0].n_frames
    frame, has_keys = frames[index], len(work.cells.keyed) > 0
    for place in range(index + 1, end):
        branch = frames[place]
        branch.keys_from, branch.keys_start = SORT if has_keys else IN_PLACE, frame.keys_start
        branch.keys_top = frame.keys_top
    if frame.keys_from == NONE or not has_keys:
        return
    if frame.n_missing == 0 and n_growing > 1 and end - index - 1 <= RADIX:
        _partition_keys(work, frame, frames[index + 1 : end])
        return
    for place in range(index + 1, end):
        branch = frames[place]
        n_keys = branch.count + frame.n_missing
        # Later frames go first, and still find the parent's keys.
        if place >= largest and _SORTING_COST * n_keys > frame.count:
            branch.keys_from = FILTER
        if place != largest and not branch.is_leaf:
            branch.keys_start, branch.keys_top = frame.keys_top, frame.keys_top + n_keys


@subroutine
def _partition_keys(work: TreeWorkspace, frame: Record, branches: Records) -> None:
    """Rearrange a frame's keys so that each branch has a stretch of them."""
    rows = work.rows
    for b in range(len(branches)):
        branch, branch_rows = branches[b], rows_of(branches[b], rows)
        branch.keys_from = IN_PLACE
        branch.keys_start += branch.start - frame.start
        for i in range(len(branch_rows) if len(branches) > 2 else 0):
            rows.branch[row_of(branch_rows[i])] = b
    # Of two branches, the smaller is marked and so comes last.
    smaller, larger = branches[1], branches[0]
    if smaller.count > larger.count:
        smaller, larger = larger, smaller
    marked = rows_of(smaller, rows)[: smaller.count * (len(branches) == 2)]
    if len(marked):
        larger.keys_start, smaller.keys_start = frame.keys_start, frame.keys_start + larger.count
    mark_rows(marked, rows.marks)
    for slot in range(len(rows.keys)):
        keys = rows.keys[slot][frame.keys_start : frame.keys_start + frame.count]
        if len(marked):
            partition(keys, 0, rows.marks, rows.spare)
        else:
            for b in range(len(branches)):
                rows.tally[b] = branches[b].start - frame.start
            sort_by_branch(keys, rows.branch, rows.tally, rows.spare)
    clear_marks(marked, rows.marks)
