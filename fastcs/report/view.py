"""A study's results as figures, tables and sentences need them: whole, or one part at a time.

A *method* is a learner with a cleaning arm. A *setting* is a data set, noise model, noise level
and cost matrix: the methods of one setting compete.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, check_choice, listing
from fastcs.data.simulation import MINORITY, Expectation, bayes_limit
from fastcs.report.text import level, short_names
from fastcs.study.design.description import CostsDescription, Description
from fastcs.study.results.folds import CELL_KEYS, summarise
from fastcs.study.results.statistics import compare, method_name

SETTING = ["dataset", "noise", "noise_level", "costs"]
_NAME_WIDTH = 32
Item = TypeVar("Item")


class View:
    """Some rows of the summary, as ``cells``. Statistics are always those of the whole study."""

    def __init__(
        self,
        folds: pd.DataFrame,
        description: Description,
        cells: pd.DataFrame,
        whole: "View | None",
    ) -> None:
        self.folds = folds
        self.description = description
        self.n_splits = description.folds * description.repeats
        self.cells = cells
        self.whole = whole or self
        self._labels: dict[tuple[str, int], dict[str, str]] = {}

    @classmethod
    def of(cls, folds: pd.DataFrame, description: Description) -> "View":
        cells = summarise(folds, description)
        methods = map(method_name, cells["learner"], cells["cleaning"])
        cells = cells.assign(
            method=pd.Series(list(methods), dtype="str").array,
            error_rate=1 - cells["accuracy"],
            error_rate_se=cells["accuracy_se"],
        )
        return cls(folds, description, cells, None)

    def part(self, cells: pd.DataFrame) -> "View":
        return View(self.folds, self.description, cells, self.whole)

    def only(self, **wanted: Any) -> "View":
        """The cells whose keys have these values; each is one value or a list."""
        cells = self.cells
        for key, values in wanted.items():
            check_choice("A keyword that selects cells", key, [*CELL_KEYS, "method"])
            values = list(values) if pd.api.types.is_list_like(values) else [values]
            known = self.whole.values(key)
            if unknown := [value for value in values if value not in known]:
                raise InputError(f"No cell has {key} {listing(unknown)}, only {listing(known)}.")
            cells = cells[cells[key].isin(values)]
        return self.part(cells)

    def split(self, *keys: str) -> Iterator["View"]:
        for _, cells in self.cells.groupby(list(keys), sort=False):
            yield self.part(cells)

    def values(self, key: str) -> list[Any]:
        """The values of a key: numbers ascending, names in the study's order."""
        found = self.cells[key].dropna().unique().tolist()
        return sorted(found) if key in ("noise_level", "cost_ratio") else found

    def first(self, key: str) -> Any:
        return self.cells[key].array[0]

    def label(self, key: str, name: str | None = None, most: int = _NAME_WIDTH) -> str:
        """A short form of a name, by default the first cell's, that no other name shares."""
        labels = self.whole._labels
        if (key, most) not in labels:
            labels[key, most] = short_names(self.whole.values(key), most)
        return labels[key, most][self.first(key) if name is None else name]

    def costs_name(self, most: int = _NAME_WIDTH) -> str:
        ratio = self.costs.ratio
        return f"costs {self.label('costs', most=most)}" if ratio is None else f"r = {ratio:g}"

    def noise_title(self) -> list[str]:
        """The first cell's noise level as a part of a title, or no part if there is no noise."""
        return [f"{level(self.first('noise_level'))} noise"] * self.whole.is_noisy

    def best(self, key: str, most: int) -> "View":
        """The cells of the ``most`` learners or methods with the best mean rank by cost."""
        if self.cells[key].nunique() <= most:
            return self
        ranks = self.cells.groupby(SETTING)["cost"].rank(pct=True, na_option="bottom")
        kept = ranks.groupby(self.cells[key], sort=False).mean().nsmallest(most).index
        return self.part(self.cells[self.cells[key].isin(kept)])

    def spread(self, key: str, most: int) -> "View":
        """The cells of ``most`` values of a key, evenly spaced from the first to the last."""
        return self.part(self.cells[self.cells[key].isin(spread(self.values(key), most))])

    def in_practice(self) -> "View":
        """Without the oracle, which nobody has, unless the study has nothing else."""
        is_oracle = self.cells["cleaning"] == "oracle"
        return self if is_oracle.all() else self.part(self.cells[~is_oracle])

    @cached_property
    def costs(self) -> CostsDescription:
        """The cost matrix of the first cell."""
        return self.description.datasets[self.first("dataset")].costs[self.first("costs")]

    @property
    def shares(self) -> list[float]:
        """The class shares of the first cell's data set."""
        return self.description.datasets[self.first("dataset")].shares

    @cached_property
    def is_noisy(self) -> bool:
        return bool((self.cells["noise_level"] > 0).any())

    @property
    def is_simulation(self) -> bool:
        return bool(self.cells["bayes_cost"].notna().any())

    def actual_noise(self) -> pd.Series:
        """The share of training labels that were flipped, by intended level."""
        return self.cells.groupby("noise_level")["actual_noise"].mean()

    def bayes(self) -> dict[str, float]:
        """The scores of the best possible rule in the first cell, where that rule is known."""
        if self.costs.bayes_cost is None:
            return {}
        limit = _bayes_limit(tuple(map(tuple, self.costs.matrix)), self._minority())
        rates = (limit.false_alarm_rate, limit.miss_rate)
        false_alarms, misses = rates if self.costs.positive == 1 else rates[::-1]
        return {
            "cost": self.costs.bayes_cost,
            "accuracy": limit.accuracy,
            "error_rate": 1 - limit.accuracy,
            "false_alarm_rate": false_alarms,
            "miss_rate": misses,
        }

    def _minority(self) -> float:
        """Of the simulation's population. Under cross-validation ``shares`` is of one sample."""
        for entry in self.description.definition["datasets"]:
            if isinstance(entry, dict) and entry.get("name") == self.first("dataset"):
                return entry.get("minority", MINORITY)
        return MINORITY

    @cached_property
    def comparisons(self) -> pd.DataFrame | None:
        """Every pair of methods in every setting of the study, unless there are too many."""
        return self._compared("folds") if self.whole is self else self.whole.comparisons

    @cached_property
    def ranks(self) -> pd.DataFrame | None:
        """The methods' ranks across the study's data sets, if it has enough of both."""
        return self._compared("datasets") if self.whole is self else self.whole.ranks

    def _compared(self, across: str) -> pd.DataFrame | None:
        try:
            return compare(self.folds, self.description, between="method", across=across)
        except InputError:
            return None

    @cached_property
    def winners(self) -> pd.DataFrame:
        """The cheapest cell of each setting that has rivals, as ``is_tie`` and ``is_sure`` or not.

        A method that lacks fits which a rival has cannot win: its mean is of other splits.
        """
        cells = self.in_practice().cells
        settings = cells.groupby(SETTING, sort=False)
        n_rivals = settings["method"].transform("size") - 1
        has_all_fits = cells["n_fits"] == settings["n_fits"].transform("max")
        entrants = cells.assign(n_rivals=n_rivals, order=settings.ngroup())
        entrants = entrants[has_all_fits & (n_rivals > 0)].sort_values("order", kind="stable")
        least = entrants.groupby(SETTING)["cost"].transform("min")
        best = entrants[np.isclose(entrants["cost"], least, rtol=1e-12, atol=0)]
        best = best.assign(is_tie=best.duplicated(SETTING, keep=False)).drop_duplicates(SETTING)
        if self.comparisons is None:
            return best.assign(is_sure=False)
        methods = cells["method"].unique()
        pairs = self.comparisons
        pairs = pairs[pairs["method"].isin(methods) & pairs["versus"].isin(methods)]
        wins = pairs.groupby([*SETTING, "winner"]).size()
        n_beaten = wins.reindex(pd.MultiIndex.from_frame(best[[*SETTING, "method"]]))
        return best.assign(is_sure=n_beaten.to_numpy() == best["n_rivals"].to_numpy())

    @cached_property
    def least_costs(self) -> dict[tuple[Any, ...], float]:
        """The winner's cost, by setting."""
        return self.winners.set_index(SETTING)["cost"].to_dict()


@lru_cache
def _bayes_limit(matrix: tuple[tuple[float, ...], ...], minority: float) -> Expectation:
    return bayes_limit(np.array(matrix), minority)


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most ``most`` items, evenly spaced; the middle one if only one may stay."""
    if len(items) <= most:
        return list(items)
    if most == 1:
        return [items[len(items) // 2]]
    return [items[round(i * (len(items) - 1) / (most - 1))] for i in range(most)]
