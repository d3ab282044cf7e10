"""One row down a Tree, by recursion."""

import numpy as np


def leaf_value(tree, row, node=0):
    if tree.column[node] < 0:
        return tree.value[node]
    children = range(tree.child_start[node], tree.child_start[node + 1])
    listed = slice(tree.route_start[node], tree.route_start[node + 1])
    routes = dict(zip(tree.route_code[listed], tree.route_child[listed], strict=True))
    cell = row[tree.column[node]]
    if np.isnan(cell) and tree.missing_child[node] == 0:
        values = [leaf_value(tree, row, child) for child in children]
        return np.average(values, axis=0, weights=tree.size[children])
    if np.isnan(cell):
        child = tree.missing_child[node]
    elif routes:
        child = routes.get(cell, children[-1])
    else:
        child = children[0] if cell <= tree.threshold[node] else children[1]
    return leaf_value(tree, row, child)
