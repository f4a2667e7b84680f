"""Output for spreadsheets, in which users' text must stay text and never be run as a formula."""

import datetime
import math
import os
import shutil
import tempfile
from collections.abc import Iterable
from decimal import Decimal
from typing import IO, TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.io import columns
from pu_svm._app.io.limits import CHUNK_ROWS
from pu_svm._base.messages import count_of, warn
from pu_svm.exceptions import InputError

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.format import Format
    from xlsxwriter.worksheet import Worksheet

# Excel's own limits.
_MAX_SHEET_ROWS = 1_048_576
_MAX_SHEET_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767
_MAX_EXACT_WHOLE = 10**15
_FIRST_YEAR = 1901
_COLUMN_WIDTH = 18  # In a narrower column, dates show as ####.

_FORMULA = "^('*[\\s\\pZ\x0b\x1c-\x1f\x85]*[=+\\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r])"
_HARMLESS = r"^(-|[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?)$"


def protect(texts: pa.Array) -> pa.Array:
    """`texts`, with a `'` in front of each that a spreadsheet would run as a formula."""
    risky = pc.match_substring_regex(texts, _FORMULA)
    if not pc.any(risky).as_py():
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, _HARMLESS))
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)


def unprotect(cell: str) -> str:
    """The cell as it was before `protect`."""
    is_protected = cell.startswith("'") and protect(pa.array([cell[1:]]))[0].as_py() == cell
    return cell[1:] if is_protected else cell


def _fits_as_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int | Decimal) and -_MAX_EXACT_WHOLE < value < _MAX_EXACT_WHOLE


def _fits_as_date(value: object) -> bool:
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return False
    return isinstance(value, datetime.date) and value.year >= _FIRST_YEAR


def _write_cell(
    sheet: "Worksheet", row: int, column: int, value: object, styles: dict[str, "Format"]
) -> bool:
    """Gives whether the cell's text had to be cut."""
    is_nan = value != value
    if value is None or value == "" or is_nan:
        return False
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif _fits_as_number(value):
        sheet.write_number(row, column, value)
    elif _fits_as_date(value):
        style = styles["moment" if isinstance(value, datetime.datetime) else "day"]
        sheet.write_datetime(row, column, value, style)
    else:
        text = str(value)[:_MAX_CELL_LENGTH]
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)
        return len(text) < len(str(value))
    return False


def _fill_workbook(book: "Workbook", tables: Iterable[pa.Table]) -> None:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    styles = {
        "day": book.add_format({"num_format": "yyyy-mm-dd"}),
        "moment": book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }
    row = n_cut = 0
    for table in tables:
        if row + len(table) >= _MAX_SHEET_ROWS or table.num_columns > _MAX_SHEET_COLUMNS:
            raise InputError(
                f"a sheet holds at most {_MAX_SHEET_ROWS - 1:,} rows and {_MAX_SHEET_COLUMNS:,}"
                " columns; write CSV or Parquet, or fewer rows"
            )
        if row == 0:
            sheet.set_column(0, table.num_columns - 1, width=_COLUMN_WIDTH)
            for column, name in enumerate(table.column_names):
                _write_cell(sheet, 0, column, name, styles)
        for part in table.to_batches(CHUNK_ROWS):
            for values in zip(*map(columns.to_python, part.columns), strict=True):
                row += 1
                for column, value in enumerate(values):
                    if _write_cell(sheet, row, column, value, styles):
                        n_cut += 1
    if n_cut:
        warn(
            f"cut {count_of(n_cut, 'cell')} to the {_MAX_CELL_LENGTH:,} characters that Excel holds"
        )


def write_workbook(stream: IO[bytes], tables: Iterable[pa.Table]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory(prefix="pu-svm-") as folder:
        # Rows go to disk as they come, and the zip file needs a stream that can seek.
        path = os.path.join(folder, "book.xlsx")
        try:
            with Workbook(path, {"constant_memory": True, "tmpdir": folder}) as book:
                _fill_workbook(book, tables)
        except FileCreateError as error:  # it wraps the system's own, such as for a full disk
            raise OSError(error.args[0].errno, error.args[0].strerror) from error
        with open(path, "rb") as packed:
            shutil.copyfileobj(packed, stream)
