"""Starting an audit of a review: drawing one, or adopting the user's own random sample."""

import numpy as np

from pu_svm._app.review.counting.audit import OUTSIDE, Audit, Seed
from pu_svm._app.review.counting.counts import probabilities
from pu_svm._app.review.file.state import State
from pu_svm._base.messages import warn


def _over_review(audit: Audit, frame: np.ndarray, n_rows: int) -> Audit:
    """From positions among the rows `frame` to positions in the review."""
    strata = np.full(n_rows, OUTSIDE, np.int8)
    strata[frame] = audit.strata
    return Audit(frame[audit.rows], strata, audit.expected_rates)


def draw_audit(state: State, n: int, random_state: Seed) -> np.ndarray:
    frame, n_rows = np.flatnonzero(state.unread()), state.contents.n_rows
    n_verdicts = len(state.ledger.entries)
    if not len(frame):
        return frame
    if random_state is None:
        for earlier in state.open_audits()[-1:]:
            is_untouched = (earlier.drawn_after, len(earlier.audit.strata)) == (n_verdicts, n_rows)
            if is_untouched and len(earlier.audit.rows) == min(n, len(frame)):
                return earlier.audit.rows  # asking twice is not meant to double the work
        random_state = [state.contents.settings["seed"], len(state.audits), n_verdicts]
    audit = _over_review(Audit.draw(probabilities(state)[frame], n, random_state), frame, n_rows)
    state.log_audit("guided", audit)
    return audit.rows


def adopt_sample(state: State, rows: np.ndarray) -> None:
    """Make an audit of the user's own random sample, without the rows that were read before."""
    if not state.unread()[rows].any() and not any(
        np.isin(record.audit.rows, rows).all() for record in state.audits
    ):
        warn("every row of the sample was read before, so it cannot count the unread rows")
    frame, rows = np.flatnonzero(state.unread()), rows[state.unread()[rows]]
    if not np.isin(rows, state.pending()).all():
        audit = Audit.from_sample(frame.searchsorted(rows), len(frame))
        state.log_audit("plain", _over_review(audit, frame, state.contents.n_rows))
