"""What the text of one cell means: a number, a date, a missing value or a name."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from pu_svm._base.messages import number_to_text
from pu_svm._base.words import BOOLEANS, MISSING

# The unit of a column of dates, which count as days. "date dmy" gives their order too.
DATE = "date"


_LONGEST_NUMBER = 400
_ENOUGH_VOTES = 200  # So many numbers settle the decimal mark.
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = re.compile(
    r"(?P<sign>[-+(]?)(?P<before>[$€£¥₹]?) ?(?P<inner>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,']| (?=\d{3}))*+)(?P<exponent>[eE][-+]?\d+)?"
    r"(?P<after> ?[$€£¥₹%]| ?°[CF]?| [^\W\d][^\s\d)]{0,7}[23]?|)(?P<close>[-)]?)"
)
_SIMPLE_NUMBER = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]{1,99})?")  # Most numbers are like this.
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # It matches 1,234.
# Digits in groups of three, or in the Indian way, as in 12,34,567.
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([., '])\d{3}(?:\1\d{3})*|(?:,\d\d)+,\d{3})")
# A whole number, perhaps with a fraction of zeros. Exactly three zeros are not matched, since 1.000
# may mean a thousand.
_WHOLE = re.compile(r"([-+]?)(?:0(?=\d))*+(\d++)(?:[.,](?:0{0,2}|0{4,}))?")
_SCIENTIFIC = re.compile(r"[-+]?\d[.,]\d+e\+\d\d")  # numpy.savetxt writes any number so.

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")  # The words of camelCase meet here.
COLOUR_CODE = r"\x1b\[[\d;]*[mK]"  # Text that went through a terminal may keep these.
_INVISIBLE = re.compile(rf"[\0\u200b\ufeff]|{COLOUR_CODE}")
# Thai, Lao, Japanese and Chinese put no spaces between words.
UNSPACED_SCRIPTS = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")

# What a typed date has beyond the text that it was read from: a midnight, a fraction of zeros.
_IDLE_CLOCK = re.compile(r"^(\d{4}-\d\d-\d\d)(?:[t ]00:00:00|[t ]([\d:]{8}))(?:\.0+)?$")
_LONGEST_DATE = 49
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d(?::?\d\d)?)?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d|\d{{4}})|(?:19|20)\d\d-[01]\d"
    rf"|\d\d?\.?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[t ,]+{_CLOCK})?|{_CLOCK}",
    re.IGNORECASE,
)


class AmbiguousNumber(ValueError):
    """A number such as 1,234, in a file that does not show which mark is decimal."""


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_date(cell: str) -> bool:
    return len(cell) <= _LONGEST_DATE and _DATE.fullmatch(cell) is not None


def _match_number(cell: str) -> re.Match[str] | None:
    if len(cell) > _LONGEST_NUMBER:
        return None
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2019", "'")
    return _NUMBER.fullmatch(cell)


def _decimal_mark(digits: str) -> str | None:
    """The decimal mark that `digits` implies: "" if it has no marks, None if it could be either."""
    if _EITHER_WAY.fullmatch(digits):
        return None
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0:
        return ""
    mark = digits[last]
    return mark if digits.count(mark) == 1 else _OTHER_MARK[mark]


def split_number(cell: str, decimal: str | None = ".") -> tuple[float, str] | None:
    """The value and the unit of a number as people write them, or None if `cell` is not one."""
    match = _match_number(cell)
    if not match or (match["sign"] == "(") != (match["close"] == ")"):
        return None
    mark = _decimal_mark(match["digits"])
    if mark is None:
        if decimal is None:
            raise AmbiguousNumber(cell)
        mark = decimal
    whole, _, fraction = match["digits"].partition(mark or ".")
    if _GROUPED.fullmatch(whole):
        whole = re.sub(r"\D", "", whole)
    signs = match["sign"] + match["inner"] + match["close"].strip(")")
    if not (whole + fraction).isdecimal() or len(signs) > 1:
        return None
    value = float(f"{whole}.{fraction}{match['exponent'] or ''}")
    if signs in ("-", "("):
        value = -value
    return value, match["before"] + match["after"].strip()


def find_contradiction(column: Iterable[str], decimal: str) -> str | None:
    """A cell with the other decimal mark, in a column that also has numbers such as 1.234."""
    other = _OTHER_MARK[decimal]
    cell_with_mark = {}
    for cell in column:
        match = _match_number(cell) if other in cell else None
        if match:
            cell_with_mark[_decimal_mark(match["digits"])] = cell
    return cell_with_mark.get(other) if None in cell_with_mark else None


def is_number(cell: str) -> bool:
    return _SIMPLE_NUMBER.fullmatch(cell) is not None or split_number(cell) is not None


def to_number(cell: str, decimal: str | None, unit: str) -> float:
    """The value of `cell`, NaN if it is missing. Raises ValueError if it is something else."""
    if is_missing(cell):
        return math.nan
    number = split_number(BOOLEANS.get(cell.lower(), cell), decimal)
    if number is None or number[1] not in ("", unit):
        raise ValueError(cell)
    return number[0]


def guess_decimal(cells: Iterable[str], presume_point: bool) -> str | None:
    """The decimal mark that most of the numbers show, or None if none shows it."""
    votes = {".": 0, ",": 0}
    has_point = False
    for cell in cells:
        match = _match_number(cell) if "." in cell or "," in cell else None
        if not match:
            continue
        has_point |= "." in cell
        mark = _decimal_mark(match["digits"])
        if mark and is_number(cell):
            votes[mark] += 1
            if votes[mark] == _ENOUGH_VOTES:
                break
    if votes[","] > votes["."]:
        return ","
    return "." if votes["."] or (has_point and presume_point) else None


def fold(text: str) -> str:
    """`text` without differences of case, spacing or Unicode form. Names are compared so."""
    if not (text.isascii() and text.isprintable()):
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return " ".join(text.casefold().split())


@lru_cache(maxsize=1)  # Several tests ask about the same name in turn.
def words_of(name: str) -> str:
    """`customerID` and `customer_id` alike give "customer id".

    It does not `fold`, which would make the sign of a count, "Nº", the name of an id, "no".
    """
    return " ".join(_WORD.findall(_HUMP.sub(" ", name))).lower()


def to_key(cell: str) -> str:
    """The form in which labels and categories are compared.

    "Yes." is "yes"; "+1.0" and "True" are "1".
    """
    key = fold(cell)
    if key[4:5] == "-":  # It may be a date.
        key = _IDLE_CLOCK.sub(r"\1 \2", key).strip()
    if _SCIENTIFIC.fullmatch(key):
        key = number_to_text(float(key.replace(",", ".")))
    whole = _WHOLE.fullmatch(key)
    if whole:
        sign, digits = whole.groups()
        return f"-{digits}" if sign == "-" and digits != "0" else digits
    if key.endswith(".") and key[-2:-1].isalpha():
        key = key[:-1]
    return BOOLEANS.get(key, key)
