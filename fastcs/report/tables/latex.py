"""A study's tables as LaTeX that needs no package, and looks best with booktabs."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from fastcs.core.errors import check_choice
from fastcs.report.tables.catalogue import TABLES, report_tables
from fastcs.report.tables.scores import Cell, Section, Table, bounded
from fastcs.report.view import View
from fastcs.study.results.results import Results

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
    **{character: f"\\{character}" for character in "#%&_{}"},
    # Braces keep these from starting an optional argument, or a ligature such as !` or ''.
    **{character: f"{{{character}}}" for character in "[]*`'"},
    **{chr(0x3B1 + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split())},
    **{"π": r"$\pi$", "ρ": r"$\rho$", "σ": r"$\sigma$", "τ": r"$\tau$", "ω": r"$\omega$"},
    **{"±": r"$\pm$", "×": r"$\times$", "÷": r"$\div$", "≤": r"$\leq$", "≥": r"$\geq$"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "\\": r"$\backslash$", '"': r"\texttt{\char34}"},
    "$": r"{\upshape\char36}",  # \$ takes a bitmap font where cm-super is not installed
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
_MOST_LINES = 42
_FLOATS_AT_ONCE = 12  # LaTeX stops when too many wait for a page


def to_latex(results: Results, table: str | None, *, standalone: bool, **only: Any) -> str:
    shown = View.of(results).only(**only)
    if table is None:
        return typeset(chain.from_iterable(report_tables(shown).values()), standalone=standalone)
    check_choice("table", table, TABLES)
    return typeset(bounded(TABLES[table](shown)), standalone=standalone)


def typeset(tables: Iterable[Table], *, standalone: bool) -> str:
    pieces = (
        piece
        for table in tables
        for part in _by_width(_narrowed(table))
        for piece in _by_height(part)
    )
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
    n_wide = len(re.findall("[A-Zmw%&#<>@…]", text)) + len(re.findall("[MW…]", text))
    return _CHARACTER * (len(text) + 0.55 * n_wide + 4 * escape(text).count("\\fastcschar"))


def _widths(table: Table) -> list[float]:
    widths = []
    columns = zip(table.header, table.error_widths, *table.rows, strict=True)
    for column, (title, error_width, *cells) in enumerate(columns):
        width = max(_text_width(cell.text) for cell in cells) + _error_room(error_width)
        width = max(width, *map(_text_width, title.split("\n")))
        widths.append(
            _PADDING + (min(width, _WIDEST_TEXT) if column in table.text_columns else width)
        )
    return widths


def _narrowed(table: Table) -> Table:
    """Where a table is too wide, its standard errors move to rows of their own."""
    if sum(_widths(table)) <= _LINE or not any(table.error_widths):
        return table
    sections = []
    for heading, rows in table.sections:
        sections.append(Section(heading, []))
        for row in rows:
            sections[-1].rows.append([cell._replace(error="") for cell in row])
            if any(cell.error for cell in row):
                sections[-1].rows.append([Cell(cell.error and f"({cell.error})") for cell in row])
    note = f"In brackets: standard errors between repeats. {table.note}"
    return table._replace(sections=sections, note=note.strip())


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
            height = max(_n_lines(row[i].text, widths[i]) for i in table.text_columns)
            if n_lines + height > _MOST_LINES and row[0].text:  # errors stay with their row
                pages.append([])
                n_lines = 0
            if position == 0 or not pages[-1]:
                pages[-1].append(Section(heading, []))
                n_lines += 0.5 + _n_lines(heading, _LINE)
            pages[-1][-1].rows.append(row)
            n_lines += height
    for position, sections in enumerate(pages):
        yield _continued(table, position)._replace(sections=sections)


def _n_lines(text: str, width: float) -> int:
    """Wrapped lines are seldom full."""
    return 1 if _text_width(text) <= width else math.ceil(1.3 * _text_width(text) / width)


def _continued(table: Table, position: int) -> Table:
    ending = " (continued)"
    return table._replace(title=table.title.removesuffix(ending) + ending) if position else table


def _float(table: Table) -> str:
    widths, error_widths = _widths(table), table.error_widths
    is_wrapped = [
        i in table.text_columns and width >= _WIDEST_TEXT + _PADDING
        for i, width in enumerate(widths)
    ]
    if len(table.text_columns) > 1:  # such a table is not split, so its texts share the line
        for i in table.text_columns:
            is_wrapped[i], widths[i] = True, min(widths[i], _LINE / 4)
        widths[-1] = _LINE - 1 - sum(widths[:-1])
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
        lines += [_row(map(_cell, row, error_widths, is_wrapped)) for row in rows]
    notes = ["Means ± standard errors between repeats."] * any(error_widths) + table.notes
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
    if _text_width(heading) <= _LINE:
        span, content = "l", escape(heading)
    else:
        span, content = f"p{{{_LINE - _PADDING}pt}}", _wrapped(heading)
    return _row([rf"\multicolumn{{{len(widths)}}}{{{span}}}{{\itshape {content}}}"])


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _wrapped(text: str) -> str:
    """Ragged text whose long words may break. \\raggedright would redefine the end of the row."""
    pieces = re.findall(r"\S{1,10}\s*|\s+", text)
    return r"\rightskip=0pt plus 1fil\relax " + r"\allowbreak{}".join(map(escape, pieces))


def _cell(cell: Cell, error_width: int, is_wrapped: bool) -> str:
    content = _wrapped(cell.text) if is_wrapped else escape(cell.text)
    if re.fullmatch(r"[-\d,.e+]+( to [-\d,.e+]+)?", cell.text):
        content = re.sub(r"(^| )-(?=\d)", r"\1$-$", content)
    if re.fullmatch(r"\([\d,.]+\)", cell.text):
        content = rf"\raisebox{{2pt}}{{\tiny {content}}}"
    if cell.is_best:
        content = rf"\textbf{{{content}}}"
    if error_width:
        error = rf"\tiny$\pm${cell.error}" if cell.error else ""
        content += rf"\makebox[{_error_room(error_width):.0f}pt][l]{{{error}}}"
    return content + (rf"\rlap{{{escape(cell.marks)}}}" if cell.marks else "")


def _error_room(n_characters: int) -> float:
    return 3.4 * (n_characters + 1.4) if n_characters else 0
