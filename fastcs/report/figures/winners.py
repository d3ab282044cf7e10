"""Who won: a map over noise and costs, and the critical-difference diagram across data sets."""

import string

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from fastcs.core.errors import InputError
from fastcs.report import text
from fastcs.report.figures.panels import Room, panel_grid, text_width
from fastcs.report.figures.scores import MOST_PANELS, omissions, panel_rows
from fastcs.report.figures.series import MOST_LEARNERS, look_order
from fastcs.report.figures.style import INK, MUTED, StyledFigure, as_text, look, styled
from fastcs.report.tables.scores import MOST_LEVELS
from fastcs.report.view import SETTING, View

_MOST_RANKED = 30
_TIE, _OTHER = "=", "?"


def winners_of(view: View) -> View:
    winners = view.whole.winners
    is_shown = winners[SETTING].isin({key: view.values(key) for key in SETTING})
    return view.part(winners[is_shown.all(axis="columns")])


@styled()
def winners_figure(view: View) -> Figure:
    """A letter for each setting's cheapest method, on a strong colour where its lead is sure."""
    asked = winners_of(view)
    shown = asked.spread("noise_level", MOST_LEVELS).spread("costs", MOST_LEVELS)
    if shown.cells.empty:
        raise InputError("This figure needs a setting in which two methods have run.")
    colours = _colours(shown)
    letters = dict(zip(colours, string.ascii_uppercase, strict=False))
    signs = shown.cells["method"].map(letters).fillna(_OTHER).mask(shown.cells["is_tie"], _TIE)
    omitted = omissions(asked, shown, len(shown.cells.drop_duplicates(["dataset", "noise"])))
    shown = shown.part(shown.cells.assign(sign=signs, method="", cleaning="none"))

    levels = shown.values("noise_level")
    costs = {part.first("costs"): as_text(part.costs_name(22)) for part in shown.split("costs")}
    rows = panel_rows(shown)[:MOST_PANELS]
    size = max(2.4, 0.56 * len(levels)), 0.44 * len(costs)
    room = Room(*size, left=text_width(costs.values()) + 0.3, gap=0.35)
    fills = {letters[method]: colour for method, colour in colours.items()}
    legend = _legend(view, {letters[method]: method for method in colours}, fills, set(signs))
    n_columns = min(len(rows), 2 if len(levels) <= 8 else 1)
    figure, grid = panel_grid([title for _, title in rows], n_columns, room, legend + omitted)
    for position, (panel, (row, _)) in enumerate(zip(grid, rows, strict=True)):
        for cell in row.cells.itertuples():
            x, y = levels.index(cell.noise_level), list(costs).index(cell.costs)
            _draw_tile(panel, x, y, cell.sign, cell.cost, fills.get(cell.sign, MUTED), cell.is_sure)
        labels = list(costs.values()) if position % n_columns == 0 else [""] * len(costs)
        panel.set_xticks(range(len(levels)), [text.level(level) for level in levels])
        panel.set_yticks(range(len(costs)), labels)
        panel.set(xlim=(-0.5, len(levels) - 0.5), ylim=(len(costs) - 0.5, -0.5))
        panel.set_xlabel("Intended label noise")
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
    return figure


def _colours(winners: View) -> dict[str, str]:
    """The most frequent winners, in their learners' colours if those tell them apart."""
    clear = winners.cells[~winners.cells["is_tie"]]
    frequent = clear["method"].value_counts().index[:MOST_LEARNERS].tolist()
    order = look_order(winners, frequent)
    return {name: look(i).colour for i, name in enumerate(order) if name in frequent}


def _legend(
    view: View, methods: dict[str, str], fills: dict[str, str], signs: set[str]
) -> list[tuple[str, Artist]]:
    entries: list[tuple[str, Artist]] = [
        (f"{letter}: {as_text(view.label('method', method, 36))}", Patch(color=fills[letter]))
        for letter, method in methods.items()
    ]
    for sign, meaning in ((_TIE, "a tie"), (_OTHER, "another method")):
        if sign in signs:
            entries.append((f"{sign}: {meaning}", Patch(facecolor=MUTED, alpha=0.2)))
    entries.append(("framed: a significant lead", Patch(facecolor="white", edgecolor=INK, lw=1.6)))
    return entries


def _draw_tile(
    panel: Axes, x: int, y: int, sign: str, cost: float, colour: str, is_sure: bool
) -> None:
    fill, edge = (to_rgba(colour, 0.5), INK) if is_sure else (to_rgba(colour, 0.2), "none")
    panel.add_artist(Rectangle((x - 0.46, y - 0.45), 0.92, 0.9, fc=fill, ec=edge, lw=1.4))
    panel.text(x, y - 0.15, sign, ha="center", va="center", fontsize=10.5)
    panel.text(x, y + 0.23, text.number(cost), ha="center", va="center", fontsize=7)


@styled()
def ranks_figure(view: View) -> Figure:
    """Demšar's diagram: mean ranks on a line, and bars that join those too close to tell apart."""
    if view.ranks is None:
        raise InputError(
            "This figure needs two or more methods, finished on two or more data sets."
        )
    ranked = view.ranks.dropna(subset="mean_rank")
    best, n_ranked = ranked.iloc[0], len(ranked)
    ranks = ranked["mean_rank"].to_numpy()[:_MOST_RANKED]
    labels = [
        as_text(view.label("method", method, 34)) + f" ({rank:.2f})"
        for method, rank in zip(ranked["method"], ranks, strict=False)
    ]
    # Nemenyi's test applies only once Friedman's has found some difference.
    groups = indistinct_groups(ranks, best.critical_difference if best.p_value < 0.05 else np.inf)
    n_left = (len(ranks) + 1) // 2
    first_row = 0.2 + 0.09 * len(groups)  # inches under the axis
    depth, margin, length = first_row + 0.22 * n_left, text_width(labels) + 0.45, 3.6
    width, height = length + 2 * margin, depth + 1.2
    figure = StyledFigure((width, height))
    panel = figure.add_axes((margin / width, 0.35 / height, length / width, depth / height))
    panel.set(xlim=(1, n_ranked), ylim=(depth, 0), yticks=[])
    panel.set_xticks(range(1, n_ranked + 1, 1 + n_ranked // 14))
    panel.xaxis.tick_top()
    panel.spines[:].set_visible(False)
    panel.spines["top"].set_visible(True)

    overhang = 0.03 * (n_ranked - 1)
    for i, (rank, label) in enumerate(zip(ranks, labels, strict=True)):
        is_left = i < n_left
        y = first_row + 0.22 * (i if is_left else len(ranks) - 1 - i)
        end = 1 - overhang if is_left else n_ranked + overhang
        panel.plot([rank, rank, end], [0, y, y], color=MUTED, linewidth=0.9, clip_on=False)
        panel.text(end, y, f" {label} ", ha="right" if is_left else "left", va="center")
    for i, (first, last) in enumerate(groups):
        ends = [ranks[first] - overhang / 3, ranks[last] + overhang / 3]
        panel.plot(ends, [0.11 + 0.09 * i] * 2, color=INK, linewidth=3, clip_on=False)
    ruler = [1, min(1 + best.critical_difference, n_ranked)]
    panel.plot(ruler, [-0.42] * 2, color=INK, linewidth=1, marker="|", clip_on=False)
    cut_short = ", longer than the scale" if 1 + best.critical_difference > n_ranked else ""
    panel.text(1, -0.52, f"critical difference: {best.critical_difference:.2f}{cut_short}")
    footer = f"Mean rank on {best.n_datasets} data sets. Friedman: {text.p_equals(best.p_value)}."
    if n_ranked > len(ranks):
        footer += f" The best {len(ranks)} of {n_ranked}."
    figure.text(0.5, 0.15 / height, footer, ha="center", color=MUTED)
    return figure


def indistinct_groups(ranks: np.ndarray, critical_difference: float) -> list[tuple[int, int]]:
    """The first and last position of each longest run of ascending ranks within the difference."""
    groups: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = int(np.searchsorted(ranks, rank + critical_difference, side="right")) - 1
        if last > max(first, groups[-1][1] if groups else 0):
            groups.append((first, last))
    return groups
