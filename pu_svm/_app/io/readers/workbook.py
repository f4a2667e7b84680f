"""Excel workbooks, in .xlsx or .xls. A sheet is laid out as a CSV file is."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import BinaryIO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pu_svm._app.io import cells, tables
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.limits import MAX_CELLS, MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO, take_batch
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.readers import XLS_START
from pu_svm._app.io.tables import Record, Run, to_runs
from pu_svm._base.messages import number_to_text, quote, quote_some, warn
from pu_svm._base.source import Source
from pu_svm.exceptions import InputError

_SMALL_BYTES = 16 * 2**20  # A workbook of any size may unpack to this.
_NOTES_SHARE = 0.1  # A sheet with fewer cells than this share of the largest's is passed over.
_CELL_OR_ROW = re.compile(
    rb"<(?:\w+:)?(c|row)(?=[\s/>])"
    rb"""(?:[^<>]*?\sr\s*=\s*["']([A-Za-z]*+)(\d{1,18}))?[^<>]*+(?<=(.))>""",
    re.DOTALL,
)
_SHARED_TEXT = re.compile(rb"""\st\s*=\s*["']s["'][^<>]*+>\s*<(?:\w+:)?v>(\d{1,9})<""")
_MEDIA = re.compile(r"[/\\]media[/\\]")
_OVERSIZED = "pu_svm left this sheet out, as it "
_ONE_CELL = (
    '<worksheet><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>{}</t></is></c></row>'
    "</sheetData></worksheet>"
)
_DAMAGE = (CalamineError, zipfile.BadZipFile, ValueError, RuntimeError, OverflowError, KeyError)


@lru_cache(maxsize=2**14)
def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for code in letters[:9].upper():  # Nine letters are already far past the limit of cells.
        number = 26 * number + code - ord("A") + 1
    return number


def _span(xml: bytes) -> int:
    """The cells in the rectangle from A1 to the last filled row and column of a sheet."""
    row = column = height = width = 0
    for match in _CELL_OR_ROW.finditer(xml):
        tag, letters, digits, last = match.groups()
        # A row or a cell that gives no place follows the one before it.
        if tag == b"row":
            row = int(digits) if digits else row + 1
            column = 0
            continue
        column = _column_number(letters) if letters else column + 1
        if last != b"/":  # The cell is not empty.
            height = max(height, int(digits or row))
            width = max(width, column)
    return height * width


def _oversized_parts(source: Source, archive: zipfile.ZipFile) -> dict[str, str]:
    """The sheets that calamine could not hold, by their part's name, each with the limit it passes.

    calamine holds every cell of a sheet's rectangle, each with its own copy of its text.
    """
    parts = [part for part in archive.infolist() if not _MEDIA.search(part.filename)]
    packed = sum(part.compress_size for part in parts)
    room = min(max(MAX_UNPACKED_RATIO * packed, _SMALL_BYTES), MAX_UNPACKED_BYTES)
    size = sum(part.file_size for part in parts)
    if size > room:
        raise source.error(
            f"the workbook unpacks to {size >> 20:,} MiB, past the limit of {room >> 20:,} MiB for"
            " its size; save the sheet as CSV"
        )
    shared = (archive.read(p) for p in parts if p.filename.lower().endswith("sharedstrings.xml"))
    lengths = list(map(len, re.split(rb"<(?:\w+:)?si[\s/>]", b"".join(shared))[1:]))
    causes = {}
    for part in parts:
        xml = archive.read(part)
        used = (int(match[1]) for match in _SHARED_TEXT.finditer(xml))
        if _span(xml) > MAX_CELLS:
            causes[part.filename] = f"spans more than the limit of {MAX_CELLS:,} cells"
        elif sum(lengths[index] for index in used if index < len(lengths)) > MAX_UNPACKED_BYTES:
            causes[part.filename] = f"has text past the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB"
    return causes


def _safe_copy(source: Source, stream: BinaryIO) -> BinaryIO:
    """The workbook, with each oversized sheet replaced by one cell that says so.

    The other sheets can then be read, whichever part calamine takes for which sheet.
    """
    with zipfile.ZipFile(stream) as archive:
        names = archive.namelist()
        if "xl/workbook.xml" not in names and "xl\\workbook.xml" not in names:
            raise ValueError("it has no part xl/workbook.xml")  # calamine would try other formats.
        causes = _oversized_parts(source, archive)
        if not causes:
            stream.seek(0)
            return stream
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as safe:
            for name in dict.fromkeys(names):
                if name in causes:
                    safe.writestr(name, _ONE_CELL.format(_OVERSIZED + causes[name]))
                elif not _MEDIA.search(name):
                    safe.writestr(name, archive.read(name))
    copy.seek(0)
    return copy


def _why_oversized(sheet: CalamineSheet) -> str:
    """The cause that `_safe_copy` left in place of a sheet, or "" for a sheet that is whole."""
    cell = str(sheet.to_python()[0][0]) if (sheet.height, sheet.width) == (1, 1) else ""
    return cell.removeprefix(_OVERSIZED) if cell.startswith(_OVERSIZED) else ""


def _find_sheet(source: Source, names: list[str], wanted: str | int) -> str:
    by_place = {str(place): name for place, name in enumerate(names, 1)}
    known = by_place | {cells.fold(name): name for name in names}
    name = known.get(cells.fold(str(wanted)))
    if name is None:
        raise source.error(f"has no sheet {quote(wanted)}; its sheets: {quote_some(names, 20)}")
    return name


def _choose_sheet(source: Source, book: CalamineWorkbook) -> str:
    """The first visible sheet that is not much smaller than the largest."""
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ] or book.sheet_names
    if not names:
        raise source.error("the workbook has no sheets")
    if len(names) == 1:
        return names[0]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sizes = {s.name: MAX_CELLS if _why_oversized(s) else s.height * s.width for s in sheets}
    least = _NOTES_SHARE * max((size for size in sizes.values() if size < MAX_CELLS), default=0)
    chosen = next(name for name in sizes if sizes[name] >= least)
    others = [name for name in sizes if sizes[name] and name != chosen]
    if others:
        warn(
            f"{source.name}: read the sheet {quote(chosen)}, and not {quote_some(others)};"
            " --sheet names another"
        )
    return chosen


def _load(source: Source, wanted: str | int | None) -> CalamineSheet:
    is_xls = source.head().startswith(XLS_START)
    with source.open() as stream:
        try:
            book = CalamineWorkbook.from_filelike(stream if is_xls else _safe_copy(source, stream))
            if wanted is None:
                name = _choose_sheet(source, book)
            else:
                name = _find_sheet(source, book.sheet_names, wanted)
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        except InputError:
            raise
        except BaseException as error:
            # Some damage makes calamine panic, and the class of that error cannot be imported.
            if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
                raise
            kinds = "damaged, locked with a password, or another kind of Office file"
            raise source.error(f"cannot be read as a workbook ({error}); it is {kinds}") from error
    cause = _why_oversized(sheet)
    if cause:
        raise source.error(f"the sheet {quote(sheet.name)} {cause}; save it as CSV")
    return sheet


def _to_text(value: object, decimal: str) -> str:
    if isinstance(value, datetime.timedelta):
        value = value / datetime.timedelta(days=1)  # Excel itself counts in days.
    if isinstance(value, float):
        return number_to_text(value).replace(".", decimal)
    return str(value).strip()


def _records(sheet: CalamineSheet, decimal: str) -> Iterator[Record]:
    """The rows that are not empty, with the numbers that Excel shows beside them."""
    first_row = sheet.start[0] + 1 if sheet.start else 1
    for number, row in enumerate(sheet.to_python(), first_row):
        texts = [_to_text(value, decimal) for value in row]
        if any(texts):
            yield number, texts


def _runs(records: Iterator[Record]) -> Iterator[Run]:
    while batch := take_batch(records):
        yield from to_runs(batch)


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    sheet = _load(source, options.sheet)
    # Only numbers that were typed as text can have another decimal mark.
    first_rows = sheet.to_python(nrows=tables.HEAD_ROWS)
    texts = (value.strip() for row in first_rows for value in row if isinstance(value, str))
    decimal = options.decimal or cells.guess_decimal(texts, presume_point=True) or "."
    records = _records(sheet, decimal)
    head = take_batch(records, tables.HEAD_ROWS)
    if not head:
        return
    layout = tables.find_layout(source, head, options)
    yield from tables.to_batches(
        source,
        _runs(chain(layout.body, records)),
        layout,
        decimal=decimal,
        description=f"workbook, sheet {quote(sheet.name)}",
        format="xlsx",
    )
