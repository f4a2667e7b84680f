"""The ranked list: every open row of the pile, likeliest positive first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pu_svm._features.file_model import FileModel, measure_of
from pu_svm._features.out_of_range import OutOfRange, OutOfRangeCounts
from pu_svm._features.roles import names_with
from pu_svm._io.batch import Batch
from pu_svm._pu.svc import PUSVC
from pu_svm._workflow.gathering import RowFilter, TrainingRows
from pu_svm._workflow.scoring import Columns, copy_columns

N_PREVIEWS = 25
_PREVIEW_LENGTH = 300


def _best_first(values: np.ndarray, margins: np.ndarray) -> np.ndarray:
    return np.lexsort((-margins, -values))  # stable, so full ties keep the order of the files


@dataclass(frozen=True)
class _Ranker:
    """Rows that the fit saw keep their out-of-fold margins; the model scores the rest."""

    row_filter: RowFilter
    model: FileModel
    places: np.ndarray
    margins: np.ndarray
    kept: Sequence[str]

    def __call__(self, rows: Batch) -> tuple[Columns, OutOfRange]:
        rows = self.row_filter.sort(rows)[0]
        at = np.searchsorted(self.places, rows.places).clip(max=len(self.places) - 1)
        margins, out_of_range = self.margins[at], OutOfRange()
        if (new := self.places[at] != rows.places).any():
            estimator, X, out_of_range = self.model.features_of(rows.take(new))
            margins[new] = estimator.ranking_margin(X)
        values = _rank_values(self.model.estimator, margins)
        previews = np.full(len(rows), "", object)
        best = _best_first(values, margins)[:N_PREVIEWS]
        for name in names_with(self.model.preparation.columns, "text"):
            previews[best] += [f"{text[:_PREVIEW_LENGTH]} " for text in rows.texts(name)[best]]
        columns = {
            "file": np.full(len(rows), rows.file, object),
            "row": rows.row,
            self.model.measure: values,
            "score": margins,
        }
        return columns | copy_columns(rows, self.kept) | {"": previews}, out_of_range


def _rank_values(estimator: PUSVC, margins: np.ndarray) -> np.ndarray:
    """The chance that an unlabeled row is positive, or else its ratio."""
    if measure_of(estimator) == "ratio":
        return estimator.result_.ratio(margins)
    return estimator.result_.w(margins)


def _join(parts: list[Columns], measure: str, top: int | None) -> Columns:
    values, margins = (
        np.concatenate([part[name] for part in parts]) for name in (measure, "score")
    )
    order = _best_first(values, margins)[:top]
    return {name: np.concatenate([part.pop(name) for part in parts])[order] for name in [*parts[0]]}


def rank(
    rows: TrainingRows, model: FileModel, kept: Sequence[str], top: int | None
) -> tuple[pa.Table, list[str]]:
    """The list, and the start of the text of its first rows."""
    places = rows.collect(lambda chunk: chunk.places)
    ranker = _Ranker(rows.row_filter, model, places, model.estimator.held_out_margin_, kept)
    parts: list[Columns] = []
    tally = OutOfRangeCounts()
    for part, out_of_range in rows.pile.map(ranker, "scoring"):
        tally.add(out_of_range)
        parts.append(part)
        if top and sum(len(part["row"]) for part in parts) > 2 * top:
            parts = [_join(parts, model.measure, top)]
    tally.warn()
    columns = _join(parts, model.measure, top)
    previews = [text.strip() for text in columns.pop("")[:N_PREVIEWS]]
    return pa.table({"rank": np.arange(len(columns["row"])) + 1} | columns), previews
