"""The options that several commands share, and the checks of their values."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

from pu_svm._app.io.options import DATE_ORDERS
from pu_svm._app.io.readers import FORMATS

OptionGroup: TypeAlias = Any  # argparse has no public name for it.
Converter: TypeAlias = Callable[[str], float | str]
Number = TypeVar("Number", int, float)

_LARGEST_COUNT = 2**32 - 1
_FILES: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "FILE"}

# The flag that sets each role.
ROLE_FLAGS = {
    "label": ("--label", "marks the positive rows of a TABLE"),
    "id": ("--id", "names each row; unlabeled rows with a positive's id are merged with it"),
    "group": ("--group", "rows that share its value stay in one fold"),
    "weight": ("--weight", "how much each row counts"),
    "feature": ("--feature", "a number, or an ISO date, to learn from"),
    "category": ("--categorical", "a category, even if it is written as numbers"),
    "sequence": ("--sequence", "a protein, DNA or RNA sequence"),
    "characters": ("--characters", "a short string, such as a name or an address"),
    "text": ("--text", "free text"),
    "ignored": ("--ignore", "not used"),
}


def add_labeled_input(parser: argparse.ArgumentParser) -> OptionGroup:
    group = parser.add_argument_group(
        "input",
        "CSV, TSV, Excel, Parquet, JSON Lines, RIS, MEDLINE, libSVM, .npz, text or a folder;"
        " compressed or not; - is standard input",
    )
    group.add_argument("tables", nargs="*", metavar="TABLE", help="rows with a label column")
    group.add_argument("--positive", **_FILES, help="the known positives, or a list of their ids")
    group.add_argument("--unlabeled", "--unlabelled", **_FILES, help="everything else")
    group.add_argument(
        "--positive-label",
        action="append",
        default=[],
        metavar="VALUE",
        help="the label of a TABLE's positive rows, if it is not 1, yes or the like",
    )
    group.add_argument(
        "--unlabeled-label",
        action="append",
        default=[],
        metavar="VALUE",
        help="a label that means unlabeled; else, beside yes and blank, no means rejected",
    )
    return group


def add_output_style(group: OptionGroup) -> None:
    group.add_argument("--json", action="store_true", help="print the results as JSON")
    group.add_argument("-q", "--quiet", action="store_true", help="no progress, only warnings")
    group.add_argument("-v", "--verbose", action="store_true", help="say all that is known")


def add_drop_overlap(group: OptionGroup) -> None:
    group.add_argument(
        "--drop-overlap",
        action="store_true",
        help="merge rows that equal a positive, even by chance or under another id",
    )


def add_input_options(parser: argparse.ArgumentParser) -> OptionGroup:
    """The options that `input_arguments` reads. Gives the group of those about rows."""
    add_labeled_input(parser).add_argument(
        "--links", **_FILES, help="a network: the ids of each link's two ends, and perhaps a weight"
    )
    group = parser.add_argument_group(
        "columns", "by name or by position from 1; repeat a flag, or list several with commas"
    )
    for role, (flag, meaning) in ROLE_FLAGS.items():
        group.add_argument(
            flag, dest=f"role_{role}", action="append", default=[], metavar="COLUMN", help=meaning
        )
    group.add_argument(
        "--no-prepare", dest="prepare", action="store_false", help="use the numbers as they are"
    )

    group = parser.add_argument_group("rows")
    add_drop_overlap(group)
    group.add_argument("--seed", type=count(0), default=0, metavar="N", help="default: 0")
    add_reading(parser)
    return group


def read_number(
    text: str, kind: Callable[[str], Number], accepts: Callable[[Number], bool]
) -> Number | None:
    """The number in `text`, or None if it holds none that is finite and accepted."""
    with suppress(ValueError, OverflowError):
        value = kind(text)
        if math.isfinite(value) and accepts(value):
            return value
    return None


def number(
    kind: Callable[[str], Number], wanted: str, accepts: Callable[[Number], bool], *words: str
) -> Converter:
    """A converter for argparse, which takes a number that is `wanted` or one of `words`."""

    def convert(text: str) -> float | str:
        if text in words:
            return text
        value = read_number(text, kind, accepts)
        if value is not None:
            return value
        choices = " or ".join([wanted, *words])
        raise argparse.ArgumentTypeError(f"expected {choices}, not {text!r}")

    return convert


def count(least: int) -> Converter:
    wanted = f"a whole number from {least} to {_LARGEST_COUNT}"
    return number(int, wanted, lambda value: least <= value <= _LARGEST_COUNT)


def positive(*words: str) -> Converter:
    return number(float, "a number above 0", lambda value: value > 0, *words)


def _delimiter(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)


def add_reading(parser: argparse.ArgumentParser) -> OptionGroup:
    group = parser.add_argument_group("reading", "worked out from each file, unless set here")
    group.add_argument("--format", choices=FORMATS, metavar="NAME", help=", ".join(FORMATS))
    group.add_argument("--sheet", metavar="NAME", help="of a workbook; or its place from 1")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    group.add_argument("--delimiter", type=_delimiter, metavar="CHAR", help="or tab, or space")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")
    group.add_argument("--header", action=argparse.BooleanOptionalAction)
    group.add_argument(
        "--missing",
        action="append",
        metavar="WORD",
        help="a word or number that stands for no value, or COLUMN=WORD; can be repeated",
    )
    group.add_argument("--date-order", choices=DATE_ORDERS, help="of dates such as 01/02/03")
    return group
