import os
import shutil
import subprocess

import pytest

from fastcs.core.errors import InputError
from fastcs.report.tables.latex import escape
from tests.made_up_results import HOSTILE, made_up, only_rows, with_failures, with_metric

PACKAGES = r"\usepackage{booktabs,graphicx,longtable}"


@pytest.fixture
def compile_latex(tmp_path):
    if not shutil.which("pdflatex"):
        reason = "pdflatex is absent; install texlive-latex-base and texlive-latex-recommended"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    def compiled(document):
        (tmp_path / "tables.tex").write_text(document, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "tables.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
        log = done.stdout.decode(errors="replace")
        assert done.returncode == 0, log
        assert (tmp_path / "tables.pdf").exists()
        return log

    return compiled


def article(body, preamble=""):
    return f"\\documentclass{{article}}\n{preamble}\\begin{{document}}\n{body}\\end{{document}}\n"


def test_hostile_names_compile_and_fit_the_page(compile_latex):
    results = made_up([HOSTILE[1], "数据"], HOSTILE, costs=HOSTILE[5:], levels=(0, 0.1), repeats=2)
    results = with_failures(results, results.folds.index < 9, "\\end{document} %" * 40)
    log = compile_latex(results.to_latex(standalone=True))
    assert "Overfull" not in log
    assert "too large" not in log


def test_wide_and_many_tables_fit_an_upright_page_and_compile_without_any_package(compile_latex):
    results = made_up(
        "ab",
        noise=("trc", "prc"),
        levels=[i / 20 for i in range(11)],
        costs=(2, 1e6),
        cleaning=("none", "consensus"),
        repeats=2,
    )
    latex = results.to_latex()
    assert latex.count(r"\begin{table}") > 52  # more than LaTeX keeps waiting
    compile_latex(article(latex))
    log = compile_latex(article(latex, PACKAGES))
    assert "Overfull" not in log
    assert "too large" not in log


def test_a_long_table_runs_over_pages(compile_latex):
    results = made_up(
        learners=[f"l{i}" for i in range(100)], levels=(0, 0.1), costs=(2,), repeats=2
    )
    latex = results.to_latex("cost")
    log = compile_latex(article(latex, PACKAGES))
    assert "(2 pages" in log
    assert "Overfull" not in log
    compile_latex(article(latex))


def test_any_character_compiles(compile_latex):
    characters = "".join(map(chr, [*range(0x500), *range(0x1E00, 0x2070), 0x4E2D, 0x1F600]))
    definitions = made_up().to_latex("failures")
    lines = [escape(characters[i : i + 20]) for i in range(0, len(characters), 20)]
    assert "Missing character" not in compile_latex(
        article(definitions + "\\tracingonline=1\n" + "\n\n".join(lines))
    )


def test_no_results_compile_too(compile_latex):
    results = made_up()
    compile_latex(only_rows(results, results.folds.index < 0).to_latex(standalone=True))


def test_the_table_holds_the_summarys_figures():
    results = made_up(levels=(0, 0.2), costs=(10,))
    clean = results.summary().iloc[0]
    (row,) = [line for line in results.to_latex("cost").splitlines() if line.startswith("tree")]
    assert rf"\textbf{{{clean.cost:.3f}}}" in row
    assert rf"$\pm${clean.cost_se:.3f}" in row
    assert row.endswith(r"\rlap{{*}} \\")


def test_table_1_has_the_shares_and_the_accuracy_of_the_normal_tree():
    results = made_up(costs=(2,))
    results.description.definition["learners"]["forest"]["cost_method"] = "none"
    accuracy = (
        results.summary().query("learner == 'forest' and noise_level == 0")["accuracy"].item()
    )
    assert rf"wdbc & 600 & 30 & 2 & 0.70 : 0.30 & {100 * accuracy:.1f}\%" in results.to_latex(
        "datasets"
    )


def test_table_1_says_whose_accuracy_it_shows():
    latex = made_up(costs=(2,), learners=("a", "b")).to_latex("datasets")
    assert "Best accuracy & Reached by" in latex
    assert r"\% & a, r = 2 \\" in latex


def entries(latex, start):
    (row,) = [line for line in latex.splitlines() if line.startswith(f"{start} &")]
    return row.split(" & ")[1:]


@pytest.mark.parametrize(("metric", "order"), [("cost", 1), ("dear", -1)])
def test_the_benchmark_has_means_errors_bold_marks_and_ranks(metric, order, compile_latex):
    results = made_up("abcdefgh", "xyz", levels=(0,), costs=(2,), repeats=10)
    results = with_metric(results, "dear", results.folds["cost"])
    latex = results.to_latex("benchmark", metric=metric, standalone=True)
    compile_latex(latex)
    cells = results.select(dataset="a").summary()
    for entry, mean, error in zip(
        entries(latex, "a"), cells["cost"], cells["cost_se"], strict=True
    ):
        assert f"{mean:.4f}" in entry
        assert rf"$\pm${error:.4f}" in entry
    for row in ("a", "Mean rank"):
        best, middle, worst = entries(latex, row)[::order]
        assert [r"\textbf" in entry for entry in (best, middle, worst)] == [True, False, False]
        assert ["dagger" in entry for entry in (best, worst)] == [False, True]
    assert "3.00" in worst
    better, baseline, worse = entries(results.to_latex(metric=metric, baseline="y"), "Mean rank")[
        ::order
    ]
    assert ("circ" in better, "rlap" in baseline, "bullet" in worse) == (True, False, True)


def test_the_benchmark_has_a_table_for_each_setting_and_the_oracle_wins_none():
    results = made_up("ab", levels=(0.1, 0.2), cleaning=("none", "oracle"), repeats=1)
    assert results.to_latex("benchmark").count(r"\begin{table}") == 4
    latex = results.to_latex("benchmark", noise_level=0.2, cost_ratio=2)
    assert [r"\textbf" in entry for entry in entries(latex, "a")] == [True, False, False, False]
    assert "errors between folds" in latex
    with pytest.raises(InputError, match="baseline must be one of 'tree', 'forest'"):
        results.to_latex(baseline="Tree")
    with pytest.raises(InputError, match="'benchmark', 'ranks'"):
        results.to_latex("scores", metric="accuracy")


def test_a_part_can_be_selected():
    results = made_up(("wdbc", "sick"))
    assert "wdbc" not in results.to_latex("cost", dataset="sick")
    with pytest.raises(InputError, match="'scores'"):
        results.to_latex("tables.tex")


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("a_b & 5%", r"a\_b \& 5\%"),
        ("2-5 --x", "2-5 -{}-x"),
        ("Crédit α", r"Cr\'{e}dit $\alpha$"),
        ("[1]", "{[}1{]}"),
    ],
)
def test_escapes(name, latex):
    assert escape(name) == latex
