"""Fitted learners saved to a file, and loaded from one."""

from os import PathLike
from pathlib import Path
from typing import Any

import fastcs
from fastcs.core.errors import InputError
from fastcs.learners.stored.fields import DamageError, Record, require
from fastcs.persistence.container import Contents, read_contents, write_contents
from fastcs.persistence.stored_learners import encode, learner_record, read_learner, stored_fields
from fastcs.persistence.values import Arrays

# What json, NumPy, pandas and the standard types raise when a file gives them the wrong parts.
_MALFORMED = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RuntimeError)


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted fastcs learner to ``path``, which by custom ends in ``.fastcs``.

    The file holds the learner's parameters and what it learned, and no code. An earlier file at
    ``path`` is replaced only once the new one is complete. Any other estimator, on its own or
    inside a fastcs learner, is refused.

    Parameters
    ----------
    model : fitted fastcs learner
    path : str or path

    See Also
    --------
    load

    Examples
    --------
    >>> import tempfile
    >>> import fastcs
    >>> tree = fastcs.CostTreeClassifier().fit([[1], [2], [8], [9]], ["good", "good", "bad", "bad"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fastcs.save(tree, f"{folder}/tree.fastcs")
    """
    record = Record(written_by=f"fastcs {fastcs.__version__}", learner=learner_record(model))
    arrays: Arrays = []
    contents = Contents(encode(record, arrays), arrays)
    if not model.__sklearn_is_fitted__():
        raise InputError(f"This {type(model).__name__} is not fitted yet. Call fit, then save it.")
    try:
        _learner_in(contents)  # so that a file that would not open is never written
        write_contents(contents, Path(path))
    except DamageError as error:
        raise InputError(f"This {type(model).__name__} cannot be saved: {error}.") from None
    except OSError as error:
        raise InputError(f"The model cannot be written to {path}: {error.strerror}.") from error


def load(path: str | PathLike[str]) -> Any:
    """The learner that `save` wrote to ``path``. It predicts exactly as it did before.

    Loading runs no code from the file. A file that is cut off, altered or of a newer format is
    refused with a ValueError that says so.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    fitted fastcs learner

    Examples
    --------
    >>> import tempfile
    >>> import fastcs
    >>> tree = fastcs.CostTreeClassifier().fit([[1], [2], [8], [9]], ["good", "good", "bad", "bad"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fastcs.save(tree, f"{folder}/tree.fastcs")
    ...     loaded = fastcs.load(f"{folder}/tree.fastcs")
    >>> loaded.predict([[0], [10]]).tolist()
    ['good', 'bad']
    """
    try:
        contents = read_contents(Path(path))
    except OSError as error:
        raise InputError(f"The model {path} cannot be read: {error.strerror}.") from error
    except InputError:
        raise
    except (DamageError, *_MALFORMED) as error:
        raise _damaged(path, error) from None
    try:
        return _learner_in(contents)
    except (DamageError, OSError, *_MALFORMED) as error:
        raise _damaged(path, error) from None


def _learner_in(contents: Contents) -> Any:
    fields = stored_fields(contents.model, dict(enumerate(contents.arrays)))
    learner = read_learner(fields.record("learner"))
    require(learner.__sklearn_is_fitted__(), "the learner is not fitted")
    return learner


def _damaged(path: str | PathLike[str], error: Exception) -> InputError:
    fault = str(error) if isinstance(error, DamageError) else f"it is malformed ({error!r:.200})"
    return InputError(f"The model file {path} is damaged: {fault}. Copy or save it again.")
