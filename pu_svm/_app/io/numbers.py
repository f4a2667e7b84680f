"""Whole columns as numbers, and dates as numbers of days since 1970.

Arrow parses the plain cells. Each other spelling is read once, in Python.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.io import cells, columns
from pu_svm._app.io.options import DATE_ORDERS
from pu_svm._base.messages import quote
from pu_svm._base.words import MISSING

_MARKED = r"^\PL*[.,]\pN"  # A mark stands before a digit, with no letter ahead of it.
_MOST_CELLS_JUDGED = 2000
_TRIAL_CELLS = 100  # A cast that fails is slow, so it is tried on a few cells first.
_LONGEST_CODE = 40

_SECONDS_A_DAY = 86_400
_TICKS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_PARTS = re.compile(
    r"(?P<first>\d{1,4}|[a-z]{3,9})[-/., ]+(?P<second>\d\d?|[a-z]{3,9})"
    r"(?:[-/., ]+(?P<third>\d{1,4}))?"
    r"(?:[t ,]+(?P<hour>\d\d?)(?P<minutes>:[\d:.,]+) ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|(?P<offset>[-+][\d:]+))?)?"
)
_FIRST_SHORT_YEAR = 1969  # As in POSIX, 68 is 2068 and 69 is 1969.
# Of two readings of 19/04/25, the one whose years span this many times fewer is believed.
_CLEARLY_NARROWER = 3


@dataclass
class BadCell(Exception):
    """The cell at `index` cannot be read. `cause` ends a sentence that starts with the cell."""

    index: int
    cause: str


class UnclearOrder(ValueError):
    """No order of day, month and year, or more than one, fits the dates of a column."""

    def __init__(self, cell: str, cause: str) -> None:
        super().__init__(f"{quote(cell)} {cause}")
        self.cell = cell
        self.cause = cause


def _advise_missing(cell: str) -> str:
    flag = "--missing"
    if cell.isprintable() and len(cell) <= _LONGEST_CODE:
        flag += ("=" if cell.startswith("-") else " ") + shlex.quote(cell)
    return f"correct it, or if it stands for no value, set {flag}"


def _cause(cell: str, error: ValueError, unit: str) -> str:
    if isinstance(error, cells.AmbiguousNumber):
        return "could hold a decimal or a thousands mark; set --decimal"
    if unit.startswith(cells.DATE):
        order = f" in the order {_order_in(unit)} (see --date-order)" if _order_in(unit) else ""
        return f"is not a date{order}; {_advise_missing(cell)}"
    if cells.is_number(cell):
        return f"has a unit, where the column has {quote(unit) if unit else 'none'}"
    return f"is not a number; {_advise_missing(cell)}; or train with --categorical or --ignore"


def _first_with(code: int, codes: np.ndarray) -> int:
    return int(np.argmax(codes == code))


def _order_in(unit: str) -> str:
    return unit.removeprefix(cells.DATE).strip()


def _own_order(date: re.Match[str]) -> str | None:
    """The order of a date that shows it by a month's name, or by a long year in front."""
    if date["first"].isalpha():
        return "mdy"
    if len(date["first"]) == 4 or date["third"] is None:
        return "ymd"
    return "dmy" if date["second"].isalpha() else None


def _parse_date(cell: str, order: str | None) -> datetime:
    """Raises ValueError if `cell` is no date, or needs an `order` and has none."""
    with suppress(ValueError):
        if cell[4:5] == "-" or cell[:8].isdecimal():
            return datetime.fromisoformat(cell)
    date = _DATE_PARTS.fullmatch(cell.lower())
    if not date:
        raise ValueError(cell)
    order = _own_order(date) or order
    if not order:
        raise ValueError(cell)
    part = dict(zip(order, [date["first"], date["second"], date["third"] or "1"], strict=True))
    year = int(part["y"])
    if len(part["y"]) == 2 and date["third"]:
        year = _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100
    elif len(part["y"]) != 4:
        raise ValueError(cell)
    month = _MONTHS.index(part["m"][:3]) + 1 if part["m"].isalpha() else int(part["m"])
    hour = int(date["hour"] or 0)
    if date["half"]:
        hour = hour % 12 + (12 if date["half"] == "pm" else 0)
    clock = f"{hour:02}{date['minutes'] or ':00'}{date['offset'] or ''}"
    return datetime.fromisoformat(f"{year:04}-{month:02}-{int(part['d']):02} {clock}")


def find_date_order(texts: Iterable[str]) -> str | None:
    """The one order that fits all the dates among `texts`. None if each shows its own."""
    days = {}  # The clock says nothing of the order, so one cell serves for each day.
    for text in filter(cells.is_date, texts):
        date = _DATE_PARTS.fullmatch(text.lower())
        if date and not _own_order(date):
            days[date.group("first", "second", "third")] = date[0]
    if not days:
        return None
    years: dict[str, list[int]] = {order: [] for order in DATE_ORDERS}
    for cell in days.values():
        for order in list(years):
            try:
                years[order].append(_parse_date(cell, order).year)
            except ValueError:
                del years[order]
        if not years:
            raise UnclearOrder(cell, "is no date in the order of the dates above it")
    spans = {order: max(found) - min(found) + 1 for order, found in years.items()}
    narrowest = min(spans.values())
    likely = [order for order, span in spans.items() if span < _CLEARLY_NARROWER * narrowest]
    if len(likely) > 1:
        cause = f"could be in the order {' or '.join(likely)} (day, month, year); set --date-order"
        raise UnclearOrder(next(iter(days.values())), cause)
    return likely[0]


def _to_days(column: pa.Array, unit: str) -> np.ndarray:
    with suppress(pa.ArrowException):
        if not pa.types.is_timestamp(column.type) and not columns.is_number(column.type):
            column[:_TRIAL_CELLS].cast(pa.timestamp("us"))
            column = column.cast(pa.timestamp("us"))
    if pa.types.is_timestamp(column.type):
        ticks = column.cast("int64").to_numpy(zero_copy_only=False)
        return ticks / _TICKS_A_SECOND[column.type.unit] / _SECONDS_A_DAY
    codes, distinct = columns.distinct_texts(column)
    texts = distinct.to_pylist()
    try:
        order = _order_in(unit) or find_date_order(texts)
    except UnclearOrder as error:
        index = next(k for k, code in enumerate(codes) if texts[code].lower() == error.cell)
        raise BadCell(index, error.cause) from None
    seconds = np.full(len(texts), np.nan)
    for code, cell in enumerate(texts):
        try:
            if not cells.is_missing(cell):
                moment = _parse_date(cell, order)
                seconds[code] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except ValueError as error:
            raise BadCell(_first_with(code, codes), _cause(cell, error, unit)) from None
    return seconds[codes] / _SECONDS_A_DAY


def _has_marks(texts: pa.Array) -> bool:
    """Whether any cell has a point or a comma, by a quick look at the bytes of them all."""
    _, _, buffer = texts.buffers()
    data = bytes(buffer or b"")
    return b"." in data or b"," in data


def guess_decimal(table: pa.Table, presume_point: bool) -> str | None:
    """The decimal mark that most of the numbers in columns of text show, if any shows it."""
    marked = [part for column in table.columns for part in column.chunks if _has_marks(part)]
    if not marked:
        return None
    texts = pa.concat_arrays(marked)  # Arrow would compile the pattern anew for each part.

    def numbers() -> Iterator[str]:
        """Those of a sample, and then all that differ. Mostly the sample settles the mark."""
        sample = texts[:: len(texts) // _MOST_CELLS_JUDGED + 1]
        yield from sample.filter(pc.match_substring_regex(sample, _MARKED)).to_pylist()
        yield from texts.filter(pc.match_substring_regex(texts, _MARKED)).unique().to_pylist()

    return cells.guess_decimal(map(str.strip, numbers()), presume_point)


def _cast(column: pa.Array, decimal: str | None) -> np.ndarray | None:
    """A column of text as numbers, if Arrow can read every cell of it."""
    with suppress(pa.ArrowInvalid):
        column[:_TRIAL_CELLS].cast("float64")
        is_clear = decimal == "." or not _has_marks(column)
        if is_clear or not pc.any(pc.match_substring(column, ".")).as_py():
            return column.cast("float64").to_numpy(zero_copy_only=False, writable=True)
    return None


def _parse_plain(texts: pa.Array, decimal: str | None) -> np.ndarray:
    """NaN for each text that is more than digits, a sign, the decimal mark and an exponent."""
    fraction = rf"(\{decimal}\d+)?" if decimal else ""
    is_plain = pc.match_substring_regex(texts, rf"^[-+]?\d+{fraction}([eE][-+]?\d+)?$")
    plain = pc.if_else(is_plain, texts, None)
    return pc.replace_substring(plain, ",", ".").cast("float64").fill_null(np.nan).to_numpy().copy()


def _parse_numbers(column: pa.Array, decimal: str | None, unit: str) -> np.ndarray:
    codes, texts = columns.distinct_texts(column)
    values = _parse_plain(texts, decimal)
    others = np.flatnonzero(np.isnan(values))
    spelt = dict(zip(texts.take(others).to_pylist(), others.tolist(), strict=True))
    odd = cells.find_contradiction(spelt, decimal) if decimal else None
    if odd:
        cause = f"does not have the decimal mark {quote(decimal)}; correct it, or set --decimal"
        raise BadCell(_first_with(spelt[odd], codes), cause)
    for cell, code in spelt.items():
        try:
            is_infinite = cell.lower().lstrip("+-") in ("inf", "infinity")
            values[code] = np.inf if is_infinite else cells.to_number(cell, decimal, unit)
        except ValueError as error:
            raise BadCell(_first_with(code, codes), _cause(cell, error, unit)) from None
    return values[codes]


def may_be_plain(kind: pa.DataType) -> bool:
    """Whether `to_plain_numbers` takes a column of this type."""
    return columns.is_plain_number(kind) or pa.types.is_null(kind) or columns.is_text(kind)


def to_plain_numbers(column: pa.Array, decimal: str | None) -> np.ndarray:
    """What `to_numbers` gives for the cells that need no decision, and infinity for the others.

    Those cells are typed numbers, missing values, and digits with at most the decimal mark.
    """
    if columns.is_plain_number(column.type):
        return column.to_numpy(zero_copy_only=False).astype(float)
    if pa.types.is_null(column.type):
        return np.full(len(column), np.nan)
    values = _cast(column, decimal)
    if values is not None:
        return values
    codes, texts = columns.distinct_texts(column)
    values = _parse_plain(texts, decimal)
    others = np.flatnonzero(np.isnan(values))
    is_missing = pc.is_in(pc.utf8_lower(texts.take(others)), pa.array(MISSING))
    values[others[~is_missing.to_numpy(zero_copy_only=False)]] = np.inf
    return values[codes]


def to_numbers(column: pa.Array, decimal: str | None, unit: str) -> np.ndarray:
    """Finite floats, with NaN for missing values. Raises BadCell at the first of any other kind."""
    if unit.startswith(cells.DATE) and not pa.types.is_floating(column.type):
        return _to_days(column, unit)
    if columns.is_number(getattr(column.type, "value_type", column.type)):
        decimal = "."  # The mark is a matter of text only.
    if pa.types.is_boolean(column.type):
        column = column.cast("int8")
    values = None
    if columns.is_plain_number(column.type):
        values = to_plain_numbers(column, decimal)
    elif columns.is_text(column.type):
        values = _cast(column, decimal)
    if values is None:
        values = _parse_numbers(column, decimal, unit)
    infinite = np.isinf(values)
    if infinite.any():
        index = int(infinite.argmax())
        advice = _advise_missing(columns.to_text(column[index : index + 1])[0].as_py())
        raise BadCell(index, f"is not finite; {advice}")
    return values
