"""Tables in files. The core reads delimited text; other formats are handed to it."""

import csv
import datetime as dt
import importlib
import io
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from suitei._core import regression as core
from suitei.exceptions import InputError, InvalidArgument

_PARQUET = (".parquet", ".parq", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class CsvFile:
    """A delimited file with a header, or a workbook, and how to read it. A path alone also does."""

    path: str | os.PathLike[str]
    encoding: str = "UTF-8"
    separator: str | None = None
    """By default the header decides."""
    decimal: str | None = None
    """Either "." or ","; by default the first rows decide, and in a workbook it is "." for text."""
    missing: Sequence[str] = ()
    """Spellings of a missing value besides the usual ones."""
    sheet: str | None = None
    """The name of a workbook's sheet; by default the first that is visible."""

    def _to_core(self) -> core.CsvFile:
        file = core.CsvFile()
        missing = [self.missing] if isinstance(self.missing, str) else self.missing
        for name in ("path", "encoding", "separator", "decimal", "missing"):
            value = missing if name == "missing" else getattr(self, name)
            try:
                setattr(file, name, value)
            except TypeError:
                raise InvalidArgument(f"a file's {name} cannot be {value!r}") from None
        if file.path.suffix.lower() in _WORKBOOKS:
            file.separator, file.decimal = ",", self.decimal or "."
            file.contents = _sheet_as_csv(file.path, self.sheet, file.decimal)
        elif self.sheet is not None:
            raise InvalidArgument(f"{file.path} is not a workbook, so it has no sheets")
        return file


def as_file(data: object) -> CsvFile | None:
    if isinstance(data, str | os.PathLike):
        return CsvFile(data)
    return data if isinstance(data, CsvFile) else None


def paths_among(*inputs: object) -> list[str]:
    return [str(Path(file.path).absolute()) for file in map(as_file, inputs) if file]


def is_parquet(data: object) -> bool:
    """Whether it names a Parquet file, or a folder with some at any depth."""
    if (file := as_file(data)) is None:
        return False
    path = Path(file.path)
    return any(each.suffix.lower() in _PARQUET for each in chain([path], path.rglob("*")))


def read_parquet(
    file: CsvFile, named: Collection[str], choose: Callable[[list[str]], list[str]]
) -> Any:
    """An Arrow table of the columns that `choose` picks.

    What pandas saved as its index is a column only if it is among `named`, so `y ~ .` omits it.
    """
    arrow = _reader("pyarrow.dataset", "parquet")
    # Subfolders such as year=2024 give a column of that name.
    partitioning = "hive" if Path(file.path).is_dir() else None
    try:
        dataset = arrow.dataset(file.path, format="parquet", partitioning=partitioning)
        index = (dataset.schema.pandas_metadata or {}).get("index_columns", ())
        names = [name for name in dataset.schema.names if name in named or name not in index]
        return dataset.to_table(choose(names))
    except ValueError as error:
        raise InputError(f"{file.path}: {error}") from None


def as_csv(path: Path, decimal: str) -> str | bytes:
    """Parquet or a workbook, for the command line."""
    if path.suffix.lower() in _WORKBOOKS:
        return _sheet_as_csv(path, None, decimal)
    if decimal != ".":
        raise InvalidArgument("Parquet has no decimal mark")
    table = read_parquet(CsvFile(path), (), list)
    text = io.BytesIO()
    try:
        _reader("pyarrow.csv", "parquet").write_csv(table, text)
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"{path}: {error}") from None
    return text.getvalue()


def _sheet_as_csv(path: Path, name: str | None, decimal: str) -> str:
    """A line for each row, so that the core reads it by its usual rules and errors give the row."""
    calamine = _reader("python_calamine", "excel")
    try:
        with path.open("rb") as source:
            book = calamine.CalamineWorkbook.from_filelike(source)
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        visible = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        name = visible[0] if name is None and visible else name
        if name not in (names := [sheet.name for sheet in sheets]):
            wanted = "visible sheet" if name is None else f"sheet {name!r}"
            raise InputError(f"{path}: there is no {wanted}\nhint: its sheets are {names}")
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise InputError(f"{path}: {error}") from None
    text = io.StringIO()
    csv.writer(text).writerows([_cell_text(cell, decimal) for cell in row] for row in rows)
    return text.getvalue()


def _cell_text(cell: object, decimal: str) -> str:
    """A duration counts seconds. So does a time with no date, as a sheet stores the two alike."""
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(dt.date.min, cell) - dt.datetime.min
    if isinstance(cell, dt.timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", decimal)
    return str(cell)


def _reader(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{error}\nhint: pip install 'suitei[{extra}]'") from None
