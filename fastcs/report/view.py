"""A study's results as figures, tables and sentences need them: whole, or one part at a time.

A *method* is a learner with a cleaning arm. A *setting* is a data set, noise model, noise level,
cost matrix and training size: the methods of one setting compete.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fastcs.analysis.folds import cell_keys, summarise
from fastcs.analysis.methods import COST, Metric, method_names, without_oracle
from fastcs.analysis.ranks import RankTests
from fastcs.analysis.selection import NUMERIC_KEYS, matching
from fastcs.analysis.statistics import compare
from fastcs.core.errors import InputError
from fastcs.data.simulation import MINORITY, Expectation, bayes_limit
from fastcs.report.text import level, short_names
from fastcs.study.description import CostsDescription, Description
from fastcs.study.fits import TIMES

_SETTING = ["dataset", "noise", "noise_level", "costs"]
_NAME_WIDTH = 32
Item = TypeVar("Item")


class View:
    """Some rows of the summary, as ``cells``. Paired tests are those of the whole study."""

    def __init__(
        self,
        folds: pd.DataFrame,
        description: Description,
        cells: pd.DataFrame,
        whole: "View | None",
        metric: Metric,
    ) -> None:
        self.folds = folds
        self.description = description
        self.n_splits = description.folds * description.repeats
        self.cells = cells
        self.whole = whole or self
        self.metric = metric  # by which methods win and are ranked
        self.size_keys = ["train_size"] if "train_size" in folds else []
        self.setting = _SETTING + self.size_keys
        self._labels: dict[tuple[str, int], dict[str, str]] = {}

    @classmethod
    def of(cls, folds: pd.DataFrame, description: Description, metric: Metric = COST) -> "View":
        cells = summarise(folds, description)
        cells["method"] = method_names(cells)
        if metric.name in TIMES:  # a summary has none, so that it is the same in every run
            fits = folds.groupby(cell_keys(folds), sort=False, dropna=False)
            cells[metric.name] = fits[metric.name].mean().to_numpy()
        if "error_rate" not in description.metrics:
            cells = cells.assign(
                error_rate=1 - cells["accuracy"], error_rate_se=cells["accuracy_se"]
            )
        return cls(folds, description, cells, None, metric)

    def part(self, cells: pd.DataFrame) -> "View":
        return View(self.folds, self.description, cells, self.whole, self.metric)

    def only(self, **wanted: Any) -> "View":
        """The cells whose keys have these values; each is one value or a list."""
        return self.part(self.cells[matching(self.cells, wanted)])

    def split(self, *keys: str) -> Iterator["View"]:
        for _, cells in self.cells.groupby(list(keys), sort=False):
            yield self.part(cells)

    def rows(self) -> list[Any]:
        """The cells as ``itertuples`` gives them, which takes milliseconds for the fewest rows."""
        names = self.cells.columns.tolist()
        rows = self.cells.to_numpy(object).tolist()
        return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in rows]

    def values(self, key: str) -> list[Any]:
        """The values of a key: numbers ascending, names in the study's order."""
        found = self.cells[key].dropna().unique().tolist()
        return sorted(found) if key in NUMERIC_KEYS else found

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

    def noise_name(self) -> str:
        name = self.first("noise")
        return name.upper() if name in ("trc", "prc") else self.label("noise", most=24)

    def size_title(self) -> list[str]:
        """The first cell's training size as a part of a title, if the study has such sizes."""
        if not self.size_keys:
            return []
        size = self.first("train_size")
        return [
            f"{level(size)} of the training rows" if size <= 1 else f"{size:,.0f} training rows"
        ]

    def largest(self) -> "View":
        """Each data set's cells with the most training rows."""
        if not self.size_keys:
            return self
        rows = self.training_rows()
        most = rows.groupby(self.cells["dataset"]).transform("idxmax")
        sizes = self.cells["train_size"]
        return self.part(self.cells[sizes.to_numpy() == sizes.loc[most].to_numpy()])

    def training_rows(self) -> pd.Series:
        """Of each cell, whose ``train_size`` is a share or a number."""
        datasets, sizes = self.description.datasets, self.cells["train_size"]
        n_train = self.cells["dataset"].map({name: d.n_train for name, d in datasets.items()})
        return sizes.mask(sizes <= 1, sizes * n_train).clip(upper=n_train)

    def distinct(self) -> "View":
        """Without the settings that repeat another, as level 0 of a second noise model does."""
        cells = self.cells
        keys = [key for key in (*self.setting, "method", "cost") if key != "noise"]
        is_repeat = cells.duplicated(keys) & (cells["noise_level"] == 0)
        return self.part(
            cells[~is_repeat.groupby([cells[k] for k in self.setting]).transform("all")]
        )

    def best(self, key: str, most: int) -> "View":
        """The cells of the ``most`` learners or methods with the best mean rank."""
        if self.cells[key].nunique() <= most:
            return self
        scores = self.cells.groupby(self.setting)[self.metric.name]
        ranks = scores.rank(ascending=self.metric.sign > 0, pct=True, na_option="bottom")
        kept = ranks.groupby(self.cells[key], sort=False).mean().nsmallest(most).index
        return self.part(self.cells[self.cells[key].isin(kept)])

    def spread(self, key: str, most: int) -> "View":
        """The cells of ``most`` values of a key, evenly spaced from the first to the last."""
        return self.part(self.cells[self.cells[key].isin(spread(self.values(key), most))])

    def in_practice(self) -> "View":
        """Without the oracle, which nobody has, unless the study has nothing else."""
        return self.part(without_oracle(self.cells, self.description))

    @cached_property
    def fits(self) -> pd.DataFrame:
        """The rows of ``folds`` that belong to these cells."""
        is_shown = self.whole.cells.index.isin(self.cells.index)
        return self.folds if is_shown.all() else self.folds[is_shown[self.whole._cell_of_fit]]

    @cached_property
    def _cell_of_fit(self) -> np.ndarray:
        return (
            self.folds.groupby(cell_keys(self.folds), sort=False, dropna=False).ngroup().to_numpy()
        )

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
        if self.whole is not self:
            return self.whole.comparisons
        try:
            return compare(self.folds, self.description, between="method", metric=self.metric)
        except InputError:
            return None

    @cached_property
    def ranks(self) -> RankTests | None:
        """These methods' ranks across these data sets, if there are enough of both."""
        return self.ranks_against(None)

    def ranks_against(self, baseline: str | None) -> RankTests | None:
        try:
            ranks = RankTests(self.fits, self.description, self.metric, baseline=baseline)
            ranks.pairs  # noqa: B018 (it refuses too many)
        except InputError:
            return None
        return ranks

    @cached_property
    def winners(self) -> pd.DataFrame:
        """The best cell of each setting that has rivals, as ``is_tie`` and ``is_sure`` or not.

        A method that lacks fits which a rival has cannot win: its mean is of other splits.
        """
        cells = self.in_practice().cells
        settings = cells.groupby(self.setting, sort=False)
        n_rivals = settings["method"].transform("size") - 1
        has_all_fits = cells["n_fits"] == settings["n_fits"].transform("max")
        entrants = cells.assign(n_rivals=n_rivals, order=settings.ngroup())
        entrants = entrants[has_all_fits & (n_rivals > 0)].sort_values("order", kind="stable")
        losses = self.metric.sign * entrants[self.metric.name]
        least = losses.groupby(entrants["order"]).transform("min")
        best = entrants[np.isclose(losses, least, rtol=1e-12, atol=0)]
        best = best.assign(is_tie=best.duplicated(self.setting, keep=False)).drop_duplicates(
            self.setting
        )
        if self.comparisons is None:
            return best.assign(is_sure=False)
        methods = cells["method"].unique()
        pairs = self.comparisons
        pairs = pairs[pairs["method"].isin(methods) & pairs["versus"].isin(methods)]
        wins = pairs.groupby([*self.setting, "winner"]).size()
        n_beaten = wins.reindex(pd.MultiIndex.from_frame(best[[*self.setting, "method"]]))
        return best.assign(is_sure=n_beaten.to_numpy() == best["n_rivals"].to_numpy())

    @cached_property
    def least_costs(self) -> dict[tuple[Any, ...], float]:
        """The winner's cost, by setting."""
        return self.winners.set_index(self.setting)["cost"].to_dict()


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
