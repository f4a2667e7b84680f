"""Which unlabeled rows are a known positive over again. Every job asks here.

The rules are those of identity.py. They are judged on the whole pile and never on the sample that
a job holds, so the answer is the same however the pile is sampled, cut into chunks or streamed.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.copies import copied_rows
from pu_svm._app.dataset.fingerprints import cell_hashes, fingerprints, mix
from pu_svm._app.dataset.identity import (
    EQUAL_TO_KNOWN,
    EXACT_COPY,
    SAME_ID,
    SAME_SEQUENCE,
    Identity,
    Links,
    are_papers,
    first_in_each,
    ids_hold,
    linked_sets,
)
from pu_svm._app.dataset.papers import Paper, link_papers, papers_in
from pu_svm._app.dataset.roles import FEATURE_ROLES, Column, names_with
from pu_svm._app.io.accessions import meant_by
from pu_svm._app.io.batch import PLACES_PER_FILE, Batch
from pu_svm._base.arrays import stack
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.types import Integers, Mask

# One pass over the pile. It gives the result of a function for the unlabeled rows of each chunk.
Scan: TypeAlias = Callable[[Callable[[Batch], Any]], Iterable[Any]]

_ROWS_TO_JUDGE_CHANCE = 20_000  # About so many rows show how common each value is.
# If this share of the known rows' ids also name other rows, each file merely numbers its rows. Two
# numbers then do not make two records of a row and its exact copy.
_SHARE_THAT_RESTARTS = 0.5
# If the pile has this share of the known sequences under other ids, it names them in another way.
_SHARE_RENAMED = 0.5


def find_overlap(
    identity: Identity,
    known: Sequence[Batch],
    scan: Scan,
    n_unlabeled: int,
    *,
    as_papers: bool,
    warns_of_ids: bool = True,
) -> Links:
    """A link from the place of each such row, in rising order, to that of its known positive.

    A review compares all its references with each other, so it has no need of `as_papers`. Once
    it has started, its id cannot be named, so it has no need of `warns_of_ids` either.
    """
    if not (known and identity.merges):
        return Links.joined([])
    found = []
    share_in_doubt = 0.0
    if identity.id_column is not None:
        by_id, share_in_doubt = _by_id(identity, known, scan, warns_of_ids)
        found.append(by_id)
    if share_in_doubt >= _SHARE_THAT_RESTARTS:
        columns = [column for column in identity.columns if column.name != identity.id_column]
        identity = replace(identity, columns=columns, id_column=None)
    if as_papers and are_papers(known):
        papers = [paper for rows in known for paper in papers_in(rows)]
        found += scan(partial(_as_papers, papers, _places(known)))
    if identity.drop_overlap:
        equals = _Equals(known, identity.columns, others=[], fold_text=True)
        found += scan(partial(equals.links, EQUAL_TO_KNOWN, np.ones(len(equals.places), bool)))
    elif share_in_doubt or not _all_have_ids(identity, known):  # Else the ids found every copy.
        equals = _Equals(known, identity.columns, identity.other_columns(known), fold_text=False)
        is_copied = _copied(equals, known, scan, n_unlabeled)
        if is_copied.any() and are_papers(known):
            is_copied &= [not paper.is_bare for rows in known for paper in papers_in(rows)]
        if is_copied.any():
            found += scan(partial(equals.links, EXACT_COPY, is_copied))
    links = Links.joined(found)
    learnt = names_with(identity.columns, *FEATURE_ROLES)
    if learnt and learnt == names_with(identity.columns, "sequence") and not identity.drop_overlap:
        links = Links.joined([links, _by_sequence(identity, known, scan, n_unlabeled, links)])
    _, surest = np.unique(links.rows, return_index=True)
    return links.take(surest)


def _places(chunks: Sequence[Batch]) -> Integers:
    return np.concatenate([rows.places for rows in chunks])


def _all_have_ids(identity: Identity, known: Sequence[Batch]) -> bool:
    name = identity.id_column
    return name is not None and all((rows.ids(name) != "").all() for rows in known)


def _by_id(
    identity: Identity, known: Sequence[Batch], scan: Scan, warns: bool
) -> tuple[Links, float]:
    """The rows that an id shows to be known, and the share of known ids that other rows have."""
    name = identity.id_column or ""
    ids = identity.ids_in(known)
    ids = pc.unique(ids.filter(pc.not_equal(ids, "")))
    search = partial(_with_ids, identity, ids)
    parts = list(scan(search))
    if not any(len(part[0]) for part in parts):
        return Links.joined([]), 0.0
    own = [search(rows) for rows in known]
    places, codes, features, spelt = map(np.concatenate, zip(*own, *parts, strict=True))
    n_known = sum(len(part[0]) for part in own)
    if identity.are_sequences:  # The pile may hold other versions beside the one that is meant.
        meant = set().union(*meant_by(set(spelt[:n_known]), set(spelt[n_known:])).values())
        kept = np.array([row < n_known or one in meant for row, one in enumerate(spelt)])
        places, codes, features = places[kept], codes[kept], features[kept]

    # The known rows come first, so each row's partner by its id is a known one.
    rows = np.arange(n_known, len(places))
    partners = first_in_each(codes)[rows]
    versions = first_in_each(mix(features, codes))
    is_equal = versions[rows] < n_known
    partners[is_equal] = versions[rows][is_equal]
    if identity.is_id_given:
        return Links.of(places[rows], places[partners], SAME_ID), 0.0

    # An id that has several different rows in the pile cannot say which of them is the known one.
    n_versions = np.bincount(codes[np.unique(versions[rows])], minlength=len(ids))
    is_same = ids_hold(features, places, rows, partners)
    is_same &= is_equal | (n_versions[codes[rows]] == 1)
    clashing = rows[~is_same & ~is_equal]
    # The index that pandas adds to each file by itself is expected to start again.
    is_index = name.startswith("__index") and name in known[0].index_names
    if warns and len(clashing) and not is_index:
        warn(
            f"{count_of(len(clashing), 'unlabeled row')} share their {quote(name)} with a positive"
            " but differ from it, so they were not merged; if they are the same things, set --id"
        )
    links = Links.of(places[rows[is_same]], places[partners[is_same]], SAME_ID)
    return links, len(np.unique(codes[rows[~is_same]])) / len(ids)


def _by_sequence(
    identity: Identity, known: Sequence[Batch], scan: Scan, n_unlabeled: int, found: Links
) -> Links:
    """The known sequences that the pile has under the ids of another database.

    Close species share sequences too. So equal ones are one record only if that is how the pile
    holds most of the known rows, which were not `found` in it otherwise.
    """
    places = _places(known)
    is_absent = ~np.isin(places, found.partners)
    if is_absent.mean() < _SHARE_RENAMED:
        return Links.joined([])
    equals = _Equals(known, identity.columns, others=[], fold_text=True)
    links = Links.joined(list(scan(partial(equals.links, SAME_SEQUENCE, is_absent))))
    links = links.take(links.rows // PLACES_PER_FILE != links.partners // PLACES_PER_FILE)
    if len(links.rows):
        is_copied = _copied(equals, known, scan, n_unlabeled)
        links = links.take(np.isin(links.partners, places[is_copied]))
    if len(np.unique(links.partners)) >= _SHARE_RENAMED * len(places):
        return links
    if len(links.rows):
        warn(
            f"kept {count_of(len(links.rows), 'unlabeled row')} with the sequence of a known"
            " positive and another id; --drop-overlap counts such rows as known"
        )
    return Links.joined([])


def _with_ids(
    identity: Identity, ids: pa.Array, rows: Batch
) -> tuple[Integers, Integers, np.ndarray, np.ndarray]:
    """Of the rows with one of `ids`: the place, which id it is, the fingerprint, its spelling."""
    codes = pc.index_in(identity.ids_in([rows]), ids).fill_null(-1).to_numpy()
    if (codes < 0).all():
        return rows.places[:0], codes[:0], np.empty(0, np.uint64), np.empty(0, object)
    rows = rows.where(codes >= 0)
    features = fingerprints(rows, identity.columns)
    return rows.places, codes[codes >= 0], features, rows.ids(identity.id_column or "")


def _as_papers(known: list[Paper], known_places: Integers, rows: Batch) -> Links:
    """The references in one chunk that are a known paper."""
    joined = link_papers(known + papers_in(rows))[0] if rows.is_references else []
    if not joined:
        return Links.joined([])
    first, second, rules = map(np.array, zip(*joined, strict=True))
    places = np.append(known_places, rows.places)
    leads = first_in_each(linked_sets(len(places), first, second))
    found = len(known) + np.flatnonzero(leads[len(known) :] < len(known))
    rule_of = np.empty(len(places), object)
    rule_of[first] = rule_of[second] = rules
    return Links(places[found], places[leads[found]], rule_of[found])


class _Equals:
    """Finds the rows that equal a known row. It can be sent to another process.

    They must agree in their features, and in those of the `others` columns that their file has.
    """

    def __init__(
        self,
        known: Sequence[Batch],
        columns: Sequence[Column],
        others: Sequence[str],
        fold_text: bool,
    ) -> None:
        self.columns = columns
        self.places = _places(known)
        self._hash = partial(fingerprints, columns=columns, fold_text=fold_text)
        self._features = stack([self._hash(rows) for rows in known])
        self._distinct = np.unique(self._features)
        self._cells = {name: stack([cell_hashes(rows, name) for rows in known]) for name in others}

    def _twins(self, rows: Batch) -> tuple[Integers, Integers]:
        """The places of the rows that equal a known row, and the first such known row for each."""
        hashes = self._hash(rows)
        at = self._distinct.searchsorted(hashes).clip(max=len(self._distinct) - 1)
        is_equal = self._distinct[at] == hashes
        if not is_equal.any():
            return np.empty(0, np.int64), np.empty(0, np.int64)
        rows, hashes = rows.where(is_equal), np.append(self._features, hashes[is_equal])
        for name in filter(rows.has, self._cells):
            hashes = mix(hashes) ^ np.append(self._cells[name], cell_hashes(rows, name))
        twins = first_in_each(hashes)[len(self.places) :]
        is_known = twins < len(self.places)
        return rows.places[is_known], twins[is_known]

    def links(self, rule: str, wanted: Mask, rows: Batch) -> Links:
        """From the rows that equal one of the `wanted` known rows."""
        places, twins = self._twins(rows)
        return Links.of(places, self.places[twins], rule).take(wanted[twins])

    def twins_and_sample(self, share: float, rows: Batch) -> tuple[Integers, Batch]:
        """The known row of each row that equals one, and a random `share` of all the rows."""
        return self._twins(rows)[1], rows.where(mix(rows.places) / 2.0**64 < share)


def _copied(equals: _Equals, known: Sequence[Batch], scan: Scan, n_unlabeled: int) -> Mask:
    """The known rows whose equals in the pile are copies of them, and not equal by chance."""
    n_twins = np.zeros(len(equals.places), int)
    sample = []
    share = _ROWS_TO_JUDGE_CHANCE / n_unlabeled
    for twins, drawn in scan(partial(equals.twins_and_sample, share)):
        np.add.at(n_twins, twins, 1)
        if len(drawn):
            sample.append(drawn)
    if not n_twins.any():
        return n_twins > 0
    return copied_rows(known, sample, equals.columns, n_twins, n_unlabeled)
