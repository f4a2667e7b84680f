"""LaTeX in a reference, as plain text.

Exports leave %, $ and & unescaped, where LaTeX would drop the rest of the text. So pylatexenc is
given only single commands and formulas, and all other text stays as it is.
"""

import logging
import re
from functools import lru_cache
from itertools import accumulate

from pylatexenc.latex2text import LatexNodes2Text

logging.getLogger("pylatexenc").addHandler(logging.NullHandler())  # It reports what it passes over.

_LATEX = LatexNodes2Text(strict_latex_spaces=True)
_LONGEST_FORMULA = 300
_DEEPEST_NESTING = 6  # pylatexenc's time can double with each level.
_TOKEN = re.compile(
    rf"""
    # A formula has markup in its first word. Or it stands as a word does, and starts with no price.
      (?P<formula>
        \$\$?(?=\s?[^\s$]{{0,20}}?(?:[_^<>]|\\[A-Za-z]))[^$]{{1,{_LONGEST_FORMULA}}}(?<!\\)\$\$?
        (?![_^])
      | (?<!\w)\$(?!\s|[\d.,]++(?:\s+\w|/[a-z]{{3}}))
        [^$]{{1,{_LONGEST_FORMULA}}}(?<![\s\\])\$(?![\d_^]))
    | (?P<script>[_^](?=\{{)|\\textsuperscript\b)
    | (?P<accent>\\(?:[`'^"~=.]|[uvHckrdb](?![A-Za-z]))\ ?(?:\{{\\?[A-Za-z]\}}|\\[ij]\b|[A-Za-z]))
    | (?P<unseen>[{{}}]|\\vphantom\{{\\[{{}}]\}})
    | (?P<name>\\[A-Za-z]{{1,30}}+)
    | (?P<tie>(?<=[A-Za-z.])~(?=[A-Za-z]))
    | \\.
    """,
    re.VERBOSE,
)
# pylatexenc lacks these, or gives a character that only looks like them.
_SIGNS = {
    r"\textless": "<", r"\textgreater": ">", r"\textbackslash": "\\", r"\textbar": "|",
    r"\textasciicircum": "^", r"\^": "^", r"\textasciitilde": "~", r"\~": "~",
    r"\textbraceleft": "{", r"\textbraceright": "}", r"\textunderscore": "_",
    r"\textquotedbl": '"', r"\textquotesingle": "'", r"\textdollar": "$",
    r"\TeX": "TeX", r"\LaTeX": "LaTeX", r"\par": " ", r"\newline": " ",
}  # fmt: skip
# CO$_2$ and $^{14}$C become CO2 and 14C, as databases write them. A power of a number keeps its ^.
_SCRIPT_MARK = re.compile(r"_|(?<!\d)\^")


@lru_cache(maxsize=2**12)
def _decode(latex: str) -> str:
    depths = accumulate((mark in "[{") - (mark in "]}") for mark in latex)
    if max(depths, default=0) > _DEEPEST_NESTING:
        return ""
    try:
        text = _SIGNS.get(latex) or _LATEX.latex_to_text(latex)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return ""  # A command wanted arguments.
    return "" if "%s" in text or "%(" in text else text


def _replace(token: re.Match[str]) -> str:
    latex, text = token[0], token.string
    before = text[token.start() - 1 : token.start()]
    match token.lastgroup:
        case "formula":
            formula = re.sub(r"(?<!\\)(?=[%&#])", r"\\", latex.strip("$ "))
            plain = (_decode(formula) or formula).replace("^∘", "°")
            if before.isdigit() and plain.startswith("^"):
                return plain
            return _SCRIPT_MARK.sub("", plain)
        case "script":
            return "^" if latex != "_" and before.isdigit() else ""
        case "unseen":
            return ""
        case "tie":
            return " "
        case "name":
            # A name beside a brace sets a style. An unknown one elsewhere is text, as in and\or.
            is_style = before == "{" or text.startswith(("{", " {"), token.end())
            return _decode(latex) or ("" if is_style else latex)
    return _decode(latex)


def to_plain(text: str) -> str:
    return _TOKEN.sub(_replace, text)
