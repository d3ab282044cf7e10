"""The ways through any tree as flat SQL, whatever its leaves hold.

Nothing nests with the depth of a tree: a leaf's way is one condition for each column on it.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_SQL_CHARACTERS
from fastcs.data.schema import Schema
from fastcs.export import sql_literals as literals
from fastcs.export.conditions import Branch, leaf_paths
from fastcs.export.sql_columns import sql_column
from fastcs.export.wording import within_limit
from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.model import LEAF, Tree

_LONGEST_CHAIN = 30  # of operands between brackets: both engines limit an expression's height


class TreeSql:
    """Writes trees over one table's columns."""

    def __init__(self, schema: Schema, trees: Iterable[Tree]) -> None:
        _check_names(schema, {at for tree in trees for at in tree.column.tolist()})
        self._schema = schema
        self._column = cache(lambda at: sql_column(schema.columns[at]))

    def case(self, tree: Tree, values: Sequence[str], otherwise: Iterable[str] = ()) -> str:
        """``values[leaf]``, any SQL, for a row that reaches one leaf.

        Every row does where each split has a side for missing values. Elsewhere the last branches,
        ``otherwise``, get the rows that are divided between leaves.
        """
        if tree.column[0] == LEAF:
            return values[0]
        lines = limited(
            f"WHEN {chain([self._takes(*step) for step in path.items()], ' AND ')}"
            f" THEN {values[leaf]}"
            for leaf, path in leaf_paths(tree, self._schema)
        )
        return "\n".join(limited(["CASE", *(f"  {line}" for line in [*lines, *otherwise]), "END"]))

    def leaf_parts(self, tree: Tree) -> tuple[list[int], list[str]]:
        """The leaves below a split at the root, and the part of a row that reaches each."""
        leaves = []

        def products() -> Iterator[str]:
            for leaf, path in leaf_paths(tree, self._schema):
                leaves.append(leaf)
                parts = [
                    self._column(at).part(way.condition, way.share) for at, way in path.items()
                ]
                yield chain(parts, " * ")

        return leaves, limited(products())

    def _takes(self, at: int, way: Branch) -> str:
        if way.takes_missing:
            return f"{self._column(at).part(way.condition, 1)} = 1"
        return self._column(at).meets(way.condition)


def limited(pieces: Iterable[str], most: int | None = None) -> list[str]:
    return within_limit(pieces, most or MAX_SQL_CHARACTERS, "SQL")


def weighted_sum(values: list[str], weights: Floats) -> str:
    products = [f"{literals.rough(weights[i])} * {values[i]}" for i in np.flatnonzero(weights)]
    return chain(products, " + ") or "0"


def chain(operands: Sequence[str], operator: str) -> str:
    while len(operands) > _LONGEST_CHAIN:
        starts = range(0, len(operands), _LONGEST_CHAIN)
        operands = [f"({operator.join(operands[i : i + _LONGEST_CHAIN])})" for i in starts]
    return operator.join(operands)


def _check_names(schema: Schema, used: set[int]) -> None:
    alike: dict[bytes, list[int]] = {}
    for at, name in enumerate(schema.names):
        alike.setdefault(name.encode(errors="surrogatepass").lower(), []).append(at)  # ASCII only
    for group in alike.values():
        if len(group) > 1 and used.intersection(group):
            raise InputError(
                f"SQL ignores letter case, and so cannot tell the columns "
                f"{listing(schema.names[at] for at in group)} apart. Rename one and fit again."
            )
