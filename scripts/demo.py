"""Rank, count and review on scikit-learn's digits, where only the easy positives are known."""

import warnings
from textwrap import indent

import numpy as np
import pyarrow as pa
from sklearn.datasets import load_digits

from pu_svm import Review, discover

N_KNOWN, N_READ, N_CHECKS, N_STOPPING_CHECKS, BATCH = 40, 100, 50, 200, 25


def judge(review: Review, batch: pa.Table, truth: np.ndarray) -> int:
    """Plays the reviewer, and gives the number of finds."""
    verdicts = truth[batch["row"].to_numpy() - 1]
    review.record({"file": batch["file"], "row": batch["row"], "verdict": verdicts})
    return int(verdicts.sum())


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)
    X, digit = load_digits(return_X_y=True)
    positives = np.flatnonzero(np.isin(digit, (3, 8, 9)))
    oddness = np.linalg.norm(X[positives] - X[positives].mean(axis=0), axis=1)
    known = np.isin(np.arange(len(X)), positives[oddness.argsort()[:N_KNOWN]])
    truth = np.isin(digit[~known], (3, 8, 9))
    rows = pa.table({"pixels": list(X)})
    given = {"positive": rows.filter(known), "unlabeled": rows.filter(~known)}
    print(
        f"The positives are handwritten 3s, 8s and 9s. The {N_KNOWN} most typical are known,\n"
        f"and {truth.sum()} are hidden among {len(truth):,} unlabeled rows."
    )

    found = discover(**given)
    hits = truth[found.ranked["row"].to_numpy()[:N_READ] - 1].sum()
    print(f"\n1. Rank. {hits} of the top {N_READ} are positive.")
    print(indent(found.summary().split("\n\n")[0], "   "))

    sheet = found.audit(N_CHECKS)
    verdicts = truth[sheet["row"].to_numpy() - 1]
    counted = found.recount({"file": sheet["file"], "row": sheet["row"], "verdict": verdicts})
    print(f"\n2. Count. An audit checks {N_CHECKS} random rows, and finds {verdicts.sum()}.")
    print(indent(counted.summary().split("\n\n")[0], "   "))
    print(f"   In truth {truth.sum() - verdicts.sum()} are left.")

    review = Review.create(None, **given)
    hits = sum(judge(review, review.next(BATCH), truth) for _ in range(N_READ // BATCH))
    print(f"\n3. Review. It learns from each batch of {BATCH}: {hits} finds in {N_READ} reads.")

    judge(review, review.audit(N_STOPPING_CHECKS), truth)
    while not (status := review.status()).can_stop:
        judge(review, review.next(BATCH), truth)
    n_read = status.n_confirmed + status.n_rejected
    print(f"\n4. Stop. After {n_read:,} of the {len(truth):,} rows:")
    print(f"   {status.paragraphs()['stopping']}")
    print(f"   In truth {status.n_confirmed} of the {truth.sum()} were found.")


if __name__ == "__main__":
    main()
