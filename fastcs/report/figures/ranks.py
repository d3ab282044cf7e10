"""Demšar's critical-difference diagram: mean ranks on a line, and bars that join the alike."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from fastcs.analysis.ranks import RankTests
from fastcs.core.errors import InputError, check_choice
from fastcs.report import text
from fastcs.report.figures.panels import Onto, given_panels, text_width
from fastcs.report.figures.style import INK, MUTED, StyledFigure, as_text, styled
from fastcs.report.view import View

_MOST_RANKED = 30
_TESTS = {"wilcoxon": "Wilcoxon-Holm", "nemenyi": "Nemenyi's test"}
# Inches.
_LENGTH, _LEAST_WIDTH = 3.6, 5.6
_BAR, _ROW, _FOOTER_LINE = 0.09, 0.22, 0.17

Span = tuple[int, int]  # two positions in the order of rank


def ranks_figure(view: View, ax: Onto = None) -> Figure:
    if view.ranks is None:
        raise InputError(
            "This figure needs two or more methods, finished on two or more data sets."
        )
    return draw_ranks(view.ranks, ax, "wilcoxon")


@styled()
def draw_ranks(ranked: RankTests, ax: Onto, test: str) -> Figure:
    check_choice("test", test, _TESTS)
    n_ranked = ranked.mean_ranks.count()
    shown = ranked.mean_ranks.dropna().iloc[:_MOST_RANKED]
    names, ranks = shown.index.tolist(), shown.to_numpy()
    short = text.short_names(names, 34)
    labels = [f"{as_text(short[name])} ({rank:.2f})" for name, rank in shown.items()]
    has_baseline = test == "wilcoxon" and ranked.baseline is not None
    bars, links = indistinct_groups(_alike(ranked, names, test))
    footer = _footer(ranked, test, len(ranks))

    n_left = (len(ranks) + 1) // 2
    first_row = 0.2 + _BAR * (len(bars) + len(links))  # y is in inches under the axis
    depth = first_row + _ROW * n_left
    left, right = text_width(labels[:n_left]) + 0.25, text_width(labels[n_left:]) + 0.25
    top, bottom = 0.75 if test == "nemenyi" else 0.4, depth + _FOOTER_LINE * len(footer) + 0.1
    if ax is None:
        figure: Figure = StyledFigure((max(left + _LENGTH + right, _LEAST_WIDTH), top + bottom))
        panel = figure.add_axes((0, 0, 1, 1))
    else:
        figure, (panel,) = given_panels(ax, 1)
    width = panel.get_window_extent().width / figure.dpi
    inch = (n_ranked - 1) / max(width - left - right, width / 4)  # in ranks
    middle = (1 + n_ranked + (right - left) * inch) / 2
    panel.set_xticks(range(1, n_ranked + 1, 1 + n_ranked // 14))
    panel.set(xlim=middle + np.array([-0.5, 0.5]) * width * inch, ylim=(bottom, -top), yticks=[])
    panel.xaxis.tick_top()
    panel.grid(False)
    panel.spines[:].set_visible(False)
    panel.spines["top"].set(visible=True, position=("data", 0), bounds=(1, n_ranked))

    for i, (rank, label) in enumerate(zip(ranks, labels, strict=True)):
        is_left = i < n_left
        y = first_row + _ROW * (i if is_left else len(ranks) - 1 - i)
        end = 1 - 0.1 * inch if is_left else n_ranked + 0.1 * inch
        panel.plot([rank, rank, end], [0, y, y], color=MUTED, linewidth=0.9)
        style = "italic" if has_baseline and names[i] == ranked.baseline else "normal"
        panel.text(
            end, y, f" {label} ", ha="right" if is_left else "left", va="center", style=style
        )
    for i, span in enumerate(bars + links):
        ends, heights = ranks[list(span)], [0.11 + _BAR * i] * 2
        if i < len(bars):
            panel.plot(ends + np.array([-0.03, 0.03]) * inch, heights, color=INK, linewidth=3)
        else:
            panel.plot(
                ends, heights, color=INK, linewidth=1, linestyle=":", marker="o", markersize=3.5
            )
    if test == "nemenyi":
        _draw_ruler(panel, ranked.critical_difference, n_ranked)
    panel.text(middle, depth, "\n".join(footer), ha="center", va="top", color=MUTED, fontsize=8)
    return figure


def indistinct_groups(alike: NDArray[np.bool_]) -> tuple[list[Span], list[Span]]:
    """The longest runs in which every pair is alike, and the alike pairs that no run holds.

    Wilcoxon's test can part two neighbours in rank and yet not part two that lie further apart.
    A masked pair was not tested: it ends no run, and makes none.
    """
    is_alike, may_be_alike = np.ma.filled(alike, False), np.ma.filled(alike, True)
    left = np.triu(is_alike, 1)
    bars: list[Span] = []
    for first in range(len(alike)):
        end = first + 1
        while end < len(alike) and may_be_alike[first:end, end].all():
            end += 1
        if left[first:end, first:end].any():
            bars.append((first, end - 1))
            left[first:end, first:end] = False
    return bars, [(int(one), int(other)) for one, other in np.argwhere(left)]


def _alike(ranked: RankTests, names: list[str], test: str) -> NDArray[np.bool_]:
    if test == "nemenyi":  # which applies only once Friedman's has found some difference
        ranks = ranked.mean_ranks[names].to_numpy()
        is_close = np.abs(ranks[:, None] - ranks) <= ranked.critical_difference
        return is_close | (ranked.p_value >= 1 - ranked.confidence)
    alike = np.ma.masked_all((len(names), len(names)), dtype=bool)
    pairs = ranked.pairs
    pairs = pairs[pairs[ranked.between].isin(names) & pairs["versus"].isin(names)]
    one, other = ([*map(names.index, pairs[side])] for side in (ranked.between, "versus"))
    alike[one, other] = alike[other, one] = pairs["winner"].isna().to_numpy()
    return alike


def _footer(ranked: RankTests, test: str, n_shown: int) -> list[str]:
    n_datasets, n_ranked = ranked.ranks.shape
    whom = "the baseline (italic) to those" if test == "wilcoxon" and ranked.baseline else "those"
    lines = [
        f"Mean rank by {as_text(ranked.metric.name, 24)} on {n_datasets:,} data sets. "
        f"Friedman: {text.p_equals(ranked.p_value)}.",
        f"A bar joins {whom} that {_TESTS[test]} cannot tell apart at "
        f"{text.level(1 - ranked.confidence)}.",
        ranked.caveat if test == "wilcoxon" else "",
        f"The best {n_shown} of {n_ranked:,}." if n_ranked > n_shown else "",
    ]
    return [line for line in lines if line]


def _draw_ruler(panel: Axes, difference: float, n_ranked: int) -> None:
    panel.plot([1, min(1 + difference, n_ranked)], [-0.42] * 2, color=INK, linewidth=1, marker="|")
    cut_short = ", longer than the scale" if 1 + difference > n_ranked else ""
    panel.text(1, -0.52, f"critical difference: {difference:.2f}{cut_short}")
