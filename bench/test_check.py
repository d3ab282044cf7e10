"""Which commit the regression check compares with, in a scratch repository."""

import pytest

from bench import check
from bench.check import default_commit, git


@pytest.fixture
def commit(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "ROOT", tmp_path)
    (tmp_path / "fastcs").mkdir()
    git("init")

    def commit(file, subject):
        (tmp_path / file).write_text(subject)
        git("add", ".")
        git("-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", subject)

    commit("fastcs/tree.py", "first")
    return commit


def compared_with():
    return git("log", "-1", "--format=%s", default_commit()).decode().strip()


def test_uncommitted_changes_meet_head(commit):
    commit("fastcs/tree.py", "second")
    (check.ROOT / "fastcs/tree.py").write_text("edited")
    assert compared_with() == "second"


def test_a_commit_to_the_docs_hides_no_change(commit):
    commit("fastcs/tree.py", "slower")
    commit("README.md", "docs")
    assert compared_with() == "first"


@pytest.mark.parametrize(("pushed", "expected"), [("HEAD~2", "first"), ("HEAD", "second")])
def test_unpushed_commits_are_compared_together(commit, pushed, expected):
    commit("fastcs/tree.py", "second")
    commit("fastcs/tree.py", "third")
    git("branch", "landed", pushed)
    git("branch", "--set-upstream-to", "landed")
    assert compared_with() == expected
