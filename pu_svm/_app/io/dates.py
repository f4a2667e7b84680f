"""Dates as numbers of days since 1970, and the order of day, month and year in a column."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from pu_svm._app.io import cells
from pu_svm._app.io.read_options import DATE_ORDERS
from pu_svm._base.messages import quote

SECONDS_A_DAY = 86_400

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PARTS = re.compile(
    r"(\d{1,4}|[a-z]{3,9})[-/., ]+(\d\d?|[a-z]{3,9})(?:[-/., ]+(\d{1,4}))?"
    r"(?:[t ,]+(\d\d?)(:[\d:.,]+) ?([ap]m)? ?(z|utc|[-+][\d:]+)?)?"
)
_FIRST_SHORT_YEAR = 1969  # as in POSIX, 68 is 2068 and 69 is 1969
# Of two readings of 19/04/25, the one whose years span this many times fewer is believed.
_CLEARLY_NARROWER = 3


class UnclearOrder(ValueError):
    """No order of day, month and year, or more than one, fits the dates of a column."""

    def __init__(self, cell: str, cause: str) -> None:
        super().__init__(f"{quote(cell)} {cause}")
        self.cell, self.cause = cell, cause


def _own_order(first: str, second: str, third: str | None) -> str | None:
    """The order of a date that shows it by a month's name, or by a long year in front."""
    if first.isalpha():
        return "mdy"
    if len(first) == 4 or third is None:
        return "ymd"
    return "dmy" if second.isalpha() else None


def parse(cell: str, order: str | None) -> datetime:
    """Raises ValueError if `cell` is no date, or needs an `order` and has none."""
    with suppress(ValueError):
        if cell[4:5] == "-" or cell[:8].isdecimal():
            return datetime.fromisoformat(cell)
    match = _PARTS.fullmatch(cell.lower())
    if not match or not (order := _own_order(match[1], match[2], match[3]) or order):
        raise ValueError(cell)
    part = dict(zip(order, match.groups("1"), strict=False))
    year = int(part["y"])
    if len(part["y"]) == 2 and match[3]:
        year = _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100
    elif len(part["y"]) != 4:
        raise ValueError(cell)
    month = _MONTHS.index(part["m"][:3]) + 1 if part["m"].isalpha() else int(part["m"])
    hour = int(match[4] or 0)
    hour = hour % 12 + 12 * (match[6] == "pm") if match[6] else hour
    zone = "" if match[7] in (None, "z", "utc") else match[7]
    clock = f"{hour:02}{match[5] or ':00'}{zone}"
    return datetime.fromisoformat(f"{year:04}-{month:02}-{int(part['d']):02} {clock}")


def to_days(cell: str, order: str | None) -> float:
    moment = parse(cell, order)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / SECONDS_A_DAY


def find_order(texts: Iterable[str]) -> str | None:
    """The one order that fits all the dates among `texts`. None if each shows its own."""
    matches = (_PARTS.fullmatch(text.lower()) for text in texts if cells.is_date(text))
    # The clock says nothing of the order, so one cell serves for each day.
    days = {m.groups()[:3]: m[0] for m in matches if m and not _own_order(m[1], m[2], m[3])}
    if not days:
        return None
    readings: dict[str, list[datetime]] = {order: [] for order in DATE_ORDERS}
    for cell in days.values():
        for order in list(readings):
            try:
                readings[order].append(parse(cell, order))
            except ValueError:
                del readings[order]
        if not readings:
            raise UnclearOrder(cell, "is no date in the order of the dates above it")
    spans = {order: max(found).year - min(found).year + 1 for order, found in readings.items()}
    likely = [o for o, span in spans.items() if span < _CLEARLY_NARROWER * min(spans.values())]
    if len(likely) > 1:
        orders = " or ".join(likely)
        cause = f"could be in the order {orders} (day, month, year); set --date-order"
        raise UnclearOrder(next(iter(days.values())), cause)
    return likely[0]
