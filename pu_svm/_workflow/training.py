"""From gathered rows to a fitted model."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scipy import sparse
from sklearn.base import clone

from pu_svm._base.warn import warn_caller
from pu_svm._features.file_model import FileModel
from pu_svm._features.preparation import Preparation
from pu_svm._features.scalings import TfIdf
from pu_svm._io.messages import quote_some, warn
from pu_svm._pu.diagnostics import more_finds_than_expected
from pu_svm._pu.svc import PUSVC
from pu_svm._workflow.gathering import TrainingRows, gather
from pu_svm._workflow.inputs import Inputs
from pu_svm.exceptions import LabelsStandApartWarning

MOST_ROWS_FOR_RBF = 30_000
MOST_CODED_COLUMNS = 30  # more are pixels or counts, not categories


@dataclass(frozen=True)
class Training:
    rows: TrainingRows
    model: FileModel
    margins: Any  # out of fold, for each of `rows`
    kernel_reason: str


def _warn_of_codes(preparation: Preparation) -> None:
    are_counts = isinstance(preparation.blocks[0].scaling, TfIdf)
    coded = [column.name for column in preparation.columns if column.codes]
    if not are_counts and 0 < len(coded) <= MOST_CODED_COLUMNS:
        warn(
            f"only a few whole numbers occur in {quote_some(coded)}, used as quantities; if"
            " they are codes for categories, say so with --categorical"
        )


def _choose_kernel(estimator: PUSVC, X: Any) -> tuple[str, str]:
    """The kernel that suits the data, and why."""
    if estimator.kernel != "auto":
        return estimator.kernel, "it was asked for"
    if estimator.nystroem:
        return "rbf", "it is to be approximated"
    if sparse.issparse(X):
        return "linear", "the data is sparse"
    if X.shape[0] > MOST_ROWS_FOR_RBF:
        return "linear", f"there are more than {MOST_ROWS_FOR_RBF:,} rows"
    return "rbf", "the data is dense and not very large"


def fit_rows(
    rows: TrainingRows, estimator: PUSVC | None = None, threshold: float | None = None
) -> Training:
    """Prepare the rows, and fit a clone of `estimator`, whose kernel may be "auto"."""
    preparation = rows.learn_preparation()
    _warn_of_codes(preparation)
    X = rows.collect(lambda chunk: preparation.transform(chunk)[0])
    estimator = estimator or PUSVC(kernel="auto", random_state=rows.inputs.seed)
    kernel, reason = _choose_kernel(estimator, X)
    estimator = clone(estimator).set_params(kernel=kernel, max_unlabeled=rows.inputs.max_unlabeled)
    known = rows.labeled.astype(int), rows.weights(), rows.groups(), rows.reviewed
    with warnings.catch_warnings():
        # It is given again below, with the features by name instead of by number.
        warnings.simplefilter("ignore", LabelsStandApartWarning)
        estimator.fit(X, *known, pile_size=rows.n_open)
    if LabelsStandApartWarning.__name__ in estimator.result_.findings.texts:
        messages = estimator.result_.findings.messages(preparation.feature_names())
        warn_caller(messages[LabelsStandApartWarning.__name__], LabelsStandApartWarning)
    if rows.row_filter.verdicts.by_place and more_finds_than_expected(estimator.review_):
        warn(
            "the verdicts were joined by file and row: if rows have been added, removed or"
            " sorted since the list was made, they are on the wrong rows"
        )
    model = FileModel(estimator, preparation, threshold, [*rows.row_filter.labeler.positive_values])
    return Training(rows, model, estimator.held_out_margin_, reason)


def gather_for(estimator: PUSVC | None, table: Any, **arguments: Any) -> TrainingRows:
    """The rows that `estimator` needs, from the arguments of `fit_files`."""
    if estimator is not None and not isinstance(estimator, PUSVC):
        raise TypeError(f"estimator must be a PUSVC, not {type(estimator).__name__}")
    if arguments.get("max_unlabeled") is None:
        arguments["max_unlabeled"] = getattr(estimator, "max_unlabeled", None)
    case_control = getattr(estimator, "scenario", None) == "case_control"
    return gather(Inputs.of(table, case_control=case_control, **arguments))


def fit_files(
    table: Any = (),
    *,
    positive: Any = (),
    unlabeled: Any = (),
    estimator: PUSVC | None = None,
    roles: Mapping[str, str | Sequence[str]] | None = None,
    positive_label: Any = (),
    prepare: bool = True,
    drop_overlap: bool = False,
    reviewed: Any = (),
    max_unlabeled: int | None = None,
    seed: int = 0,
    scheduler: Any = None,
    **reading: Any,
) -> FileModel:
    """Read, prepare and fit, as `pu-svm train` does.

    Parameters
    ----------
    table : path, data frame, or list of them
        Rows with a label column. Give this, or else `positive` and `unlabeled`.
    positive, unlabeled : path, data frame, or list of them
        Frames are pandas, polars or Arrow. A folder stands for the Parquet files in it.
    estimator : PUSVC, optional
        It is cloned. By default the kernel is chosen to suit the data.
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
    **reading
        `format`, `encoding`, `delimiter`, `decimal` and `header`, as on the command line.

    Returns
    -------
    FileModel
        Its attributes for each row, such as `hidden_proba_`, cover the rows that the fit held, in
        the order of the files. `score_chunks` scores them all, by file and row.
    """
    rows = gather_for(
        estimator, table, positive=positive, unlabeled=unlabeled, roles=roles,
        positive_label=positive_label, prepare=prepare, drop_overlap=drop_overlap,
        reviewed=reviewed, max_unlabeled=max_unlabeled, seed=seed, scheduler=scheduler, **reading,
    )  # fmt: skip
    return fit_rows(rows, estimator).model
