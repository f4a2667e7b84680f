"""The wording of errors and warnings, and where a warning points."""

import inspect
import math
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from pu_svm.exceptions import InputWarning

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Note(NamedTuple):
    """A warning that was held back."""

    message: str
    category: type[Warning]


# For each block that collects warnings, the innermost first: their category, and where they go.
_collectors: ContextVar[tuple[tuple[type[Warning], list[Note]], ...]] = ContextVar(
    "collectors", default=()
)


@contextmanager
def collecting_warnings(category: type[Warning] = Warning) -> Iterator[list[Note]]:
    """Hold back this package's warnings. Unlike `catch_warnings`, it leaves other threads alone."""
    notes: list[Note] = []
    token = _collectors.set(((category, notes), *_collectors.get()))
    try:
        yield notes
    finally:
        _collectors.reset(token)


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, and point to the line that called into this package, however deep the call went."""
    for collected, notes in _collectors.get():
        if issubclass(category, collected):
            if Note(message, category) not in notes:
                notes.append(Note(message, category))
            return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "pu_svm":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def printable(text: object) -> str:
    """`text` with whatever would steer a terminal spelt out."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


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


def listed(parts: Iterable[str]) -> str:
    """The parts as in "a, b and c"."""
    *most, last = parts
    return f"{', '.join(most)} and {last}" if most else last


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def number_to_text(value: float) -> str:
    """The shortest text that reads back as `value`. It is empty for NaN."""
    return "" if math.isnan(value) else repr(value).removesuffix(".0")


class MissingExtra(ImportError):
    """An optional package is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module of an extra, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This needs {module.partition('.')[0]}. Install it with: pip install 'pu_svm[{extra}]'"
        ) from error
