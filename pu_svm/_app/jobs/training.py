"""From a dataset to a fitted model."""

import math
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from pu_svm._app.dataset.dataset import Dataset, read_dataset
from pu_svm._app.dataset.inputs import Inputs, Names, Roles, Rows, Scheduler
from pu_svm._app.dataset.repeats import Repeats
from pu_svm._app.features.checks.giveaways import find_giveaways
from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.features.preparation import Preparation, warn_of_codes
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.read_options import Reading
from pu_svm._app.jobs.estimators import (
    Estimator,
    LearnerName,
    ScenarioName,
    estimator_for,
    fit_estimator,
)
from pu_svm._app.jobs.file_model import FileModel
from pu_svm._base.messages import warn, warn_caller
from pu_svm._base.progress import task
from pu_svm._base.types import Floats, Integers, Matrix
from pu_svm._pu.classifier import PUClassifier
from pu_svm._pu.diagnostics import more_finds_than_expected
from pu_svm.exceptions import LabelsStandApartWarning

# This is 400 MB. Larger features stay sparse, and a classifier that cannot take them says so.
_MOST_DENSE_CELLS = 100_000_000


@dataclass(frozen=True)
class RowMargins:
    """Rows that the fit saw keep their out-of-fold margins; the model scores the rest."""

    model: FileModel
    places: np.ndarray  # of the rows that the fit saw
    n_threads: int | None

    def __call__(self, rows: Batch) -> tuple[np.ndarray, OutOfRange]:
        at = rows.positions_among(self.places)
        margins, out_of_range = self.model.held_out_margin_[at], OutOfRange()
        if (new := at < 0).any():
            estimator, X, out_of_range = self.model.features_of(rows.where(new))
            assert estimator.result_
            margins[new] = estimator.result_.ranking_margin(X, self.n_threads)
        return margins, out_of_range


@dataclass(frozen=True)
class Training:
    rows: Dataset  # as they were read
    seen: Dataset  # those that the fit saw
    repeats: Repeats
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


def prepare(rows: Dataset) -> tuple[Preparation, Matrix]:
    """A preparation that is learnt from the rows, and their features in the files' order."""
    named, scales = rows.row_filter.labeler.named, rows.inputs.prepare
    preparation, X = Preparation.learn_transform(
        rows.chunks,
        rows.columns,
        named,
        scales,
        labeled=rows.labeled_by_chunk,
        n_threads=rows.inputs.n_threads,
    )
    return preparation, X if (np.diff(rows.file_order) > 0).all() else X[rows.file_order]


def _sampled(
    rows: Dataset, may_sample: bool
) -> tuple[Dataset, Repeats, Floats | None, Integers | None]:
    """The rows to fit, their repeats, and each row's weight and group."""
    may_sample = may_sample and rows.inputs.max_unlabeled is None
    held = rows.with_open_sampled() if may_sample else rows
    repeats = Repeats.of(held)
    if rows.inputs.purpose != "review":  # A review merges them, and says so itself.
        repeats.warn(held)
    weights, groups = repeats.weights(held.weights()), repeats.groups(held.groups())
    is_sample = may_sample and held.is_open.sum() < held.n_open
    if (seen := held.with_known_sampled() if is_sample else held) is held:
        return held, repeats, weights, groups
    kept = np.searchsorted(held.places, seen.places)
    factors = np.where(seen.labeled, held.labeled.sum() / seen.labeled.sum(), 1)
    weights = factors if weights is None else factors * weights[kept]
    return seen, repeats, weights, None if groups is None else groups[kept]


def _find_giveaways(rows: Dataset, preparation: Preparation, X: Matrix) -> list[str]:
    by_chunk = np.argsort(rows.file_order)
    X = X if (np.diff(by_chunk) > 0).all() else X[by_chunk]
    # If only a sample of the known rows is held, the pile's size is scaled down by the same factor.
    pile_size = (rows.n_open + np.count_nonzero(rows.reviewed)) * rows.labeled.sum() / rows.n_known
    return find_giveaways(preparation, rows.chunks, X, rows.labeled_by_chunk, pile_size)


def _warn_of_findings(rows: Dataset, model: FileModel, has_giveaways: bool) -> None:
    findings, kind = model.result_.findings, LabelsStandApartWarning
    if kind.__name__ in findings.texts and not has_giveaways:
        warn_caller(findings.messages(model.get_feature_names_out())[kind.__name__], kind)
    if rows.answers and more_finds_than_expected(model.review_):
        warn(
            "if the verdicts name their rows by file and row alone, and rows have been added,"
            " removed or sorted since the list was made, they are on the wrong rows"
        )


def _needs_dense(estimator: Estimator) -> bool:
    """Whether it wraps a user's classifier that does not declare that it takes sparse rows."""
    is_own = isinstance(estimator, PUClassifier)
    return is_own and not get_tags(estimator.estimator).input_tags.sparse


def fit_rows(
    rows: Dataset,
    estimator: Estimator,
    threshold: float | None = None,
    may_sample: bool = True,
) -> Training:
    """Prepare the rows, and fit a clone of `estimator`. A PUSVC's kernel may be "auto"."""
    seen, repeats, weights, groups = _sampled(rows, may_sample)
    with task("preparing"):
        preparation, X = prepare(seen)
        giveaways = _find_giveaways(seen, preparation, X)
    for message in giveaways:
        warn_caller(message, LabelsStandApartWarning)
    warn_of_codes(preparation)
    if _needs_dense(estimator) and sparse.issparse(X) and math.prod(X.shape) <= _MOST_DENSE_CELLS:
        preparation, X = replace(preparation, dense=True), X.toarray()
    estimator, reason = fit_estimator(estimator, preparation, X, seen, weights, groups)
    model = FileModel(estimator, preparation, threshold, [*rows.row_filter.labeler.positive_values])
    _warn_of_findings(rows, model, bool(giveaways))
    return Training(rows, seen, repeats, model, reason)


def fit_files(
    table: Rows = (),
    *,
    positive: Rows = (),
    unlabeled: Rows = (),
    learner: LearnerName | None = None,
    estimator: Estimator | None = None,
    scenario: ScenarioName | None = None,
    roles: Roles | None = None,
    positive_label: Names = (),
    unlabeled_label: Names = (),
    prepare: bool = True,
    drop_overlap: bool = False,
    reviewed: Rows = (),
    verdict_column: str = "verdict",
    max_unlabeled: int | None = None,
    seed: int = 0,
    scheduler: Scheduler = None,
    **reading: Unpack[Reading],
) -> FileModel:
    """Read, prepare and fit, as `pu-svm train --learner svm` does, but on every row.

    The arguments are those of `discover`. The one difference is the default estimator, which is a
    PUSVC whose kernel is chosen to suit the data; `learner="auto"` gives that of `discover`.

    Returns
    -------
    FileModel
        Its attributes for each row, such as `hidden_proba_`, cover the rows that the fit held, in
        the order of the files. `score_chunks` scores them all, by file and row.
    """
    learner = learner or ("svm" if estimator is None else "auto")
    estimator = estimator_for(learner, estimator, scenario, seed)
    inputs = Inputs.of(
        "fit",
        estimator,
        table=table,
        positive=positive,
        unlabeled=unlabeled,
        roles=roles,
        positive_label=positive_label,
        unlabeled_label=unlabeled_label,
        prepare=prepare,
        drop_overlap=drop_overlap,
        reviewed=reviewed,
        verdict_column=verdict_column,
        max_unlabeled=max_unlabeled,
        seed=seed,
        scheduler=scheduler,
        **reading,
    )
    rows = read_dataset(inputs)
    return fit_rows(rows, estimator, may_sample=False).model
