"""Growing one node: its split, and what its branches take over from it."""

from fastcs.kernels.common.arrays import Floats, Record, Records
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.partition import move_to_end
from fastcs.kernels.common.weights import SHORTFALL, copy_weights, heaviest
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.frames import COLLAPSE, DONE, GROW, PROPOSE_RAISING, PRUNE
from fastcs.kernels.tree.histograms import pass_histogram_down
from fastcs.kernels.tree.sorted_keys import fetch_keys, pass_keys_down
from fastcs.kernels.tree.split_search import choose_split
from fastcs.kernels.tree.workspace import NONE, LinkedTree, TreeWorkspace


@subroutine
def grow_step(work: TreeWorkspace, frame: Record, class_weights: Floats) -> int:
    state, node = work.state[0], update_node(work.tree, frame, class_weights)
    if frame.task == GROW and not _stays_leaf(frame, class_weights, state):
        fetch_keys(work, frame)
        node.empty_label = node.label
        if choose_split(work, frame, class_weights, node):
            frame.task = COLLAPSE
            return GROW
    _collapse(work.stack.frames, frame, node, frame.weight - class_weights[node.label], state)
    frame.task = PRUNE if node.column == LEAF else PROPOSE_RAISING  # the branches are pruned
    if not state.prune:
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
def _stays_leaf(frame: Record, class_weights: Floats, state: Record) -> bool:
    is_pure = class_weights[heaviest(class_weights)] >= 0.999 * frame.weight
    return is_pure or frame.weight < 2 * state.min_cases - SHORTFALL


@subroutine
def put_smaller_first(work: TreeWorkspace, index: int) -> None:
    """Of two branches that were just pushed, and will share rows: see ``pass_keys_down``."""
    frames = work.stack.frames
    if frames[index].n_missing == 0 or work.state[0].n_frames != index + 3:
        return
    first, second = frames[index + 1], frames[index + 2]
    if second.count > first.count:
        move_to_end(work.rows.list[first.start : second.start + second.count], first.count)
        first.node, second.node = second.node, first.node
        first.count, second.count = second.count, first.count
        second.start = first.start + first.count


@subroutine
def prepare_branches(work: TreeWorkspace, index: int) -> None:
    """For the branches that were just pushed and weighed. Leaves need no keys and no counts."""
    frames, state = work.stack.frames, work.state[0]
    largest, n_growing = index + 1, 0
    for place in range(index + 1, state.n_frames):
        branch = frames[place]
        branch.is_leaf = _stays_leaf(branch, work.stack.class_weights[place], state)
        if not branch.is_leaf:
            n_growing += 1
            if n_growing == 1 or branch.count > frames[largest].count:
                largest = place
    if n_growing:
        branches = frames[index + 1 : state.n_frames]
        pass_histogram_down(frames[index], branches, frames[largest])
        pass_keys_down(work, index, largest, n_growing)


@subroutine
def _collapse(frames: Records, frame: Record, node: Record, error: float, state: Record) -> None:
    """Take back a split that has not lowered the error, and tell the parent what error is left."""
    if node.column != LEAF:
        if frame.error < 0.999 * error:
            error = frame.error
        else:
            # All later nodes and routes belong to this subtree.
            state.n_nodes, state.n_routes = node.first_child, node.first_route
            node.column, node.first_child = LEAF, NONE
    if frame.parent != NONE:
        frames[frame.parent].error += error
