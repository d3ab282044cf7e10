"""A fitted tree as one flat SQL expression, which SQLite and DuckDB both run.

    CASE WHEN <the way to a leaf> THEN <its class>     for a row that has every value it needs
         WHEN <a class is no dearer than each later one> THEN <that class>     for any other row
         ELSE <the last class> END

The second kind of WHEN blends leaves as ``predict`` does. The part of a row that reaches a leaf is
a product with one factor for each column on the way, so that a difference of expected costs is a
sum of products, and nothing nests with the depth of the tree.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_SQL_CHARACTERS
from fastcs.data.schema import Schema
from fastcs.export import sql_literals as literals
from fastcs.export.answers import node_answers
from fastcs.export.conditions import leaf_paths
from fastcs.export.sql_columns import SqlColumn, sql_column
from fastcs.export.wording import TooLongError, within_limit
from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.prediction import TIE, DecisionRule
from fastcs.learners.tree import CostTreeClassifier

# Comparing many classes repeats each one's sum. Past this length a subquery names the sums instead.
# That is second best: DuckDB may then reorder rows, and a generated column cannot hold it.
_LONGEST_REPETITION = 1_000_000
_LONGEST_CHAIN = 30  # of operands between brackets: both engines limit an expression's height


class _Terms(NamedTuple):
    """A row's class shares are ``values @ shares``, and its support is ``values @ support``."""

    values: list[str]
    shares: Floats  # (terms, classes)
    support: Floats


class _Choice(NamedTuple):
    rule: DecisionRule
    prior: Floats
    labels: list[str]


def tree_sql(model: CostTreeClassifier) -> str:
    decisions = node_answers(model).decision
    tree, labels = model.tree_, [literals.label(label) for label in model.classes_]
    if tree.column[0] == LEAF or len(labels) == 1:
        return labels[decisions[0]]
    _check_names(model.schema_, set(tree.column.tolist()))

    @cache
    def column(at: int) -> SqlColumn:
        return sql_column(model.schema_.columns[at])

    def whens() -> Iterator[str]:
        for leaf, path in leaf_paths(tree, model.schema_):
            conditions = [column(at).meets(way.condition) for at, way in path.items()]
            yield f"WHEN {_chain(conditions, ' AND ')} THEN {labels[decisions[leaf]]}"

    def parts() -> Iterator[str]:
        for leaf, path in leaf_paths(tree, model.schema_):
            leaves.append(leaf)
            yield _chain([column(at).part(*way[1:]) for at, way in path.items()], " * ")

    leaves: list[int] = []
    lines, values = _limited(whens()), _limited(parts())
    weights, root = tree.value[leaves], tree.value[0]
    terms = _Terms(values, weights / weights.sum(axis=1, keepdims=True), weights.sum(axis=1))
    choice = _Choice(model._decision_rule(model.cost_matrix_), root / root.sum(), labels)
    lines += _blend(terms, choice, model.schema_)
    return "\n".join(_limited(["CASE", *(f"  {line}" for line in lines), "END"]))


def _limited(pieces: Iterable[str], most: int | None = None) -> list[str]:
    return within_limit(pieces, most or MAX_SQL_CHARACTERS, "SQL")


def _check_names(schema: Schema, tested: set[int]) -> None:
    alike: dict[bytes, list[int]] = {}
    for at, name in enumerate(schema.names):
        alike.setdefault(name.encode(errors="surrogatepass").lower(), []).append(at)  # ASCII only
    for group in alike.values():
        if len(group) > 1 and tested.intersection(group):
            raise InputError(
                f"SQL ignores letter case, and so cannot tell the columns "
                f"{listing(schema.names[at] for at in group)} apart. Rename one and fit again."
            )


def _blend(terms: _Terms, choice: _Choice, schema: Schema) -> list[str]:
    """The last branches of the CASE, for the rows that take no single way."""
    if len(choice.labels) == 2:
        return _limited(_comparisons(terms, choice))
    try:
        return _limited(_comparisons(terms, choice), _LONGEST_REPETITION)
    except TooLongError:
        pass
    sums = [*terms.shares.T, terms.support] if choice.rule.smoothed else [*terms.shares.T]
    taken = {name.lower() for name in schema.names}
    free_names = (name for i in count() if (name := f"fastcs_sum_{i}") not in taken)
    names = [next(free_names) for _ in sums]
    defined = _limited(
        f"{_sum(terms.values, weights)} AS {name}"
        for weights, name in zip(sums, names, strict=True)
    )
    identity = np.eye(len(names), len(choice.labels) + 1)
    cases = _limited(_comparisons(_Terms(names, identity[:, :-1], identity[:, -1]), choice))
    return ["ELSE (SELECT CASE", *cases, f"END FROM (SELECT {', '.join(defined)}) AS fastcs_sums)"]


def _comparisons(terms: _Terms, choice: _Choice) -> Iterator[str]:
    """In pieces, so that a text that grows too long is given up early.

    A class that fails is not the cheapest, so the later ones need not be compared with it.
    """
    rule = choice.rule
    order = sorted(range(len(choice.labels)), key=lambda code: code != rule.preferred)
    expected = terms.shares @ rule.costs
    checks_shares = rule.needs_share and not _is_dear_without_share(rule.costs)

    def is_no_dearer(own: int, other: int) -> str:
        extra = _sum(terms.values, expected[:, own] - expected[:, other])
        if rule.smoothed:  # (support * extra + prior's extra) / (support + 1) <= TIE
            room = TIE - float(choice.prior @ (rule.costs[:, own] - rule.costs[:, other]))
            support = _sum(terms.values, terms.support)
            return f"({support}) * ({extra} - {literals.rough(TIE)}) <= {literals.rough(room)}"
        test = f"{extra} <= {literals.rough(TIE)}"
        return f"({test} OR {share(other)} = 0)" if checks_shares else test

    def share(code: int) -> str:
        return _sum(terms.values, terms.shares[:, code])

    for place, own in enumerate(order[:-1]):
        tests = [f"{share(own)} > 0"] if checks_shares else []
        tests += _limited(is_no_dearer(own, other) for other in order[place + 1 :])
        yield f"WHEN {_chain(tests, ' AND ')} THEN {choice.labels[own]}"
    yield f"ELSE {choice.labels[order[-1]]}"


def _is_dear_without_share(costs: Floats) -> bool:
    """Whether a class with no share loses anyway: it does if errors are priced by true class."""
    errors = costs[~np.eye(len(costs), dtype=bool)].reshape(len(costs), -1)
    return bool((errors == errors[:, :1]).all() and errors.all())


def _sum(values: list[str], weights: Floats) -> str:
    products = [f"{literals.rough(weights[i])} * {values[i]}" for i in np.flatnonzero(weights)]
    return _chain(products, " + ") or "0"


def _chain(operands: Sequence[str], operator: str) -> str:
    while len(operands) > _LONGEST_CHAIN:
        starts = range(0, len(operands), _LONGEST_CHAIN)
        operands = [f"({operator.join(operands[i : i + _LONGEST_CHAIN])})" for i in starts]
    return operator.join(operands)
