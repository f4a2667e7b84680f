"""The same jobs, done with the other libraries. They get duplicated rows and a 2 GB cache."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed
from libsvm import svmutil
from pulearn import ElkanotoPuClassifier
from scipy import sparse
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.svm import SVC, LinearSVC

from pu_svm import BiasedSVC
from pu_svm._base.calibration import fit_platt

CACHE_MB = 2000


def duplicate(X: Any, p: Any) -> tuple[Any, Any, Any]:
    """Rows, labels and weights, with a soft row given twice."""
    rows, y = np.nonzero(np.column_stack([p < 1, p > 0]))
    return X[rows], y, np.where(y, p[rows], 1 - p[rows])


def liblinear(**options: Any) -> LinearSVC:
    return LinearSVC(loss="hinge", tol=1e-3, max_iter=10_000, random_state=0, **options)


def fit_libsvm_official(X: Any, y: Any, gamma: float) -> Any:
    """It has no instance weights, so it does the plain fit only."""
    flags = f"-t 2 -g {gamma!r} -m {CACHE_MB} -q"
    return svmutil.svm_train(y.astype(float), sparse.csr_matrix(X), flags)


def libsvm_official_margins(model: Any, X: Any) -> Any:
    values = svmutil.svm_predict([], sparse.csr_matrix(X), model, "-q")[2]
    return np.ravel(values) * (1 if model.get_labels()[0] == 1 else -1)


def paper_steps(make_svm: Any, X: Any, labeled: Any, cv: StratifiedKFold) -> tuple[Any, float]:
    """What PUSVC.paper does. Returns the final SVM and e1."""
    folds = list(cv.split(X, labeled))

    def one_pass(p: Any) -> tuple[Any, Any]:
        held_out = np.empty(len(p))
        for train, test in folds:
            held_out[test] = (
                make_svm().fit(*duplicate(X[train], p[train])).decision_function(X[test])
            )
        log_odds = fit_platt(held_out, p, 1 - p).log_odds(held_out)
        return make_svm().fit(*duplicate(X, p)), log_odds

    log_odds = one_pass(labeled.astype(float))[1]
    c = float(expit(log_odds[labeled]).mean())
    w = np.minimum((1 - c) / c * np.exp(log_odds), 1)
    return one_pass(np.where(labeled, 1, w))[0], c


def fit_pulearn(X: Any, labeled: Any, **options: Any) -> Any:
    """pulearn's Elkan and Noto on libSVM, which trains once, with five folds for Platt's sigmoid.

    Returns the SVM.
    """
    svm = CalibratedClassifierCV(SVC(**options), ensemble=False)
    model = ElkanotoPuClassifier(svm, hold_out_ratio=0.2, random_state=0)
    return model.fit(X, labeled.astype(int)).estimator.calibrated_classifiers_[0].estimator


def validation_split(labeled: Any) -> tuple[Any, Any]:
    rows = np.arange(len(labeled))
    return train_test_split(rows, test_size=2 / 9, stratify=labeled, random_state=0)


def biased_search(X: Any, labeled: Any) -> float:
    """What BiasedSVC does, on liblinear and on every core. Returns the best score."""
    train, test = validation_split(labeled)
    grid, training, validation = BiasedSVC(), X[train], X[test]
    settings = [(C, ratio) for C in grid.C_unlabeled for ratio in grid.ratios]

    def fit(C: float, ratio: float, rows: Any, y: Any) -> LinearSVC:
        return liblinear(C=C, class_weight={True: ratio}).fit(rows, y)

    def score(C: float, ratio: float) -> float:
        said = fit(C, ratio, training, labeled[train]).predict(validation)
        return float(said[labeled[test]].mean() ** 2 / max(said.mean(), 1e-12))

    scores = Parallel(n_jobs=-1)(delayed(score)(*setting) for setting in settings)
    fit(*settings[int(np.argmax(scores))], X, labeled)
    return float(max(scores))
