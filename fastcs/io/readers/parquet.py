"""Parquet files. A row's line is its number, counted from 1."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_COLUMNS, check_limit
from fastcs.data.schema import Column
from fastcs.io.source import BLOCK_CELLS, Block, Options, Source


def open_parquet(path: Path, options: Options) -> Source:
    try:
        file = pq.ParquetFile(pa.OSFile(str(path)), buffer_size=1 << 20, pre_buffer=False)
    except pa.ArrowException as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None
    schema = file.schema_arrow
    check_limit(f"columns in {path.name}", len(schema), MAX_COLUMNS, "Select columns first.")
    kept = [field for field in schema if _is_plain(field.type)]
    names = [field.name for field in kept]
    source = Source(path, "Parquet", names, _blocks(path, file, names), stores_types=True)
    source.n_rows = file.metadata.num_rows
    if nested := [field.name for field in schema if not _is_plain(field.type)]:
        source.notes.append(f"Left out, as neither numbers, dates nor text: {listing(nested)}.")
    source.unused = [name for name in names if name.startswith("__index_level_")]  # from pandas
    for field in kept:
        if pa.types.is_dictionary(field.type):
            source.declared[field.name] = Column(
                field.name, "ordered" if field.type.ordered else "category"
            )
    return source


def _is_plain(kind: Any) -> bool:
    is_bytes = "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType)
    return not (pa.types.is_nested(kind) or is_bytes)


def _blocks(path: Path, file: Any, names: list[str]) -> Iterator[Block]:
    start, n_rows = 1, max(BLOCK_CELLS // max(len(names), 1), 100)
    try:
        with file:
            for batch in file.iter_batches(n_rows, columns=list(dict.fromkeys(names))):
                yield Block(batch.columns, np.arange(batch.num_rows) + start)
                start += batch.num_rows
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is damaged after row {start - 1:,}: {error}") from None
