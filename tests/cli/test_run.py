import signal
import subprocess

import pandas as pd
import pytest
from typer.testing import CliRunner

from fastcs import load_results
from fastcs.cli.main import app
from tests.study.helpers import start_python, wait_for_rows

SMALL = 'datasets = ["simulation"]\nrepeats = 2\n'


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, ["run", *arguments], catch_exceptions=False)


def test_without_a_file_the_study_on_wdbc_ends_in_a_table_and_figures(tmp_path):
    outcome = run()
    assert outcome.exit_code == 0
    assert "62.7" in outcome.stdout
    assert "runs/wdbc" in outcome.stderr
    folder = tmp_path / "runs/wdbc"
    assert len(pd.read_csv(folder / "summary.csv")) == 2 * 2 * 6 * 3 * 2
    assert (folder / "report.html").exists()
    assert list(folder.rglob("*.png"))


def test_out_keeps_the_fits_and_a_warning_is_one_plain_line(tmp_path):
    learner = '[learners.l]\nkind = "sklearn"\nclass = "LogisticRegression"\nmax_iter = 1'
    (tmp_path / "s.toml").write_text(SMALL + learner)
    outcome = run("s.toml", "--out", "a", "--jobs", "2")
    assert outcome.exit_code == 0
    assert len(pd.read_csv("a/folds.csv")) == len(load_results("a").folds) == 6
    warning, _ = outcome.stderr.splitlines()
    assert warning.startswith("warning: The study's fits gave a ConvergenceWarning 6 times")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.toml"], "absent.toml: No such file"),
        (["."], "Is a directory"),
        (["wrong.toml"], "unknown key 'fold'"),
        (["s.toml", "--out", "s.toml"], "--out s.toml is a file"),
        (["s.toml", "--jobs", "0"], "not 0"),
        (["s.toml", "--shard", "3"], "like 3/10"),
        (["s.toml", "--shard", "1/2"], "needs --out"),
        (["s.toml", "--shard", "0/2", "--out", "a"], "from 1 to 2"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(tmp_path, arguments, message):
    (tmp_path / "s.toml").write_text(SMALL)
    (tmp_path / "wrong.toml").write_text(SMALL + "fold = 3")
    outcome = run(*arguments)
    assert outcome.exit_code == 2
    assert message in outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1


def test_a_study_whose_every_fit_fails_is_no_success(tmp_path):
    (tmp_path / "s.toml").write_text(
        SMALL + '[learners.l]\nkind = "sklearn"\nclass = "MultinomialNB"'
    )
    outcome = run("s.toml")
    assert outcome.exit_code == 2
    assert "Every fit failed. The first: ValueError: Negative values" in outcome.stderr


def test_ctrl_c_is_quiet_and_says_how_to_go_on(tmp_path):
    (tmp_path / "s.toml").write_text('datasets = ["wdbc"]\nnoise_levels = 0.3\nrepeats = 100_000')
    with start_python(
        *("-m", "fastcs", "run", "s.toml", "--out", "a"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_for_rows("a", 0, process)
            process.send_signal(signal.SIGINT)
            _, said = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, said.strip()) == (130, "Stopped. The same command resumes it.")


def test_a_closed_pipe_is_quiet():
    script = "from fastcs.cli.main import *; app.command('say')(lambda: print(input())); main()"
    with start_python("-c", script, "say", stdin=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.write("hello")
        process.stdin.close()
        assert process.stderr.read() == ""


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"]])
def test_help_imports_no_heavy_library(arguments):
    shown, imports = start_python("-X", "importtime", "-m", "fastcs", *arguments).communicate()
    assert "Usage: fastcs" in shown
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "pandas", "sklearn", "matplotlib"}


def test_shards_without_reports_merge_into_the_whole_study(tmp_path):
    def merge(*arguments):
        return CliRunner().invoke(app, ["merge", *arguments, "--out", "all"])

    (tmp_path / "s.toml").write_text('datasets = ["simulation"]\nrepeats = 1')
    for number in "1234":  # the last is empty
        outcome = run("s.toml", "--shard", f"{number}/4", "--out", number, "--no-report")
        assert outcome.exit_code == 0
        assert f"shard {number} of 4" in outcome.stdout
    assert {path.suffix for path in (tmp_path / "1").iterdir()} == {".csv", ".sqlite", ".lock"}
    outcome = merge("1", "2", "4")
    assert (outcome.exit_code, outcome.stderr) == (2, "fastcs: Shard 3 of 4 is missing.\n")
    assert merge(*"1234").exit_code == 0
    assert (tmp_path / "all/report.html").exists()
    run("s.toml", "--no-report")
    assert (tmp_path / "all/summary.csv").read_text() == (
        tmp_path / "runs/s/summary.csv"
    ).read_text()
