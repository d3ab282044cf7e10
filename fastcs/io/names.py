"""Comparing names and labels regardless of case, spaces and punctuation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

_JOINT = re.compile(r"(?<=\w)[_-](?=[^\W\d])|_")


def fold(text: str) -> str:
    """Normalise case, spaces and Unicode form, and drop a final full stop."""
    folded = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return folded.removesuffix(".") or folded


def fold_name(name: str) -> str:
    return name.lower() if name.isascii() and name.isalnum() else _JOINT.sub("", fold(name))


def positions_of(name: str, names: Sequence[str]) -> list[int]:
    """Find the columns of exactly this name, or else those that differ only in spelling."""
    exact = [i for i, other in enumerate(names) if other == name]
    return exact or [i for i, other in enumerate(names) if fold_name(other) == fold_name(name)]


def default_name(position: int) -> str:
    return f"column{position + 1}"


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
