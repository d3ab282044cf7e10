"""A grid of panels under one legend, laid out by arithmetic.

matplotlib's layout engines draw a figure twice for each file, and give up on long names.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from numpy.typing import NDArray

from fastcs.core.errors import InputError
from fastcs.report.figures.style import StyledFigure

Onto: TypeAlias = Axes | Sequence[Axes] | NDArray[Any] | None  # the user's own panels

# Inches.
_LEGEND_LINE = 0.19
_LEGEND_HANDLE = 0.58
_TITLE_LINE = 0.17
_EDGE = 0.16


class Room(NamedTuple):
    """Inches for each panel, and for the labels to its left and below it."""

    width: float
    height: float
    left: float = 0.76
    below: float = 0.5
    gap: float = 0.62  # between two panels of a row


def text_width(texts: Iterable[str]) -> float:
    """The inches that the longest text takes, at 9 points, with room for hinting."""
    return max((sum(map(_advance, text)) for text in texts), default=0) * 9.3 / 72


@cache
def _advance(character: str) -> float:
    """A character's width in ems. Those that the font lacks are mostly square."""
    font = get_font(findfont("DejaVu Sans"))
    if not font.get_char_index(ord(character)):
        return 1.0
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65_536 / 100


def panel_grid(
    titles: Sequence[Sequence[str]],
    n_columns: int,
    room: Room,
    legend: Sequence[tuple[str, Artist]],
    ax: Onto = None,
) -> tuple[Figure, list[Axes]]:
    """A figure with one panel for each title, which is given in parts that may share a line."""
    if ax is not None:
        return _fill_given(titles, legend, ax)
    lines = [_title_lines(parts, room.width + _EDGE) for parts in titles]
    above = 0.14 + _TITLE_LINE * max(map(len, lines))
    n_rows = math.ceil(len(titles) / n_columns)
    width = room.left + n_columns * (room.width + room.gap) - room.gap + 2 * _EDGE
    labels = [label for label, _ in legend]
    width = max(width, text_width(labels) + _LEGEND_HANDLE + _EDGE)
    legend_columns = _legend_columns(labels, width - _EDGE)
    top = _EDGE / 2 + _LEGEND_LINE * math.ceil(len(legend) / legend_columns) + 0.06
    height = top + n_rows * (above + room.height + room.below) + _EDGE / 2

    figure = StyledFigure((width, height))
    panels = []
    for position, title in enumerate(lines):
        row, column = divmod(position, n_columns)
        x = room.left + column * (room.width + room.gap)
        y = height - top - (row + 1) * (above + room.height) - row * room.below
        panel = figure.add_axes((x / width, y / height, room.width / width, room.height / height))
        size = 9 * min(1, (room.width + _EDGE) / text_width(title))
        panel.set_title("\n".join(title), loc="left", fontsize=size)
        # Left to itself, matplotlib would measure every tick label again to place these.
        panel.xaxis.set_label_coords(0.5, (0.22 - room.below) / room.height)
        panel.yaxis.set_label_coords(-0.54 / room.width, 0.5)
        panels.append(panel)
    if legend:
        figure.legend(
            [handle for _, handle in legend],
            labels,
            loc="upper center",
            ncols=legend_columns,
            handlelength=2.6,
            columnspacing=1.5,
            labelspacing=0.45,
        )
    return figure, panels


def given_panels(ax: Onto, count: int) -> tuple[Figure, list[Axes]]:
    panels = np.ravel(np.array(ax, dtype=object)).tolist()
    if not all(isinstance(panel, Axes) for panel in panels):
        raise InputError(f"ax must be matplotlib Axes, not {type(ax).__name__}.")
    if len(panels) != count:
        raise InputError(
            f"This figure has {count} panel{'s' * (count > 1)}, and ax has {len(panels)}. Give as "
            "many Axes, or choose the cells, as in dataset=, noise=, noise_level= and costs=."
        )
    return panels[0].get_figure(root=True), panels


def _fill_given(
    titles: Sequence[Sequence[str]], legend: Sequence[tuple[str, Artist]], ax: Onto
) -> tuple[Figure, list[Axes]]:
    figure, panels = given_panels(ax, len(titles))
    for panel, parts in zip(panels, titles, strict=True):
        lines = _title_lines(parts, panel.get_window_extent().width / figure.dpi)
        panel.set_title("\n".join(lines), loc="left", fontsize=9)
    if legend:
        labels, handles = zip(*legend, strict=True)
        panels[0].legend(handles, labels, fontsize=7, handlelength=2.6)
    return figure, panels


def columns_for(n_per_row: int) -> int:
    """A row of up to four panels stays whole; a longer one wraps."""
    return n_per_row if n_per_row <= 4 else 3


def spaced(places: Sequence[float], least_gap: float) -> list[int]:
    """The positions of the ticks, of ascending ``places``, whose labels will not touch."""
    kept = [0]
    for position, place in enumerate(places[1:], 1):
        if place - places[kept[-1]] >= least_gap:
            kept.append(position)
    return kept


def _title_lines(parts: Sequence[str], width: float) -> list[str]:
    lines = [parts[0]]
    for part in parts[1:]:
        joined = f"{lines[-1]} · {part}"
        if text_width([joined]) <= width:
            lines[-1] = joined
        else:
            lines.append(part)
    return lines


def _legend_columns(labels: list[str], width: float) -> int:
    """The most columns that fit, filled as matplotlib fills them."""
    for n_columns in range(len(labels), 1, -1):
        widths = map(text_width, np.array_split(np.array(labels), n_columns))
        if sum(widths) + n_columns * _LEGEND_HANDLE <= width:
            return n_columns
    return 1
