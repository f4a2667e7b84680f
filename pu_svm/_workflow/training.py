"""From gathered rows to a fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pu_svm._base.progress import task
from pu_svm._base.warn import warn_caller
from pu_svm._dataset.copies import Copies, find_copies
from pu_svm._dataset.dataset import Dataset, gather
from pu_svm._dataset.inputs import Inputs, unexpected_argument
from pu_svm._dataset.pile import rows_where
from pu_svm._features.checks.giveaways import Giveaway, find_giveaways
from pu_svm._features.checks.out_of_range import OutOfRange
from pu_svm._features.file_model import FileModel
from pu_svm._features.preparation import Preparation, warn_of_codes
from pu_svm._io.batch import Batch
from pu_svm._io.messages import warn
from pu_svm._pu.diagnostics import more_finds_than_expected
from pu_svm._workflow.estimators import choose_estimator, fit_estimator
from pu_svm.exceptions import LabelsStandApartWarning


@dataclass(frozen=True)
class RowMargins:
    """Rows that the fit saw keep their out-of-fold margins; the model scores the rest."""

    model: FileModel
    places: np.ndarray  # of the rows that the fit saw
    n_threads: int | None

    def __call__(self, rows: Batch) -> tuple[np.ndarray, OutOfRange]:
        places = rows.places
        at = np.searchsorted(self.places, places).clip(max=len(self.places) - 1)
        margins, out_of_range = self.model.held_out_margin_[at], OutOfRange()
        if (new := self.places[at] != places).any():
            estimator, X, out_of_range = self.model.features_of(rows_where(rows, new))
            margins[new] = estimator.result_.ranking_margin(X, self.n_threads)
        return margins, out_of_range


@dataclass(frozen=True)
class Training:
    rows: Dataset  # as they were gathered
    seen: Dataset  # those that the fit saw
    copies: Copies
    model: FileModel
    kernel_reason: str

    @property
    def row_margins(self) -> RowMargins:
        n_threads = 1 if self.rows.pile.shares_chunks else self.model.estimator.n_threads
        return RowMargins(self.model, self.seen.places, n_threads)

    @property
    def margins(self) -> np.ndarray:
        """For each of `rows`, the ranking margin of a model that never saw it."""
        margins = replace(self.row_margins, n_threads=self.model.estimator.n_threads)
        return self.rows.collect(lambda chunk: margins(chunk)[0])


def prepare(rows: Dataset) -> tuple[Preparation, Any]:
    """A preparation that is learnt from the rows, and their features in the files' order."""
    labeled = np.sort(rows.labeled)[::-1]  # the known chunks come first
    named, scales = rows.row_filter.labeler.named, rows.inputs.prepare
    preparation, X = Preparation.learn_transform(
        rows.chunks, rows.columns, named, scales, labeled=labeled
    )
    return preparation, X if (np.diff(rows.file_order) > 0).all() else X[rows.file_order]


def _sampled(rows: Dataset, may_sample: bool) -> tuple[Dataset, Copies, Any, Any]:
    """The rows to fit, the copies, and each row's weight and group."""
    may_sample = may_sample and rows.inputs.max_unlabeled is None
    held = rows.with_open_sampled() if may_sample else rows
    copies = find_copies(held)
    weights, groups = copies.weights(held.weights()), copies.groups(held.groups())
    if not may_sample or held.is_open.sum() == held.n_open:
        return held, copies, weights, groups
    seen = held.with_known_sampled()
    if len(seen.places) == len(held.places):
        return held, copies, weights, groups
    kept = np.searchsorted(held.places, seen.places)
    factors = np.where(seen.labeled, held.labeled.sum() / seen.labeled.sum(), 1)
    weights = factors if weights is None else factors * weights[kept]
    return seen, copies, weights, None if groups is None else groups[kept]


def _find_giveaways(rows: Dataset, preparation: Preparation, X: Any) -> list[Giveaway]:
    by_chunk = np.argsort(rows.file_order)
    X = X if (np.diff(by_chunk) > 0).all() else X[by_chunk]
    # Of the pile, the share that goes with the known rows that are held.
    pile_size = (rows.n_open + np.count_nonzero(rows.reviewed)) * rows.labeled.sum() / rows.n_known
    return find_giveaways(preparation, rows.chunks, X, rows.labeled[by_chunk], pile_size)


def _warn_of_findings(rows: Dataset, model: FileModel, has_giveaways: bool) -> None:
    findings, kind = model.result_.findings, LabelsStandApartWarning
    if kind.__name__ in findings.texts and not has_giveaways:
        warn_caller(findings.messages(model.get_feature_names_out())[kind.__name__], kind)
    if rows.row_filter.verdicts.by_place and more_finds_than_expected(model.review_):
        warn(
            "the verdicts were joined by file and row: if rows have been added, removed or"
            " sorted since the list was made, they are on the wrong rows"
        )


def fit_rows(
    rows: Dataset,
    estimator: Any = None,
    threshold: float | None = None,
    may_sample: bool = True,
) -> Training:
    """Prepare the rows, and fit a clone of `estimator`. A PUSVC's kernel may be "auto"."""
    seen, copies, weights, groups = _sampled(rows, may_sample)
    with task("preparing"):
        preparation, X = prepare(seen)
        giveaways = _find_giveaways(seen, preparation, X)
    for giveaway in giveaways:
        warn_caller(giveaway.message, LabelsStandApartWarning)
    warn_of_codes(preparation)
    estimator = choose_estimator("auto", estimator, rows.inputs.seed)
    estimator, reason = fit_estimator(estimator, preparation, X, seen, weights, groups)
    model = FileModel(estimator, preparation, threshold, [*rows.row_filter.labeler.positive_values])
    _warn_of_findings(rows, model, bool(giveaways))
    return Training(rows, seen, copies, model, reason)


def gather_for(estimator: Any, table: Any, will_rank: bool = False, **arguments: Any) -> Dataset:
    """The rows that `estimator` needs, from the arguments of `fit_files`."""
    if taken := arguments.keys() & {"n_threads", "case_control"}:
        raise unexpected_argument(min(taken))
    if arguments.get("max_unlabeled") is None:
        arguments["max_unlabeled"] = getattr(estimator, "max_unlabeled", None)
    case_control = getattr(estimator, "scenario", None) == "case_control"
    n_threads = getattr(estimator, "n_threads", None)
    return gather(
        Inputs.of(table, case_control=case_control, n_threads=n_threads, **arguments), will_rank
    )


def fit_files(
    table: Any = (),
    *,
    positive: Any = (),
    unlabeled: Any = (),
    estimator: Any = None,
    roles: Mapping[str, str | Sequence[str]] | None = None,
    positive_label: Any = (),
    prepare: bool = True,
    drop_overlap: bool = False,
    reviewed: Any = (),
    max_unlabeled: int | None = None,
    seed: int = 0,
    scheduler: Any = None,
    learner: str | None = None,
    **reading: Any,
) -> FileModel:
    """Read, prepare and fit, as `pu-svm train --learner svm` does, but on every row.

    Parameters
    ----------
    table : path, data frame, or list of them
        Rows with a label column. Give this, or else `positive` and `unlabeled`.
    positive, unlabeled : path, data frame, or list of them
        Frames are pandas, polars or Arrow. A folder stands for the files in it. `positive` may
        also be a list of ids, in a file or in memory.
    estimator : PUSVC or PUEnsemble, optional
        It is cloned. By default it is a PUSVC whose kernel is chosen to suit the data.
    roles : dict, optional
        The column or columns to take as "label", "id", "group", "weight", "feature", "category",
        "text" or "ignored". The rest are guessed.
    positive_label : str, number or list, optional
        What marks the positives in the label column.
    prepare : bool, default=True
        Scale numbers, fill gaps, and encode categories and text.
    drop_overlap : bool, default=False
        Merge unlabeled rows that equal a positive.
    reviewed : path, data frame, or list of them, optional
        Ranked lists with a column "verdict".
    max_unlabeled : int, optional
        Hold and train on a random sample of this many unlabeled rows. c and the counts still
        describe all of them. The default is the estimator's.
    seed : int, default=0
    scheduler : str or distributed.Client, optional
        Read and sample Parquet files on this Dask cluster. Its workers must see the same paths.
    learner : {"auto", "svm", "trees"}, optional
        In place of `estimator`. "auto" is the default of `discover` and of the commands.
    **reading
        `format`, `sheet`, `encoding`, `delimiter`, `decimal`, `header`, `missing`, `date_order`,
        `unlabeled_label` and `verdict_column`, as on the command line.

    Returns
    -------
    FileModel
        Its attributes for each row, such as `hidden_proba_`, cover the rows that the fit held, in
        the order of the files. `score_chunks` scores them all, by file and row.
    """
    estimator = choose_estimator(
        learner or ("svm" if estimator is None else "auto"), estimator, seed
    )
    rows = gather_for(
        estimator, table, positive=positive, unlabeled=unlabeled, roles=roles,
        positive_label=positive_label, prepare=prepare, drop_overlap=drop_overlap,
        reviewed=reviewed, max_unlabeled=max_unlabeled, seed=seed, scheduler=scheduler, **reading,
    )  # fmt: skip
    return fit_rows(rows, estimator, may_sample=False).model
