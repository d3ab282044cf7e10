"""The figures of an evaluation: savings, capacity, calibration, segments and drift."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fastcs.analysis.drift import LARGE, MODERATE
from fastcs.analysis.evaluation.bootstrap import BASELINE, CONSTANT, COST_BLIND, MODEL
from fastcs.analysis.evaluation.measures import Measures
from fastcs.core.errors import check_choice
from fastcs.report.drawn import Drawn
from fastcs.report.evaluation import names
from fastcs.report.figures.catalogue import Planned
from fastcs.report.figures.rendering import rendered
from fastcs.report.figures.style import INK, MUTED, StyledFigure, as_text, look, styled
from fastcs.report.text import money, percent

_LEAST_SHARE = 0.05  # of the rows, on the axis of capacity
_MOST_TICKS, _MOST_BARS = 12, 12
_GREY = "#b9bfc7"
_BAR_COLOURS = {
    MODEL: look(0).colour,
    BASELINE: look(1).colour,
    COST_BLIND: "#9db8cc",
    CONSTANT: _GREY,
}


def _in_money(title: str, measures: Measures) -> str:
    return f"{title} ({as_text(measures.wording.unit, 12)})" if measures.wording.unit else title


def _savings(axes: Axes, measures: Measures) -> None:
    summary = measures.summary
    places = np.arange(len(summary))
    axes.barh(places, summary["cost"], 0.4, color=[_BAR_COLOURS[name] for name in summary.index])
    axes.hlines(places, summary["cost_low"], summary["cost_high"], color=INK, linewidth=1.2)
    for place, (name, title) in enumerate(names(measures).items()):
        row = summary.loc[name]
        saves = (
            percent(row["savings"])
            if measures.has_savings
            else money(row["saved"], measures.wording.unit)
        )
        text = as_text(title + ("" if name == CONSTANT else f", saves {saves}"), 90)
        axes.text(0.015, place - 0.26, text, transform=axes.get_yaxis_transform())
    axes.set(xlabel=_in_money("Cost per row", measures), yticks=[], ylim=(len(summary) - 0.6, -0.6))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _capacity(axes: Axes, measures: Measures) -> None:
    column, capacity = "savings" if measures.has_savings else "saved", measures.capacity
    end = np.clip(2 * capacity["share"][capacity["wanted"]].max(), _LEAST_SHARE, 1)
    for position, (name, whole) in enumerate(measures.curves.items()):
        curve, colour = whole[whole["share"].shift(fill_value=0) < end], look(position).colour
        n_wanted = curve["wanted"].sum()
        wanted, beyond = curve.iloc[:n_wanted], curve.iloc[n_wanted - 1 :]
        label = f"decided {as_text(measures.name(name))}"
        axes.plot(wanted["share"], wanted[column], color=colour, label=label)
        axes.plot(beyond["share"], beyond[column], color=colour, linestyle=":")
    shares = [measures.n_decided[name] / measures.n_rows for name in measures.curves]
    reached = [measures.summary[column][MODEL]] * len(shares)
    axes.plot(shares, reached, "o", color=INK, clip_on=False, label="the model's decisions")
    if axes.get_ylim()[0] < 0:
        axes.axhline(0, color=MUTED, linewidth=0.7)
    axes.set(xlabel="Share of the rows acted on", xlim=(0, max(end, *shares)))
    axes.set_ylabel("Savings" if measures.has_savings else _in_money("Saved per row", measures))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    if measures.has_savings:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    axes.legend(loc="best")


def _calibration(axes: Axes, measures: Measures) -> None:
    table = measures.calibration
    for position, (label, bins) in enumerate(table.groupby("label", sort=False)):
        colour, marker = look(position)
        points, name = (bins["predicted"], bins["observed"]), f"class {as_text(label)}"
        axes.plot(*points, color=colour, marker=marker, label=name, clip_on=False)
        axes.vlines(bins["predicted"], bins["low"], bins["high"], color=colour, linewidth=0.8)
    end = min(1.05 * table[["predicted", "high"]].to_numpy().max(), 1)
    axes.plot([0, end], [0, end], color=MUTED, linewidth=0.8, linestyle="--", zorder=1)
    axes.set(xlabel="Predicted probability", ylabel="Observed share", xlim=(0, end), ylim=(0, end))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    axes.legend(loc="best")


def _segments(axes: Axes, measures: Measures) -> None:
    table = measures.segments
    assert table is not None
    places, colours = np.arange(len(table)), np.where(table["gain"] < 0, look(5)[0], look(0)[0])
    axes.bar(places, table["gain"], 0.6, color=colours)
    axes.vlines(places, table["gain_low"], table["gain_high"], color=INK, linewidth=1.2)
    axes.axhline(0, color=MUTED, linewidth=0.7)
    ticks = places[:: -(-len(places) // _MOST_TICKS)]
    labels = [as_text(name, 18) for name in table.index[ticks]]
    axes.set_xticks(ticks, labels)
    if len(labels) * max(map(len, labels)) > 60:
        axes.set_xticks(ticks, labels, rotation=30, ha="right")
    axes.set(xlabel=as_text(table.index.name), ylabel=_in_money("Gain per row", measures))
    axes.grid(axis="y")


def _drift(axes: Axes, measures: Measures) -> None:
    assert measures.drift is not None
    psi = measures.drift["psi"].nlargest(_MOST_BARS)
    colours = np.select([psi > LARGE, psi > MODERATE], [look(5).colour, look(1).colour], _GREY)
    axes.barh(np.arange(len(psi)), psi, 0.6, color=colours)
    axes.set_yticks(np.arange(len(psi)), [as_text(name, 28) for name in psi.index], color=INK)
    axes.axvline(LARGE, color=INK, linewidth=0.8, linestyle="--")
    axes.set(xlabel="Population stability index", ylim=(len(psi) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


class Panel(NamedTuple):
    title: str
    caption: str
    draw: Callable[[Axes, Measures], None]
    size: tuple[float, float]  # in inches, where it stands alone


PANELS = {
    "savings": Panel(
        "Savings",
        "Cost per row, with its 95% interval. Savings are the share of the best constant answer's "
        "cost that is avoided. The cost-blind decisions come from the same probabilities.",
        _savings,
        (6.0, 2.6),
    ),
    "capacity": Panel(
        "Capacity",
        "What is saved if so many rows get a decision, those first that are expected to gain most. "
        "Where the line climbs, more capacity pays. Where it is dotted, the model expects no gain.",
        _capacity,
        (6.0, 3.4),
    ),
    "calibration": Panel(
        "Calibration",
        "Rows in bins by predicted probability, and the share of each bin that has the class, with "
        "its 95% interval. The cheapest decision needs probabilities that lie on the diagonal.",
        _calibration,
        (4.2, 3.8),
    ),
    "segments": Panel(
        "Gain by segment",
        "The gain per row in each period or segment, with its 95% interval.",
        _segments,
        (6.0, 3.0),
    ),
    "drift": Panel(
        "Drift",
        "How far each column, and the model's score, has moved since the earlier rows. A shift "
        "beyond the dashed line counts as large.",
        _drift,
        (6.0, 3.2),
    ),
}
_ALWAYS = ("savings", "capacity", "calibration")


def _kinds(measures: Measures) -> list[str]:
    return [kind for kind in PANELS if kind in _ALWAYS or getattr(measures, kind) is not None]


@styled()
def plot_evaluation(measures: Measures, kind: str | None) -> Figure:
    check_choice("kind", kind, (*_kinds(measures), None))
    if kind is not None:
        figure = StyledFigure(PANELS[kind].size, layout="constrained")
        PANELS[kind].draw(figure.subplots(), measures)
        return figure
    figure = StyledFigure((11.5, 3.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(_ALWAYS)), _ALWAYS, strict=True):
        PANELS[name].draw(axes, measures)
        axes.set_title(PANELS[name].title)
    return figure


def evaluation_figures(measures: Measures) -> Iterator[Drawn]:
    for kind in _kinds(measures):
        figure = plot_evaluation(measures, kind)
        yield rendered(Planned(kind, None, kind), figure)
