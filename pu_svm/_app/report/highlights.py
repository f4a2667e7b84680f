"""The words of a text that raised its row, or that a reviewer asked to have marked."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pu_svm._app.features.encoders.terms import WORD, split_words
from pu_svm._app.io.cells import UNSPACED_SCRIPTS


class Piece(NamedTuple):
    """A stretch of text. Its highlight is "model", "include", "exclude", or "" for none."""

    text: str
    highlight: str


class Highlights(NamedTuple):
    """A reviewer's own phrases, which speak for a row or against it.

    A word that ends in * stands for every word that starts so.
    """

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()


MODEL_ONLY = Highlights()


class _Word(NamedTuple):
    text: str  # It is spelt as the model reads it.
    start: int
    end: int


def _words_in(text: str) -> Iterator[_Word]:
    for match in WORD.finditer(text):
        word = match[0]
        if word.isascii():
            yield _Word(word.lower(), match.start(), match.end())
            continue
        spans = [match.span()]
        if UNSPACED_SCRIPTS.search(word) and len(word) > 1:  # The model reads pairs of letters.
            spans = [(start, start + 2) for start in range(match.start(), match.end() - 1)]
        for start, end in spans:
            yield _Word(" ".join(split_words(text[start:end])), start, end)


def _phrase_spans(words: Sequence[_Word], phrase: str) -> list[tuple[int, int]]:
    """Where the words of a phrase follow each other."""
    wanted = list(_words_in(phrase))
    if not wanted:
        return []
    firsts = list(range(len(words) - len(wanted) + 1))
    for offset, word in enumerate(wanted):
        if phrase.startswith("*", word.end):
            firsts = [k for k in firsts if words[k + offset].text.startswith(word.text)]
        else:
            firsts = [k for k in firsts if words[k + offset].text == word.text]
    return [(words[k].start, words[k + len(wanted) - 1].end) for k in firsts]


def highlight(text: str, model_terms: Iterable[str], own: Highlights) -> list[Piece]:
    """Cut a text into pieces by highlight. The reviewer's own phrases override the model's."""
    model_words = {word for term in model_terms for word in term.split()}
    words = list(_words_in(text)) if model_words or own.include or own.exclude else []
    spans = [("model", word.start, word.end) for word in words if word.text in model_words]
    for kind, phrases in (("include", own.include), ("exclude", own.exclude)):
        for phrase in phrases:
            spans += [(kind, start, end) for start, end in _phrase_spans(words, phrase)]
    kinds = [""] * len(text)  # Each letter has a highlight.
    for kind, start, end in spans:
        kinds[start:end] = [kind] * (end - start)
    pieces = []
    start = 0
    for kind, run in groupby(kinds):
        end = start + len(list(run))
        pieces.append(Piece(text[start:end], kind))
        start = end
    return pieces
