"""Cost against the minority's share, for a study of several simulations."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fastcs.core.errors import InputError
from fastcs.report import text
from fastcs.report.figures.panels import Onto, columns_for, panel_grid
from fastcs.report.figures.scores import MOST_PANELS, line_room
from fastcs.report.figures.series import LIMITS, MOST_LEARNERS, Series
from fastcs.report.figures.style import as_text, styled
from fastcs.report.view import View

_BAYES, _CONSTANT = "Bayes limit", "saturation bound"
_TICKS = (0.5, 0.7, 1, 1.2, 1.5, 2, 3, 5, 10, 20, 50, 100)


def has_minorities(view: View) -> bool:
    return _relative_to_bayes(view).cells["minority"].nunique() > 1


@styled()
def minority_figure(view: View, ax: Onto = None) -> Figure:
    if not has_minorities(view):
        raise InputError("This figure needs the simulation with at least two minority shares.")
    shown = _relative_to_bayes(view).best("learner", MOST_LEARNERS)
    parts = list(shown.split("costs", "noise", "noise_level"))[:MOST_PANELS]
    series = Series(shown)
    legend = series.legend("cost", {_BAYES, _CONSTANT}, lines=True)
    n_columns = columns_for(len(shown.values("noise_level")))
    room = line_room(n_columns, 0.55)
    room = room._replace(width=max(room.width, 3.5), height=max(room.height, 2.8))
    figure, grid = panel_grid([_title(part) for part in parts], n_columns, room, legend, ax)
    for panel, part in zip(grid, parts, strict=True):
        series.draw_lines(panel, part.cells, "minority", "cost")
        bound = part.cells.groupby("minority")["saturation_cost"].first()
        panel.plot(bound.index, bound.to_numpy(), zorder=1, **LIMITS[_CONSTANT])
        panel.axhline(1, zorder=1, **LIMITS[_BAYES])
        _label(panel, bound.index.tolist())
    for panel in grid[::n_columns]:
        panel.set_ylabel("Cost ÷ Bayes limit")
    return figure


def _relative_to_bayes(view: View) -> View:
    """The cells of the simulation, with their costs as multiples of the Bayes limit."""
    cells, datasets = view.cells[view.cells["bayes_cost"] > 0], view.description.datasets
    cells = cells.assign(minority=[datasets[name].shares[1] for name in cells["dataset"]])
    for column in ("cost", "cost_se", "saturation_cost"):
        cells[column] = cells[column] / cells["bayes_cost"]
    return view.part(cells)


def _title(view: View) -> list[str]:
    noise = f"{text.level(view.first('noise_level'))} {as_text(view.noise_name())} noise"
    return [as_text(view.costs_name()), *[noise] * view.whole.is_noisy, *view.size_title()]


def _label(panel: Axes, shares: list[float]) -> None:
    panel.set(xscale="log", yscale="log", xlabel="Share of class 1")
    panel.set_xticks(shares, [f"{100 * share:.2g}%" for share in shares])
    low, high = panel.get_ylim()
    panel.set_yticks([tick for tick in _TICKS if low <= tick <= high])
    panel.yaxis.set_major_formatter("{x:g}")
    panel.minorticks_off()
    panel.yaxis.grid(True)
    panel.invert_xaxis()
