"""The simulation's rows, and the learners' decision boundaries over them: Thomas's Figures 1 and 2.

A study keeps no models, so the learners are fitted again, on its first sample and with its seeds.
"""

import warnings
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.ndimage import gaussian_filter

from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import cheapest_decision
from fastcs.core.errors import InputError
from fastcs.data.simulation import simulation_posterior
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.report.figures.panels import Onto, Room, panel_grid
from fastcs.report.figures.series import look_order
from fastcs.report.figures.style import INK, as_text, look, styled
from fastcs.report.view import View
from fastcs.study.replay import Replay
from fastcs.study.study import Study
from fastcs.study.study_file import read_learners, read_noise

_X, _Y = np.linspace(-6.5, 6.5, 261), np.linspace(-5.5, 5.5, 221)
_GRID = np.stack(np.meshgrid(_X, _Y), axis=-1).reshape(-1, 2)
_ROOM = Room(3.9, 3.3, gap=0.45)
_MOST_COSTS, _MOST_POINTS = 3, 3_000
_MOST_LEARNERS, _PER_PANEL = 8, 4
_BAYES_DASHES = ((0, (4, 2)), (0, (1, 1.4)), (0, (6, 1.5, 1, 1.5)))
_MARKERS = ("o", "^")
# Strong where the rows are the subject, and faint where they lie under coloured lines.
_STRONG, _FAINT = ("#d55e00", "#005a96"), ("#d9c3b0", "#7d8fa3")


def has_samples(view: View) -> bool:
    """Not under a user's noise function, of which a description has the name alone."""
    entry = _noise_entry(view)
    is_function = isinstance(entry, dict) and "python" in entry
    return view.description.protocol == "fresh" and not is_function


def has_boundaries(view: View) -> bool:
    return has_samples(view) and bool(_replayable(view))


@styled()
def sample_figure(view: View, ax: Onto = None) -> Figure:
    """The first training sample with its true labels, and the Bayes boundary of each cost."""
    view = _one_setting(view)
    sample = first_fit(view).train
    parts = list(zip(view.split("costs"), _BAYES_DASHES, strict=False))
    legend = _class_legend(_STRONG, "class")
    for part, dashes in parts:
        line = Line2D([], [], **_bayes_style(dashes))
        legend.append((f"Bayes boundary, {as_text(part.costs_name(20))}", line))
    room = _ROOM._replace(width=5.2, height=4.4)
    figure, (panel,) = panel_grid([[_dataset_name(view)]], 1, room, legend, ax)
    _draw_rows(panel, sample.X, sample.true_labels, _STRONG)
    panel.set_ylabel("x2")
    for part, dashes in parts:
        _draw_boundary(panel, _bayes_decisions(part), _bayes_style(dashes))
    return figure


@styled()
def boundaries_figure(view: View, ax: Onto = None) -> Figure:
    """A row of panels for each cost matrix, at the lowest noise level above 0 if there is one."""
    view = _one_setting(view)
    sample, learners = first_fit(view).train, _replayable(view)[:_MOST_LEARNERS]
    if not learners:
        raise InputError("This figure needs a learner that a study file can describe.")
    order = look_order(view, view.values("learner"))
    styles: dict[str, dict[str, Any]] = {
        name: {"color": look(order.index(name)).colour, "linewidth": 1.5} for name in learners
    }
    bayes = _bayes_style(_BAYES_DASHES[0])
    legend = [
        *((as_text(view.label("learner", n, 36)), Line2D([], [], **styles[n])) for n in learners),
        ("Bayes boundary", Line2D([], [], **bayes)),
        *_class_legend(_FAINT, "labelled"),
    ]
    groups = [learners[i : i + _PER_PANEL] for i in range(0, len(learners), _PER_PANEL)]
    panels = [(part, group) for part in view.split("costs") for group in groups]
    title = [_dataset_name(view), *view.noise_title()]
    titles = [[*title, as_text(part.costs_name())] for part, _ in panels]
    n_columns = len(panels) if len(panels) <= 3 else 2
    figure, grid = panel_grid(titles, n_columns, _ROOM, legend, ax)
    for panel, (part, group) in zip(grid, panels, strict=True):
        _draw_rows(panel, sample.X, sample.y, _FAINT)
        for name in group:
            with warnings.catch_warnings(action="ignore"):  # the study has reported them
                decisions = first_fit(part, name).decisions(_GRID)
            _draw_boundary(panel, decisions, styles[name])
        _draw_boundary(panel, _bayes_decisions(part), bayes)
    for panel in grid[::n_columns]:
        panel.set_ylabel("x2")
    return figure


def _one_setting(view: View) -> View:
    if not has_samples(view):
        raise InputError(
            'This figure needs a study of the simulation with protocol="fresh", and noise that is '
            "no function of yours."
        )
    levels = view.values("noise_level")
    level = next((level for level in levels if level > 0), levels[0])
    shown = view.only(dataset=view.first("dataset"), noise=view.first("noise"), noise_level=level)
    return shown.spread("costs", _MOST_COSTS)


def first_fit(view: View, learner: str | None = None) -> Replay:
    """The first repeat of the view's setting, without cleaning, from the study's definition."""
    definition, name = view.description.definition, view.first("dataset")
    data = view.description.datasets[name]
    study = Study(
        {name: {"minority": data.shares[1]}},
        None if learner is None else read_learners(learner, definition["learners"][learner]),
        noise={view.first("noise"): read_noise(_noise_entry(view))},
        noise_levels=view.first("noise_level"),
        costs={"given": data.costs[view.first("costs")].matrix},
        protocol="fresh",
        train_size=data.n_train,
        test_size=data.n_test,
        repeats=1,
        seed=definition["seed"],
    )
    return study.replay()


def _noise_entry(view: View) -> Any:
    models, name = view.description.definition.get("noise"), view.first("noise")
    return models[name] if isinstance(models, dict) else name


def _replayable(view: View) -> list[str]:
    """The learners that the study's definition can make again, unless their first fit failed."""
    folds = view.folds
    failed = set(folds.loc[(folds["repeat"] == 0) & folds["error"].notna(), "learner"])
    tables = view.description.definition["learners"]
    return [n for n in view.values("learner") if "kind" in tables[n] and n not in failed]


def _dataset_name(view: View) -> str:
    return as_text(view.label("dataset", most=28))


def _bayes_decisions(view: View) -> Ints:
    posterior = simulation_posterior(_GRID, minority=view.shares[1])
    return cheapest_decision(posterior, CostTable(np.arange(2), np.array(view.costs.matrix)))


def _bayes_style(dashes: Any) -> dict[str, Any]:
    return {"color": INK, "linewidth": 1.3, "linestyle": dashes}


def _point_style(label: int, colours: tuple[str, str]) -> dict[str, Any]:
    return {"ls": "none", "marker": _MARKERS[label], "color": colours[label], "mew": 0}


def _class_legend(colours: tuple[str, str], word: str) -> list[tuple[str, Artist]]:
    return [(f"{word} {label}", Line2D([], [], **_point_style(label, colours))) for label in (0, 1)]


def _draw_rows(panel: Axes, points: Floats, labels: Ints, colours: tuple[str, str]) -> None:
    for label in (0, 1):
        shown = points[:_MOST_POINTS][labels[:_MOST_POINTS] == label]
        panel.plot(*shown.T, markersize=3 + label, alpha=0.75, **_point_style(label, colours))
    panel.set(xlim=_X[[0, -1]], ylim=_Y[[0, -1]], xlabel="x1")


def _draw_boundary(panel: Axes, decisions: Ints, style: dict[str, Any]) -> None:
    if decisions.min() < decisions.max():
        # Blurred a little, so that the line does not show the grid's steps.
        field = gaussian_filter(decisions.reshape(len(_Y), len(_X)).astype(float), 1.5)
        lines = panel.contour(_X, _Y, field, [0.5], colors=[style["color"]], zorder=3)
        lines.set(linewidth=style["linewidth"], linestyle=style.get("linestyle", "-"))
