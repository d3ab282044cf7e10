"""Who won: a map over noise and costs."""

import string

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from fastcs.core.errors import InputError
from fastcs.report import text
from fastcs.report.figures.panels import Onto, Room, panel_grid, text_width
from fastcs.report.figures.scores import MOST_PANELS, omissions, panel_rows
from fastcs.report.figures.series import MOST_LEARNERS, look_order
from fastcs.report.figures.style import INK, MUTED, as_text, look, styled
from fastcs.report.tables.scores import MOST_LEVELS
from fastcs.report.view import View

_TIE, _OTHER = "=", "?"


def winners_of(view: View) -> View:
    winners = view.whole.winners
    is_shown = winners[view.setting].isin({key: view.values(key) for key in view.setting})
    return view.part(winners[is_shown.all(axis="columns")])


@styled()
def winners_figure(view: View, ax: Onto = None) -> Figure:
    """A letter for each setting's best method, on a strong colour where its lead is sure."""
    asked = winners_of(view)
    shown = asked.spread("noise_level", MOST_LEVELS).spread("costs", MOST_LEVELS)
    if shown.cells.empty:
        raise InputError("This figure needs a setting in which two methods have run.")
    colours = _colours(shown)
    letters = dict(zip(colours, string.ascii_uppercase, strict=False))
    signs = shown.cells["method"].map(letters).fillna(_OTHER).mask(shown.cells["is_tie"], _TIE)
    omitted = omissions(asked, shown, len(shown.cells.drop_duplicates(["dataset", "noise"])))
    shown = shown.part(
        shown.cells.assign(
            score=shown.cells[view.metric.name], sign=signs, method="", cleaning="none"
        )
    )

    levels = shown.values("noise_level")
    costs = {part.first("costs"): as_text(part.costs_name(22)) for part in shown.split("costs")}
    rows = panel_rows(shown)[:MOST_PANELS]
    size = max(2.4, 0.56 * len(levels)), 0.44 * len(costs)
    room = Room(*size, left=text_width(costs.values()) + 0.3, gap=0.35)
    fills = {letters[method]: colour for method, colour in colours.items()}
    legend = _legend(view, {letters[method]: method for method in colours}, fills, set(signs))
    if view.metric.name != "cost":
        legend.append((f"by {as_text(view.metric.name)}", Patch(visible=False)))
    n_columns = min(len(rows), 2 if len(levels) <= 8 else 1)
    figure, grid = panel_grid([title for _, title in rows], n_columns, room, legend + omitted, ax)
    for position, (panel, (row, _)) in enumerate(zip(grid, rows, strict=True)):
        for cell in row.cells.itertuples():
            x, y = levels.index(cell.noise_level), list(costs).index(cell.costs)
            _draw_tile(
                panel, x, y, cell.sign, cell.score, fills.get(cell.sign, MUTED), cell.is_sure
            )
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
    panel: Axes, x: int, y: int, sign: str, score: float, colour: str, is_sure: bool
) -> None:
    fill, edge = (to_rgba(colour, 0.5), INK) if is_sure else (to_rgba(colour, 0.2), "none")
    panel.add_artist(Rectangle((x - 0.46, y - 0.45), 0.92, 0.9, fc=fill, ec=edge, lw=1.4))
    panel.text(x, y - 0.15, sign, ha="center", va="center", fontsize=10.5)
    panel.text(x, y + 0.23, text.number(score), ha="center", va="center", fontsize=7)
