"""Before a run adds to a store: making sure that its stored fits are those it would make itself.

A part is checked by what can be read of it, and then by its probes. A part without a probe, as in
a store of an older format, is checked by making some of its stored fits again.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, listing, warn
from fastcs.study.description import Description
from fastcs.study.dispatch import Jobs
from fastcs.study.fits import NOISE_FIGURES, SCORES, Fits, FitTable
from fastcs.study.grid import AXES
from fastcs.study.identity import ROW_DIGESTS, Part, difference, digest, parts_of
from fastcs.study.plan import Plan
from fastcs.study.probes import Probe, is_same, source_digest, warn_about_random_part
from fastcs.study.store import Stored
from fastcs.study.workers import Death


class _JobList:
    """Jobs that are handed out one at a time, and whose outcomes are kept in their order."""

    def __init__(self, jobs: Sequence[Any]) -> None:
        self._jobs, self.outcomes = jobs, dict[Any, Any]()
        self.n_waiting, self.n_running, self.n_done = len(jobs), 0, 0

    def take(self, seconds: float, n_workers: int) -> Any:
        if not self.n_waiting:
            return None
        self.n_waiting, self.n_running = self.n_waiting - 1, self.n_running + 1
        return self._jobs[-1 - self.n_waiting]

    def finish(self, job: Any, outcome: Any) -> None:
        self.n_running, self.n_done = self.n_running - 1, self.n_done + 1
        self.outcomes[repr(job)] = None if isinstance(outcome, Death) else outcome


class Resumption:
    """``parts`` are the plan's, each in its stored edition unless it is new, redone or mended."""

    def __init__(
        self, plan: Plan, description: Description, redo: set[str], run: Callable[[Jobs], None]
    ) -> None:
        self._plan, self._description, self._redo, self._run = plan, description, redo, run
        self.parts = {name: Part(identity) for name, identity in plan.identities().items()}
        self._made_with = digest((description.versions, source_digest()))
        self._data = [
            digest((description.datasets[dataset.name].fingerprint, len(dataset.labels)))
            for dataset in plan.datasets
        ]

    def stored_fits(self, stored: Stored) -> FitTable:
        """Raises if a part has changed, unless it has no stored result, and so may be mended."""
        self._folder = stored.path.parent
        kept = [name for name in self.parts if name in stored.parts and name not in self._redo]
        for name in kept:
            self.parts[name] = replace(stored.parts[name], identity=self.parts[name].identity)
        table = stored.table(self._description, stored.parts | self.parts)
        used = [name for name in kept if name in stored.with_results]
        for name in used:
            if change := difference(stored.parts[name].identity, self.parts[name].identity):
                raise self._refusal([name], change)
        probed = {name: keys for name, keys in self._plan.probed_parts().items() if name in used}
        self._repeat_fits({name: probed[name] for name in self._repeat_probes(probed)}, table)
        for name in set(kept) - set(used):
            self.parts[name].probes = []
        earlier = (stored.runs[-1].description if stored.runs else None) or {}
        if change := difference(earlier.get("versions", {}), self._description.versions):
            warn(f"The stored fits were made with other versions, which may matter: {change}.")
        return table

    def add_probes(self) -> bool:
        """Each part gets a probe on the study's first data set. Returns whether any is new.

        A shard asks twice, since a merge cannot find out whether a part is random by itself.
        """
        new, highest = {}, max(self._plan.levels)
        for name, (axis, key) in self._plan.probed_parts().items():
            level = highest if axis == "noise" else 0.0
            known = [(probe["data"], probe["level"]) for probe in self.parts[name].probes]
            if (self._data[0], level) not in known and (level or axis != "noise"):
                new[name] = Probe(axis, key, 0, level)
        answers = self._outcomes(new.values())
        foreign = [p for p in new.values() if not self._plan.is_built_in(p.axis, p.name)]
        again = self._outcomes(foreign if self._description.shard else [])
        for name, probe in new.items():
            if (answer := answers[repr(probe)]) is not None:
                record = {"data": self._data[0], "level": probe.level, "answer": answer}
                is_random = not is_same(answer, again.get(repr(probe), answer) or [])
                record |= {"made_with": self._made_with, "is_random": is_random}
                self.parts[name].probes = [*self.parts[name].probes, record]
        return bool(new)

    def _repeat_probes(self, probed: dict[str, tuple[str, str]]) -> list[str]:
        """Returns the names of the parts that no probe could check."""
        checked, asked = set(), []
        for name, (axis, key) in probed.items():
            for record in (r for r in self.parts[name].probes if r["data"] in self._data):
                if record["made_with"] == self._made_with and self._plan.is_built_in(axis, key):
                    checked.add(name)
                else:
                    dataset = self._data.index(record["data"])
                    asked.append((name, record, Probe(axis, key, dataset, record["level"])))
        answers = self._outcomes(probe for *_, probe in asked)
        for name, record, probe in asked:
            if (answer := answers[repr(probe)]) is None:
                continue
            if record["is_random"] or not is_same(record["answer"], answer):
                again = self._outcomes([probe])[repr(probe)]
                if not record["is_random"] and is_same(answer, again or []):
                    raise self._refusal([name], "its answer to a small test task has changed")
                warn_about_random_part(name)
            record["made_with"] = self._made_with
            checked.add(name)
        return [name for name in probed if name not in checked]

    def _repeat_fits(self, unchecked: dict[str, tuple[str, str]], table: FitTable) -> None:
        chosen = [
            (name, [key] if axis == "metric" else [*SCORES, *NOISE_FIGURES], fit)
            for name, (axis, key) in unchecked.items()
            for fit in _sample_fits(table, axis, key)
        ]
        outcomes = self._outcomes(fit for *_, fit in chosen)
        for name, figures, fit in chosen:
            if (outcome := outcomes[repr(fit)]) is None:
                continue
            old = {figure: table.figures[figure][tuple(fit)] for figure in figures}
            if change := _change(old, outcome.batch):
                again = self._outcomes([fit])[repr(fit)]
                new = {figure: outcome.batch.figures[figure] for figure in figures}
                if again is not None and _change(new, again.batch) and not again.batch.errors:
                    warn_about_random_part(name)
                    continue
                others = parts_of(table.grid.cells[fit[0, 0]])
                suspects = dict.fromkeys([name, *(other for other in others if other in unchecked)])
                raise self._refusal(list(suspects), f"when a stored fit is made again, {change}")

    def _outcomes(self, jobs: Iterable[Any]) -> dict[str, Any]:
        """By each job's ``repr``; None where it ended its process."""
        listed = _JobList(list({repr(job): job for job in jobs}.values()))
        self._run(listed)
        return listed.outcomes

    def _refusal(self, names: list[str], change: str) -> InputError:
        keys = [key for key, named in self._plan.names_to_redo().items() if named & set(names)]
        remedy = "Use another folder."
        if keys:
            remedy = (
                f"To discard those fits, run with redo=[{listing(keys)}] (--redo). To keep them, "
                "give it a new name, or use another folder."
            )
        has_copies = any(dataset.copies is not None for dataset in self._plan.datasets)
        if has_copies and ROW_DIGESTS[1] in change:
            remedy += " If they were made without holding copies together, set group_copies=False."
        return InputError(
            f"{self._folder} holds results for another version of {' or '.join(names)}: {change}. "
            f"{remedy}"
        )


def _sample_fits(table: FitTable, axis: str, name: str) -> list[Fits]:
    """A part's stored fits at its lowest and its highest noise level, uncleaned if it has such."""
    has_figure = table.has(name if axis == "metric" else "cost")
    cells = pd.DataFrame(table.grid.cells, columns=list(AXES))[has_figure.any(axis=(1, 2))]
    if axis != "metric":
        cells = cells[(cells[axis] == name) & ((cells["noise_level"] > 0) | (axis != "noise"))]
    if (cells["cleaning"] == "none").any():
        cells = cells[cells["cleaning"] == "none"]
    numbers = cells.sort_values("noise_level", kind="stable").index
    ends = dict.fromkeys([*numbers[:1], *numbers[-1:]])
    return [np.array([cell, *np.argwhere(has_figure[cell])[0]])[:, None] for cell in ends]


def _change(old: dict[str, Any], new: Any) -> str:
    if new.errors:
        return f"it fails with {new.errors[0]}"
    for name, values in old.items():
        if not np.allclose(values, new.figures[name], rtol=1e-6, atol=0, equal_nan=True):
            return f"its {name} is {new.figures[name][0]:.6g} in place of {values[0]:.6g}"
    return ""
