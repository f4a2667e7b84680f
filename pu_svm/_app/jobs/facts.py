"""What there is to say about a model, as plain data."""

from dataclasses import asdict

import numpy as np
from sklearn.metrics import roc_auc_score

from pu_svm._app.dataset.dataset import Dataset, Repeats
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.jobs.file_model import (
    DEFAULT_THRESHOLD,
    AnyEstimator,
    FileModel,
    SavedModel,
    explained_score,
    measure_of,
    probability_curve,
)
from pu_svm._app.jobs.scoring import Scorer, names_seen
from pu_svm._base.types import Facts
from pu_svm._pu.result import PUResult
from pu_svm._svm.svc import WeightedSVC, width_of

USUAL_RECALL = 0.8
_RECALLS = (0.25, 0.5, USUAL_RECALL, 0.9, 0.95)
_ROUNDING = 1e-9  # A sum of weights that falls short of a recall by this share has reached it.
SVM_FACTS = ("kernel", "gamma", "degree", "coef0", "nystroem", "cost", "n_support_vectors")
_COUNT_FACTS = ("n_hidden_interval", "n_hidden", "c", "c_estimates", "prior")


def strongest_features(model: SavedModel, count: int) -> list[Facts]:
    """For a linear model, the largest weights of each sign, the most positive first."""
    scorer = Scorer.of(model)
    estimator = scorer.estimator
    weights = explained_score(estimator)
    if callable(weights):
        return []
    order = np.argsort(-weights, kind="stable")
    raising = [j for j in order[:count] if weights[j] > 0]
    lowering = [j for j in order[-count:] if weights[j] < 0]
    names = scorer.preparation.feature_names() if scorer.preparation else names_seen(estimator)
    return [
        {"feature": names[j] if names else f"feature {j + 1}", "weight": float(weights[j])}
        for j in raising + lowering
    ]


def doubt_facts(estimator: AnyEstimator) -> Facts | None:
    doubt = estimator.count_doubt_ if estimator.result_ else None
    return None if doubt is None else asdict(doubt) | {"message": str(doubt)}


def _svm_facts(svm: WeightedSVC | None) -> Facts:
    """For trees alone there is no SVM, and each is None."""
    if svm is None:
        return dict.fromkeys(SVM_FACTS)
    kernel = asdict(svm.kernel_)
    return {
        "kernel": kernel.pop("name"),
        **(kernel if svm.kernel_.gamma else {}),
        "nystroem": svm.nystroem,
        "cost": svm.C,
        "n_support_vectors": len(svm.support_),
    }


def _count_facts(result: PUResult | None) -> Facts:
    """Each is None where the fit did not find it, as under case-control with no prior."""
    facts: Facts = dict.fromkeys(_COUNT_FACTS)
    if result:
        facts["c_estimates"] = result.c_estimates
    if result and result.count:
        facts["c"] = result.count.c
        facts["prior"] = result.count.prior
        facts["n_hidden"] = result.count.n_hidden
        facts["n_hidden_interval"] = result.n_hidden_interval
    return facts


def _preparation_facts(preparation: Preparation) -> Facts:
    encoders = preparation.encoders
    ranges = {name: ends for encoder in encoders for name, ends in encoder.ranges().items()}
    columns = [
        {"name": c.name, "role": c.role, "reason": c.reason, "range": ranges.get(c.name)}
        for c in preparation.columns
    ]
    return {"columns": columns, "preparation": [encoder.describe() for encoder in encoders]}


def model_facts(model: SavedModel) -> Facts:
    scorer = Scorer.of(model)
    estimator, threshold = scorer.estimator, scorer.threshold
    options, measure = estimator.get_params(deep=False), measure_of(estimator)
    if threshold is None and measure == "probability" and probability_curve(estimator):
        threshold = DEFAULT_THRESHOLD
    return {
        **_count_facts(estimator.result_),
        "count_doubt": doubt_facts(estimator),
        "estimator": type(estimator).__name__,
        **_svm_facts(estimator.svm_),
        "n_features": width_of(estimator),
        "learners": getattr(estimator, "weights_", None),
        "method": options.get("method"),
        "selection": options.get("selection"),
        "scenario": estimator.result_.scenario.name if estimator.result_ else None,
        "measure": measure,
        "threshold": threshold,
        "best_params": getattr(estimator, "best_params_", None),
        "summary": model.summary() if estimator.result_ else None,
        **(_preparation_facts(scorer.preparation) if scorer.preparation else {}),
    }


def _reading_depths(result: PUResult) -> list[Facts]:
    """How many rows to read for each recall, by where the known positives fall in the ranking."""
    sample, margins = result.sample, result.g.held_out
    order = np.argsort(-margins, kind="stable")
    ends = np.append(np.diff(margins[order]) < 0, True)  # Tied rows are read all or none.
    known = np.cumsum(sample.labeled_weights[order])[ends]
    n_read = np.cumsum(sample.unknown[order])[ends] * sample.sampling_weight
    depths = n_read[np.searchsorted(known, np.multiply(_RECALLS, known[-1] * (1 - _ROUNDING)))]
    return [
        {"recall": recall, "n_rows": max(round(depth), 1)}
        for recall, depth in zip(_RECALLS, depths, strict=True)
    ]


def fit_facts(
    model: FileModel, rows: Dataset, seen: Dataset, repeats: Repeats, kernel_reason: str
) -> Facts:
    """With what there is to say of all the `rows`, of which the fit has `seen` some."""
    result = model.result_
    id_list = rows.row_filter.labeler.id_list
    n_sampled = int(seen.is_open.sum())
    scale = rows.n_open / n_sampled
    n_repeated_known = int(repeats.repeated_known.sum())
    sample = result.sample
    label_auc = roc_auc_score(sample.labeled, result.g.held_out, sample_weight=sample.weights)
    return {
        **model_facts(model),
        "files": rows.files,
        "id_list_column": " or ".join(id_list.columns) if id_list else None,
        "n_positive": rows.n_known - n_repeated_known,
        "n_unlabeled": rows.n_open,
        "n_sampled": n_sampled,
        "n_merged": rows.n_merged,
        "n_identical": round(scale * repeats.n_equal_to_known),
        "n_repeated_positive": n_repeated_known,
        "n_copies_of_positives": rows.n_copies,
        "n_repeated_unlabeled": repeats.n_in_pile,
        "n_confirmed": int(sample.confirmed.sum()),
        "n_rejected": int(sample.rejected.sum()),
        "kernel_reason": kernel_reason,
        "label_auc": float(label_auc),
        "reading_depths": _reading_depths(result),
    }
