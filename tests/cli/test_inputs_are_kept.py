"""No command overwrites a file that it, or the study that it reports on, has read."""

from pathlib import Path

import pytest

from fastcs.data.loans import make_loans

LOANS = make_loans(60, seed=0)[0].drop(columns="loan_id").to_csv(index=False)


def write_study(data_file):
    Path(data_file).write_text(LOANS)
    Path("a.toml").write_text(
        f'datasets = [{{ path = "{data_file}", target = "risk" }}]\nrepeats = 1'
    )


@pytest.mark.parametrize("name", ["summary.csv", "folds.csv", "comparisons.csv"])
def test_run_refuses_before_it_fits(command, name):
    write_study(name)
    assert "would overwrite the input" in command("run a.toml --out .", 2).stderr
    assert Path(name).read_text() == LOANS
    assert {path.name for path in Path().iterdir()} == {"a.toml", name}


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("line", ["run a.toml", "compare a.csv --target risk --learner tree"])
def test_a_link_in_the_folder_leads_to_the_input(command, link, line):
    write_study("a.csv")
    Path("out").mkdir()
    link(Path("out/summary.csv"), Path("a.csv").absolute())
    assert "would overwrite the input" in command(f"{line} --out out", 2).stderr
    assert Path("a.csv").read_text() == LOANS


@pytest.mark.parametrize("line", ["report out --out .", "merge out --out ."])
def test_a_stored_study_keeps_its_data_file(command, line):
    write_study("summary.csv")
    command("run a.toml --out out --no-report")
    assert "would overwrite the input" in command(line, 2).stderr
    assert Path("summary.csv").read_text() == LOANS


def test_the_guard_covers_files_that_no_early_check_lists(command):
    write_study("a.csv")
    command("fit a.csv --target risk --out m.fastcs")
    command("evaluate m.fastcs a.csv --target risk --out out")
    figure = min(Path("out").glob("*.png"))
    figure.unlink()
    figure.symlink_to(Path("a.csv").absolute())
    refused = command("evaluate m.fastcs a.csv --target risk --out out", 2)
    assert "would overwrite the input" in refused.stderr
    assert Path("a.csv").read_text() == LOANS
