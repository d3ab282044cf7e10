"""A table of plain text, which the terminal, the page and LaTeX each lay out."""

from collections.abc import Iterable
from typing import NamedTuple

MOST_ROWS = 1_500  # in all tables of one kind
SATURATED, INCOMPLETE = "*", "!"
_MEANINGS = {
    SATURATED: "saturated: at least half of the fits gave every test row the same class.",
    INCOMPLETE: "some fits failed or have not run; the mean is of the others.",
}


class Entry(NamedTuple):
    text: str
    error: str = ""  # a standard error
    marks: str = ""
    is_best: bool = False


class Section(NamedTuple):
    heading: str
    rows: list[list[Entry]]


class TextTable(NamedTuple):
    title: str
    header: list[str]  # a title may have two lines
    sections: Iterable[Section]  # may be lazy until ``bounded``, which takes only those that fit
    note: str = ""
    text_columns: tuple[int, ...] = (0,)  # the others hold numbers
    bold_means: str = "the cheapest without an oracle's help."
    errors_between: str = "repeats"

    @property
    def rows(self) -> list[list[Entry]]:
        return [row for section in self.sections for row in section.rows]

    @property
    def header_lines(self) -> list[tuple[str, ...]]:
        """The header as rows, with the shorter titles at the bottom."""
        titles = [title.split("\n") for title in self.header]
        depth = max(map(len, titles))
        return list(zip(*([""] * (depth - len(lines)) + lines for lines in titles), strict=True))

    @property
    def notes(self) -> list[str]:
        """The note, and the meaning of each mark that occurs."""
        used = {mark for row in self.rows for entry in row for mark in entry.marks}
        marks = [f"{mark} {meaning}" for mark, meaning in _MEANINGS.items() if mark in used]
        notes = [self.note] if self.note else []
        if any(entry.is_best for row in self.rows for entry in row):
            notes.append(f"Bold: {self.bold_means}")
        return notes + marks

    @property
    def error_widths(self) -> list[int]:
        """The characters of each column's longest standard error."""
        return [
            max(len(entry.error) for entry in column) for column in zip(*self.rows, strict=True)
        ]


def bounded(tables: Iterable[TextTable], most_rows: int = MOST_ROWS) -> list[TextTable]:
    """The tables up to ``most_rows`` rows in all. If that is not all, the last one says so."""
    kept: list[TextTable] = []
    room = most_rows
    for table in tables:
        sections = []
        for heading, rows in table.sections:
            if room > 0:
                sections.append(Section(heading, rows[:room]))
            room -= len(rows)
            if room < 0:
                last = kept.pop() if kept else table._replace(sections=sections)
                note = f"{last.note} Further rows are left out.".strip()
                return [*kept, last._replace(note=note)]
        kept.append(table._replace(sections=sections))
    return kept
