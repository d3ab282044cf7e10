"""Label noise: the noise models, users' noise rates, and the flipping of labels.

Every form of noise becomes a matrix of true × observed class whose rows sum to 1.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from fastcs.core.errors import InputError, check_choice, check_number, listing, plain
from fastcs.core.frames import as_narwhals, labelled_matrix, native_order
from fastcs.core.labels import Labels, encode_labels
from fastcs.kernels.common.arrays import Floats, Ints

NoiseRates: TypeAlias = "pd.DataFrame | ArrayLike | Mapping[Any, float]"

_ROW_SUM_TOLERANCE = 0.002  # lets rates pass that were rounded to three decimals
_MAX_CONDITION = 1e8
_FLIPS = int.from_bytes(b"flip")


def _total_random(level: float, counts: NDArray[Any]) -> Floats:
    return np.full(len(counts), float(level))


def _proportional_random(level: float, counts: NDArray[Any]) -> Floats:
    return level * counts.min() / counts


# From a level and the rows of each class, the share of each class that moves to another.
NOISE_MODELS: dict[str, Callable[[float, NDArray[Any]], Floats]] = {
    "trc": _total_random,
    "prc": _proportional_random,
}


def add_label_noise(
    y: ArrayLike,
    level: float | None = None,
    *,
    model: str = "trc",
    noise_rates: "NoiseRates | None" = None,
    random_state: Any = None,
) -> Any:
    """A copy of the labels ``y`` in which some rows have moved to another class.

    Parameters
    ----------
    y : array-like
        A Series comes back as a Series with the same index and dtype; likewise those of polars
        and Arrow.
    level : float from 0 to 1
        The intended noise.
    model : {"trc", "prc"}
        Total random corruption moves each row with probability ``level``. Proportional random
        corruption moves the rarest class at that rate and as many rows of every other class, so
        that the class shares stay as they were. The new class is chosen uniformly.
    noise_rates : DataFrame or square array, in place of ``level`` and ``model``
        The probability that each true class (row) is observed as each class (column).
    random_state : int, Generator, RandomState or None
        With one seed, a row that moves at some level also moves at every higher one.

    Returns
    -------
    array or Series of shape (n_samples,)
        The noisy labels, in the type of ``y``.

    References
    ----------
    Zhu, Wu, Khoshgoftaar and Shi (2007). An empirical study of the noise impact on cost-sensitive
    learning. IJCAI.

    Examples
    --------
    >>> from fastcs import add_label_noise
    >>> noisy = add_label_noise(["bad", "good"] * 5000, 0.2, random_state=0)
    >>> print(f"{(noisy[::2] == 'good').mean():.1f}")
    0.2
    >>> add_label_noise([0, 0, 1, 1], noise_rates=[[1, 0], [1, 0]])  # every 1 is recorded as 0
    array([0, 0, 0, 0])
    """
    classes, labels = encode_labels(y)
    check_choice("model", model, NOISE_MODELS)
    if (level is None) == (noise_rates is None):
        raise InputError("Give either a noise level or noise_rates, and not both.")
    if len(classes) < 2:
        raise InputError(f"Label noise needs two classes or more; y has {listing(classes)} alone.")
    if level is None:
        rates = noise_matrix(noise_rates, classes)
    else:
        check_number("The noise level", level, 0, 1)
        rates = model_matrix(model, level, np.bincount(labels))
    noisy = flip_labels(labels, rates, _draws(random_state, len(labels)))
    example = np.unique(labels, return_index=True)[1][noisy]  # a row that holds each new label
    if isinstance(y, pd.Series):
        return native_order(y).iloc[example].set_axis(y.index)
    if isinstance(y, pd.api.extensions.ExtensionArray | pa.Array):
        return y.take(example)
    if isinstance(series := as_narwhals(y), nw.Series):
        return series[example].to_native()
    return classes[noisy]


def model_matrix(model: str, level: float, counts: NDArray[Any]) -> Floats:
    """The noise rates of a named model. A class with no rows neither loses nor gains any."""
    rates = np.eye(len(counts))
    present = counts.nonzero()[0]
    if len(present) > 1:
        moved = NOISE_MODELS[model](level, counts[present])
        rates[present[:, None], present] = moved[:, None] / (len(present) - 1)
        rates[present, present] = 1 - moved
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


def _draws(random_state: Any, n_rows: int) -> Floats:
    if not isinstance(random_state, np.random.Generator | np.random.RandomState):
        if random_state is not None:
            check_number("random_state", random_state, 0, whole=True)
        # A stream of its own: data drawn from the same seed must not decide which rows flip.
        random_state = np.random.default_rng(
            np.random.SeedSequence(random_state, spawn_key=[_FLIPS])
        )
    return random_state.random((2, n_rows))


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
