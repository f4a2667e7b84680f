"""The rows of the input files, as `locating.Lookup` asks for them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.opening import Labeler
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.sheets.mangling import comparable_values
from pu_svm._app.io.batch import Batch
from pu_svm._base.types import Integers

_SCAN_TITLE = "finding reviewed rows"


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
        """A known positive's place is given only if no unlabeled row has its id."""
        known: dict[str, list[int]] = {}
        others: dict[str, list[int]] = {}
        name = self.id_column or ""
        search = partial(_with_ids, self.labeler, name, pa.array(ids, pa.string()))
        for rows in self.pile.map(search, _SCAN_TITLE):
            labeled = self.labeler.is_labeled(rows)
            for own_id, place, is_known in zip(rows.ids(name), rows.places, labeled, strict=True):
                found = known if is_known else others
                found.setdefault(own_id, []).append(int(place))
        return known | others

    def values_in(self, name: str, values: Collection[str]) -> set[str]:
        parts = self.pile.map(partial(_values_in, self.labeler, name, set(values)), _SCAN_TITLE)
        return {value for part in parts for value in part}


def _at_places(labeler: Labeler, places: Integers, rows: Batch) -> Batch:
    rows = labeler.align(rows)
    return rows.where(rows.positions_among(places) >= 0)


def _with_ids(labeler: Labeler, name: str, ids: pa.Array, rows: Batch) -> Batch:
    rows = labeler.align(rows)
    return rows.take(pc.is_in(rows.id_array(name), ids).to_numpy(zero_copy_only=False))


def _values_in(labeler: Labeler, name: str, values: set[str], rows: Batch) -> set[str]:
    rows = labeler.align(rows)
    return values.intersection(comparable_values(rows, name)) if rows.has(name) else set()
