"""Splitting and merging records by hand. Call these inside `State.writing`."""

from dataclasses import replace

import numpy as np

from pu_svm._app.dataset.events import Event
from pu_svm._app.dataset.identity import first_in_each, linked_sets
from pu_svm._app.review.file.contents import StoredRows
from pu_svm._app.review.file.records import BY_HAND, Origins
from pu_svm._app.review.file.state import State
from pu_svm._app.review.fusing import save_records
from pu_svm._base.messages import count_of, warn
from pu_svm._base.types import Integers
from pu_svm._base.words import BLANK, NO, YES
from pu_svm.exceptions import InputError


def regroup(state: State) -> None:
    """Make the rows follow the splits and merges among the events."""
    contents, before = state.contents, state.contents.origins
    records, by_rules = contents.records_as_read(), contents.by_rules
    after = after_events(state, by_rules, records)
    if (after.parents != before.parents).any() or (after.rules != before.rules).any():
        settings, doubtful = contents.settings, contents.doubtful
        save_records(state.store, "regroup", settings, records, after, by_rules, doubtful)
        state.catch_up()


def after_events(state: State, origins: Origins, records: StoredRows) -> Origins:
    """Replay the splits and merges. One that a colleague has done already does nothing."""
    events, keys = state.splits_and_merges(), state.contents.keys
    if not events:
        return origins
    origins, (by_hand,) = origins.with_rules([BY_HAND])
    parents, rules = origins.parents.copy(), origins.rules.copy()
    is_known = np.isin(origins.places, records.places[records.metadata["known"]])
    for event in events:
        record = int(origins.places.searchsorted(event.place))
        other, *along = keys.records([event.detail["other"], *event.detail.get("along", ())])
        lead, others_way = _way_to_lead(parents, record)[-1], _way_to_lead(parents, other)
        if event.action == "merge" and lead != others_way[-1]:
            staying, going = sorted([others_way[-1], lead], key=lambda one: not is_known[one])
            parents[going], rules[going] = staying, by_hand
        elif event.action == "split" and lead == others_way[-1]:
            if record in others_way[1:]:  # A colleague merged them the other way round.
                record = others_way[others_way.index(record) - 1]
            along = [one for one in along if parents[one] == parents[record]]
            parents[[record, *along]] = record
    return replace(origins, parents=parents, rules=rules)


def _way_to_lead(parents: Integers, record: int) -> list[int]:
    way = [record]
    while parents[way[-1]] != way[-1]:
        way.append(parents[way[-1]])
    return way


def split(state: State, named: Integers, named_with: Integers, reviewer: str) -> int:
    """Give each record that is `named` a row of its own. Gives the number of changes.

    `named_with` has the other record of each line, or the same again if the line named only one.
    Two records that are apart already are taken off the list of doubtful pairs.
    """
    contents, doubtful = state.contents, state.doubtful()
    before = contents.origins
    pairs = before.pair_keys(named, named_with)
    dismissed = doubtful.take(np.isin(before.pair_keys(doubtful.first, doubtful.second), pairs))
    events = _events(state, "split", dismissed.second, dismissed.first, reviewer)

    after = _without(before, np.unique(named[pairs < 0]), contents.records_as_read())
    leaving = np.setdiff1d(after.leads, before.leads)
    moved = np.setdiff1d(np.flatnonzero(after.parents != before.parents), leaving)
    parting = _events(state, "split", leaving, before.parents[leaving], reviewer)
    for record, event in zip(leaving, parting, strict=True):
        along = contents.keys.of(before.places[moved[after.parents[moved] == record]])
        # A new row was never ranked, so the counts must allow that it is positive until it is read.
        events.append(event.with_detail(along=along, passed=contents.keys.of([event.place])))
    if events:
        state.log(events)
        regroup(state)
    return len(events)


def merge(state: State, first: Integers, second: Integers, reviewer: str) -> int:
    """Make one row of the rows of each pair of records. Gives the number of rows that went."""
    contents, ledger = state.contents, state.ledger
    origins = contents.origins
    sets = linked_sets(contents.n_rows, origins.positions[first], origins.positions[second])
    # The row that was read first stays, so that its verdict keeps the depth that was noted for it.
    staying = first_in_each(sets, ~contents.known, ledger.codes == BLANK, ledger.first)
    going = np.flatnonzero(staying != np.arange(contents.n_rows))
    if not len(going):
        return 0

    codes = np.where(state.known(), YES, ledger.codes)
    n_torn = len(np.intersect1d(sets[codes == YES], sets[codes == NO]))
    if n_torn:
        warn(
            f"{count_of(n_torn, 'merged row')} had both a yes and a no. Such a row is now in"
            " conflict, unless it is a known positive, for which the no stands"
        )
    leads = origins.leads
    state.log(_events(state, "merge", leads[going], leads[staying[going]], reviewer))
    regroup(state)
    return len(going)


def _events(
    state: State, action: str, records: Integers, others: Integers, reviewer: str
) -> list[Event]:
    places = state.contents.origins.places
    keys = state.contents.keys.of(places[others])
    return [
        Event(place, reviewer=reviewer, action=action, detail={"other": key})
        for place, key in zip(places[records].tolist(), keys, strict=True)
    ]


def _without(origins: Origins, leaving: Integers, records: StoredRows) -> Origins:
    """The origins after the records `leaving` are split off.

    A duplicate takes along the records that were merged into it. A lead takes none.
    """
    is_kept = np.isin(origins.places, records.places)
    is_known = np.isin(origins.places, records.places[records.metadata["known"]])
    duplicates = leaving[origins.is_duplicate[leaving]]
    parents = origins.parents.copy()
    parents[duplicates] = duplicates
    # A lead that is named together with one of its duplicates is only to be parted from that one.
    leads = np.setdiff1d(leaving, origins.leads[origins.positions[duplicates]])
    leads = leads[~origins.is_duplicate[leads]]
    left = np.flatnonzero(origins.is_duplicate & np.isin(origins.parents, leads))
    parents[left] = left[first_in_each(origins.parents[left], ~is_kept[left], ~is_known[left])]
    after = replace(origins, parents=parents)
    lost = after.leads[~is_kept[after.leads]]
    if len(lost):
        raise InputError(
            f"{origins.describe(lost[0])} was merged by an earlier pu_svm, which kept no copy of"
            " it; `add` it from a file, and then split that copy off"
        )
    return after
