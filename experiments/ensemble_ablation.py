"""The ensemble and a review's ranking, without each of their learners and rules."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from pu_svm import PUEnsemble, fit_files
from pu_svm._learners.catalogue import LEARNERS

from experiments.datasets import TABLES, Mask, label_some, load_classified, load_table
from experiments.reviewer import answer, start
from experiments.running import Line, run_parts, seeds, show

N_ROWS = 3000
N_BATCHES, BATCH = 8, 20

Change = AbstractContextManager[Any]


def changed(name: str, **fields: Any) -> Change:
    return patch.dict(LEARNERS, {name: replace(LEARNERS[name], **fields)})


def ensemble_without() -> dict[str, Change]:
    learners = {name: changed(name, suits=lambda shape: False) for name in LEARNERS}
    return {
        "nothing": nullcontext(),
        **learners,
        "the lemma as the loss": patch("pu_svm._pu.ensemble_recipe._c_so_far", return_value=1.0),
        "the SVM's condition": changed("svm", only_if=None),
        "weights by evidence": patch(
            "pu_svm._learners.blend.weights_by_evidence",
            lambda evidence, _: np.full(len(evidence), 1 / len(evidence)),
        ),
    }


def review_without() -> dict[str, Change]:
    return {
        "nothing": nullcontext(),
        "boosting": changed("boosting", in_reviews=None),
        "heavier rejections": patch("pu_svm._app.review.ranker.REJECTION_WEIGHT", 1.0),
        "heavier negatives in boosting": patch("pu_svm._learners.boosting.NEGATIVE_WEIGHT", 1),
    }


def tables(data: Path, rng: np.random.Generator) -> Iterator[tuple[pd.DataFrame, Mask]]:
    """The seven tables, and two whose classes have curved boundaries."""
    whole = [load_table(data, name, rng) for name in TABLES]
    for rows, truth in whole + [load_classified(data, name) for name in ("pendigits", "letter")]:
        kept = rng.permutation(len(truth))[:N_ROWS]
        yield rows.iloc[kept].rename(columns=str).assign(id=range(len(kept))), truth[kept]


def of_ensemble(args: Namespace) -> Iterator[Line]:
    runs = []
    for rng in map(np.random.default_rng, seeds(args, 2)):
        for (rows, truth), labels in product(tables(args.data, rng), ("10 known", "30% known")):
            known = label_some(truth, 10 / truth.sum() if labels == "10 known" else 0.3, rng)
            quick = PUEnsemble(["logistic"], cv=2)
            X = fit_files(rows.assign(label=known), estimator=quick).transform(rows)
            for part, change in ensemble_without().items():
                with change:
                    margins = PUEnsemble().fit(X, known).held_out_margin_
                precision = average_precision_score(truth[~known], margins[~known])
                runs.append({"without": part, "labels": labels, "precision": precision})
    means = pd.DataFrame(runs).pivot_table("precision", "without", "labels", sort=False)
    show("The ensemble: average precision", means)
    yield "the whole ensemble: average precision", means.loc["nothing"].mean()


def of_review(args: Namespace) -> Iterator[Line]:
    runs = []
    for seed in seeds(args, 2):
        for rows, truth in tables(args.data, rng := np.random.default_rng(seed)):
            begin = partial(start, rows, label_some(truth, 5 / truth.sum(), rng), seed)
            for part, change in review_without().items():
                with change, begin() as review:
                    finds = sum(answer(review, review.next(BATCH), truth) for _ in range(N_BATCHES))
                runs.append({"without": part, "finds": finds})
    means = pd.DataFrame(runs).groupby("without", sort=False).mean()
    show(f"A review from five known rows: finds in {N_BATCHES * BATCH} reads", means)
    yield "the whole ranking: finds", means["finds"]["nothing"]


if __name__ == "__main__":
    run_parts(__doc__, {"ensemble": of_ensemble, "review": of_review})
