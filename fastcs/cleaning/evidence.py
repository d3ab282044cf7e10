"""What is known of the training rows' classes, and which rows must be held out together."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError
from fastcs.data.copies import find_copies, join_groups
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import learn_schema
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.adapter import RawTable


class LabelEvidence(NamedTuple):
    labels: Ints  # as given
    checked: Ints  # the true class, or -1
    weights: Floats  # which sum to about the number of independent rows

    @property
    def corrected(self) -> Ints:
        return np.where(self.checked < 0, self.labels, self.checked)

    @property
    def check_weights(self) -> Floats:
        """Checked rows count in full, even where their group is down-weighted."""
        return self.weights * self.weights.sum() / (self.weights @ self.weights)

    def evidence(self, rates: Floats) -> Floats:
        """Rows × classes: how likely a row's label and check are under each true class."""
        evidence, is_checked = rates.T[self.labels], self.checked >= 0
        evidence[is_checked] = np.eye(len(rates))[self.checked[is_checked]]
        return evidence


class TrainingRows(NamedTuple):
    learned: Ints  # the classes that occur. The evidence's codes are places among them
    evidence: LabelEvidence
    groups: Ints | None  # the user's, joined with the copies


def training_rows(
    table: EncodedTable | RawTable, labels: Ints, weights: Floats | None
) -> TrainingRows:
    checked = np.full(len(labels), -1) if table.checked is None else table.checked
    learned = np.union1d(labels, checked[checked >= 0]).astype(np.int32)
    checked = np.where(checked < 0, -1, learned.searchsorted(checked)).astype(np.int32)
    copies = _copies(table)
    groups = join_groups(table.groups, copies)
    if groups is not None and len(learned) > 1 and not np.ptp(groups):
        raise InputError(
            "All rows are in one group, or copies tie their groups into one, so no row can be "
            "scored without its own group. Leave out the groups, or give finer ones."
        )
    codes = learned.searchsorted(labels).astype(np.int32)
    # Neither uneven weights, nor copies, nor groups may pass for more evidence than there is.
    weights = np.ones(len(labels)) if weights is None else weights / np.mean(weights**2)
    repeats = 1.0 if copies is None else len(copies) / (copies.max() + 1)
    if table.groups is not None:
        repeats = max(repeats, _design_effect(codes, table.groups))
    return TrainingRows(learned, LabelEvidence(codes, checked, weights / repeats), groups)


def _design_effect(labels: Ints, groups: Ints) -> float:
    """About how many rows say as much as one independent row: a group's size if it has one label.

    The labels' correlation is squared, or a few large sites would leave next to no evidence.
    """
    sizes, cells = np.bincount(groups), pd.DataFrame({"group": groups, "label": labels})
    n_pairs = sizes @ (sizes - 1)
    by_chance = ((np.bincount(labels) / len(labels)) ** 2).sum()
    if not n_pairs or by_chance == 1:
        return 1.0
    alike = cells.value_counts().to_numpy()
    correlation = max((alike @ (alike - 1) / n_pairs - by_chance) / (1 - by_chance), 0)
    return float(1 + correlation**2 * (len(labels) / np.count_nonzero(sizes) - 1))


def _copies(table: EncodedTable | RawTable) -> Ints | None:
    if isinstance(table, EncodedTable):
        return find_copies(table)
    try:
        return find_copies(EncodedTable(*learn_schema(table.X)))
    except (TypeError, ValueError):  # not a table, such as a list of texts
        return None
