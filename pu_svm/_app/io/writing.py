"""Writing tables of results, in the format that the extension names.

In a spreadsheet, users' text must stay text and never be run as a formula.
"""

import datetime
import json
import math
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.io import columns
from pu_svm._app.io.limits import CHUNK_ROWS
from pu_svm._app.io.names import NameIndex
from pu_svm._app.io.references import OWN_FIELDS, column_for, columns_of_fields, one_line, to_ris
from pu_svm._base.atomic import StrPath, write_bytes
from pu_svm._base.messages import count_of, printable, quote, warn
from pu_svm.exceptions import InputError

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.format import Format
    from xlsxwriter.worksheet import Worksheet

# The columns that a format is made from, out of those at hand. It raises InputError if too few are.
Needs = Callable[[list[str]], list[str]]

_ROW_GROUP_ROWS = 250_000
_NOT_WRITTEN = (
    ".xls", ".xlsm", ".ods", ".json", ".xml", ".html", ".pdf", ".docx", ".nbib", ".bib", ".feather",
    ".arrow", ".npz", ".npy", ".libsvm", ".pkl", ".sqlite", ".db", ".zip", ".bz2", ".xz", ".zst",
)  # fmt: skip
_FASTA_LINE_LENGTH = 60
_FASTA_ID_COLUMNS = ("id", "accession", "entry")  # The last is the name in UniProt's tables.
# JSON allows these in a string, but some readers end a line at them.
_OTHER_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}

# Excel's own limits.
_MAX_SHEET_ROWS = 1_048_576
_MAX_SHEET_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767
_MAX_EXACT_WHOLE = 10**15
_FIRST_YEAR = 1901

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
    if value is None or value == "" or value != value:  # Only NaN differs from itself.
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
            sheet.set_column(0, table.num_columns - 1, width=18)  # Narrower dates show as ####.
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


def _write_workbook(stream: IO[bytes], tables: Iterable[pa.Table]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory(prefix="pu-svm-") as folder:
        # Rows go to disk as they come, and the zip file needs a stream that can seek.
        path = os.path.join(folder, "book.xlsx")
        try:
            with Workbook(path, {"constant_memory": True, "tmpdir": folder}) as book:
                _fill_workbook(book, tables)
        except FileCreateError as error:  # It wraps the system's error, as for a full disk.
            raise OSError(error.args[0].errno, error.args[0].strerror) from error
        with open(path, "rb") as packed:
            shutil.copyfileobj(packed, stream)


def _csv_cells(column: pa.Array, delimiter: str, on_screen: bool) -> pa.Array:
    if pa.types.is_dictionary(column.type) and len(column.dictionary) <= len(column):
        return _csv_cells(column.dictionary, delimiter, on_screen).take(column.indices)
    if pa.types.is_floating(column.type):
        # A float is slow to spell, and a ranked list has runs of equal scores.
        runs = pc.run_end_encode(column)
        lengths = np.diff(runs.run_ends, prepend=0)
        return columns.to_text(runs.values).take(np.arange(len(lengths)).repeat(lengths))
    if columns.is_number(column.type):
        return columns.to_text(column)
    texts = column.cast("string") if columns.is_text(column.type) else columns.to_text(column)
    if pc.all(pc.ascii_is_alnum(texts)).as_py():  # Most ids are so, and this is quickly seen.
        return texts.fill_null("")
    texts = protect(texts.fill_null(""))
    if on_screen:
        texts = pa.array(map(printable, texts.to_pylist()), pa.string())
    special = pc.match_substring_regex(texts, f'[{delimiter}"\r\n]')
    if not pc.any(special).as_py():
        return texts
    # A lone CR would end the row for some readers.
    escaped = pc.replace_substring(pc.replace_substring(texts, '"', '""'), "\r", "\n")
    return pc.if_else(special, pc.binary_join_element_wise('"', escaped, '"', ""), texts)


def _csv_blocks(tables: Iterable[pa.Table], delimiter: str, on_screen: bool) -> Iterator[bytes]:
    """Arrow's own writer would put quotes around every text, which tools such as cut keep."""
    for number, table in enumerate(tables):
        if number == 0:
            names = _csv_cells(pa.array(table.column_names), delimiter, on_screen)
            yield (delimiter.join(names.to_pylist()) + "\n").encode()
        for part in filter(len, table.to_batches(CHUNK_ROWS)):
            texts = [_csv_cells(column, delimiter, on_screen) for column in part.columns]
            lines = pc.binary_join_element_wise(*texts, delimiter, null_handling="replace")
            text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
            yield bytes(text[0].as_buffer()) + b"\n"


def _write_csv(stream: IO[bytes], tables: Iterable[pa.Table], delimiter: str = ",") -> None:
    for block in _csv_blocks(tables, delimiter, stream.isatty()):
        stream.write(block)


def _conformed(column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    if column.type != field.type and columns.is_text(field.type):
        texts = columns.to_text(column.combine_chunks())
        column = pc.if_else(column.is_valid(), texts, None)
    try:
        return column.cast(field.type)
    except pa.ArrowException as error:
        raise InputError(
            f"column {quote(field.name)} has one type in some rows and another in others, which"
            " Parquet cannot hold; write CSV instead"
        ) from error


def _write_parquet(stream: IO[bytes], tables: Iterable[pa.Table]) -> None:
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        writer = None
        for table in tables:
            if writer is None:
                fields = [field.with_type(_stored_type(field.type)) for field in table.schema]
                writer = stack.enter_context(pq.ParquetWriter(stream, pa.schema(fields)))
            parts = list(map(_conformed, table.columns, writer.schema))
            writer.write_table(pa.table(parts, schema=writer.schema), _ROW_GROUP_ROWS)


def _stored_type(kind: pa.DataType) -> pa.DataType:
    """A type that later parts can share, whatever their own dictionaries and gaps."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.string() if pa.types.is_null(kind) else kind


def _json_values(column: pa.Array) -> list[object]:
    if pa.types.is_floating(column.type):  # JSON has no NaN.
        column = column.cast("float64")
        column = pc.if_else(pc.is_finite(column), column, None)
    return columns.to_python(column)


def _write_json_lines(stream: IO[bytes], tables: Iterable[pa.Table]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for part in _parts(tables):
        names = part.schema.names
        rows = zip(*map(_json_values, part.columns), strict=True)
        text = "".join(encode(dict(zip(names, row, strict=True))) + "\n" for row in rows)
        stream.write(text.translate(_OTHER_LINE_ENDS).encode())


def _parts(tables: Iterable[pa.Table]) -> Iterator[pa.RecordBatch]:
    return (part for table in tables for part in table.to_batches(CHUNK_ROWS))


def _rows_of_text(tables: Iterable[pa.Table], needs: Needs) -> Iterator[dict[str, str]]:
    for part in _parts(tables):
        names = part.schema.names
        needs(names)
        texts = [columns.to_text(column).to_pylist() for column in part.columns]
        for row in zip(*texts, strict=True):
            yield dict(zip(names, row, strict=True))


def _ris_columns(names: list[str]) -> list[str]:
    fields = {OWN_FIELDS, *columns_of_fields(names)}
    if not (OWN_FIELDS in names or column_for("title", names)):
        raise InputError("RIS is made from references, or from a table with a column 'title'")
    return [name for name in names if name in fields]


def _write_ris(stream: IO[bytes], tables: Iterable[pa.Table]) -> None:
    for row in _rows_of_text(tables, _ris_columns):
        stream.write(to_ris(row).replace("\n", "\r\n").encode())


def _fasta_columns(names: list[str]) -> list[str]:
    index = NameIndex(names)
    if not index.find("sequence"):
        raise InputError("FASTA is made from sequences, or from a table with a column 'sequence'")
    found = [index.find(name) for name in (*_FASTA_ID_COLUMNS, "description", "sequence")]
    return [name for name in found if name]


def _write_fasta(stream: IO[bytes], tables: Iterable[pa.Table]) -> None:
    """Each header has the id, the description, and then the other columns as name=value."""
    for number, row in enumerate(_rows_of_text(tables, _fasta_columns), 1):
        left = {name.lower(): one_line(text) for name, text in row.items()}
        # At the start of a line, > would make it a header and ; a comment.
        letters = re.sub(r"[ >;]", "", left.pop("sequence", ""))
        name = f"sequence{number}"
        for column in _FASTA_ID_COLUMNS:
            if left.get(column):
                name = left.pop(column)
                break
        words = [name.replace(" ", "_"), left.pop("description", "")]
        words += [f"{'_'.join(key.split())}={text}" for key, text in left.items() if text]
        starts = range(0, len(letters), _FASTA_LINE_LENGTH)
        lines = (letters[start : start + _FASTA_LINE_LENGTH] + "\n" for start in starts)
        stream.write(f">{' '.join(filter(None, words))}\n{''.join(lines)}".encode())


@dataclass(frozen=True)
class _Writer:
    write: Callable[[IO[bytes], Iterable[pa.Table]], None]
    needs: Needs = lambda names: []


_CSV = _Writer(_write_csv)
_WRITERS = {
    ".tsv": _Writer(partial(_write_csv, delimiter="\t")),
    **dict.fromkeys([".parquet", ".pq"], _Writer(_write_parquet)),
    **dict.fromkeys([".jsonl", ".ndjson"], _Writer(_write_json_lines)),
    ".xlsx": _Writer(_write_workbook),
    ".ris": _Writer(_write_ris, _ris_columns),
    **dict.fromkeys([".fasta", ".fa", ".faa", ".fna"], _Writer(_write_fasta, _fasta_columns)),
}


def _suffix(path: StrPath) -> str:
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]


def columns_needed(path: StrPath, names: Iterable[str]) -> list[str]:
    """The columns of the input, out of `names`, that the format of `path` is made from."""
    try:
        return _WRITERS.get(_suffix(path), _CSV).needs(list(names))
    except InputError as error:
        raise InputError(f"{os.fspath(path)}: {error}") from None


def write_table(path: StrPath, tables: Iterable[pa.Table]) -> None:
    """Write `tables`, the parts of one table. CSV is the default, and "-" is standard output."""
    if path == "-":
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):
            _write_csv(sys.stdout.buffer, tables)
        else:
            sys.stdout.writelines(map(bytes.decode, _csv_blocks(tables, ",", on_screen=False)))
        return
    suffix = _suffix(path)
    if suffix in _NOT_WRITTEN:
        warn(f"{path}: written as CSV; the other formats are {', '.join(_WRITERS)}")
    with write_bytes(path) as stream:
        _WRITERS.get(suffix, _CSV).write(stream, tables)
