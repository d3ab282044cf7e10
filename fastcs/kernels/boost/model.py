"""Boosted trees packed end to end, as growth hands them over and a model file holds them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcs.kernels.boost.workspace import Workspace
from fastcs.kernels.common.arrays import Floats, Ints, Record, Records, Singles
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, Tree
from fastcs.kernels.jit.compiler import kernel, subroutine

MAX_LEAVES = 1_024


class PackedTrees(NamedTuple):
    """What `Tree` holds, without what follows from every split having two children.

    A threshold of the largest float parts the known values from the missing ones. At a categorical
    split, missing values go to the second child.
    """

    n_nodes: Ints  # (trees,)
    column: Ints  # (nodes,) each tree's in breadth-first order
    threshold: Floats
    missing_side: NDArray[np.bool_]  # True for the second child
    n_routes: Ints
    size: Floats
    value: Singles  # 0 but in leaves
    route_code: Ints  # (routes,) the categories that go to a first child


def blank_trees(n_nodes: Ints, n_routes: int) -> PackedTrees:
    """All leaves, until they are filled in."""
    count, types = n_nodes.sum(), (np.float64, np.bool_, np.int32, np.float64, np.float32)
    by_node = np.full(count, LEAF, np.int32), *(np.zeros(count, dtype) for dtype in types)
    return PackedTrees._make([n_nodes, *by_node, np.empty(n_routes, np.int32)])


def concatenate(parts: list[PackedTrees]) -> PackedTrees:
    no_trees = blank_trees(np.empty(0, np.int32), 0)
    return PackedTrees(*map(np.concatenate, zip(no_trees, *parts, strict=True)))


def first_children(packed: PackedTrees) -> Ints:
    """For each node, where its children are or would be among all nodes."""
    is_split = packed.column != LEAF
    roots_so_far = np.repeat(np.arange(len(packed.n_nodes)) + 1, packed.n_nodes)
    return (roots_so_far + 2 * (is_split.cumsum() - is_split)).astype(np.int32)


def unpack(packed: PackedTrees) -> list[Tree]:
    ends = packed.n_nodes.cumsum()
    children = first_children(packed) - np.repeat(ends - packed.n_nodes, packed.n_nodes)
    children = children.astype(np.int32)
    missing_child = np.where(packed.column == LEAF, ALL_CHILDREN, children + packed.missing_side)
    route_start = np.append(0, packed.n_routes.cumsum()).astype(np.int32)
    route_child, value = np.repeat(children, packed.n_routes), packed.value.astype(np.float64)

    def tree(start: int, end: int) -> Tree:
        nodes, routes = slice(start, end), slice(route_start[start], route_start[end])
        return Tree(
            column=packed.column[nodes],
            threshold=packed.threshold[nodes],
            child_start=np.append(children[nodes], np.int32(end - start)),
            route_start=route_start[start : end + 1] - route_start[start],
            route_code=packed.route_code[routes],
            route_child=route_child[routes],
            missing_child=missing_child[nodes],
            size=packed.size[nodes],
            value=value[nodes, None],
        )

    return list(map(tree, (ends - packed.n_nodes).tolist(), ends.tolist()))


def finished_trees(work: Workspace, gains: Floats) -> PackedTrees:
    """The workspace's trees. Adds their splits' gains to ``gains``, by column."""
    state = work.state[0]
    packed = blank_trees(work.n_nodes[: state.n_finished].copy(), state.n_routes)
    n_routes = _pack(work, packed, np.empty(work.nodes.shape[1], np.int32), gains)
    return packed._replace(route_code=packed.route_code[:n_routes].copy())


@kernel(branchy=True, allocates=False)
def _pack(work: Workspace, packed: PackedTrees, queue: Ints, gains: Floats) -> int:
    """Returns the number of routes."""
    table, place, route = work.sample.table, 0, 0
    for tree in range(len(packed.n_nodes)):
        queue[0], n_queued = 0, 1
        for turn in range(packed.n_nodes[tree]):
            node = work.nodes[tree, queue[turn]]
            packed.size[place] = node.size
            if node.first_child:
                column, side = table.about[node.candidate], _missing_side(work.nodes[tree], node)
                # Categories that are not listed go with the missing values, to the second child.
                is_swapped = column.is_categorical and side == 0
                packed.column[place], packed.missing_side[place] = column.column, side + is_swapped
                if not column.is_categorical:
                    packed.threshold[place] = table.cell_value[column.first_cell + node.cut]
                for i in range(node.first_route, node.first_route + node.n_routes):
                    if work.routes[i] & 1 != side:
                        packed.route_code[route] = work.routes[i] >> 1
                        packed.n_routes[place] += 1
                        route += 1
                gains[column.column] += node.gain
                queue[n_queued] = node.first_child + is_swapped
                queue[n_queued + 1] = node.first_child + 1 - is_swapped
                n_queued += 2
            else:
                packed.value[place] = node.step * work.settings[0].learning_rate
            place += 1
    return route


@subroutine
def _missing_side(nodes: Records, node: Record) -> int:
    """The side that the node's missing values chose or, if it had none, the heavier."""
    if node.has_missing:
        return node.missing_side
    return int(nodes[node.first_child].size <= nodes[node.first_child + 1].size)
