"""The network as plain arrays, its starting weights, and the forward pass."""

from typing import NamedTuple

import numpy as np

from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.functions import exp, tanh
from fastcs.kernels.lm.options import kernel, subroutine
from fastcs.kernels.lm.products import aligned_zeros, combine, fill

BLOCK_ROWS = 256
VECTOR_ROWS = 16  # a block is a multiple of this, so that no row is left to a scalar loop


class Network(NamedTuple):
    """The last column of each layer holds its biases.

    Two classes share one output, the logit of the second. More classes have an output each.
    """

    hidden: Floats  # (units, inputs + 1)
    output: Floats  # (outputs, units + 1)


def count_outputs(n_classes: int) -> int:
    return n_classes if n_classes > 2 else 1


def count_weights(n_inputs: int, n_units: int, n_classes: int) -> int:
    return n_units * (n_inputs + 1) + count_outputs(n_classes) * (n_units + 1)


def nguyen_widrow(
    n_inputs: int, n_units: int, n_classes: int, random: np.random.Generator
) -> Network:
    """Random weights that spread the units' steep regions over inputs of unit variance."""
    length = 0.7 * n_units ** (1 / max(n_inputs, 1))
    directions = random.uniform(-1, 1, (n_units, n_inputs))
    directions /= np.sqrt((directions**2).sum(axis=1, keepdims=True))
    biases = np.linspace(-1, 1, n_units) * (np.sign(directions[:, 0]) if n_inputs else 1)
    output = np.zeros((count_outputs(n_classes), n_units + 1))
    output[:, :-1] = random.uniform(-0.5, 0.5, (len(output), n_units))
    return Network(length * np.column_stack([directions, biases]), output)


def to_blocks(table: Floats, block_rows: int, *, ones: bool = False) -> Floats:
    """Rows × columns as blocks × columns × rows, padded with zeros. ``ones`` adds a column."""
    n_rows, n_columns = table.shape
    n_full, n_left = divmod(n_rows, block_rows)
    blocks = aligned_zeros(n_full + (n_left > 0), n_columns + ones, block_rows)
    full = table[: n_rows - n_left].reshape(n_full, block_rows, n_columns)
    blocks[:n_full, :n_columns] = full.transpose(0, 2, 1)
    blocks[-1, :n_columns, :n_left] = table[n_rows - n_left :].T
    blocks[:, n_columns:] = 1.0
    return blocks


def from_blocks(blocks: Floats, n_rows: int) -> Floats:
    return blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])[:n_rows]


def class_outputs(network: Network, inputs: Floats, softmax: bool) -> Floats:
    """Rows × classes, from rows × inputs. Without ``softmax`` each output is a sigmoid."""
    network = Network(*(np.require(layer, np.float64, ["C", "W", "A"]) for layer in network))
    blocks = to_blocks(inputs, BLOCK_ROWS, ones=True)
    activations = aligned_zeros(1, len(network.hidden) + 1, BLOCK_ROWS)
    outputs = aligned_zeros(len(blocks), max(len(network.output), 2), BLOCK_ROWS)
    forward(network, blocks, softmax, activations, outputs)
    return from_blocks(outputs, len(inputs))


@kernel
def forward(
    network: Network, inputs: Floats, softmax: bool, activations: Floats, outputs: Floats
) -> None:
    """Fill ``outputs``. Blocks that ``activations`` has no room for all use its last place."""
    for block in range(len(inputs)):
        units = activations[min(block, len(activations) - 1)]
        _forward_block(network, inputs[block], softmax, units, outputs[block])


@subroutine
def _forward_block(
    network: Network, inputs: Floats, softmax: bool, units: Floats, out: Floats
) -> None:
    activate(network.hidden, inputs, units)
    first = len(out) - len(network.output)
    for k in range(len(network.output)):
        combine(out[first + k], network.output[k], units)
    spare = units[-1]
    if softmax and not first:
        _softmax(out, spare)
    else:
        for k in range(first, len(out)):
            _sigmoid(out[k], out[0] if first else spare)
    fill(units[-1], 1.0)


@subroutine
def activate(hidden: Floats, inputs: Floats, units: Floats) -> None:
    """The hidden units' values on a block, and a last row of ones for the biases."""
    half = units.shape[1] // 2
    for h in range(len(hidden)):
        combine(units[h], hidden[h], inputs)
        front, back = units[h, :half], units[h, half:]
        for i in range(half):  # two at once, since tanh is one long chain of dependent steps
            front[i], back[i] = tanh(front[i]), tanh(back[i])
    fill(units[-1], 1.0)


@subroutine
def _sigmoid(logit: Floats, complement: Floats) -> None:
    """Turn a logit into its sigmoid. The complement keeps its precision when it is tiny."""
    for i in range(len(logit)):
        odds = exp(logit[i])
        complement[i] = rest = 1.0 / (1.0 + odds)
        logit[i] = odds * rest


@subroutine
def _softmax(logits: Floats, scratch: Floats) -> None:
    n_classes, n_rows = logits.shape
    fill(scratch, -np.inf)
    for k in range(n_classes):
        for i in range(n_rows):
            scratch[i] = logits[k, i] if logits[k, i] > scratch[i] else scratch[i]
    for k in range(n_classes):
        for i in range(n_rows):
            logits[k, i] = exp(logits[k, i] - scratch[i])
    fill(scratch, 0.0)
    for k in range(n_classes):
        for i in range(n_rows):
            scratch[i] += logits[k, i]
    for k in range(n_classes):
        for i in range(n_rows):
            logits[k, i] /= scratch[i]
