"""The first rows of a ranked list, with their own cells and their reasons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pu_svm._app.dataset.hints import nested_parts
from pu_svm._app.dataset.roles import id_names, names_with
from pu_svm._app.features.encoders.protocol import as_written
from pu_svm._app.features.reasons import Reason, contributions, from_contributions, in_words
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.references import OWN_FIELDS
from pu_svm._app.jobs.file_model import FileModel, explained_score
from pu_svm._base.arrays import stack


@dataclass(frozen=True)
class Candidate:
    """A row near the top of the list, as it is shown to a person.

    Attributes
    ----------
    rank, file, row, id
        As in the ranked list. `id` is empty if the rows have none.
    value : float
        Its probability, or its ratio.
    texts : dict
        Its free text, by column.
    cells : dict
        Its other columns, as they were written, but for the parts of vectors.
    reasons : list of Reason
        What raises its score most, the strongest first.

    Examples
    --------
    >>> import numpy as np
    >>> from pu_svm import discover
    >>> y, s = np.arange(600) < 200, np.arange(600) < 100
    >>> size = np.random.default_rng(0).normal(size=600) + 6 * y
    >>> best = discover({"size": size, "label": s}, learner="svm").top_rows(1)[0]
    >>> best.rank, list(best.cells), best.why
    (1, ['size'], 'size = ...')
    """

    rank: int
    file: str
    row: int
    id: str
    value: float
    texts: dict[str, str]
    cells: dict[str, str]
    reasons: list[Reason]

    @property
    def why(self) -> str:
        """The reasons on one line."""
        return in_words(self.reasons)


def _reasons_of_each(model: FileModel, best: Sequence[Batch], n: int) -> list[list[Reason]]:
    """The rows may come from files with different columns, so only their features are joined."""
    preparation = model.preparation
    X = stack([preparation.transform(row)[0] for row in best])
    found = contributions(preparation, X, explained_score(model.estimator))
    return [
        from_contributions(preparation, row, X[[k]], found[[k]], n)[0] for k, row in enumerate(best)
    ]


def _cells(row: Batch, names: Sequence[str]) -> dict[str, str]:
    hidden = {OWN_FIELDS, *nested_parts(row)}
    shown = [name for name in names if name not in hidden and row.has(name)]
    return {name: as_written(row, name, np.array([0]))[0] for name in shown}


def describe(
    model: FileModel, best: Sequence[Batch], values: Sequence[float], n_reasons: int
) -> list[Candidate]:
    """`best` are the first rows of the list, one in each batch."""
    columns = model.preparation.columns
    others = names_with(
        columns, "feature", "category", "sequence", "characters", "group", "ignored"
    )
    reasons = _reasons_of_each(model, best, n_reasons) if n_reasons and best else [[] for _ in best]
    return [
        Candidate(
            rank=k + 1,
            file=row.file,
            row=int(row.row[0]),
            id="".join(row.texts(name)[0] for name in id_names(columns)[:1]),
            value=values[k],
            texts={name: row.texts(name)[0] for name in names_with(columns, "text")},
            cells=_cells(row, others),
            reasons=reasons[k],
        )
        for k, row in enumerate(best)
    ]
