"""Parquet files. A row's line is its number, counted from 1."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_COLUMNS, check_limit
from fastcs.data.schema import Column
from fastcs.io.names import repeated
from fastcs.io.readers.compression import is_compressed, whole_bytes
from fastcs.io.source import BLOCK_CELLS, Block, Options, Source


def open_parquet(path: Path, options: Options) -> Source:
    try:
        file = pq.ParquetFile(
            whole_bytes(path) if is_compressed(path) else pa.OSFile(str(path)),
            buffer_size=1 << 20,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # nanoseconds end in 2262
        )
    except pa.ArrowException as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None
    schema = file.schema_arrow
    check_limit(f"columns in {path.name}", len(schema), MAX_COLUMNS, "Select columns first.")
    kept = [field for field in schema if _is_plain(field.type)]
    names = [field.name for field in kept]
    source = Source(path, "Parquet", names, _blocks(path, file, names), stores_types=True)
    source.usual_decimal = None
    source.n_rows = file.metadata.num_rows
    if nested := [field.name for field in schema if not _is_plain(field.type)]:
        source.notes.append(f"Left out, as neither numbers, dates nor text: {listing(nested)}.")
    source.unused = [name for name in names if name.startswith("__index_level_")]  # from pandas
    for name, is_ordered in _categorical(file).items():
        source.declared[name] = Column(name, "ordered" if is_ordered else "category")
    return source


def _categorical(file: Any) -> dict[str, bool]:
    """The columns that were saved as categories, and whether each is ordered.

    Arrow restores only those of text, but the writer's own schema names them all.
    """
    schema = file.schema_arrow
    found = {
        column["name"]: bool((column["metadata"] or {}).get("ordered"))
        for column in (schema.pandas_metadata or {}).get("columns", [])
        if column["pandas_type"] == "categorical"
    }
    if saved := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(saved)))
    found |= {
        field.name: field.type.ordered for field in schema if pa.types.is_dictionary(field.type)
    }
    truths = {field.name for field in file.schema_arrow if pa.types.is_boolean(field.type)}
    return {name: is_ordered for name, is_ordered in found.items() if name not in truths}


def _is_plain(kind: Any) -> bool:
    is_bytes = "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType)
    return not (pa.types.is_nested(kind) or is_bytes)


def _blocks(path: Path, file: Any, names: list[str]) -> Iterator[Block]:
    kept = [i for i, field in enumerate(file.schema_arrow) if _is_plain(field.type)]
    has_twins = bool(repeated(file.schema_arrow.names))  # which names cannot select
    start, n_rows = 1, max(BLOCK_CELLS // max(len(names), 1), 100)
    try:
        with file:
            for batch in file.iter_batches(n_rows, columns=None if has_twins else names):
                columns = batch.select(kept).columns if has_twins else batch.columns
                yield Block(columns, np.arange(batch.num_rows) + start)
                start += batch.num_rows
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is damaged after row {start - 1:,}: {error}") from None
