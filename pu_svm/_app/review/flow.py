"""The numbers that a paper reports: PRISMA 2020's flow of records, and the reviewers' agreement."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import pyarrow as pa

from pu_svm._app.io.batch import PLACES_PER_FILE
from pu_svm._app.review.file.records import NOT_RECORDED, Origins
from pu_svm._app.review.file.state import Change, State
from pu_svm._base.types import Integers
from pu_svm._base.words import DISPUTED, NO, YES, is_doubtful

_AGREEMENT = pa.schema(
    {
        "first": pa.string(),
        "second": pa.string(),
        "n_rows": pa.int64(),
        "n_agreed": pa.int64(),
        "kappa": pa.float64(),
    }
)


class Search(TypedDict):
    time: str
    identified: dict[str, int]
    duplicates: int


class Flow(TypedDict):
    """The counts of PRISMA 2020's flow diagram, as the dict that `Review.flow` gives.

    Every record that was identified is a duplicate, screened or not screened.

    Attributes
    ----------
    identified : dict
        The number of records in each file.
    duplicates, duplicates_by_rule : int, dict
        The records that were merged into another.
    screened, included, excluded : int
        The rows that are decided; and of those, the positives and the rejected.
    known : int
        Of `included`: the known positives.
    excluded_by_reason : dict
        The rejected rows that have a reason.
    not_screened, undecided : int
        The other rows; and of those, the unsure or disputed.
    searches : list of dict
        The "time", "identified" and "duplicates" of the start, and of each `Review.add`.
    screeners, arbiters : dict
        The number of rows that each person judged, and that each settled.
    conflicts, conflicts_open : int
        The rows on which reviewers differed, and those that are still disputed.
    imported : dict
        The number of decisions that were taken from each other tool.

    Examples
    --------
    >>> from pu_svm import Review
    >>> known = {"id": ["a", "b"], "size": [9.1, 8.7]}
    >>> pile = {"id": ["c", "d", "e", "f"], "size": [1.2, 8.9, 2.5, 0.4]}
    >>> with Review.create(None, positive=known, unlabeled=pile) as review:
    ...     n_new = review.record({"id": ["d", "e"], "verdict": ["yes", "no"]})
    ...     flow = review.flow()
    >>> flow["identified"]
    {'positive': 2, 'unlabeled': 4}
    >>> flow["included"], flow["excluded"], flow["not_screened"]
    (3, 1, 2)
    """

    identified: dict[str, int]
    duplicates: int
    screened: int
    not_screened: int
    included: int
    excluded: int
    excluded_by_reason: dict[str, int]
    known: int
    undecided: int
    searches: list[Search]
    duplicates_by_rule: dict[str, int]
    screeners: dict[str, int]
    arbiters: dict[str, int]
    conflicts: int
    conflicts_open: int
    imported: dict[str, int]


def _counts(names: Sequence[str], codes: Integers) -> Counter[str]:
    return Counter({names[code]: n for code, n in enumerate(np.bincount(codes).tolist()) if n})


def _search(origins: Origins, start: int, addition: Change) -> Search:
    end = addition.n_records
    by_file = _counts(origins.files, origins.places[start:end] // PLACES_PER_FILE)
    n_leads = int(origins.leads.searchsorted(end) - origins.leads.searchsorted(start))
    return Search(time=addition.time, identified=dict(by_file), duplicates=end - start - n_leads)


def flow(state: State) -> Flow:
    contents, ledger, origins = state.contents, state.ledger, state.contents.origins
    additions = [change for change in state.changes if change.action == "add"]
    starts = [0] + [change.n_records for change in additions[:-1]]
    searches = [
        _search(origins, start, change) for start, change in zip(starts, additions, strict=True)
    ]
    by_rule = _counts(origins.rule_names, origins.rules[origins.duplicates()])
    n_dropped = contents.n_duplicates - by_rule.total()  # Only version 1 dropped records.
    if n_dropped:
        searches[0]["identified"][f"({NOT_RECORDED})"] = n_dropped
        searches[0]["duplicates"] += n_dropped
        by_rule[NOT_RECORDED] += n_dropped

    n_known = int(state.known().sum())
    rejected = np.flatnonzero(ledger.codes == NO).tolist()
    n_included = n_known + int(np.count_nonzero(ledger.codes == YES))
    reasons = Counter(ledger.exclusion_reason(row) for row in rejected)
    del reasons[""]
    return Flow(
        identified={file: n for search in searches for file, n in search["identified"].items()},
        duplicates=contents.n_duplicates,
        screened=n_included + len(rejected),
        not_screened=contents.n_rows - n_included - len(rejected),
        included=n_included,
        excluded=len(rejected),
        excluded_by_reason=dict(reasons.most_common()),
        known=n_known,
        undecided=int(is_doubtful(ledger.codes).sum()),
        searches=searches,
        duplicates_by_rule=dict(by_rule.most_common()),
        screeners=ledger.rows_by_reviewer("record"),
        arbiters=ledger.rows_by_reviewer("settle"),
        conflicts=ledger.n_conflicts(),
        conflicts_open=int(np.count_nonzero(ledger.codes == DISPUTED)),
        imported=contents.imported(),
    )


def agreement(state: State) -> pa.Table:
    lines = [
        {
            "first": first,
            "second": second,
            "n_rows": len(answers),
            "n_agreed": sum(one == other for one, other in answers),
            "kappa": _kappa(answers),
        }
        for (first, second), answers in state.ledger.paired_answers().items()
    ]
    return pa.Table.from_pylist(lines, _AGREEMENT)


def _kappa(answers: Sequence[tuple[str, str]]) -> float:
    """Cohen's kappa. It is NaN where both always gave one and the same answer."""
    is_yes = np.array(answers) == "yes"
    if is_yes.all() or not is_yes.any():
        return float("nan")
    n_differed = np.count_nonzero(is_yes[:, 0] != is_yes[:, 1])
    n_yes, n_no = is_yes.sum(axis=0), (~is_yes).sum(axis=0)
    n_by_chance = (n_yes[0] * n_no[1] + n_no[0] * n_yes[1]) / len(is_yes)
    return float(1 - n_differed / n_by_chance)
