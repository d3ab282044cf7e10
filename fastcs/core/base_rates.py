"""What a user knows of the true classes' shares of the rows."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import logit

from fastcs.core.errors import InputError, check_number, listing, plain
from fastcs.core.labels import Labels, codes_by_name
from fastcs.core.wording import for_caller
from fastcs.kernels.common.arrays import Floats

BaseRate: TypeAlias = Mapping[Any, float] | None

_ROUNDED_SUM = 0.011  # by which shares that were rounded to percents may miss 1
_ERROR, _DEGREES = 0.15, 6  # of the t distribution of a base rate's log-odds about the truth


def known_shares(base_rate: Any, classes: Labels) -> Floats:
    """Each class's share, or NaN where it is not given and does not follow from the others."""
    name = for_caller(python="base_rate", command="--base-rate")
    given = base_rate.to_dict() if isinstance(base_rate, pd.Series) else base_rate
    if not isinstance(given, Mapping) or not given:
        raise InputError(
            f"{name} must be a dict such as {{{plain(classes[-1])!r}: 0.1}}, not {base_rate!r}."
        )
    code_of = codes_by_name(classes)
    shares = np.full(len(classes), np.nan)
    for label, share in given.items():
        if label not in code_of:
            known = listing(classes, 30)
            raise InputError(f"{name} names {plain(label)!r}, but the classes are {known}.")
        check_number(f"The {name} of {plain(label)!r}", share, 0, 1)
        if share in (0, 1):
            raise InputError(f"The {name} of {plain(label)!r} must lie above 0 and below 1.")
        shares[code_of[label]] = share
    total, is_open = np.nansum(shares), np.isnan(shares)
    if total >= 1 if is_open.any() else abs(total - 1) > _ROUNDED_SUM:
        wanted = "less than 1, to leave room for the other classes" if is_open.any() else "1"
        raise InputError(f"The shares in {name} sum to {total:g}. They must sum to {wanted}.")
    if is_open.sum() == 1:
        shares[is_open] = 1 - total
    return shares if is_open.any() else shares / total


def completed_shares(known: Floats, current: Floats) -> Floats:
    """The classes whose share is not ``known`` divide the rest in their ``current`` proportions."""
    others = np.where(np.isnan(known), current.clip(min=1e-12), 0)
    return np.nan_to_num(known) + others * (1 - np.nansum(known)) / (others.sum() or 1)


def base_rate_weights(shares: Floats, known: Floats | None, n_rows: float = np.inf) -> Floats:
    """How well each of some draws × classes of ``shares`` agrees with a base rate, up to a factor.

    A user's figure is often a fifth off and now and then far off, so the error of its log-odds has
    the heavy tails of Student's t. Where the shares are worked out from ``n_rows`` noisy labels,
    the error of that comes on top.
    """
    if known is None:
        return np.ones(len(shares))
    is_given = ~np.isnan(known)
    given, shares = known[is_given], shares[:, is_given].clip(1e-6, 1 - 1e-6)
    variances = _ERROR**2 + 0.25 / n_rows / (given * (1 - given)) ** 2
    errors = (logit(shares) - logit(given)) ** 2 / variances
    fits = -(_DEGREES + 1) / 2 * np.log1p(errors / _DEGREES).sum(axis=1)
    fits *= 1 - is_given.all() / len(known)  # the last of all shares says nothing new
    return np.exp(fits - fits.max())
