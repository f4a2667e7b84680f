"""All that a review holds about its rows. Each part is read from the file when first needed."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from pu_svm._dataset.roles import Column, name_with
from pu_svm._features.preparation import Preparation
from pu_svm._pu.depth_curves import Curves, FirstCount
from pu_svm._review.file.records import Origins, Records
from pu_svm._review.file.store import Store
from pu_svm._review.ranking.words import Words
from pu_svm._storage.container import VERSION as MODEL_VERSION
from pu_svm._storage.encoding import Encoder, decode


def _arrays_of(matrix: Any) -> dict[str, np.ndarray]:
    if not sparse.issparse(matrix):
        return {"dense": matrix}
    parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
    return parts | {"shape": np.array(matrix.shape)}


class Contents:
    """Use it while the store is open for reading or writing."""

    def __init__(self, store: Store, n_rows: int) -> None:
        self._store, self.n_rows = store, n_rows

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self._store.get_json("settings")

    @cached_property
    def columns(self) -> list[Column]:
        return [Column(name, role) for name, role in self.settings["roles"]]

    @cached_property
    def marks(self) -> dict[str, np.ndarray]:
        """For each row: "known", "place", "fingerprint" and, after a first fit, "first_margin"."""
        marks = self._store.get_arrays("marks")
        self._check_lengths("marks", *map(len, marks.values()))
        return marks

    @property
    def known(self) -> np.ndarray:
        return self.marks["known"]

    @cached_property
    def origins(self) -> Origins:
        arrays = self._store.get_arrays("origins")
        files = self.settings["files"]
        return Origins(files, arrays["places"], arrays["positions"], self.marks["place"])

    @cached_property
    def records(self) -> Records:
        table = self._store.get_table("rows").combine_chunks()
        self._check_lengths("rows", len(table))
        return Records(table, self.origins, name_with(self.columns, "id"))

    @cached_property
    def features(self) -> Any:
        """The prepared features, up to those of the words."""
        return self._matrix("features")

    @cached_property
    def words(self) -> Words | None:
        if name_with(self.columns, "text") is None:
            return None
        return Words(self._matrix("words"), self._store.get_table("terms")[0].combine_chunks())

    @cached_property
    def preparation(self) -> Preparation:
        return self._saved_object("preparation")

    @cached_property
    def estimator(self) -> Any:
        """The fit to the known positives alone, or None if they were too few."""
        return self._saved_object("estimator")

    @cached_property
    def curves(self) -> Curves:
        first = self.settings["first_count"]
        known_depths = np.empty(0)
        if (margins := self.marks.get("first_margin")) is not None:
            pile = np.sort(-margins[~self.known])
            ends = [pile.searchsorted(-margins[self.known], side) for side in ("left", "right")]
            known_depths = np.mean(ends, axis=0) / len(pile)
        return Curves(first and FirstCount(**first), known_depths)

    def _check_lengths(self, name: str, *lengths: int) -> None:
        if set(lengths) != {self.n_rows}:
            raise self._store.damaged(f"its item {name!r} does not have {self.n_rows:,} rows")

    def _matrix(self, name: str) -> Any:
        arrays = self._store.get_arrays(name)
        with self._store.decoding(name):
            if (matrix := arrays.get("dense")) is None:
                parts = (arrays["data"], arrays["indices"], arrays["indptr"])
                matrix = sparse.csr_matrix(parts, tuple(arrays["shape"]))
                matrix.check_format()
        self._check_lengths(name, matrix.shape[0])
        return matrix

    def _saved_object(self, name: str) -> Any:
        saved, arrays = self._store.get_json(name), self._store.get_arrays(f"{name} arrays")
        with self._store.decoding(name):
            if saved["version"] > MODEL_VERSION:
                raise ValueError("a newer pu_svm wrote it")
            return decode(saved["content"], list(arrays.values()), saved["version"])


def save_object(store: Store, name: str, value: Any) -> None:
    """As a model file holds it: plain values and arrays, with no pickle."""
    encoder = Encoder()
    store.put_json(name, {"version": MODEL_VERSION, "content": encoder.encode(value)})
    store.put_arrays(f"{name} arrays", {str(i): array for i, array in enumerate(encoder.arrays)})


def save_rows(
    store: Store,
    settings: dict[str, Any],
    table: pa.Table,
    origins: Origins,
    marks: dict[str, np.ndarray],
    features: Any,
    words: Words | None,
) -> None:
    counts = {"files": origins.files, "n_duplicates": len(origins.places) - len(table)}
    store.put_json("settings", settings | counts)
    store.put_table("rows", table)
    store.put_arrays("origins", {"places": origins.places, "positions": origins.positions})
    store.put_arrays("marks", marks)
    store.put_arrays("features", _arrays_of(features))
    if words is not None:
        store.put_arrays("words", _arrays_of(words.matrix))
        store.put_table("terms", pa.table({"term": words.terms}))
