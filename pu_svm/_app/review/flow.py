"""PRISMA 2020's flow of records: where each came from, and what became of it."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from pu_svm._app.io.batch import PLACES_PER_FILE
from pu_svm._app.review.counting.tally import Counts, Tally
from pu_svm._app.review.file.records import NOT_RECORDED, Origins
from pu_svm._app.review.file.state import State
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import NO

# Known positives that were listed by id or labelled in a table have no file of their own.
_MARKED = "(marked in the search results)"


class Search(TypedDict):
    time: str
    identified: dict[str, int]
    duplicates: int


class Route(TypedDict):
    """A column of the diagram. `Flow` explains the keys."""

    identified: dict[str, int]
    duplicates: int
    duplicates_by_rule: dict[str, int]
    already_known: int
    unread: int
    read: int
    included: int
    excluded: int
    excluded_by_reason: dict[str, int]
    undecided: int


class Flow(TypedDict):
    """The counts of PRISMA 2020's flow diagram, as the dict that `Review.flow` gives.

    Every record that was identified is a duplicate, screened or not screened. The diagram and the
    methods paragraph show `via_searches` and `via_other_methods`.

    Attributes
    ----------
    identified : dict
        The number of records in each file.
    duplicates, duplicates_by_rule : int, dict
        The records that were merged into another.
    screened, included, excluded : int
        The rows that are decided; and of those, the positives and the noes.
    known : int
        Of `included`: the known positives.
    excluded_by_reason : dict
        The noes that have an exclusion reason.
    not_screened, undecided : int
        The other rows; and of those, the ones that are unsure or in conflict.
    searches : list of dict
        The "time", "identified" and "duplicates" of the start, and of each `Review.add`.
    screeners, arbiters : dict
        The number of rows that each person read, and that each settled.
    conflicts, conflicts_open : int
        The rows that were ever in conflict, and those that still are.
    imported : dict
        The number of decisions that were taken from each other tool.
    via_searches, via_other_methods : dict
        The pile, and the known positives. Each record of "identified" is one of "duplicates",
        "already_known" (a search found a known positive), "unread", "included", "excluded" or
        "undecided". "read" sums the last three, without the known positives that still stand.
        "duplicates_by_rule" and "excluded_by_reason" are as above.
    screened_twice : int
        Of the pile's rows that were read: those with verdicts of two screeners or more.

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
    >>> flow["via_searches"]["read"], flow["via_other_methods"]["included"]
    (2, 2)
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
    via_searches: Route
    via_other_methods: Route
    screened_twice: int


def _counts(names: Sequence[str], codes: Integers) -> Counter[str]:
    return Counter({names[code]: n for code, n in enumerate(np.bincount(codes).tolist()) if n})


def _searches(state: State) -> list[Search]:
    """A later search has the time at which the first copy of the review added it."""
    origins, events = state.contents.origins, state.ledger.events.values()
    times = {int(origins.places.searchsorted(e.place)): e.time for e in events if e.action == "add"}
    additions = [change for change in state.changes if change.action == "add"]
    starts = [0] + [change.n_records for change in additions[:-1]]
    return [
        _search(origins, start, change.n_records, times.get(start, change.time))
        for start, change in zip(starts, additions, strict=True)
    ]


def _search(origins: Origins, start: int, end: int, time: str) -> Search:
    by_file = _counts(origins.files, origins.places[start:end] // PLACES_PER_FILE)
    n_leads = int(origins.leads.searchsorted(end) - origins.leads.searchsorted(start))
    return Search(time=time, identified=dict(by_file), duplicates=end - start - n_leads)


def _in_files_of_known(origins: Origins, known: Mask) -> Mask:
    """The records of the files that brought known positives and nothing else."""
    files = origins.places // PLACES_PER_FILE
    of_known = np.setdiff1d(files[origins.leads[known]], files[~known[origins.positions]])
    return np.isin(files, of_known)


def _route(state: State, records: Mask, rows: Mask, counts: Counts) -> Route:
    """What became of some `records`. Those that are no duplicates are `rows`, or known."""
    origins, ledger = state.contents.origins, state.ledger
    # Of a row whose lead came by the other route, the first record is no duplicate on this one.
    is_duplicate = records & origins.is_duplicate
    crossing = np.flatnonzero(records & ~records[origins.leads[origins.positions]])
    is_duplicate[crossing[np.unique(origins.positions[crossing], return_index=True)[1]]] = False
    by_rule = _counts(origins.rule_names, origins.rules[is_duplicate])
    excluded = np.flatnonzero(rows & (ledger.codes == NO)).tolist()
    return Route(
        identified=dict(_counts(origins.files, origins.places[records] // PLACES_PER_FILE)),
        duplicates=by_rule.total(),
        duplicates_by_rule=dict(by_rule.most_common()),
        already_known=int(np.count_nonzero(records & ~is_duplicate & ~rows[origins.positions])),
        unread=counts.blank,
        read=counts.read,
        included=counts.yes,
        excluded=counts.no,
        excluded_by_reason=dict(
            Counter(filter(None, map(ledger.exclusion_reason, excluded))).most_common()
        ),
        undecided=counts.undecided,
    )


def _imported(state: State) -> dict[str, int]:
    details = (entry.detail for entry in state.ledger.entries)
    tools = Counter(one["tool"] for one in details if "tool" in one and "yields" not in one)
    return dict(Counter(state.contents.imported_before()) + tools)


def flow(state: State) -> Flow:
    contents, ledger, origins = state.contents, state.ledger, state.contents.origins
    tally, searches = Tally(state), _searches(state)
    is_known_record = _in_files_of_known(origins, contents.known)
    searched = _route(state, ~is_known_record, ~contents.known, tally.pile)
    other = _route(state, is_known_record, contents.known, tally.known)
    other["included"], other["unread"] = tally.known.blank, 0  # They need no verdict.
    n_marked = sum(tally.known) + other["duplicates"] - sum(other["identified"].values())
    if n_marked:
        other["identified"][_MARKED] = n_marked

    by_rule = _counts(origins.rule_names, origins.rules[origins.duplicates()])
    n_dropped = contents.n_duplicates - by_rule.total()
    if n_dropped:  # Version 1 dropped the pile's copies of known positives.
        for listing in (searches[0]["identified"], searched["identified"]):
            listing[f"({NOT_RECORDED})"] = n_dropped
        searches[0]["duplicates"] += n_dropped
        searched["already_known"] += n_dropped
        by_rule[NOT_RECORDED] += n_dropped

    n_included = searched["included"] + other["included"]
    reasons = Counter(searched["excluded_by_reason"]) + Counter(other["excluded_by_reason"])
    return Flow(
        identified={file: n for search in searches for file, n in search["identified"].items()},
        duplicates=contents.n_duplicates,
        screened=n_included + tally.whole.no,
        not_screened=tally.pile.blank + tally.whole.undecided,
        included=n_included,
        excluded=tally.whole.no,
        excluded_by_reason=dict(reasons.most_common()),
        known=tally.known.blank,
        undecided=tally.whole.undecided,
        searches=searches,
        duplicates_by_rule=dict(by_rule.most_common()),
        screeners=ledger.rows_by_reviewer("record"),
        arbiters=ledger.rows_by_reviewer("settle"),
        conflicts=tally.n_conflicts,
        conflicts_open=tally.whole.in_conflict,
        imported=_imported(state),
        via_searches=searched,
        via_other_methods=other,
        screened_twice=tally.n_screened_twice,
    )


def searches_of(flow: Flow) -> list[tuple[str, dict[str, int]]]:
    """The time and the files of each search, without the files of the known positives."""
    searched = flow["via_searches"]["identified"]
    return [
        (search["time"], {file: n for file, n in search["identified"].items() if file in searched})
        for search in flow["searches"]
    ]
