import io

import pytest
from rich.cells import cell_len
from rich.console import Console
from sklearn.naive_bayes import GaussianNB

import fastcs
from fastcs.report.tables.terminal import print_summary
from tests.made_up_results import HOSTILE, made_up, only_rows, with_failures


def printed(results, width=80, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    print_summary(results, console=Console(file=stream, width=width, color_system=None))
    stream.seek(0)
    return stream.read()


def words(results):
    return " ".join(printed(results).split())


def test_the_papers_grid_fits_80_columns_with_a_row_for_each_method():
    levels = (0, 0.1, 0.2, 0.3, 0.4, 0.5)
    results = made_up(noise=("prc",), levels=levels, costs=(10,), cleaning=("none", "oracle"))
    rows = [line.split() for line in printed(results).splitlines()]
    cells = results.summary().query("learner == 'tree' and cleaning == 'none'")
    assert ["tree", *(f"{c.cost:.3f}{'*' * c.saturated}" for c in cells.itertuples())] in rows
    assert ["Actual", "noise", "0.0%", "6.0%", "12.0%", "18.0%", "24.0%", "30.0%"] in rows


def test_a_grid_of_thousands_of_cells_takes_two_screens_and_says_what_it_left_out():
    results = made_up(
        "abcd", "stuvwxyz", levels=[i / 40 for i in range(20)], costs=(2, 5, 10), repeats=1
    )
    text = printed(results)
    assert len(text.splitlines()) < 120
    assert "part of 1,920 cells" in " ".join(text.split())
    assert "Standings over 240 settings" in text


@pytest.mark.parametrize("width", [40, 80])
def test_hostile_names_stay_text(width):
    text = printed(made_up(["[red]数据"], HOSTILE, costs=["[/]"]), width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert all(name in text for name in ("=SUM(A1)[/bold]", "[red]数据", "costs [/]"))
    assert "\x1b" not in text


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_that_is_not_utf8_still_gets_the_table(encoding):
    assert "forest" in printed(made_up(["数据"]), encoding=encoding)


def test_failed_and_absent_fits_are_marked_and_counted():
    whole = made_up()
    text = words(only_rows(with_failures(whole, whole.folds.index < 2), whole.folds.index < 100))
    assert "100 of 144 fits have run" in text
    assert "2 fits failed" in text
    assert "ValueError: <b>no</b> $x_ [/red]" in text
    assert "! some fits failed" in text


def test_the_findings_say_who_won_and_how_surely():
    results = made_up(levels=(0,), costs=(2,), repeats=10)
    tree, forest = results.summary()["cost"]
    pair = results.compare().iloc[0]
    assert (
        f"“tree” is the cheapest, at {tree:.4f} per row. Its nearest rival, “forest”, differs by "
        f"{forest - tree:.4f} (95% interval {-pair.high:.4f} to {-pair.low:.4f}), "
        "which is significant"
    ) in words(results)
    results.folds.loc[results.folds["learner"] == "forest", "cost"] -= 0.9 * (forest - tree)
    assert "which is within chance" in words(results)


def test_a_learner_cannot_win_by_failing_on_the_hard_folds():
    results = made_up(levels=(0,), costs=(2,))
    results = with_failures(results, results.folds.index < 3)
    assert "“forest” is the cheapest" in words(results)


def test_the_oracle_wins_nothing():
    text = words(made_up(costs=(2,), cleaning=("oracle", "none"), repeats=10))
    assert "“tree” is the cheapest in 3 of 3 settings" in text
    assert "With the flipped rows removed by an oracle, “tree” costs 0.5" in text


def test_equal_costs_name_no_winner():
    assert "No method is the cheapest alone" in words(made_up(levels=(0.4, 0.5), costs=(10,)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shift", [0, -1])
def test_zero_costs_and_gains_give_no_ratios(shift):
    results = made_up()
    results.folds["cost"] = shift * (1 + results.folds["cost"])
    text = words(results)
    assert not {"times", "nan", "inf"} & set(text.split())


def test_the_bayes_limit_is_the_populations_whatever_the_sample_holds():
    datasets, costs = [{"minority": 0.2, "rows": 31}], {"2-5": [[0, 2], [5, 0]]}
    study = fastcs.Study(datasets, {"nb": GaussianNB()}, costs=costs, repeats=1)
    assert "9.4 6.7 19.9" in words(study.run(progress=False))


def test_the_simulation_gets_thomass_table_with_the_bayes_limit():
    costs = {"2-5": [[0, 2], [5, 0]]}
    study = fastcs.Study(["simulation"], {"nb": GaussianNB()}, costs=costs, protocol="fresh")
    results = study.run(progress=False)
    cell = results.summary().iloc[0]
    text = words(results)
    assert "Bayes limit 0.306 9.4 6.7 19.9" in text
    assert f"{100 * cell.miss_rate:.1f} ±{100 * cell.miss_rate_se:.1f}" in text
    misses = results.plot("rates").axes[2]
    assert misses.lines[-1].get_xdata() == pytest.approx([0.1987] * 2, abs=1e-3)


def test_the_count_of_cells_above_the_bound_names_its_margin():
    results = made_up(levels=(0,), costs=(2,))
    bound = results.summary()["saturation_cost"][0]
    results.folds["cost"] = bound * results.folds["learner"].map({"tree": 1.01, "forest": 1.03})
    assert "In 1 cell the best constant answer would be cheaper by more than 2%" in words(results)


def test_the_headline_names_the_best_in_rank_though_another_wins_more_settings():
    results = made_up("ab", "xyz", levels=(0, 0.1, 0.2, 0.3, 0.4), costs=(2,), repeats=1)
    by_level = {"x": [1, 1, 1, 3, 3], "y": [2, 2, 2, 1, 1], "z": [3, 3, 3, 2, 2]}
    results.folds["cost"] = [
        float(c) for _ in "ab" for row in by_level.values() for c in row for _ in "123"
    ]
    assert results.rank().mean_ranks.index[0] == "y"
    text = words(results)
    assert "“y” has the best mean rank" in text
    assert "“y” is the cheapest in 4 of 10 settings" in text
    assert "Next in rank is “x”, the cheapest in 6" in text


def test_clean_settings_count_once_in_the_headline():
    results = made_up(noise=("trc", "prc"), levels=(0, 0.1), costs=(2,))
    results.folds["cost"] = results.folds["learner"].map({"tree": 0.1, "forest": 0.2})
    assert "“tree” is the cheapest in 3 of 3 settings" in words(results)
