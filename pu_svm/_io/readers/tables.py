"""From the records of a CSV file or a sheet to batches: titles, the header and totals."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._io import cells, numbers
from pu_svm._io.batch import Batch, position_names
from pu_svm._io.columns import distinct_names, to_text
from pu_svm._io.limits import CHUNK_ROWS
from pu_svm._io.messages import count_of, quote, warn
from pu_svm._io.read_options import ReadOptions
from pu_svm._io.readers import layout
from pu_svm._io.readers.splitting import Record, Run
from pu_svm._io.source import Source

HEAD_ROWS = 200  # the layout is judged from this many

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


def split_head(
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
        if has_header and layout.could_be_data(rows[start], options.known_names):
            warn(
                f"{source.name}, line {head[start][0]}: guessed that these numbers are a header,"
                " as they run in order; --header confirms it, and --no-header makes them a row"
            )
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


def _rows_equal_to(table: pa.Table, row: list[str]) -> np.ndarray:
    found = np.arange(len(table))
    for index, cell in enumerate(row):
        if len(found):
            column = table.column(index).take(found) if index else table.column(0)
            found = found[pc.equal(to_text(column), cell).to_numpy()]
    return found


def _data_rows(source: Source, runs: Iterator[Run], header: Record | None) -> Iterator[Run]:
    """`runs` without empty rows, repeats of the header and a last row of totals."""
    held: Run | None = None  # a row like totals, which is data after all if another follows
    for table, lines in runs:
        keep = np.ones(len(table), bool)
        keep[_rows_equal_to(table, [""] * table.num_columns)] = False
        for index in _rows_equal_to(table, header[1]) if header and len(header[1]) > 1 else ():
            warn(f"{source.name}, line {lines[index]}: left out a repeat of the header")
            keep[index] = False
        if not keep.any():
            continue
        if not keep.all():
            table, lines = table.filter(keep), lines[keep]
        if held:
            yield held
            held = None
        last = (column[-1].as_py() or "" for column in table.columns)
        if _TOTAL.fullmatch(next(last).strip()) and any(cells.is_number(c.strip()) for c in last):
            held, table, lines = (table[-1:], lines[-1:]), table[:-1], lines[:-1]
        yield table, lines
    if held:
        warn(f"{source.name}, line {held[1][0]}: left out the last row, which holds totals")


def to_batches(
    source: Source,
    runs: Iterator[Run],
    header: Record | None,
    width: int,
    options: ReadOptions,
    description: str,
    format: str,
    presume_point: bool = True,
) -> Iterator[Batch]:
    """`presume_point` says whether 1.234 is a fraction when no other number shows the mark."""
    names = distinct_names(source.name, header[1]) if header else position_names(width)
    description += f", header on line {header[0]}" if header else ", no header"
    index_names = tuple(names[: layout.count_unnamed(header[1])]) if header else ()
    decimal, first_row = options.decimal, 1
    for table, line in _data_rows(source, runs, header):
        decimal = decimal or numbers.guess_decimal(table, presume_point)
        for part in table.combine_chunks().to_batches(CHUNK_ROWS) if len(table) else ():
            yield Batch(
                source.name,
                first_row + np.arange(len(part)),
                dict(zip(names, part.columns, strict=True)),
                line=line[: len(part)],
                layout=description + (", decimal commas" if decimal == "," else ""),
                format=format,
                named=header is not None,
                decimal=decimal,
                index_names=index_names,
            )
            first_row, line = first_row + len(part), line[len(part) :]
