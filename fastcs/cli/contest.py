"""The fits behind ``fastcs compare``: a study of one file, its noise rates and its test rows."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from fastcs.cli.job import Job, new_learner, print_notes
from fastcs.core.errors import InputError
from fastcs.core.limits import MAX_LM_CATEGORIES
from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.lm.network import count_weights
from fastcs.learners.base import CostClassifier
from fastcs.registry import LEARNERS
from fastcs.study.results.results import Results
from fastcs.study.study import Study

_ROWS_TO_TEST = 3_000  # a smaller file is cross-validated again, in other folds
_MOST_REPEATS = 5
# A step of the network costs rows × weights². This much over all folds takes some 35 s of CPU.
_NETWORK_BUDGET = 1e10
_BUDGET_ROWS = 10_000  # beyond these, every learner's time grows with the rows


class Contest(NamedTuple):
    results: Results
    noise_rates: pd.DataFrame | None  # None where the noise-aware learner refuses the table
    test_costs: dict[str, float]  # by learner, on a C5.0 .test file


def hold_contest(
    job: Job,
    name: str,
    kinds: list[str],
    *,
    folds: int,
    repeats: int | None,
    seed: int,
    n_jobs: int,
    out: Path | None,
) -> Contest:
    repeats = repeats or int(np.clip(_ROWS_TO_TEST // len(job.y), 1, _MOST_REPEATS))
    kinds = kinds or _affordable_kinds(job, folds, repeats)
    study = Study(
        {name: (job.table.X, job.y)},
        {kind: _entrant(kind, job.table.sample_weight) for kind in kinds},
        costs={"given": job.costs},
        folds=folds,
        repeats=repeats,
        seed=seed,
    )
    results = study.run(n_jobs=n_jobs, out=out)
    failed = results.folds.loc[results.folds["error"].notna(), "learner"].tolist()
    tested = [] if job.table.test is None else [kind for kind in kinds if kind not in failed]
    noise_rates, test_costs = None, {}
    for kind in dict.fromkeys(["noise_aware", *tested]):
        try:
            with warnings.catch_warnings(action="ignore"):  # the study has given them already
                model = job.fit(new_learner(kind, random_state=seed, n_jobs=n_jobs))
        except InputError as error:
            print_notes([f"{kind} cannot be fitted to the whole file: {error}"])
            continue
        if kind == "noise_aware":
            noise_rates = model.noise_rates_
        if kind in tested:
            test_costs[kind] = job.test_cost(model)
    return Contest(results, noise_rates, test_costs)


def _affordable_kinds(job: Job, folds: int, repeats: int) -> list[str]:
    """Every kind, but for the network where it would keep the user waiting for minutes."""
    X, n_classes = job.table.X, len(job.costs)
    n_inputs = sum(map(_network_inputs, (cells for _, cells in X.items())))
    n_weights = count_weights(n_inputs, new_learner("lm").hidden, n_classes)
    n_rows = min(len(X), _BUDGET_ROWS) * (folds - 1) / folds + n_weights
    work = min(folds * repeats, 5 * _MOST_REPEATS) * n_rows * n_weights**2 * np.sqrt(n_classes - 1)
    if work <= _NETWORK_BUDGET:
        return list(LEARNERS)
    print_notes(
        [f"lm is left out: about {n_weights:,} weights are slow to train. --learner lm tries it."]
    )
    return [kind for kind in LEARNERS if kind != "lm"]


def _network_inputs(cells: pd.Series) -> int:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return 1 if cells.nunique() <= 2 else min(cells.nunique(), MAX_LM_CATEGORIES)
    return 1 + cells.hasnans


def _entrant(kind: str, weights: Floats | None) -> CostClassifier:
    learner = new_learner(kind, n_jobs=1)  # the study's threads run over folds
    return learner if weights is None else WeightedRows(learner, weights)


class WeightedRows(CostClassifier):
    """A learner that finds its training rows' weights itself, since a study has none to give.

    As in C5.0, weights shape the model and play no part in its score.
    """

    def __init__(self, learner: Any, weights: Floats) -> None:
        self.learner = learner
        self.weights = weights

    def _check_parameters(self) -> None:
        self.learner._check_parameters()

    @property
    def _fit_uses_costs(self) -> bool:
        return bool(self.learner._fit_uses_costs)

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        own = self.weights[table.rows]
        kept = own > 0
        self.learner_ = clone(self.learner)._fit_encoded(
            table.take(kept),
            labels[kept],
            self.classes_,
            self.cost_matrix_,
            own[kept] / own[kept].mean(),
        )

    def _decisions(self, table: EncodedTable, costs: Floats) -> Ints:
        return self.learner_._decisions(table, costs)
