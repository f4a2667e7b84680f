"""The items of a review file: its rows, and its settings. Each is read when first needed."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, NotRequired, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._app.dataset.identity import first_in_each
from pu_svm._app.dataset.roles import Column, id_name, names_with
from pu_svm._app.features.encoders.numeric import DENSE_SHARE, filled_share
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io import cells
from pu_svm._app.io.options import split_sheet
from pu_svm._app.review.file.keys import Keys
from pu_svm._app.review.file.records import Origins, Records, stack_tables
from pu_svm._app.review.file.store import Store
from pu_svm._app.review.file.tables import Stored
from pu_svm._app.review.words import Words, lacking_abstracts
from pu_svm._base.arrays import stack
from pu_svm._base.types import Integers, Mask, Matrix
from pu_svm._pu.depth_curves import DepthCurves, FirstCount
from pu_svm._storage.kinds import VERSION as MODEL_VERSION
from pu_svm._storage.model_file import decode, encode

if TYPE_CHECKING:
    from pu_svm._pu.result import PUResult


class ReviewSettings(TypedDict):
    """The item "settings" of a review file."""

    id: str  # Its copies have the same, as has a review that was started from the same input.
    roles: list[list[str]]  # the name and the role of each column
    id_column: NotRequired[str]  # a column that is the id although it has another role
    seed: int
    case_control: bool
    drop_overlap: bool
    frames: str  # the library whose frames the review hands out, or ""
    first_count: dict[str, Any] | None  # the fields of a `FirstCount`
    query: str
    missing: list[str]  # the words for no value in the rows that were added later
    decimal: NotRequired[str]  # the mark in the cells of numbers; earlier releases did not note it
    # `save_contents` takes these two from the `Origins`.
    files: NotRequired[list[str]]
    rules: NotRequired[list[str]]
    n_overlap_dropped: NotRequired[int]  # Only a file that was once of version 1 has it.


def columns_in(settings: ReviewSettings) -> list[Column]:
    id_column = settings.get("id_column")
    return [Column(name, role, is_id=name == id_column) for name, role in settings["roles"]]


@dataclass(frozen=True)
class StoredRows:
    """Records or rows: their own cells, their `Contents.metadata` and their features."""

    table: pa.Table
    metadata: dict[str, np.ndarray]
    features: Matrix

    @property
    def places(self) -> Integers:
        return self.metadata["place"]

    def take(self, which: Integers) -> "StoredRows":
        if np.array_equal(which, np.arange(len(self.places))):
            return self
        metadata = {name: values[which] for name, values in self.metadata.items()}
        return StoredRows(self.table.take(which), metadata, self.features[which])

    def followed_by(self, other: "StoredRows") -> "StoredRows":
        metadata = {
            name: np.append(self.metadata[name], own) for name, own in other.metadata.items()
        }
        features = stack([sparse.csr_matrix(self.features), sparse.csr_matrix(other.features)])
        return StoredRows(stack_tables([self.table, other.table]), metadata, features)


class Pairs(NamedTuple):
    """Pairs of records, each with the place of a rule in `Origins.rule_names`."""

    first: Integers
    second: Integers
    rules: Integers

    def take(self, which: Mask) -> "Pairs":
        return Pairs(self.first[which], self.second[which], self.rules[which])

    def between_rows(self, origins: Origins) -> "Pairs":
        """One pair for each two different rows, however many of their records are paired."""
        keys = origins.pair_keys(self.first, self.second)
        return self.take((keys >= 0) & (first_in_each(keys) == np.arange(len(keys))))

    def followed_by(self, other: "Pairs") -> "Pairs":
        return Pairs(*map(np.concatenate, zip(self, other, strict=True)))


def _arrays_of(matrix: Matrix) -> dict[str, np.ndarray]:
    if not sparse.issparse(matrix):
        return {"dense": matrix}
    parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
    return parts | {"shape": np.array(matrix.shape)}


class Contents:
    """Use it while the store is open for reading or writing."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def settings(self) -> ReviewSettings:
        return self._store.get_json("settings")

    @cached_property
    def columns(self) -> list[Column]:
        return columns_in(self.settings)

    @cached_property
    def metadata(self) -> dict[str, np.ndarray]:
        """By row: "known", "place", a first fit's "first_margin", a matrix's "fingerprint"."""
        return self._store.get_arrays("marks")

    @property
    def known(self) -> Mask:
        """The rows that came in as known positives, whatever verdict they have had since."""
        return self.metadata["known"]

    @property
    def places(self) -> Integers:
        """The place of each row's lead."""
        return self.metadata["place"]

    @property
    def n_rows(self) -> int:
        return len(self.known)

    @property
    def n_duplicates(self) -> int:
        # Version 1 only counted the pile's copies of known positives.
        return len(self.origins.places) - self.n_rows + self.settings.get("n_overlap_dropped", 0)

    @cached_property
    def origins(self) -> Origins:
        arrays = self._store.get_arrays("origins")
        return Origins(files=self.settings["files"], rule_names=self.settings["rules"], **arrays)

    @cached_property
    def by_rules(self) -> Origins:
        """The origins as they would be with none of the splits and merges among the events."""
        arrays = self._store.get_arrays("by rules")
        return replace(self.origins, parents=arrays["parents"], rules=arrays["rules"])

    @cached_property
    def keys(self) -> Keys:
        return Keys(self.settings["id"], self.origins)

    @cached_property
    def doubtful(self) -> Pairs:
        """Records that look alike, but that no rule merged."""
        if not self._store.has("doubtful"):  # Version 1 kept none.
            none = np.empty(0, np.intp)
            return Pairs(none, none, none)
        return Pairs(**self._store.get_arrays("doubtful"))

    @cached_property
    def copies(self) -> tuple[Integers, pa.Table]:
        """The places and the cells, as they were read, of the records that share a row."""
        if not self._store.has("copies"):  # Version 1 kept none.
            return np.empty(0, np.intp), self.records.table.slice(0, 0)
        return self._store.get_arrays("copies marks")["place"], self._store.get_table("copies")

    def sources(self) -> list[str]:
        """The absolute paths of the files that were read into the review."""
        return self._store.get_json("sources", [])

    def note_sources(self, given: Iterable[object]) -> None:
        names = [os.fspath(path) for path in given if isinstance(path, str | os.PathLike)]
        paths = [os.path.abspath(split_sheet(name)[0]) for name in names]
        self._store.put_json("sources", list(dict.fromkeys(self.sources() + paths)))

    def exclusion_reasons(self) -> list[str]:
        return self._store.get_json("exclusion reasons", [])

    def set_exclusion_reasons(self, reasons: list[str]) -> None:
        self._store.put_json("exclusion reasons", reasons)

    def criteria(self) -> str:
        return self._store.get_json("criteria", "")

    def set_criteria(self, criteria: str) -> None:
        self._store.put_json("criteria", criteria)

    def choices(self, preference: str) -> dict[str, bool]:
        """Under their folded names, the reviewers who have turned a preference on or off."""
        everyones = self._store.get_json("preferences", {}).items()
        return {name: bool(own[preference]) for name, own in everyones if preference in own}

    def preferences(self, reviewer: str) -> dict[str, Stored]:
        return self._store.get_json("preferences", {}).get(cells.fold(reviewer), {})

    def set_preferences(self, reviewer: str, own: Mapping[str, object]) -> None:
        everyones = self._store.get_json("preferences", {})
        self._store.put_json("preferences", everyones | {cells.fold(reviewer): dict(own)})

    def imported_before(self) -> dict[str, int]:
        """How many decisions of each other tool became verdicts before version 3 marked them."""
        return self._store.get_json("imported", {})

    def cells_as_read(self, records: Integers) -> pa.Table:
        """Some records' own cells. They are null for the duplicates of a version 1 file."""
        places, copies = self.copies  # These come first, as a row may have its duplicates' cells.
        held = pa.array(np.append(places, self.places))
        table = pa.concat_tables([copies, self.records.table])
        return table.take(pc.index_in(pa.array(self.origins.places[records]), held))

    def records_as_read(self) -> StoredRows:
        """Every record as it was before any merge, but for the duplicates of a version 1 file."""
        rows = StoredRows(self.records.table, self.metadata, self.features)
        _, copies = self.copies
        if len(copies):
            metadata = self._store.get_arrays("copies marks")
            rows = StoredRows(copies, metadata, self._matrix("copies features")).followed_by(rows)
        return rows.take(np.unique(rows.places, return_index=True)[1])

    @cached_property
    def records(self) -> Records:
        table = self._store.get_table("rows").combine_chunks()
        return Records(table, self.origins, id_name(self.columns))

    @cached_property
    def features(self) -> Matrix:
        """The prepared features, up to those of the words."""
        return self._matrix("features")

    @cached_property
    def words(self) -> Words | None:
        texts = names_with(self.columns, "text")
        if not texts:
            return None
        terms = self._store.get_table("terms")[0].combine_chunks()
        return Words(self._matrix("words"), terms, lacking_abstracts(self.records.table, texts))

    @cached_property
    def preparation(self) -> Preparation:
        return self._saved_object("preparation")

    @cached_property
    def first_fit(self) -> "PUResult | None":
        """The fit to the known positives alone, or None if they were too few."""
        estimator = self._saved_object("estimator")
        return estimator.result_ if estimator else None

    @cached_property
    def curves(self) -> DepthCurves:
        first = self.settings["first_count"]
        known_depths = np.empty(0)
        if "first_margin" in self.metadata:
            margins = self.metadata["first_margin"]
            pile = np.sort(-margins[~self.known])
            ends = [pile.searchsorted(-margins[self.known], side) for side in ("left", "right")]
            known_depths = np.mean(ends, axis=0) / len(pile)
        return DepthCurves(FirstCount(**first) if first else None, known_depths)

    def _matrix(self, name: str) -> Matrix:
        arrays = self._store.get_arrays(name)
        if "dense" in arrays:
            return arrays["dense"]
        with self._store.decoding(name):
            parts = (arrays["data"], arrays["indices"], arrays["indptr"])
            matrix = sparse.csr_matrix(parts, tuple(arrays["shape"]))
            matrix.check_format()
        return matrix

    def _saved_object(self, name: str) -> Stored:
        saved = self._store.get_json(name)
        arrays = self._store.get_arrays(f"{name} arrays")
        with self._store.decoding(name):
            if saved["version"] > MODEL_VERSION:
                raise ValueError("a newer pu_svm wrote it")
            return decode(saved["content"], list(arrays.values()), saved["version"])


def save_object(store: Store, name: str, value: object) -> None:
    """As a model file holds it: plain values and arrays, with no pickle."""
    encoded = encode(value)
    store.put_json(name, {"version": MODEL_VERSION, "content": encoded.content})
    store.put_arrays(f"{name} arrays", {str(i): array for i, array in enumerate(encoded.arrays)})


def save_contents(
    store: Store,
    settings: ReviewSettings,
    origins: Origins,
    by_rules: Origins,
    doubtful: Pairs,
    rows: StoredRows,
    copies: StoredRows,
    words: Words | None,
) -> None:
    """`copies` are the records, as they were read, of the rows that have more than one."""
    store.put_json("settings", settings | {"files": origins.files, "rules": origins.rule_names})
    arrays = {"places": origins.places, "parents": origins.parents, "rules": origins.rules}
    store.put_arrays("origins", arrays)
    store.put_arrays("by rules", {"parents": by_rules.parents, "rules": by_rules.rules})
    store.put_arrays("doubtful", doubtful._asdict())
    features = rows.features
    if sparse.issparse(features) and filled_share(features) >= DENSE_SHARE:
        features = features.toarray()
    store.put_table("rows", rows.table)
    store.put_arrays("marks", rows.metadata)
    store.put_arrays("features", _arrays_of(features))
    store.put_table("copies", copies.table)
    store.put_arrays("copies marks", copies.metadata)
    store.put_arrays("copies features", _arrays_of(copies.features))
    if words is not None:
        store.put_arrays("words", _arrays_of(words.matrix))
        store.put_table("terms", pa.table({"term": words.terms}))
