import errno
import sqlite3
import tomllib
from contextlib import closing, contextmanager
from html.parser import HTMLParser

import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from typer.testing import CliRunner

import fastcs
from fastcs.cli.main import app
from fastcs.core.errors import InputError
from fastcs.io.atomic import drafting
from fastcs.report.figures import catalogue as figures
from fastcs.report.tables.catalogue import report_tables
from fastcs.report.tables.text_table import MOST_ROWS
from fastcs.report.view import View
from tests.made_up_results import HOSTILE, made_up, only_rows, with_failures
from tests.study.helpers import batch_sizes


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.definition = [], "", ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data
        if self.tags and self.tags[-1][0] == "pre":
            self.definition += data

    def values(self, key):
        return [attributes[key] for _, attributes in self.tags if key in attributes]


def view_of(results):
    return View.of(results.folds, results.description)


@pytest.fixture(scope="module")
def hostile():
    results = made_up(
        ["../A/b", 'a"b'], HOSTILE[:4], levels=(0, 0.1), costs=HOSTILE[2:3], repeats=2
    )
    return with_failures(results, results.folds.index < 2)


@pytest.fixture(scope="module")
def folder(hostile, tmp_path_factory):
    return hostile.report(tmp_path_factory.mktemp("report") / "out").parent


def test_the_folder_has_every_file_and_no_name_leads_out_of_it(folder):
    kinds = ("cost", "accuracy", "winners", "wrong_costs")
    stems = [
        "ranks",
        "mean_cost",
        *(f"{kind}-{name}" for kind in kinds for name in ("a-b", "a-b_2")),
    ]
    assert {path.name for path in folder.parent.rglob("*")} == {
        *("out", "folds.csv", "summary.csv", "comparisons.csv", "tables.tex", "report.html"),
        *(f"{stem}.{ending}" for stem in stems for ending in ("png", "pdf")),
    }
    assert (folder / "ranks.pdf").read_bytes().startswith(b"%PDF")


def test_the_csv_files_hold_the_tables_and_no_formula(hostile, folder):
    for name, table in (("folds", hostile.folds), ("summary", hostile.summary())):
        read = pd.read_csv(folder / f"{name}.csv")
        assert list(read.columns) == list(table.columns)
        pd.testing.assert_series_equal(read["cost"], table["cost"])
        assert set(read["costs"]) == {"'=SUM(A1)[/bold]"}


def test_the_page_needs_nothing_else_and_its_links_lead_somewhere(folder):
    page = Page(folder / "report.html")
    assert len(page.values("src")) == 10
    assert all(source.startswith("data:image/png") for source in page.values("src"))
    assert set(page.values("href")) <= {f"#{name}" for name in page.values("id")}
    assert {"findings", "cost", "winners", "comparisons", "failures"} <= set(page.values("id"))


def test_names_and_errors_stay_text_on_the_page(hostile, folder):
    page = Page(folder / "report.html")
    assert "script" not in {tag for tag, _ in page.tags}
    assert HOSTILE[0] in page.text
    assert "ValueError: <b>no</b> $x_ [/red]" in page.text
    assert 'Cost: a"b' in page.values("alt")
    assert tomllib.loads(page.definition) == hostile.description.definition


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("n_run", "n_failed", "sentence"),
    [(0, 0, "0 of 144 fits"), (1, 0, "1 of 144 fits"), (144, 144, "144 fits failed")],
)
def test_a_study_with_next_to_no_results_gets_a_page(tmp_path, n_run, n_failed, sentence):
    whole = made_up()
    results = only_rows(
        with_failures(whole, whole.folds.index < n_failed), whole.folds.index < n_run
    )
    assert sentence in Page(results.report(tmp_path / "new" / "page.html")).text
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["page.html"]


def test_a_file_that_is_no_page_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"not a \.pdf file"):
        made_up().report(tmp_path / "report.pdf")


def test_tables_are_bounded_and_say_so():
    results = made_up(learners=[f"l{i}" for i in range(800)], levels=(0, 0.1), folds=2, repeats=1)
    view = view_of(results)
    view.comparisons = None  # as for a study past the limit of comparisons
    for kind in ("cost", "scores"):
        made = report_tables(view)[kind]
        assert sum(len(table.rows) for table in made) == MOST_ROWS
        assert "left out" in made[-1].note


def test_the_page_names_what_its_figures_leave_out():
    view = view_of(made_up("abc", [f"l{i}" for i in range(13)], costs=range(1, 9), repeats=1))
    assert "12 of 13 learners, the best; 6 of 8 cost" in figures.left_out(view)
    assert figures.left_out(view_of(made_up())) == ""


def test_the_command_reports_a_partial_folder_and_its_page_reproduces_the_study(tmp_path):
    study = fastcs.Study(["wdbc"], {"bayes": GaussianNB()}, repeats=2)
    results = study.run(out=tmp_path, progress=False)
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as database, database:
        database.execute("DELETE FROM batches WHERE id > 1")
    n_kept = batch_sizes(tmp_path)[1]
    assert 0 < n_kept < 6
    done = CliRunner().invoke(app, ["report", str(tmp_path)])
    assert done.exit_code == 0, done.output
    assert f"{n_kept} of 6 fits have run" in " ".join(done.output.split())
    (tmp_path / "study.toml").write_text(Page(tmp_path / "report.html").definition)
    again = fastcs.Study.from_file(tmp_path / "study.toml").run(progress=False)
    pd.testing.assert_frame_equal(again.summary(), results.summary())


def test_the_command_refuses_a_folder_without_a_study(tmp_path):
    done = CliRunner().invoke(app, ["report", str(tmp_path / "absent")])
    assert done.exit_code == 2
    assert "absent" in done.output
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize(
    "name", ["folds.csv", "tables.tex", "cost-wdbc.png", "cost-wdbc.pdf", "report.html", "own.svg"]
)
def test_a_file_that_cannot_be_written_is_named_and_the_earlier_stays(tmp_path, monkeypatch, name):
    @contextmanager
    def filling_up(path):
        with drafting(path) as draft:
            yield draft
            if path.name == name:
                raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("fastcs.io.atomic.drafting", filling_up)
    monkeypatch.setattr(figures, "FIGURES", {"cost": figures.FIGURES["cost"]})
    results = made_up(levels=(0,), costs=(2,), repeats=2)
    (tmp_path / name).write_text("earlier")
    with pytest.raises(OSError, match=f"No space.*{name}"):
        results.plot().savefig(tmp_path / name) if name == "own.svg" else results.report(tmp_path)
    assert (tmp_path / name).read_text() == "earlier"
    assert not list(tmp_path.glob(".*"))
