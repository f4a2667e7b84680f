"""Measuring a model: against the truth where there is one, and else from positives alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn import metrics as true_metrics

from pu_svm import metrics
from pu_svm._app.dataset import labels
from pu_svm._app.dataset.dataset import dataset_with_roles, read_weights
from pu_svm._app.dataset.identity.rules import KnownRows
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.names import resolve
from pu_svm._app.dataset.opening import HELD_BYTES, Labeler, count_labels, first_chunks, split_known
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.repeats import warn_if_pile_includes_known
from pu_svm._app.dataset.roles.column import FEATURE_ROLES, Column, name_with
from pu_svm._app.dataset.sampling import LEAST_UNLABELED
from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.jobs.file_model import FileModel
from pu_svm._app.jobs.scoring import Columns, Scorer, class_names, first_chunk, pile_for, tallied
from pu_svm._base.messages import quote, warn
from pu_svm._base.types import Facts
from pu_svm.exceptions import InputError

_TRUTH_NAMES = ("truth", "true_label", "y_true")

Measures = dict[str, Callable[[], float]]


@dataclass(frozen=True)
class _Marker:
    """Scores a chunk, and says which of its rows are marked positive."""

    scorer: Scorer
    labeler: Labeler
    weight: str | None
    known: KnownRows | None  # None if no row is to be merged

    def __call__(self, rows: Batch) -> tuple[Columns, OutOfRange]:
        scores, out_of_range = self.scorer(rows)
        rows = self.labeler.align(rows)
        positive, merged = self.labeler.is_labeled(rows), np.zeros(len(rows), bool)
        if self.known is not None:
            merged[~positive] = self.known.found_in(rows.take(~positive))
        return {
            "score": scores["score"],
            "predicted": scores["predicted"] == class_names(self.scorer.estimator)[1],
            "positive": positive,
            "merged": merged,
            "weight": read_weights(rows, self.weight) if self.weight else np.ones(len(rows)),
        }, out_of_range


def _choose_column(
    names: Sequence[str],
    trained_on: str | None,
    label: str | None,
    truth: str | None,
    by_file: bool,
) -> tuple[str | None, bool]:
    """The column to measure against, and whether it is the truth."""
    if truth is None and label is None:
        truth = next((n for n in names if cells.fold(n) in _TRUTH_NAMES and n != trained_on), None)
    if truth is not None:
        return resolve(truth, names), True
    if by_file:
        return None, False
    usual = filter(labels.is_label_name, labels.label_candidates(names))
    label = label or (trained_on if trained_on in names else next(usual, None))
    if label is None:
        raise InputError("name a --label or --truth column, or give --positive and --unlabeled")
    return resolve(label, names), False


def _true_scores(y: np.ndarray, found: Columns, decides: bool) -> Measures:
    def measure(function: Callable[..., float], name: str, **options: float) -> Callable[[], float]:
        return partial(function, y, found[name], sample_weight=found["weight"], **options)

    scores = {"roc_auc": measure(_auc, "score")}
    if decides:
        scores["accuracy"] = measure(true_metrics.accuracy_score, "predicted")
        for name in ("precision", "recall", "f1"):
            function = getattr(true_metrics, f"{name}_score")
            scores[name] = measure(function, "predicted", zero_division=0 if y.any() else np.nan)
    return scores


def _auc(y: np.ndarray, scores: np.ndarray, sample_weight: np.ndarray) -> float:
    if y.all() or not y.any():
        raise ValueError(f"{'every' if y.any() else 'no'} row is positive")
    return true_metrics.roc_auc_score(y, scores, sample_weight=sample_weight)


def _estimates(
    s: np.ndarray, found: Columns, decides: bool, scenario: str, given: Facts
) -> Measures:
    weights, predicted = found["weight"], found["predicted"]
    shared: Facts = {"scenario": scenario, "sample_weight": weights}
    scores: Measures = {"label_auc": partial(_auc, s, found["score"], weights)}
    if given:
        scores["roc_auc"] = partial(metrics.estimated_roc_auc, s, found["score"], **shared | given)
    if decides:
        scores["recall"] = partial(np.average, predicted, weights=weights * s)
        scores["pu_score"] = partial(metrics.pu_score, s, predicted, **shared)
    if given and decides:
        scores["precision"] = partial(metrics.estimated_precision, s, predicted, **shared | given)
        scores["f1"] = partial(metrics.estimated_f1, s, predicted, **shared | given)
    return scores


def _taken(measures: Measures) -> dict[str, float | None]:
    """Compute each measure. One that cannot be computed on these rows is None, with a warning."""
    values: dict[str, float | None] = {}
    failed: dict[str, list[str]] = {}
    for name, measure in measures.items():
        try:
            values[name] = None if np.isnan(value := measure()) else float(value)
        except (ValueError, ZeroDivisionError) as error:
            values[name] = None
            failed.setdefault(str(error), []).append(name)
    for cause, names in failed.items():
        warn(f"no figure for {', '.join(names)}: {cause}")
    return values


def _aligned(scorer: Scorer, rows: Batch) -> Batch:
    return scorer.align(rows)[1]


def _open(scorer: Scorer, inputs: Inputs) -> tuple[Scorer, Pile, Labeler]:
    """The rows to score, and what marks the positives among them if no column does."""
    files, align = scorer.open(inputs.sources, inputs.read), partial(_aligned, scorer)

    def labeler_for(heads: Sequence[Batch]) -> Labeler:
        return Labeler([*align(heads[0]).columns], True, aligner=align)

    heads = first_chunks(files)
    if own_id := name_with(scorer.align(heads[-1])[0].preparation.columns, "id"):
        inputs = replace(inputs, roles={"id": [own_id]})
    pile, labeler = split_known(inputs, files, heads, labeler_for)
    return *pile_for(scorer, pile.files, inputs.scheduler, HELD_BYTES), labeler


def _by_column(
    pile: Pile,
    labeler: Labeler,
    column: str,
    is_truth: bool,
    wanted: Sequence[str],
    model: FileModel,
) -> Labeler:
    """A labeler that marks the positives by a column of labels or of the truth."""
    counts = count_labels(pile, labeler, [column])[column]
    if is_truth and (n_blank := sum(n for key, n in counts.items() if labels.is_unmarked(key))):
        raise InputError(f"the truth in column {quote(column)} is missing for {n_blank:,} rows")
    wanted = wanted or [key for key in map(cells.to_key, model.positive_values) if key in counts]
    are_all_negative = is_truth and not wanted and counts.keys() <= labels.NO_WORDS
    values = [] if are_all_negative else labels.positive_values(column, counts, wanted)
    return replace(labeler, column=column, positive_values=values, id_list=None)


def _known_rows(inputs: Inputs, pile: Pile, labeler: Labeler, columns: list[Column]) -> KnownRows:
    """An unlabeled row that is a known positive over again would count as an error."""
    sampled = replace(inputs, purpose="rank", max_unlabeled=LEAST_UNLABELED)
    rows = dataset_with_roles(sampled, pile, labeler, columns)
    warn_if_pile_includes_known(rows)
    return rows.row_filter.known


def evaluate(
    scorer: Scorer, inputs: Inputs, label: str | None, truth: str | None, given: dict[str, float]
) -> Facts:
    """`given` may hold a c or a prior, to use in place of the model's."""
    scorer, pile, labeler = _open(scorer, inputs)
    model, first = scorer.align(first_chunk(pile.files))
    columns = [c for c in model.preparation.columns if c.role in FEATURE_ROLES or first.has(c.name)]
    trained_on = name_with(model.preparation.columns, "label")
    column, is_truth = _choose_column([*first.columns], trained_on, label, truth, not inputs.tables)
    if column is not None:
        labeler = _by_column(pile, labeler, column, is_truth, inputs.positive_labels, model)
    scenario = getattr(scorer.estimator, "scenario", "single")
    merges = scenario == "single" and not is_truth
    known_rows = _known_rows(inputs, pile, labeler, columns) if merges else None

    marker = _Marker(scorer, labeler, name_with(columns, "weight"), known_rows)
    parts = list(tallied(pile.map(marker, "scoring")))
    merged = np.concatenate([part["merged"] for part in parts])
    found = {name: np.concatenate([part[name] for part in parts])[~merged] for name in parts[0]}
    positive = found["positive"]
    decides = scorer.decides
    result: Facts = {"kind": "true" if is_truth else "estimated", "column": column}
    result |= {"n_rows": len(positive), "n_positive": positive.sum(), "n_merged": merged.sum()}
    if is_truth:
        return result | _taken(_true_scores(positive, found, decides))
    name = "prior" if scenario == "case_control" else "c"
    if not given and hasattr(scorer.estimator, f"{name}_"):
        given = {name: getattr(scorer.estimator, f"{name}_")}
    return result | given | _taken(_estimates(positive, found, decides, scenario, given))
