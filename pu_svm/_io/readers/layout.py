"""Working out, from its first lines, how a delimited file is laid out."""

import re
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from statistics import median

from pu_svm._io import cells
from pu_svm._io.limits import MAX_COLUMNS
from pu_svm._io.readers.splitting import Line, Record, split_records
from pu_svm._io.source import Source
from pu_svm.exceptions import InputError

# In order of preference: commas also turn up in text and in numbers.
DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
NO_DELIMITER = "\x1f"

_USUAL_NAMES = frozenset(
    {"id", "label", "class", "target", "name", "title", "text", "abstract", "message", "category"}
)
_MOST_COLUMNS_JUDGED = 300
_MOST_ROWS_JUDGED = 50
_SHORTEST_RUN = 4  # fewer numbers in equal steps are often chance


def usual_width(records: list[Record]) -> tuple[int, float]:
    """The most common number of cells, and the share of records that have it."""
    widths = Counter(len(row) for _, row in records)
    # In a tie, the first row that is no title decides.
    width = max(widths, key=lambda width: (widths[width], width > 1), default=1)
    return width, widths[width] / max(len(records), 1)


def guess_delimiter(source: Source, head: list[Line], least_share: float = 0.0) -> str | None:
    """The delimiter that splits `head` most evenly, if any splits `least_share` of it alike."""
    shares, widths, misfits = {}, {}, {}
    for delimiter in DELIMITERS:
        records: list[Record] = []
        with suppress(InputError):  # too many columns
            records.extend(split_records(source, head, delimiter, quiet=True))
        width, share = usual_width(records)
        if width > 1 and share >= least_share:
            shares[delimiter] = share * min(1, 4 * len(records) / len(head))
            widths[delimiter] = width
            misfits[delimiter] = {line for line, row in records if len(row) != width}

    def is_inside_cells(one: str, other: str) -> bool:
        """As the bars of sp|P1|X are: the other splits the header too, or finds more columns."""
        # Decimal commas give at most one more.
        far_more = (one, other) in ((";", ","), ("|", ",")) and widths[other] > widths[one] + 1
        return misfits[other] < misfits[one] or (far_more and misfits[other] == misfits[one])

    if shares:
        even = [d for d, share in shares.items() if share >= 0.8 * max(shares.values())]
        return next(d for d in even if not any(is_inside_cells(d, other) for other in even))
    for delimiter in DELIMITERS:
        if not least_share and any(text.count(delimiter) >= MAX_COLUMNS for _, text in head):
            return delimiter  # for the reader to refuse
    words = [text.split() for _, text in head[1:] if text.strip()]
    if words and all(len(row) > 1 and cells.is_number(row[len(row) // 2]) for row in words):
        flat = [word for row in words for word in row[:_MOST_COLUMNS_JUDGED]]
        if sum(map(cells.is_number, flat)) >= 2 / 3 * len(flat):
            return " "
    return None


def _is_value(cell: str) -> bool:
    return cells.is_number(cell) or cells.is_date(cell)


def _is_year(cell: str) -> bool:
    return len(cell) == 4 and cell.isdecimal() and 1800 < int(cell) < 2200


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


def could_be_data(header: list[str], known_names: tuple[str, ...]) -> bool:
    """Whether nothing but the order of its numbers shows that `header` is one."""
    return all(map(_is_value, header)) and not set(header) <= set(known_names)


def _header_vote(cell: str, below: list[str]) -> float:
    """Above zero if `cell` looks like the name of the values `below`, under zero if like one."""
    below = [other for other in below if not cells.is_missing(other)]
    if cells.is_missing(cell) or not below:
        return 0
    if 2 * sum(map(_is_value, below)) > len(below):
        if _is_year(cell) and not any(len(other) == 4 and other.isdecimal() for other in below):
            return 1
        return -1 if _is_value(cell) else 2
    if cells.fold(cell) in map(cells.fold, below) or len(cell.split()) > 6:
        return -1
    if cells.fold(cell) in _USUAL_NAMES:
        return 2
    if all(re.search(r"\d", other) for other in below):
        return -1 if re.search(r"\d", cell) else 1
    if 4 * len(set(below)) <= len(below) or median(len(other.split()) for other in below) > 6:
        return 0.5 if len(cell.split()) <= 3 else 0
    return 0


def is_header(row: list[str], body: list[list[str]], known_names: tuple[str, ...]) -> bool:
    known = {cells.fold(name) for name in known_names if not cells.is_number(name)}
    if known.intersection(map(cells.fold, row)):
        return True
    row = row[:_MOST_COLUMNS_JUDGED]
    body = [other[: len(row)] for other in body[:_MOST_ROWS_JUDGED] if len(other) >= len(row)]
    if not body:
        return not any(map(_is_value, row)) and all(len(cell.split()) <= 3 for cell in row)
    if cells.fold(row[0]) == "id" and all(cells.fold(other[0]) != "id" for other in body):
        return True
    if _runs_in_order(row) and not any(map(_runs_in_order, body)):
        # Short runs such as 0,1 are also data, unless the rows below are of another kind.
        alike = all(
            cell.isdecimal() and len(cell) < 3 for other in [row, *body] for cell in other[1:]
        )
        if len(row) > 4 or not alike:
            return True
    return sum(map(_header_vote, row, map(list, zip(*body, strict=True)))) > 0


def _header_evidence(row: list[str], body: list[list[str]]) -> tuple[bool, bool]:
    """What a row of text would lack: several of the usual names; a word above numbers."""
    below = (other for other in body[:_MOST_ROWS_JUDGED] if len(other) == len(row))
    return len(_USUAL_NAMES.intersection(map(cells.fold, row))) > 1, any(
        not cells.is_missing(name) and 2 * sum(map(_is_value, column)) > len(column)
        for name, *column in zip(row, *below, strict=True)
    )


def count_unnamed(header: list[str]) -> int:
    """The blank names in front, under which pandas and R write their index."""
    return next((place for place, name in enumerate(header) if name), 0)


def count_title_rows(rows: list[list[str]], width: int, known_names: tuple[str, ...]) -> int:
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
        """But for an index in front, or one last column, such as notes typed beside the table."""
        n_names = len(set(row) - {""})
        return count_unnamed(row) + n_names == width or n_names == width - 1 > 2

    fullest = max(map(n_filled, rows))
    # The row below pandas' unnamed index, such as 0,1,2, can look like names.
    has_index = len(rows[0]) == width and not rows[0][0] and all(rows[0][1:])
    if has_index and len(rows) > 1 and _is_value(rows[1][0]):
        return 0
    n_titles = 0
    while n_titles < len(rows) - 1 and could_be_title(rows[n_titles]):
        n_titles += 1
    # The header is the lowest candidate, unless that is a row of text under a whole header.
    candidates = filter(could_be_header, range(n_titles, -1, -1))
    if (lowest := next(candidates, None)) is not None:
        highest = min((s for s in candidates if names_every_column(rows[s])), default=lowest)
        high, low = (_header_evidence(rows[s], rows[lowest + 1 :]) for s in (highest, lowest))
        return highest if high > low or not any(low) else lowest
    lone = (len(row) == 1 < width and not _is_value(row[0]) for row in rows)
    return next((index for index, is_title in enumerate(lone) if not is_title), 0)
