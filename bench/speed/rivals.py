"""Our tree and forest and their peers, each as a fit to be timed and a way to score its outcome.

scikit-learn's tree uses entropy, leaves of two rows and class weights, and its forest the defaults;
both get ready one-hot float32, while our time includes encoding. empulse has the Gini criterion and
leaves of 25 rows, which cost least of its three criteria with leaves of 1 to 400. C5.0 runs without
subsets, and its time includes R's passing it the rows as text.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from bench.speed.problems import COSTS, RATIO
from fastcs import CostForestClassifier, CostTreeClassifier


class MissingPeer(Exception):
    pass


class Rival(NamedTuple):
    run: Callable[[], Any]
    cost: Callable[[Any], float] | None = None  # on the test rows, from what ``run`` returned


def _fitting(model, problem):
    return Rival(
        lambda: model.fit(problem.X, problem.y),
        lambda model: problem.cost(model.predict(problem.X_test)),
    )


def tree(problem):
    return _fitting(CostTreeClassifier(COSTS), problem)


def forest(problem, n_trees=100):
    return _fitting(CostForestClassifier(COSTS, n_estimators=n_trees, random_state=0), problem)


def sklearn_tree(problem):
    model = DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=2, class_weight={0: 1, 1: RATIO}, random_state=0
    )
    return _fitting(model, problem.for_peers())


def sklearn_forest(problem, n_trees=100):
    """With the cheapest decision, like ours. Unlike ours, it is spared the out-of-bag scores."""
    model, ready = RandomForestClassifier(n_trees, random_state=0), problem.for_peers()
    return _fitting(model, ready)._replace(
        cost=lambda model: ready.cost(model.predict_proba(ready.X_test)[:, 1] > 1 / (1 + RATIO))
    )


def empulse_tree(problem):
    if not find_spec("empulse"):
        raise MissingPeer("empulse is not installed")
    from empulse.models import CSTreeClassifier

    # Of its three criteria and leaves of 1 to 400 rows, these settings cost least on test rows.
    model = CSTreeClassifier(fn_cost=RATIO, fp_cost=1, criterion="gini", min_samples_leaf=25)
    return _fitting(model, problem.for_peers())


@contextmanager
def c50_tree(problem):
    """C5.0 in an R process that has the rows in memory already, and fits on request."""
    check = ["Rscript", "-e", "library(C50)"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        raise MissingPeer("Rscript with the package C50 is not on the PATH")
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows")
        labels = np.concatenate([problem.y, problem.y_test])
        np.column_stack([labels, np.vstack([problem.X, problem.X_test])]).tofile(rows)
        sizes = len(labels), problem.X.shape[1], len(problem.y), RATIO
        command = ["Rscript", Path(__file__).with_name("c50.R"), rows, *map(str, sizes)]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as session:

            def ask(request):
                print(request, file=session.stdin, flush=True)
                return session.stdout.readline().split()

            yield Rival(lambda: ask("fit"), lambda _: problem.cost(list(map(int, ask("predict")))))
