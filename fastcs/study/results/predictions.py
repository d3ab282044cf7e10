"""The predictions that a study keeps in its store, read back as one table."""

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fastcs.analysis.folds import cell_keys
from fastcs.core.errors import InputError, warn
from fastcs.study.design.description import Description, prediction_type
from fastcs.study.design.grid import ALL_ROWS, AXES
from fastcs.study.results.fits import PREDICTIONS
from fastcs.study.results.store_reader import reading_store


class KeptPredictions:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @classmethod
    def temporary(cls, name: str) -> Self:
        """In a folder that lasts as long as the results do."""
        folder = tempfile.mkdtemp(prefix="fastcs-")
        kept = cls(Path(folder, name))
        weakref.finalize(kept, shutil.rmtree, folder, ignore_errors=True)
        return kept

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # a copy of the results must keep the folder too

    def read(self, folds: pd.DataFrame, description: Description) -> pd.DataFrame:
        """Those of the fits in ``folds``, in their order."""
        fits = folds[folds["error"].isna()]
        contents = self._contents(fits)
        if n_lacking := contents.count(b""):
            warn(f"{n_lacking:,} fits have no predictions in {self.path}. Run the study again.")
        keys, tables = fits[[*cell_keys(fits), "repeat", "fold"]], []
        for name in fits["dataset"].unique():
            places = np.flatnonzero(fits["dataset"] == name)
            data = description.datasets[name]
            classes, labels = data.classes, pd.Index(data.classes, data.class_type)
            kind = prediction_type(len(classes))
            kept = np.frombuffer(b"".join(contents[i] for i in places), kind)
            decisions = pd.Index([*labels, *description.definition.get("actions", [])])
            columns = {
                "row": kept["row"].astype(np.int64),
                "y_true": labels.take(kept["true"]),
                "y_pred": decisions.take(kept["decided"]),
                **{f"proba_{label}": kept["proba"][:, i] for i, label in enumerate(classes)},
            }
            sizes = [len(contents[i]) // kind.itemsize for i in places]
            tables.append(keys.take(places.repeat(sizes)).assign(**columns))
        if not tables:
            return keys.assign(row=[], y_true=[], y_pred=[])
        return pd.concat(tables, ignore_index=True)

    def _contents(self, fits: pd.DataFrame) -> list[bytes]:
        if not self.path.is_file():
            raise InputError(
                f"The predictions were in {self.path}, which is gone. Without out=, they last "
                "only as long as the results that the run returned."
            )
        cells = fits if "train_size" in fits else fits.assign(train_size=ALL_ROWS)
        contents = [b""] * len(fits)
        with reading_store(self.path) as stored:
            ids = stored.cell_ids()
            rows = cells[[*AXES, "repeat", "fold"]].itertuples(index=False, name=None)
            place_of = {(ids.get(row[:-2]), *row[-2:]): i for i, row in enumerate(rows)}
            for cell, repeat, fold, name, content in stored.extras():
                if name == PREDICTIONS and (cell, repeat, fold) in place_of:
                    contents[place_of[cell, repeat, fold]] = content
        return contents
