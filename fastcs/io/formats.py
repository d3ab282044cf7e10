"""Choosing the reader for a file, by its suffix."""

from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path

from fastcs.core.errors import InputError
from fastcs.io.inputs import protect
from fastcs.io.readers.arff import is_arff, open_arff
from fastcs.io.readers.c5 import open_c5, sibling
from fastcs.io.readers.compression import OPENERS, check_size, format_suffix
from fastcs.io.readers.delimited import open_delimited
from fastcs.io.readers.libsvm import is_libsvm, open_libsvm
from fastcs.io.readers.parquet import open_parquet
from fastcs.io.readers.spss_stata import PROGRAMS, open_spss_stata
from fastcs.io.readers.text import Chunk, chunks
from fastcs.io.readers.workbook import open_workbook
from fastcs.io.source import Options, Source

_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), open_workbook),
    **dict.fromkeys((".parquet", ".pq"), open_parquet),
    **dict.fromkeys((".data", ".test", ".cases"), open_c5),
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), open_libsvm),
    **dict.fromkeys(PROGRAMS, open_spss_stata),
    ".arff": open_arff,
}
_ARCHIVES = (".7z", ".rar", ".tar", ".tgz", ".lz4", *OPENERS)
_OTHER_FORMATS = (
    *(".json", ".jsonl", ".xml", ".html", ".pdf", ".docx", ".numbers", ".fastcs", ".rds", ".rda"),
    *(".rdata", ".feather", ".arrow", ".orc", ".avro", ".pkl", ".npy", ".npz", ".h5", ".sqlite"),
)


def open_source(file: str | PathLike[str], options: Options, *, whole: bool = True) -> Source:
    """Open a file. The limits on size apply if it will be held in memory ``whole``."""
    path = _rows_file(Path(file).expanduser())
    protect(path)
    suffix = format_suffix(path)
    if suffix in _ARCHIVES:
        raise InputError(f"{path.name} is compressed in a way that fastcs cannot read. Unpack it.")
    if suffix in _OTHER_FORMATS and suffix not in _READERS:
        raise InputError(
            f"{path.name} is not a table that fastcs reads. Save it as CSV, a workbook or Parquet."
        )
    try:
        if whole:
            check_size(path)
        source = _READERS.get(suffix, _open_text)(path, options)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    return replace(source, options=options)


def _open_text(path: Path, options: Options) -> Source:
    """Open a text file whose format must be recognised from its contents."""
    text = chunks(path, options.encoding)
    first = next(text, Chunk("", 1))
    if format_suffix(path) == ".dat" and is_arff(first):
        return open_arff(path, options)
    if options.header and options.separator is None and is_libsvm(first):
        return open_libsvm(path, options)
    return open_delimited(path, options, chain([first], text))


def _rows_file(path: Path) -> Path:
    """Return the file of rows. A C5.0 data set may be named by its stem or its .names file."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file of rows in it.")
    if path.exists() and format_suffix(path) == ".names":
        if data := sibling(path, ".data"):
            return data
        raise InputError(f"{path.name} holds no rows, and {path.stem}.data is not beside it.")
    if path.exists():
        return path
    if data := sibling(path.with_name(f"{path.name}.names"), ".data"):
        return data
    raise InputError(f"There is no file {path}.")
