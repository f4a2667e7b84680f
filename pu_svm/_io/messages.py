"""Wording for errors and warnings about users' files."""

from collections.abc import Iterable

from pu_svm._base.warn import warn_caller
from pu_svm.exceptions import InputWarning


def warn(message: str) -> None:
    warn_caller(message, InputWarning)


def quote(text: object, limit: int = 40) -> str:
    """A user's text as it goes into a message: short, and with control characters spelt out."""
    text = str(text)
    return repr(text if len(text) <= limit else text[:limit] + "...")


def quote_some(texts: Iterable[object], most: int = 8) -> str:
    texts = list(texts)
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quote, texts[:most])) + rest


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
