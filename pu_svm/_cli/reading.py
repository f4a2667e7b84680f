"""The options that say how to read files."""

import argparse
from typing import Any

from pu_svm._io.read_options import DATE_ORDERS, FORMATS


def _delimiter(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)


def add_reading(parser: argparse.ArgumentParser) -> Any:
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
