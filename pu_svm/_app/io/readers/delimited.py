"""CSV, TSV and their relatives.

Arrow splits every block that follows RFC 4180. The csv module takes the first lines, whose width is
not yet known, and blocks with stray quotes or ragged rows, which call for a decision.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import chain, dropwhile, pairwise

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from pu_svm._app.io import tables
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.cells import is_number
from pu_svm._app.io.limits import (
    MAX_COLUMNS,
    MAX_LINES_IN_CELL,
    WIDE_CHUNK_FACTOR,
    WIDE_CHUNK_ROWS,
    take_batch,
)
from pu_svm._app.io.read_options import ReadOptions
from pu_svm._app.io.tables import Record, Run, to_runs
from pu_svm._base.messages import count_of, warn
from pu_svm._base.source import MAX_LINE_LENGTH, Line, Source, count_lines
from pu_svm.exceptions import InputError

count_rows = Source.estimate_lines

# In order of preference: commas also turn up in text and in numbers.
_DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
_NO_DELIMITER = "\x1f"
_BACKSLASHED = re.compile(r'\\([\\"])')
_CODE_FENCE = re.compile(r"```\w*")  # around a table copied from a web page


class _CutRecord(Exception):
    """A block ends inside a quoted cell. The argument is the line on which its record starts."""


def _are_alike(line: str, other: str, delimiter: str | None) -> bool:
    """Whether two lines are rows of one table, rather than prose with as many commas by chance."""
    rows = [
        [(is_number(cell.strip()), cell[:1] == " ") for cell in text.split(delimiter)]
        for text in (line, other)
    ]
    return len(rows[0]) > 2 and rows[0] == rows[1]


def _with_doubled_quotes(text: str) -> str:
    return _BACKSLASHED.sub(lambda match: '""' if match[1] == '"' else "\\", text)


def split_records(
    source: Source, lines: Iterable[Line], delimiter: str, quiet: bool = False, cut: bool = False
) -> Iterator[Record]:
    """The records of `lines`, with padding stripped and empty rows left out.

    Quotes that break RFC 4180, as in tab-separated messages, are ordinary characters, so that one
    stray quote does not swallow the rows after it. `cut` says that the file goes on after `lines`.
    `quiet` is for a first look, which leaves the faults of quotes for the reading to report.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    fresh, put_back = iter(lines), deque[Line]()
    plain = None if delimiter == " " else delimiter

    def next_line() -> Line | None:
        return put_back.popleft() if put_back else next(fresh, None)

    def continued(taken: list[Line]) -> Iterator[str]:
        yield taken[0][1]
        while line := next_line():
            taken.append(line)
            yield line[1]
            if len(taken) > MAX_LINES_IN_CELL:
                return
        if cut:
            raise _CutRecord(taken[0][0])

    def parse(texts: Iterable[str], strict: bool) -> list[str]:
        return next(csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=strict))

    def split_quoted(number: int, text: str) -> list[str]:
        taken = [(number, text)]
        with suppress(csv.Error):
            cells = parse(continued(taken), strict=True)
            widths = {len(part.split(plain)) for _, part in taken if part.strip()}
            joins_whole_rows = len(taken) > 1 and widths == {len(cells)}
            if not (joins_whole_rows and delimiter == "\t"):
                if joins_whole_rows and not quiet and _are_alike(text, taken[-1][1], plain):
                    warn(
                        f"{source.name}, line {number}: a quoted cell runs on to line"
                        f" {taken[-1][0]}; if these are separate rows, remove the stray quote"
                    )
                return cells
        put_back.extendleft(reversed(taken[1:]))
        if any('\\"' in part for _, part in taken):  # as R and MySQL write a quote within a cell
            taken = [(number, text)]
            with suppress(csv.Error):
                return parse(map(_with_doubled_quotes, continued(taken)), strict=True)
            put_back.extendleft(reversed(taken[1:]))
        if delimiter == "\t":
            return text.split(plain)
        if text.count('"') % 2:
            if quiet:
                return text.replace('"', "").split(plain)
            raise source.error("a quote is opened and not closed", number)
        return parse([text.rstrip()], strict=False)

    while line := next_line():
        number, text = line[0], line[1].strip() + "\n" if plain is None else line[1]
        cells = split_quoted(number, text) if '"' in text else text.split(plain, MAX_COLUMNS)
        if len(cells) > MAX_COLUMNS:
            raise source.error(f"more columns than the limit of {MAX_COLUMNS:,}", number)
        cells = list(map(str.strip, cells))
        if any(cells) and not (len(cells) == 1 and _CODE_FENCE.fullmatch(cells[0])):
            yield number, cells


def _split_regular(block: bytes, delimiter: str, width: int) -> tuple[Run, bytes] | None:
    """The whole records of `block`, with lines from 0, and the rest. None if it is irregular."""
    if delimiter == " " or not delimiter.isascii() or (width == 1 and b"```" in block):
        return None
    data = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    closing = np.arange(len(ends))  # the lines that end a record
    if b'"' in block:
        quotes = np.flatnonzero(data == ord('"'))
        outside = np.append(data[quotes[::2] - 1], data[quotes[1::2] + 1])
        if not np.isin(outside, list(f'{delimiter}"\n'.encode())).all():
            return None
        closing = closing[np.searchsorted(quotes, ends) % 2 == 0]
    if not len(closing):
        return None
    opening = np.append(0, closing[:-1] + 1)
    if width > 1 and (opening < closing).any():
        n_marks = np.diff(np.searchsorted(np.flatnonzero(data == ord(delimiter)), ends), prepend=0)
        is_whole = n_marks == width - 1
        if (is_whole[opening] & is_whole[closing] & (opening < closing)).any():
            return None  # stray quotes may have joined whole rows
    names, size = list(map(str, range(width))), ends[closing[-1]] + 1
    types = dict.fromkeys(names, pa.string())
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.py_buffer(block).slice(0, size),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(block), column_names=names),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types=types, null_values=[""], strings_can_be_null=True
            ),
        )
        return (table, opening), block[size:]
    return None


def _blocks(source: Source, width: int) -> Iterator[bytes]:
    """The file's blocks, joined where one holds too few rows of a wide table."""
    joined: list[bytes] = []
    n_lines = 0
    for block in source.blocks():
        joined.append(block)
        n_lines += count_lines(block) if width > WIDE_CHUNK_ROWS else WIDE_CHUNK_ROWS
        if n_lines >= WIDE_CHUNK_ROWS or len(joined) == WIDE_CHUNK_FACTOR:
            yield b"".join(joined)
            joined, n_lines = [], 0
    if joined:
        yield b"".join(joined)


def read_runs(source: Source, delimiter: str, width: int, first_line: int) -> Iterator[Run]:
    """The records from `first_line` on, a block at a time."""
    rest, line = b"", 1  # what is left of the blocks so far, and its first line
    for block, following in pairwise(chain(_blocks(source, width), [b""])):
        is_last, block = not following, rest + block
        if line < first_line:
            *skipped, block = block.split(b"\n", first_line - line)
            line += len(skipped)
        block += b"\n" * (block[-1:] not in b"\n")
        if (regular := _split_regular(block, delimiter, width)) and not (is_last and regular[1]):
            (table, lines), rest = regular
            yield table, line + lines
            line += count_lines(block) - count_lines(rest)
            continue
        texts = BytesIO(block).readlines()
        numbered = enumerate(map(bytes.decode, texts), line)
        cut = not is_last and len(block) < MAX_LINE_LENGTH
        records: list[tuple[int, list[str]]] = []
        n_lines = len(texts)
        try:
            for number, cells in split_records(source, numbered, delimiter, cut=cut):
                if len(cells) < width or any(cells[width:]):
                    yield from to_runs(records)
                    suspect = "a missing or an unquoted separator"
                    if b'\\"' in texts[number - line]:
                        suspect = 'a quote written as \\" that should be ""'
                    raise source.error(
                        f"found {count_of(len(cells), 'cell')} where the table has {width};"
                        f" look for {suspect}",
                        number,
                    )
                records.append((number, cells[:width]))
        except _CutRecord as stop:
            n_lines = stop.args[0] - line
        yield from to_runs(records)
        rest, line = b"".join(texts[n_lines:]), line + n_lines


def guess_delimiter(source: Source, head: list[Line], least_share: float = 0.0) -> str | None:
    """The delimiter that splits `head` most evenly, if any splits `least_share` of it alike."""
    shares, widths, misfits = {}, {}, {}
    for delimiter in _DELIMITERS:
        records: list[Record] = []
        with suppress(InputError):  # too many columns
            records.extend(split_records(source, head, delimiter, quiet=True))
        width, share = tables.usual_width(records)
        if width > 1 and share >= least_share:
            shares[delimiter] = share * min(1, 4 * len(records) / len(head))
            widths[delimiter] = width
            misfits[delimiter] = {line for line, row in records if len(row) != width}

    def is_inside_cells(one: str, other: str) -> bool:
        """Whether `one` occurs only inside cells, as the bar does in sp|P1|X.

        Then `other` splits the lines more evenly, or into more columns.
        """
        # Decimal commas give at most one more.
        far_more = (one, other) in ((";", ","), ("|", ",")) and widths[other] > widths[one] + 1
        return misfits[other] < misfits[one] or (far_more and misfits[other] == misfits[one])

    if shares:
        even = [d for d, share in shares.items() if share >= 0.8 * max(shares.values())]
        return next(d for d in even if not any(is_inside_cells(d, other) for other in even))
    for delimiter in _DELIMITERS:
        if not least_share and any(text.count(delimiter) >= MAX_COLUMNS for _, text in head):
            return delimiter  # for the reader to refuse
    words = [text.split() for _, text in head[1:] if text.strip()]
    if words and all(len(row) > 1 and is_number(row[len(row) // 2]) for row in words):
        flat = [word for row in words for word in row[: tables.MOST_COLUMNS_JUDGED]]
        if sum(map(is_number, flat)) >= 2 / 3 * len(flat):
            return " "
    return None


def _choose_delimiter(source: Source, options: ReadOptions) -> tuple[str, int]:
    """The delimiter, and the number of lines that only declare it."""
    head = take_batch(source.lines(), tables.HEAD_ROWS)
    if head and (declared := re.fullmatch(r'"?sep=([^"\n])"?\n?', head[0][1], re.IGNORECASE)):
        return options.delimiter or declared[1], 1
    given = options.delimiter or ("\t" if options.format == "tsv" else None)
    return given or guess_delimiter(source, head) or _NO_DELIMITER, 0


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    delimiter, n_declarations = _choose_delimiter(source, options)
    lines = dropwhile(lambda line: line[0] <= n_declarations, source.lines())
    records = split_records(source, lines, delimiter, quiet=True)
    if not (head := take_batch(records, tables.HEAD_ROWS)):
        return
    header, body, width = tables.split_head(source, head, options)
    if not body:
        return
    separator = {**_DELIMITERS, " ": "space"}.get(delimiter, repr(delimiter))
    description = "one column" if width == 1 else f"{separator}-separated"
    runs = read_runs(source, delimiter, width, first_line=body[0][0])
    # Semicolons are the separator of the countries that write 1.234 for 1234.
    yield from tables.to_batches(
        source, runs, header, width, options, description, "csv", presume_point=delimiter != ";"
    )
