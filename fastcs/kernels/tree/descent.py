"""The loop that grows and prunes: it takes the top frame of the stack one step further.

Pruning can regrow a subtree and tries raising at every node, so all three share one stack. Since
that stack is all the state there is, the loop can stop for more memory, or for Ctrl-C, and go on.
"""

import numpy as np

from fastcs.kernels.common.arrays import Floats, Record
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.jit.compiler import kernel, subroutine
from fastcs.kernels.tree.frames import (
    DONE,
    GROW,
    JUDGE,
    PROPOSE_RAISING,
    PRUNE,
    REVIEW_GROWTH,
    SUM_TRIAL,
    TRY,
    enter,
    leave,
    open_branches,
)
from fastcs.kernels.tree.growth import find_test, hand_on_words, refresh, review_growth
from fastcs.kernels.tree.initialisation import Sample, Settings, plant
from fastcs.kernels.tree.pruning import MARGIN, add_pool, leaf_estimate, report
from fastcs.kernels.tree.raising import (
    choose_candidate,
    forget_rows,
    hold_rows_in_branches,
    hold_rows_in_leaf,
    push_trial,
    raise_branch,
)
from fastcs.kernels.tree.weighing import weigh_branches
from fastcs.kernels.tree.workspace import EMPTY, NONE, Workspace

_ROWS_PER_CALL = 5_000_000  # visited before the loop lets Python answer Ctrl-C


@kernel(branchy=True, _nrt=False)
def descend(work: Workspace, sample: Sample, settings: Settings) -> bool:
    """Start a fit, or go on with one. False if it stopped early: ``enlarge`` and call again."""
    state, frames = work.state[0], work.stack.frames
    if state.n_frames == 0:
        plant(work, sample, settings)
    pause_at = state.rows_visited + _ROWS_PER_CALL
    while state.n_frames:
        index = state.n_frames - 1
        frame, class_weights = frames[index], work.stack.class_weights[index]
        if (
            state.rows_visited > pause_at
            or state.n_frames + state.most_branches > len(frames)
            or state.n_nodes + state.most_branches > len(work.draft.nodes)
            or state.n_routes + state.most_branches > len(work.draft.routes)
            or frame.words_top > work.rows.words.shape[1]
        ):
            return False
        if not frame.is_entered:
            enter(frames, frame, work.rows, class_weights)
            state.rows_visited += frame.count
            if frame.weight < EMPTY and frame.parent != NONE:
                frame.task = DONE

        branch_task = NONE
        if frame.task == DONE:
            leave(frames, frame, work.columns.known_marks, work.rows)
            state.n_frames -= 1
        elif frame.task in (GROW, REVIEW_GROWTH):
            branch_task = _grow(work, frame, class_weights)
        elif frame.task in (TRY, SUM_TRIAL):
            branch_task = _try(work, index, class_weights)
        else:
            branch_task = _prune(work, index, class_weights)

        if branch_task != NONE:
            open_branches(work, index, branch_task)
            if branch_task == GROW:
                hand_on_words(work, index)
            weigh_branches(work, index)
    return True


# Each step below sets the frame's next task, and returns the task of its branches if they are to
# be visited first.


@subroutine
def _grow(work: Workspace, frame: Record, class_weights: Floats) -> int:
    node = refresh(work.draft, frame, class_weights)
    if frame.task == GROW and find_test(work, frame, class_weights, node):
        frame.task = REVIEW_GROWTH
        return GROW
    error = frame.weight - class_weights[node.label]
    review_growth(work.stack.frames, frame, node, error, work.state[0])
    frame.task = DONE
    return NONE


@subroutine
def _try(work: Workspace, index: int, class_weights: Floats) -> int:
    """Estimate a subtree on rows that it might get, and change nothing."""
    state, frame, cost_factor = work.state[0], work.stack.frames[index], work.rows.cost_factor
    if frame.task == SUM_TRIAL:
        add_pool(frame, work.stack.pools[index], cost_factor, state)
    elif frame.count == 0:  # the subtree holds all of them already
        frame.estimate = work.draft.nodes[frame.node].estimate
    elif not frame.is_leaf:
        frame.task = SUM_TRIAL
        return TRY
    else:
        frame.estimate = leaf_estimate(class_weights, frame.weight, cost_factor, state)
    report(work.stack, index, frame.estimate, state)
    frame.task = DONE
    return NONE


@subroutine
def _prune(work: Workspace, index: int, class_weights: Floats) -> int:
    state, frame, cost_factor = work.state[0], work.stack.frames[index], work.rows.cost_factor
    nodes, node = work.draft.nodes, refresh(work.draft, frame, class_weights)
    if frame.task == PRUNE and node.column != LEAF:
        forget_rows(nodes, node)
        frame.task = PROPOSE_RAISING
        return PRUNE
    if frame.task == PROPOSE_RAISING:
        add_pool(frame, work.stack.pools[index], cost_factor, state)
        hold_rows_in_branches(work, frame, node)
        tests_number = work.columns.about[node.column].n_categories == 0
        frame.candidate = choose_candidate(nodes, node, tests_number)
        if frame.candidate != NONE:
            push_trial(work, frame, class_weights)
        frame.task = JUDGE
        return NONE

    as_leaf = leaf_estimate(class_weights, frame.weight, cost_factor, state)
    as_it_stands = raised = np.inf
    if frame.task == JUDGE:
        as_it_stands = frame.estimate
        if frame.candidate != NONE:
            raised = work.stack.frames[index + 1].estimate  # the trial, just off the stack
    if as_leaf <= min(as_it_stands, raised) + MARGIN:
        node.column, node.first_child, node.estimate = LEAF, NONE, as_leaf
        hold_rows_in_leaf(work, frame, node)
    elif raised <= as_it_stands + MARGIN:
        candidate = nodes[frame.candidate]
        regrows = frame.may_regrow and candidate.weight < 0.95 * node.weight
        raise_branch(node, candidate)
        frame.task, frame.may_regrow = PRUNE, False
        if not regrows:
            return NONE
        node.first_child, node.empty_label = NONE, candidate.label
        frame.words_from, frame.words_start, frame.words_top = NONE, 0, frame.count
        return GROW
    else:
        node.estimate = as_it_stands
    node.start, node.count = frame.start, frame.count
    report(work.stack, index, node.estimate, state)
    frame.task = DONE
    return NONE
