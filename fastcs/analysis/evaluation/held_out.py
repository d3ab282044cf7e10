"""A comparison's learners, judged on what they predicted for the rows that they had not seen."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation.measures import Measures, Wording
from fastcs.analysis.evaluation.rows import DecidedRows
from fastcs.analysis.problem import Problem
from fastcs.data.row_codes import encode_groups
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.registry import learner_class


class HeldOut(NamedTuple):
    """One learner's test rows, in all folds of all repeats."""

    rows: Ints
    decided: Ints
    probabilities: Floats
    repeats: Ints
    splits: Ints  # which count the folds of all repeats, in the order of the study's results
    weights: Floats  # under which the mean over rows is the mean over folds


def held_out_by_learner(predictions: pd.DataFrame, problem: Problem) -> dict[str, HeldOut]:
    """``predictions`` are those of a study of ``problem``."""
    costs, held_out = problem.costs, {}
    for kind, tested in predictions.groupby("learner", sort=False):
        rows = tested["row"].to_numpy(np.int32)
        splits = tested.groupby(["repeat", "fold"], sort=False).ngroup().to_numpy(np.int32)
        weights = problem.weights[rows]
        if problem.table.time is None:  # a period counts by its rows
            weights = weights / np.bincount(splits, weights).clip(min=1e-300)[splits]
        held_out[str(kind)] = HeldOut(
            rows,
            costs.columns.get_indexer(tested["y_pred"]).astype(np.int32),
            tested[[f"proba_{label}" for label in costs.index]].to_numpy(),
            tested["repeat"].to_numpy(np.int32),
            splits,
            weights,
        )
    return held_out


def evaluate_winner(
    problem: Problem, kind: str, held_out: HeldOut, is_noisy: bool, wording: Wording
) -> Measures:
    """On the first repeat alone, so that no row counts twice."""
    rows, decided, probabilities, *_ = (part[held_out.repeats == 0] for part in held_out)
    costs, groups = problem.row_costs.take(rows), problem.table.groups
    decided_rows = DecidedRows(
        costs,
        problem.labels[rows],
        probabilities,
        costs.expected(probabilities),
        decided,
        weights=problem.weights[rows],
        groups=None if groups is None else encode_groups(groups)[rows],
        limits=problem.limits(len(rows)),
    )
    allows_for_noise = is_noisy and "noise_rates" in learner_class(kind)().get_params()
    return Measures.of(decided_rows, "Held-out decisions", allows_for_noise, 0, wording)
