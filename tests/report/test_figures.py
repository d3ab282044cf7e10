import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import fastcs
from fastcs.analysis.results import Results
from fastcs.core.errors import InputError
from fastcs.report.figures import style
from fastcs.report.figures.catalogue import FIGURES
from fastcs.report.figures.ranks import indistinct_groups
from tests.made_up_results import (
    HOSTILE,
    made_up,
    only_rows,
    with_failures,
    with_metric,
    with_sizes,
)


def texts(artist):
    return [text.get_text() for text in artist.findobj(Text) if text.get_text()]


def has_line(panel, y=None, x=None):
    found = [line.get_ydata() if x is None else line.get_xdata() for line in panel.lines]
    wanted = y if x is None else x
    return any(np.shape(line) == np.shape(wanted) and np.allclose(line, wanted) for line in found)


def test_the_cost_figure_shows_the_summary_with_the_papers_limits():
    results = made_up(noise=("trc", "prc"), levels=(0, 0.2, 0.4), cleaning=("none", "oracle"))
    figure = results.plot()
    assert [panel.get_title("left") for panel in figure.axes] == [
        f"wdbc · {noise} · r = {ratio}" for noise in ("TRC", "PRC") for ratio in (2, 10)
    ]
    cells = results.summary().groupby(["noise", "costs"], sort=False)
    for panel, (_, part) in zip(figure.axes, cells, strict=True):
        for _, line in part.groupby(["learner", "cleaning"]):
            assert has_line(panel, line["cost"].to_numpy())
        assert len(panel.collections[0].get_paths()) == 4  # a band for each line
    trc_2, trc_10, _, prc_10 = figure.axes
    assert has_line(trc_2, [0.6, 0.6])
    assert has_line(trc_10, [0.7, 0.7])
    assert has_line(trc_10, x=[1 / 11] * 2)
    assert has_line(prc_10, x=[0.7 / 0.3 / 11] * 2)
    assert [label.get_text() for label in prc_10.get_xticklabels()][1] == "20%\n12.0%"
    assert "saturated" in texts(figure.legends[0])


def test_the_accuracy_figure_shows_equation_7():
    (panel,) = made_up(costs=(10,)).plot("accuracy").axes
    assert has_line(panel, [1 - fastcs.saturation_error(0.3, 10)] * 2)


def test_a_collapse_above_the_bound_gets_its_own_line():
    (panel,) = made_up(costs=(10,), shares=(0.94, 0.06)).plot().axes
    assert has_line(panel, [0.6, 0.6])
    assert has_line(panel, [0.94, 0.94])


def test_one_level_gives_dots_and_names_a_far_bound():
    results = made_up(levels=(0,), costs=(2,))
    (panel,) = results.plot().axes
    assert [label.get_text() for label in panel.get_yticklabels()] == ["tree", "forest"]
    assert all(has_line(panel, x=[cost]) for cost in results.summary()["cost"])
    assert "saturation bound: 0.600" in texts(panel)
    assert panel.get_xlim()[1] < 0.2


def test_wrong_costs_charge_the_same_errors_at_other_ratios():
    results = made_up(levels=(0,), costs=(4,))
    (panel,) = results.plot("wrong_costs").axes
    tree = results.summary().iloc[0]
    ratios = np.geomspace(1, 16, 9)
    assert has_line(panel, x=ratios)
    assert has_line(panel, 0.7 * tree.false_alarm_rate + 0.3 * ratios * tree.miss_rate)


def test_the_map_has_each_settings_winner_in_the_order_of_the_grid():
    results = made_up(levels=(0, 0.2), costs=(2, 5, 10), cleaning=("none", "oracle"))
    folds = results.folds
    is_upset = (folds["learner"] == "forest") & (folds["costs"] == "r=2")
    folds.loc[is_upset | (folds["cleaning"] == "oracle"), "cost"] /= 10
    figure = results.plot("winners")
    (panel,) = figure.axes
    assert [label.get_text() for label in panel.get_yticklabels()] == ["r = 2", "r = 5", "r = 10"]
    assert [text.get_text() for text in panel.texts[::2]] == ["B", "A", "A", "B", "A", "="]
    assert texts(figure.legends[0])[:2] == ["A: tree", "B: forest"]


def test_filters_are_drawn_once_however_many_learners_use_them():
    results = made_up(cleaning=("none", "oracle", "consensus", "cost_guided"))
    figure = results.plot("filters")
    assert texts(figure.legends[0]) == ["consensus", "cost_guided, r = 2", "cost_guided, r = 10"]
    cells = results.summary().query("cleaning == 'consensus' and noise_level > 0")
    assert has_line(figure.axes[1], cells.groupby("noise_level")["filter_recall"].mean())


def test_failed_fits_show_in_the_figure():
    results = made_up(costs=(2,))
    has_failed = (results.folds["learner"] == "forest") | (results.folds.index == 0)
    labels = texts(with_failures(results, has_failed).plot().legends[0])
    assert {"forest (failed)", "fits failed or missing"} <= set(labels)


def test_of_many_learners_the_best_twelve_are_drawn_and_any_other_on_request():
    results = made_up(learners=[f"l{i}" for i in range(30)], costs=(2,))
    labels = set(texts(results.plot().legends[0]))
    assert {"l0", "shows 12 of 30 methods"} <= labels
    assert len(labels & set(results.folds["learner"])) == 12
    assert "l29" in set(texts(results.plot(learner=["l0", "l29"]).legends[0])) - labels


def test_every_series_has_its_own_marker_for_print_in_grey():
    assert len({style.look(i).marker for i in range(12)}) == 12


def test_bars_join_the_longest_runs_and_links_the_alike_that_no_run_holds():
    ranks = np.array([1, 1.5, 2.2, 2.4, 4])
    alike = abs(ranks[:, None] - ranks) <= 1
    assert indistinct_groups(alike) == ([(0, 1), (1, 3)], [])
    alike[0, 4] = alike[4, 0] = True
    assert indistinct_groups(alike) == ([(0, 1), (1, 3)], [(0, 4)])
    assert indistinct_groups(np.eye(2, dtype=bool)) == ([], [])


def test_wrong_costs_has_a_panel_for_every_ratio_trained_for():
    panels = made_up(levels=(0,), costs=(2, 5, 10)).plot("wrong_costs").axes
    assert [panel.get_title("left") for panel in panels] == [f"wdbc · r = {r}" for r in (2, 5, 10)]
    assert all(has_line(panel, x=[r, r]) for panel, r in zip(panels, (2, 5, 10), strict=True))


@pytest.mark.parametrize("kind", ["cost", "cost_ratio", "learning_curve", "winners", "ranks"])
def test_any_metric_is_drawn_on_the_users_axes(kind):
    results = with_sizes(made_up("ab", levels=(0.1,), repeats=2), [0.5, 1])
    results = with_metric(results, "my $core", results.folds["cost"])  # forest is now the better
    only = {} if kind == "ranks" else {"dataset": "a"}
    only |= {"cost_ratio": 2} if kind in ("cost", "learning_curve") else {}
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert results.plot(kind, metric="my $core", ax=right, **only) is figure
    assert figure.axes == [left, right]
    assert not left.has_data()
    assert any(r"my \$core" in text for text in texts(right))
    if kind in ("winners", "ranks"):
        assert {"A: forest", " forest (1.00) "} & set(texts(right))


def test_too_few_axes_are_refused_and_enough_are_filled():
    with pytest.raises(InputError, match="2 panels, and ax has 1"):
        made_up().plot(ax=Figure().subplots())
    panels = Figure().subplots(2)
    made_up().plot(ax=panels)
    assert [panel.get_title("left")[-6:] for panel in panels] == [" r = 2", "r = 10"]


def test_the_learning_curve_has_every_size_and_other_figures_the_largest():
    results = with_sizes(made_up(levels=(0.1,), costs=(2,)), [0.25, 200, 1])
    costs = results.summary().query("learner == 'tree'")["cost"].to_numpy()
    (panel,) = results.plot("learning_curve").axes
    assert has_line(panel, costs)
    assert has_line(panel, x=[100, 200, 400])
    (panel,) = results.plot().axes
    assert [has_line(panel, x=[cost]) for cost in costs] == [False, False, True]
    assert "100% of the training rows" in panel.get_title("left")


@pytest.mark.parametrize(
    ("kind", "levels"), [("cost", (0, 0.1)), ("cost", (0,)), ("winners", (0,)), ("ranks", (0,))]
)
def test_hostile_names_stay_text_and_inside_the_figure(kind, levels):
    results = made_up(HOSTILE[1:5:3], HOSTILE, levels=levels, costs=HOSTILE[1:2], repeats=2)
    figure = results.plot(kind)
    with warnings.catch_warnings(), style.styled():
        warnings.simplefilter("error")
        FigureCanvasAgg(figure).draw()
        box = figure.get_tightbbox()
    assert min(box.x0, box.y0) >= 0
    assert box.x1 <= figure.get_figwidth()
    assert box.y1 <= figure.get_figheight()
    assert any(r"\$\frac{a\$" in text for text in texts(figure))


def test_the_users_settings_are_neither_used_nor_changed(tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40}):
        before = dict(matplotlib.rcParams)
        figure = made_up(costs=(2,)).plot()
        figure.savefig(tmp_path / "cost.pdf")
        assert dict(matplotlib.rcParams) == before
    assert figure.canvas.manager is None
    assert not any(text.get_usetex() or text.get_size() > 12 for text in figure.findobj(Text))
    assert b"/Type3" not in (tmp_path / "cost.pdf").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "only", "named"),
    [
        (("cost.png",), {}, "'cost', 'accuracy'"),
        ((), {"dataset": "sick"}, "'sick', only 'wdbc'"),
        ((), {"data": "wdbc"}, "'dataset'"),
        (("filters",), {}, "cleaning="),
        (("ranks",), {}, "data sets"),
        (("cost_ratio",), {"cost_ratio": 2}, "cost_ratios"),
        (("wrong_costs",), {}, "two classes"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(arguments, only, named):
    with pytest.raises(InputError, match=named):
        made_up(shares=(0.5, 0.3, 0.2)).plot(*arguments, **only)


def test_no_fit_gives_a_message():
    results = made_up()
    with pytest.raises(InputError, match="nothing to draw"):
        only_rows(results, results.folds.index < 0).plot()


def test_the_docstring_lists_every_figure():
    assert [name for name in FIGURES if f'"{name}"' not in Results.plot.__doc__] == []


@pytest.mark.parametrize(("n_datasets", "is_cut"), [(2, True), (6, False)])
def test_a_critical_difference_that_the_scale_cuts_short_says_so(n_datasets, is_cut):
    results = made_up(datasets=list("abcdef"[:n_datasets]), levels=(0,), costs=(2,))
    figure = results.rank().plot(test="nemenyi")
    assert any("longer than the scale" in label for label in texts(figure)) == is_cut
