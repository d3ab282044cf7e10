"""The shards of a study, joined: checked to be of one study and complete, and then copied."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastcs.core.errors import InputError, listing, warn
from fastcs.study.description import Description
from fastcs.study.fits import Batch, FitTable
from fastcs.study.grid import Grid
from fastcs.study.identity import Part, difference, part_name, parts_of
from fastcs.study.predictions import KeptPredictions
from fastcs.study.probes import probes_differ, warn_about_random_part
from fastcs.study.records import Run
from fastcs.study.store import STORE_NAME, Folder, appending, claimed_store, find_store, reading


class _Shard(NamedTuple):
    path: Path
    number: int
    n_shards: int
    description: Description
    parts: dict[str, Part]

    def __str__(self) -> str:
        return str(self.path.parent)


def merge(folders: Iterable[Folder], out: Folder | None) -> tuple[FitTable, KeptPredictions | None]:
    if isinstance(folders, str | PathLike) or not isinstance(folders, Iterable):
        raise InputError(f"Give a list of the shards' folders, not {folders!r}.")
    shards = sorted(_open_all(list(folders), out), key=lambda shard: shard.number)
    _check_complete_set(shards)
    description = replace(shards[0].description, shard=None, shards_in_turn=False)
    table, damaged = FitTable(description), []
    for shard in shards:
        with reading(shard.path) as stored:
            for batch in stored.batches_of(table.grid, shard.parts):
                table.add(_without_new_failures(batch, table))
        if stored.damage:
            damaged.append(shard)
    _check_finished(shards, table, damaged)
    if out is None and "keep_predictions" not in description.definition:
        return table, None
    parts = {
        name: Part(part.identity, probes=part.probes) for name, part in shards[0].parts.items()
    }
    kept = KeptPredictions.temporary(parts) if out is None else None
    path = _copy(shards, description, parts, kept.path.parent if kept else out)
    return table, kept or KeptPredictions(path, parts)


def _copy(shards: list[_Shard], description: Description, parts: dict[str, Part], out: Any) -> Path:
    """A folder that holds the same study already gains only what it lacks."""
    with ExitStack() as stack:
        path = stack.enter_context(claimed_store(out))
        with reading(path) as stored:
            earlier = stored.table(description, stored.parts)
        for name in parts.keys() & stored.parts.keys():
            parts[name].edition = stored.parts[name].edition
            change = _part_change(stored.parts[name], parts[name])
            if change and name in stored.with_results:
                raise InputError(
                    f"{path.parent} holds results for another version of {name}: {change}. "
                    "Use another folder."
                )
        run = Run(asdict(description), earlier.grid.blocks, parts)
        store, wanted = stack.enter_context(appending(stored, run)), earlier.wanted()
        for shard in shards:
            with reading(shard.path) as source:
                for batch in source.batches_of(earlier.grid, shard.parts):
                    batch = batch.take(np.flatnonzero(wanted[tuple(batch.fits)]))
                    if (batch := _without_new_failures(batch, earlier)).fits.size:
                        store.add(batch)
                        earlier.add(batch)
    return path


def _without_new_failures(batch: Batch, table: FitTable) -> Batch:
    """A fit that failed in one shard does not undo its success in another, which had it earlier."""
    if not batch.errors:
        return batch
    return batch.take(np.flatnonzero(batch.succeeded() | table.wanted()[tuple(batch.fits)]))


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
            warn(f"{shard} was made with other versions than {first}, which may matter: {change}.")
            has_warned = True
        yield shard
    if first is None:
        raise lacking[0]
    if lacking:
        warn(f"{str(lacking[0]).partition('. ')[0]}, so it is left out.")
    for name, part in first.parts.items():
        if any(probe["is_random"] for probe in part.probes):
            warn_about_random_part(name)


def _folder_of(folder: Folder) -> Path:
    path = Path(folder).expanduser().resolve()
    return path.parent if path.name == STORE_NAME else path


def _open(path: Path) -> _Shard:
    with reading(path) as stored:
        description = stored.description()
    used = {name for cell in Grid(description).cells for name in parts_of(cell)}
    used |= {part_name(metric=name) for name in description.metrics}
    parts = {name: part for name, part in stored.parts.items() if name in used}
    return _Shard(path, *description.shard or (1, 1), description, parts)


def _change(first: _Shard, other: _Shard) -> str:
    """In words. Data are known by their content, since each machine may have its own paths."""
    if change := difference(_outline(first.description), _outline(other.description)):
        return change
    for name, part in other.parts.items():
        if name in first.parts and (change := _part_change(first.parts[name], part)):
            return f"in {name}, {change}"
    return ""


def _part_change(first: Part, other: Part) -> str:
    if change := difference(first.identity, other.identity):
        return change
    return "the answer to a test task differs" if probes_differ(first.probes, other.probes) else ""


def _outline(study: Description) -> dict[str, str]:
    """What settles the cells, their order and what each fit keeps."""
    outline: dict[str, Any] = {"datasets": list(study.datasets)}
    for key in ("learners", "noise", "noise_levels", "cleaning", "train_sizes", "methods"):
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
        raise InputError(f"{_subject(missing, first.n_shards)} missing.")


def _check_finished(shards: list[_Shard], table: FitTable, damaged: list[_Shard]) -> None:
    if not (unfinished := table.wanted() & ~table.has_failed).any():
        return
    in_turn = [shard for shard in shards if shard.description.shards_in_turn]
    if 0 < len(in_turn) < len(shards):
        raise InputError(
            f"{listing(map(str, in_turn))} began under fastcs 0.1, which dealt the fits to the "
            "shards by another rule, so some are in none. Run those shards into new folders."
        )
    owners = table.grid.shard_numbers(len(shards), in_turn=bool(in_turn))
    numbers = np.unique(owners[unfinished]).tolist()
    shard = shards[numbers[0] - 1]
    is_in_shard = owners == shard.number
    raise InputError(
        f"{_subject(numbers, shard.n_shards)} unfinished: {shard} "
        f"{'is damaged and lacks' if shard in damaged else 'lacks'} "
        f"{unfinished[is_in_shard].sum():,} of its {is_in_shard.sum():,} fits. "
        "Running a shard again resumes it."
    )


def _title(shard: _Shard) -> str:
    return "a whole study" if shard.n_shards == 1 else f"shard {shard.number} of {shard.n_shards}"


def _subject(numbers: list[int], n_shards: int) -> str:
    words = "Shard {} of {} is" if len(numbers) == 1 else "Shards {} of {} are"
    return words.format(listing(numbers, 100), n_shards)
