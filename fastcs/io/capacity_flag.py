"""``--capacity review=200``, matched to a model's decisions."""

from collections.abc import Hashable, Iterable

import pandas as pd

from fastcs.core.errors import InputError, listing
from fastcs.core.labels import Labels
from fastcs.io.matching import Vocabulary


def capacity_by_name(assignments: Iterable[str], decisions: Labels) -> dict[Hashable, float]:
    """The ``capacity`` of ``decide``."""
    vocabulary, capacity = Vocabulary(pd.Index(decisions).tolist()), {}
    for assignment in assignments:
        name, _, text = assignment.rpartition("=")  # the name may be <=50K
        most = _amount(text.strip()) if name else None
        if most is None:
            example = vocabulary.values[-1]
            raise InputError(
                f"--capacity {assignment!r} must give a whole number of rows or a share below 1, "
                f"such as {f'{example}=200'!r}, {f'{example}=0.05'!r} or {f'{example}=5%'!r}."
            )
        place = vocabulary.find(name.strip())
        if place is None:
            known = listing(vocabulary.values, 30)
            raise InputError(f"--capacity names {name!r}, but the model's decisions are {known}.")
        if vocabulary.values[place] in capacity:
            raise InputError(f"--capacity names {name!r} twice.")
        capacity[vocabulary.values[place]] = most
    return capacity


def _amount(text: str) -> float | None:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        return None
    # 100% and 1.0 are not one row, and 1.000 may be a thousand.
    if text.endswith("%") or "." in text:
        share = number / 100 if text.endswith("%") else number
        return share if 0 <= share < 1 else None
    return number if 0 <= number < 1 or (number > 0 and number.is_integer()) else None
