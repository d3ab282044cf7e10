"""One row's explanation as a waterfall: from the base, a step for each column, to its score."""

from collections.abc import Hashable, Iterable
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import logit

from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import Rationing
from fastcs.core.errors import InputError, check_number
from fastcs.core.labels import class_code
from fastcs.core.limits import MAX_PLOT_LINES
from fastcs.data.schema import Column, Features
from fastcs.export.conditions import Span
from fastcs.export.explanations import NO_PUSH, classes_behind, column_labels
from fastcs.export.wording import clauses
from fastcs.kernels.common.arrays import Floats
from fastcs.learners.base import CostClassifier
from fastcs.report.figures.style import COLOURS, INK, MUTED, StyledFigure, as_text, styled

if TYPE_CHECKING:
    from fastcs.learners.explainable import Explainable

_TOWARDS, _AWAY = COLOURS[5], COLOURS[0]


@styled()
def plot_explanation(model: "Explainable", X: Features, label: Hashable | None, top: int) -> Figure:
    check_number("top", top, 1, MAX_PLOT_LINES, whole=True)
    table = model._encode(X)
    if len(table) != 1:
        raise InputError(f"A plot explains one row, such as X.iloc[[0]], not {len(table):,}.")
    costs, answers, prices = model.cost_table_.on(X), model._answers(X), model._prices
    decided = answers.decided(costs, Rationing({}, prices))
    towards = answers.predicted(costs) if isinstance(model, CostClassifier) else decided
    code = int(classes_behind(towards, costs)[0])
    code = code if label is None else class_code(costs.classes, label)
    parts = model._contributions(table, code)[0]
    pushes, labels = parts[:-1], column_labels(table.schema, X)
    order = np.argsort(-abs(pushes), kind="stable")[: np.count_nonzero(abs(pushes) > NO_PUSH)]
    if len(order) > top + 1:
        order, others = order[:top], order[top:]
        steps = {f"{len(others):,} other columns": pushes[others].sum()}
    else:
        steps = {}
    cells = (_cell_text(table.values[0, at], table.schema.columns[at]) for at in order)
    names = [
        f"{as_text(labels[at], 28)} = {as_text(cell, 28)}"
        for at, cell in zip(order, cells, strict=True)
    ]
    figure = _waterfall(parts[-1], [*names, *steps], [*pushes[order], *steps.values()])
    name, probabilities = as_text(costs.classes[code], 20), answers.probabilities[0]
    thresholds = _thresholds(costs, prices, probabilities, code)
    places = np.array(list(thresholds))
    if model._score_name != "probability":
        places = logit(places) + parts.sum() - logit(probabilities[code].clip(1e-15, 1 - 1e-15))
    _mark(figure.axes[0], places, thresholds.values())
    figure.axes[0].set_xlabel(f"{model._score_name.capitalize()} of {name}")
    figure.suptitle(
        f"{'Decided' if costs.actions else 'Predicted'}: "
        f"{as_text(costs.decisions[decided[0]], 20)}. "
        f"Probability of {name}: {probabilities[code]:.1%}",
        fontsize=10,
    )
    return figure


def _thresholds(
    costs: CostTable, prices: Floats | None, probabilities: Floats, code: int
) -> dict[float, str]:
    """The probabilities of one class at which a row's decision changes, each with its words.

    The other classes keep their proportions, so that each decision's cost is a straight line.
    """
    ends = np.array([probabilities + 1e-300, np.eye(len(probabilities))[code]])
    ends[0, code] = 0
    ends[0] /= ends[0].sum() or 1
    at_zero, at_one = costs.take([0, 0]).expected(ends)
    slopes, at_zero = at_one - at_zero, at_zero + (0 if prices is None else prices)
    current, thresholds = np.lexsort([slopes, at_zero])[0], {}
    while len(flatter := np.flatnonzero(slopes < slopes[current])):
        crossings = (at_zero[flatter] - at_zero[current]) / (slopes[current] - slopes[flatter])
        first = np.lexsort([slopes[flatter], crossings])[0]
        if not 0 < (threshold := float(crossings[first])) < 1:
            break
        current = flatter[first]
        thresholds[threshold] = f"{as_text(costs.decisions[current], 20)} from {threshold:.1%}"
    return thresholds


def _mark(axes: Axes, places: Floats, texts: Iterable[str]) -> None:
    lines = [
        axes.axvline(place, color=INK, linewidth=0.9, linestyle=style, zorder=0.5, label=text)
        for place, text, style in zip(places, texts, cycle(["--", ":", "-."]))
    ]
    if lines:
        axes.legend(
            lines,
            [f"Threshold: {line.get_label()}" for line in lines],
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=2,
        )
    else:
        axes.set_title(
            "At this row's costs, no probability would change the decision.", color=MUTED
        )


def _cell_text(value: float, column: Column) -> str:
    if np.isnan(value):
        return "missing or new" if column.has_categories else "missing"
    if column.has_categories:
        return str(column.categories[int(value)])
    if column.kind == "number" and value % 1:
        value = float(f"{value:.7g}")
    return clauses(Span(high=float(value)), column)[0].removeprefix("<= ")


def _waterfall(base: float, names: list[str], steps: list[float]) -> Figure:
    figure = StyledFigure((7, 1.7 + 0.28 * len(steps)), layout="constrained")
    axes, lines = figure.add_subplot(), np.arange(len(steps) + 2)
    levels = base + np.cumsum([0, *steps])
    colours = [_TOWARDS if step > 0 else _AWAY for step in steps]
    axes.vlines(levels, lines[:-1], lines[1:], color=MUTED, linewidth=0.7, zorder=1)
    axes.barh(lines[1:-1], steps, 0.62, levels[:-1], color=colours)
    axes.plot(levels[[0, -1]], lines[[0, -1]], "o", color=INK)
    texts = [f"{base:.3f}", *(f"{step:+.3f}" for step in steps), f"{levels[-1]:.3f}"]
    ends = np.maximum([base, *levels], [*levels, levels[-1]])
    for text, end, line in zip(texts, ends, lines, strict=True):
        text = text.replace("-", "\N{MINUS SIGN}")
        axes.annotate(text, (end, line), (5, 0), textcoords="offset points", va="center", size=8)
    axes.set_yticks(lines, ["Average training row", *names, "This row"], color=INK)
    axes.tick_params(axis="y", length=0)
    axes.use_sticky_edges = False
    axes.margins(x=0.12)
    axes.set_ylim(lines[-1] + 0.7, -0.7)
    axes.grid(axis="x")
    return figure
