"""Measuring a model: against the truth where there is one, and else from positives alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score, roc_auc_score

from pu_svm import metrics
from pu_svm._app.dataset import labels
from pu_svm._app.dataset.dataset import RowFilter
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.opening import HELD_BYTES, Labeler, first_chunks, split_known
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.reading import dataset_with_roles
from pu_svm._app.dataset.roles import FEATURE_ROLES, Column, id_name, name_with
from pu_svm._app.dataset.sampling import LEAST_UNLABELED
from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.names import resolve
from pu_svm._app.jobs.scoring import Columns, Scorer
from pu_svm._base.messages import quote, warn
from pu_svm._base.types import Facts
from pu_svm._base.words import NO_WORDS, is_unmarked
from pu_svm.exceptions import InputError

Measures = dict[str, Callable[[], float]]  # Each is computed apart, since any of them may fail.


def evaluate(
    scorer: Scorer, inputs: Inputs, label: str | None, truth: str | None, given: dict[str, float]
) -> Facts:
    """`given` may hold a c or a prior, to use in place of the model's."""
    pile, labeler = _open(scorer, inputs)
    first = next(first_chunks(pile.files))
    trained = scorer.model_for(first).preparation.columns
    first = scorer.align(first)
    columns = [c for c in trained if c.role in FEATURE_ROLES or first.has(c.name)]

    # The positives are marked by the truth, by a column of labels, or by their files.
    names, trained_on = list(first.columns), name_with(trained, "label")
    column = _truth_column(names, trained_on, label, truth)
    is_truth = column is not None
    if not is_truth and inputs.tables:
        column = _label_column(names, trained_on, label)
    if column is not None:
        values = _positive_values(scorer, inputs, pile, labeler, column, is_truth)
        labeler = replace(labeler, column=column, positive_values=values, id_list=None)

    # Score every row, and leave out those that are a known positive over again.
    result = scorer.estimator.result_
    scenario = result.scenario.name if result else "single"
    merges = scenario == "single" and not is_truth
    known = _known_rows(inputs, pile, labeler, columns) if merges else None
    job = partial(
        _score_and_mark, labeler=labeler, weight=name_with(columns, "weight"), known=known
    )
    parts = list(scorer.stream(job, pile))
    merged = np.concatenate([part["merged"] for part in parts])
    found = {name: np.concatenate([part[name] for part in parts])[~merged] for name in parts[0]}

    facts: Facts = {
        "kind": "true" if is_truth else "estimated",
        "column": column,
        "n_rows": len(found["positive"]),
        "n_positive": found["positive"].sum(),
        "n_merged": merged.sum(),
    }
    if is_truth:
        return facts | _computed(_true_scores(found, scorer.decides))
    if not given and result and result.count:
        given = {"c": result.count.c} if scenario == "single" else {"prior": result.count.prior}
    return facts | given | _computed(_estimates(found, scorer.decides, scenario, given))


def _open(scorer: Scorer, inputs: Inputs) -> tuple[Pile, Labeler]:
    """The rows to score, and what marks the positives among them if no column does."""
    files = scorer.open(inputs.sources, inputs.read)
    heads = list(first_chunks(files))
    own_id = id_name(scorer.model_for(heads[-1]).preparation.columns)
    if own_id:
        inputs = replace(inputs, roles={"id": [own_id]})
    pile, labeler = split_known(inputs, files, heads, aligner=scorer.align)
    hold_bytes = HELD_BYTES if inputs.scheduler is None else 0
    return Pile(pile.files, inputs.scheduler, hold_bytes, scorer.estimator.n_threads), labeler


def _truth_column(
    names: Sequence[str], trained_on: str | None, label: str | None, truth: str | None
) -> str | None:
    """The column that was named, or else one that is called so, unless labels were asked for."""
    if truth is None and label is None:
        usual = (name for name in names if cells.fold(name) in labels.TRUTH_NAMES)
        truth = next((name for name in usual if name != trained_on), None)
    return None if truth is None else resolve(truth, names)


def _label_column(names: Sequence[str], trained_on: str | None, label: str | None) -> str:
    """The column that was named, or the one of training, or one with a usual name."""
    usual = filter(labels.is_label_name, labels.label_candidates(names))
    label = label or (trained_on if trained_on in names else next(usual, None))
    if label is None:
        raise InputError("name a --label or --truth column, or give --positive and --unlabeled")
    return resolve(label, names)


def _positive_values(
    scorer: Scorer, inputs: Inputs, pile: Pile, labeler: Labeler, column: str, is_truth: bool
) -> Sequence[str]:
    """What marks the positives in a column of labels or of the truth."""
    counts = labels.count_labels(pile, labeler, [column])[column]
    n_blank = sum(n for key, n in counts.items() if is_unmarked(key))
    if is_truth and n_blank:
        raise InputError(f"the truth in column {quote(column)} is missing for {n_blank:,} rows")
    as_in_training = [key for key in map(cells.to_key, scorer.positive_values) if key in counts]
    wanted = inputs.positive_labels or as_in_training
    are_all_negative = is_truth and not wanted and counts.keys() <= NO_WORDS
    return [] if are_all_negative else labels.positive_values(column, counts, wanted)


def _known_rows(inputs: Inputs, pile: Pile, labeler: Labeler, columns: list[Column]) -> RowFilter:
    """An unlabeled row that is a known positive over again would count as an error."""
    sampled = replace(inputs, purpose="rank", max_unlabeled=LEAST_UNLABELED)
    return dataset_with_roles(sampled, pile, labeler, columns).row_filter


def _score_and_mark(
    scorer: Scorer, chunk: Batch, *, labeler: Labeler, weight: str | None, known: RowFilter | None
) -> tuple[Columns, Differences]:
    """Each row's score, beside whether it is marked positive and whether it repeats a known row."""
    scores = scorer.score(chunk)
    rows = scores.rows
    predicted = scores.decide(scorer.threshold)
    positive = labeler.is_labeled(rows)
    merged = np.zeros(len(rows), bool) if known is None else known.is_merged(rows)
    columns = {
        "score": scores.margins,
        "predicted": np.zeros(len(rows), bool) if predicted is None else predicted,
        "positive": positive,
        "merged": merged,
        "weight": rows.weights(weight) if weight else np.ones(len(rows)),
    }
    return columns, scores.differences


def _auc(found: Columns) -> float:
    """Of the rows that are marked positive against the others."""
    y = found["positive"]
    if y.all() or not y.any():
        raise ValueError(f"{'every' if y.any() else 'no'} row is positive")
    return roc_auc_score(y, found["score"], sample_weight=found["weight"])


def _true_scores(found: Columns, decides: bool) -> Measures:
    y, predicted, weights = found["positive"], found["predicted"], found["weight"]
    scores: Measures = {"roc_auc": partial(_auc, found)}
    if decides:
        options = {"sample_weight": weights, "zero_division": 0 if y.any() else np.nan}
        scores["accuracy"] = partial(accuracy_score, y, predicted, sample_weight=weights)
        scores["precision"] = partial(precision_score, y, predicted, **options)
        scores["recall"] = partial(recall_score, y, predicted, **options)
        scores["f1"] = partial(f1_score, y, predicted, **options)
    return scores


def _estimates(found: Columns, decides: bool, scenario: str, given: Facts) -> Measures:
    s, predicted, weights = found["positive"], found["predicted"], found["weight"]
    options: Facts = {"scenario": scenario, "sample_weight": weights}
    scores: Measures = {"label_auc": partial(_auc, found)}
    if given:
        scores["roc_auc"] = partial(
            metrics.estimated_roc_auc, s, found["score"], **options, **given
        )
    if decides:
        scores["recall"] = partial(np.average, predicted, weights=weights * s)
        scores["pu_score"] = partial(metrics.pu_score, s, predicted, **options)
    if given and decides:
        scores["precision"] = partial(metrics.estimated_precision, s, predicted, **options, **given)
        scores["f1"] = partial(metrics.estimated_f1, s, predicted, **options, **given)
    return scores


def _computed(measures: Measures) -> dict[str, float | None]:
    """A measure that cannot be computed on these rows is None, with a warning."""
    values: dict[str, float | None] = {}
    failed: dict[str, list[str]] = {}
    for name, measure in measures.items():
        try:
            value = measure()
        except (ValueError, ZeroDivisionError) as error:
            value = np.nan
            failed.setdefault(str(error), []).append(name)
        values[name] = None if np.isnan(value) else float(value)
    for cause, names in failed.items():
        warn(f"no figure for {', '.join(names)}: {cause}")
    return values
