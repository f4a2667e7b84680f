"""Splitting and merging records by hand. Call these inside `State.writing`."""

from dataclasses import replace

import numpy as np

from pu_svm._app.dataset.identity.sets import first_in_each, linked_sets
from pu_svm._app.dataset.verdicts import BLANK, NO, YES
from pu_svm._app.review.file.contents import StoredRows
from pu_svm._app.review.file.records import Origins
from pu_svm._app.review.file.state import State
from pu_svm._app.review.file.writer import save_records
from pu_svm._base.messages import count_of, warn
from pu_svm._base.types import Integers
from pu_svm.exceptions import InputError

BY_HAND = "by hand"


def _without(origins: Origins, leaving: Integers, records: StoredRows) -> Origins:
    """The origins after the records `leaving` are split off.

    A duplicate takes along the records that were merged into it. A lead takes none.
    """
    is_kept, is_known = np.zeros((2, len(origins.places)), bool)
    numbers = origins.places.searchsorted(records.places)
    is_kept[numbers], is_known[numbers] = True, records.metadata["known"]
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
    keys, records = before.pair_keys(named, named_with), contents.records_as_read()
    is_dismissed = np.isin(before.pair_keys(doubtful.first, doubtful.second), keys)
    after = _without(before, np.unique(named[keys < 0]), records)
    if n_changes := len(after.leads) - len(before.leads) + int(is_dismissed.sum()):
        doubtful = doubtful.take(~is_dismissed)
        save_records(state.store, "split", contents.settings, records, after, doubtful)
        # A new row was never ranked, so the counts must allow that it is positive until it is read.
        state.log_passed_over(np.setdiff1d(after.leads, before.leads))
    return n_changes


def merge(state: State, first: Integers, second: Integers) -> int:
    """Make one row of the rows of each pair of records. Gives the number of rows that went."""
    contents, origins, ledger = state.contents, state.contents.origins, state.ledger
    n_rows = contents.n_rows
    sets = linked_sets(n_rows, origins.positions[first], origins.positions[second])
    # The row that was read first stays, so that its verdict keeps the depth that was noted for it.
    staying = first_in_each(sets, ~contents.known, ledger.codes == BLANK, ledger.first)
    if not len(going := np.flatnonzero(staying != np.arange(n_rows))):
        return 0
    after, (by_hand,) = origins.with_rules([BY_HAND])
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
