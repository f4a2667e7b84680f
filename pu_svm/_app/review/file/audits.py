"""A review's audits: as events, which any copy of the review can read, and with their answers."""

import base64
import json
import zlib
from dataclasses import dataclass

import numpy as np

from pu_svm._app.dataset.events import Event, id_of
from pu_svm._app.review.file.keys import Keys
from pu_svm._app.review.file.ledger import Ledger
from pu_svm._app.review.file.records import Origins
from pu_svm._base.words import BLANK, UNSURE, is_decided
from pu_svm._pu.audit import OUTSIDE, Audit, as_sampled, is_in_order

_FIRST_STRATUM = ord("a")  # In a plan, each record's stratum is a letter.


@dataclass
class AuditRecord:
    """An audit as a review keeps it, with the answers that it has so far."""

    audit: Audit
    kind: str  # "guided" or "plain"
    time: str
    drawn_after: int  # The ledger had so many entries when the audit was drawn.
    closed_after: int | None = None
    id: str = ""

    def answers(self, ledger: Ledger) -> np.ndarray:
        """The verdict codes of its rows. Once it is closed, a row may be read for its rank."""
        codes = ledger.codes[self.audit.rows]
        if self.closed_after is None or (codes != BLANK).all():
            return codes
        return np.where(ledger.first[self.audit.rows] <= self.closed_after, codes, BLANK)

    def sample(self, ledger: Ledger) -> np.ndarray:
        """The answers that the count may use. A row that was passed over can be decided later."""
        in_sample = as_sampled(self.answers(ledger)) != BLANK
        codes = ledger.codes[self.audit.rows]
        return np.where(in_sample, np.where(is_decided(codes), codes, UNSURE), BLANK)

    def is_in_order(self, ledger: Ledger) -> bool:
        """Whether its rows were answered from the first on, with none left out."""
        return is_in_order(self.answers(ledger))

    def n_skipped(self, ledger: Ledger) -> int:
        """The rows of its sample that were passed over, and still have no verdict."""
        is_unread = ledger.codes[self.audit.rows] == BLANK
        return int((is_unread & (self.sample(ledger) != BLANK)).sum())


def as_event(audit: Audit, kind: str, n_earlier: int, origins: Origins, keys: Keys) -> Event:
    """`audit` is over the numbers of records, and `n_earlier` audits came before it.

    Two copies may each draw the same sample, which must then count once. So its id is not random.
    """
    letters = (audit.strata + _FIRST_STRATUM).astype(np.uint8).tobytes().decode()
    files = zip(keys.tags, keys.file_starts, keys.file_starts[1:], strict=False)
    places = origins.places[audit.rows]
    plan = {
        "rows": keys.of(places),
        "strata": {tag: letters[start:end] for tag, start, end in files if start < len(letters)},
        "expected_rates": audit.expected_rates.tolist(),
    }
    packed = base64.b64encode(zlib.compress(json.dumps(plan).encode())).decode()
    return Event(
        place=int(places[0]),
        action="audit",
        id=id_of(kind, n_earlier, plan["rows"]),
        detail={"kind": kind, "plan": packed},
    )


def over_rows(event: Event, origins: Origins, keys: Keys) -> Audit:
    """An event's audit, over today's rows. A record since merged into another leaves it."""
    plan = json.loads(zlib.decompress(base64.b64decode(event.detail["plan"])))
    starts = dict(zip(keys.tags, keys.file_starts.tolist(), strict=False))
    keys.check_tags(plan["strata"])
    strata = np.full(len(origins.places), OUTSIDE, np.int8)
    n_covered = 0
    for tag, letters in plan["strata"].items():
        end = starts[tag] + len(letters)
        strata[starts[tag] : end] = np.frombuffer(letters.encode(), np.int8) - _FIRST_STRATUM
        n_covered = max(n_covered, end)
    records = keys.records(plan["rows"])
    rows = origins.positions[records]
    return Audit(
        rows=rows[origins.leads[rows] == records],
        strata=strata[origins.leads[origins.leads < n_covered]],
        expected_rates=np.array(plan["expected_rates"], float),
    )
