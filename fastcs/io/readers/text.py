"""Reading a text file in chunks of whole lines, and turning those into blocks of cells."""

from collections.abc import Iterable, Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fastcs.core.errors import InputError
from fastcs.core.limits import MAX_LINE_CHARACTERS
from fastcs.core.wording import option
from fastcs.io.readers.compression import open_bytes
from fastcs.io.source import BLOCK_CELLS, Block

CHUNK_CHARACTERS = 4_000_000
SplitRow = tuple[int, list[str]]  # the line on which a row starts, and its cells


class Chunk(NamedTuple):
    """Whole lines, each ended by a line feed."""

    text: str
    first_line: int

    def numbered(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.text.split("\n")[:-1], self.first_line)

    def from_line(self, line: int) -> "Chunk":
        skipped = min(max(line - self.first_line, 0), self.text.count("\n"))
        return Chunk(self.text.split("\n", skipped)[-1], self.first_line + skipped)


def chunks(path: Path, encoding: str) -> Iterator[Chunk]:
    """Yield the file's text a few million characters at a time, with uniform line ends."""
    line = 1
    try:
        with open_bytes(path) as content, TextIOWrapper(content, encoding) as stream:
            while text := stream.read(CHUNK_CHARACTERS):
                rest = stream.readline(MAX_LINE_CHARACTERS + 1)
                text = (text if line > 1 else text.removeprefix("\ufeff")) + rest
                if (at := text.find("\0")) >= 0:
                    line += text.count("\n", 0, at)
                    raise InputError(
                        f"{path.name}, line {line}: a NUL character, so the file is damaged or in "
                        f"another encoding. {_encoding_hint()}"
                    )
                text += "" if text.endswith("\n") else "\n"
                # Only the last line can be longer than a chunk.
                if len(text) - text.rfind("\n", 0, -1) - 2 > MAX_LINE_CHARACTERS:
                    line += text.count("\n") - 1
                    raise InputError(
                        f"{path.name}, line {line}: a line of more than the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters."
                    )
                yield Chunk(text, line)
                line += text.count("\n")
    except UnicodeError:
        raise InputError(f"{path.name} is not {encoding} text. {_encoding_hint()}") from None
    except LookupError:
        raise InputError(f"{option('encoding', encoding)} is not a known text encoding.") from None


def _encoding_hint() -> str:
    return (
        f"Use {option('encoding')} to name its encoding: Excel writes cp1252 as 'CSV' in western "
        "Europe and the Americas, and utf-16 as 'Unicode text'."
    )


def regular_block(
    chunk: Chunk, width: int, separator: str = ",", quote: str | bool = False
) -> Block | None:
    """Parse a chunk with Arrow, which is the fast path.

    Arrow does not report line numbers, so this returns None unless each line is one full row.
    """
    content, names = chunk.text.encode(), [str(i) for i in range(width)]
    try:
        table = csv.read_csv(
            pa.py_buffer(content),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            csv.ParseOptions(delimiter=separator, quote_char=quote, newlines_in_values=True),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    lines = np.arange(chunk.text.count("\n")) + chunk.first_line
    if len(lines) != table.num_rows:  # Arrow skips blank lines
        lines = np.array([number for number, line in chunk.numbered() if line], np.int64)
    columns = [cells.chunk(0) for cells in table.combine_chunks().columns]
    return Block(columns, lines) if len(lines) == table.num_rows else None


def blocks_of(rows: Iterable[SplitRow], width: int) -> Iterator[Block]:
    """Gather rows that were split one by one, cut or padded with nulls to ``width``."""
    lines: list[int] = []
    cells: list[str | None] = []

    def block() -> Block:
        by_column = np.arange(len(cells)).reshape(-1, width).T.ravel()
        flat, n_rows = pa.array(cells, pa.string()).take(by_column), len(lines)
        return Block([flat.slice(i * n_rows, n_rows) for i in range(width)], np.array(lines))

    for line, row in rows:
        lines.append(line)
        cells += row if len(row) == width else [*row, *[None] * width][:width]
        if len(cells) >= BLOCK_CELLS:
            yield block()
            lines, cells = [], []
    if lines:
        yield block()
