"""A classification tree as one flat SQL expression, which SQLite and DuckDB both run.

    CASE WHEN <the way to a leaf> THEN <its class>     for a row that has every value it needs
         WHEN <a class is no dearer than each later one> THEN <that class>     for any other row
         ELSE <the last class> END

The second kind of WHEN blends leaves as ``predict`` does. The part of a row that reaches a leaf is
a product with one factor for each column on the way, so that a difference of expected costs is a
sum of products, and nothing nests with the depth of the tree.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from fastcs.data.schema import Schema
from fastcs.export import sql_literals as literals
from fastcs.export.sql_trees import TreeSql, chain, limited, weighted_sum
from fastcs.export.wording import TooLongError
from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.prediction import TIE, DecisionRule
from fastcs.learners.annotated_tree import AnnotatedTree

# Comparing many classes repeats each one's sum. Past this length a subquery names the sums instead.
# That is second best: DuckDB may then reorder rows, and a generated column cannot hold it.
_LONGEST_REPETITION = 1_000_000


class _Terms(NamedTuple):
    """A row's class shares are ``values @ shares``, and its support is ``values @ support``."""

    values: list[str]
    shares: Floats  # (terms, classes)
    support: Floats


class _Choice(NamedTuple):
    rule: DecisionRule
    prior: Floats
    labels: list[str]


def tree_sql(model: AnnotatedTree) -> str:
    tree, labels = model.tree, [literals.label(label) for label in model.classes]
    if tree.column[0] == LEAF or len(labels) == 1:
        return labels[model.decision[0]]
    sql = TreeSql(model.schema, [tree])
    leaves, parts = sql.leaf_parts(tree)
    weights, root = tree.value[leaves], tree.value[0]
    terms = _Terms(parts, weights / weights.sum(axis=1, keepdims=True), weights.sum(axis=1))
    blend = _blend(terms, _Choice(model.rule, root / root.sum(), labels), model.schema)
    return sql.case(tree, [labels[code] for code in model.decision], blend)


def _blend(terms: _Terms, choice: _Choice, schema: Schema) -> list[str]:
    """The last branches of the CASE, for the rows that take no single way."""
    if len(choice.labels) == 2:
        return limited(_comparisons(terms, choice))
    try:
        return limited(_comparisons(terms, choice), _LONGEST_REPETITION)
    except TooLongError:
        pass
    sums = [*terms.shares.T, terms.support] if choice.rule.smoothed else [*terms.shares.T]
    taken = {name.lower() for name in schema.names}
    free_names = (name for i in count() if (name := f"fastcs_sum_{i}") not in taken)
    names = [next(free_names) for _ in sums]
    defined = limited(
        f"{weighted_sum(terms.values, weights)} AS {name}"
        for weights, name in zip(sums, names, strict=True)
    )
    identity = np.eye(len(names), len(choice.labels) + 1)
    cases = limited(_comparisons(_Terms(names, identity[:, :-1], identity[:, -1]), choice))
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
        extra = weighted_sum(terms.values, expected[:, own] - expected[:, other])
        if rule.smoothed:  # (support * extra + prior's extra) / (support + 1) <= TIE
            room = TIE - float(choice.prior @ (rule.costs[:, own] - rule.costs[:, other]))
            support = weighted_sum(terms.values, terms.support)
            return f"({support}) * ({extra} - {literals.rough(TIE)}) <= {literals.rough(room)}"
        check = f"{extra} <= {literals.rough(TIE)}"
        return f"({check} OR {share(other)} = 0)" if checks_shares else check

    def share(code: int) -> str:
        return weighted_sum(terms.values, terms.shares[:, code])

    for place, own in enumerate(order[:-1]):
        checks = [f"{share(own)} > 0"] if checks_shares else []
        checks += limited(is_no_dearer(own, other) for other in order[place + 1 :])
        yield f"WHEN {chain(checks, ' AND ')} THEN {choice.labels[own]}"
    yield f"ELSE {choice.labels[order[-1]]}"


def _is_dear_without_share(costs: Floats) -> bool:
    """Whether a class with no share loses anyway: it does if errors are priced by true class."""
    errors = costs[~np.eye(len(costs), dtype=bool)].reshape(len(costs), -1)
    return bool((errors == errors[:, :1]).all() and errors.all())
