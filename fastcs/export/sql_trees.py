"""The ways through any tree as SQL, whatever its leaves hold.

Databases limit how deep an expression nests, so nothing nests with the depth of a tree.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import count, islice

import numpy as np

from fastcs.core.errors import InputError, check_choice, listing
from fastcs.core.labels import Labels, class_code
from fastcs.core.limits import MAX_SQL_CHARACTERS
from fastcs.data.precision import LARGEST
from fastcs.data.schema import Schema
from fastcs.export import sql_literals as literals
from fastcs.export.conditions import Branch, Condition, Span, branches, leaf_paths
from fastcs.export.sql_columns import sql_column
from fastcs.export.sql_dialects import MYSQL, POSTGRES, dialect
from fastcs.export.sql_literals import chain
from fastcs.export.wording import within_limit
from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.model import LEAF, Tree

# Comparing many classes repeats each one's sum. Past this length a subquery names the sums instead.
# That is second best: DuckDB may then reorder rows, and a generated column cannot hold it.
LONGEST_REPETITION = 1_000_000
_ANY_VALUE = Span(high=LARGEST)  # at a split of known from missing values


class TreeSql:
    """Writes trees over one table's columns."""

    def __init__(self, schema: Schema, trees: Iterable[Tree]) -> None:
        check_names(schema, {at for tree in trees for at in tree.column.tolist()})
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

    def nested_case(self, tree: Tree, values: Sequence[str]) -> str:
        """``values[leaf]`` where each split has a side for missing values: a condition per split.

        The branch that nests deeper goes on in the same CASE, so that it takes twice the leaves to
        nest one level more.
        """
        cases = [[f"ELSE {value}"] for value in values]  # by node: its branches, the last first
        nesting = [0] * len(values)

        def closed(node: int) -> str:
            if len(cases[node]) == 1:
                return cases[node][0].removeprefix("ELSE ")
            return f"CASE {' '.join(reversed(cases[node]))} END"

        for node in np.flatnonzero(tree.column != LEAF)[::-1].tolist():
            *known, missing = sorted(
                branches(tree, self._schema, node), key=lambda way: way.takes_missing
            )
            inner, outer = known[0].node if known else missing.node, missing.node
            if known:
                condition = self._meets(int(tree.column[node]), known[0].condition)
                if nesting[inner] > nesting[outer]:
                    inner, outer, condition = outer, inner, f"NOT COALESCE({condition}, 1 = 0)"
                cases[outer].append(f"WHEN {condition} THEN {closed(inner)}")
            cases[node], nesting[node] = cases[outer], max(nesting[outer], nesting[inner] + 1)
        return closed(0)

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

    def _meets(self, at: int, condition: Condition) -> str:
        if condition == _ANY_VALUE and not self._schema.columns[at].has_categories:
            return f"({self._column(at).meets(Span(high=0.0))}) IS NOT NULL"
        return self._column(at).meets(condition)

    def _takes(self, at: int, way: Branch) -> str:
        if way.takes_missing:
            return f"{self._column(at).part(way.condition, 1)} = 1"
        return self._column(at).meets(way.condition)


def limited(pieces: Iterable[str], most: int | None = None) -> list[str]:
    return within_limit(pieces, most or MAX_SQL_CHARACTERS, "SQL")


def weighted_sum(values: list[str], weights: Floats) -> str:
    products = [f"{literals.rough(weights[i])} * {values[i]}" for i in np.flatnonzero(weights)]
    return chain(products, " + ") or "0"


def free_names(stem: str, n_names: int, schema: Schema) -> list[str]:
    taken = {name.lower() for name in schema.names}
    names = (f"fastcs_{stem}_{i}" for i in count())
    return list(islice((name for name in names if name not in taken), n_names))


def subquery(result: str, names: list[str], values: Iterable[str], stem: str) -> str:
    """``result``, an expression over ``names``, with each of their values computed once."""
    defined = limited(f"{value} AS {name}" for value, name in zip(values, names, strict=True))
    fence = " OFFSET 0" if dialect() is POSTGRES else ""  # or it would put the values back
    return f"(SELECT {result} FROM (SELECT {', '.join(defined)}{fence}) AS fastcs_{stem})"


def repeating(
    scores: list[str], times: int, schema: Schema, write: Callable[[list[str]], str]
) -> str:
    """``write`` repeats each score up to so many times. Past a length, it gets their names."""
    if times * sum(map(len, scores)) <= LONGEST_REPETITION:
        return write(scores)
    return naming(scores, "score", schema, write)


def naming(values: list[str], stem: str, schema: Schema, write: Callable[[list[str]], str]) -> str:
    if dialect() is MYSQL:  # MariaDB's subqueries in FROM cannot read the outer row
        return write([f"({value})" for value in values])
    names = free_names(stem, len(values), schema)
    return subquery(write(names), names, values, stem)


def chosen_class(classes: Labels, probabilities: bool, label: Hashable | None) -> int | None:
    """The code of the class whose probability ``to_sql`` is asked for. None for the decision."""
    check_choice("probabilities", probabilities, (False, True))
    if label is not None and not probabilities:
        raise InputError("label chooses whose probability is given: add probabilities=True.")
    return class_code(classes, label) if probabilities else None


def is_priced_by_true_class(costs: Floats) -> bool:
    """Whether all errors on a class have one price, above 0."""
    errors = costs[~np.eye(len(costs), dtype=bool)].reshape(len(costs), -1)
    return bool((errors == errors[:, :1]).all() and errors.all())


def check_names(schema: Schema, used: set[int]) -> None:
    alike: dict[bytes, list[int]] = {}
    for at, name in enumerate(schema.names):
        alike.setdefault(name.encode(errors="surrogatepass").lower(), []).append(at)  # ASCII only
    for group in alike.values():
        if len(group) > 1 and used.intersection(group):
            raise InputError(
                f"SQL ignores letter case, and so cannot tell the columns "
                f"{listing(schema.names[at] for at in group)} apart. Rename one and fit again."
            )
