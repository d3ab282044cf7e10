import errno
import shutil
import signal
from pathlib import Path

import pyarrow as pa
import pytest

from tests.study.helpers import Probe, small_study, start_python, wait_for_rows

SHORTAGES = [
    MemoryError(),
    pa.ArrowMemoryError("malloc of size 64 failed"),
    OSError(errno.ENOMEM, "Cannot allocate memory"),
    RuntimeError("can't start new thread"),
]


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize("error", SHORTAGES, ids=repr)
@pytest.mark.parametrize("line", ["audit", "compare", "fit --out m.fastcs"])
def test_a_lack_of_memory_is_one_line_with_a_remedy(command, monkeypatch, line, error):
    monkeypatch.setattr("fastcs.cli.reading.load_table", raising(error))
    (said,) = command(f"{line} a.csv --target y", 2).stderr.splitlines()
    assert said.startswith("fastcs: Out of memory. Try --jobs 1")


def test_a_bug_is_not_taken_for_a_lack_of_memory(command, monkeypatch):
    monkeypatch.setattr("fastcs.cli.reading.load_table", raising(RuntimeError("odd")))
    with pytest.raises(RuntimeError, match="odd"):
        command("audit a.csv --target y")


def test_a_fit_that_lacks_memory_says_what_to_try():
    with pytest.warns(UserWarning, match=r"Out of memory\. Try fewer jobs"):
        small_study(learners={"p": Probe(raising(MemoryError()))}, repeats=1).run()


def test_sigterm_stops_a_study_as_ctrl_c_does(tmp_path):
    Path(tmp_path, "a.toml").write_text(
        'datasets = ["simulation"]\nrepeats = 100000\n'
        '[learners.bayes]\nkind = "sklearn"\nclass = "GaussianNB"'
    )
    line = ["-m", "fastcs", "run", tmp_path / "a.toml", "--out", tmp_path, "--jobs", 1]
    with start_python(*line) as process:
        try:
            wait_for_rows(tmp_path, 0, process)
        finally:
            process.terminate()
        assert process.communicate()[1] == "Stopped. The same command resumes it.\n"
    assert process.returncode == -signal.SIGTERM


REPORT_WITH_SIGNAL = """
import signal, sys
from fastcs.cli.main import main
from fastcs.report.tables import terminal

class Finaliser:
    def __del__(self):  # Python drops an exception that is raised here
        signal.raise_signal(signal.SIGTERM)

directly = sys.argv.pop() == "directly"
terminal.print_summary = lambda _: signal.raise_signal(signal.SIGTERM) if directly else Finaliser()
main()
"""


@pytest.mark.parametrize("where", ["directly", "in a finaliser"])
def test_sigterm_ends_a_report_before_it_writes_more(tmp_path, where):
    stored = Path(__file__).parents[1] / "released" / "0035ff7" / "study"
    study, out = shutil.copytree(stored, tmp_path / "study"), tmp_path / "out"
    with start_python("-c", REPORT_WITH_SIGNAL, "report", study, "--out", out, where) as process:
        process.communicate()
    assert process.returncode == -signal.SIGTERM
    assert not list(out.glob("*"))
