"""Each job times us and the other libraries on one task, and says how far the answers differ."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import sklearnex.svm
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from pu_svm import PUSVC, BiasedSVC, WeightedSVC

from benchmarks.measuring import best_time, known_labels, median_times, soft_labels
from benchmarks.svm import peers
from experiments.datasets import Task, label_some

US = "pu_svm"
MARGIN_LIMIT = 0.02
OBJECTIVE_LIMIT = 1e-4
AUC_LIMIT = 0.005
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


@dataclass
class Result:
    seconds: dict[str, float] = field(default_factory=dict)
    agreement: str = ""
    equal: bool = True

    def time(self, name: str, call: Callable[[], Any]) -> Any:
        """The call's answer. Its best time so far is kept under the name."""
        seconds, answer = best_time(call)
        self.seconds[name] = min(self.seconds.get(name, np.inf), seconds)
        return answer

    def compare(self, what: str, difference: float, limit: float) -> None:
        self.agreement += f"{'; ' if self.agreement else ''}{what} {difference:.1e}"
        self.equal &= bool(difference <= limit)

    def compare_margins(self, what: str, ours: Any, theirs: Any) -> None:
        self.compare(what, np.abs(ours - theirs).max(), MARGIN_LIMIT)


def probe(task: Task) -> Any:
    """The rows on which margins are compared: libSVM is slow to score them all."""
    return task.X[:: 1 + task.X.shape[0] // 1000]


def time_intelex(result: Result, job: Callable[[Any], Any], X: Any) -> Any:
    """It is often quicker in float32, so it gets the better of both precisions."""
    for rows in (X.astype(np.float32), X):
        answer = result.time("intelex", partial(job, rows))
    return answer


def rbf_fit(task: Task, soft: bool, libsvm: bool) -> Result:
    p = soft_labels(task) if soft else known_labels(task).astype(float)
    gamma = WeightedSVC(kernel="rbf", tol=10).fit(task.X, task.y).kernel_.gamma
    options: dict[str, Any] = {"kernel": "rbf", "gamma": gamma, "cache_size": peers.CACHE_MB}
    result, (X, y, weights) = Result(), peers.duplicate(task.X, p)
    ours = result.time(US, lambda: WeightedSVC(**options).fit_soft(task.X, p)).margin(probe(task))
    intelex = time_intelex(
        result, lambda rows: sklearnex.svm.SVC(**options).fit(rows, y, weights), X
    )
    if not libsvm:
        result.compare_margins("margins", ours, intelex.decision_function(probe(task)))
        return result
    svc = result.time("SVC", lambda: SVC(**options).fit(X, y, weights))
    result.compare_margins("margins", ours, svc.decision_function(probe(task)))
    if not soft:
        model = result.time("libsvm-official", lambda: peers.fit_libsvm_official(X, y, gamma))
        result.compare_margins("official", ours, peers.libsvm_official_margins(model, probe(task)))
    return result


def time_linear(task: Task, p: Any, C: float, limit: float) -> tuple[Result, WeightedSVC]:
    """Our objective may be above liblinear's by the share `limit`."""
    result, (X, y, weights) = Result(), peers.duplicate(task.X, p)

    def objective(model: Any) -> float:
        hinge = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
        return float((model.coef_**2).sum() / 2 + C * (weights * hinge).sum())

    ours = result.time(US, lambda: WeightedSVC(C).fit_soft(task.X, p))
    theirs = result.time("LinearSVC", lambda: peers.liblinear(C=C).fit(X, y, weights))
    result.compare("objective", objective(ours) / objective(theirs) - 1, limit)
    return result, ours


def hard_linear_fit(task: Task, C: float) -> Result:
    """Labeled against unlabeled with half of the positives labeled, so that the classes overlap."""
    labeled = label_some(task.y, 0.5, np.random.default_rng(0))
    return time_linear(task, labeled.astype(float), C, limit=0)[0]


def linear_second_pass(task: Task, libsvm: bool) -> Result:
    p = soft_labels(task)
    result, ours = time_linear(task, p, 1, OBJECTIVE_LIMIT)
    if libsvm and task.name == "swissprot":
        X, y, weights = peers.duplicate(task.X, p)
        svc = SVC(kernel="linear", cache_size=peers.CACHE_MB)
        result.time("SVC", lambda: svc.fit(X, y, weights))
        result.compare_margins(
            "margins", ours.margin(probe(task)), svc.decision_function(probe(task))
        )
    return result


def svm_options(task: Task) -> dict[str, Any]:
    return {"kernel": task.kernel, "cache_size": peers.CACHE_MB}


def time_paper_steps(result: Result, task: Task, labeled: Any, ours: PUSVC) -> tuple[Any, float]:
    """The paper's recipe on intelex, with our model's gamma. Returns its final SVM and its c."""
    gamma = ours.estimator_.kernel_.gamma or 1.0
    make = partial(sklearnex.svm.SVC, gamma=gamma, **svm_options(task))
    return time_intelex(result, lambda X: peers.paper_steps(make, X, labeled, FOLDS), task.X)


def paper_fit(task: Task) -> Result:
    labeled, result = known_labels(task), Result()
    ours = result.time(US, lambda: PUSVC.paper(cv=FOLDS, **svm_options(task)).fit(task.X, labeled))
    svm, c = time_paper_steps(result, task, labeled, ours)
    result.compare("c", abs(ours.c_ - c), 0.002)
    result.compare_margins("margins", ours.margin(probe(task)), svm.decision_function(probe(task)))
    return result


def whole_fit(task: Task, libsvm: bool) -> Result:
    """The default fit, beside two recipes that do less. It must rank the pile no worse."""
    labeled, result = known_labels(task), Result()
    pile = np.flatnonzero(~labeled)[:: 1 + len(labeled) // 5000]

    def compare_ranking(peer: str, svm: Any) -> None:
        ours, theirs = (
            roc_auc_score(task.y[pile], each.decision_function(task.X[pile]))
            for each in (model, svm)
        )
        result.compare(f"AUC {ours:.3f}, {peer} {theirs:.3f}: behind by", theirs - ours, AUC_LIMIT)

    model = result.time(US, lambda: PUSVC(kernel=task.kernel).fit(task.X, labeled))
    compare_ranking("intelex", time_paper_steps(result, task, labeled, model)[0])
    if libsvm:
        fit = partial(peers.fit_pulearn, task.X, labeled, **svm_options(task))
        compare_ranking("pulearn", result.time("pulearn", fit))
    return result


def biased_search(task: Task) -> Result:
    labeled, result = known_labels(task), Result()
    search = BiasedSVC(cv=[peers.validation_split(labeled)], verbose=False)
    ours = result.time(US, lambda: search.fit(task.X, labeled)).best_score_
    theirs = result.time("LinearSVC", lambda: peers.biased_search(task.X, labeled))
    result.compare("best score", abs(ours / theirs - 1), 0.01)
    return result


def scoring(task: Task) -> Result:
    labeled, result = known_labels(task), Result()
    rows = task.X[np.arange(100_000) % len(labeled)]
    model = WeightedSVC(kernel="rbf").fit(task.X, labeled)
    ours = result.time(US, lambda: model.margin(rows))
    for dtype in (np.float32, np.float64):
        peer = sklearnex.svm.SVC(gamma=model.kernel_.gamma, cache_size=peers.CACHE_MB)
        peer.fit(task.X.astype(dtype), labeled)
        theirs = result.time("intelex", partial(peer.decision_function, rows.astype(dtype)))
    result.compare_margins("margins", ours, theirs)
    # For each value: the dot product, one addition, 14 operations of exp, and the weighted sum.
    operations = len(rows) * len(model.support_) * (2 * rows.shape[1] + 17)
    result.agreement += f" ({operations / result.seconds[US] / 1e9:.0f} GFLOP/s)"
    return result


def thread_scaling(task: Task) -> Result:
    """Medians of runs in turn: a shared machine's speed drifts by more than this job can bear."""
    p = soft_labels(task)
    models = [WeightedSVC(kernel="rbf", cache_size=peers.CACHE_MB, n_threads=n) for n in (2, 1)]
    two, one = median_times(*(partial(model.fit_soft, task.X, p) for model in models), n_runs=21)
    result = Result({US: two, "one thread": one})
    result.compare_margins("margins", *(model.margin(probe(task)) for model in models))
    return result


def small_fit(task: Task) -> Result:
    rows = np.random.default_rng(0).choice(len(task.y), 200, replace=False)
    X, y, result = task.X[rows], task.y[rows], Result()
    for _ in range(10):
        ours = result.time(US, lambda: WeightedSVC(kernel=task.kernel).fit(X, y))
        theirs = result.time("SVC", lambda: SVC(kernel=task.kernel).fit(X, y))
    result.compare_margins("margins", ours.margin(X), theirs.decision_function(X))
    return result
