"""Verdicts that come in with the records: those on earlier sheets, and other tools' decisions."""

import re
from collections.abc import Sequence

from pu_svm._app.dataset.sheets.answers import Answer
from pu_svm._app.dataset.verdicts import BLANK, CODES, NO, UNSURE, YES
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.decisions import decisions_in
from pu_svm._app.review import recording
from pu_svm._app.review.file.records import Origins
from pu_svm._app.review.file.state import State
from pu_svm._app.review.recording import Verdict, reviewer_name
from pu_svm._base.messages import count_of, warn

# Copies of one record may bring different verdicts, as when one was excluded for being a duplicate.
# The later one in this list then counts, so that no positive is lost.
_BY_PRECEDENCE = (NO, UNSURE, YES)


def _unjudged(state: State, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """One verdict for each row and reviewer, which overrules no known positive and no verdict."""
    ordered = sorted(verdicts, key=lambda verdict: _BY_PRECEDENCE.index(verdict.code))
    chosen = {(verdict.row, verdict.reviewer): verdict for verdict in ordered}.values()
    known = state.contents.known
    if n_against := len(
        {verdict.row for verdict in chosen if known[verdict.row] and verdict.code == NO}
    ):
        warn(
            f"an earlier no on {count_of(n_against, 'known positive')} was left out; record it"
            " again if it is right"
        )
    return [
        verdict
        for verdict in chosen
        if not known[verdict.row] and not state.ledger.latest_by(verdict.row, verdict.reviewer)
    ]


def take_answers(state: State, answers: Sequence[Answer]) -> None:
    verdicts = recording.on_rows(state.contents.origins, answers, reviewer_name(None))
    recording.record_log(state, [verdict for verdict in verdicts if verdict.time], by_rank=False)
    state.catch_up()
    plain = [verdict for verdict in verdicts if not verdict.time and verdict.code != BLANK]
    recording.record(state, _unjudged(state, plain), by_rank=False)
    state.catch_up()


def take_decisions(state: State, chunks: Sequence[Batch], origins: Origins) -> None:
    """Other tools' decisions become verdicts. `origins` has the records of `chunks`."""
    by_tool: dict[str, list[Answer]] = {}
    for rows in chunks:
        places = rows.places.tolist()
        for one in decisions_in(rows):
            # A number would be taken for a place in this review's list of reasons.
            reason = re.sub(r"^(?=[\d.]+$)", "reason ", one.exclusion_reason)
            details = one.reviewer, one.note, reason
            answer = Answer(places[one.index], CODES[one.verdict], *details)
            by_tool.setdefault(one.tool, []).append(answer)
    for tool, answers in by_tool.items():
        verdicts = _unjudged(state, recording.on_rows(origins, answers, reviewer_name(None)))
        if n_taken := recording.record(state, verdicts, by_rank=False):
            state.contents.count_imported(tool, n_taken)
            n_yes, n_no = (sum(one.code == code for one in verdicts) for code in (YES, NO))
            warn(
                f"took {count_of(n_taken, 'decision')} from {tool} as verdicts:"
                f" {n_yes:,} yes, {n_no:,} no and {n_taken - n_yes - n_no:,} unsure"
            )
            state.catch_up()
