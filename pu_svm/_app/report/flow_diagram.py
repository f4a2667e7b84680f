"""The identification and screening of a review, as a PRISMA 2020 flow diagram.

The layout follows Page and others (2021), BMJ 372:n71: the searches have one column, and the known
positives that of "other methods". It ends at the records whose full texts are to be sought.
"""

import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pu_svm._app.report.rendering import date_of
from pu_svm._app.review.flow import Flow, Route, searches_of
from pu_svm._base.messages import printable

# All lengths are in pixels.
_FONT_SIZE = 13
_LINE_HEIGHT = 18
_INDENT = 14
_MARGIN = 10
_PADDING = 12
_GAP = 36
_BAND_WIDTH = 28
_BOX_WIDTH = 300
_STEP = _BOX_WIDTH + _GAP
_LEAST_HEIGHT = 112
_LEFT = _MARGIN + _BAND_WIDTH + _PADDING
_ARROWHEAD = 8

_INK = "#1c2430"
_PHASE_COLOUR = "#cfe0f5"
_PHASES = ("Identification", "Screening", "Included")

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


class Stage(NamedTuple):
    kept: list[BoxLine]  # The records pass through this box.
    removed: list[BoxLine]  # This box stands to its right, and may be missing.


class Column(NamedTuple):
    """One route to inclusion. Each stage's records, less the totals beside them, go on."""

    title: str
    colour: str
    stages: list[Stage]


def by_file_name(identified: Mapping[str, int]) -> Mapping[str, int]:
    """Leave out the files' folders, which do not belong in a paper, if the names still differ."""
    # It knows both kinds of slash.
    named = {PureWindowsPath(file).name: n for file, n in identified.items()}
    return named if len(named) == len(identified) else identified


def _lines(depth: int, counts: Mapping[str, int]) -> list[BoxLine]:
    return [BoxLine(depth, label, n) for label, n in counts.items() if n]


def _identified(searches: list[tuple[str, dict[str, int]]]) -> list[BoxLine]:
    lines = [BoxLine(0, "Records identified", sum(sum(files.values()) for _, files in searches))]
    if len(searches) == 1:
        return lines + _lines(1, by_file_name(searches[0][1]))
    for number, (time, files) in enumerate(searches):
        name = "Later search, added" if number else "At the start,"
        lines.append(BoxLine(1, f"{name} {date_of(time)}", sum(files.values())))
        lines += _lines(2, by_file_name(files))
    return lines


def _not_included(route: Route) -> list[BoxLine]:
    reasons = _lines(1, route["excluded_by_reason"])
    if reasons:
        reasons += _lines(1, {"No reason given": route["excluded"] - sum(r.n for r in reasons)})
    undecided = _lines(0, {"Records undecided": route["undecided"]})
    return [BoxLine(0, "Records excluded", route["excluded"]), *reasons, *undecided]


def _via_searches(flow: Flow) -> Column:
    route = flow["via_searches"]
    others = {"Already known": route["already_known"], "Not screened": route["unread"]}
    removed = [BoxLine(1, "Duplicate records", route["duplicates"]), *_lines(1, others)]
    total = BoxLine(0, "Records removed before screening", sum(line.n for line in removed))
    stages = [
        Stage(_identified(searches_of(flow)), [total, *removed]),
        Stage([BoxLine(0, "Records screened", route["read"])], _not_included(route)),
    ]
    return Column("Identification of studies via databases and registers", "#ffd966", stages)


def _via_other_methods(route: Route) -> Column:
    identified = by_file_name(route["identified"])
    known = [BoxLine(0, "Records known beforehand", sum(identified.values()))]
    removed = _lines(0, {"Records listed twice": route["duplicates"]})
    if route["read"]:
        removed += [line for line in _not_included(route) if line.n]
    stages = [Stage(known + _lines(1, identified), removed)]
    return Column("Identified via other methods", "#dde1e6", stages)


def columns(flow: Flow) -> list[Column]:
    other = flow["via_other_methods"]
    return [_via_searches(flow), *([_via_other_methods(other)] if other["identified"] else [])]


def included(flow: Flow) -> list[BoxLine]:
    """The box in which the columns meet."""
    lines = [BoxLine(0, "Records included at screening", flow["included"])]
    if flow["known"]:
        lines.append(BoxLine(1, "From the searches", flow["via_searches"]["included"]))
        lines.append(BoxLine(1, "Known beforehand", flow["known"]))
    return lines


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


def _height(lines: list[BoxLine]) -> int:
    return max(_LINE_HEIGHT * len(_wrapped(lines)) + 2 * _PADDING, _LEAST_HEIGHT)


def _box(svg: Element, left: int, top: int, height: int, lines: list[BoxLine]) -> None:
    _add(svg, "rect", x=left, y=top, width=_BOX_WIDTH, height=height, fill="white", stroke=_INK)
    wrapped = _wrapped(lines)
    first = top + (height - len(wrapped) * _LINE_HEIGHT) // 2 + _FONT_SIZE
    for number, (depth, text) in enumerate(wrapped):
        x, y = left + _PADDING + depth * _INDENT, first + number * _LINE_HEIGHT
        _add(svg, "text", text, x=x, y=y, font_weight="normal" if depth else "bold")


def _band(svg: Element, text: str, colour: str, x: int, y: int, length: int, degrees: int) -> None:
    """A heading around the point (x, y). It runs to the right at 0 degrees, and up at -90."""
    place = f"translate({x} {y}) rotate({degrees})"
    size = {"x": -length // 2, "y": -_BAND_WIDTH // 2, "width": length, "height": _BAND_WIDTH}
    _add(svg, "rect", transform=place, rx=6, fill=colour, **size)
    _add(svg, "text", text, transform=place, dy="0.35em", text_anchor="middle", font_weight="bold")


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
    routes = columns(flow)
    heights = [_LEAST_HEIGHT, _LEAST_HEIGHT, _height(included(flow))]
    for column in routes:
        for phase, stage in enumerate(column.stages):
            heights[phase] = max(heights[phase], _height(stage.kept), _height(stage.removed))
    first_top = _MARGIN + _BAND_WIDTH + _PADDING
    tops = [first_top + sum(heights[:phase]) + phase * _GAP for phase in range(len(_PHASES))]
    middles = [top + height // 2 for top, height in zip(tops, heights, strict=True)]
    for name, middle, height in zip(_PHASES, middles, heights, strict=True):
        _band(svg, name, _PHASE_COLOUR, _MARGIN + _BAND_WIDTH // 2, middle, height, -90)

    left = _LEFT
    for title, colour, stages in routes:
        width = _BOX_WIDTH + (_STEP if stages[0].removed else 0)
        _band(svg, title, colour, left + width // 2, _MARGIN + _BAND_WIDTH // 2, width, 0)
        for phase, (kept, removed) in enumerate(stages):
            _box(svg, left, tops[phase], heights[phase], kept)
            if removed:
                _arrow(svg, left + _BOX_WIDTH, middles[phase], 0)
                _box(svg, left + _STEP, tops[phase], heights[phase], removed)
            x, bottom = left + _BOX_WIDTH // 2, tops[phase] + heights[phase]
            if left == _LEFT:
                _arrow(svg, x, bottom, 90)
            else:  # The known positives go past the screening, to the right of the last box.
                way = f"M{x} {bottom}V{middles[-1]}H{_LEFT + _STEP}"
                _add(svg, "path", d=way, stroke=_INK, fill="none")
                _arrow(svg, _LEFT + _STEP, middles[-1], 180)
        left += width + _GAP
    _box(svg, _LEFT, tops[-1], heights[-1], included(flow))

    width, height = left - _GAP + _MARGIN, tops[-1] + heights[-1] + _MARGIN
    svg.attrib.update(width=str(width), height=str(height), viewBox=f"0 0 {width} {height}")
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, "unicode") + "\n"
