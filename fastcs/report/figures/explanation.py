"""One row's explanation as a waterfall: from the base, a step for each column, to its score."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from fastcs.core.errors import InputError, check_number
from fastcs.core.labels import class_code
from fastcs.core.limits import MAX_PLOT_LINES
from fastcs.data.schema import Column, Features
from fastcs.export.conditions import Span
from fastcs.export.explanations import NO_PUSH, column_labels, explained_classes
from fastcs.export.wording import clauses
from fastcs.report.figures.style import COLOURS, INK, MUTED, StyledFigure, as_text, styled

if TYPE_CHECKING:
    from fastcs.learners.explainable import ExplainableClassifier

_TOWARDS, _AWAY = COLOURS[5], COLOURS[0]


@styled()
def plot_explanation(
    model: "ExplainableClassifier", X: Features, label: Hashable | None, top: int
) -> Figure:
    check_number("top", top, 1, MAX_PLOT_LINES, whole=True)
    table = model._encode(X)
    if len(table) != 1:
        raise InputError(f"A plot explains one row, such as X.iloc[[0]], not {len(table):,}.")
    decided = int(explained_classes(model, X)[0])
    code = decided if label is None else class_code(model.classes_, label)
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
    name, probability = as_text(model.classes_[code], 20), model._probabilities(table)[0, code]
    figure.axes[0].set_xlabel(f"{model._score_name.capitalize()} of {name}")
    figure.suptitle(
        f"Predicted: {as_text(model.classes_[decided], 20)}. "
        f"Probability of {name}: {probability:.1%}",
        fontsize=10,
    )
    return figure


def _cell_text(value: float, column: Column) -> str:
    if np.isnan(value):
        return "missing or new" if column.has_categories else "missing"
    if column.has_categories:
        return str(column.categories[int(value)])
    if column.kind == "number" and value % 1:
        value = float(f"{value:.7g}")
    return clauses(Span(high=float(value)), column)[0].removeprefix("<= ")


def _waterfall(base: float, names: list[str], steps: list[float]) -> Figure:
    figure = StyledFigure((7, 1.5 + 0.28 * len(steps)), layout="constrained")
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
