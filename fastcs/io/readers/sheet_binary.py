"""What calamine does not tell of a sheet in an .xlsb file, read from its records ([MS-XLSB])."""

from collections.abc import Iterator
from struct import unpack_from
from zipfile import ZipFile

from fastcs.io.readers.sheet_xml import ERROR, Survey, linked_member

WORKBOOK = "xl/workbook.bin"
_ROW, _SHEET, _MERGED = 0, 156, 176
_VALUES, _ERRORS = range(2, 12), (3, 11)  # of cells: constants, then the results of formulas


def survey(archive: ZipFile, sheet: str) -> Survey:
    found, row = Survey(), 0
    member = linked_member(archive, "xl/_rels/workbook.bin.rels", _links(archive)[sheet])
    for kind, body in _records(archive.read(member)):
        if kind == _ROW:
            (row,) = unpack_from("<I", body)
        elif kind in _VALUES:
            (column,) = unpack_from("<I", body)
            found.reach(row, column)
            if kind in _ERRORS:
                found.lost[row, column] = ERROR
        elif kind == _MERGED:
            top, bottom, left, right = unpack_from("<4I", body)
            found.merged.append(((top, left), (bottom, right)))
    return found


def _links(archive: ZipFile) -> dict[str, str]:
    """Each sheet's name, and the id of its link to a member."""
    links = {}
    for kind, body in _records(archive.read(WORKBOOK)):
        if kind == _SHEET:
            link, rest = _text(body[8:])
            links[_text(rest)[0]] = link
    return links


def _text(body: bytes) -> tuple[str, bytes]:
    end = 4 + 2 * max(unpack_from("<i", body)[0], 0)
    return body[4:end].decode("utf-16-le"), body[end:]


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(content):
        kind, at = _number(content, at)
        size, start = _number(content, at)
        at = start + size
        yield kind, content[start:at]


def _number(content: bytes, at: int) -> tuple[int, int]:
    """Seven bits to a byte, whose eighth says that more follow. Also gives where it ends."""
    value = 0
    for place, byte in enumerate(content[at : at + 4]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    raise ValueError("a record is cut off")
