"""The bytes of a model file: a preamble, a JSON header, compressed arrays and a checksum.

docs/models.md describes the layout. Nothing here knows what a learner is.
"""

import hashlib
import json
import math
import re
import struct
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcs.core.errors import InputError
from fastcs.core.limits import MAX_MODEL_BYTES, MAX_MODEL_HEADER_BYTES, check_limit
from fastcs.io.atomic import replacing
from fastcs.learners.stored.fields import DamageError, require

VERSION = 3
MAGIC = b"\x89fastcs\n"  # not text, and spoilt by any change of line endings
PREAMBLE = struct.Struct("<8sQQQ")  # magic, version, bytes of the header, bytes of the arrays
CHECKSUM_BYTES = 32

# Little-endian types of fixed size that hold no pointers.
STORABLE_DTYPE = re.compile(
    r"\|[biu]1|<[iuf][248]|(<U|\|S)[1-9]\d{0,7}|<[Mm]8\[([YMWDhms]|[mun]s)\]"
)
_ALIGNMENT = 8
_COMPRESSION_LEVEL = 1  # zlib's quickest: its default takes four times as long to save a tenth


class Contents(NamedTuple):
    model: Any  # what JSON can hold; it refers to the arrays by position
    arrays: list[NDArray[Any]]


class _Layout(NamedTuple):
    dtype: np.dtype[Any]
    shape: list[int]
    n_bytes: int


def write_contents(contents: Contents, path: Path) -> None:
    layout = [{"dtype": array.dtype.str, "shape": array.shape} for array in contents.arrays]
    header = json.dumps({"model": contents.model, "arrays": layout}, allow_nan=False).encode()
    header += b" " * _padding(len(header))
    data_bytes = sum(array.nbytes + _padding(array.nbytes) for array in contents.arrays)
    _check_sizes(len(header), data_bytes)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file, so a model cannot take its place.")
    deflater = zlib.compressobj(_COMPRESSION_LEVEL)
    padded = (array.tobytes() + bytes(_padding(array.nbytes)) for array in contents.arrays)
    packed = [*map(deflater.compress, padded), deflater.flush()]
    preamble = PREAMBLE.pack(MAGIC, VERSION, len(header), sum(map(len, packed)))
    checksum = hashlib.sha256()
    with replacing(path) as stream:
        for piece in (preamble, header, *packed):
            checksum.update(piece)
            stream.write(piece)
        stream.write(checksum.digest())


def read_contents(path: Path) -> Contents:
    """The file's header and arrays. No memory is taken on the word of a size that it states."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file.")
    with path.open("rb") as stream:
        preamble = stream.read(PREAMBLE.size)
        version, header_bytes, data_bytes = _read_sizes(preamble, path.stat().st_size, path)
        header, data = stream.read(header_bytes), np.empty(data_bytes, np.uint8)
        stream.readinto(data.data)
        checksum = hashlib.sha256(preamble + header)
        checksum.update(data.data)
        require(stream.read() == checksum.digest(), "it was altered after it was saved")
    document = json.loads(header.decode("ascii"))
    layout = list(map(_read_layout, document["arrays"]))
    if version > 1:
        data = _unpacked(data, sum(size + _padding(size) for _, _, size in layout))
    return Contents(document["model"], _split_into_arrays(data, layout))


def _padding(n_bytes: int) -> int:
    return -n_bytes % _ALIGNMENT


def _check_sizes(header_bytes: int, data_bytes: int) -> None:
    check_limit(
        "bytes of names and categories in a model file",
        header_bytes,
        MAX_MODEL_HEADER_BYTES,
        "Leave out columns of identifiers or free text.",
    )
    check_limit(
        "bytes of arrays in a model file", data_bytes, MAX_MODEL_BYTES, "Fit a smaller model."
    )


def _read_sizes(preamble: bytes, file_bytes: int, path: Path) -> tuple[int, int, int]:
    if not preamble or not MAGIC.startswith(preamble[: len(MAGIC)]):
        raise InputError(f"{path} is {'not a fastcs model file' if preamble else 'empty'}.")
    require(len(preamble) == PREAMBLE.size, f"it is cut off after {file_bytes} bytes")
    _, version, header_bytes, data_bytes = PREAMBLE.unpack(preamble)
    if version > VERSION:
        raise InputError(
            f"{path} has format version {version}, which is newer than the version {VERSION} "
            "that this fastcs reads. Upgrade fastcs."
        )
    require(version > 0, "its format version is 0")
    stated = PREAMBLE.size + header_bytes + data_bytes + CHECKSUM_BYTES
    require(file_bytes >= stated, f"it is cut off after {file_bytes:,} of {stated:,} bytes")
    require(file_bytes == stated, f"it has {file_bytes:,} bytes instead of {stated:,}")
    _check_sizes(header_bytes, data_bytes)
    return version, header_bytes, data_bytes


def _read_layout(entry: Any) -> _Layout:
    code, shape = entry["dtype"], entry["shape"]
    require(STORABLE_DTYPE.fullmatch(code), "an array has a type that the format lacks")
    require(
        len(shape) <= 2 and all(type(length) is int and length >= 0 for length in shape),
        "an array has an impossible shape",
    )
    return _Layout(np.dtype(code), shape, math.prod(shape) * np.dtype(code).itemsize)


def _unpacked(packed: NDArray[np.uint8], n_bytes: int) -> NDArray[np.uint8]:
    _check_sizes(0, n_bytes)
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(packed.data, n_bytes + 1)
    except zlib.error:
        raise DamageError("its arrays cannot be unpacked") from None
    is_whole = inflater.eof and not inflater.unused_data
    require(is_whole and len(data) == n_bytes, "its arrays are not of the stated size")
    return np.frombuffer(data, np.uint8).copy()  # kernels take writable arrays


def _split_into_arrays(data: NDArray[np.uint8], layout: list[_Layout]) -> list[NDArray[Any]]:
    arrays, start = [], 0
    for dtype, shape, n_bytes in layout:
        end = start + n_bytes
        require(end <= len(data), "an array runs past the end")
        if dtype.kind == "U":
            require((data[start:end].view("<u4") <= 0x10FFFF).all(), "some text is not Unicode")
        arrays.append(data[start:end].view(dtype).reshape(shape))
        start = end + _padding(end)
    require(start == len(data), "it has bytes that belong to no array")
    return arrays
