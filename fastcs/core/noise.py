"""Label noise that depends on the class alone: its models, users' rates, and the flipping.

Every form of it becomes a matrix of true × observed class whose rows sum to 1.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcs.core.errors import InputError, check_number, listing, plain
from fastcs.core.frames import labelled_matrix
from fastcs.core.labels import Labels
from fastcs.kernels.common.arrays import Floats, Ints

NoiseRates: TypeAlias = "pd.DataFrame | ArrayLike | Mapping[Any, float]"

_ROW_SUM_TOLERANCE = 0.002  # lets rates pass that were rounded to three decimals
_MAX_CONDITION = 1e8


def _total_random(level: float, counts: NDArray[Any]) -> Floats:
    return _to_any_other(np.full(len(counts), float(level)))


def _proportional_random(level: float, counts: NDArray[Any]) -> Floats:
    return _to_any_other(level * counts.min() / counts)


def _to_any_other(moved: Floats) -> Floats:
    rates = np.repeat(moved[:, None] / (len(moved) - 1), len(moved), axis=1)
    np.fill_diagonal(rates, 1 - moved)
    return rates


def _pair(level: float, counts: NDArray[Any]) -> Floats:
    """Of two equally common classes, the later one counts as rarer."""
    by_size = np.argsort(-counts, kind="stable")
    moves = slice(1 if len(counts) == 2 else 0, None)
    true, observed = by_size[moves], np.roll(by_size, -1)[moves]
    rates = np.eye(len(counts))
    rates[true, true], rates[true, observed] = 1 - level, level
    return rates


# From a level and the rows of each class, the rates of true × observed class.
NOISE_MODELS: dict[str, Callable[[float, NDArray[Any]], Floats]] = {
    "trc": _total_random,
    "prc": _proportional_random,
    "pair": _pair,
}


def model_matrix(model: str, level: float, counts: NDArray[Any]) -> Floats:
    """The noise rates of a named model. A class with no rows neither loses nor gains any."""
    rates = np.eye(len(counts))
    present = counts.nonzero()[0]
    if len(present) > 1:
        rates[present[:, None], present] = NOISE_MODELS[model](level, counts[present])
    return rates


def flip_labels(labels: Ints, rates: Floats, draws: Floats) -> Ints:
    """Observed class codes, from two uniform ``draws`` per row: whether it moves, and where to.

    With the same draws, a row that moves at one level also moves at every higher one.
    """
    n_classes = len(rates)
    reach = (rates - np.diag(rates.diagonal())).cumsum(axis=1)
    moved = (draws[0] < reach[:, -1].take(labels)).nonzero()[0]
    true = labels[moved]
    # One search serves all classes, once the cumulative rates of class i are shifted to start at i.
    shifted = (reach + np.arange(n_classes)[:, None]).ravel()
    targets = true + draws[1, moved] * reach[true, -1]
    observed = labels.copy()
    observed[moved] = shifted.searchsorted(targets, side="right") - true * n_classes
    return observed


def noise_matrix(noise_rates: Any, classes: Labels, *, invertible: bool = False) -> Floats:
    """The checked matrix of a user's ``noise_rates`` for ``classes``, in their order."""
    if isinstance(noise_rates, Mapping):
        noise_rates = _spread_evenly(noise_rates, classes)
    noise_rates = labelled_matrix(noise_rates, classes)
    if isinstance(noise_rates, pd.DataFrame):
        noise_rates = _in_class_order(noise_rates, classes)
    try:
        rates = np.array(noise_rates, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"noise_rates must be a matrix of numbers: {error}") from None
    if rates.shape != (len(classes),) * 2:
        raise InputError(
            f"noise_rates has shape {rates.shape}, but the {len(classes)} classes "
            f"({listing(classes)}) need a square matrix of true × observed class."
        )
    for label, row in zip(classes, rates, strict=True):
        if not ((row >= 0).all() and abs(row.sum() - 1) <= _ROW_SUM_TOLERANCE):
            raise InputError(
                f"The row of noise_rates for the true class {plain(label)!r} is {listing(row)}; "
                "it must hold probabilities that sum to 1."
            )
    if invertible and np.linalg.cond(rates) > _MAX_CONDITION:
        raise InputError(
            "noise_rates is not invertible: under these rates, the observed labels cannot tell "
            "the true classes apart."
        )
    return rates / rates.sum(axis=1, keepdims=True)


def labelled_rates(rates: Floats, classes: Labels) -> pd.DataFrame:
    """Noise rates that say on both axes which way they read."""
    return pd.DataFrame(
        rates, index=pd.Index(classes, name="true"), columns=pd.Index(classes, name="observed")
    )


def _spread_evenly(rate_of: Mapping[Any, float], classes: Labels) -> Floats:
    """From the share of each named class that carries another label. The others lose none."""
    labels = list(map(plain, classes))
    if unknown := [label for label in rate_of if plain(label) not in labels]:
        raise InputError(
            f"noise_rates names {listing(unknown)}, but the classes are {listing(classes)}."
        )
    rates = np.eye(len(labels))
    for label, rate in rate_of.items():
        check_number(f"The noise rate of {plain(label)!r}", rate, 0, 1)
        code = labels.index(plain(label))
        rates[code] = rate / max(len(labels) - 1, 1)
        rates[code, code] = 1 - rate
    return rates


def _in_class_order(rates: pd.DataFrame, classes: Labels) -> pd.DataFrame:
    wanted = classes.tolist()
    positions = []
    for axis, name in ((rates.index.tolist(), "rows"), (rates.columns.tolist(), "columns")):
        if len(axis) != len(wanted) or set(axis) != set(wanted):
            raise InputError(
                f"noise_rates has the {name} {listing(axis)}, but the classes are "
                f"{listing(wanted)}."
            )
        positions.append([axis.index(label) for label in wanted])
    return rates.iloc[positions[0], positions[1]]
