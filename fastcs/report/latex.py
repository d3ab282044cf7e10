"""A study's tables as LaTeX that needs no package, and looks best with booktabs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from fastcs.core.errors import check_choice
from fastcs.report.contents import TABLES, report_tables
from fastcs.report.tables import Cell, Section, Table, bounded
from fastcs.report.view import View
from fastcs.study.results import Results

_DEFINITIONS = r"""\providecommand{\toprule}{\hline}
\providecommand{\midrule}{\hline}
\providecommand{\bottomrule}{\hline}
% A character that pdfLaTeX lacks appears as its code; XeLaTeX and LuaLaTeX print it.
\providecommand{\fastcschar}[2]{\ifdefined\Umathchar#1\else\hspace{0pt}{\tiny[#2]}\hspace{0pt}\fi}
"""
_DOCUMENT = (
    "\\documentclass{article}\n\\usepackage{booktabs}\n\\begin{document}\n%s\\end{document}\n"
)

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
_SPECIAL = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # Braces keep these from starting an optional argument, or a ligature such as !` or ''.
    **{character: f"{{{character}}}" for character in "[]*`'"},
    **{chr(0x3B1 + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split())},
    **{"π": r"$\pi$", "ρ": r"$\rho$", "σ": r"$\sigma$", "τ": r"$\tau$", "ω": r"$\omega$"},
    **{"±": r"$\pm$", "×": r"$\times$", "÷": r"$\div$", "≤": r"$\leq$", "≥": r"$\geq$"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "\\": r"$\backslash$", '"': r"\texttt{\char34}"},
    **{"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "-": "-{}"},
    **{"–": "--{}", "—": "---{}", "…": r"\dots{}", "“": "``{}", "”": "''{}", "’": "{'}"},
    **{"ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}"},
    **{"ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)

# Points, at \footnotesize on the text block of the article class.
_LINE = 345
_CHARACTER = 4.25
_PADDING = 6
_WIDEST_TEXT = 140
_MOST_LINES = 44
_FLOATS_AT_ONCE = 12  # LaTeX stops when too many wait for a page


def to_latex(results: Results, table: str | None, *, standalone: bool, **only: Any) -> str:
    shown = View.of(results).only(**only)
    if table is None:
        return typeset(chain.from_iterable(report_tables(shown).values()), standalone=standalone)
    check_choice("table", table, TABLES)
    return typeset(bounded(TABLES[table](shown)), standalone=standalone)


def typeset(tables: Iterable[Table], *, standalone: bool) -> str:
    pieces = (piece for table in tables for part in _by_width(table) for piece in _by_height(part))
    floats = [
        _float(piece) + "\\clearpage\n" * (count % _FLOATS_AT_ONCE == 0)
        for count, piece in enumerate(pieces, 1)
    ]
    body = "\n".join([_DEFINITIONS, *(floats or ["There are no such results.\n"])])
    return _DOCUMENT % body if standalone else body


def escape(text: str) -> str:
    """LaTeX that prints ``text``, whatever it holds."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return re.sub(r"(?<!-)-\{\}(?!-)", "-", escaped)  # a lone hyphen makes no ligature


def _character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character.isascii():
        return character if character.isprintable() else " "
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return f"\\fastcschar{{{character}}}{{{ord(character):04X}}}"


def _text_width(text: str) -> float:
    return _CHARACTER * (len(text) + 4 * escape(text).count("\\fastcschar"))


def _widths(table: Table) -> list[float]:
    widths = []
    for column, (title, *cells) in enumerate(zip(table.header, *table.rows, strict=True)):
        width = max(
            *map(_text_width, title.split("\n")),
            *(
                _text_width(c.text + c.marks) + 3.4 * (len(c.error) + 1.5) * bool(c.error)
                for c in cells
            ),
        )
        widths.append(
            _PADDING + (min(width, _WIDEST_TEXT) if column in table.text_columns else width)
        )
    return widths


def _by_width(table: Table) -> Iterator[Table]:
    """A table too wide for the page, as several that each repeat the first column."""
    widths = _widths(table)
    groups = [[0]]
    for column in range(1, len(widths)):
        is_full = sum(widths[i] for i in (*groups[-1], column)) > _LINE
        if is_full and len(groups[-1]) > 1 and table.text_columns == (0,):
            groups.append([0])
        groups[-1].append(column)
    for position, group in enumerate(groups):
        sections = [
            Section(heading, [[row[i] for i in group] for row in rows])
            for heading, rows in table.sections
        ]
        header = [table.header[i] for i in group]
        yield _continued(table, position)._replace(header=header, sections=sections)


def _by_height(table: Table) -> Iterator[Table]:
    widths = _widths(table)
    pages: list[list[Section]] = [[]]
    n_lines = 0.0
    for heading, rows in table.sections:
        for position, row in enumerate(rows):
            height = max(1 + _text_width(row[i].text) // widths[i] for i in table.text_columns)
            if n_lines + height > _MOST_LINES:
                pages.append([])
                n_lines = 0
            if position == 0 or not pages[-1]:
                pages[-1].append(Section(heading, []))
                n_lines += 1.5 + _text_width(heading) // sum(widths)
            pages[-1][-1].rows.append(row)
            n_lines += height
    for position, sections in enumerate(pages):
        yield _continued(table, position)._replace(sections=sections)


def _continued(table: Table, position: int) -> Table:
    ending = " (continued)"
    return table._replace(title=table.title.removesuffix(ending) + ending) if position else table


def _float(table: Table) -> str:
    widths = _widths(table)
    is_wrapped = [
        i in table.text_columns and width >= _WIDEST_TEXT + _PADDING
        for i, width in enumerate(widths)
    ]
    if is_wrapped[-1]:
        widths[-1] = max(60, min(widths[-1], _LINE - sum(widths[:-1])))
    columns = "".join(
        f"p{{{width - _PADDING:.0f}pt}}" if wrapped else "l" if i in table.text_columns else "r"
        for i, (width, wrapped) in enumerate(zip(widths, is_wrapped, strict=True))
    )
    titles = [title.split("\n") for title in table.header]
    depth = max(map(len, titles))
    header = zip(*([""] * (depth - len(lines)) + lines for lines in titles), strict=True)
    lines = [r"\toprule", *(_row(map(escape, line)) for line in header)]
    for heading, rows in table.sections:
        lines.append(r"\midrule")
        if heading:
            lines.append(_heading(heading, widths))
        lines += [_row(map(_ragged, map(_cell, row), is_wrapped)) for row in rows]
    has_errors = any(cell.error for row in table.rows for cell in row)
    notes = ["Means ± standard errors between repeats."] * has_errors + table.notes
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{escape(table.title)}}}",
            r"\smallskip\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{tabular}}{{{columns}}}",
            *lines,
            r"\bottomrule",
            r"\end{tabular}",
            *(rf"\par\smallskip {escape(note)}" for note in notes),
            "\\end{table}\n",
        ]
    )


def _heading(heading: str, widths: list[float]) -> str:
    is_long = _text_width(heading) > _LINE
    span = f"p{{{sum(widths) - _PADDING:.0f}pt}}" if is_long else "l"
    content = _ragged(rf"\itshape {escape(heading)}", is_long)
    return _row([rf"\multicolumn{{{len(widths)}}}{{{span}}}{{{content}}}"])


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _ragged(content: str, is_wrapped: bool) -> str:
    # \raggedright itself would redefine the \\ that ends the row.
    return rf"\rightskip=0pt plus 1fil\relax {content}" if is_wrapped else content


def _cell(cell: Cell) -> str:
    content = escape(cell.text)
    if re.fullmatch(r"[-\d,.e+]+( to [-\d,.e+]+)?", cell.text):
        content = re.sub(r"(^| )-(?=\d)", r"\1$-$", content)
    if cell.is_best:
        content = rf"\textbf{{{content}}}"
    if cell.error:
        content += rf"{{\tiny$\pm${cell.error}}}"
    return content + (rf"\rlap{{{escape(cell.marks)}}}" if cell.marks else "")
