"""All that is said to the user. Their own text is never taken for markup or control codes."""

import json
import math
import shutil
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from pu_svm._base.messages import printable
from pu_svm.exceptions import DoubtfulCountWarning, InputError

# These are in characters.
_WIDEST = 110
_TABLE_WIDTH = 120  # This holds where there is no screen to fit.
_LONGEST_CELL = 300

BAD_USAGE = 2  # argparse exits with the same code.


class UsageError(Exception):
    """Options that make no sense together."""


@contextmanager
def blaming_options(message: str = "") -> Iterator[None]:
    """For checks that read no file: what they refuse is a fault of the options.

    `message` says it in terms of the flags, where a check speaks of Python's arguments.
    """
    try:
        yield
    except InputError as error:
        raise UsageError(message or str(error)) from None


def shorten(text: object, limit: int) -> str:
    line = " ".join(str(text).split())
    return printable(line if len(line) <= limit else line[: limit - 3] + "...")


def _for_json(value: object) -> object:
    """`value` without NumPy's types, NaN or infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Terminal:
    """Results go to stdout, unless rows are going there; all else goes to stderr."""

    def __init__(
        self,
        *,
        quiet: bool = False,
        verbose: bool = False,
        as_json: bool = False,
        rows_on_stdout: bool = False,
    ) -> None:
        self.quiet = quiet
        self.verbose = verbose
        self.as_json = as_json
        self.warnings: list[str] = []
        self._rows_on_stdout = rows_on_stdout

    @property
    def _results(self) -> TextIO:
        return sys.stderr if self._rows_on_stdout else sys.stdout

    @property
    def width(self) -> int:
        columns = shutil.get_terminal_size().columns if self._results.isatty() else _WIDEST
        return min(columns, _WIDEST)

    def progress(self, text: str) -> None:
        if not self.quiet:
            print(printable(text), file=sys.stderr)

    @contextmanager
    def showing_warnings(self) -> Iterator[None]:
        def show(message: Warning | str, *_: object) -> None:
            if str(message) not in self.warnings:
                self.warnings.append(str(message))
                print(printable(f"warning: {message}"), file=sys.stderr)

        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            # These two are from one library to another, so the user can do nothing about them.
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.simplefilter("ignore", FutureWarning)
            if not self.as_json:  # The commands say the same among their results.
                warnings.simplefilter("ignore", DoubtfulCountWarning)
            warnings.showwarning = show  # type: ignore[assignment]
            yield

    def say(self, text: str = "") -> None:
        if not self.as_json:
            print(printable(text), file=self._results)

    def paragraph(self, text: str) -> None:
        self.say(textwrap.fill(printable(text), self.width, break_on_hyphens=False))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        if self.as_json:
            return
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, pad_edge=False, show_header=any(header))
        for name in header:
            table.add_column(Text(printable(name)), overflow="fold")
        for row in rows:
            table.add_row(*(Text(shorten(cell, _LONGEST_CELL)) for cell in row))
        console = Console(
            file=self._results, width=None if self._results.isatty() else _TABLE_WIDTH
        )
        with console.capture() as capture:
            console.print(table)
        for line in capture.get().splitlines():
            print(line.rstrip(), file=self._results)
        self.say()

    def json(self, results: dict[str, Any]) -> None:
        if self.as_json:
            plain = _for_json(results | {"warnings": self.warnings})
            print(json.dumps(plain, indent=2, default=str))
