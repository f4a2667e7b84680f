"""The rows of the input files, as `locating.Lookup` asks for them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.opening import Labeler
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.sheets.mangling import comparable_values
from pu_svm._app.dataset.sheets.row_keys import is_list_key, key_columns, row_hashes, spelled
from pu_svm._app.io.accessions import accession_of, meant_by
from pu_svm._app.io.batch import Batch
from pu_svm._base.types import Integers

_SCAN_TITLE = "finding reviewed rows"

# It has an id or a key, the place of a row with it, and whether that row is known.
_Match = tuple[str, int, bool]


class Claim(NamedTuple):
    """What a line of a sheet says about which of the rows with its key it means."""

    key: str
    source: Hashable  # Lines of one source mean one row, on whichever sheet they are.
    likely: Sequence[int]  # These are the places that its id or its file and row name.


def rows_at(pile: Pile, labeler: Labeler, places: Integers, title: str) -> Iterator[Batch]:
    """The rows at `places`, aligned and in the order of the files. It takes one pass."""
    return pile.map(partial(_at_places, labeler, np.sort(places)), title)


@dataclass(frozen=True)
class PileLookup:
    """Looks rows up in files that need not fit in memory, with one pass for each question."""

    pile: Pile
    labeler: Labeler
    id_column: str | None
    n_rows: int
    can_change = True
    _claimed: dict[tuple[str, Hashable], int] = field(init=False, default_factory=dict)

    @property
    def files(self) -> dict[int, str]:
        others = (f for f in self.pile.files if f.index not in self.labeler.positive_files)
        return {file.index: file.source.name for file in others}

    @property
    def names(self) -> list[str]:
        return [name for name in self.labeler.names if name != self.labeler.column]

    def rows_at(self, places: Integers) -> list[tuple[Integers, Batch]]:
        found = rows_at(self.pile, self.labeler, places, _SCAN_TITLE) if len(places) else ()
        return [(rows.places, rows) for rows in found if len(rows)]

    def places_of(self, ids: Collection[str]) -> dict[str, list[int]]:
        wanted = accession_of(pa.array(ids, pa.string()))
        found = self._search(partial(_with_ids, self.labeler, self.id_column or "", wanted))
        meant = meant_by(ids, found)
        return {given: [place for one in meant[given] for place in found[one]] for given in ids}

    def places_of_keys(self, keys: Collection[str]) -> dict[str, list[int]]:
        own = list(filter(is_list_key, keys))
        if not own:
            return {}
        names = key_columns(self.labeler.names, self.labeler.column)
        choices = [names]
        if self.id_column in names:  # The pile may have been given its ids since.
            choices.append([name for name in names if name != self.id_column])
        wanted = pa.array(own, pa.large_string())
        found = self._search(partial(_with_keys, self.labeler, choices, wanted))
        return {key: found.get(key, []) for key in own}

    def _search(self, matches_in: Callable[[Batch], list[_Match]]) -> dict[str, list[int]]:
        """A known positive's place is given only if no unlabeled row matches too."""
        known: dict[str, list[int]] = {}
        others: dict[str, list[int]] = {}
        for matches in self.pile.map(matches_in, _SCAN_TITLE):
            for text, place, is_known in matches:
                found = known if is_known else others
                found.setdefault(text, []).append(place)
        return known | others

    def share_out(
        self, claims: Sequence[Claim], owners: Mapping[str, list[int]]
    ) -> list[int | None]:
        """A row for each claim of one sheet, or None if no row with its key is left.

        Equal rows have one key, but are separate things, so each line gets one of its own. A row
        that an earlier sheet has claimed is given again only if there is no other.
        """
        by_key: dict[str, dict[Hashable, Sequence[int]]] = defaultdict(dict)
        for claim in claims:
            by_key[claim.key][claim.source] = claim.likely
        taken = set(self._claimed.values())
        for key, sources in by_key.items():
            given = {source: self._claimed.get((key, source)) for source in sources}
            left = set(owners[key]) - set(given.values())
            for source, likely in sources.items():
                free = [place for place in likely if place in left and place not in taken]
                if free and given[source] is None:
                    given[source] = free[0]
                    left.remove(free[0])
            others = iter(sorted(left - taken) + sorted(left & taken))
            for source, place in given.items():
                place = place or next(others, None)
                if place:
                    self._claimed[key, source] = place
        return [self._claimed.get((claim.key, claim.source)) for claim in claims]

    def values_in(self, name: str, values: Collection[str]) -> set[str]:
        parts = self.pile.map(partial(_values_in, self.labeler, name, set(values)), _SCAN_TITLE)
        return {value for part in parts for value in part}


def _at_places(labeler: Labeler, places: Integers, rows: Batch) -> Batch:
    rows = labeler.align(rows)
    return rows.where(rows.positions_among(places) >= 0)


def _matches(labeler: Labeler, rows: Batch, texts: pa.Array, is_wanted: pa.Array) -> list[_Match]:
    rows = rows.take(is_wanted.to_numpy(zero_copy_only=False))
    found = texts.filter(is_wanted).to_pylist()
    return list(zip(found, rows.places.tolist(), labeler.is_labeled(rows).tolist(), strict=True))


def _with_ids(labeler: Labeler, name: str, accessions: pa.Array, rows: Batch) -> list[_Match]:
    rows = labeler.align(rows)
    ids = rows.id_array(name)
    return _matches(labeler, rows, ids, pc.is_in(accession_of(ids), accessions))


def _with_keys(
    labeler: Labeler, choices: list[list[str]], keys: pa.Array, rows: Batch
) -> list[_Match]:
    """Each of the `choices` is a list of columns that the keys may have been made from."""
    rows = labeler.align(rows)
    own_keys = (spelled(row_hashes(rows, names)) for names in choices)
    matches = (_matches(labeler, rows, own, pc.is_in(own, keys)) for own in own_keys)
    return sorted(set().union(*matches))


def _values_in(labeler: Labeler, name: str, values: set[str], rows: Batch) -> set[str]:
    rows = labeler.align(rows)
    return values.intersection(comparable_values(rows, name)) if rows.has(name) else set()
