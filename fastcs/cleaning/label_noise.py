"""``add_label_noise``: a user's labels under a noise model, in the type in which they came."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from fastcs.cleaning.feature_noise import FEATURE_MODELS, order_flips
from fastcs.core.errors import InputError, check_choice, check_number, listing
from fastcs.core.frames import as_narwhals, check_rows, native_order
from fastcs.core.labels import encode_labels
from fastcs.core.noise import NOISE_MODELS, NoiseRates, flip_labels, model_matrix, noise_matrix
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Features, learn_schema
from fastcs.kernels.common.arrays import Floats

_FLIPS = int.from_bytes(b"flip")


def add_label_noise(
    y: ArrayLike,
    level: float | None = None,
    *,
    model: str = "trc",
    noise_rates: "NoiseRates | None" = None,
    X: Features = None,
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
    model : {"trc", "prc", "pair", "borderline", "neighbour"}
        Total random corruption moves each row with probability ``level``, to any other class.
        Proportional random corruption moves the rarest class at that rate and as many rows of
        every other class, so that the class shares stay as they were.
        "pair" moves rows to the next rarer class, and the rarest to the commonest; of two classes,
        only the rare one loses rows.
        "borderline" moves a share ``level`` of the rows to their likeliest other class, with odds
        that grow as a forest's out-of-bag margin shrinks.
        "neighbour" moves those that lie nearest to a row of another class, to that class.
    noise_rates : DataFrame or square array, in place of ``level`` and ``model``
        The probability that each true class (row) is observed as each class (column).
    X : table, optional
        The rows' features, which "borderline" and "neighbour" need.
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
    >>> add_label_noise([0, 0, 1, 1], 0.5, model="neighbour", X=[[1], [4], [5], [9]])
    array([0, 1, 0, 1])
    """
    classes, labels = encode_labels(y)
    if isinstance(model, str) and model == "attribute":
        raise InputError('The model "attribute" changes features, not labels. A Study takes it.')
    check_choice("model", model, [*NOISE_MODELS, *FEATURE_MODELS])
    if (level is None) == (noise_rates is None):
        raise InputError("Give either a noise level or noise_rates, and not both.")
    if len(classes) < 2:
        raise InputError(f"Label noise needs two classes or more; y has {listing(classes)} alone.")
    if level is not None:
        check_number("The noise level", level, 0, 1)
    draws = _draws(random_state, len(labels))
    if level is None:
        noisy = flip_labels(labels, noise_matrix(noise_rates, classes), draws)
    elif model in NOISE_MODELS:
        noisy = flip_labels(labels, model_matrix(model, level, np.bincount(labels)), draws)
    elif X is None:
        raise InputError(f"The model {model!r} depends on the features: give them as X=.")
    else:
        table = EncodedTable(*learn_schema(X))
        check_rows(X=X, y=y)
        noisy = order_flips(model, table, labels, draws).apply(labels, level)
    example = np.unique(labels, return_index=True)[1][noisy]  # a row that holds each new label
    if isinstance(y, pd.Series):
        return native_order(y).iloc[example].set_axis(y.index)
    if isinstance(y, pd.api.extensions.ExtensionArray | pa.Array):
        return y.take(example)
    if isinstance(series := as_narwhals(y), nw.Series):
        return series[example].to_native()
    return classes[noisy]


def _draws(random_state: Any, n_rows: int) -> Floats:
    if not isinstance(random_state, np.random.Generator | np.random.RandomState):
        if random_state is not None:
            check_number("random_state", random_state, 0, whole=True)
        # A stream of its own: data drawn from the same seed must not decide which rows flip.
        random_state = np.random.default_rng(
            np.random.SeedSequence(random_state, spawn_key=[_FLIPS])
        )
    return random_state.random((2, n_rows))
