"""A sum of trees as SQL: its scores, the probabilities from them, and the decision from those.

Two classes have one score, the log-odds of the second. More have a logit each.
"""

from collections.abc import Hashable, Iterator, Sequence
from math import log

import numpy as np

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import regrets
from fastcs.core.decisions import ROUNDING
from fastcs.data.schema import Schema
from fastcs.export import sql_literals as literals
from fastcs.export.sql_columns import with_column_checks
from fastcs.export.sql_decisions import count_comparisons, row_decision_sql
from fastcs.export.sql_literals import chain
from fastcs.export.sql_trees import (
    TreeSql,
    chosen_class,
    is_priced_by_true_class,
    limited,
    naming,
    repeating,
    weighted_sum,
)
from fastcs.kernels.boost.ensemble import Ensemble
from fastcs.kernels.common.arrays import Floats

_PLUS_TREE = "\n + "


def boost_sql(
    ensemble: Ensemble,
    schema: Schema,
    costs: CostTable,
    probabilities: bool,
    label: Hashable | None,
) -> str:
    code, scores = chosen_class(costs.classes, probabilities, label), score_sql(ensemble, schema)
    answer = scores_answer(scores, schema, costs, code)
    return with_column_checks(answer, schema, ensemble.trees, costs.columns if code is None else ())


def scores_answer(
    scores: list[str],
    schema: Schema,
    costs: CostTable,
    code: int | None,
    prices: Floats | None = None,
) -> str:
    """The probability of a class, or with None the decision, with ``prices`` added to the costs."""
    classes = costs.classes
    if code is not None:
        return probability_sql(scores, len(classes), code, schema)
    if (costs.is_plain and prices is None) or len(costs.decisions) == 1:
        labels = list(map(literals.label, classes))
        return decision_sql(scores, regrets(costs.numbers), labels, schema)

    def by_row_costs(named: list[str]) -> str:
        shares = ["1e0", *map(literals.exp, named)][-len(classes) :]
        return row_decision_sql(costs, shares, schema, prices=prices)

    return repeating(scores, count_comparisons(costs), schema, by_row_costs)


def score_sql(ensemble: Ensemble, schema: Schema) -> list[str]:
    sql, n_scores = TreeSql(schema, ensemble.trees), len(ensemble.base)
    terms = limited(
        sql.nested_case(tree, list(map(literals.rough, tree.value[:, 0].tolist())))
        for tree in ensemble.trees
    )
    return [
        f"({chain([literals.rough(base), *terms[score::n_scores]], _PLUS_TREE)})"
        for score, base in enumerate(ensemble.base.tolist())
    ]


def probability_sql(scores: list[str], n_classes: int, code: int, schema: Schema) -> str:
    if n_classes == 2:
        return f"(1 / (1 + {literals.exp('-' * code + scores[0])}))"
    return repeating(scores, n_classes - 1, schema, lambda named: _softmax(named, code))


def decision_sql(scores: list[str], costs: Floats, labels: list[str], schema: Schema) -> str:
    """``costs`` are regrets. Where the scores themselves can be compared, it needs no exp()."""
    if len(labels) == 1 or not costs[:, 0].any():
        return labels[0]
    if len(labels) == 2:
        false_alarm, miss = costs[0, 1], costs[1, 0]
        if not false_alarm:
            return labels[1]
        threshold = literals.rough(log(false_alarm / miss) + ROUNDING)
        return f"CASE WHEN {scores[0]} <= {threshold} THEN {labels[0]} ELSE {labels[1]} END"
    if is_priced_by_true_class(costs):  # the class with the most price × probability is cheapest
        shifts = np.log(costs.max(axis=1)).tolist()

        def largest(named: list[str]) -> str:
            pairs = zip(shifts, named, strict=True)
            return least([f"{literals.rough(-shift)} - {score}" for shift, score in pairs], labels)

        return repeating(scores, len(labels) - 1, schema, largest)

    def by_expected_costs(shares: list[str]) -> str:
        expected = [weighted_sum(shares, prices) for prices in costs.T]
        return naming(expected, "cost", schema, lambda named: least(named, labels))

    def by_probabilities(named: list[str]) -> str:
        shares = limited(_softmax(named, code) for code in range(len(labels)))
        return naming(shares, "probability", schema, by_expected_costs)

    return naming(scores, "score", schema, by_probabilities)


def least(values: Sequence[str], labels: Sequence[str]) -> str:
    """The label of the least value, or the first of those that equal it but for rounding."""

    def branches() -> Iterator[str]:
        for candidate, label in enumerate(labels[:-1]):
            checks = [
                f"{values[candidate]} <= {other} + {ROUNDING}" for other in values[candidate + 1 :]
            ]
            yield f"WHEN {chain(checks, ' AND ')} THEN {label}"

    return "\n".join(["CASE", *limited(branches()), f"ELSE {labels[-1]} END"])


def _softmax(scores: list[str], code: int) -> str:
    """In a form where an overflow gives 0."""
    others = [literals.exp(f"{s} - {scores[code]}") for i, s in enumerate(scores) if i != code]
    return f"(1 / ({chain(['1e0', *others], ' + ')}))"
