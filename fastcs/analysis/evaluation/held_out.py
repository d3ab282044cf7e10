"""A comparison's learners, judged on what they predicted for the rows that they had not seen."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation.rows import DecidedRows
from fastcs.analysis.problem import Problem
from fastcs.cleaning.checks import Checks
from fastcs.data.row_codes import encode_groups
from fastcs.kernels.common.arrays import Floats, Ints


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


def decided_rows(problem: Problem, held_out: HeldOut, checks: Checks | None) -> DecidedRows:
    """Those of the first repeat, in the file's order, so that no row counts twice."""
    first = first_repeat(held_out)
    rows, probabilities = held_out.rows[first], held_out.probabilities[first]
    costs, groups = problem.row_costs.take(rows), problem.table.groups
    return DecidedRows(
        costs,
        problem.labels[rows],
        probabilities,
        costs.expected(probabilities),
        held_out.decided[first],
        weights=problem.weights[rows],
        groups=None if groups is None else encode_groups(groups)[rows],
        limits=problem.limits(len(rows)),
        checks=checks,
    )


def first_repeat(held_out: HeldOut) -> Ints:
    """The positions of its rows, in the file's order."""
    places = np.flatnonzero(held_out.repeats == 0)
    return places[held_out.rows[places].argsort()].astype(np.int32)
