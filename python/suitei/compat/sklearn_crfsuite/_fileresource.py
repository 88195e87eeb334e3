"""Where an estimator keeps its model. Old pickles name this class."""

import contextlib
import os
import tempfile
import weakref
from pathlib import Path
from typing import Any

_PICKLED_DATA = "__FILE_RESOURCE_DATA__"


class FileResource:
    """The user's own file or, without `filename`, bytes in memory.

    Those get a temporary file only when `name` is asked for. It is removed with this object,
    unless `keep_tempfiles` is set.
    """

    _data: bytes | None = None
    _remover: "weakref.finalize[[str, int], FileResource] | None" = None

    def __init__(
        self,
        filename: str | os.PathLike[str] | None = None,
        keep_tempfiles: bool = False,
        suffix: str = "",
        prefix: str = "",
    ) -> None:
        self._name = None if filename is None else os.fspath(filename)
        self.auto = filename is None
        self.keep_tempfiles = keep_tempfiles
        self.suffix = suffix
        self.prefix = prefix

    @property
    def name(self) -> str | None:
        """The path of a file that holds the model, or None if there is no model."""
        if self._name is None and self._data is not None:
            Path(self.ensure_name()).write_bytes(self._data)
        return self._name

    @name.setter
    def name(self, path: str | None) -> None:
        self.cleanup()
        self._name, self._data = path, None

    def ensure_name(self) -> str:
        """Makes an empty temporary file, unless there is a file already."""
        if self._name is None:
            descriptor, self._name = tempfile.mkstemp(self.suffix, self.prefix)
            os.close(descriptor)
            if not self.keep_tempfiles:
                self._remover = weakref.finalize(self, _remove, self._name, os.getpid())
        return self._name

    def cleanup(self) -> None:
        """Removes the temporary file, unless it is to be kept."""
        if self._remover is not None:
            self._remover()
            self._name = self._remover = None

    def refresh(self) -> None:
        """Drops the model, and gets a file for the next."""
        self.cleanup()
        self._data = None
        self.ensure_name()

    def exists(self) -> bool:
        return self._data is not None or (self._name is not None and Path(self._name).exists())

    def read(self) -> bytes | None:
        if self._data is not None or self._name is None:
            return self._data
        return Path(self._name).read_bytes()

    def move_to_memory(self) -> None:
        """Takes over what was written to the temporary file."""
        if self.auto:
            self._data = self.read()
            self.cleanup()

    def __getstate__(self) -> dict[str, Any]:
        state = {key: getattr(self, key) for key in ("auto", "keep_tempfiles", "suffix", "prefix")}
        if not self.auto:
            return state | {"name": self._name}
        return state | {"name": None, _PICKLED_DATA: self.read()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        filename = None if state["auto"] else state["name"]
        keep = state.get("keep_tempfiles", False)
        FileResource.__init__(self, filename, keep, state["suffix"], state["prefix"])
        self._data = state.get(_PICKLED_DATA)


def _remove(path: str, owner: int) -> None:
    # A forked child must leave its parent's file alone.
    if os.getpid() == owner:
        with contextlib.suppress(OSError):
            Path(path).unlink()
