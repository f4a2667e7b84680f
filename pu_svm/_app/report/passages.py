"""A text prepared for reading: cut into its sections, and with some of its words highlighted."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pu_svm._app.features.encoders.tokens import WORD, split_words
from pu_svm._app.io.cells import UNSPACED_SCRIPTS

# The words that the headings of structured abstracts are made of.
_HEADING_WORD = (
    "(?i:aims?|analysis|approach|background|conclusions?|context|data|design|discussion|extraction"
    "|findings|funding|hypothesis|implications|importance|interpretation|interventions?"
    "|introduction|key|limitations?|main|materials?|measure(?:ment)?s?|method(?:s|ology)?"
    "|objectives?|outcomes?|participants|patients|purpose|rationale|registration|relevance"
    "|research|results?|selection|settings?|significance|sources|study|subjects|summary|synthesis"
    "|trial)"
)
_HEADING = re.compile(
    r"(?:^|(?<=[.?!)\]] )|(?<=[a-z)]\.))(?=[A-Z])"  # at the start of a line or a sentence
    r"(?:(?P<capitals>[A-Z][A-Z,/&' ]{5,60}) ?:"  # anything in capitals, before a colon
    rf"|(?P<words>{_HEADING_WORD}(?:(?:,? (?i:and) |,? | ?[/&] ?){_HEADING_WORD}){{0,5}}+)"
    r"(?: ?:|(?:\. | ?[-\u2013\u2014] ?|\s)(?=[A-Z][a-z]|A )))\s*",  # or before a new sentence
    re.MULTILINE,
)
_LEAST_SECTIONS = 2


class Piece(NamedTuple):
    """A stretch of text. Its highlight is "model", "include", "exclude", or "" for none."""

    text: str
    highlight: str


class Section(NamedTuple):
    heading: str
    pieces: list[Piece]


class Highlights(NamedTuple):
    """A reviewer's own phrases, which speak for a row or against it.

    A word that ends in * stands for every word that starts so.
    """

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()


def _words_with_spans(text: str) -> Iterator[tuple[str, int, int]]:
    """The words of a text as the model reads them, each with its start and its end."""
    for match in WORD.finditer(text):
        if match[0].isascii():
            yield match[0].lower(), *match.span()
            continue
        spans = [match.span()]
        if UNSPACED_SCRIPTS.search(match[0]) and len(match[0]) > 1:
            spans = [(start, start + 2) for start in range(match.start(), match.end() - 1)]
        yield from ((" ".join(split_words(text[start:end])), start, end) for start, end in spans)


def _phrase_spans(words: Sequence[tuple[str, int, int]], phrase: str) -> list[tuple[int, int]]:
    """Where the words of a phrase follow each other."""
    wanted = list(_words_with_spans(phrase))
    firsts = list(range(len(words) - len(wanted) + 1)) if wanted else []
    for offset, (word, _, end) in enumerate(wanted):
        matches = str.startswith if phrase.startswith("*", end) else str.__eq__
        firsts = [first for first in firsts if matches(words[first + offset][0], word)]
    return [(words[first][1], words[first + len(wanted) - 1][2]) for first in firsts]


def highlight(text: str, model_terms: Iterable[str], own: Highlights) -> list[Piece]:
    """Cut a text into pieces by highlight. The reviewer's own phrases override the model's."""
    singles = {word for term in model_terms for word in term.split()}
    words = list(_words_with_spans(text)) if singles or any(own) else []
    spans = [("model", start, end) for word, start, end in words if word in singles]
    for kind, phrases in own._asdict().items():
        spans += [(kind, *span) for phrase in phrases for span in _phrase_spans(words, phrase)]
    kinds = [""] * len(text)
    for kind, start, end in spans:
        kinds[start:end] = [kind] * (end - start)
    pieces, start = [], 0
    for kind, run in groupby(kinds):
        end = start + len(list(run))
        pieces.append(Piece(text[start:end], kind))
        start = end
    return pieces


def split_sections(text: str) -> list[tuple[str, str]]:
    """The heading and the text of each section. A plain text is one section with no heading."""
    headings = list(_HEADING.finditer(text))
    if len(headings) < _LEAST_SECTIONS:
        return [("", text)] if text else []
    opening = text[: headings[0].start()].strip()
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    return [("", opening)] * bool(opening) + [
        ((heading["capitals"] or heading["words"]).strip(), text[heading.end() : end].strip())
        for heading, end in zip(headings, ends, strict=True)
    ]
