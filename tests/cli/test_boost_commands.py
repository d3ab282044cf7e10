"""The booster, reasons, monotone columns and the progress bar in the commands."""

import io
import shlex
import time

import numpy as np
import pandas as pd
import pytest

import fastcs
from fastcs.data.loans import make_loans
from fastcs.learners import progress_bar
from fastcs.learners.progress import report_progress, watching
from tests.export.test_sql import on_sqlite

FIT = "fit loans.csv --target risk --cost bad=5 --out m.fastcs"
BOOST = f"{FIT} --learner boost --set n_estimators=10"


@pytest.fixture(autouse=True)
def loans(tmp_path):
    table = make_loans(300, 0)[0].drop(columns="applied")
    table.assign(reason_1="own").to_csv(tmp_path / "new.csv", index=False)
    table.to_csv(tmp_path / "loans.csv", index=False)
    return table


@pytest.mark.parametrize("fit", [BOOST, FIT, f"{FIT} --learner forest --set n_estimators=5"])
def test_reasons_come_last_and_are_the_models(command, loans, fit):
    command(fit)
    line = "predict m.fastcs new.csv --keep loan_id"
    plain = pd.read_csv(io.StringIO(command(line).stdout))
    found = pd.read_csv(io.StringIO(command(f"{line} --keep reason_1 --reasons 2").stdout))
    assert found.columns.tolist() == [*plain, "file_reason_1", "reason_1", "reason_2"]
    assert found[plain.columns].equals(plain)
    wanted = fastcs.load("m.fastcs").reasons(loans, 2)
    assert found[wanted.columns].fillna("").values.tolist() == wanted.fillna("").values.tolist()


def test_a_file_without_rows_gets_the_header_of_the_reasons(command, loans):
    command(FIT)
    loans[:0].to_csv("empty.csv", index=False)
    assert command("predict m.fastcs empty.csv --reasons 1").stdout.strip().endswith(",reason_1")


def test_a_learner_without_reasons_or_sql_is_named(command):
    command(f"{FIT} --learner lm --set max_iter=2")
    refusal = command("predict m.fastcs new.csv --reasons 2", 2)
    assert "gives no reasons" in refusal.stderr
    assert not refusal.stdout
    assert "--learner tree or boost" in command("show m.fastcs --as sql", 2).stderr


def test_show_a_booster(command, loans):
    command(f"{BOOST} --monotone Late-Payments=DOWN --monotone income=up")
    model, text = fastcs.load("m.fastcs"), command("show m.fastcs").stdout
    assert model.monotone == {"late_payments": -1, "income": 1}
    assert "A booster of 10 trees" in text
    assert "As 'income' rises, the probability of 'good' never falls." in text
    assert f"{model.feature_importances_.max():.1%}" in text
    decisions = on_sqlite(command("show m.fastcs --as sql").stdout, loans)
    assert decisions == model.predict(loans).tolist()
    found = on_sqlite(command("show m.fastcs --as sql --probability Bad").stdout, loans)
    np.testing.assert_allclose(found, model.predict_proba(loans)[:, 0])
    assert "'bad', 'good'" in command("show m.fastcs --as sql --probability no", 2).stderr
    assert "--as sql" in command("show m.fastcs --probability bad", 2).stderr
    assert "Only a tree has rules" in command("show m.fastcs --as rules", 2).stderr


@pytest.mark.parametrize("start", [FIT, "compare loans.csv --target risk"])
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--learner tree --monotone income=up", "needs --learner boost"),
        ("--learner boost --monotone income", "COLUMN=up or COLUMN=down"),
        ("--learner boost --monotone wage=up", "'wage', but the features are"),
        ("--learner boost --monotone purpose=up", "have no order"),
        ("--learner boost --monotone income=up --monotone income=down", "both up and down"),
    ],
)
def test_mistakes_in_monotone(command, start, flags, cause):
    assert cause in command(f"{start} {flags}", 2).stderr


def test_compare_recommends_a_learner_that_obeys_monotone(command):
    wrong_way = "--monotone late_payments=up --monotone amount=up --monotone income=down"
    flags = f"--learner forest --learner boost --folds 2 --repeats 1 {wrong_way}"
    lines = command(f"compare loans.csv --target risk --cost bad=2 {flags}").stdout.splitlines()
    assert lines[-2] == "To fit the best learner that obeys --monotone to all rows:"
    command(shlex.join(shlex.split(lines[-1])[1:]))
    assert fastcs.load("loans.fastcs").monotone == {"late_payments": 1, "amount": 1, "income": -1}


def test_a_study_file_takes_a_monotone_booster(command, tmp_path):
    flags = "--learner boost --folds 2 --repeats 1 --monotone income=up --out first"
    command(f"compare loans.csv --target risk {flags}")
    assert "income = 1" in (tmp_path / "first/study.toml").read_text()
    again = fastcs.Study.from_file("first/study.toml").run().folds["cost"]
    assert again.tolist() == fastcs.load_results("first").folds["cost"].tolist()


@pytest.mark.parametrize(
    ("is_terminal", "quiet_seconds", "is_shown"),
    [(True, 0, True), (False, 0, False), (True, 99, False)],
)
def test_only_a_long_fit_in_a_terminal_has_a_bar(monkeypatch, is_terminal, quiet_seconds, is_shown):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(progress_bar, "QUIET_SECONDS", quiet_seconds)
    with progress_bar.fit_progress():
        report_progress("Boosting", 3, 1_000)
        time.sleep(0.1)
    assert "Boosting: 3 of 1,000" in screen.getvalue() if is_shown else not screen.getvalue()


def test_the_rounds_of_fit_reach_the_bar(command, monkeypatch):
    heard = []
    monkeypatch.setattr(progress_bar, "fit_progress", lambda: watching(lambda *n: heard.append(n)))
    command(BOOST)
    assert heard == [("Boosting", 10, 10)]
