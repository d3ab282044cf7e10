"""Fail if the working tree is slower than the last release: python -m bench.speed.check [COMMIT]

Two processes, one on each version of fastcs, take turns at every case, so that both meet the same
load. Small losses cannot add up unseen, since each change is measured against the same release.
"""

import argparse
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from math import isnan
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[2]
RELEASE = "0035ff7"
TOLERANCE = 1.2  # about halfway, as a ratio, between no change and a slowdown of 1.5
ROUNDS, SECOND_OPINION_ROUNDS = 5, 15
SLOW_CASES = ("first-start",)  # which take a round, and three for a second opinion
QUICK_CASES = ("tree-fit", "tree-prediction", "study", "study-all-cores", "read-csv")


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, check=True, capture_output=True).stdout


def checkout(commit):
    """That commit's fastcs beside today's benchmarks, in the folder whose kernels are cached."""
    folder = ROOT / ".benchmarks/base"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "bench", folder / "bench")
    subprocess.run(["tar", "-x", "-C", folder], input=git("archive", commit, "fastcs"), check=True)
    # These workloads call kernels by their internal names, so each commit runs its own.
    for path in git("ls-tree", "-r", "--name-only", commit, "bench").decode().splitlines():
        if (name := Path(path).name) in ("tree_workloads.py", "lm_workloads.py"):
            source = git("show", f"{commit}:{path}")
            source = source.replace(b"from bench.problems", b"from bench.speed.problems")
            (folder / "bench/speed" / name).write_bytes(source)
    return folder


def environment(root):
    return os.environ | {"PYTHONPATH": str(root)}


@contextmanager
def stopwatch(root):
    """The names of the cases, and a function that times one on the fastcs in ``root``."""
    with subprocess.Popen(
        [sys.executable, "-W", "ignore", "-m", "bench.speed.cases"],
        cwd=root,
        env=environment(root),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def answer():
            return process.stdout.readline() or sys.exit(f"The cases in {root} failed: see above.")

        def seconds(case):
            print(case, file=process.stdin, flush=True)
            return float(answer())

        yield answer().split(), seconds


def slowdown(case, ours, theirs, rounds):
    rounds = rounds // ROUNDS if case in SLOW_CASES else rounds
    return median(ours(case) / theirs(case) for _ in range(rounds))


def slower_cases(base, only=None):
    """Prints each case's time over its time in the folder ``base``."""
    with stopwatch(ROOT) as (names, ours), stopwatch(base) as (_, theirs):
        slower = []
        for case in only or names:
            ratio = slowdown(case, ours, theirs, ROUNDS)
            if ratio > TOLERANCE:
                ratio = slowdown(case, ours, theirs, SECOND_OPINION_ROUNDS)
            print(f"{case:26}", "new" if isnan(ratio) else f"{ratio:.2f}", flush=True)
            if ratio > TOLERANCE:
                slower.append(case)
    return slower


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default=RELEASE)
    parser.add_argument("--quick", action="store_true", help="A few cases, and no timing fails.")
    options = parser.parse_args()
    try:
        title = git("log", "-1", "--format=%h (%s)", options.commit).decode().strip()
    except subprocess.CalledProcessError as error:
        print(f"There is no commit to compare with: {error.stderr.decode().strip()}")
        sys.exit(0 if options.quick else 2)
    print(f"Time now ÷ time at {title}")
    slower = slower_cases(checkout(options.commit), QUICK_CASES if options.quick else None)
    print(f"Slower by more than {TOLERANCE}×: {', '.join(slower) or 'none'}")
    sys.exit(bool(slower) and not options.quick)


if __name__ == "__main__":
    main()
