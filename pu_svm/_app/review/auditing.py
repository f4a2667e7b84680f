"""Drawing, adopting and closing audits. Call these inside `State.writing`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pu_svm._app.dataset.events import Event
from pu_svm._app.review.counting.counts import probabilities
from pu_svm._app.review.file import audits
from pu_svm._app.review.file.state import State
from pu_svm._base.messages import warn
from pu_svm._base.types import Integers
from pu_svm._pu.audit import OUTSIDE, Audit, Seed


def draw_audit(state: State, n: int, random_state: Seed, reviewer: str) -> Integers:
    """Draw and save an audit of the unread rows. Gives its rows."""
    frame = np.flatnonzero(state.unread())
    n_rows = state.contents.n_rows
    n_verdicts = len(state.ledger.entries)
    if not len(frame):
        return frame
    if random_state is None:
        if state.open_audits():
            earlier = state.open_audits()[-1]
            is_untouched = (earlier.drawn_after, len(earlier.audit.strata)) == (n_verdicts, n_rows)
            if is_untouched and len(earlier.audit.rows) == min(n, len(frame)):
                return earlier.audit.rows  # Asking twice is not meant to double the work.
        random_state = [state.contents.settings["seed"], len(state.audits), n_verdicts]
    audit = Audit.draw(probabilities(state)[frame], n, random_state)
    _log_audit(state, "guided", audit, frame, reviewer)
    return frame[audit.rows]


def adopt_sample(state: State, sample: Sequence[int], reviewer: str) -> None:
    """Make an audit of the user's own random sample, without the rows that were read before."""
    unread = state.unread()
    rows = np.array([row for row in dict.fromkeys(sample) if unread[row]], int)
    was_adopted = any(np.isin(record.audit.rows, sample).all() for record in state.audits)
    if not len(rows) and not was_adopted:
        warn("every row of the sample was read before, so it cannot count the unread rows")
    if not np.isin(rows, state.pending()).all():
        frame = np.flatnonzero(unread)
        audit = Audit.from_sample(frame.searchsorted(rows), len(frame))
        _log_audit(state, "plain", audit, frame, reviewer)


def _log_audit(state: State, kind: str, audit: Audit, frame: Integers, reviewer: str) -> None:
    """Save an audit that was drawn from the rows `frame`, renumbered as their records."""
    origins = state.contents.origins
    records = origins.leads[frame]
    strata = np.full(len(origins.places), OUTSIDE, np.int8)
    strata[records] = audit.strata
    over_records = replace(audit, rows=records[audit.rows], strata=strata)
    n_earlier = sum(event.action == "audit" for event in state.ledger.events.values())
    event = audits.as_event(over_records, kind, n_earlier, origins, state.contents.keys)
    state.log([event._replace(reviewer=reviewer)])


def close_audits(state: State, reviewer: str) -> None:
    if len(state.pending()):
        ids = tuple(record.id for record in state.open_audits())
        place = state.ledger.events[ids[-1]].place
        state.log([Event(place, reviewer=reviewer, action="close", replaces=ids)])
