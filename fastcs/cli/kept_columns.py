"""``--keep``: columns, such as an id, that are copied from a user's file to the output."""

from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

from fastcs.io.columns.cells import Cells
from fastcs.io.formats import open_source
from fastcs.io.source import Block, ColumnKey, Options, Source


class Copier:
    def __init__(self, source: Source, keys: Iterable[ColumnKey], taken: Collection[str]) -> None:
        """A column whose name is ``taken`` in the output gets the prefix ``file_``."""
        self._source = source
        self._positions = sorted(source.positions(keys, "keep"))
        self.names: list[str] = []
        for position in self._positions:
            name = source.names[position]
            while name in taken or name in self.names:
                name = f"file_{name}"
            self.names.append(name)

    def frame(self, block: Block) -> pd.DataFrame:
        columns = {}
        for name, position in zip(self.names, self._positions, strict=True):
            cells = Cells(self._source, block, position)
            columns[name] = pc.utf8_trim_whitespace(cells.written).to_pandas()
        return pd.DataFrame(columns, index=pd.RangeIndex(len(block.lines)))


def copied_rows(
    path: Path, options: Options, keys: Iterable[ColumnKey], taken: Collection[str]
) -> pd.DataFrame:
    """Read the columns to keep from a whole file, indexed by line."""
    source = open_source(path, options)
    copier = Copier(source, keys, taken)
    return pd.concat(copier.frame(block).set_axis(block.lines) for block in source.blocks)
