"""What a user can say about how files are to be read."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypedDict

from pu_svm._app.io.readers import FORMATS
from pu_svm.exceptions import InputError

DATE_ORDERS = ("dmy", "mdy", "ymd")

_PATH_AND_SHEET = re.compile(r"(.+\.xls[xm]?(?:\.gz)?):([^:/\\]+)", re.IGNORECASE)


def split_sheet(name: str) -> tuple[str, str | None]:
    """The path and the sheet of `book.xlsx:Sheet`. Any other name is all path."""
    match = None if os.path.exists(name) else _PATH_AND_SHEET.fullmatch(name)
    return (match[1], match[2]) if match else (name, None)


class Reading(TypedDict, total=False):
    """The keyword arguments by which a public call takes the `ReadOptions`."""

    format: str | None
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    header: bool | None
    sheet: str | int | None
    missing: Any  # It is one word or number, or several.
    date_order: str | None


@dataclass(frozen=True)
class ReadOptions:
    """None means: work it out from each file."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | int | None = None  # a name, or a place from 1
    missing: tuple[str, ...] = ()  # words for no value; one word, or numbers, may be given too
    date_order: str | None = None
    known_names: tuple[str, ...] = ()  # A row that holds one of these is a header.

    def __post_init__(self) -> None:
        for name, value, choices in [
            ("format", self.format, FORMATS),
            ("date_order", self.date_order, DATE_ORDERS),
        ]:
            if value not in (None, *choices):
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"delimiter must be one character, not {self.delimiter!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(f"encoding {self.encoding!r} is unknown") from None
        words: Any = () if self.missing is None else self.missing
        if isinstance(words, str) or not isinstance(words, Iterable):
            words = [words]
        object.__setattr__(self, "missing", tuple(str(word) for word in words))
