"""Finding the records that a sheet names. Call these inside `State.reading`."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.events import Event
from pu_svm._app.dataset.inputs import Rows, sources_of
from pu_svm._app.dataset.sheets import answers
from pu_svm._app.dataset.sheets.mangling import comparable_values
from pu_svm._app.io.accessions import accession_of, meant_by
from pu_svm._app.io.batch import Batch
from pu_svm._app.review.file.contents import Contents
from pu_svm._app.review.file.keys import is_key
from pu_svm._app.review.file.records import as_batch
from pu_svm._app.review.file.state import State
from pu_svm._base.types import Integers


def lines_of(state: State, batch: Rows, column: str) -> list[Event]:
    """What each line of a batch says of its record, also if it is blank."""
    sources, lookup = sources_of(batch, "batch"), _ReviewLookup(state.contents)
    return answers.read_answers(sources, lookup, column, to_save=True, known=state.ledger.entries)


def rows_named(contents: Contents, batch: Rows) -> Integers:
    places = answers.read_places(sources_of(batch, "batch"), _ReviewLookup(contents))
    return contents.origins.rows_at(places)


def records_named(contents: Contents, batch: Rows) -> tuple[Integers, Integers | None]:
    """The record that each line names; and, in a list of duplicates, the other one of its pair."""
    firsts, seconds = answers.read_pairs(sources_of(batch, "batch"), _ReviewLookup(contents))
    records_at = contents.origins.records_at
    return records_at(firsts), None if seconds is None else records_at(seconds)


class _ReviewLookup:
    """A review's records, as `locating.Lookup` asks for them."""

    can_change = False

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.files = dict(enumerate(contents.origins.files))
        self.names = contents.records.names
        self.id_column = contents.records.id_column
        self.n_rows = contents.n_rows

    def rows_at(self, places: Integers) -> list[tuple[Integers, Batch]]:
        """A duplicate has its own cells, where they were kept. Any other record has its row's."""
        origins = self.contents.origins
        copy_places, copies = self.contents.copies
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
        records = self.contents.records
        copy_places, copies = self.contents.copies
        of_rows = self.contents.places, records.ids
        of_copies = copy_places, records.ids_in(copies)
        found: dict[str, dict[int, int]] = {}
        for places, own in (of_rows, of_copies):
            is_wanted = pc.is_in(accession_of(own), accession_of(pa.array(ids, own.type)))
            at = np.flatnonzero(is_wanted.to_numpy(zero_copy_only=False))
            rows = self.contents.origins.rows_at(places[at])
            for text, row, place in zip(own.take(at).to_pylist(), rows, places[at], strict=True):
                found.setdefault(text, {}).setdefault(int(row), int(place))
        return {
            given: list({row: at for one in own for row, at in found[one].items()}.values())
            for given, own in meant_by(ids, found).items()
        }

    def places_of_keys(self, keys: Collection[str]) -> dict[str, list[int]]:
        places = {key: self.contents.keys.place_of(key) for key in keys if is_key(key)}
        return {key: [] if place is None else [place] for key, place in places.items()}

    def values_in(self, name: str, values: Collection[str]) -> set[str]:
        column = as_batch(self.contents.records.table.select([name]))
        return set(values).intersection(comparable_values(column, name))
