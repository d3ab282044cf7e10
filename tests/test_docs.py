"""Every example of the README and the docs runs, and every link leads somewhere.

A page's ``python`` blocks and the ``$`` lines of its ``console`` blocks run in order, in one
namespace and one empty folder, with no warning but those listed. Each line that a ``console`` block
shows must be in its command's output. ``sh`` blocks set up machines or take long, and are not run.
"""

import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import fastcs

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The warnings that a page is there to show.
SHOWN_WARNINGS = {
    "README.md": "This tree gives every training row|An estimated .* past the break-even rate",
    "label-noise.md": "An estimated .* past the break-even rate",
    "files.md": "loans.csv: The table starts on line 3",
}
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3}\b)*(?:\.\d+)?")


def name_of(page):
    return page.name


def is_alike(shown, printed):
    """Spaces are free, and a number may be off by 3% or a last digit on another processor."""
    if NUMBER.sub("#", shown).split() != NUMBER.sub("#", printed).split():
        return False
    for a, b in zip(NUMBER.findall(shown), NUMBER.findall(printed), strict=True):
        last_digit = 10 ** -len(a.partition(".")[2]) if "." in a else 0
        wanted = pytest.approx(float(a.replace(",", "")), rel=0.03, abs=1.01 * last_digit)
        if float(b.replace(",", "")) != wanted:
            return False
    return True


def test_a_changed_figure_or_word_is_noticed():
    assert is_alike("boost  1,281  72.0%", "boost 1,283 72.1%")
    assert not is_alike("boost  1,281  72.0%", "boost 1,381 72.0%")
    assert not is_alike("boost  1,281  72.0%", "tree 1,281 72.0%")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=name_of
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    if page.name in SHOWN_WARNINGS:
        warnings.filterwarnings("ignore", SHOWN_WARNINGS[page.name])
    namespace = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        for step in re.split(r"^\$ ", code.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert done.returncode == 0, f"{command}\n{done.stderr}"
            output = done.stderr + done.stdout
            assert "Warning" not in output
            for line in shown:
                is_printed = any(is_alike(line, printed) for printed in output.splitlines())
                assert is_printed or line.strip() in ("", "..."), f"{line}\n{command}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], path


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in fastcs.__all__ if f"`{name}" not in reference] == []
