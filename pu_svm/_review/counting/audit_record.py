"""An audit as a review keeps it, with the answers that it has so far."""

from dataclasses import dataclass

import numpy as np

from pu_svm._dataset.verdicts import BLANK, UNSURE, is_decided
from pu_svm._review.counting.audit import Audit, as_sampled
from pu_svm._review.file.ledger import Ledger


@dataclass
class AuditRecord:
    audit: Audit
    kind: str  # "guided" or "plain"
    time: str
    drawn_after: int  # the length of the verdict log when it was drawn
    closed_after: int | None = None

    def answers(self, ledger: Ledger) -> np.ndarray:
        """The verdict codes of its rows. Once it is closed, a row may be read for its rank."""
        codes = ledger.codes[self.audit.rows]
        if self.closed_after is None or (codes != BLANK).all():
            return codes
        return np.where(ledger.first[self.audit.rows] <= self.closed_after, codes, BLANK)

    def sample(self, ledger: Ledger) -> np.ndarray:
        """The answers that the count may use. A row that was passed over can be decided later."""
        sampled, codes = as_sampled(self.answers(ledger)), ledger.codes[self.audit.rows]
        return np.where((sampled != BLANK) & is_decided(codes), codes, UNSURE * (sampled != BLANK))

    def n_skipped(self, ledger: Ledger) -> int:
        return int((self.sample(ledger)[ledger.codes[self.audit.rows] == BLANK] != BLANK).sum())
