"""Making one row of the records that are the same thing, and splitting and merging them by hand.

Call these while the store is open for writing.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.decisions import joined_notes
from pu_svm._app.dataset.events import Event
from pu_svm._app.dataset.identity import first_in_each, linked_sets
from pu_svm._app.dataset.roles import id_names, names_with
from pu_svm._app.dataset.tool_notes import IMPORTED_NOTES
from pu_svm._app.features.encoders.terms import in_slices
from pu_svm._app.io import cells
from pu_svm._app.io.references import OWN_FIELDS, are_references, column_for
from pu_svm._app.review.file.contents import (
    Pairs,
    ReviewSettings,
    StoredRows,
    columns_in,
    save_contents,
)
from pu_svm._app.review.file.keys import Keys
from pu_svm._app.review.file.records import BY_HAND, PLACEHOLDER, Origins, as_batch
from pu_svm._app.review.file.state import State, log_change
from pu_svm._app.review.file.store import Store
from pu_svm._app.review.words import learn_words
from pu_svm._base.messages import count_of, warn
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import BLANK, NO, YES
from pu_svm.exceptions import InputError


def save_records(
    store: Store,
    action: str,
    settings: ReviewSettings,
    records: StoredRows,
    by_rules: Origins,
    doubtful: Pairs,
    by_hand: Sequence[Event] = (),
) -> None:
    """Save the rows that the rules, and then the splits and merges `by_hand`, make of `records`.

    The records are in the order of their places.
    """
    origins = _after_events(by_rules, by_hand, Keys(settings["id"], by_rules), records)
    numbers = origins.places.searchsorted(records.places)
    positions = origins.positions[numbers]
    copies = np.flatnonzero(np.bincount(positions)[positions] > 1)
    columns = columns_in(settings)
    n_at_start = store.value("SELECT min(n_records) FROM changes") or len(origins.places)
    leads = numbers.searchsorted(origins.leads)
    rows = _fuse(
        records, positions, leads, copies, id_names(columns), is_later=numbers >= n_at_start
    )
    if rows.metadata["known"][origins.leads < n_at_start].all():
        raise InputError("every unlabeled row is a copy of a known positive")
    texts = names_with(columns, "text")
    words = learn_words(rows.table, texts) if texts else None
    doubtful = doubtful.between_rows(by_rules)
    save_contents(store, settings, origins, by_rules, doubtful, rows, records.take(copies), words)
    log_change(store, action, len(origins.places))


def regroup(state: State) -> None:
    """Make the rows follow the splits and merges among the events."""
    contents, events = state.contents, state.splits_and_merges()
    records, by_rules = contents.records_as_read(), contents.by_rules
    after = _after_events(by_rules, events, contents.keys, records)
    before = contents.origins
    if (after.parents != before.parents).any() or (after.rules != before.rules).any():
        settings, doubtful = contents.settings, contents.doubtful
        save_records(state.store, "regroup", settings, records, by_rules, doubtful, events)
        state.catch_up()


def _after_events(
    origins: Origins, events: Sequence[Event], keys: Keys, records: StoredRows
) -> Origins:
    """Splits and merges in their order. One that a colleague has done already does nothing."""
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


def _fuse(
    records: StoredRows,
    positions: Integers,
    leads: Integers,
    copies: Integers,
    ids: list[str],
    is_later: Mask,
) -> StoredRows:
    """One row for each lead, which takes whatever it lacks from its duplicates.

    A reference takes the fullest abstract, and any other row the latest version under its id.
    `positions` has each record's row. `leads`, and `copies` for the records that share a row, are
    places in `records`. `is_later` marks those that were added after the start.
    """
    if not len(copies):
        return records.take(leads)
    names = records.table.column_names
    shared = records.table.take(copies)
    own_rows = positions[copies]
    is_paper = are_references(filter(None, names))
    current = leads.copy()
    if ids and ids[0] in names and not is_paper:
        own_ids = as_batch(shared.select(ids[:1])).ids(ids[0])
        is_version = (own_ids == own_ids[copies.searchsorted(leads[own_rows])]) & (own_ids != "")
        # The first pile's copy of a known positive is no later version of it.
        is_version &= is_later[copies] | ~records.metadata["known"][leads[own_rows]]
        np.maximum.at(current, own_rows[is_version], copies[is_version])
    is_duplicate = current[own_rows] != copies
    abstract = column_for("abstract", names) if is_paper else None
    fused = {}
    metadata = {name: values[leads] for name, values in records.metadata.items()}
    scored = current
    for name, column in zip(names, records.table.columns, strict=True):
        if name in (PLACEHOLDER, OWN_FIELDS) or pa.types.is_nested(column.type):
            fused[name] = column.take(current)
        elif name == IMPORTED_NOTES:
            fused[name] = _with_all_notes(column, leads, copies, own_rows)
        else:
            lengths = text_lengths(shared, name)
            lacking = -lengths if name == abstract else lengths == 0
            sources = leads.copy()
            sources[own_rows] = copies[first_in_each(own_rows, lacking, is_duplicate)]
            fused[name] = column.take(sources)
            if name == abstract:
                scored = sources
    if "first_margin" in metadata:  # A known row's margin is out of fold, so it stays.
        scored = np.where(metadata["known"], leads, scored)
        metadata["first_margin"] = records.metadata["first_margin"][scored]
    return StoredRows(pa.table(fused), metadata, records.features[current])


def _with_all_notes(
    column: pa.ChunkedArray, leads: Integers, copies: Integers, own_rows: Integers
) -> pa.Array:
    notes = column.take(leads).to_pylist()
    for row, own in zip(own_rows.tolist(), column.take(copies).to_pylist(), strict=True):
        notes[row] = joined_notes(notes[row] or "", own or "")
    return pa.array(notes, column.type)


def text_lengths(table: pa.Table, name: str) -> Integers:
    """The length of each cell's text. A word that stands for no value has none."""
    lengths = [np.empty(0, int)]
    for rows in in_slices(table.select([name])):
        codes, texts = as_batch(rows).text_codes(name)
        lengths.append(
            np.array([0 if cells.is_missing(text) else len(text) for text in texts])[codes]
        )
    return np.concatenate(lengths)


def abstract_lengths(table: pa.Table) -> Integers:
    name = column_for("abstract", table.column_names)
    return np.zeros(len(table), int) if name is None else text_lengths(table, name)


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
