"""`discover` with no option on short strings and on networks, each beside a short script.

The measure is average precision on the pile, with 30% of the positives known. Times are of the
processor, for one job. Each file's own class comes first, and then its other large classes.
"""

import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from pu_svm import discover

from experiments.datasets import STRINGS, Mask, label_some, read_table
from experiments.running import Line, Part, run_parts, seeds, show

KNOWN_SHARE = 0.3
N_OTHER_CLASSES = 4
RESTART = 0.15
N_WALK_STEPS = 30


class Case(NamedTuple):
    name: str
    rows: pd.DataFrame
    truth: Mask
    links: pd.DataFrame | None = None  # Their ends are the positions of the rows.


def strings(data: Path) -> Iterator[Case]:
    for name in STRINGS:
        table = read_table(data, f"strings/{name}")
        yield Case(name, table[["name"]], table["truth"].to_numpy() == 1)


def other_strings(data: Path) -> Iterator[Case]:
    for name in STRINGS:
        table = read_table(data, f"strings/{name}")
        for topic in table.loc[table["truth"] == 0, "topic"].value_counts().index[:N_OTHER_CLASSES]:
            yield Case(f"{name}: {topic}", table[["name"]], (table["topic"] == topic).to_numpy())


def networks(data: Path) -> Iterator[Case]:
    for name in ("cora", "wiki"):
        nodes = read_table(data, f"networks/{name}-nodes").sort_values("id", ignore_index=True)
        links = read_table(data, f"networks/{name}-links")
        yield Case(name, nodes[["id"]], nodes["truth"].to_numpy() == 1, links)


def gene_sets(data: Path) -> Iterator[Case]:
    links, members = (
        read_table(data, f"networks/proteins-{part}") for part in ("links", "members")
    )
    nodes = pd.DataFrame({"id": np.arange(links.to_numpy().max() + 1)})
    for _, own in members.groupby("gene_set"):
        yield Case("gene sets", nodes, nodes["id"].isin(own["id"]).to_numpy(), links)


def by_discover(case: Case, known: Mask) -> np.ndarray:
    """The scores of the pile's rows."""
    found = discover(positive=case.rows[known], unlabeled=case.rows[~known], links=case.links)
    return found.ranked.sort_values("row")["score"].to_numpy()


def by_spelling(case: Case, known: Mask) -> np.ndarray:
    """Balanced logistic regression on the tf-idf of the runs of up to four characters."""
    runs = TfidfVectorizer(analyzer="char", ngram_range=(1, 4), min_df=2, sublinear_tf=True)
    X = runs.fit_transform([f"^{text}$" for text in case.rows["name"]])
    model = LogisticRegression(class_weight="balanced", solver="liblinear", dual=True)
    return model.fit(X, known).decision_function(X[~known])


def by_pagerank(case: Case, known: Mask) -> np.ndarray:
    """How often a walk that restarts at the known nodes is at each node, for each of its links."""
    assert case.links is not None
    ends = case.links.to_numpy().T
    pairs = np.hstack([ends, ends[::-1]])
    adjacency = sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), (len(known),) * 2)
    degrees = np.maximum(adjacency.sum(axis=1), 1)
    visits = known.astype(float)
    for _ in range(N_WALK_STEPS):
        visits = RESTART * known + (1 - RESTART) * (adjacency @ (visits / degrees))
    return (visits / degrees)[~known]


def compare(
    cases: Callable[[Path], Iterator[Case]], n_seeds: int, args: Namespace
) -> Iterator[Line]:
    runs, kind = [], cases.__name__.replace("_", " ")
    for case in cases(args.data):
        rival = by_spelling if case.links is None else by_pagerank
        for seed in seeds(args, n_seeds):
            known = label_some(case.truth, KNOWN_SHARE, np.random.default_rng(seed))
            run: dict[str, object] = {"data": case.name}
            for side, rank in (("discover", by_discover), ("rival", rival)):
                start = time.process_time()
                scores = rank(case, known)
                run[f"{side}, seconds"] = time.process_time() - start
                run[side] = average_precision_score(case.truth[~known], scores)
            runs.append(run)
    means = pd.DataFrame(runs).groupby("data", sort=False).mean()
    show(kind, means)
    leads = means["discover"] - means["rival"]
    yield f"{kind}: mean lead over the rival", leads.mean()
    yield f"{kind}: least lead", leads.min()
    if rival is by_spelling:
        times = means["discover, seconds"] / means["rival, seconds"]
        yield f"{kind}: time over the rival's, at most", times.max()


if __name__ == "__main__":
    suites = {strings: 10, other_strings: 3, networks: 10, gene_sets: 1}
    parts: dict[str, Part] = {s.__name__: partial(compare, s, n) for s, n in suites.items()}
    run_parts(__doc__, parts)
