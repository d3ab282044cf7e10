"""What calamine does not tell of a sheet in an .xlsx or .ods file, read from its XML.

Rows and columns count from 0, at A1.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from fastcs.core.limits import MAX_SHEET_CELLS

Position = tuple[int, int]
ERROR, NO_RESULT = "an error, such as #DIV/0!,", "a formula with no stored result"
_ODD_XLSX = re.compile(rb"""t=["']e["']|<f[ >/]|:f[ >/]|mergeCell""")


@dataclass
class Survey:
    n_rows: int = 0  # out to the last cell that has a value; 0 where that is surely near
    n_columns: int = 0
    merged: list[tuple[Position, Position]] = field(default_factory=list)  # first and last cells
    lost: dict[Position, str] = field(default_factory=dict)  # ERROR or NO_RESULT

    def reach(self, row: int, column: int) -> None:
        self.n_rows, self.n_columns = max(self.n_rows, row + 1), max(self.n_columns, column + 1)


def survey(archive: ZipFile, sheet: str) -> Survey:
    members = archive.namelist()
    if "xl/workbook.xml" in members:
        return _survey_xlsx(archive, _member(archive, sheet))
    return _survey_ods(archive, sheet) if "content.xml" in members else Survey()


def reference(row: int, column: int) -> str:
    """Such as B3."""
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


def linked_member(archive: ZipFile, links: str, link: str) -> str:
    targets = {entry["Id"]: entry["Target"] for entry in _listed(archive, links, "*")}
    return str(PurePosixPath("/xl", targets[link]))[1:]


def _member(archive: ZipFile, sheet: str) -> str:
    ids = {s["name"]: s["id"] for s in _listed(archive, "xl/workbook.xml", ".//{*}sheet")}
    return linked_member(archive, "xl/_rels/workbook.xml.rels", ids[sheet])


def _is_plain(archive: ZipFile, member: str) -> bool:
    """Whether a sheet says that it is small, and has no formula, error or merged cell."""
    with archive.open(member) as stream:
        text = stream.read(4096)
        corner = re.search(rb'dimension ref="\w+:([A-Z]+\d+)"', text)
        row, column = _position(corner[1].decode()) if corner else (MAX_SHEET_CELLS, 0)
        if (row + 1) * (column + 1) > MAX_SHEET_CELLS:
            return False
        for more in iter(partial(stream.read, 1 << 20), b""):
            if _ODD_XLSX.search(text):
                return False
            text = text[-10:] + more
    return not _ODD_XLSX.search(text)


def _survey_xlsx(archive: ZipFile, member: str) -> Survey:
    found, row = Survey(), -1
    if _is_plain(archive, member):
        return found
    with archive.open(member) as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag.endswith("}mergeCell"):
                corners = element.attrib["ref"].split(":")
                found.merged.append((_position(corners[0]), _position(corners[-1])))
            elif element.tag.endswith("}row"):
                row, column = int(element.get("r", row + 2)) - 1, -1
                formula, value = (element.tag.removesuffix("row") + tag for tag in "fv")
                for cell in element:
                    column = _position(cell.attrib["r"])[1] if cell.get("r") else column + 1
                    kind, result = cell.get("t"), cell.findtext(value)
                    # Only text can be an empty result.
                    has_result = bool(result) or (kind == "str" and result is not None)
                    if kind == "e":
                        found.lost[row, column] = ERROR
                    elif not has_result and cell.find(formula) is not None:
                        found.lost[row, column] = NO_RESULT
                    if len(cell):
                        found.reach(row, column)
                element.clear()
    return found


def _survey_ods(archive: ZipFile, sheet: str) -> Survey:
    found, row = Survey(), 0
    with archive.open("content.xml") as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag.endswith("}table"):
                if _attributes(element).get("name") == sheet:
                    return found
                found, row = Survey(), 0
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
                    if facts.get("value-type") == "error":  # LibreOffice's, which comes last
                        found.lost[row, column] = ERROR
                    elif "formula" in facts and "value-type" not in facts and not len(cell):
                        found.lost[row, column] = NO_RESULT
                    if "value-type" in facts:
                        found.reach(row + height - 1, column + width - 1)
                    column += width
                row += height
                element.clear()
    return Survey()
