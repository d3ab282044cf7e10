"""The facts about a sheet that calamine does not give, read from the workbook's zip archive.

calamine holds a sheet as a full rectangle, so its size must be known before it is loaded. It also
reads a formula with no stored result as an empty cell, and it reports neither merged cells nor
errors in OpenDocument files. Rows and columns count from 0, at A1.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from struct import unpack_from
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from fastcs.core.limits import MAX_SHEET_CELLS

Position = tuple[int, int]
ERROR, NO_RESULT = "an error, such as #DIV/0!,", "a formula with no stored result"
_FORMULA_TAG = re.compile(rb"[<:]f[ >/]")
# Record types of [MS-XLSB]: a row's header, the cells that hold values, and a sheet's entry.
_XLSB_ROW, _XLSB_VALUES, _XLSB_SHEET = 0, range(2, 12), 156


@dataclass
class SheetScan:
    n_rows: int = 0  # up to the last cell that has a value; 0 if the sheet is known to be small
    n_columns: int = 0
    merged: list[tuple[Position, Position]] = field(default_factory=list)  # first and last cells
    unreadable: dict[Position, str] = field(default_factory=dict)  # ERROR or NO_RESULT

    def include(self, row: int, column: int) -> None:
        self.n_rows, self.n_columns = max(self.n_rows, row + 1), max(self.n_columns, column + 1)


def scan_sheet(archive: ZipFile, sheet: str) -> SheetScan:
    members = archive.namelist()
    if "xl/workbook.xml" in members:
        return _scan_xlsx(archive, sheet)
    if "xl/workbook.bin" in members:
        return _scan_xlsb(archive, sheet)
    return _scan_ods(archive, sheet) if "content.xml" in members else SheetScan()


def reference(row: int, column: int) -> str:
    """Return a cell's name in a spreadsheet, such as B3."""
    letters = ""
    while column >= 0:
        column, letters = column // 26 - 1, chr(65 + column % 26) + letters
    return f"{letters}{row + 1}"


def _position(text: str) -> Position:
    letters = text.rstrip("0123456789")
    column = sum((ord(letter) - 64) * 26**i for i, letter in enumerate(letters.upper()[::-1]))
    return int(text[len(letters) :]) - 1, column - 1


def _attributes(element: Any) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def _listed(archive: ZipFile, member: str, tag: str) -> Iterator[dict[str, str]]:
    return map(_attributes, ElementTree.fromstring(archive.read(member)).iterfind(tag))


def _linked_member(archive: ZipFile, links: str, link: str) -> str:
    targets = {entry["Id"]: entry["Target"] for entry in _listed(archive, links, "*")}
    return str(PurePosixPath("/xl", targets[link]))[1:]


def _is_small_without_formulas(archive: ZipFile, member: str) -> bool:
    """Whether the sheet declares a size within the limit and has no formula, so needs no scan."""
    with archive.open(member) as stream:
        text = stream.read(4096)
        corner = re.search(rb'dimension ref="\w+:([A-Z]+\d+)"', text)
        row, column = _position(corner[1].decode()) if corner else (MAX_SHEET_CELLS, 0)
        if (row + 1) * (column + 1) > MAX_SHEET_CELLS:
            return False
        for more in iter(partial(stream.read, 1 << 20), b""):
            if _FORMULA_TAG.search(text):
                return False
            text = text[-2:] + more
    return not _FORMULA_TAG.search(text)


def _scan_xlsx(archive: ZipFile, sheet: str) -> SheetScan:
    links = {s["name"]: s["id"] for s in _listed(archive, "xl/workbook.xml", ".//{*}sheet")}
    member = _linked_member(archive, "xl/_rels/workbook.xml.rels", links[sheet])
    found, row = SheetScan(), -1
    if _is_small_without_formulas(archive, member):
        return found
    with archive.open(member) as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag.endswith("}row"):
                row, column = int(element.get("r", row + 2)) - 1, -1
                formula, value = (element.tag.removesuffix("row") + tag for tag in "fv")
                for cell in element:
                    column = _position(cell.attrib["r"])[1] if cell.get("r") else column + 1
                    result = cell.findtext(value)
                    # Only a formula that returns text can have an empty result.
                    has_result = bool(result) or (cell.get("t") == "str" and result is not None)
                    if not has_result and cell.find(formula) is not None:
                        found.unreadable[row, column] = NO_RESULT
                    if len(cell):
                        found.include(row, column)
                element.clear()
    return found


def _scan_xlsb(archive: ZipFile, sheet: str) -> SheetScan:
    links = {}
    for kind, body in _records(archive.read("xl/workbook.bin")):
        if kind == _XLSB_SHEET:
            link, rest = _xlsb_string(body[8:])
            links[_xlsb_string(rest)[0]] = link
    member = _linked_member(archive, "xl/_rels/workbook.bin.rels", links[sheet])
    found, row = SheetScan(), 0
    for kind, body in _records(archive.read(member)):
        if kind == _XLSB_ROW:
            (row,) = unpack_from("<I", body)
        elif kind in _XLSB_VALUES:
            found.include(row, *unpack_from("<I", body))
    return found


def _xlsb_string(body: bytes) -> tuple[str, bytes]:
    """Return the string at the start of ``body``, and the bytes after it."""
    end = 4 + 2 * max(unpack_from("<i", body)[0], 0)
    return body[4:end].decode("utf-16-le"), body[end:]


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(content):
        kind, at = _varint(content, at)
        size, start = _varint(content, at)
        at = start + size
        yield kind, content[start:at]


def _varint(content: bytes, at: int) -> tuple[int, int]:
    """Return an integer that is stored in seven bits to a byte, and the offset after it."""
    value = 0
    for place, byte in enumerate(content[at : at + 4]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    raise ValueError("a record is cut off")


def _scan_ods(archive: ZipFile, sheet: str) -> SheetScan:
    found, row = SheetScan(), 0
    with archive.open("content.xml") as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag.endswith("}table"):
                if _attributes(element).get("name") == sheet:
                    return found
                found, row = SheetScan(), 0
            elif element.tag.endswith("}table-row"):
                height, column = int(_attributes(element).get("number-rows-repeated", 1)), 0
                for cell in element:
                    facts = _attributes(cell)
                    width = int(facts.get("number-columns-repeated", 1))
                    down, across = (
                        int(facts.get(f"number-{axis}-spanned", 1)) - 1
                        for axis in ("rows", "columns")
                    )
                    if down or across:
                        found.merged.append(((row, column), (row + down, column + across)))
                    if facts.get("value-type") == "error":  # LibreOffice's own attribute
                        found.unreadable[row, column] = ERROR
                    elif "formula" in facts and "value-type" not in facts and not len(cell):
                        found.unreadable[row, column] = NO_RESULT
                    if "value-type" in facts:
                        found.include(row + height - 1, column + width - 1)
                    column += width
                row += height
                element.clear()
    return SheetScan()
