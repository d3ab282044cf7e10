"""Scores against label noise, with the limits that theory sets: Zhu et al.'s Figures 1, 2 and 4.

A study with a single noise level gets a dot for each method in place of a line.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator
from matplotlib.transforms import offset_copy

from fastcs.core.costs import regrets
from fastcs.core.errors import InputError
from fastcs.core.saturation import constant_answer_costs, saturation_error
from fastcs.report import text
from fastcs.report.figures.panels import Onto, Room, columns_for, panel_grid, spaced, text_width
from fastcs.report.figures.series import LIMITS, MOST_LEARNERS, Limit, Series, arm_name
from fastcs.report.figures.style import MUTED, as_text, styled
from fastcs.report.tables.scores import RATE_TITLES, filter_cells
from fastcs.report.view import View

MOST_COSTS = 6
MOST_PANELS = 36
_MOST_ROWS, _MOST_COLUMNS = 4, 6  # of panels: past the first, a figure grows sideways
_MOST_LINES = 10  # past this, each cleaning arm gets panels of its own
_MOST_DOTS = 30
_STRIP = 0.1  # of a panel's height, for a line of text
# A bound is drawn within this many ranges of the scores, as lines (True) or as dots.
_REACH = {True: 3.5, False: 1.5}
_AXIS_TITLES = {
    "cost": "Cost per row",
    "accuracy": "Accuracy",
    **RATE_TITLES,
    "filter_precision": "Precision",
    "filter_recall": "Recall",
}


class Panel(NamedTuple):
    view: View
    metric: str
    title: list[str]


def score_figure(view: View, ax: Onto = None, metric: str | None = None) -> Figure:
    """One score, by default the view's, with a panel for each cost matrix."""
    shown, metric = _readable(view), metric or view.metric.name
    rows = panel_rows(shown)
    panels = [
        Panel(part, metric, [*title, as_text(part.costs_name(22))])
        for row, title in rows
        for part in row.split("costs")
    ]
    n_costs = len(shown.values("costs"))
    n_columns = columns_for(n_costs) if n_costs > 1 else min(len(rows), 2)
    if len(panels) > _MOST_ROWS * n_columns:  # several data sets side by side, and not a strip
        n_columns *= max(_MOST_COLUMNS // n_columns, 1)
    return _draw(view, shown, panels, n_columns, ax)


def has_means(view: View) -> bool:
    scored = view.cells[view.cells["n_fits"] > 0]
    n_datasets = scored["dataset"].nunique()
    return (
        n_datasets > 1
        and scored.groupby(["method", "noise", "noise_level"])["dataset"].nunique().max()
        == n_datasets
    )


def mean_figure(view: View, ax: Onto = None) -> Figure:
    """The view's score as a mean over the data sets, with a panel for each noise model and cost."""
    cells, metric = view.cells, view.metric.name
    if (cells.groupby("dataset")["costs"].nunique() == 1).all():  # whatever each is called
        cells = cells.assign(costs=view.first("costs"))
    # A mean without a data set that the others have would be of other data.
    cells = cells[cells[metric].notna()]
    n_datasets = cells.groupby(["noise", "costs"])["dataset"].transform("nunique")
    keys = ["learner", "cleaning", "method", "noise", "noise_level", "costs"]
    cells = cells[cells.groupby(keys)["dataset"].transform("size") == n_datasets]
    if cells.empty:
        raise InputError(f"No method has a value of {metric!r} on every data set.")
    errors = cells.get(f"{metric}_se", np.nan * cells[metric])
    groups = cells.assign(variance=errors**2).groupby(keys, sort=False)
    means = groups.first().assign(
        **{
            metric: groups[metric].mean(),
            f"{metric}_se": groups["variance"].sum(min_count=1) ** 0.5 / groups.size(),
        },
        actual_noise=groups["actual_noise"].mean(),
        saturated=groups["saturated"].mean() >= 0.5,
        n_fits=groups["n_fits"].min(),
        n_datasets=groups.size(),
    )
    asked = view.part(means.reset_index())
    shown, has_one_cost = _readable(asked), len(view.values("costs")) == 1
    panels = [
        Panel(
            part,
            metric,
            [
                f"Mean of {text.counted(part.first('n_datasets'), 'data set')}",
                *title[1:],
                *[as_text(part.costs_name(22))] * (has_one_cost or len(asked.values("costs")) > 1),
            ],
        )
        for row, title in panel_rows(shown, by_dataset=False)
        for part in row.split("costs")
    ]
    n_costs = len(shown.values("costs"))
    n_columns = columns_for(n_costs if n_costs > 1 else len(panels))
    return _draw(asked, shown, panels, n_columns, ax, has_limits=False)


def rates_figure(view: View, ax: Onto = None) -> Figure:
    """Thomas's S01, FA and ND."""
    return _side_by_side(view, list(RATE_TITLES), ax)


def metrics_figure(view: View, ax: Onto = None) -> Figure:
    if not view.description.metrics:
        raise InputError("This figure needs a study with metrics=.")
    return _side_by_side(view, list(view.description.metrics), ax)


def _side_by_side(view: View, metrics: list[str], ax: Onto) -> Figure:
    """A row of panels for each cost matrix."""
    shown = _readable(view)
    panels = [
        Panel(part, metric, [*title, as_text(part.costs_name())])
        for row, title in panel_rows(shown)
        for part in row.split("costs")
        for metric in metrics
    ]
    return _draw(view, shown, panels, columns_for(len(metrics)), ax)


def filters_figure(view: View, ax: Onto = None) -> Figure:
    cells = filter_cells(view)
    if cells.empty:
        raise InputError("This figure needs a filter in cleaning=, and a noise level above 0.")
    view = view.part(cells.assign(method=cells["learner"], cleaning="none", saturated=False))
    shown = view.spread("learner", MOST_LEARNERS)
    panels = [
        Panel(row, figure, title)
        for row, title in panel_rows(shown)
        for figure in ("filter_precision", "filter_recall")
    ]
    return _draw(view, shown, panels, 2, ax)


def _readable(view: View) -> View:
    """As many of the best learners, and of the costs, as a figure can tell apart."""
    if len(view.values("noise_level")) == 1:
        view = view.best("method", _MOST_DOTS)
    return view.best("learner", MOST_LEARNERS).spread("costs", MOST_COSTS)


def panel_rows(
    view: View, *, lines: bool = False, by_dataset: bool = True
) -> list[tuple[View, list[str]]]:
    """The part of a study that each row of panels shows, and the start of its titles."""
    lines = lines or len(view.values("noise_level")) > 1
    by_arm = lines and len(view.values("method")) > _MOST_LINES and len(view.values("cleaning")) > 1
    by_arm &= "methods" not in view.description.definition  # whose arms may have one line each
    rows = []
    for row in view.split(*["dataset"] * by_dataset, "noise", *["cleaning"] * by_arm):
        title = [as_text(row.label("dataset", most=28))]
        title += [as_text(row.noise_name())] * view.whole.is_noisy
        title += [arm_name(row, row.first("cleaning"))] if by_arm else []
        title += row.size_title() if row.size_keys and len(row.values("train_size")) == 1 else []
        rows.append((row, title))
    return rows


def omissions(asked: View, shown: View, n_panels: int) -> list[tuple[str, Artist]]:
    """Lines for the legend that say what the figure had no room for."""
    counts = {
        "methods": [len(view.values("method")) for view in (shown, asked)],
        "cost settings": [len(view.values("costs")) for view in (shown, asked)],
        "noise levels": [len(view.values("noise_level")) for view in (shown, asked)],
        "panels": [MOST_PANELS, n_panels],
    }
    return [
        (f"shows {most} of {count:,} {what}", Patch(visible=False))
        for what, (most, count) in counts.items()
        if most < count
    ]


def line_room(n_columns: int, below: float) -> Room:
    return Room(5.2, 3.1, below=below) if n_columns == 1 else Room(2.75, 2.05, below=below)


def label_scores(panel: Axes, metric: str, *, titled: bool, upright: bool = True) -> None:
    axis = panel.yaxis if upright else panel.xaxis
    axis.set_major_locator(MaxNLocator(7 if upright else 5, steps=[1, 2, 5, 10]))
    axis.grid(True)
    if metric == "cost" or metric not in _AXIS_TITLES:
        axis.set_major_formatter(lambda cost, _: _brief(cost))
    else:
        axis.set_major_formatter(lambda share, _: text.level(round(share, 9) + 0))
        low, high = axis.get_view_interval()
        (panel.set_ylim if upright else panel.set_xlim)(max(low, -0.02), min(high, 1.02))
    if titled:
        axis.set_label_text(_AXIS_TITLES.get(metric) or as_text(metric, 28))


def name_far_bound(panel: Axes, words: str, *, is_above: bool) -> None:
    """Say in a corner that a limit lies off the panel, in a strip that is added for it."""
    bottom, top = panel.get_ylim()
    strip = _STRIP * (top - bottom)
    panel.set_ylim((bottom, top + strip) if is_above else (bottom - strip, top))
    y, side = (0.99, "top") if is_above else (0.02, "bottom")
    panel.text(0.03, y, words, transform=panel.transAxes, va=side, fontsize=7.5, color=MUTED)


def _brief(cost: float) -> str:
    return EngFormatter(sep="")(cost) if abs(cost) >= 1e4 else f"{round(cost, 14):z.5g}"


@styled()
def _draw(
    asked: View,
    view: View,
    panels: Sequence[Panel],
    n_columns: int,
    ax: Onto,
    *,
    has_limits: bool = True,
) -> Figure:
    omitted = omissions(asked, view, len(panels))
    panels = panels[:MOST_PANELS]
    series = Series(view)
    levels = view.values("noise_level")
    has_lines = len(levels) > 1
    limits = [_limits(panel, _REACH[has_lines]) if has_limits else [] for panel in panels]
    names = {limit.name for found in limits for limit in found if not limit.is_far}
    legend = series.legend(panels[0].metric, names, lines=has_lines) + omitted
    methods = view.values("method")
    if has_lines:
        room = line_room(n_columns, 0.62)
        room = room._replace(gap=0.85) if panels[0].metric != panels[-1].metric else room
        titles = [panel.title for panel in panels]
    else:
        labels = [as_text(name) for name in text.short_names(methods, 34).values()]
        width = 4.4 if n_columns == 1 else 2.6
        room = Room(width, 0.26 * len(methods) + 0.4, text_width(labels) + 0.35, gap=0.4)
        titles = [[*panel.title, *view.noise_title()] for panel in panels]
    figure, grid = panel_grid(titles, n_columns, room, legend, ax)

    for position, (axes, (part, metric, _)) in enumerate(zip(grid, panels, strict=True)):
        is_first = position % n_columns == 0 or ax is not None
        if has_lines:
            series.draw_lines(axes, part.cells, "noise_level", metric)
            _label_noise(axes, part, levels, room.width, titled=is_first)
        else:
            series.draw_dots(axes, part.cells, methods, metric)
            axes.set_yticks(range(len(methods)), labels if is_first else [""] * len(methods))
            axes.set_ylim(len(methods) - 0.4, -0.9)
        _draw_limits(axes, limits[position], metric, upright=has_lines)
        titled = is_first or not has_lines or panels[0].metric != panels[-1].metric
        label_scores(axes, metric, titled=titled, upright=has_lines)
    return figure


def _label_noise(panel: Axes, view: View, span: list[float], width: float, *, titled: bool) -> None:
    """Two rows of ticks, as in the paper: the intended noise, and the actual noise under it."""
    actual = view.actual_noise()
    extent = span[-1] - span[0]
    levels = actual.index[spaced(actual.index, extent * 0.44 / width)]
    labels = [f"{text.level(level)}\n{text.percent(actual[level])}" for level in levels]
    panel.set_xticks(levels, labels, fontsize=7.5)
    panel.set_xlim(span[0] - 0.05 * extent, span[-1] + 0.05 * extent)
    panel.set_xlabel("Label noise")
    if titled:
        corner = offset_copy(panel.transAxes, panel.get_figure(root=True), -9, -7, "points")
        names = panel.text(0, 0, "intended\nactual", transform=corner, ha="right", va="top")
        names.set(fontsize=7.5, color=MUTED)


def _draw_limits(panel: Axes, limits: list[Limit], metric: str, *, upright: bool) -> None:
    for name, value, is_score, is_far in limits:
        if not is_far:
            draw = panel.axhline if is_score == upright else panel.axvline
            draw(value, zorder=1, **LIMITS[name])
    panel.autoscale(axis="y" if upright else "x")
    for name, value, *_ in (limit for limit in limits if limit.is_far):
        if metric == "cost":
            name_far_bound(panel, f"{name}: {text.number(value)}", is_above=True)
        else:
            name_far_bound(panel, f"{name} {text.percent(value)}", is_above=not upright)


def _limits(panel: Panel, reach: float) -> list[Limit]:
    view, metric, _ = panel
    low, high = view.cells[metric].min(), view.cells[metric].max()
    room = reach * (high - low) or np.inf
    limits = []
    if metric in (bayes := view.bayes()):
        limits.append(Limit("Bayes limit", bayes[metric]))
    if metric == "cost":
        limits += _cost_limits(view, high + room)
    if metric == "accuracy" and (ratio := two_class_ratio(view)) and ratio >= 1:
        error = saturation_error(view.shares[view.costs.positive], ratio)
        limits.append(Limit("saturation possible below", 1 - error, is_far=1 - error < low - room))
    levels = view.values("noise_level")
    if metric in ("cost", "accuracy") and levels[0] < (level := _break_even(view)) < levels[-1]:
        limits.append(Limit("break-even noise", level, is_score=False))
    return limits


def _cost_limits(view: View, ceiling: float) -> list[Limit]:
    costs = view.costs
    limits = [
        Limit("saturation bound", costs.saturation_cost, is_far=costs.saturation_cost > ceiling)
    ]
    collapse = constant_answer_costs(np.array(view.shares), np.array(costs.matrix))[costs.positive]
    is_higher = collapse > costs.saturation_cost + 0.02 * abs(costs.saturation_cost)
    if is_higher and view.cells["cost"].max() > (collapse + costs.saturation_cost) / 2:
        limits.append(Limit("always the costly class", collapse))
    return limits


def two_class_ratio(view: View) -> float | None:
    """What a miss costs in false alarms, for two classes that both occur and both matter."""
    extra, positive = regrets(np.array(view.costs.matrix)), view.costs.positive
    if (
        not view.costs.is_plain
        or len(extra) != 2
        or min(extra[0, 1], extra[1, 0], *view.shares) <= 0
    ):
        return None
    return float(extra[positive, 1 - positive] / extra[1 - positive, positive])


def _break_even(view: View) -> float:
    """The intended noise that flips the cheap one of two classes at the break-even rate."""
    model = view.description.built_in("noise", view.first("noise"))
    if two_class_ratio(view) is None or model not in ("trc", "prc"):
        return np.nan
    level = view.costs.break_even_rate
    if model == "prc":
        level *= view.shares[1 - view.costs.positive] / min(view.shares)
    return level
