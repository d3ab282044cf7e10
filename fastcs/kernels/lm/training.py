"""The Levenberg-Marquardt loop: rows and starting weights in, trained weights out.

A step solves (J'MJ + (α + β)·I) δ = J'r - αθ. If δ lowers the loss plus α|θ|²/2, it is taken and
the damping β is halved. Otherwise, or if the system is singular, β is doubled for another try.
"""

from typing import NamedTuple

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.interrupts import call_kernel
from fastcs.kernels.lm.cholesky import BAND, factorise, inverse_trace, solve
from fastcs.kernels.lm.equations import Scratch, Sums, accumulate, allocate, assemble
from fastcs.kernels.lm.losses import RowBlocks, total_loss
from fastcs.kernels.lm.network import BLOCK_ROWS, VECTOR_ROWS, Network, forward, to_blocks
from fastcs.kernels.lm.options import kernel, subroutine
from fastcs.kernels.lm.products import aligned_zeros, dot, tiled_zeros
from fastcs.kernels.lm.reweighting import Reweighting, reweigh

LEAST_DAMPING, MOST_DAMPING = 0.01, 1e10
LEAST_DECAY, MOST_DECAY = 1e-3, 100.0
_STEPS_BEFORE_EVIDENCE = 3  # the random start says nothing of the decay
# Once so many steps have not raised the log evidence by so much, further ones only fit the noise.
_PATIENCE, _EVIDENCE_GAIN = 20, 1.0
_KEPT_CELLS = 2**20  # of the hidden units' values; beyond these they are computed twice
_FLOPS_PER_CALL = 2e9  # Python, and with it Ctrl-C, gets a turn after about this much work


class Objective(NamedTuple):
    """What to minimise. The log loss is a sum over rows, the squared loss a mean."""

    is_log: bool
    flips: Floats  # (classes, classes) true × observed; the identity for a squared loss
    decay: float = 0.0
    tunes_decay: bool = False
    by_outcome: Floats | None = None  # the cost weight: label × largest output
    robust: bool = False


class Progress(NamedTuple):
    steps: int
    damping: float
    decay: float
    loss: float  # without the decay's penalty
    freedom: float  # MacKay's γ, the number of weights that the data determine
    best_evidence: float  # its logarithm, by Laplace's approximation
    best_step: int
    converged: bool


class LMWorkspace(NamedTuple):
    """Each network is a view of the flat weights beside it."""

    weights: Floats
    network: Network
    trial_weights: Floats
    trial: Network
    activations: Floats  # (some blocks, units + 1, rows)
    outputs: Floats  # (blocks, classes, rows)
    matrix: Floats
    band: Floats
    sums: Sums
    scratch: Scratch


class Training:
    """A fit under way. It copies ``start``, and takes positive row weights of mean 1."""

    def __init__(
        self,
        start: Network,
        inputs: Floats,
        labels: Ints,
        weights: Floats | None,
        objective: Objective,
    ) -> None:
        n_rows, flips = len(labels), np.array(objective.flips, dtype=np.float64, order="C")
        base = (np.ones(n_rows) if weights is None else weights) / (
            1 if objective.is_log else n_rows
        )
        block_rows = _block_rows(n_rows, len(flips))
        self.rows = RowBlocks(
            to_blocks(inputs, block_rows, ones=True),
            to_blocks(flips.T[labels], block_rows),
            to_blocks(base[:, None], block_rows).reshape(-1, block_rows),
            flips,
            bool(objective.is_log),
        )
        self.rule = _reweighting(objective, labels, base)
        self.work = _workspace(start, self.rows)
        self.tunes_decay = bool(objective.tunes_decay)
        self.progress = Progress(0, 1.0, float(objective.decay), np.nan, np.nan, -np.inf, 0, False)

    @property
    def network(self) -> Network:
        return Network(self.work.network.hidden.copy(), self.work.network.output.copy())

    def run(self, max_steps: int) -> Progress:
        """Go on until convergence, or until ``max_steps`` steps have been taken in all."""
        while self.progress.steps < max_steps and not self.progress.converged:
            n_steps = max_steps - self.progress.steps
            self.progress = self._take_steps(self.progress, n_steps, self.tunes_decay)
        return self.progress

    def freedom(self) -> float:
        """γ after ``run``. Where tuning has not measured it, this spends a step that does."""
        now = self.progress
        if np.isnan(now.freedom):
            now = now._replace(steps=_STEPS_BEFORE_EVIDENCE, converged=False)
            now = self._take_steps(now, 1, tunes_decay=True)
        return now.freedom

    def _take_steps(self, now: Progress, most: int, tunes_decay: bool) -> Progress:
        n_weights = len(self.work.weights)
        n_brief = int(_FLOPS_PER_CALL / ((self.rows.weights.size + n_weights) * n_weights**2))
        last = int(now.steps + min(1 + n_brief, most))
        arguments = self.rows, self.rule, self.work, tunes_decay, now, last
        return Progress(*call_kernel(n_brief == 0, _advance, *arguments))


def _block_rows(n_rows: int, n_classes: int) -> int:
    """Blocks of equal size with little padding; shorter where classes² × rows would be large."""
    n_blocks = -(-n_rows // min(BLOCK_ROWS, max(_KEPT_CELLS // n_classes**2, VECTOR_ROWS)))
    return -(-n_rows // (n_blocks * VECTOR_ROWS)) * VECTOR_ROWS


def _reweighting(objective: Objective, labels: Ints, base: Floats) -> Reweighting:
    n_rows = len(labels) if objective.robust or objective.by_outcome is not None else 0
    table = np.ones_like(objective.flips) if objective.by_outcome is None else objective.by_outcome
    return Reweighting(
        np.array(labels[:n_rows], dtype=np.int32),
        base,
        np.array(table, dtype=np.float64, order="C"),
        bool(objective.robust),
        np.empty((2, n_rows)),
    )


def _workspace(start: Network, rows: RowBlocks) -> LMWorkspace:
    def layers(flat: Floats) -> Network:
        hidden, output = flat[: start.hidden.size], flat[start.hidden.size :]
        return Network(hidden.reshape(start.hidden.shape), output.reshape(start.output.shape))

    weights = np.concatenate([start.hidden.ravel(), start.output.ravel()])
    trial = np.empty_like(weights)
    (n_blocks, block_rows), n_fed = rows.weights.shape, start.output.shape[1]
    n_kept = min(n_blocks, _KEPT_CELLS // (n_fed * block_rows))
    return LMWorkspace(
        weights,
        layers(weights),
        trial,
        layers(trial),
        aligned_zeros(n_kept + 1, n_fed, block_rows),
        aligned_zeros(*rows.targets.shape),
        tiled_zeros(len(weights), len(weights)),
        tiled_zeros(BAND, len(weights)),
        *allocate(start, block_rows),
    )


@kernel
def _advance(
    rows: RowBlocks,
    rule: Reweighting,
    work: LMWorkspace,
    tunes_decay: bool,
    now: Progress,
    last_step: int,
) -> tuple[int, float, float, float, float, float, int, bool]:
    steps, damping, decay, loss, freedom, best_evidence, best_step, converged = now
    weights, trial, matrix, spare = work.weights, work.trial_weights, work.matrix, work.scratch.loss
    if steps == 0:
        forward(work.network, rows.inputs, rows.is_log, work.activations, work.outputs)
    while steps < last_step and not converged:
        if len(rule.labels):
            reweigh(rule, work.outputs, rows.weights)
        if len(rule.labels) or steps == 0:  # a trial is judged under the same row weights
            loss = total_loss(rows, work.outputs, spare[0])
        accumulate(work.network, rows, work.activations, work.outputs, work.sums, work.scratch)

        old_decay = decay
        if tunes_decay and steps >= _STEPS_BEFORE_EVIDENCE:
            assemble(work.network, work.sums, decay, matrix, trial)
            evidence, freedom, decay = _weigh_evidence(matrix, weights, loss, decay, work.band)
            if evidence > best_evidence + _EVIDENCE_GAIN:
                best_evidence, best_step = evidence, steps
        is_settled = steps >= _STEPS_BEFORE_EVIDENCE and abs(decay - old_decay) < 0.01 * old_decay

        before = loss + _penalty(weights, decay)
        after = trial_loss = np.inf
        while not after < before and damping < MOST_DAMPING:
            assemble(work.network, work.sums, decay + damping, matrix, trial)
            if _propose(matrix, weights, decay, trial):
                forward(work.trial, rows.inputs, rows.is_log, work.activations, work.outputs)
                trial_loss = total_loss(rows, work.outputs, spare[0])
                after = trial_loss + _penalty(trial, decay)
            damping = max(damping / 2, LEAST_DAMPING) if after < before else damping * 2
        if not after < before:  # no step, however short, leads down
            converged = True
            break
        for i in range(len(weights)):
            weights[i] = trial[i]
        steps, loss = steps + 1, trial_loss
        converged = before - after < (1e-5 if rows.is_log else 1e-6) * before
        if tunes_decay:
            converged = (converged and is_settled) or steps - best_step >= _PATIENCE
    return steps, damping, decay, loss, freedom, best_evidence, best_step, converged


@subroutine
def _penalty(weights: Floats, decay: float) -> float:
    return 0.5 * decay * dot(weights, weights)


@subroutine
def _weigh_evidence(
    matrix: Floats, weights: Floats, loss: float, decay: float, band: Floats
) -> tuple[float, float, float]:
    """From J'MJ + αI: the log evidence, γ, and the next α, which is γ / |θ|² within bounds."""
    size = len(weights)
    if not factorise(matrix, size):
        return -np.inf, float(size), 2 * decay
    evidence = -loss - _penalty(weights, decay)
    for i in range(size):
        evidence -= 0.5 * np.log(matrix[i, i] ** 2 / decay)
    freedom = size - decay * inverse_trace(matrix, size, band)
    squared_norm = dot(weights, weights)
    wanted = freedom / squared_norm if squared_norm > 0 else MOST_DECAY
    bounded = min(max(wanted, max(decay / 2, LEAST_DECAY)), min(decay * 2, MOST_DECAY))
    return evidence, freedom, bounded


@subroutine
def _propose(matrix: Floats, weights: Floats, decay: float, trial: Floats) -> bool:
    """Turn the gradient in ``trial`` into the weights after a step; False if there is none."""
    if not factorise(matrix, len(weights)):
        return False
    for i in range(len(weights)):
        trial[i] -= decay * weights[i]
    solve(matrix, trial)
    for i in range(len(weights)):
        trial[i] += weights[i]
    return True
