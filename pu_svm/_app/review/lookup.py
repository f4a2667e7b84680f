"""Finding the records that a sheet's lines name. Call these inside `State.reading`."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.inputs import Rows, sources_of
from pu_svm._app.dataset.sheets import answers
from pu_svm._app.dataset.sheets.mangling import comparable_values
from pu_svm._app.io.batch import Batch
from pu_svm._app.review.file.contents import Contents
from pu_svm._app.review.file.records import as_batch
from pu_svm._base.types import Integers


@dataclass(frozen=True)
class _ReviewLookup:
    """A review's records, as `locating.Lookup` asks for them."""

    contents: Contents
    can_change = False

    @property
    def files(self) -> dict[int, str]:
        return dict(enumerate(self.contents.origins.files))

    @property
    def names(self) -> list[str]:
        return self.contents.records.names

    @property
    def id_column(self) -> str | None:
        return self.contents.records.id_column

    @property
    def n_rows(self) -> int:
        return self.contents.n_rows

    def rows_at(self, places: Integers) -> list[tuple[Integers, Batch]]:
        """A duplicate has its own cells, where they were kept. Any other record has its row's."""
        origins, (copy_places, copies) = self.contents.origins, self.contents.copies
        numbers = origins.places.searchsorted(places).clip(max=len(origins.places) - 1)
        numbers = numbers[origins.places[numbers] == places]
        places, positions = origins.places[numbers], origins.positions[numbers]
        has_own = (origins.leads[positions] != numbers) & np.isin(places, copy_places)
        parts = [
            (places[~has_own], self.contents.records.table, positions[~has_own]),
            (places[has_own], copies, copy_places.searchsorted(places[has_own])),
        ]
        return [(own, as_batch(table.take(at))) for own, table, at in parts if len(own)]

    def places_of(self, ids: Collection[str]) -> dict[str, list[int]]:
        """A row answers to the id of each of its records, and is given once for each id."""
        contents, origins = self.contents, self.contents.origins
        copy_places, copies = contents.copies
        found: dict[str, dict[int, int]] = {}
        copy_ids = contents.records.ids_in(copies)
        for places, own in (
            (contents.metadata["place"], contents.records.ids),
            (copy_places, copy_ids),
        ):
            at = np.flatnonzero(
                pc.is_in(own, pa.array(ids, own.type)).to_numpy(zero_copy_only=False)
            )
            rows = origins.positions[origins.places.searchsorted(places[at])]
            for text, row, place in zip(own.take(at).to_pylist(), rows, places[at], strict=True):
                found.setdefault(text, {}).setdefault(int(row), int(place))
        return {text: list(by_row.values()) for text, by_row in found.items()}

    def values_in(self, name: str, values: Collection[str]) -> set[str]:
        column = as_batch(self.contents.records.table.select([name]))
        return set(values).intersection(comparable_values(column, name))


def answers_in(contents: Contents, batch: Rows, column: str) -> list[answers.Answer]:
    return answers.read_answers(
        sources_of(batch, "batch"), _ReviewLookup(contents), column, with_blanks=True
    )


def rows_named(contents: Contents, batch: Rows) -> Integers:
    places = answers.read_places(sources_of(batch, "batch"), _ReviewLookup(contents))
    return contents.origins.positions[contents.origins.places.searchsorted(places)]


def records_named(contents: Contents, batch: Rows) -> tuple[Integers, Integers | None]:
    """The record that each line names; and, in a list of duplicates, the other one of its pair."""
    firsts, seconds = answers.read_pairs(sources_of(batch, "batch"), _ReviewLookup(contents))
    number_of = contents.origins.places.searchsorted
    return number_of(firsts), None if seconds is None else number_of(seconds)
