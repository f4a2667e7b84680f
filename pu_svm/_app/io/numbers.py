"""Whole columns as numbers. Arrow parses the plain ones; `cells` reads each other spelling once."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.io import cells, columns, dates
from pu_svm._base.messages import quote

_MARKED = r"^\PL*[.,]\pN"  # a mark before a digit, with no letter ahead of it
_MOST_CELLS_JUDGED = 2000
_TRIAL_CELLS = 100  # a cast that fails is slow, so it is tried on a few cells first
_LONGEST_CODE = 40
_TICKS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass
class BadCell(Exception):
    index: int
    cause: str


def guess_decimal(table: pa.Table, presume_point: bool) -> str | None:
    """The decimal mark that most of the numbers in columns of text show, if any shows it."""
    parts = [part for column in table.columns for part in column.chunks if part.buffers()[2]]
    marked = [p for p in parts if b"." in (text := bytes(p.buffers()[2])) or b"," in text]
    if not marked:
        return None
    texts = pa.concat_arrays(marked)  # Arrow would compile the pattern anew for each part

    def numbers() -> Iterator[str]:
        """Those of a sample, and then all that differ. Mostly the sample settles the mark."""
        for some in (texts[:: len(texts) // _MOST_CELLS_JUDGED + 1], texts):
            found = some.filter(pc.match_substring_regex(some, _MARKED))
            yield from (found.unique() if some is texts else found).to_pylist()

    return cells.guess_decimal(map(str.strip, numbers()), presume_point)


def _advise_missing(cell: str) -> str:
    flag = f"--missing{'=' if cell[0] == '-' else ' '}{shlex.quote(cell)}"
    if not cell.isprintable() or len(cell) > _LONGEST_CODE:
        flag = "--missing"
    return f"correct it, or if it stands for no value, set {flag}"


def _cause(cell: str, error: ValueError, unit: str) -> str:
    if isinstance(error, cells.AmbiguousNumber):
        return "could hold a decimal or a thousands mark; set --decimal"
    if unit.startswith(cells.DATE):
        order = f" in the order {unit[-3:]} (see --date-order)" if unit != cells.DATE else ""
        return f"is not a date{order}; {_advise_missing(cell)}"
    if cells.is_number(cell):
        return f"has a unit, where the column has {quote(unit) if unit else 'none'}"
    return f"is not a number; {_advise_missing(cell)}; or train with --categorical or --ignore"


def _distinct(column: pa.Array) -> tuple[np.ndarray, pa.Array]:
    coded = columns.to_text(column).dictionary_encode()
    return coded.indices.to_numpy(), coded.dictionary


def _to_days(column: pa.Array, unit: str) -> np.ndarray:
    with suppress(pa.ArrowException):
        if not pa.types.is_timestamp(column.type) and not columns.is_number(column.type):
            column[:_TRIAL_CELLS].cast(pa.timestamp("us"))
            column = column.cast(pa.timestamp("us"))
    if pa.types.is_timestamp(column.type):
        ticks = column.cast("int64").to_numpy(zero_copy_only=False)
        return ticks / _TICKS_A_SECOND[column.type.unit] / dates.SECONDS_A_DAY
    codes, texts = _distinct(column)
    spelt, values = texts.to_pylist(), np.full(len(texts), np.nan)
    try:
        order = unit.removeprefix(cells.DATE).strip() or dates.find_order(spelt)
    except dates.UnclearOrder as error:
        index = next(k for k, code in enumerate(codes) if spelt[code].lower() == error.cell)
        raise BadCell(index, error.cause) from None
    for code, cell in enumerate(spelt):
        try:
            values[code] = np.nan if cells.is_missing(cell) else dates.to_days(cell, order)
        except ValueError as error:
            raise BadCell(int(np.argmax(codes == code)), _cause(cell, error, unit)) from None
    return values[codes]


def _cast(column: pa.Array, decimal: str | None) -> np.ndarray | None:
    """A column of text as numbers, if Arrow can read every cell of it."""
    with suppress(pa.ArrowInvalid):
        column[:_TRIAL_CELLS].cast("float64")
        if decimal == "." or not pc.any(pc.match_substring(column, ".")).as_py():
            return column.cast("float64").to_numpy(zero_copy_only=False, writable=True)
    return None


def _parse_plain(texts: pa.Array, decimal: str | None) -> np.ndarray:
    """NaN for each text that is more than digits, a sign, the decimal mark and an exponent."""
    fraction = rf"(\{decimal}\d+)?" if decimal else ""
    is_plain = pc.match_substring_regex(texts, rf"^[-+]?\d+{fraction}([eE][-+]?\d+)?$")
    plain = pc.if_else(is_plain, texts, None)
    return pc.replace_substring(plain, ",", ".").cast("float64").fill_null(np.nan).to_numpy().copy()


def _parse(column: pa.Array, decimal: str | None, unit: str) -> np.ndarray:
    codes, texts = _distinct(column)
    values = _parse_plain(texts, decimal)
    others = np.flatnonzero(np.isnan(values))
    spelt = dict(zip(texts.take(others).to_pylist(), others, strict=True))
    if decimal and (odd := cells.find_contradiction(spelt, decimal)):
        cause = f"does not have the decimal mark {quote(decimal)}; correct it, or set --decimal"
        raise BadCell(int(np.argmax(codes == spelt[odd])), cause)
    for cell, code in spelt.items():
        try:
            is_infinite = cell.lower().lstrip("+-") in ("inf", "infinity")
            values[code] = np.inf if is_infinite else cells.to_number(cell, decimal, unit)
        except ValueError as error:
            raise BadCell(int(np.argmax(codes == code)), _cause(cell, error, unit)) from None
    return values[codes]


def may_be_plain(kind: pa.DataType) -> bool:
    """Whether `to_plain_numbers` takes a column of this type."""
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_null, columns.is_text)
    return any(test(kind) for test in tests)


def to_plain_numbers(column: pa.Array, decimal: str | None) -> np.ndarray:
    """What `to_numbers` gives for the cells that need no decision, and infinity for the others.

    Those cells are typed numbers, missing values, and digits with at most the decimal mark.
    """
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.to_numpy(zero_copy_only=False).astype(float)
    if pa.types.is_null(column.type):
        return np.full(len(column), np.nan)
    if (values := _cast(column, decimal)) is not None:
        return values
    codes, texts = _distinct(column)
    values = _parse_plain(texts, decimal)
    others = np.flatnonzero(np.isnan(values))
    is_missing = pc.is_in(pc.utf8_lower(texts.take(others)), pa.array(cells.MISSING))
    values[others[~is_missing.to_numpy(zero_copy_only=False)]] = np.inf
    return values[codes]


def to_numbers(column: pa.Array, decimal: str | None, unit: str) -> np.ndarray:
    """Finite floats, with NaN for missing values. Raises BadCell at the first of any other kind."""
    if unit.startswith(cells.DATE) and not pa.types.is_floating(column.type):
        return _to_days(column, unit)
    values = None
    if columns.is_number(getattr(column.type, "value_type", column.type)):
        decimal = "."  # the mark is a matter of text only
    if pa.types.is_boolean(column.type):
        column = column.cast("int8")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        values = to_plain_numbers(column, decimal)
    elif columns.is_text(column.type):
        values = _cast(column, decimal)
    values = _parse(column, decimal, unit) if values is None else values
    if (infinite := np.isinf(values)).any():
        index = int(infinite.argmax())
        advice = _advise_missing(columns.to_text(column[index : index + 1])[0].as_py())
        raise BadCell(index, f"is not finite; {advice}")
    return values
