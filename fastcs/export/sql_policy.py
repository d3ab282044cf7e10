"""A `Policy` as SQL: its estimator's scores, its recalibration, its costs and its cut-offs."""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fastcs.cleaning.clean_booster import as_booster
from fastcs.core.errors import InputError
from fastcs.export import sql_literals as literals
from fastcs.export.sql import probabilities_sql
from fastcs.export.sql_columns import with_column_checks
from fastcs.export.sql_decisions import count_comparisons, row_decision_sql
from fastcs.export.sql_dialects import writing_for
from fastcs.export.sql_formulas import term_sql
from fastcs.export.sql_scores import score_sql, scores_answer
from fastcs.export.sql_trees import chosen_class, repeating
from fastcs.kernels.common.model import Tree
from fastcs.policy.calibration import Calibration
from fastcs.policy.scores import Scores

if TYPE_CHECKING:
    from fastcs.policy.policy import Policy


def policy_sql(
    policy: "Policy", probabilities: bool, label: Hashable | None, dialect: str | None
) -> str:
    code, model = chosen_class(policy.classes_, probabilities, label), as_booster(policy._model)
    if isinstance(model, type(policy)) or not (
        isinstance(model, Scores) or hasattr(model, "to_sql")
    ):
        raise InputError(
            f"A Policy around {type(model).__name__} cannot be written as SQL. That takes fastcs's "
            "booster or tree, a NoiseAwareClassifier around the booster, or Scores."
        )
    schema, costs = policy.schema_, policy.cost_table_
    columns = list(costs.columns if code is None else ())
    trees: list[Tree] = []
    with writing_for(dialect):
        if isinstance(model, Scores):
            answer = _guarded(_from_shares(policy, _column_shares(model), code), model)
            columns += model.schema_.names
        elif hasattr(model, "ensemble_"):
            trees = model.ensemble_.trees
            scores = _recalibrated_scores(score_sql(model.ensemble_, schema), policy._calibration)
            answer = scores_answer(scores, schema, costs, code, policy._prices)
        else:
            trees = [model.tree_]
            answer = _from_shares(policy, probabilities_sql(model._annotated()), code)
        return with_column_checks(answer, schema, trees, columns)


def _recalibrated_scores(scores: list[str], calibration: Calibration | None) -> list[str]:
    if calibration is None:
        return scores
    slope, intercepts, _ = calibration
    shifts = np.diff(intercepts) if len(intercepts) == 2 else intercepts
    return [
        f"({literals.rough(slope)} * {score} + {literals.rough(shift)})"
        for score, shift in zip(scores, shifts, strict=True)
    ]


def _from_shares(policy: "Policy", shares: list[str], code: int | None) -> str:
    costs, schema = policy.cost_table_, policy.schema_
    if (calibration := policy._calibration) is not None:
        slope, floor = literals.rough(calibration.slope), literals.rough(calibration.floor)
        factors = map(literals.rough, np.exp(calibration.intercepts - calibration.intercepts.max()))
        shares = [
            f"({factor} * pow(CASE WHEN {share} < {floor} THEN {floor} ELSE {share} END, {slope}))"
            for factor, share in zip(factors, shares, strict=True)
        ]
    if code is None:
        write = partial(row_decision_sql, costs, schema=schema, prices=policy._prices)
        return repeating(shares, count_comparisons(costs), schema, write)
    if calibration is None:
        return shares[code]
    return f"({shares[code]} / ({literals.chain(shares, ' + ')}))"


def _column_shares(scores: Scores) -> list[str]:
    names = scores._names_by_class()
    rest = f"(1 - ({literals.chain([term_sql(n) for n in names if n is not None], ' + ')}))"
    return [rest if name is None else term_sql(name) for name in names]


def _guarded(answer: str, scores: Scores) -> str:
    """A row without a probability gets no answer."""
    checks = [f"{term_sql(name)} BETWEEN 0 AND 1" for name in scores.schema_.names]
    return f"CASE WHEN {literals.chain(checks, ' AND ')} THEN {answer} END"
