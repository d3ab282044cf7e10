"""What a row's value must be to take a branch, and all that it must be to reach a leaf."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np

from fastcs.data.schema import Column, Schema
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, Tree


class Span(NamedTuple):
    """The numbers or dates with ``low < value <= high``."""

    low: float = -inf
    high: float = inf


class Among(NamedTuple):
    """The categories of these codes or, if ``negated``, the column's other categories."""

    codes: frozenset[int]
    negated: bool = False


Condition: TypeAlias = Span | Among


class Branch(NamedTuple):
    node: int
    condition: Condition
    share: float  # the part of a row that goes this way when the value is missing
    takes_missing: bool  # whether it is the split's one side for missing values


Path: TypeAlias = dict[int, Branch]  # by column: all of its splits on the way, merged into one


def branches(tree: Tree, schema: Schema, node: int) -> list[Branch]:
    """The ways on from a split, without any that no value takes."""
    first, end = tree.child_start[node : node + 2].tolist()
    routes = slice(*tree.route_start[node : node + 2])
    conditions: list[Condition]
    if routes.start == routes.stop:
        threshold = float(tree.threshold[node])
        conditions = [Span(high=threshold), Span(low=threshold)]
    else:
        groups: list[set[int]] = [set() for _ in range(first, end)]
        for code, child in zip(tree.route_code[routes], tree.route_child[routes], strict=True):
            groups[child - first].add(int(code))
        conditions = [Among(frozenset(group)) for group in groups[:-1]]
        conditions.append(Among(frozenset().union(*groups[:-1]), negated=True))
    is_side = np.arange(first, end) == tree.missing_child[node]
    sizes = tree.size[first:end] if tree.missing_child[node] == ALL_CHILDREN else is_side
    column = schema.columns[tree.column[node]]
    ways = map(
        Branch, range(first, end), conditions, (sizes / sizes.sum()).tolist(), is_side.tolist()
    )
    return [way for way in ways if way.share > 0 or is_possible(way.condition, column)]


def leaf_paths(tree: Tree, schema: Schema) -> Iterator[tuple[int, Path]]:
    """Each leaf that some row can reach, from left to right, with the way to it."""
    stack: list[tuple[int, Path]] = [(0, {})]
    while stack:
        node, path = stack.pop()
        at = int(tree.column[node])
        if at == LEAF:
            yield node, path
            continue
        column = schema.columns[at]
        for branch in reversed(branches(tree, schema, node)):
            if earlier := path.get(at):
                both = _both(earlier.condition, branch.condition, column)
                takes_missing = earlier.takes_missing and branch.takes_missing
                branch = Branch(branch.node, both, earlier.share * branch.share, takes_missing)
            if branch.share > 0 or is_possible(branch.condition, column):
                stack.append((branch.node, path | {at: branch}))


def is_possible(condition: Condition, column: Column) -> bool:
    if isinstance(condition, Among):
        return len(condition.codes) != (len(column.categories) if condition.negated else 0)
    if column.has_categories:
        return bool(code_range(condition, column))
    return condition.low < condition.high


def code_range(span: Span, column: Column) -> range:
    first, last = np.clip(np.floor(span), -1, len(column.categories) - 1)
    return range(int(first) + 1, int(last) + 1)


def codes_of(condition: Condition, column: Column) -> list[int]:
    """The categories that meet a condition, in order."""
    if isinstance(condition, Span):
        return list(code_range(condition, column))
    if condition.negated:
        return [code for code in range(len(column.categories)) if code not in condition.codes]
    return sorted(condition.codes)


def _both(one: Condition, other: Condition, column: Column) -> Condition:
    if isinstance(one, Span) and isinstance(other, Span):
        return Span(max(one.low, other.low), min(one.high, other.high))
    one, other = _as_among(one, column), _as_among(other, column)
    if one.negated and other.negated:
        return Among(one.codes | other.codes, negated=True)
    if one.negated or other.negated:
        return Among(other.codes - one.codes if one.negated else one.codes - other.codes)
    return Among(one.codes & other.codes)


def _as_among(condition: Condition, column: Column) -> Among:
    if isinstance(condition, Among):
        return condition
    return Among(frozenset(code_range(condition, column)))
