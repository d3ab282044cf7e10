"""The default learner behind the noise-aware classifier, the filters and the audit.

It is a panel of cost-blind models, each of which scores a training row without its label.
"""

from typing import NamedTuple

import numpy as np

from fastcs.cleaning.ridge import Ridge, fit_ridge
from fastcs.data.encoded import EncodedTable
from fastcs.kernels.arrays import Floats, Ints
from fastcs.learners.forest import CostForestClassifier

# Small leaves follow fine structure. Large ones average wrong labels away.
_FORESTS = (
    {"min_cases": 3, "max_features": 0.33},
    {"min_cases": 12, "max_features": 0.6},
)


class Panel(NamedTuple):
    forests: list[CostForestClassifier]
    ridge: Ridge | None

    @property
    def n_scores(self) -> int:
        return len(self.forests) + (self.ridge is not None)

    def scores(self, table: EncodedTable) -> Floats:
        """Members × rows × classes."""
        scores = [forest._probabilities(table) for forest in self.forests]
        return np.array(scores if self.ridge is None else [*scores, self.ridge.scores(table)])


def fit_panel(
    table: EncodedTable,
    labels: Ints,
    n_classes: int,
    weights: Floats | None,
    random: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Panel, Floats]:
    """The panel, and its held-out scores as members × rows × classes."""
    forests, held_out = [], []
    for settings in _FORESTS:
        seed = int(random.integers(2**31))
        forest = CostForestClassifier(**settings, n_jobs=n_jobs, random_state=seed)
        forest._fit_encoded(table, labels, np.arange(n_classes), 1 - np.eye(n_classes), weights)
        forests.append(forest)
        held_out.append(vars(forest).pop("oob_proba_"))
    fitted = fit_ridge(
        table, labels, n_classes, np.ones(len(table)) if weights is None else weights
    )
    if fitted is None:
        return Panel(forests, None), np.array(held_out)
    return Panel(forests, fitted[0]), np.array([*held_out, fitted[1]])
