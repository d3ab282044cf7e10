"""The first use of fastcs, and every later start: python -m bench.speed.startup [COMMIT]

With a commit, its first uses are timed in turn with the working tree's.
"""

import os
import subprocess
import sys
import tempfile
import time

from bench.speed.check import ROOT, checkout
from bench.speed.timing import in_turn, machine

LIBRARIES = "import numba, pandas, sklearn"
TABLE = """
import fastcs, pandas as pd
X = pd.DataFrame({"amount": [*range(59), None], "purpose": list("abc") * 20})
y = [0] * 30 + [1] * 30
"""
TREE = TABLE + "fastcs.CostTreeClassifier({1: 5}).fit(X, y).predict(X)\n"
README = (ROOT / "README.md").read_text().split("```python")[1].split("```")[0]


def python(arguments, cache, root=ROOT):
    """A function that runs it in the cache's folder, and returns when each line was printed."""
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(root)}
    command = [sys.executable, "-u", "-W", "ignore", *arguments]

    def run():
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=cache, env=environment, stdout=subprocess.PIPE) as child:
            seconds = [time.perf_counter() - start for _ in child.stdout]
        return sys.exit(f"{arguments} failed.") if child.returncode else seconds

    return run


def cold(arguments, root=ROOT):
    with tempfile.TemporaryDirectory() as cache:
        return python(arguments, cache, root)()


def main():
    print(machine())
    roots = [ROOT, *map(checkout, sys.argv[1:2])]
    readme = [cold(["-c", README], root) for root in roots]
    demo = [cold(["-m", "fastcs", "run", "--out", "demo"], root) for root in roots]
    for name, seconds in {
        "the README's example, to its first result": [own[0] for own in readme],
        "to its last": [own[-1] for own in readme],
        "fastcs run, to its table": [own[0] for own in demo],
        "to its report": [own[-1] for own in demo],
    }.items():
        beside = [f"÷ {other:.1f} s = {seconds[0] / other:.2f}" for other in seconds[1:]]
        print(f"{name}: {seconds[0]:.1f} s", *beside, flush=True)
    with tempfile.TemporaryDirectory() as cache:
        print(f"fastcs warm-up: {python(['-m', 'fastcs', 'warm-up'], cache)()[-1]:.1f} s")
        ours, floor = in_turn([python(["-c", code], cache) for code in (TREE, LIBRARIES)], rounds=5)
        print(f"later starts: {ours.seconds - floor.seconds:.2f} s more than {LIBRARIES!r}")


if __name__ == "__main__":
    main()
