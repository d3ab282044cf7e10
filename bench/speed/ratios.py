"""Every speed claim beside its peer, in one run: python -m bench.speed.ratios [GROUP ...]"""

import argparse
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from bench.speed import lm_workloads as lm
from bench.speed import rivals
from bench.speed.problems import public, synthetic
from bench.speed.rivals import MissingPeer, Rival
from bench.speed.study_workload import paper_study, plain_loop, ready_arrays
from bench.speed.timing import duration, in_turn, machine
from fastcs.core.errors import InputError

_LAYOUT = "{:33} {:22} {:>9} {:>9} {:>7}  {}"
_HEADINGS = "Work", "Peer", "fastcs", "peer", "ratio", "test cost: ours, peer's"


class Peer(NamedTuple):
    name: str
    rival: Rival
    is_floor: bool = False  # then the ratio is our time over its time, and lower is better


class Ratio(NamedTuple):
    work: str
    peer: Peer
    seconds: tuple[float, float]  # ours, and the peer's
    costs: list[float]

    @property
    def speedup(self):
        return self.seconds[1] / self.seconds[0]

    def __str__(self):
        peer = self.peer
        ratio = 1 / self.speedup if peer.is_floor else self.speedup
        return _LAYOUT.format(
            self.work,
            peer.name,
            *map(duration, self.seconds),
            f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.1f}×",
            ", ".join(f"{cost:.3f}" for cost in self.costs),
        ).rstrip()


def race(work, ours, peers, rounds, per_iteration=False):
    entrants = [ours, *(peer.rival for peer in peers)]
    timings = in_turn([entrant.run for entrant in entrants], rounds)
    seconds = [timing.seconds / (timing.outcome if per_iteration else 1) for timing in timings]
    costs = [e.cost and e.cost(t.outcome) for e, t in zip(entrants, timings, strict=True)]
    for i, peer in enumerate(peers, 1):
        yield Ratio(work, peer, (seconds[0], seconds[i]), [costs[0], costs[i]] if costs[0] else [])


def tree_fits():
    problem = synthetic()
    with ExitStack() as stack:
        peers = [Peer("scikit-learn", rivals.sklearn_tree(problem))]
        for name, prepare in (
            ("empulse", rivals.empulse_tree),
            ("C5.0", lambda problem: stack.enter_context(rivals.c50_tree(problem))),
        ):
            try:
                peers.append(Peer(name, prepare(problem)))
            except MissingPeer as reason:
                print(f"skipped {name}: {reason}")
        yield from race("Tree fit, 100,000 × 20", rivals.tree(problem), peers, 4)
    peer = Peer("scikit-learn", rivals.sklearn_tree(public("adult")))
    yield from race("Tree fit, Adult from a DataFrame", rivals.tree(public("adult")), [peer], 10)


def predictions():
    problem = synthetic(n_test_rows=1_000_000)
    ours, theirs = rivals.tree(problem).run(), rivals.sklearn_tree(problem).run()
    singles = problem.X_test.astype(np.float32)
    peer = Peer("scikit-learn", Rival(lambda: theirs.predict(singles), problem.cost))
    predict = Rival(lambda: ours.predict(problem.X_test), problem.cost)
    yield from race("Tree prediction, 1,000,000 rows", predict, [peer], 10)


def forests():
    # On the largest table fewer trees keep the peer's time bearable. That is to our disadvantage,
    # since they share the cost of one sort.
    for name, load, n_trees, rounds in (
        ("100,000 × 20", synthetic, 20, 2),
        ("Adult", lambda: public("adult"), 100, 3),
        ("Sick", lambda: public("sick"), 100, 10),
    ):
        peer = Peer("scikit-learn", rivals.sklearn_forest(load(), n_trees))
        work = f"Forest of {n_trees}, {name}"
        yield from race(work, rivals.forest(load(), n_trees), [peer], rounds)


def studies():
    study, arrays = paper_study(), ready_arrays()
    one, two = (
        Rival(lambda n=n: study.run(n, progress=False), lambda done: done.folds["cost"].mean())
        for n in (1, 2)
    )
    yield from race("Zhu's study on two cores", two, [Peer("itself on one", one)], 5)
    loop = Peer("scikit-learn loop", Rival(lambda: plain_loop(arrays), float))
    yield from race("Zhu's study, 8,640 fits", one, [loop], 2)


def perceptron():
    for size, rounds in ((lm.SMALL, 60), (lm.LARGE, 4)):
        peers = [
            Peer("dsyrk + dpotrf", Rival(lm.floor(size)), is_floor=True),
            Peer("SciPy's least_squares", Rival(lm.scipy_iterations(size))),
        ]
        work = f"LM iteration, {size.n_weights} × {size.n_rows:,}"
        yield from race(work, Rival(lm.iterations(size)), peers, rounds, per_iteration=True)


GROUPS = {
    "tree": tree_fits,
    "predict": predictions,
    "forest": forests,
    "study": studies,
    "lm": perceptron,
}


def draw(ratios, path):
    shown = [
        ratio for ratio in ratios if not ratio.peer.is_floor and "itself" not in ratio.peer.name
    ]
    figure = Figure(figsize=(7.5, 0.9 + 0.3 * len(shown)), layout="constrained")
    axes = figure.subplots()
    names = [f"{ratio.work} against {ratio.peer.name}" for ratio in shown]
    bars = axes.barh(names, [ratio.speedup for ratio in shown], color="#0072B2")
    axes.bar_label(bars, fmt="{:.1f}×", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Times as fast, on one thread")
    axes.margins(x=0.15, y=0.02)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS)}; default all")
    parser.add_argument("--chart", help="a PNG file to draw")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    print(machine())
    print(_LAYOUT.format(*_HEADINGS))
    ratios = []
    for name in options.groups or GROUPS:
        try:
            for ratio in GROUPS[name]():
                print(ratio, flush=True)
                ratios.append(ratio)
        except InputError as reason:  # a public data set is not at hand
            print(f"skipped the rest of {name}: {reason}")
    if options.chart:
        draw(ratios, options.chart)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
