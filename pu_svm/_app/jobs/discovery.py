"""The whole job: from known positives and a pile to a ranked list, a count and a model."""

from dataclasses import dataclass
from typing import Unpack

from pu_svm._app.dataset import sampling
from pu_svm._app.dataset.inputs import Inputs, Names, Roles, Rows, Scheduler
from pu_svm._app.dataset.reading import read_dataset
from pu_svm._app.io.frames import as_frame
from pu_svm._app.io.options import Reading
from pu_svm._app.jobs.auditing import audit_sheet, recounted
from pu_svm._app.jobs.candidates import Candidate, describe
from pu_svm._app.jobs.estimators import (
    Earlier,
    Estimator,
    LearnerName,
    ScenarioName,
    SelectionName,
    estimator_for,
    measure_to_come,
)
from pu_svm._app.jobs.file_model import ROWS_FOR_IMPORTANCES, check_threshold, importances_in
from pu_svm._app.jobs.listing import Keep
from pu_svm._app.jobs.ranking import N_BEST, ListOptions, RankedList, rank
from pu_svm._app.jobs.training import Training, fit_rows
from pu_svm._base.checks import check_number
from pu_svm._base.types import Data, Facts, RandomState
from pu_svm._pu.diagnostics import CountDoubt, has_guess, range_in_words


class Discovery:
    """What `discover` found.

    Attributes
    ----------
    ranked : data frame
        The columns of `pu-svm discover`, likeliest positive first. It is a frame of the kind that
        was given, or for files a `pyarrow.Table`.
    n_hidden_interval, n_hidden : tuple of (low, high), float
        The range for the number of positives in the pile, and the model's guess. After `recount`
        they are the audit's. Under case-control with no prior, None.
    count_doubt : CountDoubt or None
        Why the guess and the probabilities should not be trusted, if a check of the fit says so.
    model : FileModel
    facts : dict
        What `pu-svm discover --json` prints.

    Examples
    --------
    Of the 200 positives in these 600 rows, 100 are labeled.

    >>> import numpy as np
    >>> from pu_svm import discover
    >>> y, s = np.arange(600) < 200, np.arange(600) < 100
    >>> size = np.random.default_rng(0).normal(size=600) + 6 * y
    >>> found = discover({"size": size, "label": s}, learner="svm")
    >>> len(found.ranked), round(found.n_hidden, -2)
    (500, 100.0)
    >>> found.importances()
    {'size': 1.0}
    """

    def __init__(self, training: Training, ranking: RankedList) -> None:
        self._training = training
        self._ranking = ranking  # A recount starts from this list again, checked rows and all.
        self.model = training.model
        rows, result = training.seen, self.model.result_
        if result.count and result.count.is_audited:
            checked = rows.places[rows.is_open & result.sample.reviewed]
            ranking = ranking.after_checks(checked, result)
        self.table = ranking.table  # This is `ranked` before it takes the kind of the user's frame.
        self.ranked = as_frame(ranking.table, rows.inputs.library)
        self.facts: Facts = training.facts | {
            "n_unlabeled": ranking.n_open,
            "n_listed": len(ranking.table),
        }
        self.n_hidden: float | None = self.facts["n_hidden"]
        self.n_hidden_interval: tuple[float, float] | None = self.facts["n_hidden_interval"]
        self._best = ranking.best

    @property
    def count_doubt(self) -> CountDoubt | None:
        return self.model.estimator.count_doubt_

    def summary(self) -> str:
        """In plain words: how many positives are hidden, and how to get a real count."""
        return self.facts["summary"]

    def importances(self) -> dict[str, float]:
        """Each column's share of what moves the scores in the pile, the largest first."""
        rows = sampling.thinned(self._training.seen.open_chunks, ROWS_FOR_IMPORTANCES, None, seed=0)
        return importances_in(self.model, rows)

    def top_rows(self, n: int = N_BEST, reasons: int = 3) -> list[Candidate]:
        """The first rows of the list, at most 25, each with its own values and its reasons."""
        check_number("n", n, at_least=1, integer=True)
        # Taking a row of a wide table is slow, so it waits until the row is asked for.
        best = [rows.where(rows.places == place) for place, rows in self._best[:n]]
        values = self.table[self.model.measure][: len(best)].to_pylist()
        return describe(self.model, best, values, reasons)

    def audit(self, n: int = 50, random_state: RandomState = None) -> Data:
        """Draw `n` rows of the pile at random, to be checked for `recount`.

        Returns
        -------
        data frame
            It is of the kind of `ranked`. It has "file", "row", the rows' own columns, an empty
            column "verdict", and "row_key" if `ranked` has it. The same call gives the same rows,
            unless you give a `random_state`.

        Examples
        --------
        Of the 200 positives in these 600 rows, 100 are labeled.

        >>> import numpy as np, pandas as pd
        >>> from pu_svm import discover
        >>> y, s = np.arange(600) < 200, np.arange(600) < 100
        >>> size = np.random.default_rng(0).normal(size=600) + 6 * y
        >>> found = discover(pd.DataFrame({"size": size, "label": s}), learner="svm")
        >>> sheet = found.audit(50)
        >>> sheet["verdict"] = y[sheet["row"] - 1]  # This stands in for your checks.
        >>> len(found.recount(sheet).ranked)
        450
        """
        rows = self._training.seen
        drawn = self.model.estimator.audit(n, random_state)
        return as_frame(audit_sheet(rows, rows.places[drawn]), rows.inputs.library)

    def recount(self, sheet: Rows) -> "Discovery":
        """A new `Discovery`, whose count, range, probabilities and model follow an audit.

        Its list and its count are of the rows that nobody has checked.

        Parameters
        ----------
        sheet : data frame or path
            What the last `audit` gave, in any order, with "yes", "no" or "unsure" in its column
            "verdict". If you stop early, check its rows from the first on.
        """
        return Discovery(recounted(self._training, sheet), self._ranking)

    def __repr__(self) -> str:
        result, count = self.model.result_, ""
        if result.count:
            kind = "counted" if result.count.is_audited else "guess"
            middle = f" ({kind}: {self.n_hidden:,.0f})" if has_guess(result) else ""
            count = f"{range_in_words(*result.n_hidden_interval)} hidden{middle}; "
        return f"<Discovery: {count}{self.facts['n_listed']:,} rows ranked>"


@dataclass(frozen=True)
class Plan:
    """The arguments of `discover`, checked. `run` is the job itself."""

    inputs: Inputs
    estimator: Estimator
    threshold: float | None
    list_options: ListOptions

    def __post_init__(self) -> None:
        check_threshold(self.threshold, measure_to_come(self.estimator))

    def run(self, earlier: Earlier | None = None) -> Discovery:
        """Read the known rows and a sample of the pile, fit on those, and rank the whole pile."""
        rows = read_dataset(self.inputs)
        own_columns = self.list_options.own_columns(rows)  # A wrong name stops the job here.
        training = fit_rows(rows, self.estimator, self.threshold, earlier)
        return Discovery(training, rank(training, self.list_options, own_columns))

    def train(self, earlier: Earlier | None = None) -> Training:
        """As `run`, with no list."""
        return fit_rows(read_dataset(self.inputs), self.estimator, self.threshold, earlier)


def discover(
    table: Rows = (),
    *,
    positive: Rows = (),
    unlabeled: Rows = (),
    links: Rows | None = None,
    learner: LearnerName = "auto",
    estimator: Estimator | None = None,
    selection: SelectionName | None = None,
    scenario: ScenarioName | None = None,
    keep: Keep = (),
    top: int | None = None,
    reasons: int | None = None,
    probability_range: bool = False,
    threshold: float | None = None,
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
) -> Discovery:
    """Rank the unlabeled rows, and count the positives among them, as `pu-svm discover` does.

    A large pile is streamed, and the model is fitted on a sample of it. Every row is ranked.

    Parameters
    ----------
    table : path, data frame, or list of them
        Rows with a label column. Give this, or else `positive` and `unlabeled`.
    positive, unlabeled : path, data frame, matrix, or list of them
        A frame is pandas', polars', DuckDB's or anything else that offers an Arrow stream. It may
        hold numbers, categories, booleans, dates, text, sequences, vectors and gaps. A matrix is
        NumPy's or SciPy's. A folder stands for the files in it. `positive` may also be a list of
        ids, in a file or in memory. A Series is a table of one column.
    links : path, data frame, list of pairs, or list of paths or frames, optional
        A network. The first two columns are the ids of each link's ends, and a third may be its
        weight. The rows are then its nodes, and if `unlabeled` is left out, all of them.
    learner : {"auto", "svm", "trees"}, default="auto"
        "auto" blends the learners that explain the labels best, out of fold.
    estimator : PUEnsemble, PUSVC or PUClassifier, optional
        In place of `learner`, to set its options. It is cloned, and gets the prepared columns.
    selection : {"unknown", "random"}, optional
        "random" says that the known positives are a random sample of all the positives, which
        narrows the count's range. The default is the estimator's, or "unknown".
    scenario : {"single", "case_control"}, optional
        How the rows were sampled, as in `PUSVC`. The default is the estimator's, or "single".
        A table whose label column is called "presence" needs it to be said.
    keep : str, list of str or function, optional
        Columns to copy into the list, besides the id. A function chooses them from all the names.
    top : int, optional
        List only this many rows.
    reasons : int, optional
        Add a column "reasons": for each listed row, this many columns or words that raise it most.
    probability_range : bool, default=False
        Add the columns "probability_low" and "probability_high": each row's probability if the
        count were at the low end of its range, and at the high end.
    threshold : float, optional
        Kept in the model, for `predict`.
    roles : dict, optional
        The column or columns to take as "label", "id", "group", "weight", "feature", "category",
        "text", "characters", "sequence" or "ignored". The roles of the others are guessed.
    positive_label, unlabeled_label : str, number or list, optional
        What marks the positives in the label column, and what marks the unlabeled rows.
    prepare : bool, default=True
        Scale numbers, fill gaps, and encode categories and text.
    drop_overlap : bool, default=False
        Merge every unlabeled row whose features equal a positive's, even by chance or under
        another id. Exact copies are left out in any case.
    reviewed : path, data frame, or list of them, optional
        Ranked lists on which verdicts were filled in, in the column `verdict_column`. A line finds
        its row by the id or by "row_key", so the pile may have been sorted since.
    max_unlabeled : int, optional
        Hold and train on a random sample of this many unlabeled rows. c and the counts still
        describe all of them. The default is the estimator's.
    seed : int, default=0
    scheduler : str or distributed.Client, optional
        Read and score Parquet files on this Dask cluster. Its workers must see the same paths.
    format, sheet, encoding, delimiter, decimal, header, missing, date_order : optional
        How to read the files, as on the command line. By default it is worked out from each.

    Returns
    -------
    Discovery

    Examples
    --------
    Of the 200 positives in these 600 rows, 100 are known. The others are the first of the pile.

    >>> import numpy as np
    >>> from pu_svm import discover
    >>> y, s = np.arange(600) < 200, np.arange(600) < 100
    >>> size = np.random.default_rng(0).normal(size=600) + 6 * y
    >>> found = discover(positive={"size": size[s]}, unlabeled={"size": size[~s]}, top=20)
    >>> found.ranked.column_names
    ['rank', 'file', 'row', 'probability', 'score', 'row_key']
    >>> max(found.ranked["row"].to_pylist()) <= 100
    True
    """
    estimator = estimator_for(learner, estimator, scenario, seed, selection)
    inputs = Inputs.of(
        "rank",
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
    list_options = ListOptions(keep, top, reasons, probability_range)
    return Plan(inputs, estimator, threshold, list_options).run()
