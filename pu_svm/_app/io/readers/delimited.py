"""CSV, TSV and their relatives.

Arrow splits every block that follows RFC 4180. The csv module takes the first lines, whose width is
not yet known, and blocks with stray quotes or ragged rows, which call for a decision.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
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
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.tables import Record, Run, to_runs
from pu_svm._base.messages import count_of, warn
from pu_svm._base.source import MAX_LINE_LENGTH, Line, Source, count_lines
from pu_svm.exceptions import InputError

# In order of preference: commas also turn up in text and in numbers.
_DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
_NO_DELIMITER = "\x1f"
_NEARLY_AS_EVEN = 0.8  # A delimiter stays in the running with this share of the best evenness.
_MOST_LINES_A_RECORD = 4  # Past this average, stray quotes are likely to have joined the lines.
_LEAST_SHARE_OF_NUMBERS = 2 / 3  # Spaces separate a table only if so many words are numbers.
_BACKSLASHED = re.compile(r'\\([\\"])')
_DECLARATION = re.compile(r'"?sep=([^"\n])"?\n?', re.IGNORECASE)  # Excel writes this first line.
_CODE_FENCE = re.compile(r"```\w*")  # A table that was copied from a web page may stand in one.


@dataclass
class _CutRecord(Exception):
    """A block ends inside a quoted cell of the record that starts on `line`."""

    line: int


def _are_alike(line: str, other: str, delimiter: str | None) -> bool:
    """Whether two lines are rows of one table, rather than prose with as many commas by chance."""

    def shape(text: str) -> list[tuple[bool, bool]]:
        return [(is_number(cell.strip()), cell.startswith(" ")) for cell in text.split(delimiter)]

    return len(shape(line)) > 2 and shape(line) == shape(other)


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
    fresh = iter(lines)
    put_back: deque[Line] = deque()
    plain = None if delimiter == " " else delimiter  # With None, `split` takes any run of spaces.

    def next_line() -> Line | None:
        return put_back.popleft() if put_back else next(fresh, None)

    def continued(taken: list[Line]) -> Iterator[str]:
        """The line in `taken`, and as many more as the parser asks for, which are added to it."""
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
        if any('\\"' in part for _, part in taken):  # R and MySQL write a quote in a cell so.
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
        number, text = line
        if delimiter == " ":
            text = text.strip() + "\n"
        cells = split_quoted(number, text) if '"' in text else text.split(plain, MAX_COLUMNS)
        if len(cells) > MAX_COLUMNS:
            raise source.error(f"more columns than the limit of {MAX_COLUMNS:,}", number)
        cells = list(map(str.strip, cells))
        if any(cells) and not (len(cells) == 1 and _CODE_FENCE.fullmatch(cells[0])):
            yield number, cells


def _regular_records(block: bytes, delimiter: str, width: int) -> tuple[np.ndarray, int] | None:
    """The first line of each whole record and of the rest, from 0, and the records' size in bytes.

    None if there is no whole record, or if a quote may be stray.
    """
    data = np.frombuffer(block, np.uint8)
    line_ends = np.flatnonzero(data == ord("\n"))
    last_lines = np.arange(len(line_ends))
    if b'"' in block:
        quotes = np.flatnonzero(data == ord('"'))
        outside = np.append(data[quotes[::2] - 1], data[quotes[1::2] + 1])
        if not np.isin(outside, list(f'{delimiter}"\n'.encode())).all():
            return None
        last_lines = last_lines[np.searchsorted(quotes, line_ends) % 2 == 0]
    if not len(last_lines):
        return None
    starts = np.append(0, last_lines + 1)
    first_lines = starts[:-1]
    spans_lines = first_lines < last_lines
    if width > 1 and spans_lines.any():
        delimiters = np.flatnonzero(data == ord(delimiter))
        is_whole_row = np.diff(np.searchsorted(delimiters, line_ends), prepend=0) == width - 1
        if (spans_lines & is_whole_row[first_lines] & is_whole_row[last_lines]).any():
            return None
    return starts, line_ends[last_lines[-1]] + 1


def _split_regular(block: bytes, delimiter: str, width: int) -> tuple[Run, int, bytes] | None:
    """The whole records of `block`, with lines from 0; the number of their lines; and the rest.

    None if the block is irregular.
    """
    if delimiter == " " or not delimiter.isascii() or (width == 1 and b"```" in block):
        return None
    records = _regular_records(block, delimiter, width)
    if records is None:
        return None
    starts, size = records
    names = [str(position) for position in range(width)]
    types = dict.fromkeys(names, pa.string())
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.py_buffer(block).slice(0, size),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(block), column_names=names),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            # The source has checked its text already.
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=types, null_values=[""], strings_can_be_null=True
            ),
        )
        return (table, starts[:-1]), int(starts[-1]), block[size:]
    return None


def _join_for_wide_table(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The blocks, joined where one holds too few rows."""
    joined: list[bytes] = []
    n_lines = 0
    for block in blocks:
        joined.append(block)
        n_lines += count_lines(block)
        if n_lines >= WIDE_CHUNK_ROWS or len(joined) == WIDE_CHUNK_FACTOR:
            yield b"".join(joined)
            joined = []
            n_lines = 0
    if joined:
        yield b"".join(joined)


def _wrong_width(source: Source, record: Record, width: int, text: bytes) -> InputError:
    line, cells = record
    suspect = "a missing or an unquoted separator"
    if b'\\"' in text:
        suspect = 'a quote written as \\" that should be ""'
    found = count_of(len(cells), "cell")
    return source.error(f"found {found} where the table has {width}; look for {suspect}", line)


def read_runs(source: Source, delimiter: str, width: int, first_line: int) -> Iterator[Run]:
    """The records from `first_line` on, a block at a time."""
    blocks = source.blocks()
    if width > WIDE_CHUNK_ROWS:
        blocks = _join_for_wide_table(blocks)
    rest = b""  # This is what is left of the blocks so far.
    line = 1  # It starts on this line.
    for block, following in pairwise(chain(blocks, [b""])):
        is_last = not following
        block = rest + block
        if line < first_line:
            *skipped, block = block.split(b"\n", first_line - line)
            line += len(skipped)
        if block and not block.endswith(b"\n"):
            block += b"\n"

        regular = _split_regular(block, delimiter, width)
        if regular:
            (table, lines), n_lines, rest = regular
            if not (is_last and rest):  # Otherwise a quote is left open.
                yield table, line + lines
                line += n_lines
                continue

        texts = BytesIO(block).readlines()
        numbered = enumerate(map(bytes.decode, texts), line)
        cut = not is_last and len(block) < MAX_LINE_LENGTH
        records: list[Record] = []
        n_lines = len(texts)
        try:
            for number, cells in split_records(source, numbered, delimiter, cut=cut):
                if len(cells) < width or any(cells[width:]):
                    yield from to_runs(records)
                    raise _wrong_width(source, (number, cells), width, texts[number - line])
                records.append((number, cells[:width]))
        except _CutRecord as stop:
            n_lines = stop.line - line
        yield from to_runs(records)
        rest = b"".join(texts[n_lines:])
        line += n_lines


@dataclass(frozen=True)
class _Split:
    """How one delimiter splits the first lines."""

    delimiter: str
    width: int  # the usual number of cells
    evenness: float  # from 0 to 1
    misfits: set[int]  # the lines that have another number

    def is_inside_cells_of(self, other: "_Split") -> bool:
        """Whether this delimiter occurs only inside cells, as the bar does in sp|P1|X.

        Then `other` splits the lines more evenly, or into more columns.
        """
        if other.misfits != self.misfits:
            return other.misfits < self.misfits
        # Decimal commas give at most one column more.
        return self.delimiter in ";|" and other.delimiter == "," and other.width > self.width + 1


def _is_spaced_numbers(lines: list[Line]) -> bool:
    rows = [text.split() for _, text in lines if text.strip()]
    if not rows or not all(len(row) > 1 and is_number(row[len(row) // 2]) for row in rows):
        return False
    words = [word for row in rows for word in row[: tables.MOST_COLUMNS_JUDGED]]
    return sum(map(is_number, words)) >= _LEAST_SHARE_OF_NUMBERS * len(words)


def guess_delimiter(source: Source, head: list[Line], least_share: float = 0.0) -> str | None:
    """The delimiter that splits `head` most evenly, if any splits `least_share` of it alike.

    CleverCSV's detector will not do here. It favours more columns over an even split, and so cuts
    a column of lists, such as `moss;fern;ivy`, at its semicolons.
    """
    splits = []
    for delimiter in _DELIMITERS:
        records: list[Record] = []
        with suppress(InputError):  # There are too many columns.
            records.extend(split_records(source, head, delimiter, quiet=True))
        width, share = tables.usual_width(records)
        if width > 1 and share >= least_share:
            evenness = share * min(1, _MOST_LINES_A_RECORD * len(records) / len(head))
            misfits = {line for line, row in records if len(row) != width}
            splits.append(_Split(delimiter, width, evenness, misfits))
    best = max((split.evenness for split in splits), default=0)
    even = [split for split in splits if split.evenness >= _NEARLY_AS_EVEN * best]
    for split in even:
        if not any(split.is_inside_cells_of(other) for other in even):
            return split.delimiter
    for delimiter in _DELIMITERS:
        if not least_share and any(text.count(delimiter) >= MAX_COLUMNS for _, text in head):
            return delimiter  # The reader will refuse so many columns, and say why.
    return " " if _is_spaced_numbers(head[1:]) else None


def _choose_delimiter(source: Source, options: ReadOptions) -> tuple[str, int]:
    """The delimiter, and the number of lines that only declare it."""
    head = take_batch(source.lines(), tables.HEAD_ROWS)
    declared = _DECLARATION.fullmatch(head[0][1]) if head else None
    if declared:
        return options.delimiter or declared[1], 1
    given = options.delimiter or ("\t" if options.format == "tsv" else None)
    return given or guess_delimiter(source, head) or _NO_DELIMITER, 0


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    delimiter, n_declarations = _choose_delimiter(source, options)
    lines = dropwhile(lambda line: line[0] <= n_declarations, source.lines())
    records = split_records(source, lines, delimiter, quiet=True)
    head = take_batch(records, tables.HEAD_ROWS)
    if not head:
        return
    layout = tables.find_layout(source, head, options)
    if not layout.body:
        return
    separator = {**_DELIMITERS, " ": "space"}.get(delimiter, repr(delimiter))
    yield from tables.to_batches(
        source,
        read_runs(source, delimiter, layout.width, first_line=layout.body[0][0]),
        layout,
        decimal=options.decimal,
        description="one column" if layout.width == 1 else f"{separator}-separated",
        format="csv",
        # Semicolons are the separator of the countries that write 1.234 for 1234.
        presume_point=delimiter != ";",
    )
