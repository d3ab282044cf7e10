"""Plot the runs that ``make bench`` saved: python -m bench.history [FOLDER]"""

import json
import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

_PER_ROW = 4


def read_runs(folder):
    """Commits × cases, oldest first: each time in units of its own run's calibration."""
    runs = sorted(
        (json.loads(path.read_bytes()) for path in folder.glob("*/*.json")),
        key=lambda run: run["datetime"],
    )
    times = {}
    for run in runs:  # a later run of a commit replaces an earlier one
        commit = run["commit_info"]["id"][:7] + "+" * run["commit_info"]["dirty"]
        times[commit] = {
            case["param"]: case["stats"]["min"]
            for case in run["benchmarks"]
            if case["group"] == "tracked"
        }
    table = pd.DataFrame.from_dict(times, orient="index")
    if "calibration" not in table:
        sys.exit(f"{folder} holds no saved run. Run make bench first.")
    return table.drop(columns="calibration").div(table["calibration"], axis=0)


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
    figure.supxlabel("Commit (+: with uncommitted changes)")
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else ".benchmarks")
    draw(read_runs(folder), folder / "history.png")
    print(f"Drew {folder / 'history.png'}")
