"""What a user can say about how files are to be read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

FORMATS = ("libsvm", "csv", "tsv", "parquet", "npz", "text", "xlsx", "jsonl", "ris", "medline")
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class ReadOptions:
    """None means: work it out from each file."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | int | None = None  # a name, or a place from 1
    missing: Any = ()  # words or numbers that stand for no value; becomes a tuple of str
    date_order: str | None = None
    known_names: tuple[str, ...] = ()  # a row that holds one of these is a header

    def __post_init__(self) -> None:
        for name, choices in (("format", FORMATS), ("date_order", DATE_ORDERS)):
            if (value := getattr(self, name)) not in (None, *choices):
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError(f"delimiter must be one character, not {self.delimiter!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"encoding {self.encoding!r} is unknown") from None
        words = () if self.missing is None else self.missing
        words = [words] if isinstance(words, str) or not isinstance(words, Iterable) else words
        object.__setattr__(self, "missing", tuple(map(str, words)))
