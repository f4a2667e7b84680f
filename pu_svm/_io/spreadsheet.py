"""Keeping users' text from being run as a formula when a CSV file is opened."""

import re

_FORMULA = re.compile(r"'*\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r]")
_HARMLESS = re.compile(r"-|[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")


def protect(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def unprotect(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and protect(cell[1:]) == cell else cell
