"""A text prepared for reading: cut into its sections, and with some of its words highlighted."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pu_svm._features.encoders.tokens import WORD, split_words
from pu_svm._io.cells import UNSPACED_SCRIPTS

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


def _words_with_places(text: str) -> Iterator[tuple[str, range]]:
    """The words of a text as the model reads them, each with the characters that it covers."""
    for match in WORD.finditer(text):
        if UNSPACED_SCRIPTS.search(match[0]) and len(match[0]) > 1:
            spans = [range(start, start + 2) for start in range(match.start(), match.end() - 1)]
        else:
            spans = [range(*match.span())]
        yield from ((" ".join(split_words(text[s.start : s.stop])), s) for s in spans)


def _patterns(phrase: str) -> list[str]:
    """The words of a phrase as the model reads them, keeping a * that follows one."""
    return [
        word + "*" * phrase.startswith("*", span.stop) for word, span in _words_with_places(phrase)
    ]


def _matches(word: str, pattern: str) -> bool:
    return word.startswith(pattern[:-1]) if pattern.endswith("*") else word == pattern


def highlight(text: str, model_terms: Iterable[str], own: Highlights) -> list[Piece]:
    """Cut a text into pieces by highlight. The reviewer's own phrases override the model's."""
    phrases = [("model", [word]) for term in model_terms for word in term.split()]
    phrases += [("include", _patterns(phrase)) for phrase in own.include]
    phrases += [("exclude", _patterns(phrase)) for phrase in own.exclude]
    words = list(_words_with_places(text)) if phrases else []
    kinds = [""] * len(text)
    for kind, patterns in phrases:
        for first in range(len(words) - len(patterns) + 1 if patterns else 0):
            if all(_matches(words[first + k][0], pattern) for k, pattern in enumerate(patterns)):
                start, stop = words[first][1].start, words[first + len(patterns) - 1][1].stop
                kinds[start:stop] = [kind] * (stop - start)
    runs = groupby(zip(text, kinds, strict=True), lambda pair: pair[1])
    return [Piece("".join(letter for letter, _ in run), kind) for kind, run in runs]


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
