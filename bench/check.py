"""Fail if the working tree is slower than a commit: python -m bench.check [COMMIT]

Two processes, one on each version, take turns at every case, so that both meet the same load.
By default they compare uncommitted changes to fastcs/, else unpushed ones, else its last change.
"""

import argparse
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parent.parent
TOLERANCE = 1.2  # about halfway, as a ratio, between no change and a slowdown of 1.5
ROUNDS = 5
SECOND_OPINION_ROUNDS = 15


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, check=True, capture_output=True).stdout


def default_commit():
    """Never one with today's fastcs/: a commit to the docs would hide the slowdown before it."""
    if git("status", "--porcelain", "fastcs"):
        return "HEAD"
    with suppress(subprocess.CalledProcessError):  # the branch may have no upstream
        fork = git("merge-base", "HEAD", "@{upstream}").decode().strip()
        if git("diff", "--name-only", fork, "--", "fastcs"):
            return fork
    return git("log", "-1", "--format=%H~", "--", "fastcs").decode().strip()


def checkout(commit):
    """Always in one folder, since compiled kernels are cached by their path."""
    folder = ROOT / ".benchmarks/base"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    archive = git("archive", commit, "fastcs", "bench")
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


@contextmanager
def stopwatch(root):
    """The names of the cases in ``root``, and a function that times one."""
    with subprocess.Popen(
        [sys.executable, "-W", "ignore", "-m", "bench.cases"],
        cwd=root,
        env=os.environ | {"PYTHONPATH": str(root)},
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
    return median(ours(case) / theirs(case) for _ in range(rounds))


def slower_cases(base):
    """Prints each case's time over its time in the folder ``base``."""
    with stopwatch(ROOT) as (names, ours), stopwatch(base) as (old_names, theirs):
        ratios = {}
        for case in names:
            if case in old_names:
                ratios[case] = slowdown(case, ours, theirs, ROUNDS)
                if ratios[case] > TOLERANCE:
                    ratios[case] = slowdown(case, ours, theirs, SECOND_OPINION_ROUNDS)
            print(f"{case:26}", f"{ratios[case]:.2f}" if case in ratios else "new", flush=True)
    return [case for case, ratio in ratios.items() if ratio > TOLERANCE]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?")
    options = parser.parse_args()
    try:
        commit = options.commit or default_commit()
        git("cat-file", "-e", f"{commit}:bench/cases.py")
    except subprocess.CalledProcessError as error:
        print(f"There is no commit with cases to compare with: {error.stderr.decode().strip()}")
        sys.exit(2)
    print(f"Time now ÷ time at {git('log', '-1', '--format=%h (%s)', commit).decode().strip()}")
    slower = slower_cases(checkout(commit))
    print(f"Slower by more than {TOLERANCE}×: {', '.join(slower) or 'none'}")
    sys.exit(bool(slower))


if __name__ == "__main__":
    main()
