"""`discover` for many classes over one pile. Each runs the very job that it would run alone."""

import copy
import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from pu_svm._app.dataset.classes import Classes
from pu_svm._app.dataset.cluster import map_on_cluster
from pu_svm._app.dataset.inputs import Inputs, Rows
from pu_svm._app.io.cells import fold
from pu_svm._app.io.columns import to_arrow, to_text
from pu_svm._app.io.frames import as_frame
from pu_svm._app.io.names import output_names
from pu_svm._app.jobs.discovery import Discovery, Plan
from pu_svm._app.jobs.estimators import Earlier, estimator_for
from pu_svm._app.jobs.file_model import FileModel
from pu_svm._app.jobs.listing import RESERVED_COLUMNS
from pu_svm._app.jobs.ranking import ListOptions
from pu_svm._base.atomic import StrPath
from pu_svm._base.messages import Note, collecting_warnings, quote, quote_some, warn_caller
from pu_svm._base.parallel import one_blas_thread, resolve_threads, side_by_side
from pu_svm._base.progress import showing_progress, task
from pu_svm._base.types import Data
from pu_svm._pu.diagnostics import has_guess
from pu_svm._storage.model_file import Savable, load
from pu_svm.exceptions import InputError, InputWarning

MOST_KEPT = 16  # So many classes are kept whole. Each holds a model and a sample of the pile.
_MOST_NAMED = 20  # A warning names so many of its classes.
_CLASS_COLUMNS = pa.schema(
    {"n_known": "int64", "n_hidden": "double", "low": "double", "high": "double", "error": "string"}
)
_RESERVED_COLUMNS = (*RESERVED_COLUMNS, *_CLASS_COLUMNS.names, "model", "warnings")
_LONGEST_STEM = 80
# Every system tells such names apart and lets a file have them, but for Windows' devices.
_SAFE_STEM = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)\Z)[a-z0-9][a-z0-9_-]*")
# These are a message's figures, what it quotes, and the endings of its plurals.
_PARTICULARS = re.compile(r"(('[^']*'|\d[\d,.]*%?)s?(, | and | more)*)+|s\b")


def model_file_name(name: str) -> str:
    """A file's name for a class. It depends on no other class, and no other class has it."""
    if _SAFE_STEM.fullmatch(name) and len(name) <= _LONGEST_STEM:
        return f"{name}.pusvm"
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:_LONGEST_STEM]
    return f"{stem}+{hashlib.sha256(name.encode()).hexdigest()[:12]}.pusvm"


class _Task(NamedTuple):
    name: str
    earlier: Earlier | None  # It is None unless the models are saved.


@dataclass(frozen=True)
class _Outcome:
    """What is left of one class's job. It is small, unless it still has a model."""

    line: dict[str, Any]  # in the table of classes
    notes: list[Note]
    ranked: pa.Table | None = None
    has_guess: bool = False  # Where the labels say nothing, the count is not worth showing.
    error: Exception | None = None
    new_model: FileModel | None = None  # It is here if it has yet to be saved.
    found: Discovery | None = None


@dataclass(frozen=True)
class _Jobs:
    """All that the classes share. It can be sent to another process."""

    plan: Plan
    classes: Classes
    folder: Path | None
    ranks: bool  # It is false if only the models are wanted.

    def task(self, name: str) -> _Task:
        if self.folder is None:
            return _Task(name, None)
        saved = None
        with suppress(InputError):  # A model that is missing or damaged is fitted again.
            saved = load(self.folder / model_file_name(name))
        if not isinstance(saved, FileModel) or saved.threshold != self.plan.threshold:
            return _Task(name, Earlier())
        return _Task(name, Earlier(saved.fit_digest, saved.estimator))

    def plan_of(self, name: str, n_threads: int | None) -> Plan:
        inputs = replace(self.classes.inputs_of(name), n_threads=n_threads)
        estimator = copy.copy(self.plan.estimator)
        estimator.n_threads = n_threads
        return replace(self.plan, inputs=inputs, estimator=estimator)

    def run(self, task: _Task, n_threads: int, keeps: bool) -> _Outcome:
        name, earlier = task
        with collecting_warnings() as notes:
            try:
                plan = self.plan_of(name, n_threads)
                found = plan.run(earlier) if self.ranks else None
                fitted = found or plan.train(earlier)
            except (MemoryError, OSError, ImportError):  # These are no fault of one class.
                raise
            except Exception as error:
                kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
                line = {"n_known": self.classes.n_rows_of(name), "error": f"{kind}{error}"}
                return _Outcome(line, notes, error=error.with_traceback(None))
        model, facts = fitted.model, fitted.facts
        model.estimator.n_threads = self.plan.estimator.n_threads  # Later scoring may use them all.
        low, high = facts["n_hidden_interval"] or (None, None)
        line = {"n_known": facts["n_positive"], "n_hidden": facts["n_hidden"]}
        return _Outcome(
            line=line | {"low": low, "high": high},
            notes=notes,
            ranked=found.table if found else None,
            has_guess=has_guess(model.result_),
            new_model=model if earlier and earlier.digest != model.fit_digest else None,
            found=found if keeps else None,
        )

    def saved(self, name: str, outcome: _Outcome) -> _Outcome:
        if self.folder and outcome.new_model:
            outcome.new_model.save(self.folder / model_file_name(name))
        return replace(outcome, new_model=None)

    def run_here(self) -> list[_Outcome]:
        """The threads go to the classes, and within a class only if there are more of them."""
        names, n_threads = self.classes.names, resolve_threads(self.plan.estimator.n_threads)
        n_each = max(n_threads // len(names), 1)
        run = partial(self.run, n_threads=n_each, keeps=len(names) <= MOST_KEPT)
        with one_blas_thread():
            return side_by_side(
                lambda name: self.saved(name, run(self.task(name))), names, n_threads, "classes"
            )

    def run_on_cluster(self, scheduler: object) -> list[_Outcome]:
        """The workers are sent the rows and send back the models, so they need no shared disk."""
        names = self.classes.names
        outcomes: list[_Outcome] = []
        run = partial(self.run, n_threads=1, keeps=False)
        with task("classes", len(names), "steps") as advance:
            for outcome in map_on_cluster(run, map(self.task, names), scheduler):
                outcomes.append(self.saved(names[len(outcomes)], outcome))
                advance()
        return outcomes


class Discoveries(Mapping[Any, Discovery]):
    """What `discover_each` found. As a mapping, it gives the `Discovery` of each fitted class.

    Of more than 16 classes, or after a run on a cluster, only the lists and the counts are kept.
    A class's `Discovery` is then made again when it is asked for, from its saved model if it has
    one, with the same result.

    Attributes
    ----------
    ranked : data frame
        The lists of all the classes, one after another: the class, then the columns of `discover`.
    classes : data frame
        A line for each class: its name, "n_known", the guess "n_hidden", the ends "low" and "high"
        of the count's range, and "error", which is null unless the class could not be fitted. With
        `save`, "model" has the path of its model.
    warnings : dict
        The messages of each class's own warnings.

    Examples
    --------
    >>> import numpy as np
    >>> from pu_svm import discover_each
    >>> size = np.random.default_rng(0).normal(size=600) + np.repeat([-6, 0, 6], 200)
    >>> known = {"size": [*size[:100], *size[500:]], "kind": ["small"] * 100 + ["large"] * 100}
    >>> each = discover_each(positive=known, unlabeled={"size": size[100:500]}, by="kind")
    >>> list(each), round(each["large"].n_hidden, -2)
    (['small', 'large'], 100.0)
    """

    def __init__(self, jobs: _Jobs, outcomes: list[_Outcome]) -> None:
        classes = jobs.classes
        self._jobs = jobs
        self._outcomes = dict(zip(classes.names, outcomes, strict=True))
        self._values = dict(zip(classes.names, classes.values.to_pylist(), strict=True))
        self._kept = {name: own.found for name, own in self._outcomes.items() if own.found}
        self.warnings = {
            self._values[name]: [note.message for note in outcome.notes]
            for name, outcome in self._outcomes.items()
        }

        summary = pa.Table.from_pylist([outcome.line for outcome in outcomes], _CLASS_COLUMNS)
        if jobs.folder:
            paths = [
                None if outcome.error else str(jobs.folder / model_file_name(name))
                for name, outcome in self._outcomes.items()
            ]
            summary = summary.append_column("model", pa.array(paths, pa.string()))
        parts = [
            _with_class(outcome.ranked, classes.title, value)
            for value, outcome in zip(classes.values, outcomes, strict=True)
            if outcome.ranked is not None
        ]
        # The commands write and show these three.
        self.have_guesses = [outcome.has_guess for outcome in outcomes]
        self.table = (
            pa.concat_tables(parts, promote_options="permissive") if parts else pa.table({})
        )
        self.summary_table = summary.add_column(0, classes.title, classes.values)
        self.ranked: Data = as_frame(self.table, classes.inputs.library)
        self.classes: Data = as_frame(self.summary_table, classes.inputs.library)

    def __getitem__(self, value: object) -> Discovery:
        name = _as_name(value)
        outcome = self._outcomes.get(name)
        if outcome is None:
            raise KeyError(value)
        if outcome.error:
            raise KeyError(f"{quote(value)} could not be fitted: {outcome.line['error']}")
        if name not in self._kept:
            if len(self._kept) == MOST_KEPT:
                del self._kept[next(iter(self._kept))]
            jobs = self._jobs
            plan = jobs.plan_of(name, jobs.plan.estimator.n_threads)
            with collecting_warnings():  # The first run has given them.
                self._kept[name] = plan.run(jobs.task(name).earlier)
        return self._kept[name]

    def __contains__(self, value: object) -> bool:
        outcome = self._outcomes.get(_as_name(value))
        return outcome is not None and not outcome.error

    def __iter__(self) -> Iterator[Any]:
        return (self._values[name] for name, own in self._outcomes.items() if not own.error)

    def __len__(self) -> int:
        return sum(not outcome.error for outcome in self._outcomes.values())

    def __repr__(self) -> str:
        fitted = f"{len(self):,} of {len(self._outcomes):,} classes fitted"
        return f"<Discoveries: {fitted}; {len(self.table):,} rows ranked>"


def _as_name(value: object) -> str:
    return to_text(to_arrow([value]))[0].as_py()


def _with_class(ranked: pa.Table, title: str, value: pa.Scalar) -> pa.Table:
    """A column of the pile that has the same name gives way."""
    names = output_names(ranked.column_names, [fold(title)]).values()
    return ranked.rename_columns(list(names)).add_column(0, title, pa.repeat(value, len(ranked)))


def _warn_in_sum(classes: Classes, outcomes: list[_Outcome]) -> None:
    """One warning for all that differ only in their figures and in what they quote."""
    alike: dict[tuple[type[Warning], str], dict[str, str]] = {}
    for name, outcome in zip(classes.names, outcomes, strict=True):
        notes = outcome.notes
        if outcome.error:
            notes = [*notes, Note(f"not fitted: {outcome.line['error']}", InputWarning)]
        for message, category in notes:
            messages = alike.setdefault((category, _PARTICULARS.sub("", message)), {})
            messages[name] = " ".join(dict.fromkeys(filter(None, [messages.get(name), message])))
    for (category, _), messages in alike.items():
        (first, message), *others = messages.items()
        names = quote_some(messages, _MOST_NAMED)
        if any(other != message for _, other in others):
            names = f"{quote(first)}, and likewise {quote_some(dict(others), _MOST_NAMED)}"
        warn_caller(f"{classes.column} {names}: {message}", category)


def run_each(plan: Plan, by: str | int, save: StrPath | None, ranks: bool = True) -> Discoveries:
    if save is not None and not isinstance(plan.estimator, Savable):
        kind = type(plan.estimator).__name__
        raise InputError(f"a model file holds no code, so a {kind} cannot be saved to a folder")
    classes = Classes.read(plan.inputs, str(by), _RESERVED_COLUMNS)
    folder = None if save is None else Path(save)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    # The plan must not hold the user's frames or the cluster, as it is sent to the workers.
    jobs = _Jobs(replace(plan, inputs=classes.inputs), classes, folder, ranks)
    scheduler = plan.inputs.scheduler
    outcomes = jobs.run_here() if scheduler is None else jobs.run_on_cluster(scheduler)
    _warn_in_sum(classes, outcomes)
    errors = [outcome.error for outcome in outcomes if outcome.error]
    if len(errors) == len(outcomes):  # Then the fault is likely in what they share.
        raise errors[0]
    return Discoveries(jobs, outcomes)


def discover_each(
    table: Rows = (),
    *,
    by: str | int,
    positive: Rows = (),
    unlabeled: Rows = (),
    save: StrPath | None = None,
    **options: Any,
) -> Discoveries:
    """Run `discover` for each of many classes over one pile, as `pu-svm discover --by` does.

    The files are read once and held in memory, and the classes run side by side. Each ranks as it
    would alone. A class that cannot be fitted gets its cause in the table of classes, and the
    others go on. If none can be fitted, the first one's error is raised.

    Parameters
    ----------
    by : str or int
        The column of `positive` that names each row's class. A row that is in several classes
        comes once for each, or has a list of them. In a `table`, a row with a blank is in none.
    table, positive, unlabeled
        As in `discover`. `positive` may hold only ids beside the classes.
    save : path, optional
        A folder for the models, each of which is saved as soon as it is fitted. A class whose
        model is there already, from the same rows and options, is not fitted again.
    **options
        Any other argument of `discover`. `top` applies to each class, the sheets of `reviewed`
        need the column `by` too, and `scheduler` runs the classes on a Dask cluster.

    Returns
    -------
    Discoveries

    Examples
    --------
    >>> import numpy as np
    >>> from pu_svm import discover_each
    >>> size = np.random.default_rng(0).normal(size=600) + np.repeat([-6, 0, 6], 200)
    >>> pile = {"id": np.arange(600), "size": size}
    >>> known = {"id": [*range(100), *range(500, 600)], "kind": ["small"] * 100 + ["large"] * 100}
    >>> each = discover_each(positive=known, unlabeled=pile, by="kind", top=2)
    >>> each.ranked["kind"].to_pylist(), each.classes["n_known"].to_pylist()
    (['small', 'small', 'large', 'large'], [100, 100])
    """

    def take(*names: str) -> dict[str, Any]:
        return {name: options.pop(name) for name in names if name in options}

    seed, threshold = options.get("seed", 0), options.pop("threshold", None)
    estimator = estimator_for(seed=seed, **take("learner", "estimator", "scenario", "selection"))
    list_options = ListOptions(**take("keep", "top", "reasons", "probability_range"))
    inputs = Inputs.of(
        "rank", estimator, table=table, positive=positive, unlabeled=unlabeled, **options
    )
    plan = Plan(inputs, estimator, threshold, list_options)
    with showing_progress():
        return run_each(plan, by, save)
