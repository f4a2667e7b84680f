"""Measuring a model: against the truth where there is one, and else from positives alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics as true_metrics

from pu_svm import metrics
from pu_svm._features import labels
from pu_svm._features.names import resolve
from pu_svm._features.out_of_range import OutOfRange
from pu_svm._features.roles import name_with
from pu_svm._io import cells
from pu_svm._io.batch import Batch
from pu_svm._io.messages import quote
from pu_svm._workflow.gathering import read_weights
from pu_svm._workflow.hashing import fingerprints, mix
from pu_svm._workflow.inputs import Inputs
from pu_svm._workflow.overlap import identities, warn_of_copies
from pu_svm._workflow.pile import Pile
from pu_svm._workflow.scoring import Columns, Scorer, class_names, first_chunk, tallied
from pu_svm.exceptions import InputError

_TRUTH_NAMES = ("truth", "true_label", "y_true")


@dataclass(frozen=True)
class _Marker:
    """Scores a chunk, and reads what its rows are marked as."""

    scorer: Scorer
    column: str | None
    weight: str | None
    positive_files: frozenset[int]

    def __call__(self, rows: Batch) -> tuple[Columns, OutOfRange]:
        scores, out_of_range = self.scorer(rows)
        model, rows = self.scorer.align(rows)
        columns = model.preparation.columns
        features, id_column = fingerprints(rows, columns), name_with(columns, "id")
        by_file = np.full(len(rows), str(int(rows.file_index in self.positive_files)), object)
        marks = by_file if self.column is None else rows.keys(self.column)
        identity = mix(rows.places)
        if id_column and rows.has(id_column):
            identity = identities(rows, features, id_column)
        return {
            "score": scores["score"],
            "predicted": scores["predicted"] == class_names(self.scorer.estimator)[1],
            "mark": marks,
            "weight": read_weights(rows, self.weight) if self.weight else np.ones(len(rows)),
            "features": features,
            "identity": identity,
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
    label_names = (*labels.LABEL_NAMES, *labels.SHORT_LABEL_NAMES)
    usual = [name for name in labels.label_candidates(names) if cells.fold(name) in label_names]
    label = label or (trained_on if trained_on in names else next(iter(usual), None))
    if label is None:
        raise InputError("name a --label or --truth column, or give --positive and --unlabeled")
    return resolve(label, names), False


def _merged(found: Columns, labeled: np.ndarray, drop_overlap: bool) -> np.ndarray:
    """The unlabeled rows that are known positives over again, and would count as errors."""
    hashes = found["features" if drop_overlap else "identity"]
    merged = ~labeled & np.isin(hashes, hashes[labeled])
    warn_of_copies(found["features"][~labeled & ~merged], found["features"][labeled])
    return merged


def _true_scores(y: np.ndarray, found: Columns, decides: bool) -> dict[str, float]:
    weighted = {"sample_weight": found["weight"]}
    scores = {"roc_auc": true_metrics.roc_auc_score(y, found["score"], **weighted)}
    if decides:
        precision, recall, f1, _ = true_metrics.precision_recall_fscore_support(
            y, found["predicted"], average="binary", zero_division=0, **weighted
        )
        accuracy = true_metrics.accuracy_score(y, found["predicted"], **weighted)
        scores |= {"accuracy": accuracy, "precision": precision, "recall": recall, "f1": f1}
    return scores


def _estimates(
    s: np.ndarray, found: Columns, decides: bool, scenario: str, known: dict[str, Any]
) -> dict[str, float]:
    weights, predicted = found["weight"], found["predicted"]
    shared: dict[str, Any] = {"scenario": scenario, "sample_weight": weights}
    scores = {"label_auc": true_metrics.roc_auc_score(s, found["score"], sample_weight=weights)}
    if known:
        scores["roc_auc"] = metrics.estimated_roc_auc(s, found["score"], **shared | known)
    if decides:
        scores["recall"] = metrics.estimated_recall(s, predicted, sample_weight=weights)
        scores["pu_score"] = metrics.pu_score(s, predicted, **shared)
    if known and decides:
        scores["precision"] = metrics.estimated_precision(s, predicted, **shared | known)
        scores["f1"] = metrics.estimated_f1(s, predicted, **shared | known)
    return scores


def evaluate(
    scorer: Scorer, inputs: Inputs, label: str | None, truth: str | None, known: dict[str, float]
) -> dict[str, Any]:
    """`known` may hold a c or a prior, to use in place of the model's."""
    files = scorer.open(inputs.sources, inputs.read)
    pile = Pile(files, inputs.scheduler)
    model, first = scorer.align(first_chunk(pile))
    trained_on, weight = (
        name_with(model.preparation.columns, role) for role in ("label", "weight")
    )
    column, is_truth = _choose_column([*first.columns], trained_on, label, truth, not inputs.tables)
    positive_files = frozenset(file.index for file in files if file.argument < len(inputs.positive))
    marker = _Marker(
        scorer, column, weight if weight and first.has(weight) else None, positive_files
    )
    parts = list(tallied(pile.map(marker, "scoring")))
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    counts = Counter(found["mark"])
    as_trained = [key for key in map(cells.to_key, model.positive_values) if key in counts]
    wanted = inputs.positive_labels or as_trained
    positive = np.isin(found["mark"], labels.positive_values(column or "", counts, wanted))
    if is_truth and (n_blank := sum(n for key, n in counts.items() if labels.is_unmarked(key))):
        raise InputError(f"the truth in column {quote(column)} is missing for {n_blank:,} rows")
    scenario = getattr(scorer.estimator, "scenario", "single")
    merged = np.zeros(len(positive), bool)
    if scenario == "single" and not is_truth:
        merged = _merged(found, positive, inputs.drop_overlap)
        found = {name: values[~merged] for name, values in found.items()}
        positive = positive[~merged]
    if positive.all():
        raise InputError("every row is positive; a score needs other rows too")

    decides = scorer.measure == "probability" or scorer.cut is not None
    result: dict[str, Any] = {"kind": "true" if is_truth else "estimated", "column": column}
    result |= {"n_rows": len(positive), "n_positive": positive.sum(), "n_merged": merged.sum()}
    if is_truth:
        return result | _true_scores(positive, found, decides)
    name = "prior" if scenario == "case_control" else "c"
    if not known and hasattr(scorer.estimator, f"{name}_"):
        known = {name: getattr(scorer.estimator, f"{name}_")}
    return result | known | _estimates(positive, found, decides, scenario, known)
