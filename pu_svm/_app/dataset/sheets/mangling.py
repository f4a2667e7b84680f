"""What a spreadsheet does to ids, numbers and letters when it opens a file and saves it again."""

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


def comparable_values(rows: Batch, name: str) -> np.ndarray:
    """A column's cells in a form that survives a trip through a spreadsheet."""

    def comparable(text: str) -> str:
        with suppress(ValueError):
            return number_to_text(float(text))
        return cells.to_key(unprotect(text))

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
    is_date = cells.is_date(written) or _DAY_AND_MONTH.fullmatch(written) is not None
    return is_date or cells.is_number(written)


def could_be_shown_as(listed: str, own: str) -> bool:
    """A spreadsheet saves a number as it showed it, which may be rounded."""
    if listed == own:
        return True
    n_decimals = len(listed.partition(".")[2])
    try:
        return round(float(own), n_decimals) == float(listed)
    except ValueError:
        return False
