"""The first use of fastcs, and every later start: python -m bench.startup"""

import os
import subprocess
import sys
import tempfile

from bench.timing import in_turn, machine, timed

LIBRARIES = "import numba, pandas, sklearn"
TABLE = """
import fastcs, pandas as pd
X = pd.DataFrame({"amount": [*range(59), None], "purpose": list("abc") * 20})
y = [0] * 30 + [1] * 30
"""
TREE = TABLE + "fastcs.CostTreeClassifier({1: 5}).fit(X, y).predict(X)\n"
EVERYTHING = (
    TREE
    + """
for name in "CostTree", "CostForest", "LM", "NoiseAware":
    getattr(fastcs, name + "Classifier")().fit(X, y).predict_proba(X)
fastcs.LMClassifier.paper("LMRC").fit(X, y)
fastcs.Study({"table": (X, y)}, repeats=1).run()
"""
)


def python(program, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    command = [sys.executable, "-W", "ignore", "-c", program]
    return lambda: subprocess.run(command, env=environment, check=True)


def main():
    print(machine())
    for name, program in (("the tree", TREE), ("everything", EVERYTHING)):
        with tempfile.TemporaryDirectory() as cache:
            print(f"first use of {name}: {timed(python(program, cache)).seconds:.1f} s")
            if program == TREE:
                ours, floor = in_turn([python(TREE, cache), python(LIBRARIES, cache)], rounds=8)
                extra = ours.seconds - floor.seconds
                print(f"later starts: {extra:.2f} s more than {LIBRARIES!r}")


if __name__ == "__main__":
    main()
