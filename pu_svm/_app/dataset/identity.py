"""Which rows are the same record, and by what rule. Every job asks here.

| rule                   | two rows are one record if                                            |
|------------------------|-----------------------------------------------------------------------|
| same id                | they share an id, and are equal or one of them is a known positive    |
| same id, revised       | they share an id, and differ only in blanks or by a revised sequence  |
| same sequence          | one is a known positive that the pile has under another id            |
| same DOI, same PMID,   | they are references to one paper (see papers.py)                      |
| same or similar title  |                                                                       |
| exact copy             | all their cells are equal, and not by chance (see copies.py)          |
| equal to a known row   | their features are equal, one is known, and `drop_overlap` is set     |

overlap.py applies them between the known rows and a whole pile, and `Identity.same_rows` among the
other pairs of the rows that are held.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._app.dataset.copies import are_versions, find_copies
from pu_svm._app.dataset.fingerprints import fingerprints, mix
from pu_svm._app.dataset.papers import Link, link_papers, papers_in
from pu_svm._app.dataset.roles import GIVEAWAY, Column, id_name, name_with
from pu_svm._app.io.accessions import accession_of
from pu_svm._app.io.batch import PLACES_PER_FILE, Batch
from pu_svm._app.io.references import column_for
from pu_svm._base.arrays import stack
from pu_svm._base.types import Integers, Mask

SAME_ID = "same id"
REVISED = "same id, revised"
SAME_ID_ONLY = "same id, but the cells differ"
SAME_SEQUENCE = "same sequence"
EXACT_COPY = "exact copy"
EQUAL_TO_KNOWN = "equal to a known row"


class Links(NamedTuple):
    """Each of `rows` is the same record as its partner, by its rule."""

    rows: Integers
    partners: Integers
    rules: np.ndarray

    @classmethod
    def of(cls, rows: Integers, partners: Integers, rule: str) -> "Links":
        """A row that is its own partner is left out."""
        is_link = rows != partners
        return cls(rows[is_link], partners[is_link], np.full(is_link.sum(), rule, object))

    @classmethod
    def joined(cls, parts: Sequence["Links"]) -> "Links":
        none = cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, object))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    def take(self, which: np.ndarray) -> "Links":
        return Links(self.rows[which], self.partners[which], self.rules[which])

    def among(self, places: Integers) -> "Links":
        """Links between places, as links between the positions of those that are in `places`."""
        held = self.take(np.isin(self.rows, places) & np.isin(self.partners, places))
        order = np.argsort(places)
        rows, partners = (order[places[order].searchsorted(ends)] for ends in held[:2])
        return Links(rows, partners, held.rules)

    def sets(self, n_rows: int) -> Integers:
        return linked_sets(n_rows, self.rows, self.partners)


@dataclass(frozen=True)
class SameRows:
    """Which rows are the same record. Every array has one value for each row."""

    first: Integers  # the row that stands for its record: the first known one, or else the first
    rules: np.ndarray  # the rule that joined it to its record; "" for the rows of `first`
    doubtful: list[Link]  # pairs of rows that look alike, and stay apart
    # Rows that share a number here would give each other away across folds. They are one record,
    # or are copies that differ in an id or in a column that is not learnt from.
    alike: Integers
    fingerprints: np.ndarray  # Rows with equal features share one, even if only by chance.

    @property
    def is_repeat(self) -> Mask:
        return self.first != np.arange(len(self.first))

    def reordered(self, order: Integers) -> "SameRows":
        """The same answer for the rows `order`, which is a permutation."""
        new = np.argsort(order)
        return SameRows(
            first=new[self.first[order]],
            rules=self.rules[order],
            doubtful=[Link(int(new[a]), int(new[b]), rule) for a, b, rule in self.doubtful],
            alike=self.alike[order],
            fingerprints=self.fingerprints[order],
        )


@dataclass(frozen=True)
class Identity:
    """The rules that apply to one job."""

    columns: Sequence[Column]
    merges: bool = True  # It is false under case-control, whose sample must stay whole.
    id_column: str | None = None
    is_id_given: bool = False  # The user named it, so it needs no bearing out.
    drop_overlap: bool = False

    @classmethod
    def of(
        cls,
        columns: Sequence[Column],
        chunks: Sequence[Batch],
        *,
        merges: bool = True,
        drop_overlap: bool = False,
    ) -> Self:
        """The rules for rows like `chunks`."""
        identity = cls(columns, merges=merges, drop_overlap=drop_overlap)
        # A group's name, such as a customer's, is shared by rows that are different things.
        name = id_name(columns)
        column = next((c for c in columns if c.name == name and not c.is_group), None)
        if column is None or not merges:
            return identity
        is_paper_id = any(column_for(field, [column.name]) for field in ("doi", "pmid"))
        if is_paper_id and are_papers(chunks):
            return identity
        return replace(identity, id_column=column.name, is_id_given=column.basis == "given")

    @property
    def are_sequences(self) -> bool:
        return name_with(self.columns, "sequence") is not None

    def ids_in(self, chunks: Sequence[Batch]) -> pa.Array:
        """The rows' ids. That of a sequence is its accession, however a database spells it."""
        ids = _joined_ids(chunks, self.id_column or "")
        return accession_of(ids) if self.are_sequences else ids

    def same_rows(
        self,
        chunks: Sequence[Batch],
        known: Mask,
        overlap: Links,
        n_earlier: int = 0,
        features: np.ndarray | None = None,
    ) -> SameRows:
        """Which of the rows of `chunks` are the same record. `overlap` is from `find_overlap`.

        A review that is given more rows passes the `n_earlier` rows that it had as the first
        chunk. A new row that equals an earlier one is then that row again, however coarse the
        columns. `features` are the rows' fingerprints, for a caller who has kept only those.
        """
        n_rows = len(known)
        rows = np.arange(n_rows)
        originals = rows.copy()  # For an exact copy, this is the first row that equals it.
        if features is None:
            features = stack([fingerprints(part, self.columns, fold_text=False) for part in chunks])
            new = chunks[1:] if n_earlier else chunks
            if new:
                found = find_copies(new, self.columns, features[n_earlier:], known[n_earlier:])
                originals[n_earlier:] = n_earlier + found
        by_paper, doubtful, bare = _links_of_papers(chunks)
        of_known = overlap.among(stack([part.places for part in chunks]))
        by_id = of_known.rules == SAME_ID
        links = [of_known.take(by_id), self._links_by_id(chunks, known), by_paper]
        revised, changed = self._later_versions(chunks, known, features, n_earlier)
        links += [of_known.take(~by_id), revised]
        doubtful += changed
        alike = Links.joined([*links, Links.of(rows, originals, EXACT_COPY)]).sets(n_rows)

        if not self.merges:
            links, doubtful = [], []
        elif n_earlier or (originals != rows).any():
            # To be one record, copies must also agree in the cells that are not learnt from.
            others = self._other_cells(chunks)
            originals[bare] = bare
            copies = first_in_each(mix(originals, known) ^ others)
            links.append(Links.of(rows, copies, EXACT_COPY))
            if n_earlier:  # Each earlier row can be the twin of only one new row.
                earlier, later = np.split(features ^ others, [n_earlier])
                twins = first_in_each(np.append(_with_turns(earlier), _with_turns(later)))
                links.append(Links.of(rows, twins, EXACT_COPY))
        first = first_in_each(Links.joined(links).sets(n_rows), ~known)
        rules = np.full(n_rows, "", object)
        for link in reversed(links):  # The surest rule comes first, and so stays.
            rules[link.partners] = rules[link.rows] = link.rules
        rules[first == rows] = ""
        return SameRows(
            first=first,
            rules=rules,
            doubtful=[link for link in doubtful if first[link.first] != first[link.second]],
            alike=alike,
            fingerprints=features,
        )

    def repeats_among(self, known: Sequence[Batch]) -> Mask:
        """Which of these known rows repeat an earlier one, by an id or as a paper."""
        n_rows = sum(map(len, known))
        links = [self._links_by_id(known, np.ones(n_rows, bool)), _links_of_papers(known)[0]]
        return first_in_each(Links.joined(links).sets(n_rows)) != np.arange(n_rows)

    def other_columns(self, chunks: Sequence[Batch]) -> list[str]:
        """The columns that are not learnt from and yet tell rows apart, such as a date."""
        index_names = {name for rows in chunks for name in rows.index_names}
        return [
            column.name
            for column in self.columns
            if column.role in ("id", "group", "weight", "ignored")
            and (column.role != "ignored" or column.name not in index_names)
            and column.reason != GIVEAWAY
            and all(rows.has(column.name) for rows in chunks)
        ]

    def _other_cells(self, chunks: Sequence[Batch]) -> np.ndarray:
        hashes = np.zeros(sum(map(len, chunks)), np.uint64)
        for name in self.other_columns(chunks):
            hashes = mix(hashes, _joined_ids(chunks, name).dictionary_encode().indices.to_numpy())
        return hashes

    def _links_by_id(self, chunks: Sequence[Batch], known: Mask) -> Links:
        """Between equal rows with one id, of which both are known or neither is."""
        if self.id_column is None:
            return Links.joined([])
        coded = self.ids_in(chunks).dictionary_encode()
        codes = coded.indices.to_numpy().astype(np.int64)
        is_blank = codes == coded.dictionary.index("").as_py()
        codes = 2 * codes + known
        is_shared = (np.bincount(codes)[codes] > 1) & ~is_blank
        if not is_shared.any():
            return Links.joined([])
        parts = [part for part in marked(chunks, is_shared) if len(part)]
        features = stack([fingerprints(part, self.columns) for part in parts])
        rows, codes = np.flatnonzero(is_shared), codes[is_shared]
        twins = first_in_each(mix(features, codes))
        if not self.is_id_given:
            partners = first_in_each(codes)
            later = np.flatnonzero(partners != np.arange(len(rows)))
            places = stack([part.places for part in parts])
            doubted = later[~ids_hold(features, places, later, partners[later])]
            twins[doubted] = doubted
        return Links.of(rows, rows[twins], SAME_ID)

    def _later_versions(
        self, chunks: Sequence[Batch], known: Mask, features: np.ndarray, n_earlier: int
    ) -> tuple[Links, list[Link]]:
        """Of the rows that have an earlier file's id with other features: links, and doubts.

        They are sought among the rows that a review is given later, and among sequences.
        """
        if self.id_column is None or not (n_earlier or self.are_sequences):
            return Links.joined([]), []
        coded = self.ids_in(chunks).dictionary_encode()
        codes = coded.indices.to_numpy().astype(np.int64)
        is_blank = codes == coded.dictionary.index("").as_py()
        if not n_earlier:  # `find_overlap` has judged the pairs of a known row and another.
            codes = 2 * codes + known
        numbers = np.arange(len(codes))
        twins = first_in_each(mix(features, codes))
        partners = np.where(twins != numbers, twins, first_in_each(codes))
        places = stack([part.places for part in chunks])
        files = places // PLACES_PER_FILE
        rows = np.flatnonzero((files != files[partners]) & ~is_blank)
        partners = partners[rows]
        is_changed = features[rows] != features[partners]
        if not is_changed.any():
            return Links.joined([]), []

        is_revised = np.zeros(len(rows), bool)
        if chunks[-1].matrix is None:
            pairs = rows[is_changed], partners[is_changed]
            is_revised[is_changed] = are_versions(chunks, self.columns, *pairs)
        as_before = features.copy()
        as_before[rows[is_revised]] = features[partners[is_revised]]
        holds = ids_hold(as_before, places, rows, partners) | self.is_id_given | self.are_sequences
        is_revised &= holds
        # Numbers may start again in each file, but other ids seldom recur by chance.
        is_number = pc.utf8_is_decimal(coded.take(rows).dictionary_decode())
        is_doubtful = is_changed & ~is_revised & (holds | ~is_number.to_numpy(zero_copy_only=False))
        doubts = zip(partners[is_doubtful].tolist(), rows[is_doubtful].tolist(), strict=True)
        return (
            Links.of(rows[is_revised], partners[is_revised], REVISED),
            [Link(first, second, SAME_ID_ONLY) for first, second in doubts],
        )


def ids_hold(features: np.ndarray, places: Integers, rows: Integers, partners: Integers) -> Mask:
    """For `rows` that share an id with `partners`: whether an id names one record in both files.

    It does if most of those rows have their partner's features, beyond those that chance makes
    equal. It does not if either file numbers its rows from 1.
    """
    files = places // PLACES_PER_FILE
    file_pairs = files[rows] * PLACES_PER_FILE + files[partners]
    mine, theirs = features[rows], features[partners]
    hold = np.zeros(len(rows), bool)
    ordered = np.sort(theirs)
    for pair in np.unique(file_pairs):
        own = file_pairs == pair
        n_rows, n_equal = own.sum(), (mine[own] == theirs[own]).sum()
        n_like = ordered.searchsorted(mine[own], "right") - ordered.searchsorted(mine[own])
        # Chance is judged by pairing each row with the partners of the others.
        by_chance = (n_like.sum() - n_equal) / max(len(partners) - 1, 1)
        hold[own] = 2 * (n_equal - by_chance) >= n_rows - by_chance
    return hold


def are_papers(chunks: Sequence[Batch]) -> bool:
    return all(rows.is_references for rows in chunks)


def marked(chunks: Sequence[Batch], mask: Mask) -> list[Batch]:
    """Of each chunk, the rows that `mask` marks. It runs through them all."""
    parts = np.split(mask, np.cumsum([len(rows) for rows in chunks])[:-1])
    return [rows.where(own) for rows, own in zip(chunks, parts, strict=True)]


def _links_of_papers(chunks: Sequence[Batch]) -> tuple[Links, list[Link], Integers]:
    """The links, the doubtful pairs, and the references that have only a title and a year."""
    papers = [paper for rows in chunks for paper in papers_in(rows)] if are_papers(chunks) else []
    joined, doubtful = link_papers(papers)
    links = Links(
        rows=np.array([link.second for link in joined], np.int64),
        partners=np.array([link.first for link in joined], np.int64),
        rules=np.array([link.rule for link in joined], object),
    )
    return links, doubtful, np.flatnonzero([paper.is_bare for paper in papers])


def _joined_ids(chunks: Sequence[Batch], name: str) -> pa.Array:
    return pa.concat_arrays([rows.id_array(name).cast(pa.large_string()) for rows in chunks])


def _with_turns(hashes: np.ndarray) -> np.ndarray:
    """A hash of each value together with the number of equal ones that come before it."""
    order = np.argsort(hashes, kind="stable")
    ordered = hashes[order]
    turns = np.empty_like(order)
    turns[order] = np.arange(len(hashes)) - ordered.searchsorted(ordered)
    return mix(hashes, turns)


def linked_sets(n_items: int, first: Integers, second: Integers) -> Integers:
    """A number for each item, from 0. Items that a chain of links joins have the same number."""
    from scipy.sparse.csgraph import connected_components  # A review's status must not wait for it.

    graph = sparse.csr_matrix((np.ones(len(first), bool), (first, second)), (n_items, n_items))
    return connected_components(graph, directed=False)[1]


def first_in_each(sets: np.ndarray, *preferences: np.ndarray) -> Integers:
    """For each item, the first of its set: by the lowest `preferences`, then by its position."""
    if not preferences:
        _, firsts, own = np.unique(sets, return_index=True, return_inverse=True)
        return firsts[own]
    order = np.lexsort(preferences[::-1])
    chosen = np.empty_like(order)
    chosen[order] = order[first_in_each(sets[order])]
    return chosen
