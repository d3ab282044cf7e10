"""Names and numbers as the short, plain text that figures, tables and sentences show."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fastcs.core.errors import check_number

ABSENT = "–"
_decimals: ContextVar[int | None] = ContextVar("decimals", default=None)

# Control characters, lone surrogates, line breaks and the marks that reverse the text after them.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+"
)


def shorten(name: object, most: int = 60) -> str:
    """A name on one line, cut in the middle if need be: long names tend to differ at the end."""
    text = _UNPRINTABLE.sub(" ", str(name))
    if len(text) <= most:
        return text
    tail = (most - 1) // 2
    return f"{text[: most - 1 - tail]}…{text[len(text) - tail :]}"


def short_names(names: Iterable[str], most: int) -> dict[str, str]:
    """Each name's short form. Those that would look alike are numbered."""
    short = {name: shorten(name, most) for name in names}
    counts = Counter(short.values())
    return {
        name: form if counts[form] == 1 else f"{shorten(name, most - 4)} #{position}"
        for position, (name, form) in enumerate(short.items(), 1)
    }


def file_stem(name: str) -> str:
    """A name as part of a file name that any file system, and LaTeX, takes."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", letters))[:40] or "data"


@contextmanager
def fixed_decimals(digits: int | None) -> Iterator[None]:
    """Within this block, every `number` has so many decimals."""
    if digits is not None:
        check_number("digits", digits, 0, 15, whole=True)
    token = _decimals.set(digits)
    try:
        yield
    finally:
        _decimals.reset(token)


def number(value: float, scale: float | None = None) -> str:
    """``value`` with the decimals that give three significant digits to ``scale``, or to itself."""
    if not math.isfinite(value):
        return ABSENT
    if (decimals := _decimals.get()) is not None:
        return f"{value:z,.{decimals}f}"
    size = abs(scale if scale and math.isfinite(scale) else value)
    if size == 0:
        return "0"
    if not 1e-4 <= size < 1e9:
        return f"{value:.3g}"
    decimals = max(0, 2 - math.floor(math.log10(float(f"{size:.3g}"))))
    return f"{value:z,.{decimals}f}"


def money(value: float, unit: str, scale: float | None = None) -> str:
    """A `number`, with a currency's sign before it or its name after it."""
    digits, unit = number(value, scale), shorten(unit, 12)
    if not unit or digits == ABSENT:
        return digits
    if len(unit) > 1 and unit[-1].isalpha():
        return f"{digits} {unit}"
    return f"-{unit}{digits[1:]}" if digits.startswith("-") else f"{unit}{digits}"


def span(low: str, high: str) -> str:
    return ABSENT if low == ABSENT else f"{low} to {high}"


def quoted(name: object) -> str:
    return repr(shorten(name, 30)) if isinstance(name, str) else shorten(name, 30)


def percent(share: float, decimals: int = 1) -> str:
    return f"{share:z.{decimals}%}" if math.isfinite(share) else ABSENT


def level(share: float) -> str:
    """A noise level as it was asked for: 10%, 12.5%."""
    return f"{100 * share:.4g}%"


def p_value(p: float) -> str:
    if not math.isfinite(p):
        return ABSENT
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def p_equals(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"
