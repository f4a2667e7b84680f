"""The whole job: from known positives and a pile to a ranked list, a count and a model."""

from collections.abc import Callable, Sequence
from typing import Any

from pu_svm._base.checks import check_number
from pu_svm._dataset import sampling
from pu_svm._dataset.inputs import as_list
from pu_svm._dataset.names import resolve_all
from pu_svm._dataset.roles import names_with
from pu_svm._io.frames import like
from pu_svm._workflow import candidates
from pu_svm._workflow.estimators import choose_estimator
from pu_svm._workflow.facts import training_facts
from pu_svm._workflow.ranking import N_BEST, RankedList, rank
from pu_svm._workflow.training import Training, fit_rows, gather_for

_ROWS_FOR_IMPORTANCES = 500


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

    def __init__(self, training: Training, ranking: RankedList) -> None:
        rows = training.seen
        self.ranked = like(ranking.table, rows.inputs.frame)
        self.model = training.model
        counts = {"n_unlabeled": ranking.n_open, "n_merged": ranking.n_merged}
        counts["n_listed"] = len(ranking.table)
        self.facts: dict[str, Any] = training_facts(training) | counts
        self.n_hidden: float | None = self.facts["n_hidden"]
        self.n_hidden_interval: tuple[float, float] | None = self.facts["n_hidden_interval"]
        self._best = ranking.best
        self._best_values = ranking.table[self.model.measure][:N_BEST].to_pylist()
        self._sample = sampling.thinned(rows.open_chunks, _ROWS_FOR_IMPORTANCES, None, seed=0)

    def summary(self) -> str:
        """In plain words: how many positives are hidden, and what that rests on."""
        return self.facts["summary"]

    def importances(self) -> dict[str, float]:
        """Each column's share of what moves the scores in the pile, the largest first."""
        return candidates.importances(self.model, self._sample)

    def top_rows(self, n: int = N_BEST, reasons: int = 3) -> list[candidates.Candidate]:
        """The first rows of the list, at most 25, each with its own values and its reasons."""
        check_number("n", n, at_least=1, integer=True)
        return candidates.describe(self.model, self._best[:n], self._best_values, reasons)

    def __repr__(self) -> str:
        count = ""
        if self.n_hidden_interval is not None:
            low, high = self.n_hidden_interval
            count = f"; by the model, {self.n_hidden:,.0f} hidden ({low:,.0f} to {high:,.0f})"
        return f"<Discovery: {self.facts['n_listed']:,} rows ranked{count}>"


def discover(
    table: Any = (),
    *,
    positive: Any = (),
    unlabeled: Any = (),
    learner: str = "auto",
    estimator: Any = None,
    keep: str | Sequence[str] | Callable[[list[str]], Sequence[str]] = (),
    top: int | None = None,
    reasons: int | None = None,
    threshold: float | None = None,
    **options: Any,
) -> Discovery:
    """Rank the unlabeled rows, and count the positives among them, as `pu-svm discover` does.

    A large pile is streamed, and the model is fitted on a sample of it. Every row is ranked.

    Parameters
    ----------
    table, positive, unlabeled, **options
        As in `fit_files`. Frames may hold numbers, categories, booleans, dates, text and gaps.
    learner : {"auto", "svm", "trees"}, default="auto"
        "auto" blends those that explain the labels best, out of fold.
    estimator : PUEnsemble or PUSVC, optional
        In place of `learner`, to set its options, such as the scenario. It is cloned.
    keep : str, list of str or function, optional
        Columns to copy into the list, besides the id. A function chooses them from all the names.
    top : int, optional
        List only this many rows.
    reasons : int, optional
        Add a column "reasons": for each listed row, this many columns or words that raise it most.
    threshold : float, optional
        Kept in the model, for `predict`.
    """
    for name, value in (("top", top), ("reasons", reasons or None)):
        if value is not None:
            check_number(name, value, at_least=1, integer=True)
    estimator = choose_estimator(learner, estimator, options.get("seed", 0))
    given = {"positive": positive, "unlabeled": unlabeled, "streams": True}
    rows = gather_for(estimator, table, will_rank=True, **given, **options)
    names = [column.name for column in rows.columns]
    wanted = resolve_all(map(str, keep(names) if callable(keep) else as_list(keep)), names)
    kept = list(dict.fromkeys([*names_with(rows.columns, "id"), *wanted]))
    training = fit_rows(rows, estimator, threshold)
    ranking = rank(training, kept, top)
    if reasons:
        lines = candidates.list_reasons(rows, training.model, ranking.places, reasons)
        ranking = ranking.with_reasons(lines)
    return Discovery(training, ranking)
