"""Which rows are the same record, and by what rule. Every job asks here.

| rule                   | two rows are one record if                                            |
|------------------------|-----------------------------------------------------------------------|
| same id                | they share an id, and are equal or one of them is a known positive    |
| same DOI, same PMID,   | they are references to one paper (see papers.py)                      |
| same or similar title  |                                                                       |
| exact copy             | all their cells are equal, and not by chance (see fingerprints.py)    |
| equal to a known row   | their features are equal, one is known, and `drop_overlap` is set     |
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pu_svm._app.dataset.fingerprints import find_copies, fingerprints, mix
from pu_svm._app.dataset.papers import Link, Paper, link_papers, papers_in
from pu_svm._app.dataset.roles import Column
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.references import column_for
from pu_svm._base.arrays import stack
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.types import Integers, Mask

SAME_ID = "same id"
EXACT_COPY = "exact copy"
EQUAL_TO_KNOWN = "equal to a known row"


class _Links(NamedTuple):
    """Each of `rows` is the same record as its partner. A row may be its own partner."""

    rows: Integers
    partners: Integers
    rules: np.ndarray | str  # one for each link, or one for all


@dataclass(frozen=True)
class SameRows:
    """Which rows are the same record. Every array has one value for each row."""

    first: Integers  # the row that stands for its record: the first known one, or else the first
    rules: np.ndarray  # the rule that joined it to its record; "" for the rows of `first`
    doubtful: list[Link]  # pairs of references that look alike, and stay apart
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
    trusts_ids: bool = False  # An id alone shows that a row is a known positive over again.
    drop_overlap: bool = False

    @classmethod
    def of(
        cls,
        columns: Sequence[Column],
        chunks: Sequence[Batch],
        known: Mask,
        *,
        merges: bool = True,
        drop_overlap: bool = False,
    ) -> Self:
        """The rules for rows like `chunks`, of which `known` marks the known positives."""
        identity = cls(columns, merges=merges, drop_overlap=drop_overlap)
        # A group's name, such as a customer's, is shared by rows that are different things.
        column = next((c for c in columns if c.role == "id" and not c.is_group), None)
        if column is None or not merges:
            return identity
        is_paper_id = any(column_for(field, [column.name]) for field in ("doi", "pmid"))
        if is_paper_id and _are_papers(chunks):
            return identity
        identity = replace(identity, id_column=column.name)
        trusts_ids = column.basis == "given" or _ids_agree(identity, chunks, known)
        return replace(identity, trusts_ids=trusts_ids)

    def same_rows(
        self,
        chunks: Sequence[Batch],
        known: Mask,
        n_earlier: int = 0,
        features: np.ndarray | None = None,
    ) -> SameRows:
        """Which of the rows of `chunks` are the same record.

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
        links, doubtful = _links(self, [_Keys(self, part) for part in chunks], known)
        alike = _joined(n_rows, [*links, _Links(rows, originals, EXACT_COPY)])

        if not self.merges:
            links, doubtful = [], []
        elif n_earlier or (originals != rows).any():
            # To be one record, copies must also agree in the cells that are not learnt from.
            others = self._other_cells(chunks)
            links.append(_Links(rows, first_in_each(mix(originals) ^ others), EXACT_COPY))
            if n_earlier:  # Each earlier row can be the twin of only one new row.
                earlier, later = np.split(features ^ others, [n_earlier])
                twins = first_in_each(np.append(_with_turns(earlier), _with_turns(later)))
                links.append(_Links(rows, twins, EXACT_COPY))
        first = first_in_each(_joined(n_rows, links), ~known)
        rules = _surest_rules(n_rows, links)
        rules[first == rows] = ""
        return SameRows(
            first=first,
            rules=rules,
            doubtful=[link for link in doubtful if first[link.first] != first[link.second]],
            alike=alike,
            fingerprints=features,
        )

    def _other_cells(self, chunks: Sequence[Batch]) -> np.ndarray:
        """A hash of the cells that are not learnt from and yet tell rows apart, such as a date."""
        hashes = np.zeros(sum(map(len, chunks)), np.uint64)
        for column in self.columns:
            name = column.name
            is_shared = all(rows.has(name) for rows in chunks)
            is_index = any(name in rows.index_names for rows in chunks)
            if is_shared and (column.role == "id" or (column.role == "ignored" and not is_index)):
                coded = _coded([rows.id_array(name) for rows in chunks])
                hashes = mix(hashes, coded.indices.to_numpy())
        return hashes


class KnownRows:
    """Finds the known positives again in a stream, a chunk at a time.

    It applies every rule but that of exact copies, which can only be judged in a whole sample.
    """

    def __init__(self, identity: Identity, chunks: Sequence[Batch]) -> None:
        self._identity = identity
        self._keys = [_Keys(identity, rows) for rows in chunks]
        self._n_known = sum(map(len, chunks))
        has_rule = identity.id_column or identity.drop_overlap or _are_papers(chunks)
        self.can_recur = bool(chunks and identity.merges and has_rule)

    def repeats(self) -> Mask:
        """Which of the known rows repeat an earlier one."""
        sets = self._sets([])
        return first_in_each(sets) != np.arange(len(sets))

    def found_in(self, rows: Batch) -> Mask:
        """Which of these unlabeled rows are a known positive over again."""
        if not (self.can_recur and len(rows)):
            return np.zeros(len(rows), bool)
        sets = self._sets([_Keys(self._identity, rows)])
        return np.isin(sets[self._n_known :], sets[: self._n_known])

    def _sets(self, others: list["_Keys"]) -> Integers:
        """A number for the record of each known row, and then of each of the `others`."""
        n_rows = self._n_known + sum(len(part.rows) for part in others)
        known = np.arange(n_rows) < self._n_known
        links, _ = _links(self._identity, self._keys + others, known)
        return _joined(n_rows, links)


@dataclass(eq=False)
class _Keys:
    """What the rules compare of one chunk. Each part is made when it is first needed."""

    identity: Identity
    rows: Batch

    @cached_property
    def ids(self) -> pa.Array:
        return self.rows.id_array(self.identity.id_column or "")

    @cached_property
    def features(self) -> np.ndarray:
        return fingerprints(self.rows, self.identity.columns)

    @cached_property
    def papers(self) -> list[Paper]:
        return papers_in(self.rows)


def _are_papers(chunks: Sequence[Batch]) -> bool:
    return all(rows.is_references for rows in chunks)


def _links(
    identity: Identity, keys: Sequence[_Keys], known: Mask
) -> tuple[list[_Links], list[Link]]:
    """The links by every rule but that of exact copies, the surest first; and doubtful pairs."""
    links = list(_links_by_id(identity, keys, known))
    doubtful: list[Link] = []
    if _are_papers([part.rows for part in keys]):
        joined, doubtful = link_papers([paper for part in keys for paper in part.papers])
        if joined:
            first, second, rules = zip(*joined, strict=True)
            links.append(_Links(np.array(second), np.array(first), np.array(rules, object)))
    if identity.drop_overlap:
        rows, twins = _known_twins(stack([part.features for part in keys]), known)
        links.append(_Links(rows, twins, EQUAL_TO_KNOWN))
    return links, doubtful


def _joined(n_rows: int, links: Sequence[_Links]) -> Integers:
    """A number for each row, from 0, which the rows that a chain of links joins have in common."""
    if not links:
        return np.arange(n_rows, dtype=np.int32)
    rows = np.concatenate([link.rows for link in links])
    partners = np.concatenate([link.partners for link in links])
    return linked_sets(n_rows, rows, partners)


def _surest_rules(n_rows: int, links: Sequence[_Links]) -> np.ndarray:
    """For each row, the rule of the first of `links` that joins it to another."""
    found = np.full(n_rows, "", object)
    for rows, partners, rules in reversed(links):
        is_link = rows != partners
        own = rules if isinstance(rules, str) else rules[is_link]
        found[partners[is_link]] = own
        found[rows[is_link]] = own
    return found


def _links_by_id(identity: Identity, keys: Sequence[_Keys], known: Mask) -> Iterator[_Links]:
    if identity.id_column is None:
        return
    rows, ids = _shared_ids(keys)
    if identity.trusts_ids:
        found, twins = _known_twins(ids, known[rows])
        yield _Links(rows[found], rows[twins], SAME_ID)
        rows, ids = np.delete(rows, found), np.delete(ids, found)
        is_shared = np.bincount(ids)[ids] > 1
        rows, ids = rows[is_shared], ids[is_shared]
    if len(rows):  # Each file may number its rows from 1, so here the features must agree too.
        yield _Links(rows, rows[first_in_each(_with_features(keys, rows, ids))], SAME_ID)


def _ids_agree(identity: Identity, chunks: Sequence[Batch], known: Mask) -> bool:
    """Whether rows that share an id with a known positive mostly equal it too.

    They do not if each file numbers its rows from 1.
    """
    keys = [_Keys(identity, rows) for rows in chunks]
    rows, ids = _shared_ids(keys)
    sharing, _ = _known_twins(ids, known[rows])
    if not len(sharing):
        return True
    equal, _ = _known_twins(_with_features(keys, rows, ids), known[rows])
    if 2 * len(equal) >= len(sharing):
        return True
    # The index that pandas adds to each file by itself is expected to start again.
    name = identity.id_column or ""
    if not (name.startswith("__index") and name in chunks[0].index_names):
        warn(
            f"{count_of(len(sharing), 'unlabeled row')} share their {quote(name)} with a positive"
            " but differ from it, so they were not merged; if they are the same things, set --id"
        )
    return False


def _coded(parts: Sequence[pa.Array]) -> pa.DictionaryArray:
    return pa.concat_arrays([part.cast(pa.large_string()) for part in parts]).dictionary_encode()


def _shared_ids(keys: Sequence[_Keys]) -> tuple[Integers, Integers]:
    """The rows whose id another row has too, and a number for the id of each."""
    coded = _coded([part.ids for part in keys])
    codes = coded.indices.to_numpy()
    is_blank = codes == coded.dictionary.index("").as_py()
    rows = np.flatnonzero((np.bincount(codes)[codes] > 1) & ~is_blank)
    return rows, codes[rows]


def _with_features(keys: Sequence[_Keys], rows: Integers, ids: Integers) -> np.ndarray:
    """A hash of the id and the features together, for some rows in rising order."""
    features = []
    start = 0
    for part in keys:
        end = start + len(part.rows)
        own = rows[rows.searchsorted(start) : rows.searchsorted(end)]
        if len(own):
            features.append(fingerprints(part.rows.take(own - start), part.identity.columns))
        start = end
    return mix(stack(features), ids)


def _known_twins(values: np.ndarray, known: Mask) -> tuple[Integers, Integers]:
    """The other rows that share their value with a known row, and that row for each."""
    twins = first_in_each(values, ~known)
    found = np.flatnonzero(~known & known[twins])
    return found, twins[found]


def _with_turns(hashes: np.ndarray) -> np.ndarray:
    """A hash of each value together with the number of equal ones that come before it."""
    order = np.argsort(hashes, kind="stable")
    ordered = hashes[order]
    turns = np.empty_like(order)
    turns[order] = np.arange(len(hashes)) - ordered.searchsorted(ordered)
    return mix(hashes, turns)


def linked_sets(n_items: int, first: Integers, second: Integers) -> Integers:
    """A number for each item, from 0. Items that a chain of links joins have the same number."""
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
