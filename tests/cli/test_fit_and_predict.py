import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastcs
from fastcs.cli.main import main
from fastcs.data.loans import make_loans
from fastcs.io.readers import compression, text

FIT = "fit loans.csv --target risk --out m.fastcs"


@pytest.fixture
def loans(command):
    frame = make_loans(400, seed=0)[0]
    frame.to_csv("loans.csv", index=False)
    return frame


def table_in(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype={"prediction": str})


def saved_costs():
    return fastcs.load("m.fastcs").cost_matrix_.tolist()


@pytest.mark.parametrize("kind", ["tree", "forest", "lm", "noise_aware"])
def test_predictions_are_the_saved_model_s(command, loans, kind):
    summary = command(f"{FIT} --cost bad=5 --learner {kind}").stderr
    assert "400 rows, 6 features" in summary
    assert "identifier: 'loan_id'" in summary
    model = fastcs.load("m.fastcs")
    answers = table_in(command("predict m.fastcs loans.csv --keep loan_id"))
    assert list(answers) == ["prediction", "p_bad", "p_good", "expected_cost", "loan_id"]
    assert answers["prediction"].tolist() == model.predict(loans).tolist()
    assert_allclose(answers[["p_bad", "p_good"]], model.predict_proba(loans))
    expected = np.where(answers["prediction"] == "good", 5 * answers["p_bad"], answers["p_good"])
    assert_allclose(answers["expected_cost"], expected)
    assert answers["loan_id"].equals(loans["loan_id"])
    assert "true bad" in command("show m.fastcs").stdout


def test_a_later_file_may_be_spelled_quite_differently(command, loans):
    loans = loans.assign(amount=loans["amount"] / 1000)
    loans.to_csv("loans.csv", index=False)
    command(f"{FIT} --learner lm")
    later = loans.assign(purpose=loans["purpose"].str.upper(), remark="x").iloc[:, ::-1]
    later = later.drop(columns="risk").rename(columns=lambda name: name.title().replace("_", " "))
    later.to_csv("later.csv", sep=";", decimal=",", date_format="%m/%d/%Y", index=False)
    later.to_excel("later.xlsx")
    later.to_parquet("later.parquet")
    clean = command("predict m.fastcs loans.csv").stdout
    for name in ("later.csv", "later.xlsx", "later.parquet"):
        assert command(f"predict m.fastcs {name}").stdout == clean


@pytest.mark.parametrize(
    ("categories", "cells"),
    [
        (["007", "7", "x"], ["007", "7"]),
        (["007", "010", "x"], ["7", "10.0"]),
        ([1, 2, 3], ["01", "2.0"]),
        ([0.5, 1.5, 2.0], ["0.50", '"1,5"']),
        ([False, True], ["FALSE", "1"]),
        (["NA", "None", "x"], ["NA", "None"]),
        (["a", "A", "x"], ["a", "A"]),
        (pd.to_datetime(["2024-01-01", "2024-02-01"]).tolist(), ["2024-01-01", "2024-02-01"]),
    ],
)
def test_cells_are_read_as_the_model_s_categories(command, categories, cells):
    X = pd.DataFrame({"x": pd.Categorical(categories * 9)})
    y = ["first", "second", "third"][: len(categories)] * 9
    model = fastcs.CostTreeClassifier().fit(X, y)
    fastcs.save(model, "m.fastcs")
    Path("new.csv").write_text("\n".join(["x", *cells]))
    result = command("predict m.fastcs new.csv")
    assert table_in(result)["prediction"].tolist() == ["first", "second"]
    assert "never saw" not in result.stderr
    assert model.predict(fastcs.read_table("new.csv", model=model).X).tolist() == y[:2]


def test_an_unseen_category_is_missing_and_reported(command, loans):
    command(FIT)
    loans.assign(purpose="boat").to_csv("unseen.csv")
    loans.assign(purpose=None).to_csv("empty.csv")
    unseen = command("predict m.fastcs unseen.csv")
    assert unseen.stdout == command("predict m.fastcs empty.csv").stdout
    assert "never saw in 400 rows, such as 'boat'" in unseen.stderr


def test_a_missing_column_is_named_and_no_rows_are_no_fault(command, loans):
    command(FIT)
    loans.drop(columns=["income", "housing"]).to_csv("new.csv")
    assert "lacks the column 'income', 'housing'" in command("predict m.fastcs new.csv", 2).stderr
    loans[:0].to_csv("new.csv")
    assert command("predict m.fastcs new.csv").stdout == "prediction,p_bad,p_good,expected_cost\n"


def test_without_a_header_columns_are_taken_in_order(command, loans):
    loans[["risk", "amount", "purpose"]].to_csv("all.csv", header=False, index=False)
    loans[["amount", "purpose"]].to_csv("new.csv", header=False, index=False)
    command("fit all.csv --no-header --target 1 --out m.fastcs --learner lm")
    with_labels = command("predict m.fastcs all.csv --no-header").stdout
    assert command("predict m.fastcs new.csv --no-header").stdout == with_labels


def test_predict_streams(command, loans, monkeypatch):
    command(FIT)
    whole = command("predict m.fastcs loans.csv --keep 1").stdout
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", 4_000)
    monkeypatch.setattr(compression, "MAX_FILE_BYTES", 1)
    assert command("predict m.fastcs loans.csv --keep 1").stdout == whole
    with Path("loans.csv").open("a") as stream:
        stream.write("L9,2024-01-01,much,1,1,car,own,bad\n")
    stopped = command("predict m.fastcs loans.csv", 2)
    assert stopped.stdout.count("\n") > 200  # these were out before the last line was read
    assert "line 402: 'much' in column 'amount' is not a number" in stopped.stderr

    Path("out.csv").write_text("earlier")
    command("predict m.fastcs loans.csv --out out.csv", 2)
    assert Path("out.csv").read_text() == "earlier"
    assert sorted(os.listdir()) == ["loans.csv", "m.fastcs", "out.csv"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("labels", "flag", "written"),
    [
        (["+", "-"], "-=5", ["+", "-"]),
        (["-1", "1"], "1.0=5", ["-1", "1"]),
        (["No", "Yes"], "yes=5", ["No", "Yes"]),
        (["<=50K", ">=50K"], "'>=50K=5'", ["<=50K", ">=50K"]),
        (["=1+1", "[b]x"], "[b]x=5", ["'=1+1", "[b]x"]),
    ],
)
def test_labels_match_and_come_out_as_text(command, labels, flag, written):
    pd.DataFrame({"x": [0, 1] * 9, "risk": labels * 9}).to_csv("loans.csv", index=False)
    assert labels[1] in command(f"{FIT} --cost {flag}").stderr
    assert saved_costs() == [[0, 1], [5, 0]]
    assert table_in(command("predict m.fastcs loans.csv"))["prediction"][:2].tolist() == written


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "true,good,bad\ngood,0,2\nbad,5.5,0\n"),
        ("c.csv", "Prices\n\n;Bad;Good\nBad;;5,5\nGood;2;\n"),
        ("c.csv", ",bad,good,ugly\nbad,0,5.5,1\ngood,2,0,1\nugly,1,1,0\n"),
        ("c.csv", "predicted,true,cost\ngood,bad,5.5\nbad,good,2\n"),
        ("c.csv", "true,predicted,cost,why\nbad,good,5.5,default\ngood,bad,2,lost trade\n"),
        ("c.csv", "true,good,bad,why\ngood,0,2,lost trade\nbad,5.5,0,default\n"),
        ("c.costs", "good, bad: 5.5\nbad, good: 2\n"),
    ],
)
def test_cost_files(command, loans, name, content):
    Path(name).write_text(content)
    command(f"{FIT} --cost-file {name}")
    assert saved_costs() == [[0, 5.5], [2, 0]]


def test_a_cost_file_with_numbers_for_labels(command, loans):
    loans.assign(risk=np.where(loans["risk"] == "bad", 2, 1)).to_csv("loans.csv", index=False)
    pd.DataFrame([[0, 1], [5, 0]], [1, 2], [1, 2]).to_excel("c.xlsx")
    command(f"{FIT} --cost-file c.xlsx")
    assert saved_costs() == [[0, 1], [5, 0]]


@pytest.mark.parametrize(("good", "bad"), [(0, 1), (False, True)])
def test_a_cost_file_s_corner_is_no_label(command, loans, good, bad):
    loans.assign(risk=np.where(loans["risk"] == "bad", bad, good)).to_csv("loans.csv", index=False)
    Path("c.csv").write_text(f"true,{good},{bad}\n{good},0,1\n{bad},5,0\n")
    command(f"{FIT} --cost-file c.csv")
    assert saved_costs() == [[0, 1], [5, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,5\n1,0\n", "true classes in its first column"),
        ("predicted,bad,good\nbad,0,1\ngood,5,0\n", "transpose"),
        (",bad,fine\nbad,0,5\nfine,1,0\n", "names 'fine'"),
        (",bad,good\nbad,0,\ngood,1,0\n", "no cost for 'bad' taken for 'good'"),
        (",bad,good\nbad,0,lots\ngood,1,0\n", "line 2: 'lots'"),
        ("true,predicted,cost\nbad,good,#REF!\n", "line 2: '#REF!' in column 'cost' is not a cost"),
        (",bad,good\nbad,9,5\ngood,1,0\n", "below that of the right answer"),
    ],
)
def test_a_wrong_cost_file_is_refused(command, loans, content, message):
    Path("c.csv").write_text(content)
    assert message in command(f"{FIT} --cost-file c.csv", 2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit loans.csv --out m.fastcs", "column of labels: 'loan_id', 'applied'"),
        (f"{FIT} --cost bad=5 --cost ugly=2", "'ugly', but the labels are 'bad', 'good'"),
        (f"{FIT} --cost 5", "LABEL=NUMBER"),
        (f"{FIT} --cost bad=nan", "finite"),
        (f"{FIT} --cost bad=2 --cost Bad=3", "twice"),
        (f"{FIT} --cost bad=2 --cost-file c.csv", "not both"),
        (f"{FIT} --cost-file c.costs", "c.costs"),
        (f"{FIT} --learner svm", "'tree', 'lm', 'forest'"),
        (f"{FIT} --set depth=3", "no parameter 'depth'"),
        (f"{FIT} --set min_cases=few", "min_cases must be a number"),
        ("fit loans.csv --target risk --out ./loans.csv", "would overwrite the input"),
        ("audit loans.csv --target risk --out loans.csv", "would overwrite the input"),
        ("predict m.fastcs loans.csv --out loans.csv", "would overwrite the input"),
        ("predict m.fastcs loans.csv --out p.xlsx", "gets CSV"),
        ("fit loans.csv --target risk --out no/m.fastcs", "no folder"),
        ("fit loans.csv --target risk --out other.csv", "names a table"),
        (f"{FIT} --learner forest --set random_state=x", "--seed"),
        ("audit loans.csv --target risk --keep nope", "--keep nope is not a column"),
        ("predict loans.csv loans.csv", "not a fastcs model"),
        ("show m.fastcs --as pdf", "'text', 'rules', 'sql'"),
        ("example", "loans.csv exists already"),
    ],
)
def test_a_mistake_is_one_line_and_loses_nothing(command, loans, line, message):
    before = Path("loans.csv").read_bytes()
    assert message in command(line, 2).stderr.splitlines()[-1]
    assert list(Path().iterdir()) == [Path("loans.csv")]
    assert Path("loans.csv").read_bytes() == before


def test_an_empty_costs_file_is_no_list_of_costs(command):
    Path("a.names").write_text("good, bad.\nx: continuous.\n")
    Path("a.data").write_text("1,good\n2,bad\n")
    Path("a.costs").write_text("")
    assert "a.costs has no costs" in command("fit a.data --out m.fastcs").stderr
    assert "has no costs" in command("fit a.data --out m.fastcs --cost-file a.costs", 2).stderr


def test_a_wide_matrix_is_shown_by_its_largest_cells(command):
    pd.DataFrame({"x": range(10), "risk": list("abcdefghij")}).to_csv("loans.csv", index=False)
    Path("c.csv").write_text("true,predicted,cost\nj,b,7\n")
    costs = command(f"{FIT} --cost-file c.csv").stderr.partition("Costs")[2].splitlines()
    assert costs[0] == ", the 6 largest of 90 errors"
    assert costs[1].split() == ["true", "j", "predicted", "b", "7"]


def test_a_label_outside_the_terminal_s_encoding_is_escaped(command, monkeypatch):
    Path("loans.csv").write_text("x,risk\n" + "1,好\n2,坏\n" * 9, encoding="utf-8")
    command(FIT)
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr("sys.stdout", terminal)
    monkeypatch.setattr("sys.argv", ["fastcs", "show", "m.fastcs"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert rb"x <= 1: \u597d" in terminal.buffer.getvalue()


def test_show(command, loans):
    command(f"{FIT} --set min_cases=20 --set subsets=True --set cost_method=none")
    tree = fastcs.load("m.fastcs")
    assert (tree.min_cases, tree.subsets, tree.cost_method) == (20, True, "none")
    assert tree.to_text().strip() in command("show m.fastcs").stdout
    assert command("show m.fastcs --as sql").stdout.strip() == tree.to_sql().strip()
    assert len(table_in(command("show m.fastcs --as rules"))) == len(tree.to_rules())
    command(f"{FIT} --learner lm")
    assert "--learner tree" in command("show m.fastcs --as sql", 2).stderr


def test_a_c5_data_set_brings_its_costs_weights_and_test_rows(command):
    Path("a.names").write_text("good, bad.\nx: continuous.\ncase weight: continuous.\n")
    Path("a.data").write_text("1, 1, good\n" * 16 + "1, 2, bad\n" * 4)
    Path("a.test").write_text("1, 1, good\n" * 3 + "1, 9, bad\n")
    Path("a.costs").write_text("good, bad: 2.5\n")
    # Only weights and costs together outweigh the good rows: 4 × 2 × 2.5 > 16.
    assert "4 test rows: 0.750" in command("fit a.names --out m.fastcs").stdout
    Path("a.cases").write_text("1, ?\n")
    assert table_in(command("predict m.fastcs a.cases"))["prediction"].tolist() == ["bad"]
    assert "overridden" in command("fit a --cost bad=1 --out m.fastcs").stderr
    assert "would overwrite" in command("fit a.data --out a.names", 2).stderr
    ranking = command("compare a.data --learner tree --folds 2").stdout
    assert ranking.splitlines()[3].split()[:2] == ["tree", "0.800"]
    assert "on test rows" in ranking


def test_a_column_that_arrives_empty_is_named_once(command):
    command("example")
    command("fit loans.csv --target risk --out m.fastcs")
    assert "no known value" not in command("predict m.fastcs outcomes.csv").stderr
    pd.read_csv("outcomes.csv").assign(income=None).to_csv("b.csv", index=False)
    for line in ("predict m.fastcs b.csv", "evaluate m.fastcs b.csv --target risk"):
        assert command(line).stderr.count("Column 'income' has no known value") == 1
