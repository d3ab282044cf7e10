"""The rows that ``fastcs predict`` writes, a block of the file at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fastcs.core.costs import cheapest_decision
from fastcs.export.explanations import reason_columns
from fastcs.io.copies import Copier
from fastcs.io.matching import Matcher
from fastcs.io.source import Source
from fastcs.learners.base import CostClassifier
from fastcs.learners.explainable import ExplainableClassifier

_MOST_PROBABILITIES = 1_000_000  # at a time: a model may have a thousand classes


def predictions(
    model: CostClassifier, source: Source, keep: Sequence[str], n_reasons: int
) -> Iterator[pd.DataFrame]:
    """At least one frame, so that a file without rows still gets a header."""
    matcher = Matcher(source, model.schema_)
    names = ["prediction", *(f"p_{label}" for label in model.classes_), "expected_cost"]
    reasons = reason_columns(n_reasons)
    copier = Copier(source, keep, taken=[*names, *reasons])
    step, is_empty = _MOST_PROBABILITIES // (len(names) + n_reasons), True
    for block in source.blocks:
        if not len(block.lines):
            continue
        features, copies = matcher.frame(block), copier.frame(block)
        for start in range(0, len(features), step):
            rows = features.iloc[start : start + step].reset_index(drop=True)
            answers = _answers(model, rows).set_axis(names, axis=1)
            answers = answers.join(copies.iloc[start : start + step].reset_index(drop=True))
            if reasons:
                assert isinstance(model, ExplainableClassifier)
                answers = answers.join(model.reasons(rows, n_reasons))
            yield answers
        is_empty = False
    if is_empty:
        yield pd.DataFrame(columns=[*names, *copier.names, *reasons])
    matcher.note_unseen()


def _answers(model: CostClassifier, features: pd.DataFrame) -> pd.DataFrame:
    table, costs = model._encode(features), model.cost_matrix_
    probabilities = model._probabilities(table)
    if type(model)._decisions is CostClassifier._decisions:  # which would work them out again
        decisions = cheapest_decision(probabilities, costs)
    else:
        decisions = model._decisions(table, costs)
    expected = np.einsum("ij,ij->i", probabilities, costs.T[decisions])
    labels = pd.Categorical.from_codes(decisions, model.classes_)
    return pd.DataFrame(dict(enumerate([labels, *probabilities.T, expected])))
