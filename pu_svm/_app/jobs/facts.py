"""What there is to say about a model, as plain data."""

from dataclasses import asdict

import numpy as np

from pu_svm._app.features.preparation import preparation_facts
from pu_svm._app.jobs.file_model import FileModel, SavedModel, measure_of, svm_in
from pu_svm._app.jobs.training import Training
from pu_svm._base.types import Facts
from pu_svm._pu.ensemble import PUEnsemble
from pu_svm._pu.result import PUResult
from pu_svm._svm.svc import WeightedSVC, width_of

USUAL_RECALL = 0.8
_RECALLS = (0.25, 0.5, USUAL_RECALL, 0.9, 0.95)
_SVM_FACTS = ("kernel", "gamma", "degree", "coef0", "nystroem", "cost", "n_support_vectors")
_FINDINGS = ("c", "c_estimates", "prior", "n_hidden", "n_hidden_interval", "best_params")


def strongest_features(model: SavedModel, count: int) -> list[Facts]:
    """For a linear model, the largest weights of each sign, the most positive first."""
    estimator = model.estimator if isinstance(model, FileModel) else model
    weights = estimator.result_.ranking_weights if isinstance(estimator, PUEnsemble) else None
    if (
        not isinstance(estimator, PUEnsemble)
        and (svm := svm_in(estimator))
        and svm.kernel_.name == "linear"
    ):
        weights = svm.coef_[0]
    if weights is None:
        return []
    order = np.argsort(-weights, kind="stable")
    chosen = [j for j in order[:count] if weights[j] > 0] + [
        j for j in order[-count:] if weights[j] < 0
    ]
    if isinstance(model, FileModel):
        names = model.get_feature_names_out()
    else:
        names = getattr(model, "feature_names_in_", None)
    return [
        {"feature": f"feature {j + 1}" if names is None else names[j], "weight": float(weights[j])}
        for j in chosen
    ]


def _svm_facts(svm: WeightedSVC | None) -> Facts:
    """For trees alone there is no SVM, and each is None."""
    if svm is None:
        return dict.fromkeys(_SVM_FACTS)
    kernel = asdict(svm.kernel_)
    return {
        "kernel": kernel.pop("name"),
        **(kernel if svm.kernel_.gamma else {}),
        "nystroem": svm.nystroem,
        "cost": svm.C,
        "n_support_vectors": len(svm.support_),
    }


def doubt_facts(estimator: object) -> Facts | None:
    doubt = getattr(estimator, "count_doubt_", None)
    return doubt and asdict(doubt) | {"message": str(doubt)}


def model_facts(model: SavedModel) -> Facts:
    is_prepared = isinstance(model, FileModel)
    estimator = model.estimator if isinstance(model, FileModel) else model
    facts = {
        "count_doubt": doubt_facts(estimator),
        "estimator": type(estimator).__name__,
        **_svm_facts(svm_in(estimator)),
        "n_features": width_of(estimator),
        "learners": getattr(estimator, "weights_", None),
        "method": getattr(estimator, "method", None),
        "scenario": getattr(estimator, "scenario", None),
        "measure": measure_of(estimator),
        "threshold": model.threshold if is_prepared else None,
    }
    if facts["threshold"] is None and facts["measure"] == "probability":
        facts["threshold"] = 0.5 if hasattr(estimator, "predict_proba") else None
    facts |= {name: getattr(estimator, f"{name}_", None) for name in _FINDINGS}
    facts["summary"] = model.summary() if hasattr(estimator, "summary") else None
    return facts | (preparation_facts(model.preparation) if is_prepared else {})


def ranking_facts(result: PUResult) -> Facts:
    """How good the ranking is, by where the known positives fall in it. It needs no c."""
    sample, margins = result.sample, result.g.held_out
    order = np.argsort(-margins, kind="stable")
    ends = np.append(np.diff(margins[order]) < 0, True)  # tied rows are read all or none
    known = np.cumsum(sample.labeled_weights[order])[ends]
    unlabeled = np.cumsum(sample.unlabeled_weights[order])[ends]
    n_read = np.cumsum(sample.unknown[order])[ends] * sample.sampling_weight
    depths = n_read[np.searchsorted(known, np.multiply(_RECALLS, known[-1] * (1 - 1e-9)))]
    heights = known - np.diff(known, prepend=0) / 2
    return {
        "label_auc": float(heights @ np.diff(unlabeled, prepend=0) / known[-1] / unlabeled[-1]),
        "reading_depths": [
            {"recall": recall, "n_rows": max(round(depth), 1)}
            for recall, depth in zip(_RECALLS, depths, strict=True)
        ],
    }


def training_facts(training: Training) -> Facts:
    rows, repeats = training.rows, training.repeats
    scale = rows.n_open / training.seen.is_open.sum()
    return (
        {
            "count_doubt": doubt_facts(training.model.estimator),
            "files": rows.files,
            "id_list_column": (listed := rows.row_filter.labeler.id_list)
            and " or ".join(listed.columns),
            "n_positive": rows.n_known - int(repeats.repeated_known.sum()),
            "n_unlabeled": rows.n_open,
            "n_sampled": int(training.seen.is_open.sum()),
            "n_merged": rows.n_merged,
            "n_identical": round(scale * repeats.n_equal_to_known),
            "n_repeated_positive": int(repeats.repeated_known.sum()),
            "n_copies_of_positives": round(scale * repeats.of_known.sum()),
            "n_repeated_unlabeled": repeats.n_in_pile,
            "n_confirmed": int((rows.reviewed > 0).sum()),
            "n_rejected": int((rows.reviewed < 0).sum()),
            "kernel_reason": training.kernel_reason,
        }
        | ranking_facts(training.model.result_)
        | model_facts(training.model)
    )
