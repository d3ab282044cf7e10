"""The list of a study's figures. ``Results.plot``, the page and the folder all read it.

To add a figure, write a function from a ``View`` and an ``ax`` to a figure in the look of
``style``, and give it a line in ``FIGURES``.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from fastcs.analysis.methods import find_metric, study_metrics
from fastcs.core.errors import InputError, check_choice
from fastcs.report import text
from fastcs.report.figures import (
    boundaries,
    learning_curve,
    minority,
    ranks,
    ratios,
    scores,
    winners,
)
from fastcs.report.figures.panels import Onto
from fastcs.report.figures.series import MOST_LEARNERS
from fastcs.report.tables.scores import filter_cells
from fastcs.report.view import View
from fastcs.study.description import Description

_FEW_DATASETS = 12  # with more, each gets only its figure of cost
_PANEL_BUDGET = 72  # for the figures of one kind; it bounds a report's time and size


class FigureKind(NamedTuple):
    title: str
    caption: str
    draw: Callable[[View, Onto], Figure]
    is_in_report: Callable[[View], bool] = lambda view: True
    per_dataset: bool = True  # a report then calls both functions with one data set at a time
    takes_metric: bool = False
    has_all_sizes: bool = False  # the others show the largest training size


FIGURES = {
    "ranks": FigureKind(
        "Ranks across data sets",
        "Rank 1 is the cheapest. A bar joins methods that these data sets cannot tell apart.",
        ranks.ranks_figure,
        lambda view: view.ranks is not None,
        per_dataset=False,
        takes_metric=True,
        has_all_sizes=True,
    ),
    "mean_cost": FigureKind(
        "Cost over all data sets",
        "The plain mean of the data sets' costs per row, so those with large costs weigh most. A "
        "method that lacks a data set is left out.",
        scores.mean_figure,
        scores.has_means,
        per_dataset=False,
        takes_metric=True,
    ),
    "cost": FigureKind(
        "Cost",
        "Mean cost per test row. The saturation bound is the cost of the best constant answer: a "
        "learner above it is of no use. Past the break-even noise, the noisy labels favour the "
        "costly class for every row.",
        scores.score_figure,
        takes_metric=True,
    ),
    "accuracy": FigureKind(
        "Accuracy",
        "A learner that heeds costs gives up accuracy to avoid the costly errors. With two "
        "classes, its cost can reach the saturation bound only below the grey line.",
        lambda view, ax: scores.score_figure(view, ax, "accuracy"),
    ),
    "metrics": FigureKind(
        "Metrics",
        "The study's further metrics, each a mean over the fits that have a value.",
        scores.metrics_figure,
        lambda view: bool(view.description.metrics),
    ),
    "learning_curve": FigureKind(
        "Learning curves",
        "Each method trained on a part of each fold's training rows, and tested on the same rows.",
        learning_curve.learning_curve_figure,
        learning_curve.has_sizes,
        takes_metric=True,
        has_all_sizes=True,
    ),
    "rates": FigureKind(
        "Errors, false alarms and misses",
        "The positive class is the costliest to miss. The Bayes limit is what the rule of least "
        "cost scores: a learner can beat it on one rate, but not on cost.",
        scores.rates_figure,
        lambda view: view.is_simulation,
    ),
    "sample": FigureKind(
        "The two classes",
        "The first training sample, with its true labels. The classes overlap, so even the Bayes "
        "rule, which knows the population, makes mistakes.",
        boundaries.sample_figure,
        boundaries.has_samples,
    ),
    "boundaries": FigureKind(
        "Decision boundaries",
        "What each learner makes of the first training sample, shown with the labels that it saw. "
        "A learner that gives every point one class has no line.",
        boundaries.boundaries_figure,
        boundaries.has_boundaries,
    ),
    "minority": FigureKind(
        "Cost against the minority's share",
        "Costs are multiples of the Bayes limit at each share. A learner above the saturation "
        "bound costs more than the best constant answer.",
        minority.minority_figure,
        minority.has_minorities,
        per_dataset=False,
    ),
    "winners": FigureKind(
        "The winner of each setting",
        "The cheapest method and its cost per row. A frame marks a significant lead over every "
        "rival. The oracle does not compete, nor does a method that lacks some of the fits.",
        winners.winners_figure,
        lambda view: len(winners.winners_of(view).cells) > 1,
        takes_metric=True,
    ),
    "cost_ratio": FigureKind(
        "Cost against the cost ratio",
        "Each learner is trained for each ratio. Where lines cross, the choice of learner depends "
        "on knowing the costs.",
        ratios.ratio_figure,
        ratios.has_ratios,
        takes_metric=True,
    ),
    "wrong_costs": FigureKind(
        "If the costs are wrong",
        "Each learner is trained for one ratio, and charged at others. Where lines cross, the "
        "choice of learner depends on knowing the costs.",
        ratios.wrong_costs_figure,
        lambda view: not ratios.has_ratios(view) and ratios.can_rescore(view),
    ),
    "filters": FigureKind(
        "Filters",
        "Precision is the share of the removed rows that had been flipped. Recall is the share of "
        "the flipped rows that were removed.",
        scores.filters_figure,
        lambda view: not filter_cells(view).empty,
    ),
}


class Planned(NamedTuple):
    kind: str
    dataset: str | None
    stem: str  # of its file names


def draw(
    folds: pd.DataFrame,
    description: Description,
    name: str,
    only: dict[str, Any],
    metric: str | None,
    higher_is_better: bool | None,
    ax: Onto,
) -> Figure:
    metrics = study_metrics(description)
    check_choice("figure", name, [*FIGURES, *metrics, *(f"mean_{key}" for key in metrics)])
    if name not in FIGURES and metric is None:
        name, metric = (
            ("cost", name) if name in metrics else ("mean_cost", name.removeprefix("mean_"))
        )
    if metric is not None or higher_is_better is not None:
        choices = [name for name, kind in FIGURES.items() if kind.takes_metric]
        check_choice("With metric=, figure", name, choices)
    found = find_metric(description, metric or "cost", higher_is_better)
    shown = View.of(folds, description, found).only(**only)
    if shown.cells.empty:
        raise InputError("There is nothing to draw: no fit of these cells has run.")
    return FIGURES[name].draw(_sized(shown, FIGURES[name]), ax)


def _sized(view: View, kind: FigureKind) -> View:
    return view if kind.has_all_sizes else view.largest()


def planned_figures(view: View) -> Iterator[Planned]:
    """A kind of figure is drawn for every data set, or for none."""
    parts = [part for part in view.split("dataset") if _has_scores(part)]
    stems = _file_stems(view.values("dataset"))
    for name, kind in FIGURES.items():
        if not kind.per_dataset:
            if _has_scores(view) and kind.is_in_report(_sized(view, kind)):
                yield Planned(name, None, name)
        elif name == "cost" or _has_room(view):
            for part in parts:
                if kind.is_in_report(_sized(part, kind)):
                    dataset = part.first("dataset")
                    yield Planned(name, dataset, f"{name}-{stems[dataset]}")


def draw_planned(view: View, planned: Planned) -> Figure:
    kind = FIGURES[planned.kind]
    part = view if planned.dataset is None else view.only(dataset=planned.dataset)
    return kind.draw(_sized(part, kind), None)


def left_out(view: View) -> str:
    """What the figures of a large study lack."""
    limits = {
        "learners, the best": (MOST_LEARNERS, len(view.values("learner"))),
        "cost settings": (scores.MOST_COSTS, len(view.values("costs"))),
    }
    parts = [
        f"{most} of {count:,} {what}" for what, (most, count) in limits.items() if most < count
    ]
    parts += ["only the cost on each data set"] * (not _has_room(view))
    if not parts:
        return ""
    return f"The figures show {'; '.join(parts)}. results.plot() draws any other part."


def _has_room(view: View) -> bool:
    n_datasets, n_panels = (
        len(view.values("dataset")),
        len(view.cells.drop_duplicates(["dataset", "noise", "costs"])),
    )
    return n_datasets == 1 or (n_datasets <= _FEW_DATASETS and n_panels <= _PANEL_BUDGET)


def _has_scores(view: View) -> bool:
    return bool(view.cells["n_fits"].any())


def _file_stems(names: list[str]) -> dict[str, str]:
    """No stem has an underscore of its own, so a number after one cannot collide."""
    stems: dict[str, str] = {}
    for position, name in enumerate(names, 1):
        stem = text.file_stem(name)
        stems[name] = f"{stem}_{position}" if stem in stems.values() else stem
    return stems
