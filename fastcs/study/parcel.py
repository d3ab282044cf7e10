"""An object packed once for other processes, with the user's code and without copies of arrays."""

import marshal
import mmap
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from io import BytesIO
from pathlib import Path, PurePath
from types import CodeType, ModuleType
from typing import Any, NamedTuple
from uuid import uuid4

import cloudpickle

_ALIGNMENT = 64
_LIBRARY_FOLDERS = str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), "<frozen"


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops its file's name, which errors show
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


class Parcel(NamedTuple):
    """The pickle comes first among the ``pieces``, and the arrays that it refers to follow."""

    name: str
    pieces: list[Any]  # bytes, or where a file holds them, their start and end
    path: Path | None = None

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        """The user's modules travel as they are in this process, with any setting changed since
        their import. Where they hold what cannot be pickled, the other process imports them.
        """
        with suppress(Exception), ExitStack() as stack:
            for module in _users_modules():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return cls._pickled(value)
        return cls._pickled(value)

    @classmethod
    def _pickled(cls, value: Any) -> "Parcel":
        arrays: list[pickle.PickleBuffer] = []
        _Pickler(content := BytesIO(), protocol=5, buffer_callback=arrays.append).dump(value)
        return cls(uuid4().hex, [content.getvalue(), *(array.raw() for array in arrays)])

    def in_file(self, path: Path) -> "Parcel":
        """For processes on this machine, which map the file and so share its memory."""
        spans = []
        with path.open("wb") as file:
            for piece in self.pieces:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                spans.append((file.tell(), file.tell() + file.write(piece)))
        return Parcel(self.name, spans, path)

    def in_bytes(self) -> "Parcel":
        """For processes on other machines."""
        return Parcel(self.name, [bytearray(piece) for piece in self.pieces])

    def unpack(self) -> Any:
        pieces = self.pieces
        if self.path is not None:
            with self.path.open("rb") as file:
                # Writable, since Numba would compile its kernels again for read-only arrays.
                content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
            pieces = [content[start:end] for start, end in pieces]
        return pickle.loads(pieces[0], buffers=pieces[1:])


def is_users_file(path: str) -> bool:
    """Whether code in this file belongs neither to Python, fastcs nor an installed package."""
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(PurePath(path).parts)
    return not (is_installed or path.startswith(_LIBRARY_FOLDERS))


def _users_modules() -> Iterator[ModuleType]:
    taken = cloudpickle.list_registry_pickle_by_value()
    for name, module in list(sys.modules.items()):
        if type(module) is ModuleType and name == module.__name__ and name not in taken:
            path = vars(module).get("__file__") or ""
            if path.endswith(".py") and is_users_file(path):
                yield module
