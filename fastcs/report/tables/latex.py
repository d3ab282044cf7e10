"""A study's tables as LaTeX: a float for each, or a longtable where one page is too short."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain
from typing import Any

import pandas as pd

from fastcs.analysis.methods import COST, Metric
from fastcs.core.errors import InputError, check_choice, listing
from fastcs.report.tables.catalogue import BY_ANY_METRIC, TABLES, report_tables, tables_of
from fastcs.report.tables.text_table import Entry, TextTable, bounded
from fastcs.report.view import View
from fastcs.study.description import Description

_DEFINITIONS = r"""% Stand-ins for the packages booktabs, graphicx and longtable.
\providecommand{\toprule}{\hline}
\providecommand{\midrule}{\hline}
\providecommand{\bottomrule}{\hline}
\providecommand{\resizebox}[3]{#3}
\ifdefined\longtable\else
\newenvironment{longtable}[1]{\def\endhead{}\def\caption##1{\multicolumn{2}{l}{\rlap{##1}}}%
\par To see all of this table, load the package longtable.\par\tabular{#1}}{\endtabular\par}
\fi
\providecommand{\fastcsfit}[1]{\sbox0{#1}%
\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi}
% A character that pdfLaTeX lacks appears as its code; XeLaTeX and LuaLaTeX print it.
\providecommand{\fastcschar}[2]{\ifdefined\Umathchar#1\else\hspace{0pt}{\tiny[#2]}\hspace{0pt}\fi}
"""
_DOCUMENT = r"""\documentclass{article}
\usepackage[landscape,margin=15mm]{geometry}
\usepackage{booktabs,graphicx,longtable}
\begin{document}
%s\end{document}
"""

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
_SUPERSCRIPTS = {"†": r"$^\dagger$", "•": r"$^\bullet$", "◦": r"$^\circ$"}
_SPECIAL = {
    **{character: f"\\{character}" for character in "#%&_{}"},
    # Braces keep these from starting an optional argument, or a ligature such as !` or ''.
    **{character: f"{{{character}}}" for character in "[]*`'"},
    **{chr(0x3B1 + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split())},
    **{"π": r"$\pi$", "ρ": r"$\rho$", "σ": r"$\sigma$", "τ": r"$\tau$", "ω": r"$\omega$"},
    **{"±": r"$\pm$", "×": r"$\times$", "÷": r"$\div$", "≤": r"$\leq$", "≥": r"$\geq$"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "\\": r"$\backslash$", '"': r"\texttt{\char34}"},
    **_SUPERSCRIPTS,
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

_LABEL = re.compile(r"[\w:./+-]+", re.ASCII)
_FLOAT_LINES = 40  # that fit a page, upright or on its side
_FLOATS_AT_ONCE = 12  # LaTeX stops when too many wait for a page


def chosen_tables(
    folds: pd.DataFrame,
    description: Description,
    table: str | None,
    only: dict[str, Any],
    metric: Metric | None,
    baseline: str | None,
) -> list[TextTable]:
    shown = View.of(folds, description, metric or COST).only(**only)
    if metric is not None or baseline is not None:
        check_choice("With metric= or baseline=, table", table or "benchmark", BY_ANY_METRIC)
        rivals = shown.in_practice().values("method")
        if baseline is not None and baseline not in rivals:
            raise InputError(f"baseline must be one of {listing(rivals)}, not {baseline!r}.")
        tables = BY_ANY_METRIC[table or "benchmark"](shown, baseline)
        return bounded(tables)
    if table is None:
        return list(chain.from_iterable(report_tables(shown).values()))
    check_choice("table", table, TABLES)
    return tables_of(table, shown)


def typeset(
    tables: Iterable[TextTable],
    *,
    standalone: bool,
    caption: str | None = None,
    label: str | None = None,
) -> str:
    if not isinstance(caption, str | None):
        raise InputError(f"caption must be text, not {caption!r}.")
    if label is not None and not (isinstance(label, str) and _LABEL.fullmatch(label)):
        raise InputError(f"label may hold letters, digits and : . _ - / +, not {label!r}.")
    tables, parts = list(tables), []
    for count, table in enumerate(tables, 1):
        title, own_label = table.title if caption is None else caption, label
        if len(tables) > 1:
            title = table.title if caption is None else f"{caption} {table.title}"
            own_label = label and f"{label}-{count}"
        parts.append(_table(table._replace(title=title), own_label))
        parts[-1] += "" if count % _FLOATS_AT_ONCE else "\\clearpage\n"
    body = "\n".join([_DEFINITIONS, *(parts or ["There are no such results.\n"])])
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


def _table(table: TextTable, label: str | None) -> str:
    n_columns, error_widths = len(table.header), table.error_widths
    columns = ["l" if i in table.text_columns else "r" for i in range(n_columns)]
    is_prose = len(table.text_columns) > 1  # such as error messages, which wrap
    if is_prose:
        for i in table.text_columns:
            columns[i] = rf"p{{{0.45 if i == n_columns - 1 else 0.2}\linewidth}}"
    head = [r"\toprule", *(_row(map(escape, line)) for line in table.header_lines)]
    body = []
    for heading, rows in table.sections:
        body.append(r"\midrule")
        if heading:
            body.append(_row([rf"\multicolumn{{{n_columns}}}{{l}}{{\itshape {escape(heading)}}}"]))
        for row in rows:
            pairs = zip(row, error_widths, strict=True)
            body.append(_row(_wrapped(e.text) if is_prose else _entry(e, n) for e, n in pairs))
    body.append(r"\bottomrule")
    notes = [f"Means ± standard errors between {table.errors_between}."] * any(error_widths)
    notes += table.notes
    foot = [rf"\par\smallskip {escape(note)}" for note in notes]
    caption, spec = rf"\caption{{{escape(table.title)}}}", "".join(columns)
    caption += rf"\label{{{label}}}" if label else ""
    style = r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"
    n_lines = len(body) + is_prose * sum(len(row[-1].text) // 25 for row in table.rows)
    if n_lines <= _FLOAT_LINES:
        start = [r"\begin{table}[htbp]", caption, rf"\smallskip{style}"]
        start += [rf"\fastcsfit{{\begin{{tabular}}{{{spec}}}", *head]
        end = [r"\end{tabular}}", *foot, r"\end{table}"]
    else:  # on a new page, since a longtable miscounts its room beside floats
        start = [rf"\clearpage{{{style}", rf"\begin{{longtable}}{{{spec}}}", _row([caption])]
        start += [*head, r"\endhead"]
        end = [r"\end{longtable}", *foot, r"\par}"]
    return "\n".join([*start, *body, *end, ""])


def _row(entries: Iterable[str]) -> str:
    return " & ".join(entries) + r" \\"


def _wrapped(text: str) -> str:
    """Ragged text whose long words may break. \\raggedright would redefine the end of the row."""
    pieces = re.findall(r"\S{1,10}\s*|\s+", text)
    return r"\rightskip=0pt plus 1fil\relax " + r"\allowbreak{}".join(map(escape, pieces))


def _entry(entry: Entry, error_width: int) -> str:
    content = escape(entry.text)
    if re.fullmatch(r"[-\d,.e+]+( to [-\d,.e+]+)?", entry.text):
        content = re.sub(r"(^| )-(?=\d)", r"\1$-$", content)
    if entry.is_best:
        content = rf"\textbf{{{content}}}"
    marks = entry.marks
    if marks[:1] in _SUPERSCRIPTS:  # above the error, where it cannot run into the next column
        content, marks = content + rf"\rlap{{{escape(marks[0])}}}", marks[1:]
    if error_width:  # boxes of one width keep a column's digits in line
        error = rf"\tiny$\pm${entry.error}" if entry.error else ""
        content += rf"\makebox[{3.4 * (error_width + 1.4):.0f}pt][l]{{{error}}}"
    return content + (rf"\rlap{{{escape(marks)}}}" if marks else "")
