"""Why the listed rows are there, and the best of them with their own values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.dataset import Dataset
from pu_svm._app.dataset.roles.column import names_with
from pu_svm._app.dataset.sheets.pile_lookup import rows_at
from pu_svm._app.features.encoders.sources import as_written
from pu_svm._app.features.explain import effects
from pu_svm._app.features.explain.reasons import Reason, from_contributions, in_words
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.references import OWN_FIELDS
from pu_svm._app.jobs.file_model import FileModel, ranking_score
from pu_svm._base.arrays import stack
from pu_svm._base.progress import task

_ROWS_AT_ONCE = 5000  # few enough for the progress bar to move


@dataclass(frozen=True)
class Candidate:
    """A row near the top of the list, as it is shown to a person."""

    rank: int
    file: str
    row: int
    id: str
    value: float  # its probability, or its ratio
    texts: dict[str, str]  # its free text, by column
    cells: dict[str, str]  # its other columns, but for the parts of vectors
    reasons: list[Reason]

    @property
    def why(self) -> str:
        """The reasons on one line."""
        return in_words(self.reasons)


def list_reasons(rows: Dataset, model: FileModel, places: np.ndarray, n: int) -> pa.Array:
    """A line of reasons for the row at each of `places`. It takes one more pass over the pile."""
    in_file_order, lines = np.sort(places), []
    with task("finding reasons", total=len(places), unit="rows") as advance:
        for chunk in rows_at(rows.pile, rows.row_filter.labeler, in_file_order, "reading"):
            for start in range(0, len(chunk), _ROWS_AT_ONCE):
                part = chunk.take(slice(start, start + _ROWS_AT_ONCE))
                lines.append(pa.array(model.reasons(part, n), pa.large_string()))
                advance(len(part))
    return pa.concat_arrays(lines).take(np.searchsorted(in_file_order, places))


def describe(
    model: FileModel, best: Sequence[Batch], values: Sequence[float], n_reasons: int
) -> list[Candidate]:
    """`best` are the first rows of the list, one in each batch."""
    preparation, reasons = model.preparation, [list[Reason]() for _ in best]
    if n_reasons:
        X = stack([preparation.transform(rows)[0] for rows in best])
        found = effects.contributions(preparation, X, ranking_score(model.estimator))
        reasons = [
            from_contributions(preparation, rows, X[[k]], found[[k]], n_reasons)[0]
            for k, rows in enumerate(best)
        ]
    ids, texts = (names_with(preparation.columns, role) for role in ("id", "text"))
    others = names_with(preparation.columns, "feature", "category", "sequence", "group", "ignored")
    candidates = []
    for rank, (rows, value, why) in enumerate(zip(best, values, reasons, strict=False), 1):
        hidden = {OWN_FIELDS, *(part for name in rows.nested for part in rows.parts_of(name))}
        cells = {
            name: as_written(rows, name, np.array([0]))[0]
            for name in others
            if name not in hidden and rows.has(name)
        }
        own_id = "".join(rows.texts(name)[0] for name in ids)
        own_texts = {name: rows.texts(name)[0] for name in texts}
        place = (rows.file, int(rows.row[0]))
        candidates.append(Candidate(rank, *place, own_id, value, own_texts, cells, why))
    return candidates
