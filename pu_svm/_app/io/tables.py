"""From the records of a CSV file or a sheet to batches: titles, the header, units and totals."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.io import cells, numbers
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.columns import to_text
from pu_svm._app.io.limits import CHUNK_ROWS
from pu_svm._app.io.names import distinct_names, position_names
from pu_svm._app.io.options import ReadOptions
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.source import Source

Record = tuple[int, list[str]]  # the number of its first line, and its cells
Run = tuple[pa.Table, np.ndarray]  # records as columns of text, and the first line of each

HEAD_ROWS = 200  # The layout is judged from this many records.
MOST_COLUMNS_JUDGED = 300

_MOST_ROWS_JUDGED = 50
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_USUAL_NAMES = frozenset(
    {"id", "label", "class", "target", "name", "title", "text", "abstract", "message", "category"}
)
# A list of strings may stand under such a name, which is then its only sign of a header.
_NAME_OF_STRINGS = re.compile(
    r"((\w+ )?(name|url)|(sur|fore|first|last|full|user|host|file|nick)name|domain|host|uri|website"
    r"|e ?mail|ip|company|companie|product|title|string|((street|web|ip|e ?mail) )?addresse?)s?"
)
_MOST_TITLES_ABOVE_STRINGS = 6
# Where every value has one of these and the first cell lacks it, that cell is the values' name.
_MARKS_OF_VALUES = [re.compile(mark) for mark in (r"\w[.@/]\w", r"^[A-Z]")]
_FEWEST_MARKED = 10  # Fewer values may all have a mark by chance.
_YEARS = range(1801, 2200)
_SHORTEST_RUN = 4  # Fewer numbers in equal steps are often chance.
_MOST_WORDS_IN_NAME = 3
_PROSE_WORDS = 6  # A cell with more words is prose.
_ROWS_A_CATEGORY = 4  # Where each value fills this many rows on average, they are categories.


@dataclass(frozen=True)
class Layout:
    """Where a table starts among the first records."""

    header: Record | None
    body: list[Record]  # the first rows of data
    width: int


def usual_width(records: list[Record]) -> tuple[int, float]:
    """The most common number of cells, and the share of records that have it."""
    widths = Counter(len(row) for _, row in records)
    # In a tie, the first row that is no title decides.
    width = max(widths, key=lambda width: (widths[width], width > 1), default=1)
    return width, widths[width] / max(len(records), 1)


def to_runs(records: list[Record]) -> Iterator[Run]:
    if records:
        lines, rows = zip(*records, strict=True)
        columns = enumerate(zip(*rows, strict=True))
        yield pa.table({str(index): column for index, column in columns}), np.array(lines)


def _is_value(cell: str) -> bool:
    return cells.is_number(cell) or cells.is_date(cell)


def _are_mostly_values(column: Sequence[str]) -> bool:
    return 2 * sum(map(_is_value, column)) > len(column)


def _judged(row: list[str], body: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """As much of a row, and of the whole rows below it, as is looked at."""
    row = row[:MOST_COLUMNS_JUDGED]
    return row, [other[: len(row)] for other in body[:_MOST_ROWS_JUDGED] if len(other) >= len(row)]


def _is_year(cell: str) -> bool:
    return len(cell) == 4 and cell.isdecimal() and int(cell) in _YEARS


def _runs_in_order(row: list[str]) -> bool:
    """Whether the values of `row` are a count, equal steps, or years or months in order."""
    values = list(filter(_is_value, row))
    if len(values) < 2:
        return False
    if all(_is_year(cell[:4]) and (len(cell) == 4 or cells.is_date(cell)) for cell in values):
        return len(set(values)) == len(values) and sorted(values) in (values, values[::-1])
    if not all(re.fullmatch(r"\d{1,9}(\.\d{1,6})?", cell) for cell in values):
        return False
    steps = {round(float(b) - float(a), 6) for a, b in pairwise(values)}
    is_long = len(values) >= _SHORTEST_RUN
    return len(steps) == 1 and steps.pop() > 0 and (is_long or values[:2] == ["0", "1"])


def _is_short(cell: str) -> bool:
    return len(cell.split()) <= _MOST_WORDS_IN_NAME


def _header_vote(cell: str, below: Sequence[str]) -> float:
    """Above zero if `cell` looks like the name of the values `below`, under zero if like one."""
    below = [other for other in below if not cells.is_missing(other)]
    if cells.is_missing(cell) or not below:
        return 0
    if _are_mostly_values(below):
        if _is_year(cell) and not any(len(other) == 4 and other.isdecimal() for other in below):
            return 1
        return -1 if _is_value(cell) else 2
    if cells.fold(cell) in map(cells.fold, below) or len(cell.split()) > _PROSE_WORDS:
        return -1
    if cells.fold(cell) in _USUAL_NAMES:
        return 2
    if all(re.search(r"\d", other) for other in below):
        return -1 if re.search(r"\d", cell) else 1
    if any(all(map(mark.search, below)) and not mark.search(cell) for mark in _MARKS_OF_VALUES):
        return 0.5 if len(below) >= _FEWEST_MARKED else 0
    are_categories = _ROWS_A_CATEGORY * len(set(below)) <= len(below)
    are_prose = median(len(other.split()) for other in below) > _PROSE_WORDS
    return 0.5 if (are_categories or are_prose) and _is_short(cell) else 0


def names_strings(cell: str) -> bool:
    """Whether the first line of a file of one column is a name such as `domain` or `Last name`."""
    is_plain = re.fullmatch(r"[\w -]+", cell) is not None
    return is_plain and _NAME_OF_STRINGS.fullmatch(cells.words_of(cell)) is not None


def is_header(row: list[str], body: list[list[str]], known_names: tuple[str, ...]) -> bool:
    known = {cells.fold(name) for name in known_names if not cells.is_number(name)}
    if known and known.intersection(map(cells.fold, row)):
        return True
    if len(row) == 1 and names_strings(row[0]):
        return True
    row, body = _judged(row, body)
    if not body:
        return not any(map(_is_value, row)) and all(map(_is_short, row))
    if cells.fold(row[0]) == "id" and all(cells.fold(other[0]) != "id" for other in body):
        return True
    if _runs_in_order(row) and not any(map(_runs_in_order, body)):
        # Short runs such as 0,1 are also data, unless the rows below are of another kind.
        alike = all(
            cell.isdecimal() and len(cell) < 3 for other in [row, *body] for cell in other[1:]
        )
        if len(row) > _SHORTEST_RUN or not alike:
            return True
    columns = zip(*body, strict=True)
    return sum(_header_vote(cell, below) for cell, below in zip(row, columns, strict=True)) > 0


def _header_evidence(row: list[str], body: list[list[str]]) -> tuple[bool, bool]:
    """Two signs of a header: it holds several usual names, and it has a word above numbers."""
    has_usual_names = len(_USUAL_NAMES.intersection(map(cells.fold, row))) > 1
    below = [other for other in body[:_MOST_ROWS_JUDGED] if len(other) == len(row)]
    names_numbers = any(
        not cells.is_missing(name) and _are_mostly_values(column)
        for name, *column in zip(row, *below, strict=True)
    )
    return has_usual_names, names_numbers


def _count_unnamed(header: list[str]) -> int:
    """The blank names in front, under which pandas and R write their index."""
    return next((place for place, name in enumerate(header) if name), 0)


def _count_title_rows(rows: list[list[str]], width: int, known_names: tuple[str, ...]) -> int:
    """How many rows stand above the table."""

    def n_filled(row: list[str]) -> int:
        return sum(map(bool, row))

    def could_be_title(row: list[str]) -> bool:
        return not _is_value(row[0]) and (len(row) != width or n_filled(row) < fullest)

    def could_be_header(start: int) -> bool:
        row = rows[start]
        names_only = not any(map(_is_value, row)) or _runs_in_order(row)
        wide_enough = len(row) >= width - 1 and 2 * n_filled(row) > min(fullest, width)
        return names_only and wide_enough and is_header(row, rows[start + 1 :], known_names)

    def names_every_column(row: list[str]) -> bool:
        """Whether it names every column, apart from an index in front or a last one of notes."""
        n_names = len(set(row) - {""})
        lacks_only_one = n_names == width - 1 and n_names > 2
        return _count_unnamed(row) + n_names == width or lacks_only_one

    if width == 1:
        first_rows = enumerate(rows[: _MOST_TITLES_ABOVE_STRINGS + 1])
        named = next((k for k, row in first_rows if len(row) == 1 and names_strings(row[0])), None)
        if named is not None:
            return named
    fullest = max(map(n_filled, rows))
    # The row below pandas' unnamed index, such as 0,1,2, can look like names.
    has_index = len(rows[0]) == width and not rows[0][0] and all(rows[0][1:])
    if has_index and len(rows) > 1 and _is_value(rows[1][0]):
        return 0
    n_titles = 0
    while n_titles < len(rows) - 1 and could_be_title(rows[n_titles]):
        n_titles += 1
    candidates = [start for start in range(n_titles + 1) if could_be_header(start)]
    if not candidates:  # Only a word that stands alone above a wider table is then a title.
        starts = (k for k, row in enumerate(rows) if len(row) > 1 or _is_value(row[0]))
        return next(starts, 0) if width > 1 else 0
    # The header is the lowest candidate, unless that is a row of text under a whole header.
    lowest = candidates[-1]
    highest = next((start for start in candidates if names_every_column(rows[start])), lowest)
    for_highest = _header_evidence(rows[highest], rows[lowest + 1 :])
    for_lowest = _header_evidence(rows[lowest], rows[lowest + 1 :])
    return highest if for_highest > for_lowest or not any(for_lowest) else lowest


def _holds_units(row: list[str], body: list[list[str]]) -> bool:
    """Whether the row under a header has only units, such as kg above numbers, or [m].

    The columns that have no unit may have a blank or a dash.
    """
    row, body = _judged(row, body)
    if len(row) < 2 or len(body) < 2 or any(cell[:1].isdecimal() for cell in row):
        return False

    def is_unit(cell: str, below: Sequence[str]) -> bool:
        if cell in below or _is_value(cell) or (cell != "-" and cells.is_missing(cell)):
            return False
        is_bracketed = cell[0] + cell[-1] in ("()", "[]")
        return cell == "-" or is_bracketed or _are_mostly_values(below)

    columns = zip(row, zip(*body, strict=True), strict=True)
    return any(row) and all(is_unit(cell, below) for cell, below in columns if cell)


def find_layout(source: Source, head: list[Record], options: ReadOptions) -> Layout:
    width, _ = usual_width(head)
    rows = [row for _, row in head]
    # Of the comments at the top, one as wide as the table may be its header.
    comments = takewhile(lambda row: row[0].startswith(("#", "%")), rows[:-1])
    too_wide = [k for k, row in enumerate(comments) if any(row[width:])]
    top = too_wide[-1] + 1 if too_wide else 0
    start = top + _count_title_rows(rows[top:], width, options.known_names)
    if options.header is False:
        whole_rows = (k for k in range(top, start) if len(rows[k]) == width)
        start = next(whole_rows, start)
    if start:
        warn(
            f"{source.name}: left out {count_of(start, 'line')} above the table,"
            f" starting with {quote(next(filter(None, rows[0])))}"
        )
    has_header = options.header
    if has_header is None:
        has_header = is_header(rows[start], rows[start + 1 :], options.known_names)
        is_known = set(rows[start]) <= set(options.known_names)
        if has_header and not is_known and all(map(_is_value, rows[start])):
            warn(
                f"{source.name}, line {head[start][0]}: guessed that these numbers are a header,"
                " as they run in order; --header confirms it, and --no-header makes them a row"
            )
    if not has_header:
        return Layout(header=None, body=head[start:], width=width)

    line, names = head[start]
    body = head[start + 1 :]
    if body and _holds_units(body[0][1], rows[start + 2 :]):
        warn(f"{source.name}, line {body[0][0]}: left out the row of units under the header")
        body = body[1:]
    while len(names) > width and not names[-1]:
        names = names[:-1]
    all_longer = len(names) == width - 1 and all(len(row) == width and row[-1] for _, row in body)
    if all_longer and len(body) > 2 and len({row[0] for _, row in body}) == len(body):
        warn(f"{source.name}: the header is one name short, so column 1 was taken for row names")
        names = ["", *names]
    return Layout(header=(line, names), body=body, width=len(names))


def _rows_equal_to(table: pa.Table, row: list[str]) -> np.ndarray:
    found = np.arange(len(table))
    for index, cell in enumerate(row):
        if len(found):
            column = table.column(index).take(found) if index else table.column(0)
            found = found[pc.equal(to_text(column), cell).to_numpy()]
    return found


def _ends_in_totals(table: pa.Table) -> bool:
    last_row = ((column[-1].as_py() or "").strip() for column in table.columns)
    return _TOTAL.fullmatch(next(last_row)) is not None and any(map(cells.is_number, last_row))


def _data_rows(source: Source, runs: Iterator[Run], header: Record | None) -> Iterator[Run]:
    """`runs` without empty rows, repeats of the header and a last row of totals."""
    held: Run | None = None  # A row like totals is data after all if another follows.
    for table, lines in runs:
        keep = np.ones(len(table), bool)
        keep[_rows_equal_to(table, [""] * table.num_columns)] = False
        if header and len(header[1]) > 1:
            for index in _rows_equal_to(table, header[1]):
                warn(f"{source.name}, line {lines[index]}: left out a repeat of the header")
                keep[index] = False
        if not keep.any():
            continue
        if not keep.all():
            table, lines = table.filter(keep), lines[keep]
        if held:
            yield held
            held = None
        if _ends_in_totals(table):
            held = table[-1:], lines[-1:]
            table, lines = table[:-1], lines[:-1]
        yield table, lines
    if held:
        warn(f"{source.name}, line {held[1][0]}: left out the last row, which holds totals")


def to_batches(
    source: Source,
    runs: Iterator[Run],
    layout: Layout,
    *,
    decimal: str | None,
    description: str,
    format: str,
    presume_point: bool = True,
) -> Iterator[Batch]:
    """`runs` as batches. If `decimal` is None, the numbers settle the mark as they come.

    `presume_point` says whether 1.234 is a fraction when no other number shows the mark.
    """
    if layout.header:
        line, header = layout.header
        names = distinct_names(source.name, header)
        index_names = tuple(names[: _count_unnamed(header)])
        description += f", header on line {line}"
    else:
        names = position_names(layout.width)
        index_names = ()
        description += ", no header"
    first_row = 1
    for table, lines in _data_rows(source, runs, layout.header):
        if not len(table):
            continue
        decimal = decimal or numbers.guess_decimal(table, presume_point)
        for part in table.combine_chunks().to_batches(CHUNK_ROWS):
            yield Batch(
                file=source.name,
                row=first_row + np.arange(len(part)),
                columns=Columns.of(dict(zip(names, part.columns, strict=True))),
                line=lines[: len(part)],
                layout=description + (", decimal commas" if decimal == "," else ""),
                format=format,
                named=layout.header is not None,
                decimal=decimal,
                index_names=index_names,
            )
            first_row += len(part)
            lines = lines[len(part) :]
