"""The fits behind ``fastcs compare``: a study of one file, its noise rates and its test rows."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation.held_out import HeldOut, held_out_by_learner
from fastcs.analysis.problem import Problem
from fastcs.analysis.results import Results
from fastcs.cleaning.noise_estimate import NoiseEstimate, known_rates
from fastcs.core.errors import InputError
from fastcs.core.limits import MAX_LM_CATEGORIES
from fastcs.core.wording import option
from fastcs.data.copies import find_copies
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import learn_schema
from fastcs.kernels.lm.network import count_weights
from fastcs.learners.progress_bar import fit_progress
from fastcs.registry import LEARNERS
from fastcs.study.definitions import make_learner_with
from fastcs.study.study import Study

_ROWS_TO_TEST = 3_000  # a smaller file is cross-validated again, in other folds
_MOST_REPEATS = 5
# A step of the network costs rows × weights². This much over all folds takes some 35 s of CPU.
_NETWORK_BUDGET = 1e10
_BUDGET_ROWS = 10_000  # beyond these, every learner's time grows with the rows


class Comparison(NamedTuple):
    problem: Problem
    results: Results
    noise: NoiseEstimate | None  # None where the noise-aware learner refuses the table
    test_costs: dict[str, float]  # by learner, on a C5.0 .test file
    held_out: dict[str, HeldOut]


def compare_learners(
    problem: Problem,
    name: str,
    kinds: list[str],
    *,
    monotone: dict[str, int] | None,
    folds: int,
    repeats: int | None,
    seed: int,
    n_jobs: int,
    out: Path | None,
    note: Callable[[str], None],
) -> Comparison:
    """Without ``kinds``, all that are quick enough. ``note`` is told what is left out, and why.

    ``monotone`` goes to the learners that take it.
    """
    if repeats is None:  # folds by time are the same in every repeat
        usual = int(np.clip(_ROWS_TO_TEST // len(problem.y), 1, _MOST_REPEATS))
        repeats = usual if problem.table.time is None else 1
    kinds = kinds or _affordable_kinds(problem, folds, repeats, note)
    entry = problem.entry | ({} if problem.table.sample_weight is None else {"sample_weight": True})
    _look_for_repeats(problem, note)
    _check_capacity(problem, folds + (problem.table.time is not None))

    def learner(kind: str, **usual: Any) -> Any:
        known = {"noise_rates": problem.noise_parameter, "base_rate": problem.base_rate}
        return make_learner_with(kind, monotone=monotone, **known, **usual)

    shares = {str(name): share for name, share in problem.shares_of_capacity.items()}  # for TOML
    study = Study(
        {name: (problem.table, entry)},
        # The study runs over folds, so each fit has one thread.
        {k: problem.deciding(learner(k, n_jobs=1), shares) for k in kinds},
        costs={"given": problem.costs},
        actions=problem.actions or None,
        folds=folds,
        repeats=repeats,
        seed=seed,
        keep_predictions=True,
    )
    results = study.run(n_jobs=n_jobs, out=out)
    failed = results.folds.loc[results.folds["error"].notna(), "learner"].tolist()
    tested = [] if problem.table.test is None else [kind for kind in kinds if kind not in failed]
    noise, test_costs = None, {}
    if problem.noise_rates is not None:
        (dataset,) = results.description.datasets.values()
        noise = known_rates(problem.noise_rates, np.array(dataset.shares))
    for kind in dict.fromkeys(["noise_aware", *tested] if noise is None else tested):
        try:
            # The study has given the warnings already.
            with warnings.catch_warnings(action="ignore"), fit_progress():
                model = problem.fit(learner(kind, random_state=seed, n_jobs=n_jobs))
        except InputError as error:
            note(f"{kind} cannot be fitted to the whole file: {error}")
            continue
        if kind == "noise_aware":
            noise = getattr(model, "_model", model).noise_estimate_
        if kind in tested:
            test_costs[kind] = problem.test_cost(model)
    held_out = held_out_by_learner(results.predictions, problem)
    return Comparison(problem, results, noise, test_costs, held_out)


def _check_capacity(problem: Problem, n_parts: int) -> None:
    for name, share in problem.shares_of_capacity.items():
        if 0 < share * (len(problem.y) // n_parts) < 1:
            raise InputError(
                f"The capacity of {name!r} comes to less than one row in a fold of "
                f"{len(problem.y) // n_parts:,}. Raise it, or use fewer {option('folds')}."
            )


def _look_for_repeats(problem: Problem, note: Callable[[str], None]) -> None:
    """Tell of rows that could leak their label into a test fold."""
    with warnings.catch_warnings(action="ignore"):  # the study will give them
        table = EncodedTable(*learn_schema(problem.table.X))
    copies = find_copies(table)
    if copies is not None:
        note(
            f"Rows repeat: {len(copies) - copies.max() - 1:,} of {len(copies):,} have the features "
            "of an earlier row. Such copies stay on one side of each split."
        )


def _affordable_kinds(
    problem: Problem, folds: int, repeats: int, note: Callable[[str], None]
) -> list[str]:
    """Every kind, but for the network where it would keep the user waiting for minutes."""
    X, n_classes = problem.features, len(problem.costs)
    n_inputs = sum(map(_network_inputs, (cells for _, cells in X.items())))
    n_weights = count_weights(n_inputs, make_learner_with("lm").hidden, n_classes)
    n_rows = min(len(X), _BUDGET_ROWS) * (folds - 1) / folds + n_weights
    work = min(folds * repeats, 5 * _MOST_REPEATS) * n_rows * n_weights**2 * np.sqrt(n_classes - 1)
    if work <= _NETWORK_BUDGET:
        return list(LEARNERS)
    note(
        f"lm is left out: about {n_weights:,} weights are slow to train. "
        f"{option('learner', 'lm')} tries it."
    )
    return [kind for kind in LEARNERS if kind != "lm"]


def _network_inputs(cells: pd.Series) -> int:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return 1 if cells.nunique() <= 2 else min(cells.nunique(), MAX_LM_CATEGORIES)
    return 1 + cells.hasnans
