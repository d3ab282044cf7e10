"""The shards of a study, joined: checked to be of one study and complete, and then copied."""

import json
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcs.analysis.results import Results
from fastcs.core.errors import InputError, listing
from fastcs.study.design.description import Description
from fastcs.study.design.identity import Part, difference
from fastcs.study.design.shards import shard_numbers
from fastcs.study.results.fits import FitArrays
from fastcs.study.results.predictions import KeptPredictions
from fastcs.study.results.store import (
    STORE_NAME,
    described,
    find_store,
    open_store,
    study_batches,
)
from fastcs.study.results.store_reader import reading_store

Folder = str | PathLike[str]


class _Shard(NamedTuple):
    path: Path
    number: int
    n_shards: int
    description: Description
    parts: list[Part]

    def __str__(self) -> str:
        return str(self.path.parent)


def merge_results(folders: Iterable[Folder], out: Folder | None = None) -> Results:
    """Join the shards of a study into the results that running it whole would give.

    Shards that are missing, unfinished, given twice or of another study are named and refused.

    Parameters
    ----------
    folders : list of folders
        The ``out`` of each ``Study.run(out=..., shard=...)``, in any order. They stay as they are.
    out : folder, optional
        Gets the whole study, which ``load_results`` opens and ``Study.run`` resumes or extends.

    Returns
    -------
    Results

    Examples
    --------
    >>> import fastcs, tempfile
    >>> study = fastcs.Study(["wdbc"], repeats=2)
    >>> with tempfile.TemporaryDirectory() as runs:
    ...     for i in (1, 2):
    ...         study.run(out=f"{runs}/{i}", shard=(i, 2))
    ...     fastcs.merge_results([f"{runs}/1", f"{runs}/2"], out=f"{runs}/all")
    <Results of shard 1 of 2: 3 of 6 fits; see .summary() and .folds>
    <Results of shard 2 of 2: 3 of 6 fits; see .summary() and .folds>
    <Results: 6 of 6 fits; see .summary() and .folds>
    """
    if isinstance(folders, str | PathLike) or not isinstance(folders, Iterable):
        raise InputError(f"Give a list of the shards' folders, not {folders!r}.")
    shards = sorted(_open_all(list(folders), out), key=lambda shard: shard.number)
    _check_complete_set(shards)
    description = replace(shards[0].description, shard=None)
    owners, fits = shard_numbers(description, shards[0].n_shards), FitArrays(description)
    damaged = [shard for shard in shards if _copy(shard, owners, fits, fits)]
    _check_finished(shards, owners[fits.unfinished()], owners, damaged)

    kept = None
    if out is not None or "keep_predictions" in description.definition:
        path = None if out is None else Path(out).expanduser() / STORE_NAME
        kept = KeptPredictions.temporary(STORE_NAME) if path is None else KeptPredictions(path)
        earlier = FitArrays(description)
        with open_store(kept.path.parent, shards[0].parts, earlier) as store:
            owners = np.where(earlier.wanted(), owners, 0)  # merging again adds nothing twice
            for shard in shards:
                _copy(shard, owners, fits, store)
    return Results(fits.to_frame(), description, kept)


def _open_all(folders: list[Folder], out: Folder | None) -> Iterator[_Shard]:
    if not folders:
        raise InputError("There are no folders to merge.")
    first, lacking, has_warned = None, [], False
    for folder in folders:
        if out is not None and Path(out).expanduser().resolve() == _folder_of(folder):
            raise InputError(f"{folder} is both a shard and the folder for the whole study.")
        try:
            path = find_store(folder)
        except InputError as error:  # as of a job that never started: say which shards that leaves
            lacking.append(error)
            continue
        shard = _open(path)
        if first is None:
            first = shard
        elif change := _change(first, shard):
            raise InputError(f"{shard} holds another study than {first}: {change}.")
        change = difference(first.description.versions, shard.description.versions)
        if change and not has_warned:
            message = (
                f"{shard} was made with other versions than {first}, which may matter: {change}."
            )
            warnings.warn(message, stacklevel=3)
            has_warned = True
        yield shard
    if first is None:
        raise lacking[0]
    if lacking:
        warnings.warn(f"{str(lacking[0]).partition('. ')[0]}, so it is left out.", stacklevel=3)


def _folder_of(folder: Folder) -> Path:
    path = Path(folder).expanduser().resolve()
    return path.parent if path.name == STORE_NAME else path


def _open(path: Path) -> _Shard:
    with reading_store(path) as stored:
        description = described(stored, path)
        identities = {name: json.loads(identity) for _, name, identity in stored.parts}
    definition, datasets = description.definition, description.datasets
    cells: list[dict[str, str]] = [{}, *({"dataset": name} for name in datasets)]
    cells += [{"dataset": name, "costs": c} for name in datasets for c in datasets[name].costs]
    cells += [{"learner": name} for name in definition["learners"]]
    cells += [{axis: name} for axis in ("noise", "cleaning") for name in definition[axis]]
    cells += [{"metric": name} for name in description.metrics]
    names = [Part(keys, {}).name for keys in cells]
    parts = [Part(k, identities[n]) for k, n in zip(cells, names, strict=True) if n in identities]
    return _Shard(path, *description.shard or (1, 1), description, parts)


def _change(first: _Shard, other: _Shard) -> str:
    """In words. Data are known by their content, since each machine may have its own paths."""
    if change := difference(_outline(first.description), _outline(other.description)):
        return change
    identities = {part.name: part.identity for part in first.parts}
    for part in other.parts:
        if change := difference(identities.get(part.name, {}), part.identity):
            return f"in {part.name}, {change}"
    return ""


def _outline(study: Description) -> dict[str, str]:
    """What settles the cells, their order and what each fit keeps."""
    outline: dict[str, Any] = {"datasets": list(study.datasets)}
    for key in ("learners", "noise", "noise_levels", "cleaning", "train_sizes"):
        outline[key] = list(study.definition.get(key, ()))
    outline |= {f"costs on {name!r}": list(data.costs) for name, data in study.datasets.items()}
    outline |= {"metrics": study.metrics, "repeats": study.repeats, "folds": study.folds}
    outline["keep_predictions"] = "keep_predictions" in study.definition
    return {key: repr(value) for key, value in outline.items()}


def _check_complete_set(shards: list[_Shard]) -> None:
    first, seen = shards[0], dict[int, _Shard]()
    for shard in shards:
        if shard.n_shards != first.n_shards:
            raise InputError(
                f"{first} is {_title(first)}, but {shard} is {_title(shard)}. Only the shards of "
                "one division can be merged."
            )
        if (twin := seen.setdefault(shard.number, shard)) is not shard:
            raise InputError(f"{twin} and {shard} are both {_title(shard)}. Give each shard once.")
    if missing := [number for number in range(1, first.n_shards + 1) if number not in seen]:
        which = "Shard {} of {} is" if len(missing) == 1 else "Shards {} of {} are"
        raise InputError(f"{which.format(listing(missing, 100), first.n_shards)} missing.")


def _title(shard: _Shard) -> str:
    return "a whole study" if shard.n_shards == 1 else f"shard {shard.number} of {shard.n_shards}"


def _copy(shard: _Shard, owners: NDArray[np.int32], fits: FitArrays, into: Any) -> bool:
    """Add the shard's own fits to a store or to arrays. Returns whether its file is damaged."""
    with reading_store(shard.path) as stored:
        for batch in study_batches(stored, fits):
            extras = [extra for extra in batch.extras if owners[extra[:3]] == shard.number]
            into.add(batch.where(owners[tuple(batch.keys)] == shard.number)._replace(extras=extras))
    return bool(stored.damage)


def _check_finished(
    shards: list[_Shard],
    owed_by: NDArray[np.int32],
    owners: NDArray[np.int32],
    damaged: list[_Shard],
) -> None:
    if not len(owed_by):
        return
    numbers = np.unique(owed_by).tolist()
    shard = shards[numbers[0] - 1]
    n_missing, n_fits = (np.count_nonzero(each == shard.number) for each in (owed_by, owners))
    which = "Shard {} of {} is" if len(numbers) == 1 else "Shards {} of {} are"
    raise InputError(
        f"{which.format(listing(numbers, 100), shard.n_shards)} unfinished: {shard} "
        f"{'is damaged and ' * (shard in damaged)}lacks {n_missing:,} of its {n_fits:,} fits. "
        "Running a shard again resumes it."
    )
