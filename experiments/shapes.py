"""`discover` on seven shapes of data, each beside its users' likely rival, and Connect-4.

The measure is average precision on the pile. Times are of the processor, for one job.
"""

import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize
from sklearn.tree import DecisionTreeClassifier

from pu_svm import PUEnsemble, discover

from experiments import rivals
from experiments.datasets import (
    Mask,
    label_some,
    load_classified,
    load_shape,
    load_vectors,
    load_whole_table,
)
from experiments.running import Line, Part, run_parts, seeds, show

N_TREES = 200
FEW_ROWS = 2000  # A table is cut to this many rows when only a handful of positives are known.
LARGE_JOB = 2000  # With more known positives than this, one draw is enough.
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


class Case(NamedTuple):
    name: str
    rows: Any
    truth: Mask
    known: float  # This is a number of positives, or below 1 a share of them.
    rival: Callable[[Any, Mask], np.ndarray]


def bagged_trees(rows: Any, known: Mask) -> np.ndarray:
    """Each tree sees the known rows and as many others, and votes on the rows that it did not."""
    if isinstance(rows, pd.DataFrame):
        filled = rows.fillna(rows.loc[:, rows.isna().any()].median(numeric_only=True))
        rows = pd.get_dummies(filled).to_numpy(np.float32)
    rng, votes = np.random.default_rng(0), np.empty((N_TREES, len(known)))
    for number, own in enumerate(votes):
        seen = np.append(np.flatnonzero(known), rng.choice(np.flatnonzero(~known), known.sum()))
        tree = DecisionTreeClassifier(max_features="sqrt", random_state=number)
        own[:] = tree.fit(rows[seen], known[seen]).predict_proba(rows)[:, 1]
        own[seen] = np.nan
    return np.nansum(votes, axis=0) / np.isfinite(votes).sum(axis=0).clip(1)


def trees_on_composition(rows: pd.DataFrame, known: Mask) -> np.ndarray:
    counts = pd.DataFrame({letter: rows["sequence"].str.count(letter) for letter in AMINO_ACIDS})
    lengths = rows["sequence"].str.len()
    return bagged_trees(counts.div(lengths, axis=0).assign(length=lengths), known)


def nearness_to_centroid(rows: pd.DataFrame, known: Mask) -> np.ndarray:
    vectors = np.array(rows["vector"].tolist())
    directions = normalize(vectors - vectors.mean(axis=0))
    return directions @ directions[known].mean(axis=0)


def by_discover(rows: Any, known: Mask, **options: Any) -> np.ndarray:
    ranked: Any = discover(positive=rows[known], unlabeled=rows[~known], **options).ranked
    scores = np.zeros(len(known))
    scores[np.flatnonzero(~known)[np.asarray(ranked["row"]) - 1]] = -np.asarray(ranked["rank"])
    return scores


def many_labels(data: Path) -> Iterator[Case]:
    letters, truth = load_classified(data, "letter")
    yield Case("letter", letters.add_prefix("column "), truth, 0.3, rivals.table)
    yield Case("adult", *load_whole_table(data, "adult"), 0.3, rivals.table)
    yield Case("connect4", *load_shape(data, "connect4"), 0.1, rivals.table)


def rules(data: Path) -> Iterator[Case]:
    """The class lies between two others, so a learner that extrapolates puts negatives on top."""
    yield Case("nursery", *load_shape(data, "nursery"), 0.5, partial(by_discover, learner="svm"))


def few_labels(data: Path) -> Iterator[Case]:
    for name in ("adult", "htru2", "shoppers", "telco"):
        rows, truth = load_whole_table(data, name)
        kept = np.random.default_rng(0).permutation(len(truth))[:FEW_ROWS]
        for n_known in (5, 10):
            yield Case(name, rows.iloc[kept], truth[kept], n_known, bagged_trees)


def vectors(data: Path) -> Iterator[Case]:
    embeddings, truth = load_vectors(data)
    rows = pd.DataFrame({"vector": [*embeddings.astype(np.float32)]})
    for n_known in (5, 20):
        yield Case("banking", rows, truth, n_known, nearness_to_centroid)


def bits(data: Path) -> Iterator[Case]:
    fingerprints = sparse.load_npz(data / "shapes" / "hiv-bits.npz").tocsr()
    yield Case("hiv", fingerprints, load_shape(data, "hiv")[1], 0.3, bagged_trees)


def genes(data: Path) -> Iterator[Case]:
    for name in ("colon", "prostate"):
        yield Case(name, *load_shape(data, f"{name}-genes"), 0.4, bagged_trees)


def sequences(data: Path) -> Iterator[Case]:
    yield Case("transporters", *load_shape(data, "transporters"), 0.3, trees_on_composition)


def compare(cases: Callable[[Path], Iterator[Case]], args: Namespace) -> Iterator[Line]:
    runs, kind = [], cases.__name__.replace("_", " ")
    for name, rows, truth, wanted, rival in cases(args.data):
        share = wanted if wanted < 1 else wanted / truth.sum()
        for seed in seeds(args, 1 if share * truth.sum() > LARGE_JOB else 4):
            known = label_some(truth, share, np.random.default_rng(seed))
            runs.append({"data": name, "known": known.sum()})
            for side, rank in (("discover", by_discover), ("rival", rival)):
                start = time.process_time()
                scores = rank(rows, known)
                runs[-1][f"{side}, seconds"] = time.process_time() - start
                runs[-1][side] = average_precision_score(truth[~known], scores[~known])
    means = pd.DataFrame(runs).groupby(["data", "known"], sort=False).mean()
    show(kind, means)
    yield f"{kind}: lead over the rival", (means["discover"] - means["rival"]).mean()


def connect_4(args: Namespace) -> Iterator[Line]:
    """As in PU-Bench: a tenth of the training positives against all the training rows."""
    boards, truth = load_shape(args.data, "connect4")
    X, areas = pd.get_dummies(boards.astype(str)).to_numpy(np.float32), []
    for seed in seeds(args, 3):
        X_train, X_test, y, y_test = train_test_split(X, truth, test_size=0.2, random_state=seed)
        cases = X_train[label_some(y, 0.1, np.random.default_rng(seed))]
        is_case = np.arange(len(cases) + len(y)) < len(cases)
        model = PUEnsemble(scenario="case_control", prior=y.mean())
        model.fit(np.vstack([cases, X_train]), is_case)
        areas.append(roc_auc_score(y_test, model.decision_function(X_test)))
    yield "Connect-4 under case-control sampling: AUC", float(np.mean(areas))


if __name__ == "__main__":
    kinds = (many_labels, rules, few_labels, vectors, bits, genes, sequences)
    parts: dict[str, Part] = {cases.__name__: partial(compare, cases) for cases in kinds}
    run_parts(__doc__, parts | {"connect4": connect_4})
