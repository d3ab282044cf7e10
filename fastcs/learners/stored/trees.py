"""Trees as stored fields, and the checks that make a loaded one safe to walk."""

import numpy as np

from fastcs.core.limits import MAX_CATEGORIES
from fastcs.data.schema import Schema
from fastcs.kernels.common.arrays import Ints
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, Tree
from fastcs.kernels.common.sparse_tree import SparseTree, sparse_tree
from fastcs.kernels.common.tree_list import TreeList
from fastcs.learners.stored.fields import LARGEST_WEIGHT, Fields, Record, ascends_within, require

MAX_TREES = 100_000
_LEAST_SUM = 1 / LARGEST_WEIGHT  # of sizes and of class weights, which predictions divide by


def tree_record(tree: Tree | SparseTree) -> Record:
    """The names and order of the tuple's fields are part of the file format."""
    record = Record(tree._asdict())
    if isinstance(tree, Tree):
        record["class_weights"] = record.pop("value")
    return record


def read_tree(fields: Fields, schema: Schema, n_classes: int) -> Tree:
    return _read_tree(fields, count_categories(schema), n_classes)


def read_sparse_trees(fields: Fields, name: str, schema: Schema, n_classes: int) -> TreeList:
    n_categories = count_categories(schema)
    return TreeList(
        sparse_tree(_read_tree(tree, n_categories, n_classes))  # as in version 1
        if "class_weights" in tree
        else _read_sparse_tree(tree, n_categories, n_classes)
        for tree in fields.records(name, MAX_TREES)
    )


def count_categories(schema: Schema) -> Ints:
    """For each column: 0 for numbers and dates."""
    return np.array([len(column.categories) for column in schema.columns], np.int32)


def _read_tree(fields: Fields, n_categories: Ints, n_classes: int) -> Tree:
    tree = _read_splits(fields, n_categories)
    value = fields.floats("class_weights", (len(tree.size), n_classes), 0, LARGEST_WEIGHT)
    require((value.sum(axis=1) > _LEAST_SUM).all(), "a node has no class weights")
    return tree._replace(value=value)


def _read_sparse_tree(fields: Fields, n_categories: Ints, n_classes: int) -> SparseTree:
    tree = _read_splits(fields, n_categories)
    classes = fields.ints("entry_class", (None,), 0, n_classes)
    start = fields.starts("entry_start", len(tree.size), 0, len(classes))
    weights = fields.floats("entry_weight", classes.shape, 0, LARGEST_WEIGHT)
    root = fields.floats("root_weights", (n_classes,), 0, LARGEST_WEIGHT)
    is_leaf = tree.column == LEAF
    require(((np.diff(start) > 0) == is_leaf).all(), "a leaf has no classes, or a split has some")
    require(ascends_within(classes, start), "a leaf's classes are out of order")
    least = min(np.add.reduceat(weights, start[:-1][is_leaf]).min(), root.sum())
    require(least > _LEAST_SUM, "a node has no class weights")
    return SparseTree(*tree[:-1], start, classes, weights, root)


def _read_splits(fields: Fields, n_categories: Ints) -> Tree:
    """A tree with no values yet."""
    column = fields.ints("column", (None,), LEAF, len(n_categories))
    route_code = fields.ints("route_code", (None,), 0, MAX_CATEGORIES)
    n_nodes, n_routes = len(column), len(route_code)
    tree = Tree(
        column=column,
        threshold=fields.floats("threshold", (n_nodes,)),
        child_start=fields.starts("child_start", n_nodes, 1, n_nodes),
        route_start=fields.starts("route_start", n_nodes, 0, n_routes),
        route_code=route_code,
        route_child=fields.ints("route_child", (n_routes,), 1, n_nodes),
        missing_child=fields.ints("missing_child", (n_nodes,), 0, n_nodes),
        size=fields.floats("size", (n_nodes,), 0, LARGEST_WEIGHT),
        value=np.empty((n_nodes, 0)),
    )
    _check_children(tree)
    _check_routes(tree, n_categories)
    return tree


def _check_children(tree: Tree) -> None:
    nodes, n_children = np.arange(len(tree.column)), np.diff(tree.child_start)
    is_split = tree.column != LEAF
    is_numeric = is_split & (np.diff(tree.route_start) == 0)
    # Each node but the root has one parent. If that comes before it, every walk ends in a leaf.
    require((tree.child_start[:-1] > nodes).all(), "a tree leads back to an earlier node")
    require(((n_children > 0) == is_split).all(), "a leaf has children, or a split has none")
    require((n_children[is_numeric] == 2).all(), "a numeric split has other than two children")
    missing = tree.missing_child
    is_child = (tree.child_start[:-1] <= missing) & (missing < tree.child_start[1:])
    require((is_child | (missing == ALL_CHILDREN)).all(), "missing values go to no child")
    below = np.bincount(np.repeat(nodes, n_children), tree.size[1:], len(nodes))
    require((below[is_split] > _LEAST_SUM).all(), "a split has only empty branches")


def _check_routes(tree: Tree, n_categories: Ints) -> None:
    node = np.repeat(np.arange(len(tree.column)), np.diff(tree.route_start))
    first, end = tree.child_start[node], tree.child_start[node + 1]
    require(
        ((first <= tree.route_child) & (tree.route_child < end)).all(),
        "a route leads to no child of its node",
    )
    require((tree.route_code < n_categories[tree.column[node]]).all(), "a route has no category")
    require(ascends_within(tree.route_code, tree.route_start), "a node's routes are out of order")
