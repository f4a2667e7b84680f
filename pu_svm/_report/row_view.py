"""A row laid out for reading: a title, passages of text and fields, with its reasons marked."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import pyarrow as pa

from pu_svm._features.encoders.tokens import WORD, split_words
from pu_svm._features.explain.reasons import Reason
from pu_svm._io import columns
from pu_svm._io.cells import UNSPACED_SCRIPTS

N_REASONS = 8  # to ask for; words need that many, and `strongest` drops the idle ones
_MOST_COLUMN_REASONS = 4  # with more, half of a table's fields would be marked
_LEAST_SHARE_OF_EFFECT = 0.15  # of the strongest reason's
_TITLE_NAMES = ("title", "subject", "headline")
_LONGEST_TITLE, _LONGEST_FIELD = 400, 160  # in characters; a longer cell is a passage
_MOST_FIELDS = 40  # the others are folded away
_MOST_VALUES_IN_CELL = 8  # nobody reads a longer vector

Marked = list[tuple[str, bool]]  # the pieces of a text, and whether each is a reason


class Field(NamedTuple):
    name: str
    value: str
    is_reason: bool


def _word_spans(text: str, words: Collection[str]) -> Iterator[range]:
    for match in WORD.finditer(text):
        if UNSPACED_SCRIPTS.search(match[0]) and len(match[0]) > 1:
            spans = [range(start, start + 2) for start in range(match.start(), match.end() - 1)]
        else:
            spans = [range(*match.span())]
        yield from (s for s in spans if " ".join(split_words(text[s.start : s.stop])) in words)


def mark_words(text: str, words: Collection[str]) -> Marked:
    """`words` are as the model has them: folded, and perhaps in pairs."""
    singles = {word for term in words for word in term.split()}
    places = {place for span in _word_spans(text, singles) for place in span} if singles else set()
    runs = groupby(enumerate(text), lambda item: item[0] in places)
    return [("".join(letter for _, letter in run), is_reason) for is_reason, run in runs]


def strongest(reasons: Sequence[Reason]) -> list[Reason]:
    """Of a row's reasons, which come strongest first, those worth a reader's attention."""
    strong = [r for r in reasons if r.effect >= _LEAST_SHARE_OF_EFFECT * reasons[0].effect]
    surplus = [r for r in strong if not r.is_word][_MOST_COLUMN_REASONS:]
    return [reason for reason in strong if reason not in surplus]


def _title_column(cells: Mapping[str, str], texts: Collection[str]) -> str | None:
    """One that is named so, or else the first of several texts."""
    named = [name for name in cells if set(re.split(r"[\W_]", name.lower())) & {*_TITLE_NAMES}]
    in_order = [name for name in cells if name in texts]
    choices = [name for name in named if name in texts or (texts and name.lower() == "title")]
    choices += in_order[:1] if len(in_order) > 1 else []
    return choices[0] if choices and 0 < len(cells[choices[0]]) <= _LONGEST_TITLE else None


@dataclass(frozen=True)
class RowView:
    file: str
    row: int
    id: str
    title: Marked
    passages: dict[str, Marked]
    fields: list[Field]
    more_fields: list[Field]
    why: list[str]

    @classmethod
    def of(
        cls,
        place: tuple[str, int, str],
        cells: Mapping[str, str],
        texts: Collection[str],
        reasons: Sequence[Reason],
    ) -> "RowView":
        """`place` is the file, row and id; `texts` names those of the `cells` that are text."""
        reasons = strongest(reasons)
        words = [reason.value or "" for reason in reasons if reason.is_word]

        def marked(name: str) -> Marked:
            lines = (" ".join(line.split()) for line in cells[name].splitlines())
            return mark_words("\n".join(lines), words if name in texts else [])

        title = _title_column(cells, texts)
        others = [name for name in cells if name != title]
        passages = {n: marked(n) for n in others if n in texts or len(cells[n]) > _LONGEST_FIELD}
        raising = {reason.column for reason in reasons}
        fields = [
            Field(name, " ".join(cells[name].split()), name in raising)
            for name in others
            # Beside a text, a gap is clutter; in a table it is a fact, and keeps fields in place.
            if name not in passages and (cells[name] or name in raising or not texts)
        ]
        shown = [field for k, field in enumerate(fields) if k < _MOST_FIELDS or field.is_reason]
        more = [field for field in fields[_MOST_FIELDS:] if not field.is_reason]
        why = list(dict.fromkeys(str(r.value if r.is_word else r) for r in reasons))
        return cls(*place, marked(title) if title else [], passages, shown, more, why)

    @property
    def headline(self) -> str:
        """What stands for the row in a list."""
        text = next(filter(None, [self.title, *self.passages.values()]), [])
        values = (field.value for field in self.fields if field.value)
        return "".join(piece for piece, _ in text) or " · ".join(values)


def _cells(column: pa.ChunkedArray) -> list[str]:
    if pa.types.is_boolean(column.type):
        return ["" if flag is None else str(flag) for flag in column.to_pylist()]
    plain = columns.to_plain(column)
    if len(parts := columns.split_nested("", plain)) > _MOST_VALUES_IN_CELL:
        return [f"({len(parts):,} values)"] * len(column)
    return columns.to_text(plain).to_pylist()


def views_of(
    rows: pa.Table, roles: Mapping[str, str], reasons: Sequence[Sequence[Reason]] | None = None
) -> list[RowView]:
    """For rows that a review handed out, given its `roles`."""
    own = {name: _cells(rows[name]) for name in rows.column_names if name in roles}
    ids = next((own.pop(name) for name in list(own) if roles[name] == "id"), [""] * len(rows))
    texts = [name for name in own if roles[name] == "text"]
    places = zip(rows["file"].to_pylist(), rows["row"].to_pylist(), ids, strict=True)
    return [
        RowView.of(place, {n: own[n][k] for n in own}, texts, reasons[k] if reasons else [])
        for k, place in enumerate(places)
    ]
