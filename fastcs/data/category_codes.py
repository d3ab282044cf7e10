"""Finding a category that has changed its type since training, as 1 does when it becomes "1"."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from fastcs.core.errors import plain
from fastcs.data.times import clock_seconds, is_clock_time

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TRUTHS = {"true": 1, "false": 0}


class CategoryCodes:
    def __init__(self, categories: Sequence[Hashable]) -> None:
        self._categories = categories
        self.exact = {category: code for code, category in enumerate(categories)}
        self._are_texts = all(isinstance(category, str) for category in categories)

    def find(self, value: Hashable) -> float:
        """Return the code of the category that equals or means ``value``, or else NaN."""
        code = self.exact.get(value)
        if code is not None:
            return code
        value = plain(value)
        is_text = isinstance(value, str)
        if is_text and self._are_texts:
            return np.nan
        # Two texts that differ are two categories, as "01" and "1" may well be.
        codes = [
            code
            for code in self._by_meaning.get(_meaning(value), ())
            if not (is_text and isinstance(self._categories[code], str))
        ]
        return codes[0] if len(codes) == 1 else np.nan

    @cached_property
    def _by_meaning(self) -> dict[Hashable, list[int]]:
        codes = defaultdict(list)
        for code, category in enumerate(self._categories):
            codes[_meaning(category)].append(code)
        return codes


def _meaning(value: Hashable) -> Hashable:
    if isinstance(value, float) and not value.is_integer():
        is_single = abs(value) < 2**24 and float(np.float32(value)) == value
        return Decimal(str(np.float32(value) if is_single else value))
    if isinstance(value, int | float | Decimal):
        return value
    if isinstance(value, date | np.datetime64):
        return pd.Timestamp(value)
    if is_clock_time(value):
        return "clock", clock_seconds(value)
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    if _DATE.match(text):
        with suppress(ValueError):
            return pd.Timestamp(text)
    return _TRUTHS.get(text.lower(), text)
