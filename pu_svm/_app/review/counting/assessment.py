"""Working out the status of a review from its log."""

import numpy as np

from pu_svm._app.dataset.verdicts import BLANK, DISPUTED, NO, UNSURE, YES, is_doubtful
from pu_svm._app.review.counting.audit import check_confidence
from pu_svm._app.review.counting.bookkeeping import reading_of
from pu_svm._app.review.counting.counts import count_left
from pu_svm._app.review.counting.status import AuditFacts, ReviewStatus
from pu_svm._app.review.counting.stopping import rules
from pu_svm._app.review.file.state import State
from pu_svm._base.checks import check_number


def _audit_facts(state: State) -> list[AuditFacts]:
    return [
        {
            "kind": record.kind,
            "time": record.time,
            "n_rows": len(answers := record.answers(state.ledger)),
            "n_answered": int((answers != BLANK).sum()),
            "n_yes": int((answers == YES).sum()),
            "n_unsure": int(is_doubtful(answers).sum()),
            "n_skipped": record.n_skipped(state.ledger),
            "closed": record.closed_after is not None,
        }
        for record in state.audits
    ]


def status_of(state: State, recall: float, confidence: float) -> ReviewStatus:
    check_number("recall", recall, above=0, at_most=1)
    check_confidence(confidence)
    settings, codes = state.contents.settings, state.ledger.codes
    n_known = int(state.known().sum())
    n_yes, n_no, n_unsure, n_disputed = (
        int((codes == code).sum()) for code in (YES, NO, UNSURE, DISPUTED)
    )
    n_unreviewed = len(codes) - n_known - n_yes - n_no
    left, basis = count_left(state)
    n_left, low, high = left.summarize(confidence, n_unreviewed)
    n_found = n_yes + (0 if settings["case_control"] else n_known)
    recalls = [n_found / (n_found + n) if n else 1.0 for n in (n_left, high, low)]

    reading = reading_of(state, n_found - n_yes)
    most_left, goal = reading.most_left(recall), (reading, recall, confidence)
    audited = (low, high) if basis == "audit" else ()
    stop_basis = rules.basis_to_stop(reading, audited, len(state.pending()) > 0, recall, confidence)
    is_refuted = bool(audited) and low > most_left
    n_to_stop = 0 if stop_basis else rules.reads_to_pass(rules.TESTS, *goal)
    n_to_probably_done = n_to_stop and min(n_to_stop, rules.reads_to_pass(rules.FORECASTS, *goal))

    read = state.ledger.codes[state.ledger.in_reading_order()]
    n_double_checked, n_agreed = state.ledger.agreement()
    return ReviewStatus(
        n_known, n_yes, n_no, n_unreviewed, n_unsure, n_disputed,
        n_duplicates=state.contents.n_duplicates,
        n_left=n_left,
        n_left_interval=(low, high),
        basis=basis,
        recall=recalls[0],
        recall_interval=(recalls[1], recalls[2]),
        target_recall=recall,
        confidence=confidence,
        can_stop=stop_basis is not None,
        stop_basis=stop_basis,
        n_to_stop=n_to_stop,
        n_audit_waiting=len(state.pending()),
        audits=_audit_facts(state),
        reviewers=state.ledger.rows_by_reviewer(),
        n_double_checked=n_double_checked,
        n_agreed=n_agreed,
        case_control=settings["case_control"],
        probably_done=not (n_to_probably_done or is_refuted),
        n_to_probably_done=n_to_probably_done,
        n_since_last_find=int(np.append(read[::-1] == YES, True).argmax()),
        n_passed_over=int((reading.codes == BLANK).sum()),
        n_may_miss=most_left,
    )  # fmt: skip
