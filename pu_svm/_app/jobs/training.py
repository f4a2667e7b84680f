"""From a dataset to a fitted model."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Unpack

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from pu_svm._app.dataset.dataset import Dataset, Repeats
from pu_svm._app.dataset.inputs import Inputs, Names, Roles, Rows, Scheduler
from pu_svm._app.dataset.reading import check_open_rows, dataset_with_roles, read_dataset
from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.features.checks.giveaways import find_giveaways, without_giveaways
from pu_svm._app.features.preparation import Preparation, warn_of_codes
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.options import Reading
from pu_svm._app.jobs.estimators import (
    Earlier,
    Estimator,
    LearnerName,
    ScenarioName,
    SelectionName,
    estimator_for,
    fit_estimator,
)
from pu_svm._app.jobs.facts import fit_facts
from pu_svm._app.jobs.file_model import FileModel, Scores
from pu_svm._base.messages import collecting_warnings, count_of, warn, warn_caller
from pu_svm._base.progress import task
from pu_svm._base.types import Facts, Floats, Integers, Matrix
from pu_svm._pu.diagnostics import more_finds_than_expected
from pu_svm.exceptions import InputWarning, LabelsStandApartWarning

# This is 400 MB. Larger features stay sparse, and a classifier that cannot take them says so.
_MOST_DENSE_CELLS = 100_000_000


@dataclass(frozen=True)
class Training:
    rows: Dataset  # These are all that were read.
    seen: Dataset  # The fit saw only these.
    repeats: Repeats
    model: FileModel
    kernel_reason: str

    @property
    def facts(self) -> Facts:
        return fit_facts(self.model, self.rows, self.seen, self.repeats, self.kernel_reason)

    @property
    def margins(self) -> Floats:
        """For each of `rows`, the ranking margin of a model that never saw it."""
        return self.rows.collect(
            lambda chunk: held_out_margins(self.model, self.seen.places, chunk)[0]
        )


def held_out_margins(model: FileModel, seen: Integers, rows: Batch) -> tuple[Floats, Differences]:
    """Rows at the places that the fit saw keep their out-of-fold margins. The rest are scored."""
    positions = rows.positions_among(seen)
    margins, is_new = model.held_out_margin_[positions], positions < 0
    if not is_new.any():
        return margins, Differences()
    scores = Scores(model, rows.where(is_new))
    margins[is_new] = scores.ranking_margins
    return margins, scores.differences


class Prepared(NamedTuple):
    preparation: Preparation
    X: Matrix  # These are the features of the rows that were learnt from, in the files' order.
    rows: Dataset  # These are all the rows, with any column that was left out ignored.
    has_giveaways: bool


def _learn_preparation(rows: Dataset) -> tuple[Preparation, Matrix]:
    preparation, X = Preparation.learn_transform(
        rows.chunks,
        rows.columns,
        named=rows.row_filter.labeler.named,
        prepare=rows.inputs.prepare,
        labeled=rows.labeled_by_chunk,
        network=rows.inputs.network,
        n_threads=rows.inputs.n_threads,
    )
    is_in_order = (np.diff(rows.file_order) > 0).all()
    return preparation, X if is_in_order else X[rows.file_order]


def prepare(rows: Dataset, may_sample: bool = False) -> Prepared:
    """Learn a preparation from the rows or a sample, without columns that give the labels away."""
    seen = rows.samples()[1] if may_sample else rows
    preparation, X = _learn_preparation(seen)
    giveaways = find_giveaways(seen, preparation, X)
    columns = without_giveaways(rows.columns, giveaways)
    if columns == rows.columns:
        return Prepared(preparation, X, rows, has_giveaways=bool(giveaways))
    # Without those columns, more of the pile may turn out to be known rows over again.
    with collecting_warnings(InputWarning):  # All were given above.
        labeler = rows.row_filter.labeler
        again = dataset_with_roles(rows.inputs, rows.pile, labeler, columns, rows.group_column)
        check_open_rows(again)
        preparation, X = _learn_preparation(again.samples()[1] if may_sample else again)
    if again.n_merged > rows.n_merged:
        count = count_of(again.n_merged - rows.n_merged, "unlabeled row")
        warn(f"left out {count}, each a known positive but for what gives the labels away")
    return Prepared(preparation, X, again, has_giveaways=False)


def _rows_to_fit(rows: Dataset) -> tuple[Dataset, Repeats, Floats | None, Integers | None]:
    """The rows, or a sample of a large pile, with their repeats and each one's weight and group."""
    held, seen = rows.samples()
    repeats = Repeats.of(held)
    if rows.inputs.purpose != "review":  # A review merges them, and says so itself.
        repeats.warn(held)
    weights, groups = repeats.weights(held.weights()), repeats.groups(held.groups())

    if seen is not held:  # The known rows that stay count for the rest.
        kept = np.searchsorted(held.places, seen.places)
        factors = np.where(seen.labeled, held.labeled.sum() / seen.labeled.sum(), 1)
        weights = factors if weights is None else factors * weights[kept]
        groups = None if groups is None else groups[kept]
    return seen, repeats, weights, groups


def _warn_of_findings(rows: Dataset, model: FileModel, has_giveaways: bool) -> None:
    findings = model.result_.findings
    name = LabelsStandApartWarning.__name__
    if name in findings.texts and not has_giveaways:
        warn_caller(findings.messages(model.get_feature_names_out())[name], LabelsStandApartWarning)
    if rows.answers and more_finds_than_expected(model.review_):
        warn(
            "if the verdicts name their rows by file and row alone, and rows have been added,"
            " removed or sorted since the list was made, they are on the wrong rows"
        )


def fit_rows(
    rows: Dataset,
    estimator: Estimator,
    threshold: float | None = None,
    earlier: Earlier | None = None,
) -> Training:
    """Prepare the rows, and fit a clone of `estimator`. A PUSVC's kernel may be "auto"."""
    with task("preparing"):
        preparation, X, rows, has_giveaways = prepare(rows, may_sample=True)
    seen, repeats, weights, groups = _rows_to_fit(rows)
    warn_of_codes(preparation)
    needs_dense = sparse.issparse(X) and not get_tags(estimator).input_tags.sparse
    if needs_dense and math.prod(X.shape) <= _MOST_DENSE_CELLS:
        preparation = replace(preparation, dense=True)
        X = X.toarray()
    estimator, reason, digest = fit_estimator(
        estimator, preparation, X, seen, weights, groups, earlier
    )
    positive_values = list(rows.row_filter.labeler.positive_values)
    model = FileModel(estimator, preparation, threshold, positive_values, digest)
    _warn_of_findings(rows, model, has_giveaways)
    return Training(rows=rows, seen=seen, repeats=repeats, model=model, kernel_reason=reason)


def fit_files(
    table: Rows = (),
    *,
    positive: Rows = (),
    unlabeled: Rows = (),
    links: Rows | None = None,
    learner: LearnerName | None = None,
    estimator: Estimator | None = None,
    selection: SelectionName | None = None,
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

    Examples
    --------
    Of the 200 positives in these 600 rows, 100 are labeled.

    >>> import numpy as np
    >>> from pu_svm import fit_files
    >>> y, s = np.arange(600) < 200, np.arange(600) < 100
    >>> size = np.random.default_rng(0).normal(size=600) + 6 * y
    >>> np.savetxt("known.csv", size[s], header="size", comments="")
    >>> np.savetxt("pile.csv", size[~s], header="size", comments="")
    >>> model = fit_files(positive="known.csv", unlabeled="pile.csv")
    >>> round(model.n_hidden_, -2)
    100.0
    """
    learner = learner or ("svm" if estimator is None else "auto")
    estimator = estimator_for(learner, estimator, scenario, seed, selection)
    inputs = Inputs.of(
        "fit",
        estimator,
        table=table,
        positive=positive,
        unlabeled=unlabeled,
        links=links,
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
        is_scenario_given=scenario is not None,
        **reading,
    )
    return fit_rows(read_dataset(inputs), estimator).model
