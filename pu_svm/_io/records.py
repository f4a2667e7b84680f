"""Splitting the lines of a delimited file into cells."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pu_svm._io.limits import MAX_COLUMNS, MAX_LINE_LENGTH
from pu_svm._io.messages import warn
from pu_svm._io.source import Source

Line = tuple[int, str]
Record = tuple[int, list[str]]  # the number of its first line, and its cells

_CODE_FENCE = re.compile(r"```\w*")  # around a table copied from a web page


class Records:
    """The records of `lines`, with padding stripped and empty rows left out.

    Quotes follow RFC 4180 where they can. Where they cannot, as in tab-separated messages, they are
    ordinary characters, so that one stray quote does not swallow the rows after it.
    """

    def __init__(
        self, source: Source, lines: Iterable[Line], delimiter: str, quiet: bool = False
    ) -> None:
        self._source = source
        self._lines = iter(lines)
        self._put_back: deque[Line] = deque()
        self._delimiter = delimiter
        self._quiet = quiet
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))

    def _next_line(self) -> Line | None:
        return self._put_back.popleft() if self._put_back else next(self._lines, None)

    def __iter__(self) -> Iterator[Record]:
        delimiter = self._delimiter
        while line := self._next_line():
            number, text = line
            if len(text) > MAX_COLUMNS and '"' not in text and text.count(delimiter) >= MAX_COLUMNS:
                raise self._too_wide(number)
            if delimiter == " ":
                text = text.strip()
            cells = self._split_quoted(number, text) if '"' in text else self._split_plain(text)
            if len(cells) > MAX_COLUMNS:
                raise self._too_wide(number)
            cells = list(map(str.strip, cells))
            if any(cells) and not (len(cells) == 1 and _CODE_FENCE.fullmatch(cells[0])):
                yield number, cells

    def _too_wide(self, line: int) -> Exception:
        return self._source.error(f"more columns than the limit of {MAX_COLUMNS:,}", line)

    def _split_plain(self, text: str) -> list[str]:
        return text.split(None if self._delimiter == " " else self._delimiter)

    def _parse(self, texts: Iterable[str], strict: bool) -> list[str]:
        reader = csv.reader(texts, delimiter=self._delimiter, skipinitialspace=True, strict=strict)
        return next(reader)

    def _split_quoted(self, number: int, text: str) -> list[str]:
        further: list[Line] = []

        def texts() -> Iterator[str]:
            yield text
            while line := self._next_line():
                further.append(line)
                yield line[1]

        with suppress(csv.Error):
            cells = self._parse(texts(), strict=True)
            width = len(cells)
            if not further or any(
                len(self._split_plain(t)) != width for _, t in further if t.strip()
            ):
                return cells
            # Each line that the quotes would join is also a whole row by itself.
            if self._delimiter != "\t" or len(self._split_plain(text)) != width:
                if width > 2 and not self._quiet:
                    warn(
                        f"{self._source.name}, line {number}: a quoted cell runs on to line"
                        f" {further[-1][0]}; if these are separate rows, remove the stray quote"
                    )
                return cells

        self._put_back.extendleft(reversed(further))
        if self._delimiter == "\t":
            return self._split_plain(text)
        if text.count('"') % 2:
            raise self._source.error("a quote is opened and not closed", number)
        return self._parse([text.rstrip()], strict=False)
