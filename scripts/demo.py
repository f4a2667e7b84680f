"""Hide most of the positives in scikit-learn's digits, and find them again."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import precision_recall_fscore_support

from pu_svm import PUSVC, WeightedSVC

LABELED_SHARE = 0.3


def main() -> None:
    X, digit = load_digits(return_X_y=True)
    positive = digit % 2 == 0
    labeled = positive & (np.random.default_rng(0).random(len(X)) < LABELED_SHARE)
    truth = positive[~labeled]
    print(
        f"Of {len(X):,} handwritten digits, {positive.sum()} are even. {labeled.sum()} of those "
        f"are labeled;\nthe other {truth.sum()} are hidden among {len(truth):,} unlabeled rows.\n"
    )

    pu = PUSVC(kernel="rbf").fit(X, labeled)
    plain = WeightedSVC(kernel="rbf").fit(X, labeled)

    print(f"{'':<38}{'truth':>8}{'pu_svm':>8}{'plain SVM':>11}")
    c = labeled.sum() / positive.sum()
    print(f"{'share of positives labeled (c)':<38}{c:>8.2f}{pu.c_:>8.2f}{'-':>11}")
    print(f"{'hidden positives, estimated':<38}{truth.sum():>8}{pu.n_hidden_:>8.0f}{'-':>11}")
    found = [model.predict(X[~labeled]) for model in (pu, plain)]
    hits = [np.count_nonzero(said & truth) for said in found]
    print(f"{'hidden positives found':<38}{truth.sum():>8}{hits[0]:>8}{hits[1]:>11}")
    wrong = [np.count_nonzero(said & ~truth) for said in found]
    print(f"{'odd digits called even':<38}{0:>8}{wrong[0]:>8}{wrong[1]:>11}")
    f1 = [
        precision_recall_fscore_support(truth, said, average="binary", zero_division=0)[2]
        for said in found
    ]
    print(f"{'F1 on the unlabeled rows':<38}{1:>8.2f}{f1[0]:>8.2f}{f1[1]:>11.2f}")
    print("\nThe plain SVM takes every unlabeled row for a negative.")


if __name__ == "__main__":
    main()
