"""The whole job: from known positives and a pile to a ranked list, a count and a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pu_svm._base.checks import check_number
from pu_svm._features.file_model import FileModel
from pu_svm._features.names import resolve_all
from pu_svm._features.roles import names_with
from pu_svm._io.frames import like
from pu_svm._workflow.facts import training_facts
from pu_svm._workflow.inputs import as_list
from pu_svm._workflow.ranking import rank
from pu_svm._workflow.training import fit_rows, gather_for


@dataclass(frozen=True, eq=False)
class Discovery:
    """What `discover` found.

    Attributes
    ----------
    ranked : data frame
        The columns of `pu-svm discover`, likeliest positive first. It is a frame of the kind that
        was given, or for files a `pyarrow.Table`.
    n_hidden, n_hidden_interval : float, tuple of (low, high)
        The expected number of positives in the pile. Under case-control with no prior, None.
    model : FileModel
    facts : dict
        What `pu-svm discover --json` prints.
    """

    ranked: Any = field(repr=False)
    n_hidden: float | None
    n_hidden_interval: tuple[float, float] | None
    model: FileModel
    facts: dict[str, Any] = field(repr=False)

    def summary(self) -> str:
        """In plain words: how many positives are hidden, and what that rests on."""
        return self.facts["summary"]


def discover(
    table: Any = (),
    *,
    positive: Any = (),
    unlabeled: Any = (),
    estimator: Any = None,
    keep: str | Sequence[str] = (),
    top: int | None = None,
    threshold: float | None = None,
    **options: Any,
) -> Discovery:
    """Rank the unlabeled rows, and count the positives among them, as `pu-svm discover` does.

    Parameters
    ----------
    table, positive, unlabeled, estimator, **options
        As in `fit_files`. Frames may hold numbers, categories, booleans, dates, text and gaps.
    keep : str or list of str, optional
        Columns to copy into the list, besides the id.
    top : int, optional
        List only this many rows.
    threshold : float, optional
        Kept in the model, for `predict`.
    """
    if top is not None:
        check_number("top", top, at_least=1, integer=True)
    given = {"positive": positive, "unlabeled": unlabeled, "streams": True}
    rows = gather_for(estimator, table, will_rank=True, **given, **options)
    kept = resolve_all(map(str, as_list(keep)), [column.name for column in rows.columns])
    training = fit_rows(rows, estimator, threshold)
    ranking = rank(training, list(dict.fromkeys([*names_with(rows.columns, "id"), *kept])), top)
    facts = training_facts(training) | {
        "n_unlabeled": ranking.n_open,
        "n_merged": ranking.n_merged,
        "n_listed": len(ranking.table),
        "previews": [
            " ".join(r.texts(n)[0][:300] for n in names_with(rows.columns, "text"))
            for r in ranking.best
        ],
    }
    ranked = like(ranking.table, rows.inputs.frame)
    return Discovery(ranked, facts["n_hidden"], facts["n_hidden_interval"], training.model, facts)
