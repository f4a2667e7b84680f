"""What a spreadsheet does to ids, numbers and letters when it opens a file and saves it again."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.writing import unprotect
from pu_svm._base.messages import number_to_text

_DAY_AND_MONTH = re.compile(r"\d+[-/. ]+[^\W\d]{3,4}\.?|[^\W\d]{3,4}[-/. ]+\d+")
_EXCEL_DIGITS = 15  # Excel rounds a longer number to so many digits, and writes zeros for the rest.
_SCIENTIFIC_ERROR = 5e-3  # A spreadsheet shows a long number with as few as three digits.
_NOT_A_LETTER = re.compile(r"[\W_]+")
_NOT_ASCII_LETTER = re.compile(r"[^A-Za-z0-9]+")
_SHORTEST_CUT_TEXT = 10


def comparable(text: str) -> str:
    """A cell in a form that survives a trip through a spreadsheet."""
    with suppress(ValueError):
        return number_to_text(float(text))
    return cells.to_key(unprotect(text))


def comparable_values(rows: Batch, name: str) -> np.ndarray:
    codes, texts = rows.text_codes(name)
    return np.array([comparable(text) for text in texts], object)[codes]


def as_excel_opens(text: str) -> str:
    """Excel takes a CSV file in UTF-8 for Windows-1252, and keeps the wrong letters on saving."""
    return "".join(
        bytes([byte]).decode("cp1252", "ignore") or chr(byte)
        for byte in text.encode(errors="replace")
    )


def is_mangled(written: str, real: str, owners: Sequence[int]) -> bool:
    """Spreadsheets turn 007 into 7, a long number into 1.2E+15, and 3-4 into a date.

    `owners` are the rows whose id is `written`.
    """
    if cells.to_key(written) == cells.to_key(real) or written == as_excel_opens(real):
        return True
    if owners or not any(map(str.isdigit, real)):
        return False
    if written.isdecimal():
        n_exact = _EXCEL_DIGITS - 1
        return len(real) == len(written) > _EXCEL_DIGITS and written[:n_exact] == real[:n_exact]
    return _is_shown_as_date(written) or cells.is_number(written)


def _is_shown_as_date(text: str) -> bool:
    return cells.is_date(text) or _DAY_AND_MONTH.fullmatch(text) is not None


def could_be_shown_as(listed: str, own: str) -> bool:
    """A spreadsheet saves a number as it showed it, which may be rounded."""
    if listed == own:
        return True
    n_decimals = len(listed.partition(".")[2])
    try:
        return round(float(own), n_decimals) == float(listed)
    except ValueError:
        return False


def could_be_reformatted(listed: str, own: str) -> bool:
    """Whether a spreadsheet may have made the cell `listed` out of `own`. Both are as written."""
    if _is_shown_as_date(listed):
        return any(map(str.isdigit, own))
    if _is_shown_as_date(own):
        return cells.is_number(listed)
    if cells.is_number(listed) and cells.is_number(own):
        return _could_be_one_number(listed, own)
    if cells.to_key(own) in ("0", "1"):  # Each language has its words for true and false.
        return listed.isalpha()
    return _could_be_one_text(listed, own)


def _readings(text: str) -> list[float]:
    """The values of a number with either decimal mark. A percentage is also read as a share."""
    numbers = [number for mark in ".," if (number := cells.split_number(text, mark))]
    shares = [value / 100 for value, unit in numbers if unit == "%"]
    return [value for value, _ in numbers] + shares


def _could_be_one_number(listed: str, own: str) -> bool:
    error = _SCIENTIFIC_ERROR if "E" in listed.upper() else 0
    return any(
        math.isclose(shown, value, rel_tol=error)
        or could_be_shown_as(f"{shown:.{_EXCEL_DIGITS}g}", repr(value))
        for shown in _readings(listed)
        for value in _readings(own)
    )


def _could_be_one_text(listed: str, own: str) -> bool:
    """Punctuation may change, letters beyond ASCII may be garbled, and the end may be cut off."""
    if listed in (as_excel_opens(own).strip(), own.encode("cp1252", "replace").decode("cp1252")):
        return True
    is_latin = 2 * len(own.encode("ascii", "ignore")) > len(own)
    idle = _NOT_ASCII_LETTER if is_latin else _NOT_A_LETTER
    shorter, longer = sorted((idle.sub("", text).casefold() for text in (listed, own)), key=len)
    return shorter == longer or (len(shorter) >= _SHORTEST_CUT_TEXT and longer.startswith(shorter))
