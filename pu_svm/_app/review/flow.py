"""The numbers that a paper reports: PRISMA 2020's flow of records, and the reviewers' agreement."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import TypedDict

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.verdicts import DISPUTED, NO, YES, is_doubtful
from pu_svm._app.io.batch import PLACES_PER_FILE
from pu_svm._app.review.file.records import NOT_RECORDED, Origins
from pu_svm._app.review.file.state import State
from pu_svm._base.types import Integers


class Search(TypedDict):
    time: str
    identified: dict[str, int]
    duplicates: int


class Flow(TypedDict):
    """What `Review.flow` gives; its docstring explains the keys."""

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


def _search(origins: Origins, time: str, start: int, end: int) -> Search:
    by_file = _counts(origins.files, origins.places[start:end] // PLACES_PER_FILE)
    n_leads = int(origins.leads.searchsorted(end) - origins.leads.searchsorted(start))
    return Search(time=time, identified=dict(by_file), duplicates=end - start - n_leads)


def flow(state: State) -> Flow:
    contents, ledger, origins = state.contents, state.ledger, state.contents.origins
    additions = [change for change in state.changes if change.action == "add"]
    spans = pairwise([0, *(change.n_records for change in additions)])
    searches = [
        _search(origins, change.time, *span) for change, span in zip(additions, spans, strict=True)
    ]
    by_rule = _counts(origins.rule_names, origins.rules[origins.duplicates()])
    if n_dropped := contents.n_duplicates - by_rule.total():
        searches[0]["identified"][f"({NOT_RECORDED})"] = n_dropped
        searches[0]["duplicates"] += n_dropped
        by_rule[NOT_RECORDED] += n_dropped

    n_known, rejected = int(state.known().sum()), np.flatnonzero(ledger.codes == NO).tolist()
    n_included = n_known + int(np.count_nonzero(ledger.codes == YES))
    reasons = Counter(filter(None, map(ledger.exclusion_reason, rejected)))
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


def cohens_kappa(answers: Sequence[tuple[str, str]]) -> float:
    """Agreement beyond chance. It is NaN where both always gave one and the same answer."""
    first, second = (np.array(answers) == "yes").T
    by_chance = first.mean() * second.mean() + (~first).mean() * (~second).mean()
    if by_chance == 1:
        return float("nan")
    return float((np.mean(first == second) - by_chance) / (1 - by_chance))


def agreement(state: State) -> pa.Table:
    paired = state.ledger.paired_answers()
    return pa.table(
        {
            "first": pa.array([first for first, _ in paired], pa.string()),
            "second": pa.array([second for _, second in paired], pa.string()),
            "n_rows": pa.array(map(len, paired.values()), pa.int64()),
            "n_agreed": pa.array(
                [sum(a == b for a, b in of) for of in paired.values()], pa.int64()
            ),
            "kappa": pa.array(map(cohens_kappa, paired.values()), pa.float64()),
        }
    )
