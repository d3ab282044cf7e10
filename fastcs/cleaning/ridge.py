"""Ridge regressions on the class indicators, whose leave-one-out scores cost no further fit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastcs.cleaning.basis_functions import (
    MAX_LANDMARKS,
    Basis,
    LinearBasis,
    Prior,
    RadialBasis,
    StepBasis,
    choose_bases,
    made_up_landmarks,
)
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import Scaling, input_widths, learn_scaling, one_hot_selection
from fastcs.data.schema import Schema
from fastcs.data.selection import Selection, learn_selection, select
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.stored.fields import LARGEST_WEIGHT, Fields, Record, require
from fastcs.learners.stored.inputs import inputs_record, read_inputs

MAX_INPUTS = 1_000  # solving takes cubic time in them
FARTHEST_INPUT = 3.0  # in standard deviations: an outlier would make a regression far too sure
_BLOCK_ROWS = 4_096  # at a time, so that their expanded form stays small
_PENALTY_UPDATES = 3
_STORED_BASES = {LinearBasis: "plane", StepBasis: "steps", RadialBasis: "bumps"}


class Ridge(NamedTuple):
    basis: Basis
    coefficients: Floats  # features × classes
    intercepts: Floats


class Ridges(NamedTuple):
    selection: Selection
    scaling: Scaling
    members: list[Ridge]

    def scores(self, table: EncodedTable) -> Floats:
        """Members × rows × classes."""
        scores = np.empty((len(self.members), len(table), len(self.members[0].intercepts)))
        for rows, inputs in self.blocks(table):
            for of_member, (basis, coefficients, intercepts) in zip(
                scores, self.members, strict=True
            ):
                of_member[rows] = basis.expand(inputs) @ coefficients + intercepts
        return scores

    def blocks(self, table: EncodedTable) -> Iterator[tuple[Ints, Floats]]:
        """Positions of rows, and their inputs."""
        for start in range(0, len(table), _BLOCK_ROWS):
            rows = np.arange(start, min(start + _BLOCK_ROWS, len(table)), dtype=np.int32)
            inputs = one_hot_selection(table.take(rows).values, self.selection, self.scaling)
            yield rows, inputs.clip(-FARTHEST_INPUT, FARTHEST_INPUT, out=inputs)


def fit_ridges(
    table: EncodedTable,
    labels: Ints,
    n_classes: int,
    weights: Floats,
    random: np.random.Generator,
    keeps_no_row: bool = False,
) -> tuple[Ridges, Floats] | None:
    """The models and their leave-group-out scores, or None for no or too many inputs."""
    selection = learn_selection(table)
    selected = select(table, selection)
    if not 0 < sum(input_widths(selected.schema)) <= MAX_INPUTS:
        return None
    ridges = Ridges(selection, learn_scaling(selected, weights), [])
    _, sample = next(ridges.blocks(table.take(random.permutation(len(table)))))
    shares = np.bincount(labels, weights, n_classes) / weights.sum()
    targets = np.eye(n_classes) - shares  # by label
    landmarks = made_up_landmarks(sample, random) if keeps_no_row else sample[:MAX_LANDMARKS].copy()
    bases = choose_bases(sample, landmarks.clip(-FARTHEST_INPUT, FARTHEST_INPUT))
    fits = [_Regression(*choice, weights.sum()) for choice in bases]
    for rows, inputs in ridges.blocks(table):
        for fit in fits:
            fit.add(inputs, targets[labels[rows]], weights[rows])
    ridges.members.extend(fit.solve(shares) for fit in fits)
    left_out = np.empty((len(fits), len(table), n_classes))
    for members in _groups_by_size(table):
        rows = members.ravel()
        inputs = np.concatenate([inputs for _, inputs in ridges.blocks(table.take(rows))])
        for scores, fit in zip(left_out, fits, strict=True):
            scores[members] = shares + fit.left_out(
                inputs, targets[labels[members]], weights[members]
            )
    return ridges, left_out


def _groups_by_size(table: EncodedTable) -> Iterator[Ints]:
    """Blocks of groups × their rows."""
    groups = np.arange(len(table)) if table.groups is None else table.groups
    sizes = np.bincount(groups)[groups]
    order = np.lexsort((groups, sizes))
    for size in np.unique(sizes):
        members = order[sizes[order] == size].reshape(-1, size)
        step = max(_BLOCK_ROWS // size, 1)
        yield from (members[start : start + step] for start in range(0, len(members), step))


def ridges_record(ridges: Ridges) -> Record:
    record = inputs_record(ridges.selection, ridges.scaling)
    for basis, coefficients, intercepts in ridges.members:
        name = _STORED_BASES[type(basis)]
        record[name] = Record(basis._asdict(), coefficients=coefficients, intercepts=intercepts)
    return record


def read_ridges(fields: Fields, schema: Schema, n_classes: int) -> Ridges:
    selection, scaling, n_inputs = read_inputs(fields, schema)
    radial = fields.record(_STORED_BASES[RadialBasis])
    landmarks = radial.floats("landmarks", (None, n_inputs), -FARTHEST_INPUT, FARTHEST_INPUT)
    sharpness = radial.value("sharpness", float)
    require(0 < sharpness <= LARGEST_WEIGHT, "'sharpness' is out of range")

    def ridge(basis: Basis, n_features: int, most: int = MAX_INPUTS) -> Ridge:
        require(n_features <= most, "a regression has a wrong size")
        stored = fields.record(_STORED_BASES[type(basis)])
        coefficients = stored.weights("coefficients", n_features, n_classes)
        return Ridge(basis, coefficients, stored.weights("intercepts", n_classes))

    members = [ridge(LinearBasis(), n_inputs)]
    if _STORED_BASES[StepBasis] in fields.names():
        steps = fields.record(_STORED_BASES[StepBasis])
        inputs = steps.ints("inputs", (None,), 0, n_inputs)
        thresholds = steps.floats("thresholds", inputs.shape)
        members.append(ridge(StepBasis(inputs, thresholds), len(inputs)))
    members.append(ridge(RadialBasis(landmarks, sharpness), len(landmarks), MAX_LANDMARKS))
    return Ridges(selection, scaling, members)


class _Regression:
    """One fit over blocks of rows: ``add`` them all, ``solve``, then ask for ``left_out``."""

    def __init__(self, basis: Basis, prior: Prior, total: float) -> None:
        self.basis, self.prior, self.total = basis, prior, total
        self.gram = self.cross = self.mean = np.zeros(())

    def add(self, inputs: Floats, targets: Floats, weights: Floats) -> None:
        roots = np.sqrt(weights)
        features = self.basis.expand(inputs) * roots[:, None]
        self.gram = self.gram + features.T @ features
        self.cross = self.cross + features.T @ (targets * roots[:, None])
        self.mean = self.mean + roots @ features / self.total

    def solve(self, shares: Floats) -> Ridge:
        gram = self.gram - self.total * np.outer(self.mean, self.mean)
        variation, axes = self.total * float(1 - shares @ shares), self.prior.directions
        if axes is None:
            self.inverse = self._penalised_inverse(gram, self.cross, variation)
        else:
            inner = self._penalised_inverse(axes.T @ gram @ axes, axes.T @ self.cross, variation)
            self.inverse = axes @ inner @ axes.T
        self.coefficients = self.inverse @ self.cross
        return Ridge(self.basis, self.coefficients, shares - self.mean @ self.coefficients)

    def left_out(self, inputs: Floats, targets: Floats, weights: Floats) -> Floats:
        """Scores from a fit without each group. ``weights`` is groups × their rows, ``targets``
        that × classes, and ``inputs`` has the same rows in one run.

        The intercept is not refitted, which would set each score against the row's own label.
        """
        features = self.basis.expand(inputs) - self.mean
        pulls = (features @ self.inverse).reshape(*weights.shape, -1) * weights[:, :, None]
        features, pulls = features.reshape(pulls.shape), pulls.transpose(0, 2, 1)
        residuals = targets - features @ self.coefficients
        # The same answer from the smaller of two systems: one of rows, or one of features.
        if weights.shape[1] <= len(self.inverse):
            return targets - _without_own_influence(features @ pulls, residuals)
        return features @ (
            self.coefficients - _without_own_influence(pulls @ features, pulls @ residuals)
        )

    def _penalised_inverse(self, gram: Floats, cross: Floats, variation: float) -> Floats:
        """MacKay's evidence updates choose the penalty."""
        variances, axes = np.linalg.eigh(gram)
        variances, pulls = variances.clip(min=0), ((axes.T @ cross) ** 2).sum(axis=1)
        penalty = guess = self.prior.penalty
        for _ in range(_PENALTY_UPDATES):
            inverse = 1 / (variances + penalty)
            freedom, size = variances @ inverse, pulls @ inverse**2
            unexplained = variation - pulls @ inverse - penalty * size
            noise = max(unexplained, 1e-3 * variation, 1e-100) / max(self.total - freedom, 1)
            penalty = (freedom + 1) / (size / noise + 1 / guess)
        return np.asarray(axes / (variances + penalty) @ axes.T, np.float64)


def _without_own_influence(leverages: Floats, residuals: Floats) -> Floats:
    system = (1 + 1e-9) * np.eye(leverages.shape[1]) - leverages
    return np.asarray(np.linalg.solve(system, residuals), np.float64)
