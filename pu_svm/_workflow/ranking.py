"""The ranked list: every open row of the pile, likeliest positive first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pu_svm._features.file_model import FileModel
from pu_svm._features.out_of_range import OutOfRange
from pu_svm._features.roles import names_with
from pu_svm._io.batch import Batch
from pu_svm._io.columns import to_text
from pu_svm._workflow.gathering import RowFilter
from pu_svm._workflow.scoring import tallied
from pu_svm._workflow.training import Training
from pu_svm._workflow.verdicts import output_name

N_PREVIEWS = 25
_PREVIEW_LENGTH = 300


@dataclass(frozen=True)
class _Ranker:
    """Rows that the fit saw keep their out-of-fold margins; the model scores the rest."""

    row_filter: RowFilter
    model: FileModel
    places: np.ndarray
    margins: np.ndarray
    kept: Sequence[str]

    def __call__(self, rows: Batch) -> tuple[pa.Table, OutOfRange]:
        rows, result = self.row_filter.sort(rows)[0], self.model.result_
        at = np.searchsorted(self.places, rows.places).clip(max=len(self.places) - 1)
        margins, out_of_range = self.margins[at], OutOfRange()
        if (new := self.places[at] != rows.places).any():
            estimator, X, out_of_range = self.model.features_of(rows.take(new))
            margins[new] = estimator.ranking_margin(X)
        previews, best = np.full(len(rows), "", object), np.argsort(-margins)[:N_PREVIEWS]
        for name in names_with(self.model.preparation.columns, "text"):
            previews[best] += [f"{text[:_PREVIEW_LENGTH]} " for text in rows.take(best).texts(name)]
        values = result.w(margins) if result.has_prior else result.ratio(margins)
        columns = {"file": pa.repeat(rows.file, len(rows)), "row": rows.row}
        columns |= {self.model.measure: values, "score": margins, "": pa.array(previews, "string")}
        for name in self.kept:
            columns[output_name(name)] = rows.arrow(name) if rows.has(name) else pa.nulls(len(rows))
        return pa.table(columns), out_of_range


def _joined(parts: list[pa.Array]) -> pa.ChunkedArray:
    """The parts of a column, as text if the files disagree about its type."""
    parts = [chunk for part in parts for chunk in part.chunks]
    is_mixed = len({part.type for part in parts}) > 1
    return pa.chunked_array(list(map(to_text, parts)) if is_mixed else parts)


def _best_first(parts: list[pa.Table], measure: str, top: int | None) -> pa.Table:
    table = pa.table({name: _joined([p[name] for p in parts]) for name in parts[0].column_names})
    # The sort is stable, so full ties keep the order of the files.
    return table.take(np.lexsort((-table["score"].to_numpy(), -table[measure].to_numpy()))[:top])


def rank(training: Training, kept: Sequence[str], top: int | None) -> tuple[pa.Table, list[str]]:
    """The list, and the start of the text of its first rows."""
    rows, model = training.rows, training.model
    places = rows.collect(lambda chunk: chunk.places)
    ranker = _Ranker(rows.row_filter, model, places, training.margins, kept)
    parts: list[pa.Table] = []
    for part in filter(len, tallied(rows.pile.map(ranker, "scoring"))):
        parts.append(part)
        if top and sum(map(len, parts)) > 2 * top:
            parts = [_best_first(parts, model.measure, top)]
    table = _best_first(parts, model.measure, top)
    previews = [text.strip() for text in table[""][:N_PREVIEWS].to_pylist()]
    return table.drop_columns("").add_column(0, "rank", [np.arange(len(table)) + 1]), previews
