"""Columns that go from a user's file to the output just as they are written, such as an id."""

from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

from fastcs.io.cells import Cells, Reading
from fastcs.io.formats import open_source
from fastcs.io.source import Block, ColumnKey, Options


class Copier:
    def __init__(self, reading: Reading, keys: Iterable[ColumnKey], taken: Collection[str]) -> None:
        """A column whose name is ``taken`` in the output gets another."""
        self._reading = reading
        self._positions = sorted(reading.source.positions(keys, "--keep"))
        self.names: list[str] = []
        for position in self._positions:
            name = reading.source.names[position]
            while name in taken or name in self.names:
                name = f"file_{name}"
            self.names.append(name)

    def frame(self, block: Block) -> pd.DataFrame:
        columns = {}
        for name, position in zip(self.names, self._positions, strict=True):
            cells = Cells(name, block.columns[position], block.lines, self._reading)
            columns[name] = pc.utf8_trim_whitespace(cells.written).to_pandas()
        return pd.DataFrame(columns, index=pd.RangeIndex(len(block.lines)))


def copied_rows(
    path: Path, options: Options, keys: Iterable[ColumnKey], taken: Collection[str]
) -> pd.DataFrame:
    """Those columns of a whole file, indexed by line."""
    source = open_source(path, options)
    copier = Copier(Reading(source, options), keys, taken)
    return pd.concat(copier.frame(block).set_axis(block.lines) for block in source.blocks)
