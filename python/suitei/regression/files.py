"""Tables in files. The core reads delimited text; other formats are handed to it."""

import csv
import importlib
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suitei._core import regression as core
from suitei.exceptions import InputError, InvalidArgument

_PARQUET = (".parquet", ".parq", ".pq")
_SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class CsvFile:
    """A delimited file with a header, possibly gzip, and how to read it. A path alone also does."""

    path: str | os.PathLike[str]
    encoding: str = "UTF-8"
    separator: str | None = None
    """By default the header decides."""
    decimal: str | None = None
    """Either "." or ","; by default the first rows decide."""
    missing: Sequence[str] = ()
    """Spellings of a missing value besides the usual ones."""

    def _to_core(self) -> core.CsvFile:
        file = core.CsvFile()
        missing = [self.missing] if isinstance(self.missing, str) else self.missing
        for name, value in (vars(self) | {"missing": missing}).items():
            try:
                setattr(file, name, value)
            except TypeError:
                raise InvalidArgument(f"a file's {name} cannot be {value!r}") from None
        if file.path.suffix.lower() in _SHEETS:
            _export_sheet(file)
        return file


def as_file(data: object) -> CsvFile | None:
    if isinstance(data, str | os.PathLike):
        return CsvFile(data)
    return data if isinstance(data, CsvFile) else None


def is_parquet(data: object) -> bool:
    file = as_file(data)
    return file is not None and Path(file.path).suffix.lower() in _PARQUET


def read_parquet(file: CsvFile, choose: Callable[[list[str]], list[str]]) -> Any:
    """An Arrow table of the columns that `choose` picks."""
    parquet = _reader("pyarrow.parquet", "parquet")
    try:
        opened = parquet.ParquetFile(file.path)
        names, stored = opened.schema_arrow.names, opened.schema_arrow.pandas_metadata or {}
        return opened.read(choose([n for n in names if n not in stored.get("index_columns", ())]))
    except ValueError as error:
        raise InputError(f"{file.path}: {error}") from None


def _export_sheet(file: core.CsvFile) -> None:
    """Points `file` at its first sheet as text, which the core reads by its usual rules."""
    calamine = _reader("python_calamine", "excel")
    try:
        with file.path.open("rb") as source:
            sheet = calamine.CalamineWorkbook.from_filelike(source).get_sheet_by_index(0)
    except calamine.CalamineError as error:
        raise InputError(f"{file.path}: {error}") from None
    text = tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=f"-{file.path.name}.csv")  # noqa: SIM115
    for row in sheet.to_python(skip_empty_area=False):
        csv.writer(text).writerow(
            int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row
        )
    text.flush()
    vars(file)["text"] = text
    file.path, file.encoding, file.separator, file.decimal = Path(text.name), "UTF-8", ",", "."


def _reader(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{error}\nhint: pip install 'suitei[{extra}]'") from None
