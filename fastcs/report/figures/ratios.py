"""Cost against the cost ratio: does the winner depend on costs that one is unsure of?"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fastcs.core.errors import InputError
from fastcs.core.saturation import constant_answer_costs
from fastcs.report import text
from fastcs.report.figures.panels import Onto, columns_for, panel_grid, spaced
from fastcs.report.figures.scores import (
    MOST_PANELS,
    label_scores,
    line_room,
    name_far_bound,
    omissions,
    panel_rows,
    two_class_ratio,
)
from fastcs.report.figures.series import LIMITS, MOST_LEARNERS, Series
from fastcs.report.figures.style import as_text, styled
from fastcs.report.view import View, spread

_FACTORS = 2.0 ** np.arange(-2, 2.1, 0.5)


def has_ratios(view: View) -> bool:
    return len(view.values("cost_ratio")) > 1


def can_rescore(view: View) -> bool:
    return all(two_class_ratio(part) for part in view.split("dataset", "costs"))


@styled()
def ratio_figure(view: View, ax: Onto = None) -> Figure:
    """Each learner trained for each of the study's ratios."""
    if not has_ratios(view):
        raise InputError("This figure needs two or more cost_ratios; try 'wrong_costs'.")
    view = view.part(view.cells.dropna(subset="cost_ratio"))  # some data sets' costs are their own
    return _draw(view, "Cost ratio r", ax, is_rescored=False)


@styled()
def wrong_costs_figure(view: View, ax: Onto = None) -> Figure:
    """Each learner as it was trained, and charged at other ratios."""
    if not can_rescore(view):
        raise InputError(
            "This figure needs two classes, a number for the cost of each error, and no action."
        )
    cells = pd.concat(map(_rescored, view.split("dataset", "costs")), ignore_index=True)
    return _draw(view.part(cells), "True cost of a miss, in false alarms", ax, is_rescored=True)


def _rescored(view: View) -> pd.DataFrame:
    """With two classes, the miss rate says exactly what a dearer or cheaper miss would add."""
    cells, positive = view.cells, view.costs.positive
    data = view.description.datasets[view.first("dataset")]
    matrix, shares = np.array(view.costs.matrix), np.array(data.test_shares or data.shares)
    miss = matrix[positive, 1 - positive] - matrix[positive, positive]
    rescored = []
    for factor in _FACTORS:
        changed = matrix.copy()
        changed[positive, 1 - positive] += (factor - 1) * miss
        rescored.append(
            cells.assign(
                cost=cells["cost"] + (factor - 1) * miss * shares[positive] * cells["miss_rate"],
                cost_ratio=factor * (two_class_ratio(view) or 1),
                saturation_cost=constant_answer_costs(shares, changed).min(),
            )
        )
    return pd.concat(rescored).drop(columns="cost_se")


def _draw(view: View, axis_title: str, ax: Onto, *, is_rescored: bool) -> Figure:
    # The highest level is often pure noise, so a long range of levels is shown without it.
    levels = view.values("noise_level")
    levels = spread(levels[:-1] if len(levels) > 3 else levels, 3)
    asked, metric = view, view.metric.name
    view = asked.only(noise_level=levels).best("learner", MOST_LEARNERS)
    parts, titles = [], []
    for row, title in panel_rows(view, lines=True):
        for trained in row.split("costs") if is_rescored else [row]:
            for part in trained.split("noise_level"):
                parts.append(part)
                costs = [as_text(part.costs_name(22))] if is_rescored else []
                titles.append([*title, *part.noise_title(), *costs])
    series = Series(view)
    drawn = {"saturation bound": metric == "cost", "ratio trained for": is_rescored}
    limits = {name for name, is_drawn in drawn.items() if is_drawn}
    legend = series.legend(metric, limits, lines=True) + omissions(asked, view, len(parts))
    n_columns = len(levels) if len(levels) > 1 else columns_for(len(parts))
    figure, grid = panel_grid(
        titles[:MOST_PANELS], n_columns, line_room(n_columns, 0.5), legend, ax
    )

    for position, (panel, part) in enumerate(zip(grid, parts, strict=False)):
        series.draw_lines(panel, part.cells, "cost_ratio", metric)
        bound = part.cells.groupby("cost_ratio")["saturation_cost"].first()
        panel.set_xscale("log")
        if metric == "cost":
            _draw_bound(panel, bound)
        if is_rescored and (ratio := two_class_ratio(part)):
            panel.axvline(ratio, zorder=1, **LIMITS["ratio trained for"])
        ticks = bound.index.to_numpy()[:: 2 if is_rescored else 1]
        ticks = ticks[spaced(np.log(ticks).tolist(), 0.1 * np.log(ticks[-1] / ticks[0]))]
        panel.set_xticks(ticks, [f"{float(f'{tick:.3g}'):g}" for tick in ticks])
        panel.minorticks_off()
        panel.set_xlabel(axis_title)
        label_scores(panel, metric, titled=position % n_columns == 0)
    return figure


def _draw_bound(panel: Axes, bound: pd.Series) -> None:
    """The bound leaves the panel where it would flatten the learners' lines."""
    low, high = panel.get_ylim()
    ceiling = high + 0.5 * (high - low)
    panel.plot(bound.index, bound, zorder=1, **LIMITS["saturation bound"])
    if bound.min() > ceiling:
        panel.set_ylim(low, high)
        name_far_bound(panel, f"saturation bound: from {text.number(bound.min())}", is_above=True)
    elif bound.max() > ceiling:
        panel.set_ylim(min(low, bound.min()), ceiling)
