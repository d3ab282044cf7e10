import io
import re
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastcs
from fastcs.analysis import comparison
from fastcs.data.loans import make_loans
from tests.study.helpers import assert_same_figures

QUICK = "--folds 3 --repeats 1"
ROWS = "".join(f"{i % 10},{1 + i % 3},{int(i % 10 > 6 or i % 7 == 0)}\n" for i in range(90))


def ranking_in(result):
    rows = re.findall(
        r"^(tree|forest|boost|lm|noise_aware|best constant).*?  (\d.*)", result.stdout, re.M
    )
    return {name: [float(n) for n in re.findall(r"-?[\d.]+", rest)] for name, rest in rows}


def test_the_ranking_and_its_fit_command(command):
    loans = make_loans(900, seed=0)[0].rename(columns={"risk": "it's $risk"})
    loans.to_csv("-my loans.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    flags = '--target "it\'s $risk" --cost bad=5 --encoding utf-16 --ignore applied --seed 3'
    result = command(f"compare './-my loans.csv' {flags} {QUICK} --out results")

    ranking = ranking_in(result)
    is_good = loans["it's $risk"] == "good"
    constant = min(is_good.mean(), 5 * (~is_good).mean())
    assert ranking.pop("best constant")[0] == pytest.approx(constant, abs=1e-3)
    summary = fastcs.load_results("results").summary().set_index("learner")
    assert list(ranking) == summary["cost"].sort_values(kind="stable").index.tolist()
    for name, (cost, low, high, *_) in ranking.items():
        assert low < cost < high
        assert cost == pytest.approx(summary.loc[name, "cost"], abs=1e-3)
    assert "Estimated label noise" in result.stdout
    assert {"folds.csv", "summary.csv", "report.html"} <= {
        p.name for p in Path("results").iterdir()
    }

    Path("elsewhere").mkdir()
    with chdir("elsewhere"), pytest.warns(UserWarning, match="identifier"):
        again = fastcs.Study.from_file("../results/study.toml").run()
    assert_same_figures(again, fastcs.load_results("results"))

    printed = result.stdout.splitlines()[-1]
    assert f"--learner {next(iter(ranking))}" in printed
    command(printed.removeprefix("fastcs "))
    model = fastcs.load("-my loans.fastcs")
    assert "applied" not in model.feature_names_in_
    assert model.cost_matrix_.tolist() == [[0, 5], [1, 0]]


def test_where_no_model_pays_it_says_so(command):
    pd.DataFrame({"x": 1, "y": ["good"] * 70 + ["bad"] * 30}).to_csv("a.csv", index=False)
    result = command("compare a.csv --target y --cost bad=5 --learner tree")
    assert ranking_in(result)["tree"][0] == ranking_in(result)["best constant"][0] == 0.7
    assert "No model pays" in result.stdout


def test_the_corrected_cost_is_that_on_the_true_labels(command):
    x = np.random.default_rng(1).random(4000).round(2)
    y = fastcs.add_label_noise(np.where(x > 0.7, "bad", "good"), 0.2, random_state=0)
    pd.DataFrame({"x": x, "y": y}).to_csv("a.csv", index=False)
    ranking = ranking_in(command(f"compare a.csv --target y --learner tree {QUICK}"))
    assert ranking["tree"][0] == pytest.approx(0.2, abs=0.03)
    assert ranking["tree"][-1] == pytest.approx(0, abs=0.03)
    assert ranking["best constant"][-1] == pytest.approx(0.3, abs=0.03)


def test_a_learner_that_is_too_slow_or_refuses_leaves_the_others(command, monkeypatch):
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (30, 600))).add_prefix("x")
    X.assign(y=["a", "b"] * 15).to_parquet("a.parquet")
    result = command(f"compare a.parquet --target y {QUICK}")
    assert "lm is left out" in result.stderr
    monkeypatch.setattr(comparison, "_NETWORK_BUDGET", np.inf)
    result = command(f"compare a.parquet --target y {QUICK}")
    assert "lm is not ranked: 6,0" in result.stdout
    assert set(ranking_in(result)) == {"tree", "forest", "boost", "noise_aware", "best constant"}
    assert "No learner" in command("compare a.parquet --target y --learner lm", 2).stderr


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({"a.csv": ROWS}, "--no-header --target -1 --categorical 1 --missing 3 --cost 1=4"),
        ({"a.data": ROWS, "a.names": "0, 1.\nx: continuous.\nw: continuous.\n"}, ""),
        ({"a.data": ROWS, "a.names": "0, 1.\nx: continuous.\ncase weight: continuous.\n"}, ""),
    ],
)
def test_the_study_file_of_a_comparison_runs(command, monkeypatch, files, flags):
    monkeypatch.setattr("fastcs.report.folder.write_folder", lambda *_: None)  # the slow part
    for name, text in files.items():
        Path(name).write_text(text)
    line = f"compare {next(iter(files))} {flags} --learner tree {QUICK} --out a"
    command(line)
    command("run a/study.toml --out b")
    assert_same_figures(fastcs.load_results("b"), fastcs.load_results("a"))
    if "case weight" in files.get("a.names", ""):
        with pytest.warns(UserWarning, match="does not use the row weights"):
            fastcs.Study([{"path": "a.data"}])
    Path("a/study.toml").write_text("# mine")
    assert "is yours and stays" in command(line).stderr
    assert Path("a/study.toml").read_text() == "# mine"


@pytest.mark.parametrize("line", ["audit", "compare --learner tree", "fit --out m.fastcs"])
def test_jobs_changes_no_result(command, line):
    Path("a.csv").write_text(f"x,w,y\n{ROWS}")
    one, two = (command(f"{line} a.csv --target y --jobs {n}").stdout for n in (1, 2))
    assert one == two
    assert "--jobs must be" in command(f"{line} a.csv --target y --jobs 0", 2).stderr


def test_compare_does_not_overwrite_its_input(command):
    Path("summary.csv").write_text("x,y\n1,a\n2,b\n")
    assert "would overwrite" in command("compare summary.csv --target y --out .", 2).stderr


def test_audit_gives_lines_of_the_file(command):
    rows = [
        f'L{i},"{"two" + chr(10) * (i % 2)} words",{i % 50},{"+-"[i % 50 < 25]}' for i in range(300)
    ]
    rows[110] = "L110,words,10,+"
    rows[5] = "L5,words,5,"
    lines = "\n".join(["Loans", "", "id,note,x,y", *rows]).split("\n")
    Path("a.csv").write_text("\n".join(lines))
    result = command("audit a.csv --target y --cost +=5 --keep id --top 3")
    suspects = pd.read_csv(io.StringIO(result.stdout))
    assert list(suspects) == ["line", "label", "suggested", "p_wrong", "cost_at_stake", "id"]
    assert len(suspects) == 3
    assert suspects.loc[0, ["label", "suggested", "id"]].tolist() == ["+", "-", "L110"]
    assert [lines[line - 1].split(",")[0] for line in suspects["line"]] == suspects["id"].tolist()
