"""Text files as blocks of numbered lines, and split lines as columns."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastcs.core.errors import InputError
from fastcs.core.limits import MAX_LINE_CHARACTERS
from fastcs.io.source import Block, Lines, Mask

BLOCK_CHARACTERS = 4_000_000
_ENCODING_HINT = (
    "Name its encoding with --encoding: Excel writes cp1252 as 'CSV' in western Europe and the "
    "Americas, and utf-16 as 'Unicode text'."
)


class Passage(NamedTuple):
    """Whole lines, each ended by a line feed."""

    text: str
    first_line: int

    def lines(self) -> tuple[Any, Lines]:
        """The lines as an Arrow array, and their numbers."""
        lines = pc.split_pattern(pa.array([self.text[:-1]]), "\n").flatten()
        return lines, np.arange(len(lines)) + self.first_line

    def numbered(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.text[:-1].split("\n"), self.first_line)


class Rows(NamedTuple):
    """Split lines, which may differ in length: an Arrow array of lists, and their lines."""

    cells: Any
    lines: Lines

    @classmethod
    def of(cls, rows: list[list[Any]], lines: list[int]) -> "Rows":
        return cls(pa.array(rows, pa.list_(pa.string())), np.array(lines, np.int64))

    @property
    def lengths(self) -> Lines:
        return pc.list_value_length(self.cells).to_numpy().astype(np.int64)

    def where(self, kept: Mask) -> "Rows":
        return self if kept.all() else Rows(self.cells.filter(pa.array(kept)), self.lines[kept])

    def block(self, width: int) -> Block:
        """The first ``width`` cells of each row, as columns. Those that a row lacks are null."""
        lengths, n_rows = self.lengths, len(self.lines)
        place = np.arange(width)[:, None]
        positions = (np.cumsum(lengths) - lengths + place).ravel()
        absent = (place >= lengths).ravel() if (lengths < width).any() else None
        cells = self.cells.flatten().take(pa.array(positions, mask=absent))
        return Block([cells.slice(i * n_rows, n_rows) for i in range(width)], self.lines)


def passages(path: Path, encoding: str) -> Iterator[Passage]:
    """The file, a few million characters at a time, whatever its line ends."""
    first_line = 1
    try:
        with path.open(encoding=encoding) as stream:
            while text := stream.read(BLOCK_CHARACTERS):
                rest = stream.readline(MAX_LINE_CHARACTERS)
                text = (text if first_line > 1 else text.removeprefix("\ufeff")) + rest
                _check_passage(path, text, first_line, len(rest))
                text += "" if text.endswith("\n") else "\n"
                yield Passage(text, first_line)
                first_line += text.count("\n")
    except UnicodeError:
        raise InputError(f"{path.name} is not {encoding} text. {_ENCODING_HINT}") from None
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is no known text encoding.") from None


def _check_passage(path: Path, text: str, first_line: int, last_length: int) -> None:
    if (at := text.find("\0")) >= 0:
        line = first_line + text.count("\n", 0, at)
        raise InputError(
            f"{path.name}, line {line}: a NUL character, so the file is damaged or in another "
            f"encoding. {_ENCODING_HINT}"
        )
    if last_length == MAX_LINE_CHARACTERS:
        raise InputError(
            f"{path.name} has a line of more than the limit of {MAX_LINE_CHARACTERS:,} characters."
        )


def mask_of(condition: Any) -> Mask:
    """An Arrow condition as a NumPy mask, false where it is null."""
    return np.asarray(condition.fill_null(False))
