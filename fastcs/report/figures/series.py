"""How a method's scores are drawn in a panel, and the legend that explains it.

Colour and marker tell the learner, and the dashes tell the cleaning arm.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fastcs.report.figures.style import COLOURS, INK, MUTED, as_text, look
from fastcs.report.view import View

MOST_LEARNERS = len(COLOURS)
N_ERRORS = 2  # a band or bar reaches this many standard errors to either side

_DASHES = {
    "oracle": (0, (4, 1.6)),
    "majority": (0, (1, 1.2)),
    "consensus": (0, (5, 1.2, 1, 1.2)),
    "cost_guided": (0, (3, 1, 1, 1, 1, 1)),
    "enn": (0, (1, 0.8)),
    "ipf": (0, (7, 1.2)),
    "confident": (0, (3, 1, 1, 1)),
}
_OWN_DASHES = ((0, (2, 1)), (0, (8, 1.5)), (0, (1, 2.5)), (0, (6, 1, 2, 1)), (0, (3, 3)))
_ARMS = {"none": "noisy labels", "oracle": "cleansed by the oracle"}
_MARKS: dict[str, dict[str, Any]] = {
    "saturated": {"marker": "o", "markersize": 10, "markerfacecolor": "none", "mew": 0.8},
    "fits failed or missing": {"marker": "x", "markersize": 10, "mew": 1.0},
}
LIMITS: dict[str, dict[str, Any]] = {
    "saturation bound": {"color": MUTED, "linewidth": 3.2, "alpha": 0.4},
    "always the costly class": {"color": MUTED, "linewidth": 0.9, "linestyle": (0, (8, 3))},
    "Bayes limit": {"color": INK, "linewidth": 1.0, "linestyle": (0, (1, 2))},
    "saturation possible below": {"color": MUTED, "linewidth": 3.2, "alpha": 0.4},
    "break-even noise": {"color": MUTED, "linewidth": 0.9, "linestyle": (0, (2, 2))},
    "ratio trained for": {"color": MUTED, "linewidth": 0.9, "linestyle": (0, (2, 2))},
}


class Limit(NamedTuple):
    """A line from theory, named as in ``LIMITS``."""

    name: str
    value: float
    is_score: bool = True  # else it lies on the other axis
    is_far: bool = False  # so far from the scores that it would flatten them: named, not drawn


class Series:
    """The styles of the methods in one figure."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.learners, self.cleanings = view.values("learner"), view.values("cleaning")
        self.order = look_order(view, self.learners)
        # Where a study lists its methods, each has a look and a line of the legend to itself.
        self._methods = view.description.definition.get("methods", [])
        if any(pair not in self._methods for pair in self._pairs()):  # as in the figure of filters
            self._methods = []

    def _pairs(self) -> list[list[str]]:
        return self.view.cells[["learner", "cleaning"]].drop_duplicates().to_numpy().tolist()

    def dashes(self, cleaning: str) -> Any:
        built_in = partial(self.view.description.built_in, "cleaning")
        if kind := "none" if cleaning == "none" else built_in(cleaning):
            return _DASHES.get(kind, "-")
        users_arms = [name for name in self.view.whole.values("cleaning") if not built_in(name)]
        return _OWN_DASHES[users_arms.index(cleaning) % len(_OWN_DASHES)]

    def style(self, learner: str, cleaning: str) -> dict[str, Any]:
        position = self.order.index(learner)
        if self._methods:
            position = self._methods.index([learner, cleaning])
        elif len(self.learners) == 1:
            position += self.cleanings.index(cleaning)
        colour, marker = look(position)
        return {
            "color": colour,
            "marker": marker,
            "linestyle": self.dashes(cleaning),
            "markerfacecolor": colour if self.dashes(cleaning) == "-" else "white",
        }

    def draw_lines(self, panel: Axes, cells: pd.DataFrame, across: str, metric: str) -> None:
        xs, ys = cells[across].to_numpy(float), cells[metric].to_numpy(float)
        errors = np.asarray(cells.get(f"{metric}_se", ys * np.nan), float)
        keys = list(zip(cells["learner"], cells["cleaning"], strict=True))
        bands, colours = [], []
        for key in dict.fromkeys(keys):
            line = [row for row in np.argsort(xs) if keys[row] == key]
            x, y, reach, style = xs[line], ys[line], N_ERRORS * errors[line], self.style(*key)
            panel.plot(x, y, markevery=1 + len(x) // 16, **style)
            for run in np.ma.clump_unmasked(np.ma.masked_invalid(y + reach)):
                bands.append(np.r_[np.c_[x, y - reach][run], np.c_[x, y + reach][run][::-1]])
                colours.append(style["color"])
        if bands:  # all at once, which is much quicker than ``fill_between``
            panel.add_collection(PolyCollection(bands, facecolors=colours, alpha=0.16, lw=0))
        self.draw_marks(panel, cells, xs, ys)

    def draw_dots(self, panel: Axes, cells: pd.DataFrame, rows: list[str], metric: str) -> None:
        heights = cells["method"].map(rows.index).to_numpy(dtype=float)
        for cell, height in zip(cells.to_dict("records"), heights, strict=True):
            value = cell[metric]
            style = self.style(cell["learner"], cell["cleaning"])
            style.update(linestyle="none", markersize=6)
            reach = N_ERRORS * cell.get(f"{metric}_se", np.nan)
            panel.plot([value - reach, value + reach], [height] * 2, color=style["color"])
            panel.plot(value, height, **style)
            if np.isnan(value):
                place = panel.get_yaxis_transform()
                word = "no value" if cell["n_fits"] else "failed"
                panel.text(0.02, height, word, transform=place, va="center", color=MUTED)
        self.draw_marks(panel, cells, cells[metric].to_numpy(), heights)

    def draw_marks(self, panel: Axes, cells: pd.DataFrame, x: np.ndarray, y: np.ndarray) -> None:
        for name, is_marked in self._marked(cells).items():
            panel.plot(x[is_marked], y[is_marked], ls="none", color=INK, **_MARKS[name])

    def _line_legend(self) -> list[tuple[str, Artist]]:
        entries: list[tuple[str, Artist]] = []
        if self._methods:
            names = (self.view.label("method", name, 36) for name in self.view.values("method"))
            lines = (Line2D([], [], **self.style(*pair)) for pair in self._pairs())
            return list(zip(map(as_text, names), lines, strict=True))
        arms_apart = len(self.learners) > 1 and len(self.cleanings) > 1
        arms = ["none"] if arms_apart else self.cleanings
        everyone = self.view.whole.values("learner")  # the figure of filters names others
        for learner in self.learners:
            label = self.view.label("learner", learner, 36) if learner in everyone else learner
            has_scores = self.view.cells.loc[self.view.cells["learner"] == learner, "n_fits"].any()
            label = as_text(label) + ("" if has_scores else " (failed)")
            for cleaning in arms:
                name = label if arms == ["none"] else f"{label}, {arm_name(self.view, cleaning)}"
                entries.append((name, Line2D([], [], **self.style(learner, cleaning))))
        if arms_apart:
            for cleaning in self.cleanings:
                line = Line2D([], [], color=INK, linestyle=self.dashes(cleaning))
                entries.append((arm_name(self.view, cleaning), line))
        return entries

    def legend(self, metric: str, limits: set[str], *, lines: bool) -> list[tuple[str, Artist]]:
        """The methods, if they are drawn as lines, and then the signs that occur."""
        cells = self.view.cells
        entries = self._line_legend() if lines else []
        if f"{metric}_se" in cells and cells[f"{metric}_se"].notna().any():
            sign = Patch(color=MUTED, alpha=0.2, lw=0) if lines else Line2D([], [], color=INK)
            entries.append((f"± {N_ERRORS} standard errors", sign))
        entries += [(name, Line2D([], [], **LIMITS[name])) for name in LIMITS if name in limits]
        for name in self._marked(cells):
            entries.append((name, Line2D([], [], ls="none", color=INK, **_MARKS[name])))
        return entries

    def _marked(self, cells: pd.DataFrame) -> dict[str, np.ndarray]:
        is_incomplete = cells["n_fits"].between(1, self.view.n_splits - 1)
        masks = zip(_MARKS, (cells["saturated"], is_incomplete), strict=True)
        return {name: mask.to_numpy() for name, mask in masks if mask.any()}


def look_order(view: View, names: list[str]) -> list[str]:
    """A learner keeps its look from figure to figure, as long as there are enough looks."""
    everyone = view.whole.values("learner")
    return everyone if len(everyone) <= MOST_LEARNERS and set(names) <= set(everyone) else names


def arm_name(view: View, cleaning: str) -> str:
    if view.description.built_in("cleaning", cleaning) != cleaning:
        return as_text(view.label("cleaning", cleaning))
    return _ARMS.get(cleaning, f"{cleaning.replace('_', '-')} filter")
