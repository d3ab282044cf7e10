"""The normal equations, J'MJ and J'r, built up block by block without forming the Jacobian J.

A row's derivative of logit k by the weight from input j to unit h is V[k, h]·(1 - t_h²)·x_j: a
factor of the unit times a factor of the input. So the cell of J'MJ for the weights (h, j) and
(g, l) is the sum over rows of G[h, g]·x_j·x_l, where G is the curvature M carried back to the
hidden units. That is symmetric in (h, g) and in (j, l) separately. Each distinct sum is taken once,
which halves the work of a general J'J, and the number of classes does not enter it.
"""

from typing import NamedTuple

from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.functions import elementwise
from fastcs.kernels.lm.losses import RowBlocks, log_derivatives, squared_derivatives
from fastcs.kernels.lm.network import Network, activate
from fastcs.kernels.lm.options import subroutine
from fastcs.kernels.lm.products import add_products, aligned_zeros, clear, tiled_zeros

# Rows of the two operands that are made at a time: for the first and the second level of cache.
_PAIRS = 6
_PANEL = 64


class Sums(NamedTuple):
    """The distinct cells of the equations. A pair (a, b) with a ≥ b is at a·(a + 1)/2 + b."""

    hidden: Floats  # (pairs of inputs, pairs of units)
    mixed: Floats  # (units × outputs × inputs, units)
    output: Floats  # (outputs, outputs × units, units)
    hidden_gradient: Floats  # (inputs, units)
    output_gradient: Floats  # (outputs, units)


class Scratch(NamedTuple):
    """What is known of one block, with the row as the last axis."""

    residual: Floats  # (outputs,)
    curvature: Floats  # (outputs × outputs,)
    unit_residual: Floats  # (units,)
    unit_curvature: Floats  # (units × outputs,) the curvature, carried back on one side
    panel: Floats  # some rows of G
    pairs: Floats
    loss: Floats


def allocate(network: Network, block_rows: int) -> tuple[Sums, Scratch]:
    (n_units, n_inputs), n_outputs = network.hidden.shape, len(network.output)
    sums = Sums(
        tiled_zeros(n_inputs * (n_inputs + 1) // 2, n_units * (n_units + 1) // 2),
        tiled_zeros(n_units * n_outputs * n_inputs, n_units + 1),
        tiled_zeros(n_outputs, n_outputs * (n_units + 1), n_units + 1),
        tiled_zeros(n_inputs, n_units),
        tiled_zeros(n_outputs, n_units + 1),
    )
    heights = n_outputs, n_outputs**2, n_units, n_units * n_outputs, _PANEL, _PAIRS
    loss = aligned_zeros(n_outputs + 2, max(block_rows, n_outputs))
    return sums, Scratch._make([*(aligned_zeros(height, block_rows) for height in heights), loss])


@subroutine
def accumulate(
    network: Network,
    rows: RowBlocks,
    activations: Floats,
    outputs: Floats,
    sums: Sums,
    scratch: Scratch,
) -> None:
    """Fill ``sums``, from the ``activations`` and ``outputs`` that ``forward`` left."""
    clear(sums.hidden)
    clear(sums.mixed)
    clear(sums.hidden_gradient)
    clear(sums.output_gradient)
    for k in range(len(sums.output)):
        clear(sums.output[k])
    for block in range(len(outputs)):
        inputs, units = rows.inputs[block], activations[min(block, len(activations) - 1)]
        if block >= len(activations) - 1:
            activate(network.hidden, inputs, units)
        p, targets, weights = outputs[block], rows.targets[block], rows.weights[block]
        if rows.is_log:
            log_derivatives(
                p, targets, weights, rows.flips, scratch.residual, scratch.curvature, scratch.loss
            )
        else:
            squared_derivatives(p, targets, weights, scratch.residual, scratch.curvature)
        _add_block(network.output, inputs, units, sums, scratch)


@subroutine
def _add_block(layer: Floats, inputs: Floats, units: Floats, sums: Sums, scratch: Scratch) -> None:
    n_outputs, n_units, n_rows = len(layer), len(units) - 1, units.shape[1]
    carried, pairs = scratch.unit_curvature, scratch.pairs
    for h in range(n_units):
        _carry_back(scratch.unit_residual[h], scratch.residual, layer, units, h)
    add_products(sums.hidden_gradient, 0, 1.0, inputs, scratch.unit_residual, 0, n_rows)
    add_products(sums.output_gradient, 0, 1.0, scratch.residual, units, 0, n_rows)

    for k in range(n_outputs):
        curvature = scratch.curvature[k * n_outputs : (k + 1) * n_outputs]
        _add_triples(sums.output[k], 0, curvature[: k + 1], units, False, units, pairs)
        for h in range(n_units):
            _carry_back(carried[h * n_outputs + k], curvature, layer, units, h)
    _add_triples(sums.mixed, 0, carried, inputs, False, units, pairs)

    done = made = 0
    for h in range(n_units):
        half_carried = carried[h * n_outputs : (h + 1) * n_outputs]
        for g in range(h + 1):
            _carry_back(scratch.panel[made], half_carried, layer, units, g)
            made += 1
            if made == len(scratch.panel) or g == n_units - 1:
                _add_triples(sums.hidden, done, inputs, inputs, True, scratch.panel[:made], pairs)
                done, made = done + made, 0


@elementwise
def _carry_back(out: Floats, by_logit: Floats, layer: Floats, units: Floats, h: int) -> None:
    """Multiply by the Jacobian of the logits with respect to the net input of unit h."""
    unit, weight = units[h], layer[0, h]
    for i in range(len(out)):
        out[i] = weight * (1.0 - unit[i] * unit[i]) * by_logit[0, i]
    for k in range(1, len(layer)):
        weight = layer[k, h]
        for i in range(len(out)):
            out[i] += weight * (1.0 - unit[i] * unit[i]) * by_logit[k, i]


@subroutine
def _add_triples(
    out: Floats,
    column: int,
    first: Floats,
    second: Floats,
    triangle: bool,
    third: Floats,
    pairs: Floats,
) -> None:
    """``out[(a, b), column + c] += Σ first[a]·second[b]·third[c]``; in a ``triangle``, b ≤ a."""
    n_rows = pairs.shape[1]
    done = made = 0
    for a in range(len(first)):
        for b in range(a + 1 if triangle else len(second)):
            for i in range(n_rows):
                pairs[made, i] = first[a, i] * second[b, i]
            made += 1
            if made == len(pairs) or (a == len(first) - 1 and b == len(second) - 1):
                add_products(out[done:], column, 1.0, pairs[:made], third, 0, n_rows)
                done, made = done + made, 0


@subroutine
def assemble(network: Network, sums: Sums, shift: float, matrix: Floats, gradient: Floats) -> None:
    """Write the lower triangle of J'MJ + shift·I, and J'r: the hidden layer first, unit by unit."""
    (n_units, n_inputs), (n_outputs, n_fed) = network.hidden.shape, network.output.shape
    for h in range(n_units):
        for j in range(n_inputs):
            row = h * n_inputs + j
            gradient[row] = sums.hidden_gradient[j, h]
            for i in range(n_inputs):
                cells = sums.hidden[max(i, j) * (max(i, j) + 1) // 2 + min(i, j)]
                for g in range(h + 1):
                    matrix[row, g * n_inputs + i] = cells[h * (h + 1) // 2 + g]
    n_hidden = n_units * n_inputs
    for k in range(n_outputs):
        for m in range(n_fed):
            row = n_hidden + k * n_fed + m
            gradient[row] = sums.output_gradient[k, m]
            for h in range(n_units):
                for j in range(n_inputs):
                    matrix[row, h * n_inputs + j] = sums.mixed[
                        (h * n_outputs + k) * n_inputs + j, m
                    ]
            for other in range((k + 1) * n_fed):
                matrix[row, n_hidden + other] = sums.output[k, other, m]
    for row in range(len(gradient)):
        matrix[row, row] += shift
