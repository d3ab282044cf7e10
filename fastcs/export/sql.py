"""A classification tree as one flat SQL expression.

    CASE WHEN <the way to a leaf> THEN <its class>     for a row that has every value it needs
         WHEN <a class is no dearer than each later one> THEN <that class>     for any other row
         ELSE <the last class> END

The second kind of WHEN blends leaves as ``predict`` does. The part of a row that reaches a leaf is
a product with one factor for each column on the way, so that a difference of expected costs is a
sum of products, and nothing nests with the depth of the tree.
"""

from collections.abc import Hashable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fastcs.core.cost_table import CostTable
from fastcs.data.schema import Schema
from fastcs.export import sql_literals as literals
from fastcs.export.sql_columns import with_column_checks
from fastcs.export.sql_decisions import count_comparisons, matches_sql, row_decision_sql
from fastcs.export.sql_dialects import MYSQL, dialect
from fastcs.export.sql_literals import chain
from fastcs.export.sql_trees import (
    LONGEST_REPETITION,
    TreeSql,
    chosen_class,
    free_names,
    is_priced_by_true_class,
    limited,
    repeating,
    subquery,
    weighted_sum,
)
from fastcs.export.wording import TooLongError
from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.prediction import TIE, DecisionRule
from fastcs.learners.annotated_tree import AnnotatedTree


class _Terms(NamedTuple):
    """A row's class shares are ``values @ shares``, and its support is ``values @ support``."""

    values: list[str]
    shares: Floats  # (terms, classes)
    support: Floats


class _Choice(NamedTuple):
    rule: DecisionRule
    prior: Floats
    labels: list[str]


def tree_sql(model: AnnotatedTree, probabilities: bool, label: Hashable | None) -> str:
    code = chosen_class(model.classes, probabilities, label)
    if code is None and model.row_costs is not None and len(model.row_costs.decisions) > 1:
        expression = _by_row_costs(model, model.row_costs)
        return with_column_checks(expression, model.schema, [model.tree], model.row_costs.columns)
    return with_column_checks(_answer(model, code), model.schema, [model.tree])


def _by_row_costs(model: AnnotatedTree, costs: CostTable) -> str:
    first = []
    if model.fixed_costs is not None and not costs.actions:
        first = [f"WHEN {matches_sql(costs, model.fixed_costs)} THEN {_answer(model, None)}"]
    write = partial(row_decision_sql, costs, schema=model.schema, first=first)
    return repeating(probabilities_sql(model), count_comparisons(costs), model.schema, write)


def probabilities_sql(model: AnnotatedTree) -> list[str]:
    return limited(f"({_answer(model, code)})" for code in range(len(model.classes)))


def _answer(model: AnnotatedTree, code: int | None) -> str:
    """The probability of a class, or with None the tree's own decision."""
    tree, labels = model.tree, [literals.label(label) for label in model.classes]
    if code is None:
        answers = [labels[decision] for decision in model.decision]
    else:
        answers = list(map(literals.rough, model.probabilities[:, code]))
    if tree.column[0] == LEAF or len(labels) == 1:
        return answers[0]
    sql = TreeSql(model.schema, [tree])
    leaves, parts = sql.leaf_parts(tree)
    weights, prior = tree.value[leaves], tree.value[0] / tree.value[0].sum()
    terms = _Terms(parts, weights / weights.sum(axis=1, keepdims=True), weights.sum(axis=1))
    if code is None:
        blend = _blend(terms, _Choice(model.rule, prior, labels), model.schema)
    else:
        blend = [f"ELSE {_probability(terms, prior, model.distortion, code)}"]
    return sql.case(tree, answers, blend)


def _probability(terms: _Terms, prior: Floats, distortion: Floats, code: int) -> str:
    """The blended shares, smoothed towards the prior and freed of the costs' weights."""
    support = weighted_sum(terms.values, terms.support)

    def smoothed(factors: Floats) -> str:
        share = weighted_sum(terms.values, terms.shares @ factors)
        return f"(({support}) * ({share}) + {literals.rough(float(prior @ factors))})"

    is_own = np.arange(len(prior)) == code
    return f"{smoothed(is_own / distortion)} / {smoothed(1 / distortion)}"


def _blend(terms: _Terms, choice: _Choice, schema: Schema) -> list[str]:
    """The last branches of the CASE, for the rows that take no single way."""
    if len(choice.labels) == 2 or dialect() is MYSQL:
        return limited(_comparisons(terms, choice))
    try:
        return limited(_comparisons(terms, choice), LONGEST_REPETITION)
    except TooLongError:
        pass
    sums = [*terms.shares.T, terms.support] if choice.rule.smoothed else [*terms.shares.T]
    names = free_names("sum", len(sums), schema)
    identity = np.eye(len(names), len(choice.labels) + 1)
    cases = limited(_comparisons(_Terms(names, identity[:, :-1], identity[:, -1]), choice))
    values = (weighted_sum(terms.values, weights) for weights in sums)
    return ["ELSE " + subquery("\n  ".join(["CASE", *cases, "END"]), names, values, "sums")]


def _comparisons(terms: _Terms, choice: _Choice) -> Iterator[str]:
    """In pieces, so that a text that grows too long is given up early.

    A class that fails is not the cheapest, so the later ones need not be compared with it.
    """
    rule = choice.rule
    order = sorted(range(len(choice.labels)), key=lambda code: code != rule.preferred)
    expected = terms.shares @ rule.costs
    # Where errors are priced by true class, a class with no share loses anyway.
    checks_shares = rule.needs_share and not is_priced_by_true_class(rule.costs)

    def costs_no_more(candidate: int, other: int) -> str:
        extra = weighted_sum(terms.values, expected[:, candidate] - expected[:, other])
        if rule.smoothed:  # (support * extra + prior's extra) / (support + 1) <= TIE
            room = TIE - float(choice.prior @ (rule.costs[:, candidate] - rule.costs[:, other]))
            support = weighted_sum(terms.values, terms.support)
            return f"({support}) * ({extra} - {literals.rough(TIE)}) <= {literals.rough(room)}"
        check = f"{extra} <= {literals.rough(TIE)}"
        return f"({check} OR {share(other)} = 0)" if checks_shares else check

    def share(code: int) -> str:
        return weighted_sum(terms.values, terms.shares[:, code])

    for place, candidate in enumerate(order[:-1]):
        checks = [f"{share(candidate)} > 0"] if checks_shares else []
        checks += limited(costs_no_more(candidate, other) for other in order[place + 1 :])
        yield f"WHEN {chain(checks, ' AND ')} THEN {choice.labels[candidate]}"
    yield f"ELSE {choice.labels[order[-1]]}"
