"""The cleaning arms of a study: which of a fold's noisy training rows a learner gets.

To add an arm, write a function that gives the mask of the rows to keep, and list it in ``ARMS``.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fastcs.cleaning.filters import Mask, rows_to_keep
from fastcs.cleaning.label_quality import LabelQuality, judge_labels
from fastcs.core.cost_table import AnyCosts
from fastcs.core.noise import flip_labels, model_matrix
from fastcs.study.design.splits import Split


class NoisyRows:
    """The training rows of a fold, with their labels under one noise model and level."""

    def __init__(self, split: Split, model: str, level: float) -> None:
        self.table, self.classes, self.seed = split.train, split.classes, split.seed
        true = split.train_labels
        rates = model_matrix(model, level, np.bincount(true, minlength=len(split.classes)))
        self.labels = flip_labels(true, rates, split.noise_draws)
        self.flipped: Mask = self.labels != true  # for the oracle and for scoring, not for filters
        self.n_flipped = int(np.count_nonzero(self.flipped))
        self.quality: LabelQuality | None = None  # judged once, for all filters and cost matrices


class Arm(NamedTuple):
    keep: Callable[[NoisyRows, AnyCosts], Mask] | None  # from the rows and their costs
    uses_costs: bool = False  # otherwise it is asked once for all matrices


def _oracle(rows: NoisyRows, costs: AnyCosts) -> Mask:
    return ~rows.flipped


def _filter(method: str, rows: NoisyRows, costs: AnyCosts) -> Mask:
    if rows.quality is None:
        rows.quality = judge_labels(rows.table, rows.labels, len(rows.classes), rows.seed)
    return rows_to_keep(rows.quality, method, costs)[0]


ARMS = {
    "none": Arm(None),
    "oracle": Arm(_oracle),
    "consensus": Arm(partial(_filter, "consensus")),
    "majority": Arm(partial(_filter, "majority")),
    "cost_guided": Arm(partial(_filter, "cost_guided"), uses_costs=True),
}


def precision_and_recall(rows: NoisyRows, keep: Mask) -> tuple[float, float]:
    """The share of removed rows that were flipped, and of flipped rows that were removed."""
    n_removed = len(keep) - int(np.count_nonzero(keep))
    n_caught = rows.n_flipped - int(np.count_nonzero(rows.flipped & keep))
    return (
        n_caught / n_removed if n_removed else np.nan,
        n_caught / rows.n_flipped if rows.n_flipped else np.nan,
    )
