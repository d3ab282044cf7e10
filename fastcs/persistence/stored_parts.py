"""The parts that learners are made of, as fields of a model file: schemas, trees and weights.

Kernels check no index, so each reader lets through only what a fit could have left in range.
"""

from typing import get_args

import numpy as np

from fastcs.cleaning.bases import MAX_LANDMARKS, Basis, Bumps, Plane, Steps
from fastcs.cleaning.ridge import FARTHEST_INPUT, MAX_INPUTS, Ridge, Ridges
from fastcs.core.labels import Labels
from fastcs.core.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_COLUMNS, MAX_LM_WEIGHTS
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import Scaling, input_widths
from fastcs.data.schema import Column, Kind, Schema
from fastcs.data.selection import Selection, select
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, Tree
from fastcs.kernels.lm.network import Network, count_outputs, count_weights
from fastcs.persistence.container import require
from fastcs.persistence.fields import Fields, Record, ascends_within

LARGEST_WEIGHT = 1e100  # far above any fit's, and low enough that no sum overflows


def read_classes(fields: Fields) -> Labels:
    classes = fields.value("classes", np.ndarray)
    require(classes.ndim == 1 and 0 < len(classes) <= MAX_CLASSES, "'classes' has a wrong shape")
    require(len(set(classes.tolist())) == len(classes), "a class occurs twice")
    return classes


def schema_record(schema: Schema) -> Record:
    columns = [
        Record(name=column.name, kind=column.kind, categories=list(column.categories))
        for column in schema.columns
    ]
    return Record(named=schema.named, columns=columns)


def read_schema(fields: Fields) -> Schema:
    columns = tuple(map(_read_column, fields.records("columns", MAX_COLUMNS)))
    require(len({column.name for column in columns}) == len(columns), "a column occurs twice")
    return Schema(columns, fields.value("named", bool))


def _read_column(fields: Fields) -> Column:
    kind, categories = fields.anything("kind"), tuple(fields.value("categories", list))
    require(kind in get_args(Kind), "a column is of an unknown kind")
    column = Column(fields.value("name", str), kind, categories)
    most = MAX_CATEGORIES if column.has_categories else 0
    require(len(set(categories)) == len(categories) <= most, "a column has wrong categories")
    return column


def tree_record(tree: Tree) -> Record:
    return Record(
        column=tree.column,
        threshold=tree.threshold,
        child_start=tree.child_start,
        route_start=tree.route_start,
        route_code=tree.route_code,
        route_child=tree.route_child,
        missing_child=tree.missing_child,
        size=tree.size,
        class_weights=tree.value,
    )


def read_tree(fields: Fields, n_categories: Ints, n_classes: int) -> Tree:
    """``n_categories`` has a count for each column: 0 for numbers and dates."""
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
        value=fields.floats("class_weights", (n_nodes, n_classes), 0, LARGEST_WEIGHT),
    )
    _check_children(tree)
    _check_routes(tree, n_categories)
    return tree


def _check_children(tree: Tree) -> None:
    nodes, n_children = np.arange(len(tree.column)), np.diff(tree.child_start)
    is_test = tree.column != LEAF
    is_cut = is_test & (np.diff(tree.route_start) == 0)
    # Each node but the root has one parent. If that comes before it, every walk ends in a leaf.
    require((tree.child_start[:-1] > nodes).all(), "a tree leads back to an earlier node")
    require(((n_children > 0) == is_test).all(), "a leaf has children, or a test has none")
    require((n_children[is_cut] == 2).all(), "a cut has other than two children")
    missing = tree.missing_child
    is_child = (tree.child_start[:-1] <= missing) & (missing < tree.child_start[1:])
    require((is_child | (missing == ALL_CHILDREN)).all(), "missing values go to no child")
    below = np.bincount(np.repeat(nodes, n_children), tree.size[1:], len(nodes))
    least = 1 / LARGEST_WEIGHT  # predictions divide by these sums
    require((below[is_test] > least).all(), "a test has only empty branches")
    require((tree.value.sum(axis=1) > least).all(), "a node has no class weights")


def _check_routes(tree: Tree, n_categories: Ints) -> None:
    node = np.repeat(np.arange(len(tree.column)), np.diff(tree.route_start))
    first, end = tree.child_start[node], tree.child_start[node + 1]
    require(
        ((first <= tree.route_child) & (tree.route_child < end)).all(),
        "a route leads to no child of its node",
    )
    require((tree.route_code < n_categories[tree.column[node]]).all(), "a route has no category")
    require(ascends_within(tree.route_code, tree.route_start), "a node's routes are out of order")


def count_categories(schema: Schema) -> Ints:
    return np.array([len(column.categories) for column in schema.columns], np.int32)


def network_record(selection: Selection, scaling: Scaling, network: Network) -> Record:
    return Record(_inputs_record(selection, scaling), hidden=network.hidden, output=network.output)


def read_network(
    fields: Fields, schema: Schema, n_classes: int
) -> tuple[Selection, Scaling, Network]:
    selection, scaling, n_inputs = _read_inputs(fields, schema)
    hidden = read_weights(fields, "hidden", None, n_inputs + 1)
    output = read_weights(fields, "output", count_outputs(n_classes), len(hidden) + 1)
    n_weights = count_weights(n_inputs, len(hidden), n_classes)
    require(len(hidden) > 0 and n_weights <= MAX_LM_WEIGHTS, "the network has a wrong size")
    return selection, scaling, Network(hidden, output)


def ridges_record(ridges: Ridges) -> Record:
    record = _inputs_record(ridges.selection, ridges.scaling)
    for basis, coefficients, intercepts in ridges.members:
        record[type(basis).__name__.lower()] = Record(
            basis._asdict(), coefficients=coefficients, intercepts=intercepts
        )
    return record


def read_ridges(fields: Fields, schema: Schema, n_classes: int) -> Ridges:
    selection, scaling, n_inputs = _read_inputs(fields, schema)
    plane, steps, bumps = map(fields.record, ("plane", "steps", "bumps"))
    inputs = steps.ints("inputs", (None,), 0, n_inputs)
    thresholds = steps.floats("thresholds", inputs.shape)
    landmarks = bumps.floats("landmarks", (None, n_inputs), -FARTHEST_INPUT, FARTHEST_INPUT)
    sharpness = bumps.value("sharpness", float)
    require(0 < sharpness <= LARGEST_WEIGHT, "'sharpness' is out of range")
    require(
        max(n_inputs, len(inputs)) <= MAX_INPUTS and len(landmarks) <= MAX_LANDMARKS,
        "a regression has a wrong size",
    )

    def ridge(basis: Basis, stored: Fields, n_features: int) -> Ridge:
        coefficients = read_weights(stored, "coefficients", n_features, n_classes)
        return Ridge(basis, coefficients, read_weights(stored, "intercepts", n_classes))

    members = [
        ridge(Plane(), plane, n_inputs),
        ridge(Steps(inputs, thresholds), steps, len(inputs)),
        ridge(Bumps(landmarks, sharpness), bumps, len(landmarks)),
    ]
    return Ridges(selection, scaling, members)


def read_weights(fields: Fields, name: str, *shape: int | None) -> Floats:
    return fields.floats(name, shape, -LARGEST_WEIGHT, LARGEST_WEIGHT)


def _inputs_record(selection: Selection, scaling: Scaling) -> Record:
    return Record(
        columns=selection.columns,
        code_start=selection.code_start,
        codes=selection.codes,
        gappy_columns=selection.gappy_columns,
        centre=scaling.centre,
        spread=scaling.spread,
    )


def _read_inputs(fields: Fields, schema: Schema) -> tuple[Selection, Scaling, int]:
    """How a table becomes one-hot inputs, and how many those are."""
    selection = _read_selection(fields, schema)
    no_rows = EncodedTable(schema, np.empty((0, len(schema.columns))))
    widths = input_widths(select(no_rows, selection).schema)
    scaling = Scaling(
        centre=fields.floats("centre", (len(widths),)),
        spread=fields.floats("spread", (len(widths),), low=np.nextafter(0, 1)),
    )
    return selection, scaling, sum(widths)


def _read_selection(fields: Fields, schema: Schema) -> Selection:
    columns = fields.ints("columns", (None,), 0, len(schema.columns))
    codes = fields.ints("codes", (None,), 0, MAX_CATEGORIES)
    code_start = fields.starts("code_start", len(columns), 0, len(codes))
    gappy_columns = fields.ints("gappy_columns", (None,), 0, len(schema.columns))
    require(
        (np.diff(columns) > 0).all()
        and (np.diff(gappy_columns) > 0).all()
        and ascends_within(codes, code_start),
        "the inputs are out of order",
    )
    column_of_code = np.repeat(columns, np.diff(code_start))
    require((codes < count_categories(schema)[column_of_code]).all(), "an input has no category")
    return Selection(columns, code_start, codes, gappy_columns)
