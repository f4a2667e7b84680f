"""The counts suite: the range, the guess and the doubts of a fit, and a recount from 50 checks."""

import copy
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize, scale

from pu_svm import PUSVC, discover
from pu_svm.exceptions import BiasedLabelsWarning

from experiments.datasets import (
    ACCURACY_TASKS,
    NATURAL,
    TABLES,
    Mask,
    Task,
    label_some,
    load_natural,
    load_swissprot,
    load_table,
    load_task,
)
from experiments.labeling import WAYS, ease_by_svm, features_and_ease, label, thinned
from experiments.running import Line, run_parts, seeds, show
from experiments.suite import MOST_ROWS

N_CHECKS, N_AUDITS = 50, 40
N_READ = 100  # So many of the top rows are given as verdicts.
SHARES = (0.1, 0.3, 0.7, 0.9, 1.0)
SMALL_ROWS = 4000
Outcome = dict[str, Any]


@dataclass(frozen=True)
class Pile:
    name: str
    X: Any
    y: Mask
    ease: np.ndarray  # This is each row's score under the true labels.
    kernel: str = ""
    table: pd.DataFrame | None = None  # If it is given, `discover` gets it in place of X.

    def fit(self, s: Mask) -> PUSVC:
        if self.table is None:
            return PUSVC(kernel=self.kernel).fit(self.X, s)
        return discover(self.table.assign(label=s), top=1).model.estimator


def task_piles(task: Task, rng: np.random.Generator, n_rows: int) -> Iterator[Pile]:
    """The task as it is and, unless its positives are that rare already, thinned."""
    rows = rng.permutation(len(task.y))[:n_rows]
    X, y = task.X[rows], task.y[rows]
    ease = ease_by_svm(X, y, task.kernel)
    yield Pile(task.name, X, y, ease, task.kernel)
    kept = thinned(y)
    if not kept.all():
        yield Pile(f"{task.name}, thinned", X[kept], y[kept], ease[kept], task.kernel)


def suite_piles(data: Path, rng: np.random.Generator) -> Iterator[Pile]:
    for name in ACCURACY_TASKS:
        yield from task_piles(load_task(name, data), rng, MOST_ROWS)
    for name in TABLES:
        table, y = load_table(data, name, rng)
        X, ease = features_and_ease(table, y)
        yield Pile(name, X, y, ease, table=table)


def unseen_piles(data: Path, rng: np.random.Generator) -> Iterator[Pile]:
    """Classes and data that played no part in choosing the rule."""

    def of_class(name: str, X: Any, y: Any, kernel: str) -> Iterator[Pile]:
        return task_piles(Task(name, X, np.asarray(y), kernel), rng, SMALL_ROWS)

    def tfidf(texts: pd.Series, **options: Any) -> Any:
        return TfidfVectorizer(sublinear_tf=True, min_df=2, **options).fit_transform(texts)

    news = pd.read_csv(data / "r8-train.tsv", header=None, sep="\t", quoting=3)
    is_money = news[0].isin(["money-fx", "interest", "trade"])
    yield from of_class("news on money", tfidf(news[1]), is_money, "linear")
    digits = pd.read_csv(data / "usps-train.csv.gz", header=None)
    yield from of_class("usps 3, 5, 8", digits.to_numpy()[:, 1:], digits[0].isin([3, 5, 8]), "rbf")
    letters = pd.read_csv(data / "letter.csv")
    is_late = letters.pop(letters.columns[0]) >= "T"
    yield from of_class("letters from T", scale(letters), is_late, "rbf")
    for name, file, runs in (
        ("transporters", "shapes/transporters", (1, 2)),
        ("molecules", "shapes/hiv", (1, 4)),
    ):
        rows = pd.read_csv(data / f"{file}.csv.gz")
        y = rows.pop("truth") == 1
        X = tfidf(rows.iloc[:, -1], analyzer="char", ngram_range=runs, lowercase=False)
        yield from of_class(name, X, y, "linear")
    for name in ("cora", "wiki"):
        y = pd.read_csv(data / f"networks/{name}-nodes.csv.gz").sort_values("id")["truth"] == 1
        ends = pd.read_csv(data / f"networks/{name}-links.csv.gz").to_numpy().T
        links = sparse.csr_matrix((np.ones(ends.shape[1]), tuple(ends)), shape=(len(y), len(y)))
        near = links + links.T + sparse.eye(len(y))
        yield from of_class(name, normalize((near @ near > 0).astype(float)), y, "linear")


def outcome(model: PUSVC, n_hidden: float, **about: object) -> Outcome:
    result, (low, high), doubt = model.result_, model.n_hidden_interval_, model.count_doubt_
    n_open = result.sample.weights[result.sample.unknown].sum()
    error = "too low" if model.n_hidden_ < n_hidden else "too high"
    is_named = doubt is not None and doubt.direction != "either way"
    by_random = min(result.scenario.n_labeled * (1 / model.c_estimates_["auto"] - 1), n_open)
    return about | {
        "hidden": n_hidden,
        "guess": model.n_hidden_,
        "low": low,
        "high": high,
        "if random": by_random,
        "holds": low <= n_hidden <= high,
        "width": (high - low) / n_open,
        "within 2": n_hidden / 2 <= model.n_hidden_ <= 2 * n_hidden,
        "within 2 if random": n_hidden / 2 <= by_random <= 2 * n_hidden,
        "biased": result.findings.has(BiasedLabelsWarning),
        "doubted": doubt is not None,
        "direction is right": float(doubt.direction == error) if doubt and is_named else np.nan,
    }


def recounts(model: PUSVC, y: Mask, weights: Any = 1.0) -> Outcome:
    """The error is that of all the hidden positives: those that were found, and the count left."""
    hidden = weights * (y & model.result_.sample.unknown)
    errors, holds = [], []
    for seed in range(N_AUDITS):
        checked = copy.copy(model)
        rows = checked.audit(N_CHECKS, random_state=seed)
        low, high = checked.recount(y[rows]).n_hidden_interval_
        n_left = hidden.sum() - hidden[rows].sum()
        errors.append(abs(checked.n_hidden_ - n_left) / hidden.sum())
        holds.append(low <= n_left <= high)
    return {"recount error": np.median(errors), "recount holds": np.mean(holds)}


def report(title: str, runs: list[Outcome], by: str) -> Iterator[Line]:
    table = pd.DataFrame(runs)
    medians = ("hidden", "guess", "low", "high", "if random", "width", "recount error")
    ways = {name: "median" if name in medians else "mean" for name in table if name != by}
    del ways["pile"]
    groups = pd.concat([table, table.assign(**{by: "all"})]).groupby(by, sort=False)
    summary = groups.agg(ways).assign(runs=groups.size())
    show(title, summary, digits=2)
    yield f"{title}: the range holds", table["holds"].mean()


def labeled_each_way(piles: Iterator[Pile], rng: np.random.Generator) -> Iterator[Outcome]:
    for pile in piles:
        for way in WAYS:
            s = label(way, pile.X, pile.y, pile.ease, rng)
            model = pile.fit(s)
            before = outcome(model, pile.y[~s].sum(), pile=pile.name, way=way)
            yield before | recounts(model, pile.y)


def counts_suite(args: Namespace) -> Iterator[Line]:
    rngs = map(np.random.default_rng, seeds(args, 2))
    runs = [run for rng in rngs for run in labeled_each_way(suite_piles(args.data, rng), rng)]
    yield from report("counts suite", runs, "way")


def unseen_tasks(args: Namespace) -> Iterator[Line]:
    rngs = map(np.random.default_rng, seeds(args, 2))
    runs = [run for rng in rngs for run in labeled_each_way(unseen_piles(args.data, rng), rng)]
    yield from report("unseen tasks", runs, "way")


def random_labels(args: Namespace) -> Iterator[Line]:
    """What allowing for easy labels costs where the labels are random."""
    runs = []
    for rng in map(np.random.default_rng, seeds(args, 1)):
        for pile in suite_piles(args.data, rng):
            for c in SHARES:
                s = label_some(pile.y, c, rng)
                runs.append(outcome(pile.fit(s), pile.y[~s].sum(), pile=pile.name, c=str(c)))
    yield from report("random labels", runs, "c")


def cut_off_labels(args: Namespace) -> Iterator[Line]:
    """Only the very easiest positives are labeled, and all of those."""
    runs = []
    for rng in map(np.random.default_rng, seeds(args, 1)):
        for pile in suite_piles(args.data, rng):
            for c in SHARES[:2]:
                s = pile.y & (pile.ease >= np.quantile(pile.ease[pile.y], 1 - c))
                runs.append(outcome(pile.fit(s), pile.y[~s].sum(), pile=pile.name, c=str(c)))
    yield from report("cut-off labels", runs, "c")


def real_splits(args: Namespace) -> Iterator[Line]:
    X, sets = load_swissprot(args.data)
    P, Q, N = (args.data / "swissprot" / name for name in "PQN")
    models = {
        "SwissProt, PUSVC": PUSVC().fit(X, sets == "P"),
        "SwissProt, discover": discover(positive=P, unlabeled=[Q, N], top=1).model.estimator,
    }
    runs = [outcome(m, (sets == "Q").sum(), pile="", split=name) for name, m in models.items()]
    for name in NATURAL:
        table, known, truth = load_natural(args.data, name)
        model = discover(positive=table[known], unlabeled=table[~known], top=1).model.estimator
        runs.append(outcome(model, np.nansum(truth[~known]), pile="", split=name))
    yield from report("real splits", runs, "split")


def other_designs(pile: Pile, s: Mask, rng: np.random.Generator) -> Iterator[Outcome]:
    """The same labels, given to the fit in the other ways that it takes."""
    X, y, n_rows = pile.X, pile.y, len(s)

    def run(design: str, model: PUSVC, y: Mask, weights: Any = 1.0) -> Outcome:
        n_hidden = (weights * (y & model.result_.sample.unknown)).sum()
        return outcome(model, n_hidden, pile=pile.name, design=design) | recounts(model, y, weights)

    def svm(**options: Any) -> PUSVC:
        return PUSVC(kernel=pile.kernel, **options)

    plain = svm().fit(X, s)
    yield run("plain", plain, y)
    weights = rng.lognormal(0, 1, n_rows)
    yield run("weights", svm().fit(X, s, weights), y, weights)
    twice = np.repeat(np.arange(n_rows), 2)
    yield run("groups of two copies", svm().fit(X[twice], s[twice], groups=twice), y[twice])
    yield run("a third of the pile", svm(max_unlabeled=n_rows // 3).fit(X, s), y)
    is_case = np.arange(n_rows) < n_rows // 2  # The second half is the sample of the population.
    rows = np.flatnonzero(s | ~is_case)
    model = svm(scenario="case_control", prior="max").fit(X[rows], is_case[rows])
    yield run("case-control", model, y[rows])
    reviewed, top = np.zeros(n_rows), plain.candidates(N_READ)
    reviewed[top] = np.where(y[top], 1, -1)
    yield run("verdicts", svm().fit(X, s, reviewed=reviewed), y)


def designs(args: Namespace) -> Iterator[Line]:
    runs: list[Outcome] = []
    for rng in map(np.random.default_rng, seeds(args, 1)):
        for name in ACCURACY_TASKS:
            pile = next(task_piles(load_task(name, args.data), rng, SMALL_ROWS))
            for way in WAYS:
                runs += other_designs(pile, label(way, pile.X, pile.y, pile.ease, rng), rng)
    yield from report("other designs", runs, "design")


if __name__ == "__main__":
    run_parts(
        __doc__,
        {
            "suite": counts_suite,
            "unseen": unseen_tasks,
            "real": real_splits,
            "random": random_labels,
            "cut-off": cut_off_labels,
            "designs": designs,
        },
    )
