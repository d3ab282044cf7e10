"""A score against the number of training rows, for a study with ``train_sizes``."""

import numpy as np
from matplotlib.figure import Figure

from fastcs.core.errors import InputError
from fastcs.report.figures.panels import Onto, columns_for, panel_grid, spaced
from fastcs.report.figures.scores import (
    MOST_COSTS,
    MOST_PANELS,
    label_scores,
    line_room,
    omissions,
    panel_rows,
)
from fastcs.report.figures.series import MOST_LEARNERS, Series
from fastcs.report.figures.style import as_text, styled
from fastcs.report.view import View

_MOST_LEVELS = 4
_LINEAR_SPAN = 10  # sizes further apart than this factor get a logarithmic axis


def has_sizes(view: View) -> bool:
    return "train_size" in view.cells and len(view.values("train_size")) > 1


@styled()
def learning_curve_figure(view: View, ax: Onto = None) -> Figure:
    if not has_sizes(view):
        raise InputError("This figure needs two or more train_sizes.")
    metric = view.metric.name
    shown = view.best("learner", MOST_LEARNERS).spread("costs", MOST_COSTS)
    shown = shown.spread("noise_level", _MOST_LEVELS)
    parts, titles = [], []
    for row, title in panel_rows(shown, lines=True):
        for costs in row.split("costs"):
            for part in costs.split("noise_level"):
                parts.append(part)
                titles.append([*title, *part.noise_title(), as_text(part.costs_name(22))])
    series = Series(shown)
    legend = series.legend(metric, set(), lines=True) + omissions(view, shown, len(parts))
    n_levels = len(shown.values("noise_level"))
    n_columns = n_levels if n_levels > 1 else columns_for(len(parts))
    room = line_room(n_columns, 0.5)
    figure, grid = panel_grid(titles[:MOST_PANELS], n_columns, room, legend, ax)

    for position, (panel, part) in enumerate(zip(grid, parts, strict=False)):
        rows = part.training_rows()
        series.draw_lines(panel, part.cells.assign(train_size=rows), "train_size", metric)
        places = ticks = np.unique(rows)
        if ticks[-1] > _LINEAR_SPAN * ticks[0]:
            panel.set_xscale("log")
            places = np.log(ticks)
        ticks = ticks[spaced(places.tolist(), np.ptp(places) * 0.45 / room.width)]
        panel.set_xticks(ticks, [f"{tick:,.0f}" for tick in ticks])
        panel.minorticks_off()
        panel.set_xlabel("Training rows")
        label_scores(panel, metric, titled=position % n_columns == 0)
    return figure
