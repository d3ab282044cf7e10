"""The loop that grows and prunes: it takes the top frame of the stack one step further.

A node is pruned as soon as its branches are grown, while its rows are at hand. Pruning can regrow
a subtree and tries raising at every node, so all three share one stack. Since that stack is all the
state there is, the loop can stop for more memory, or for Ctrl-C, and go on.

A step sets its frame's next task, and returns the task of the branches if they are to go first.
"""

from fastcs.kernels.jit.compiler import kernel
from fastcs.kernels.tree.frames import (
    COLLAPSE,
    DONE,
    GROW,
    SUM_TRIAL,
    TRIAL,
    enter,
    leave,
    push_branches,
    sum_branch_weights,
)
from fastcs.kernels.tree.growth import grow_step, prepare_branches, put_smaller_first
from fastcs.kernels.tree.initialisation import TreeRows, TreeSettings, initialise
from fastcs.kernels.tree.pruning import prune_step, trial_step
from fastcs.kernels.tree.workspace import EMPTY, NONE, TreeWorkspace

CELLS_PER_CALL = 50_000_000  # visited before the loop lets Python answer Ctrl-C
_CELLS_PER_ROW = 8  # what a row's visit costs, whatever the columns and classes


@kernel(branchy=True, allocates=False)
def build(work: TreeWorkspace, sample: TreeRows, settings: TreeSettings) -> int:
    """Start a fit, or go on with one. Returns the number of nodes.

    That is 0 if it stopped early: ``enlarge`` and call again.
    """
    state, frames = work.state[0], work.stack.frames
    if state.n_frames == 0:
        initialise(work, sample, settings)
    pause_at = state.rows_visited + CELLS_PER_CALL // (
        len(work.candidates) + len(sample.class_weight) + _CELLS_PER_ROW
    )
    while state.n_frames:
        index = state.n_frames - 1
        frame, class_weights = frames[index], work.stack.class_weights[index]
        if (
            state.rows_visited > pause_at
            or state.n_frames + state.most_branches > len(frames)
            or state.n_nodes + state.most_branches > len(work.tree.nodes)
            or state.n_routes + state.most_branches > len(work.tree.routes)
            or frame.keys_top > work.rows.keys.shape[1]
        ):
            return 0
        if not frame.is_entered:
            enter(frames, frame, work.rows, class_weights)
            state.rows_visited += frame.count
            if frame.weight < EMPTY and frame.parent != NONE:
                frame.task = DONE

        branch_task = NONE
        if frame.task == DONE:
            leave(frames, frame, work.columns.known_marks, work.rows)
            state.n_frames -= 1
        elif frame.task in (GROW, COLLAPSE):
            branch_task = grow_step(work, frame, class_weights)
        elif frame.task in (TRIAL, SUM_TRIAL):
            branch_task = trial_step(work, index, class_weights)
        else:
            branch_task = prune_step(work, index, class_weights)

        if branch_task != NONE:
            push_branches(work, index, branch_task)
            if branch_task == GROW:
                put_smaller_first(work, index)
            sum_branch_weights(work, index)
            if branch_task == GROW:
                prepare_branches(work, index)
    return state.n_nodes
