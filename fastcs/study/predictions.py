"""The predictions that a study keeps in its store, read back as one table."""

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, warn
from fastcs.study.description import Description, prediction_type
from fastcs.study.grid import ALL_ROWS, AXES, Grid
from fastcs.study.identity import Part, part_name
from fastcs.study.store import STORE_NAME, reading


class KeptPredictions:
    """Those in the store at ``path`` that were made with these editions of the study's parts."""

    def __init__(self, path: Path, parts: dict[str, Part]) -> None:
        self.path, self.parts = path.absolute(), parts
        self._is_temporary = False

    @classmethod
    def temporary(cls, parts: dict[str, Part], content: bytes = b"") -> Self:
        """In a folder that lasts as long as the results do."""
        folder = tempfile.mkdtemp(prefix="fastcs-")
        kept = cls(Path(folder, STORE_NAME), parts)
        weakref.finalize(kept, shutil.rmtree, folder, ignore_errors=True)
        kept.path.write_bytes(content)
        kept._is_temporary = True
        return kept

    def __reduce__(self) -> tuple[Any, ...]:
        """A temporary folder ends with this process, so its content goes into the pickle."""
        if self._is_temporary:
            return self.temporary, (self.parts, self.path.read_bytes())
        return type(self), (self.path, self.parts)

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # a copy of the results must keep the folder too

    def read(self, folds: pd.DataFrame, description: Description) -> pd.DataFrame:
        """Those of the fits in ``folds``, in their order."""
        fits = folds[folds["error"].isna()]
        contents = self._contents(fits, description)
        if n_lacking := contents.count(b""):
            warn(f"{n_lacking:,} fits have no predictions in {self.path}. Run the study again.")
        keys, tables = fits.loc[:, :"fold"], []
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

    def _contents(self, fits: pd.DataFrame, description: Description) -> list[bytes]:
        gone = f"The predictions of these results are gone: {self.path}"
        if not self.path.is_file():
            raise InputError(f"{gone} no longer exists.")
        grid, contents = Grid(description), [b""] * len(fits)
        number_of = {cell: number for number, cell in enumerate(grid.cells)}
        cells = fits if "train_size" in fits else fits.assign(train_size=ALL_ROWS)
        rows = cells[[*AXES, "repeat", "fold"]].itertuples(index=False, name=None)
        place_of = {(number_of[row[:-2]], *row[-2:]): i for i, row in enumerate(rows)}
        with reading(self.path) as stored:
            study = self.parts[part_name()].edition
            if all(run.parts[part_name()].edition != study for run in stored.runs):
                raise InputError(f"{gone} now holds another study.")
            for batch in stored.batches_of(grid, self.parts):
                for fit, content in zip(batch.fits.T.tolist(), batch.predictions, strict=False):
                    if content and tuple(fit) in place_of:
                        contents[place_of[tuple(fit)]] = content
        return contents
