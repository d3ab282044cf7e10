"""A booster's trees as stored fields, and the checks that make loaded ones safe to read.

Thousands of small trees are stored as one set of arrays. What only splits have is stored for the
splits alone, and values for the leaves.
"""

import numpy as np

from fastcs.core.limits import MAX_CATEGORIES
from fastcs.data.schema import Schema
from fastcs.kernels.boost.ensemble import Ensemble
from fastcs.kernels.boost.model import MAX_LEAVES, blank_trees, first_children
from fastcs.kernels.common.arrays import Singles
from fastcs.kernels.common.model import LEAF
from fastcs.learners.stored.fields import (
    LARGEST_WEIGHT,
    Fields,
    Record,
    Shape,
    ascends_within,
    require,
)
from fastcs.learners.stored.trees import count_categories


def ensemble_record(ensemble: Ensemble) -> Record:
    packed = ensemble.packed
    is_split = packed.column != LEAF
    return Record(
        base=ensemble.base,
        n_nodes=packed.n_nodes,
        column=packed.column,
        size=packed.size,
        threshold=packed.threshold[is_split],
        missing_side=packed.missing_side[is_split],
        n_routes=packed.n_routes[is_split],
        route_code=packed.route_code,
        value=packed.value[~is_split],
    )


def read_ensemble(fields: Fields, schema: Schema, n_scores: int) -> Ensemble:
    n_categories = count_categories(schema)
    n_nodes = fields.ints("n_nodes", (None,), 1, 2 * MAX_LEAVES)
    require(len(n_nodes) and len(n_nodes) % n_scores == 0, "a round lacks a tree")
    column = fields.ints("column", (int(n_nodes.sum()),), LEAF, len(n_categories))
    is_split = column != LEAF
    n_splits = int(is_split.sum())
    n_routes = fields.ints("n_routes", (n_splits,), 0, MAX_CATEGORIES + 1)
    packed = blank_trees(n_nodes, 0)._replace(
        column=column,
        size=fields.floats("size", column.shape, 1 / LARGEST_WEIGHT, LARGEST_WEIGHT),
        route_code=fields.ints("route_code", (int(n_routes.sum()),), 0, MAX_CATEGORIES),
    )
    packed.threshold[is_split] = fields.floats("threshold", (n_splits,))
    sides = fields.array("missing_side", np.bool_, (n_splits,))
    packed.missing_side[is_split] = sides.view(np.uint8)  # a damaged file may hold any byte
    packed.n_routes[is_split] = n_routes
    packed.value[~is_split] = read_scores(fields, "value", (len(column) - n_splits,))

    splits_by_tree = np.add.reduceat(is_split, n_nodes.cumsum() - n_nodes, dtype=np.int64)
    require((2 * splits_by_tree + 1 == n_nodes).all(), "a tree has a wrong number of leaves")
    leads_on = first_children(packed) > np.arange(len(column))
    require(leads_on.all(), "a tree leads back to an earlier node")
    has_category = packed.route_code < np.repeat(n_categories[column[is_split]], n_routes)
    require(has_category.all(), "a route has no category")
    require(
        ascends_within(packed.route_code, n_routes.cumsum()), "a node's routes are out of order"
    )
    return Ensemble(fields.weights("base", n_scores), packed)


def read_scores(fields: Fields, name: str, shape: Shape) -> Singles:
    scores = fields.array(name, np.float32, shape)
    require(np.isfinite(scores).all(), f"{name!r} holds a number that is out of range")
    return scores
