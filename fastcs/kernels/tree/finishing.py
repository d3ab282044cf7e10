"""From a LinkedTree to a Tree: cost-free weights, fused leaves, and no pruned nodes."""

import numpy as np
from numba import int64

from fastcs.kernels.common.arrays import Floats, Ints, Record, Records
from fastcs.kernels.common.columns import UNSORTED
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, Tree, blank_tree
from fastcs.kernels.common.weights import clear_weights, heaviest, total
from fastcs.kernels.jit.compiler import kernel, subroutine
from fastcs.kernels.tree.workspace import NONE, LinkedTree

# What becomes of sibling leaves with one label, under a split of three or more categories.
KEEP_LEAVES, FUSE, FUSE_EMPTY_TOO = range(3)


def finish(
    linked: LinkedTree, n_used: int, about: Records, cost_factor: Floats, costs: Floats, fusing: int
) -> Tree:
    """A leaf's label is its cheapest class under ``costs``, or its heaviest if that is empty."""
    most_nodes, most_routes, n_outcomes = _measure(linked.nodes, about, np.empty(n_used, np.int32))
    room = blank_tree(most_nodes, most_routes, len(cost_factor))
    n_nodes, n_routes = _fill(room, linked, n_outcomes, about, cost_factor, costs, fusing)
    return Tree(
        room.column[:n_nodes],
        room.threshold[:n_nodes],
        room.child_start[: n_nodes + 1],
        room.route_start[: n_nodes + 1],
        room.route_code[:n_routes],
        room.route_child[:n_routes],
        room.missing_child[:n_nodes],
        room.size[:n_nodes],
        room.value[:n_nodes],
    )


@kernel(branchy=True, nogil=False)
def _fill(
    tree: Tree,
    linked: LinkedTree,
    n_outcomes: int,
    about: Records,
    cost_factor: Floats,
    costs: Floats,
    fusing: int,
) -> tuple[int, int]:
    """Returns how many nodes and routes it has written."""
    nodes, n_classes, class_weights = linked.nodes, len(cost_factor), tree.value
    source = np.empty(len(tree.size), np.int32)
    for node in range(len(source)):
        tree.threshold[node], tree.missing_child[node] = 0.0, ALL_CHILDREN
        clear_weights(class_weights[node])
    # Places only rise, so an entry below a node's first child is one left by an earlier node.
    place_of_outcome, place_of_label = np.zeros(n_outcomes), np.zeros(n_classes)

    _add_cost_free(class_weights[0], linked.class_weights[0], cost_factor)
    source[0], n_nodes, n_routes, here = 0, 1, 0, 0
    while here < n_nodes:
        tree.size[here] = total(class_weights[here]) if source[here] != NONE else 0.0
        tree.column[here], tree.child_start[here], tree.route_start[here] = LEAF, n_nodes, n_routes
        here += 1
        if source[here - 1] == NONE or not _has_children(nodes, nodes[source[here - 1]]):
            continue
        node, first = nodes[source[here - 1]], n_nodes
        column = about[node.column]
        is_numeric = column.slot != UNSORTED
        tree.column[here - 1] = node.column
        if is_numeric:
            tree.threshold[here - 1] = node.threshold
            source[first], source[first + 1], n_nodes = NONE, NONE, first + 2
        fuses = fusing != KEEP_LEAVES and not is_numeric and column.n_categories >= 3
        # The leaf that empty branches join comes last, where categories without a route go.
        joined = node.empty_label if fusing == FUSE_EMPTY_TOO else n_classes
        for is_joined in (False, True):
            child = int64(node.first_child)
            while child != NONE:
                branch, label = nodes[child], NONE
                if fuses and branch.column == LEAF:
                    label = _label(linked.class_weights[child], cost_factor, costs)
                if branch.weight > 0 and (label == joined) == is_joined:
                    if is_numeric:
                        place = first + branch.outcome
                    elif label != NONE and place_of_label[label] >= first:
                        place = int(place_of_label[label])
                    else:
                        place, n_nodes = n_nodes, n_nodes + 1
                    if label != NONE:
                        place_of_label[label] = place
                    source[place], place_of_outcome[branch.outcome] = child, place
                    _add_cost_free(class_weights[place], linked.class_weights[child], cost_factor)
                child = branch.next_sibling
        if not is_numeric:
            codes, children = tree.route_code[n_routes:], tree.route_child[n_routes:]
            n_listed = _list_routes(
                linked, node, column.n_categories, place_of_outcome, first, codes, children
            )
            n_routes += n_listed
            is_joined = joined < n_classes and place_of_label[joined] >= first
            if n_listed < column.n_categories and not is_joined:
                source[n_nodes] = NONE
                n_nodes += 1
        for place in range(first, n_nodes):
            if source[place] == NONE:
                for k in range(n_classes):
                    class_weights[place, k] = class_weights[here - 1, k]
    tree.child_start[n_nodes], tree.route_start[n_nodes] = n_nodes, n_routes
    return n_nodes, n_routes


@kernel(branchy=True, nogil=False, allocates=False)
def _measure(nodes: Records, about: Records, order: Ints) -> tuple[int, int, int]:
    """Upper bounds on the tree's nodes, its routes, and the outcomes of one split."""
    order[0], n_listed, done = 0, 1, 0
    n_nodes, n_routes, n_outcomes = 1, 0, 2
    while done < n_listed:
        node, first = nodes[order[done]], n_listed
        done += 1
        child = node.first_child
        while child != NONE:
            order[n_listed] = child
            n_listed += 1
            child = nodes[child].next_sibling
        if node.column == LEAF:
            continue
        if about[node.column].slot != UNSORTED:
            n_nodes += 2
        else:
            n_nodes += n_listed - first + 1
            last_outcome = nodes[order[n_listed - 1]].outcome
            lists_all = node.n_routes > 0 and last_outcome == node.n_routes
            n_categories = about[node.column].n_categories
            n_routes += n_categories if lists_all else max(node.n_routes, n_listed - first)
            n_outcomes = max(n_outcomes, n_categories + 1)
    return n_nodes, n_routes, n_outcomes


@subroutine
def _has_children(nodes: Records, node: Record) -> bool:
    child = node.first_child
    while child != NONE and nodes[child].weight == 0:
        child = nodes[child].next_sibling
    return child != NONE


@subroutine
def _add_cost_free(target: Floats, class_weights: Floats, cost_factor: Floats) -> None:
    for k in range(len(target)):
        target[k] += class_weights[k] / cost_factor[k]


@subroutine
def _label(class_weights: Floats, cost_factor: Floats, costs: Floats) -> int:
    if len(costs) == 0:
        return heaviest(class_weights)
    best, least = 0, np.inf
    for predicted in range(len(costs)):
        expected = 0.0
        for k in range(len(costs)):
            expected += costs[k, predicted] * class_weights[k] / cost_factor[k]
        if expected < least - 1e-6:
            best, least = predicted, expected
    return best


@subroutine
def _list_routes(
    linked: LinkedTree,
    node: Record,
    n_categories: int,
    place_of_outcome: Floats,
    first: int,
    codes: Ints,
    children: Ints,
) -> int:
    """The routes to a split's non-empty children, by rising code. Returns their number."""
    routes = linked.routes[node.first_route : node.first_route + node.n_routes]
    # Raising can send rows down the branch of unlisted categories; then all need a route.
    lists_all = len(routes) > 0 and place_of_outcome[len(routes)] >= first
    n_listed, route, child = 0, 0, int64(node.first_child)
    code = NONE
    while True:
        if len(routes) == 0:
            if child == NONE:
                break
            code = outcome = linked.nodes[child].outcome
            child = linked.nodes[child].next_sibling
        else:
            code += 1
            if not lists_all:
                code = routes[route, 0] if route < len(routes) else n_categories
            if code == n_categories:
                break
            is_listed = route < len(routes) and routes[route, 0] == code
            outcome = routes[route, 1] if is_listed else len(routes)
            route += is_listed
        if place_of_outcome[outcome] >= first:
            codes[n_listed], children[n_listed] = code, place_of_outcome[outcome]
            n_listed += 1
    return n_listed
