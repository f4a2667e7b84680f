"""The decisions that ASReview and Rayyan leave in their exports."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.references import OWN_FIELDS

NOTE_COLUMNS = (OWN_FIELDS, "notes", "note")
_VERDICTS = {
    "included": "yes", "excluded": "no", "maybe": "unsure",
    "true": "yes", "false": "no",
    "relevant": "yes", "irrelevant": "no",
    "1": "yes", "0": "no",
}  # fmt: skip
_ASREVIEW = re.compile(r"\bASReview_(relevant|irrelevant)\b")
# As in: RAYYAN-INCLUSION: {"Ann"=>"Excluded"} | RAYYAN-EXCLUSION-REASONS: wrong population
_RAYYAN = re.compile(r"RAYYAN-INCLUSION: *\{([^{}]*)\}")
_RAYYAN_VOTE = re.compile(r'"([^"]*)" *(?:=>|=&gt;|:) *"?(\w+)')
_RAYYAN_REASONS = re.compile(r"RAYYAN-EXCLUSION-REASONS:(.*?)(?:\||<|RAYYAN-|USER-NOTES|$)", re.M)
# What either tool adds to a note, which runs to the end of its line.
_MENTION = r"ASReview_\w+|asreview_\w+:.*|(RAYYAN-[A-Z-]+|USER-NOTES):.*"


@dataclass(frozen=True)
class Decision:
    """One reviewer's decision on one row of a batch."""

    index: int  # the row's position in the batch
    tool: str  # "ASReview" or "Rayyan"
    verdict: str  # "yes", "no" or "unsure"
    reviewer: str = ""
    exclusion_reason: str = ""
    note: str = ""


def decision_columns(names: Iterable[str]) -> list[str]:
    """The columns that ASReview adds to a table.

    Its first versions call the decision `included`. Collections of finished reviews use that name
    for the answer, so it counts only beside another of ASReview's columns.
    """
    names = list(names)
    own = [name for name in names if cells.fold(name).startswith("asreview_")]
    return own + [name for name in names if own and cells.fold(name) == "included"]


def _in_columns(rows: Batch) -> Iterator[Decision]:
    names = {cells.fold(name) for name in decision_columns(rows.columns)}
    label = "asreview_label" if "asreview_label" in names else "included"
    if label not in names:
        return
    blank = np.full(len(rows), "", object)
    reviewers = rows.texts("asreview_user_name") if "asreview_user_name" in names else blank
    notes = rows.texts("asreview_note") if "asreview_note" in names else blank
    for index, key in enumerate(rows.keys(label)):
        if key in _VERDICTS:
            yield Decision(index, "ASReview", _VERDICTS[key], reviewers[index], note=notes[index])


def _in_note(index: int, text: str) -> Iterator[Decision]:
    for word in _ASREVIEW.findall(text):
        yield Decision(index, "ASReview", _VERDICTS[word])
    all_reasons = _RAYYAN_REASONS.findall(text)
    last_reasons = all_reasons[-1].strip() if all_reasons else ""
    for votes in _RAYYAN.findall(text.replace('\\"', '"')):
        for reviewer, word in _RAYYAN_VOTE.findall(votes):
            verdict = _VERDICTS.get(word.lower())
            if verdict:
                reasons = last_reasons if verdict == "no" else ""
                yield Decision(index, "Rayyan", verdict, reviewer, exclusion_reason=reasons)


def _in_notes(rows: Batch) -> Iterator[Decision]:
    for name in filter(rows.has, NOTE_COLUMNS):
        notes = rows.text_array(name)
        has_one = pc.match_substring_regex(notes, "ASReview_|RAYYAN-INCLUSION")
        for index in np.flatnonzero(has_one.to_numpy(zero_copy_only=False)).tolist():
            yield from _in_note(index, notes[index].as_py())


def decisions_in(rows: Batch) -> list[Decision]:
    """The decisions on some references, in the order of the rows.

    Where a row has several by one reviewer in one tool, as after a second export, the last counts.
    """
    if not rows.is_references:
        return []
    found = (*_in_notes(rows), *_in_columns(rows))
    latest = {(one.index, one.tool, one.reviewer): one for one in found}
    return sorted(latest.values(), key=lambda decision: decision.index)


def without_decisions(rows: Batch) -> Batch:
    """`rows` as a reviewer may see them who must not be swayed by the earlier decisions."""
    if not rows.is_references:
        return rows
    hidden = decision_columns(rows.columns)
    columns = {name: column for name, column in rows.columns.items() if name not in hidden}
    for name in [name for name in columns if cells.fold(name) in NOTE_COLUMNS]:
        notes = rows.text_array(name)
        if pc.any(pc.match_substring_regex(notes, _MENTION)).as_py():
            notes = pc.replace_substring_regex(notes, rf"[ |]*({_MENTION})", "")
            columns[name] = pc.replace_substring_regex(notes, r"(?m)\nN1  - *$", "")
    return replace(rows, columns=Columns.of(columns))
