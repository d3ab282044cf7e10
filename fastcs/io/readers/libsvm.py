"""The sparse text of LIBSVM and SVMlight: a label, then ``index:value`` for all but the zeros."""

import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastcs.core.errors import InputError
from fastcs.core.limits import MAX_COLUMNS, check_limit
from fastcs.io.readers.compression import check_size
from fastcs.io.readers.text import Chunk, chunks
from fastcs.io.source import BLOCK_CELLS, Block, Lines, Options, Source, excerpt

_ROW = re.compile(r"[-+.,\deE]++(?:\s++(?:qid|0|[1-9]\d*+):(?:[-+.\deE]++|(?i:nan|-?inf)))*+")
_FEATURE = re.compile(r"feature(\d{1,9})")


def is_libsvm(first: Chunk) -> bool:
    """Whether a file starts like libsvm text. Such files have any suffix, or none."""
    rows = [row for _, row in zip(range(20), _rows(first), strict=False)]
    return any(":" in row for _, row in rows) and all(_ROW.fullmatch(row) for _, row in rows)


def _rows(chunk: Chunk) -> Iterator[tuple[int, str]]:
    rows = ((number, line.partition("#")[0].strip()) for number, line in chunk.numbered())
    return (row for row in rows if row[1])


def open_libsvm(path: Path, options: Options) -> Source:
    from sklearn.datasets import load_svmlight_file  # slow to import

    check_size(path)
    rows = [row for chunk in chunks(path, options.encoding) for row in _rows(chunk)]
    try:
        text = BytesIO("\n".join(row for _, row in rows).encode())
        X, y = load_svmlight_file(text, zero_based=True)
    except (ValueError, OverflowError) as error:
        odd = (f", line {n}: {excerpt(row)}" for n, row in rows if not _ROW.fullmatch(row))
        raise InputError(
            f"{path.name}{next(odd, '')} is not libsvm's 'label index:value ...': {error}"
        ) from None
    # A later file may hold only zeros in a model's first or last columns.
    known = [int(found[1]) for found in map(_FEATURE.fullmatch, options.expected) if found]
    first, last = min([X.indices.min(initial=1), *known]), max([X.shape[1] - 1, *known])
    check_limit(f"columns in {path.name}", last + 1 - first, MAX_COLUMNS, "Select columns first.")
    X.resize(len(y), last + 1)
    names = [*(f"feature{i}" for i in range(first, last + 1)), "class"]
    blocks = _blocks(X[:, first:], y, np.array([number for number, _ in rows]))
    source = Source(path, "libsvm", names, blocks, has_names=False, target="class", n_rows=len(y))
    source.may_hold_identifiers = False
    return source


def _blocks(X: Any, y: Any, lines: Lines) -> Iterator[Block]:
    step = max(BLOCK_CELLS // (X.shape[1] + 1), 100)
    for start in range(0, len(y), step):
        rows = slice(start, start + step)
        yield Block([*map(pa.array, X[rows].toarray("F").T), pa.array(y[rows])], lines[rows])
