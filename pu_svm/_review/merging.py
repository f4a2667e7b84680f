"""Making one row of the records that are the same thing, and splitting or merging them by hand."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pu_svm._base.types import Integers
from pu_svm._dataset.verdicts import BLANK, NO, YES
from pu_svm._io import cells
from pu_svm._io.messages import count_of, warn
from pu_svm._io.references import OWN_FIELDS, are_references, column_for
from pu_svm._review.file.contents import Pairs, StoredRows, save_contents
from pu_svm._review.file.records import PLACEHOLDER, RULE_CODE, Origins, as_batch
from pu_svm._review.file.state import State, log_change
from pu_svm._review.file.store import Store
from pu_svm._review.file.tables import Stored
from pu_svm._review.ranking.words import learn_words
from pu_svm.exceptions import InputError

BY_HAND = "by hand"


def first_in_each(sets: Integers, *preferences: np.ndarray) -> Integers:
    """For each item, the first of its set: by the lowest `preferences`, then by its position."""
    order = np.lexsort(preferences[::-1]) if preferences else np.arange(len(sets))
    _, firsts, own = np.unique(sets[order], return_index=True, return_inverse=True)
    chosen = np.empty_like(order)
    chosen[order] = order[firsts][own]
    return chosen


def with_rules(origins: Origins, names: Iterable[str]) -> tuple[Origins, np.ndarray]:
    """The origins with these rules among their `rule_names`, and the place of each in that list."""
    places = {name: place for place, name in enumerate(origins.rule_names)}
    codes = np.array([places.setdefault(name, len(places)) for name in names], RULE_CODE)
    return replace(origins, rule_names=list(places)), codes


def _lengths(cells_of: pa.Table, name: str) -> Integers:
    """The length of each cell's text. A word that stands for no value has none."""
    codes, texts = as_batch(cells_of.select([name])).text_codes(name)
    return np.array([0 if cells.is_missing(text) else len(text) for text in texts], int)[codes]


def abstract_lengths(table: pa.Table) -> Integers:
    name = column_for("abstract", table.column_names)
    return np.zeros(len(table), int) if name is None else _lengths(table, name)


def _fuse(
    records: StoredRows, positions: Integers, leads: Integers, copies: Integers
) -> StoredRows:
    """One row for each lead. A reference takes the fullest abstract, and whatever its lead lacks.

    `positions` has each record's row. `leads`, and `copies` for the records that share a row, are
    places in `records`.
    """
    rows, names = records.take(leads), records.table.column_names
    if not len(copies) or not are_references(filter(None, names)):
        return rows
    shared, own_rows = records.table.take(copies), positions[copies]
    is_duplicate, abstract = leads[own_rows] != copies, column_for("abstract", names)
    fused, marks = dict(zip(names, rows.table.columns, strict=True)), dict(rows.marks)
    for name in names:
        if name in (PLACEHOLDER, OWN_FIELDS) or pa.types.is_nested(fused[name].type):
            continue
        lengths = _lengths(shared, name)
        best = first_in_each(own_rows, -lengths if name == abstract else lengths == 0, is_duplicate)
        sources = leads.copy()
        sources[own_rows] = copies[best]
        if not np.array_equal(sources, leads):
            fused[name] = records.table[name].take(sources)
        if name == abstract and "first_margin" in marks:  # a known row's is out of fold, and stays
            fullest = np.where(marks["known"], leads, sources)
            marks["first_margin"] = records.marks["first_margin"][fullest]
    return StoredRows(pa.table(fused), marks, rows.features)


def save_records(
    store: Store,
    action: str,
    settings: dict[str, Stored],
    records: StoredRows,
    origins: Origins,
    doubtful: Pairs,
) -> None:
    """Save the rows that `origins` makes of `records`, which are in the order of their places."""
    numbers = origins.places.searchsorted(records.places)
    positions = origins.positions[numbers]
    copies = np.flatnonzero(np.bincount(positions)[positions] > 1)
    rows = _fuse(records, positions, numbers.searchsorted(origins.leads), copies)
    n_at_start = store.value("SELECT min(n_records) FROM changes") or len(origins.places)
    if rows.marks["known"][origins.leads < n_at_start].all():
        raise InputError("every unlabeled row is a copy of a known positive")
    words = None
    if texts := [name for name, role in settings["roles"] if role == "text"]:
        batch = as_batch(rows.table)
        words = learn_words([batch.text_array(name) for name in texts])
    # One line will do for two rows, however many of their records look alike.
    keys = _pair_keys(origins, doubtful.first, doubtful.second)
    doubtful = doubtful.take((keys >= 0) & (first_in_each(keys) == np.arange(len(keys))))
    save_contents(store, settings, origins, doubtful, rows, records.take(copies), words)
    log_change(store, action, len(origins.places))


def _pair_keys(origins: Origins, first: Integers, second: Integers) -> Integers:
    """A number for the two rows of each pair of records, whichever comes first; -1 for one row."""
    low, high = np.sort([origins.positions[first], origins.positions[second]], axis=0)
    return np.where(low == high, -1, low * len(origins.leads) + high)


def _without(origins: Origins, leaving: Integers, records: StoredRows) -> Origins:
    """A duplicate leaves its row with all that was merged into it. A lead leaves it alone."""
    is_kept, is_known = np.zeros((2, len(origins.places)), bool)
    numbers = origins.places.searchsorted(records.places)
    is_kept[numbers], is_known[numbers] = True, records.marks["known"]
    duplicates, parents = leaving[origins.is_duplicate[leaving]], origins.parents.copy()
    parents[duplicates] = duplicates
    # A lead that is named together with one of its duplicates is only to be parted from that one.
    leads = np.setdiff1d(leaving, origins.leads[origins.positions[duplicates]])
    leads = leads[~origins.is_duplicate[leads]]
    left = np.flatnonzero(origins.is_duplicate & np.isin(origins.parents, leads))
    parents[left] = left[first_in_each(origins.parents[left], ~is_kept[left], ~is_known[left])]
    after = replace(origins, parents=parents)
    if len(lost := after.leads[~is_kept[after.leads]]):
        raise InputError(
            f"{origins.describe(lost[0])} was merged by an earlier pu_svm, which kept no copy of"
            " it; `add` it from a file, and then split that copy off"
        )
    return after


def split(state: State, named: Integers, named_with: Integers) -> int:
    """Give each record that is `named` a row of its own. Gives the number of changes.

    `named_with` has the other record of each line, or the same again if the line named only one.
    Two records that are apart already are taken off the list of doubtful pairs.
    """
    contents, before, doubtful = state.contents, state.contents.origins, state.contents.doubtful
    keys, records = _pair_keys(before, named, named_with), contents.records_as_read()
    is_dismissed = np.isin(_pair_keys(before, doubtful.first, doubtful.second), keys)
    after = _without(before, np.unique(named[keys < 0]), records)
    if n_changes := len(after.leads) - len(before.leads) + int(is_dismissed.sum()):
        doubtful = doubtful.take(~is_dismissed)
        save_records(state.store, "split", contents.settings, records, after, doubtful)
        # A new row was never ranked, so the counts must allow that it is positive until it is read.
        state.log_passes(np.setdiff1d(after.leads, before.leads))
    return n_changes


def merge(state: State, first: Integers, second: Integers) -> int:
    """Make one row of the rows of each pair of records. Gives the number of rows that went."""
    contents, origins, ledger = state.contents, state.contents.origins, state.ledger
    ends, n_rows = (origins.positions[first], origins.positions[second]), contents.n_rows
    links = sparse.csr_matrix((np.ones(len(first), bool), ends), (n_rows, n_rows))
    sets = connected_components(links, directed=False)[1]
    # The row that was read first stays, so that its verdict keeps the depth that was noted for it.
    staying = first_in_each(sets, ~contents.known, ledger.codes == BLANK, ledger.first)
    if not len(going := np.flatnonzero(staying != np.arange(n_rows))):
        return 0
    after, (by_hand,) = with_rules(origins, [BY_HAND])
    parents, rules, gone = origins.parents.copy(), origins.rules.copy(), origins.leads[going]
    parents[gone], rules[gone] = origins.leads[staying[going]], by_hand
    after = replace(after, parents=parents, rules=rules)
    involved = origins.leads[np.union1d(going, staying[going])].tolist()
    merges = contents.settings["merged_after"] + [[lead, len(ledger.entries)] for lead in involved]
    settings = contents.settings | {"merged_after": merges}
    codes = np.where(state.known(), YES, ledger.codes)
    if len(torn := np.intersect1d(sets[codes == YES], sets[codes == NO])):
        warn(
            f"{count_of(len(torn), 'merged row')} had both a yes and a no. Such a row is now"
            " disputed, unless it is a known positive, for which the no stands"
        )
    save_records(
        state.store, "merge", settings, contents.records_as_read(), after, contents.doubtful
    )
    return len(going)
