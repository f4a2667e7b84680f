"""A review: read the likeliest rows, record verdicts, count what is left and know when to stop.

scikit-learn takes longer to import than most commands take to run. So the modules that need it are
imported by the methods that fit or explain a model, and by `State.ranker`.
"""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Unpack

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.inputs import (
    Inputs,
    Names,
    Roles,
    Rows,
    Scheduler,
    options_for_reading,
    sources_of,
)
from pu_svm._app.features.reasons import Reason
from pu_svm._app.io.frames import as_frame
from pu_svm._app.io.options import Reading
from pu_svm._app.review import auditing, batches, flow, listings, lookup, merging, recording
from pu_svm._app.review.counting import counts, tally
from pu_svm._app.review.counting.status import ReviewStatus, status_of
from pu_svm._app.review.exclusion_reasons import checked_reasons
from pu_svm._app.review.file.state import State
from pu_svm._app.review.file.store import Store
from pu_svm._app.review.flow import Flow
from pu_svm._app.review.reviewers import as_text, reviewer_name
from pu_svm._base.atomic import StrPath
from pu_svm._base.checks import check_choice, check_number
from pu_svm._base.messages import count_of, warn
from pu_svm._pu.audit import Audit, Seed
from pu_svm._storage.model_file import Savable
from pu_svm.exceptions import InputError, InputWarning

if TYPE_CHECKING:
    from pu_svm._app.jobs.estimators import Estimator, LearnerName, ScenarioName

# A pandas, polars or Arrow frame, as the review was made from.
DataFrame: TypeAlias = Any
_DAY = 24 * 60  # in minutes


def _named(reviewer: str | None) -> str | None:
    """The reviewer's name, or None if none was given. Listings do not use the login name."""
    return None if reviewer is None else reviewer_name(reviewer)


class Review:
    """A pile under review, with every verdict on it. Make one with `create` or `open`.

    Each change is on disk when its method returns, and each method first sees what other
    processes have recorded. Threads may share one `Review`.

    Rows come back in the kind of frame that the review was made from, or as a `pyarrow.Table`
    for files and matrices. Their columns "file" and "row" name them, as does their id. A `batch`
    argument is a frame, a dict of columns or the path of a file that has those.

    A listing that is asked for by a `reviewer` is blind: it tells nothing of the verdicts, notes
    and reasons on rows that they have not judged. Without a `reviewer` it shows everything.

    Examples
    --------
    >>> from pu_svm import Review
    >>> known = {"id": ["a", "b"], "size": [9.1, 8.7]}
    >>> pile = {"id": ["c", "d", "e", "f"], "size": [1.2, 8.9, 2.5, 0.4]}
    >>> with Review.create("work.pureview", positive=known, unlabeled=pile) as review:
    ...     review.next(1)["id"].to_pylist()
    ...     review.record({"id": ["d"], "verdict": ["yes"]})
    ['d']
    1
    >>> with Review.open("work.pureview") as review:
    ...     review.export("positives")["id"].to_pylist()
    ['a', 'b', 'd']
    """

    def __init__(self, store: Store, as_arrow: bool = False) -> None:
        self._state = State(store)
        with self._state.reading() as state:
            self._library = "" if as_arrow else state.contents.settings["frames"]

    @classmethod
    def create(
        cls,
        path: StrPath | None,
        table: Rows = (),
        *,
        positive: Rows = (),
        unlabeled: Rows = (),
        links: Rows | None = None,
        query: str | None = None,
        criteria: str = "",
        exclusion_reasons: Iterable[str] | None = None,
        learner: "LearnerName" = "auto",
        estimator: "Estimator | None" = None,
        scenario: "ScenarioName | None" = "single",
        roles: Roles | None = None,
        positive_label: Names = (),
        unlabeled_label: Names = (),
        prepare: bool = True,
        drop_overlap: bool = False,
        reviewed: Rows = (),
        verdict_column: str = "verdict",
        max_unlabeled: None = None,
        seed: int = 0,
        scheduler: Scheduler = None,
        **reading: Unpack[Reading],
    ) -> Self:
        """Start a review in a new file, or with a path of None in memory.

        The rows are copied into the file, so later changes to their sources do not matter.
        Decisions in the exports of ASReview and Rayyan become verdicts.

        Parameters
        ----------
        table, positive, unlabeled, links : path, data frame, matrix, or list of them
            As in `discover`. One known positive is enough, and with a `query` none is needed.
        query : str, optional
            What you are looking for, in words. It starts the ranking of rows that have text, and
            is never counted or exported as a row.
        criteria : str, optional
            The inclusion criteria, which the page shows beside each row and the report states.
        exclusion_reasons : list of str, optional
            The reasons that a no may have. More can be listed later.
        learner, estimator
            What makes the first list, if there are enough known positives for a fit. The file
            keeps that fit and holds no code, so the estimator cannot be a `PUClassifier`.
        scenario : {"single", "case_control"}, optional
            The review is a case-control one if either this or the `estimator` says so.
        reviewed : path, data frame, or list of them, optional
            Sheets of earlier verdicts, which are recorded with their notes and reviewers.

        The other arguments are those of `discover`. A review holds every row, so `max_unlabeled`
        can only be None.
        """
        from pu_svm._app.dataset.reading import read_dataset
        from pu_svm._app.jobs.estimators import estimator_for
        from pu_svm._app.review.importing import starting

        if not isinstance(query, str | None):
            raise TypeError(f"query must be one string, not {type(query).__name__}")
        reasons = checked_reasons(() if exclusion_reasons is None else exclusion_reasons)
        estimator = estimator_for(
            learner, estimator, None if scenario == "single" else scenario, seed
        )
        if not isinstance(estimator, Savable):
            raise InputError(
                f"a review file holds no code, so it cannot hold a {type(estimator).__name__};"
                " give a PUEnsemble or a PUSVC as the estimator, or a learner"
            )
        inputs = Inputs.of(
            "review",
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
        query = " ".join((query or "").split())
        with Store.creating(None if path is None else os.fspath(path)) as store:
            state = State(store)
            starting.start(state, read_dataset(inputs), estimator, query, reasons)
            with state.writing():
                state.contents.set_criteria(as_text(criteria))
                state.contents.note_sources([*inputs.sources, *inputs.links])
        return cls(store) if path is None else cls.open(path)

    @classmethod
    def open(cls, path: StrPath, *, as_arrow: bool = False) -> Self:
        """Open a review file. With `as_arrow`, rows always come back as a `pyarrow.Table`."""
        return cls(Store.open(os.fspath(path)), as_arrow)

    def close(self) -> None:
        """Let go of the file. Nothing is lost if this is never called."""
        self._state.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Review({self._state.store.name!r})"

    def _frame(self, table: pa.Table) -> DataFrame:
        return as_frame(table, self._library)

    @property
    def roles(self) -> dict[str, str]:
        """The role of each of the rows' own columns: "id", "text", "feature" and so on."""
        with self._state.reading() as state:
            contents = state.contents
            roles = {column.name: column.role for column in contents.columns}
            shown = contents.records.shown_names
            return {shown[name]: roles.get(name, "ignored") for name in contents.records.names}

    @property
    def query(self) -> str:
        """The question that the review was started from, or ""."""
        with self._state.reading() as state:
            return state.contents.settings["query"]

    @property
    def sources(self) -> list[str]:
        """The paths of the files that were read into the review, which no command writes over."""
        with self._state.reading() as state:
            # A review is often moved together with its sources.
            folder = os.path.dirname(state.store.name)
            names = state.contents.origins.files
            beside = [os.path.abspath(os.path.join(folder, name)) for name in names]
            return [*dict.fromkeys([*state.contents.sources(), *filter(os.path.isfile, beside)])]

    def describe_model(self) -> str:
        """The models that now rank the rows, as a phrase for a paper's methods section."""
        with self._state.reading() as state:
            return state.ranker().describe(state.ledger.codes)

    @property
    def exclusion_reasons(self) -> tuple[str, ...]:
        """The reasons for a no, in order. Assign a list to set them; verdicts keep their own."""
        with self._state.reading() as state:
            return tuple(state.contents.exclusion_reasons())

    @exclusion_reasons.setter
    def exclusion_reasons(self, reasons: Iterable[str]) -> None:
        with self._state.writing() as state:
            state.contents.set_exclusion_reasons(checked_reasons(reasons))

    @property
    def criteria(self) -> str:
        """The inclusion criteria, which the page shows beside each row. Assign text to set them."""
        with self._state.reading() as state:
            return state.contents.criteria()

    @criteria.setter
    def criteria(self, criteria: str) -> None:
        with self._state.writing() as state:
            state.contents.set_criteria(as_text(criteria))

    def preferences(self, *, reviewer: str | None = None) -> dict[str, Any]:
        """What `set_preferences` saved for a reviewer, such as the page's words to highlight."""
        with self._state.reading() as state:
            return state.contents.preferences(reviewer_name(reviewer))

    def set_preferences(
        self, preferences: Mapping[str, object], *, reviewer: str | None = None
    ) -> None:
        """Save a reviewer's preferences: any dict that JSON can hold. No ranking depends on it."""
        with self._state.writing() as state:
            state.contents.set_preferences(reviewer_name(reviewer), preferences)

    def next(
        self,
        n: int = 25,
        *,
        skip: int = 0,
        reviewer: str | None = None,
        double_screen: bool = False,
        hold_minutes: float = _DAY,
    ) -> DataFrame:
        """The `n` likeliest rows that have no verdict, with an empty column "verdict".

        Rows that were passed over come first, and those that an open audit waits for come last.
        Without a `reviewer` it holds nothing. With one, the sheet bears their name, its rows are
        held for them for `hold_minutes`, and colleagues get other rows for as long as there are
        any. With `double_screen`, a reviewer gets first the rows that only others have judged, in
        a random order, and then the likeliest, whoever holds them.
        """
        check_number("n", n, at_least=1, integer=True)
        check_number("skip", skip, at_least=0, integer=True)
        if double_screen:
            rows = batches.to_double_screen(self._state, n, skip, _named(reviewer))
        else:
            rows = batches.to_read(self._state, n, skip, _named(reviewer), hold_minutes)
        return self._frame(rows)

    def reasons(
        self, batch: Rows, n: int = 3, *, reviewer: str | None = None
    ) -> list[list[Reason]]:
        """For each row, the columns or words that raise it most.

        An audit's rows get none. For a `reviewer`, neither do rows that only others have judged,
        since the model has learnt their verdicts.
        """
        from pu_svm._app.review import explaining

        check_number("n", n, at_least=1, integer=True)
        with self._state.reading() as state:
            rows = lookup.rows_named(state.contents, batch)
            found = explaining.reasons(state, rows, n)
            shown = listings.visible_to(state, _named(reviewer))
            return [own if shown[row] else [] for row, own in zip(rows, found, strict=True)]

    def record(
        self,
        batch: Rows,
        *,
        reviewer: str | None = None,
        note: str = "",
        column: str = "verdict",
        random_sample: bool = False,
        keep_notes: bool = True,
    ) -> int:
        """Save the verdicts of a batch: yes, no or unsure. Gives the number that were new.

        A blank line gives no verdict, and a bad line saves nothing. A reviewer's new verdict
        replaces their earlier one, which stays in the history. The arguments are for the lines
        that name no reviewer or have no note; the default reviewer is your login name. A no may
        have an "exclusion_reason", in words or by its number. Recording a colleague's
        `export("log")` adds the events that this copy lacks. With `random_sample`, the batch is a
        plain random sample of the pile that you drew, and serves as an audit. A verdict that is
        given again with no note keeps its earlier note, unless `keep_notes` is false.
        """
        with self._state.writing() as state:
            return recording.record(
                state,
                batch,
                column,
                reviewer,
                note,
                random_sample=random_sample,
                keep_notes=keep_notes,
            )

    def settle(
        self,
        batch: Rows,
        *,
        reviewer: str | None = None,
        note: str = "",
        column: str = "verdict",
        keep_notes: bool = True,
    ) -> int:
        """As `record`, but these verdicts override every reviewer's earlier ones."""
        with self._state.writing() as state:
            return recording.record(
                state, batch, column, reviewer, note, settles=True, keep_notes=keep_notes
            )

    def has_recorded(self, path: StrPath) -> bool:
        """Whether the review has all that is typed on the sheet in a file, so that it may go."""
        with self._state.reading() as state, warnings.catch_warnings():
            warnings.simplefilter("error", InputWarning)  # Such a warning names what is not saved.
            try:
                lines = lookup.lines_of(state, path, "verdict")
            except (InputError, InputWarning):
                return False
            return recording.is_recorded(state, lines, os.path.getmtime(path))

    def undo(self, *, reviewer: str | None = None) -> DataFrame:
        """Take back a reviewer's latest verdict. Gives its row as it now stands, or no row."""
        with self._state.writing() as state:
            undone = recording.undo(state, reviewer_name(reviewer))
            rows = state.contents.origins.rows_at([undone.place] if undone else [])
            return self._frame(listings.with_verdicts(state, rows))

    def audit(
        self, n: int = 200, *, random_state: Seed = None, reviewer: str | None = None
    ) -> DataFrame:
        """Draw and save a guided random sample of the unread rows. Check them in their order."""
        check_number("n", n, at_least=1, integer=True)
        with self._state.writing() as state:
            rows = auditing.draw_audit(state, n, random_state, reviewer_name(reviewer))
            n_waiting = len(np.setdiff1d(state.pending(), rows))
            if n_waiting:
                warn(f"an earlier audit still waits for {count_of(n_waiting, 'row')}")
            return self._frame(listings.to_check(state, rows, _named(reviewer)))

    def waiting(
        self, n: int | None = None, *, reviewer: str | None = None, hold_minutes: float = _DAY
    ) -> DataFrame:
        """The rows, or the first `n`, that open audits still wait for, held as in `next`."""
        check_number("n", n or 0, at_least=0, integer=True)
        return self._frame(batches.to_audit(self._state, n, _named(reviewer), hold_minutes))

    def close_audit(self, *, reviewer: str | None = None) -> None:
        """End the open audits with the answers that they have, and rank their other rows again."""
        with self._state.writing() as state:
            auditing.close_audits(state, reviewer_name(reviewer))

    def expected_margin(self, n: int = 200, confidence: float = 0.95) -> float:
        """About how far either way the range of the positives left will reach after `n` checks."""
        chances = self._chances()
        return Audit.expected_margin(chances, n, confidence) if len(chances) else 0.0

    def checks_needed(self, precision: float, confidence: float = 0.95) -> int:
        """About how many checks count the positives left to within `precision`: 0.1 is 10%."""
        chances = self._chances()
        return Audit.checks_needed(chances, precision, confidence) if len(chances) else 0

    def _chances(self) -> np.ndarray:
        with self._state.reading() as state:
            return np.concatenate(counts.falling_chances(state))

    def status(
        self, recall: float = 0.95, confidence: float = 0.95, *, reviewer: str | None = None
    ) -> ReviewStatus:
        """The counts, the positives left, and whether `recall` is reached at `confidence`.

        For a `reviewer` it also has their own progress, and the rows that await them.
        """
        with self._state.reading() as state:
            return status_of(state, recall, confidence, _named(reviewer))

    def count_by(self, column: str, confidence: float = 0.95) -> DataFrame:
        """The positives left for each value of a column, or of "file": n_left, low and high.

        With no audit, the ranges start at 0 and are wide. A column with over 100 values is refused.
        """
        with self._state.reading() as state:
            return self._frame(counts.count_by(state, column, confidence))

    def progress(self) -> DataFrame:
        """Finds against reads: "n_read", "n_found" and "source" for each row read, in order."""
        with self._state.reading() as state:
            return self._frame(listings.progress(state))

    def flow(self) -> Flow:
        """The counts of PRISMA 2020's flow diagram, and facts for a methods section. See `Flow`."""
        with self._state.reading() as state:
            return flow.flow(state)

    def agreement(self) -> DataFrame:
        """For each two reviewers: "first", "second", "n_rows", "n_agreed" and Cohen's "kappa".

        It compares their first verdicts on the rows that both read, without settlements.
        """
        with self._state.reading() as state:
            return self._frame(pa.Table.from_pylist(tally.agreement(state.ledger), tally.AGREEMENT))

    def search(
        self,
        text: str = "",
        *,
        verdict: str | None = None,
        n: int | None = None,
        reviewer: str | None = None,
    ) -> DataFrame:
        """Judged rows, latest first, that hold `text` in a cell, a note, a reason or a name.

        `verdict` keeps those that stand at "yes", "no", "unsure" or "disputed". "unread" searches
        the unread rows instead, likeliest first, and "known" the known positives.
        """
        check_choice("verdict", verdict, listings.SEARCHES)
        check_number("n", n or 0, at_least=0, integer=True)
        with self._state.reading() as state:
            return self._frame(listings.search(state, text, verdict, n, _named(reviewer)))

    def history(self, batch: Rows, *, reviewer: str | None = None) -> DataFrame:
        """Every verdict that was ever given on these rows, oldest first."""
        with self._state.reading() as state:
            rows = set(lookup.rows_named(state.contents, batch).tolist())
            entries = [entry for entry in state.ledger.entries if state.row_of(entry) in rows]
            shown = listings.shown_to(state, entries, _named(reviewer))
            return self._frame(listings.log(state, shown))

    def second_opinions(self, n: int = 25, *, reviewer: str | None = None) -> DataFrame:
        """Rows that others have judged and this reviewer has not, without their verdicts."""
        check_number("n", n, at_least=1, integer=True)
        return self._frame(batches.second_opinions(self._state, n, _named(reviewer)))

    def disagreements(self, *, reviewer: str | None = None) -> DataFrame:
        """The rows in conflict, with "verdict_opinions", and an empty verdict to `settle`."""
        with self._state.reading() as state:
            return self._frame(listings.disagreements(state, _named(reviewer)))

    def duplicates(self, *, doubtful: bool = False) -> DataFrame:
        """A line for each record that was merged into another, or for each `doubtful` pair.

        It has the other record's "file", "row" and cells; then its own, under names that begin
        with "duplicate_"; and "duplicate_rule". Doubtful pairs look alike, but stayed apart.
        """
        with self._state.reading() as state:
            return self._frame(listings.duplicates(state, doubtful))

    def split(self, batch: Rows, *, reviewer: str | None = None) -> int:
        """Give merged records rows of their own. Gives the number of records or pairs changed.

        The batch has lines of `duplicates()`, or names the records by file and row. A verdict stays
        with the record on which it was given. A doubtful pair is taken off that list.
        """
        with self._state.writing() as state:
            named, duplicates = lookup.records_named(state.contents, batch)
            leaving = named if duplicates is None else duplicates
            return merging.split(state, leaving, named, reviewer_name(reviewer))

    def merge(self, batch: Rows, *, reviewer: str | None = None) -> int:
        """Make one row of a batch's rows. Gives the number of rows that went.

        Lines of `duplicates(doubtful=True)` are merged pair by pair instead. Every verdict stays,
        so a yes and a no make a conflict. `split` takes a merge back.
        """
        with self._state.writing() as state:
            named, others = lookup.records_named(state.contents, batch)
            if others is None:
                others = np.roll(named, 1)  # Each is paired with the one before it.
            return merging.merge(state, named, others, reviewer_name(reviewer))

    def add(self, unlabeled: Rows, **reading: Unpack[Reading]) -> int:
        """Add rows to the pile, such as a later search. Gives the number that were not in it.

        If it brings the first abstracts or keywords, the review learns from those too. The other
        arguments say how to read the files, as in `discover`.
        """
        from pu_svm._app.review.importing import adding

        options = options_for_reading(reading)
        sources = sources_of(unlabeled, "unlabeled")
        with self._state.writing() as state:
            state.contents.note_sources(sources)
            return adding.add(state, sources, options)

    def export(self, what: str = "positives", *, reviewer: str | None = None) -> DataFrame:
        """Rows with their verdicts.

        "positives" are the known and the confirmed; "found" the confirmed alone; "log" has a line
        for every event, such as a verdict; "all" has every row, with its "probability";
        "duplicates" has a line for each row of the pile that was merged with another.
        """
        check_choice("what", what, listings.EXPORTS)
        with self._state.reading() as state:
            return self._frame(listings.export(state, what, _named(reviewer)))
