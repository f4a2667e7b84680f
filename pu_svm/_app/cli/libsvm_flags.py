"""Parses flags as libSVM does: each is a letter and a value, and they precede the file names."""

import re
from collections.abc import Callable

from pu_svm._app.cli.errors import UsageError
from pu_svm._app.cli.options import Number, read_number


def split_flags(argv: list[str], usage: str) -> tuple[list[tuple[str, str]], list[str]]:
    if argv in (["--help"], ["-h"], []):
        print(usage)
        raise SystemExit(0 if argv else 2)
    flags = []
    rest = list(argv)
    while rest and rest[0].startswith("-") and rest[0] != "-":
        flag = rest.pop(0)
        if flag != "-q" and not rest:
            raise UsageError(f"{flag} needs a value")
        flags.append((flag, "" if flag == "-q" else rest.pop(0)))
    return flags, rest


def whole(text: str) -> int:
    """Reads 2 or 2.0. libSVM would also take 2.5 and 2e1, but each as 2, so they are refused."""
    return int(re.sub(r"\.0*\s*$", "", text))


def convert(
    flag: str,
    text: str,
    kind: Callable[[str], Number],
    wanted: str,
    accepts: Callable[[Number], bool],
) -> Number:
    if (value := read_number(text, kind, accepts)) is None:
        raise UsageError(f"{flag} takes {wanted}, not {text!r}")
    return value


def switch(flag: str, text: str) -> bool:
    return bool(convert(flag, text, whole, "0 or 1", (0, 1).__contains__))
