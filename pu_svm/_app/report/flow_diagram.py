"""The identification and screening of a review, as a PRISMA 2020 flow diagram.

The layout follows Page and others (2021), BMJ 372:n71. It ends where a review ends, at the records
whose full texts are to be sought.
"""

import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pu_svm._app.report.rendering import date_of
from pu_svm._app.review.flow import Flow
from pu_svm._base.messages import printable

# All lengths are in pixels.
_FONT_SIZE = 13
_LINE_HEIGHT = 18
_INDENT = 14
_MARGIN = 10
_PADDING = 12
_GAP = 36
_PHASE_WIDTH = 28
_BOX_WIDTH = 400
_LEAST_HEIGHT = 112
_LEFT = _MARGIN + _PHASE_WIDTH + _PADDING
_RIGHT = _LEFT + _BOX_WIDTH + _GAP
_WIDTH = _RIGHT + _BOX_WIDTH + _MARGIN
_ARROWHEAD = 8

_INK = "#1c2430"
_PHASE_COLOUR = "#cfe0f5"

# The font is the viewer's, so the widths of letters are guesses that hold for wide fonts too.
_WIDE_LETTERS = "MWmw@%"
_NARROW_LETTERS = " \u00a0.,:;()fijlrt"
_EMS = {"wide": 1, "capital": 0.76, "plain": 0.64, "narrow": 0.38}
_BOLD_WIDENING = 1.1


class BoxLine(NamedTuple):
    """A count in a box. At depth 0 it is a total, and deeper it is a part of the one above."""

    depth: int
    label: str
    n: int


class Phase(NamedTuple):
    name: str
    kept: list[BoxLine]  # The records pass through this box, on the left.
    removed: list[BoxLine]  # This box is on the right, and may be missing.


def by_file_name(identified: Mapping[str, int]) -> Mapping[str, int]:
    """Leave out the files' folders, which do not belong in a paper, if the names still differ."""
    # It knows both kinds of slash.
    named = {PureWindowsPath(file).name: n for file, n in identified.items()}
    return named if len(named) == len(identified) else identified


def _files(depth: int, identified: Mapping[str, int]) -> list[BoxLine]:
    return [BoxLine(depth, file, n) for file, n in by_file_name(identified).items()]


def _identified(flow: Flow) -> list[BoxLine]:
    lines = [BoxLine(0, "Records identified", sum(flow["identified"].values()))]
    if len(flow["searches"]) == 1:
        return lines + _files(1, flow["identified"])
    for number, search in enumerate(flow["searches"]):
        name = "Later search, added" if number else "At the start,"
        n_records = sum(search["identified"].values())
        lines.append(BoxLine(1, f"{name} {date_of(search['time'])}", n_records))
        lines += _files(2, search["identified"])
    return lines


def _excluded(flow: Flow) -> list[BoxLine]:
    reasons = [BoxLine(1, reason, n) for reason, n in flow["excluded_by_reason"].items() if n]
    n_unexplained = flow["excluded"] - sum(line.n for line in reasons)
    if reasons and n_unexplained:
        reasons.append(BoxLine(1, "No reason given", n_unexplained))
    return [BoxLine(0, "Records excluded", flow["excluded"]), *reasons]


def phases(flow: Flow) -> list[Phase]:
    """The diagram's boxes. Each box on the left, less the one beside it, gives the next."""
    n_unread = flow["not_screened"] - flow["undecided"]
    removed = [
        BoxLine(0, "Records removed before screening", flow["duplicates"] + flow["not_screened"]),
        BoxLine(1, "Duplicate records", flow["duplicates"]),
        BoxLine(1, "Not screened: ranked last by the model", n_unread),
    ]
    if flow["undecided"]:
        removed.append(BoxLine(1, "Awaiting a decision", flow["undecided"]))
    included = [BoxLine(0, "Records included at screening", flow["included"])]
    if flow["known"]:
        included.append(BoxLine(1, "Known beforehand", flow["known"]))
        included.append(BoxLine(1, "Found by screening", flow["included"] - flow["known"]))
    return [
        Phase("Identification", _identified(flow), removed),
        Phase("Screening", [BoxLine(0, "Records screened", flow["screened"])], _excluded(flow)),
        Phase("Included", included, []),
    ]


def _ems(letter: str) -> float:
    if letter in _WIDE_LETTERS or unicodedata.east_asian_width(letter) in ("W", "F"):
        return _EMS["wide"]
    if letter in _NARROW_LETTERS:
        return _EMS["narrow"]
    return _EMS["capital" if letter.isupper() else "plain"]


def _wrap(text: str, room: float) -> Iterator[str]:
    """Break at spaces, and within a word that is wider than the room."""
    line = ""
    for letter in text:
        if _FONT_SIZE * sum(map(_ems, line + letter)) > room:
            if " " in line:
                full, line = line.rsplit(" ", 1)
            else:
                full, line = line, ""
            yield full
        line = (line + letter).lstrip(" ")
    yield line


def _wrapped(lines: list[BoxLine]) -> list[tuple[int, str]]:
    """The depth and the text of each line as it is drawn. A count is never broken."""
    wrapped = []
    for depth, label, n in lines:
        # XML cannot hold the two noncharacters, nor the controls that `printable` spells out.
        label = printable(" ".join(label.split())).translate({0xFFFE: None, 0xFFFF: None})
        room = (_BOX_WIDTH - 2 * _PADDING - depth * _INDENT) / (1 if depth else _BOLD_WIDENING)
        wrapped += [(depth, part) for part in _wrap(f"{label} (n\u00a0=\u00a0{n:,})", room)]
    return [(depth, part.replace("\u00a0", " ")) for depth, part in wrapped]


def _add(parent: Element, tag: str, text: str | None = None, /, **attributes: object) -> None:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    SubElement(parent, tag, named).text = text


def _box(svg: Element, left: int, top: int, height: int, lines: list[tuple[int, str]]) -> None:
    _add(svg, "rect", x=left, y=top, width=_BOX_WIDTH, height=height, fill="white", stroke=_INK)
    first = top + (height - len(lines) * _LINE_HEIGHT) // 2 + _FONT_SIZE
    for number, (depth, text) in enumerate(lines):
        x, y = left + _PADDING + depth * _INDENT, first + number * _LINE_HEIGHT
        _add(svg, "text", text, x=x, y=y, font_weight="normal" if depth else "bold")


def _arrow(svg: Element, x: int, y: int, degrees: int) -> None:
    """An arrow across a gap. It points right at 0 degrees, and down at 90."""
    neck, half = _GAP - _ARROWHEAD, _ARROWHEAD // 2
    outline = f"M0 0H{neck}V-{half}L{_GAP - 1} 0L{neck} {half}V0"
    _add(svg, "path", d=outline, stroke=_INK, transform=f"translate({x} {y}) rotate({degrees})")


def flow_diagram(flow: Flow) -> str:
    """An SVG document, which can also stand inside HTML."""
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "role": "img", "fill": _INK})
    svg.attrib |= {"font-family": "Arial, Helvetica, sans-serif", "font-size": str(_FONT_SIZE)}
    _add(svg, "title", "PRISMA 2020 flow diagram: identification and screening")
    _add(svg, "rect", width="100%", height="100%", fill="white")
    top = _MARGIN
    for phase in phases(flow):
        kept, removed = _wrapped(phase.kept), _wrapped(phase.removed)
        height = max(_LINE_HEIGHT * max(len(kept), len(removed)) + 2 * _PADDING, _LEAST_HEIGHT)
        middle = top + height // 2
        _add(
            svg,
            "rect",
            x=_MARGIN,
            y=top,
            rx=6,
            fill=_PHASE_COLOUR,
            width=_PHASE_WIDTH,
            height=height,
        )
        upright = f"translate({_MARGIN + _LINE_HEIGHT} {middle}) rotate(-90)"
        _add(svg, "text", phase.name, transform=upright, text_anchor="middle", font_weight="bold")
        _box(svg, _LEFT, top, height, kept)
        if removed:
            _arrow(svg, _LEFT + _BOX_WIDTH, middle, 0)
            _box(svg, _RIGHT, top, height, removed)
            _arrow(svg, _LEFT + _BOX_WIDTH // 2, top + height, 90)
        top += height + _GAP
    height = top - _GAP + _MARGIN
    svg.attrib.update(width=str(_WIDTH), height=str(height), viewBox=f"0 0 {_WIDTH} {height}")
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, "unicode") + "\n"
