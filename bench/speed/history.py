"""The committed baseline of the tracked cases: python -m bench.speed.history [REPORT.json]

With a report of pytest-benchmark, this renews the baseline. Without, it plots the baseline's
history in git. Each figure is a case's time ÷ that of work which no commit changes.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from bench.speed.check import ROOT, git
from bench.speed.timing import machine

BASELINE = "bench/speed/baseline.json"
_PER_ROW = 4


def renew(report):
    cases = json.loads(report.read_bytes())["benchmarks"]
    times = {case["param"]: case["stats"]["min"] for case in cases if case["group"] == "tracked"}
    unit = times.pop("calibration")
    ratios = {case: float(f"{seconds / unit:.3g}") for case, seconds in times.items()}
    text = json.dumps({"machine": machine(), "ratios": ratios}, indent=2)
    (ROOT / BASELINE).write_text(f"{text}\n")


def history():
    """Commits × cases, oldest first."""
    commits = git("log", "--reverse", "--format=%h", "--", BASELINE).decode().split()
    ratios = {
        commit: json.loads(git("show", f"{commit}:{BASELINE}"))["ratios"] for commit in commits
    }
    return pd.DataFrame.from_dict(ratios, orient="index")


def draw(table, path):
    n_rows = -(-table.shape[1] // _PER_ROW)
    figure = Figure(figsize=(12, 1 + 1.8 * n_rows), layout="constrained")
    for place, (case, times) in enumerate(table.items(), 1):
        axes = figure.add_subplot(n_rows, _PER_ROW, place)
        axes.plot(range(len(times)), times, marker="o")
        axes.set(title=case, ylim=(0, 1.2 * times.max()))
        labelled = range(0, len(times), 1 + len(times) // 10)
        axes.set_xticks(labelled, times.index[labelled], rotation=45, ha="right", fontsize=7)
    figure.supylabel("Time ÷ the calibration's time")
    figure.supxlabel("Commit")
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    if sys.argv[1:]:
        renew(Path(sys.argv[1]))
    else:
        (ROOT / ".benchmarks").mkdir(exist_ok=True)
        draw(history(), ROOT / ".benchmarks/history.png")
        print("Drew .benchmarks/history.png")
