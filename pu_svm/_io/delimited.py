"""CSV, TSV and their relatives."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

import numpy as np

from pu_svm._io import cells, layout
from pu_svm._io.batch import Batch, position_names
from pu_svm._io.limits import CHUNK_BYTES, CHUNK_CELLS, CHUNK_ROWS
from pu_svm._io.messages import count_of, quote, warn
from pu_svm._io.read_options import ReadOptions
from pu_svm._io.records import Record, Records
from pu_svm._io.source import Source

Content = TypeVar("Content", str, list[str])

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


def take_batch(
    items: Iterator[tuple[int, Content]], most: int = CHUNK_ROWS
) -> list[tuple[int, Content]]:
    """The next lines or records, up to `most` of them or a chunk's worth of text."""
    batch = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(item[1]) if isinstance(item[1], str) else len("".join(item[1]))
        if len(batch) >= most or (size >= CHUNK_BYTES and len(batch) > 2):
            break
    return batch


def distinct_names(file: str, header: Iterable[str]) -> list[str]:
    names = []
    seen: Counter[str] = Counter()
    for position, name in enumerate(header, 1):
        first = name = name or f"column{position}"
        while seen[name]:
            seen[first] += 1
            name = f"{first} ({seen[first]})"
        if name != first:
            warn(f"{file}: {quote(first)} names several columns; the next is called {quote(name)}")
        seen[name] += 1
        names.append(name)
    return names


def _choose_delimiter(source: Source, options: ReadOptions) -> tuple[str, int]:
    """The delimiter, and the number of lines that only declare it."""
    head = take_batch(source.lines(), 200)
    if head and (declared := re.fullmatch(r'"?sep=([^"\n])"?\n?', head[0][1], re.IGNORECASE)):
        return options.delimiter or declared[1], 1
    given = options.delimiter or ("\t" if options.format == "tsv" else None)
    return given or layout.guess_delimiter(source, head) or layout.NO_DELIMITER, 0


def _split_head(
    source: Source, head: list[Record], options: ReadOptions
) -> tuple[Record | None, list[Record], int]:
    """The header if there is one, the records under it, and the table's width."""
    width, _ = layout.usual_width(head)
    rows = [row for _, row in head]
    start = layout.count_title_rows(rows, width, options.known_names)
    if options.header is False:
        start = min(start, next(i for i, row in enumerate(rows) if len(row) == width))
    if start:
        warn(
            f"{source.name}: left out {count_of(start, 'line')} above the table,"
            f" starting with {quote(next(filter(None, rows[0])))}"
        )
    has_header = options.header
    if has_header is None:
        has_header = layout.is_header(rows[start], rows[start + 1 :], options.known_names)
    if not has_header:
        return None, head[start:], width

    (line, names), body = head[start], head[start + 1 :]
    while len(names) > width and not names[-1]:
        names = names[:-1]
    all_longer = len(names) == width - 1 and all(len(row) == width and row[-1] for _, row in body)
    if all_longer and len({row[0] for _, row in body}) == len(body) > 2:
        warn(f"{source.name}: the header is one name short, so column 1 was taken for row names")
        names = ["", *names]
    return (line, names), body, len(names)


def _checked(
    source: Source, records: Iterable[Record], header: Record | None, width: int
) -> Iterator[Record]:
    """The data rows among `records`, each with `width` cells."""
    total: Record | None = None
    for record in records:
        line, row = record
        if len(row) != width:
            if len(row) < width or any(row[width:]):
                raise source.error(
                    f"found {count_of(len(row), 'cell')} where the table has {width};"
                    " look for a missing or an unquoted separator",
                    line,
                )
            del row[width:]
        if total:
            yield total
            total = None
        if header and row == header[1] and width > 1:
            warn(f"{source.name}, line {line}: left out a repeat of the header")
        elif _TOTAL.fullmatch(row[0]) and any(map(cells.is_number, row)):
            total = record  # data after all, if another row follows
        else:
            yield record
    if total:
        warn(f"{source.name}, line {total[0]}: left out the last row, which holds totals")


def read_delimited(source: Source, options: ReadOptions) -> Iterator[Batch]:
    delimiter, n_declarations = _choose_delimiter(source, options)
    lines = (line for line in source.lines() if line[0] > n_declarations)
    records = iter(Records(source, lines, delimiter))
    if not (head := take_batch(records, 200)):
        return
    header, body, width = _split_head(source, head, options)
    names = distinct_names(source.name, header[1]) if header else position_names(width)
    separator = {**layout.DELIMITERS, " ": "space"}.get(delimiter, repr(delimiter))
    description = "one column" if width == 1 else f"{separator}-separated"
    description += f", header on line {header[0]}" if header else ", no header"

    data = _checked(source, chain(body, records), header, width)
    decimal = options.decimal
    first_row = 1
    while batch := take_batch(data, min(CHUNK_ROWS, max(CHUNK_CELLS // width, 1))):
        numbers, rows = zip(*batch, strict=True)
        # Semicolons are the separator of the countries that write 1.234 for 1234.
        decimal = decimal or cells.guess_decimal(chain.from_iterable(rows), delimiter != ";")
        yield Batch(
            source.name,
            first_row + np.arange(len(rows)),
            dict(zip(names, np.array(rows, object).T, strict=True)),
            line=np.array(numbers),
            layout=description + (", decimal commas" if decimal == "," else ""),
            named=header is not None,
            decimal=decimal,
        )
        first_row += len(rows)
