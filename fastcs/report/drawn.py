"""A figure of a report, ready for its files and the page."""

from typing import NamedTuple


class Drawn(NamedTuple):
    kind: str
    dataset: str | None
    stem: str  # of its file names
    png: bytes
    pdf: bytes
