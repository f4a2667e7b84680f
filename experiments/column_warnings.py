"""How often the checks of columns fire on clean public data, and how often they find a giveaway.

No model is fitted.
"""

import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier

from pu_svm import PUSVC
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.reading import read_dataset
from pu_svm._app.io.frames import rows_from_memory
from pu_svm._app.jobs.training import Prepared, prepare

from experiments.datasets import (
    CLASSIFIED,
    NATURAL,
    STRINGS,
    TABLES,
    Mask,
    label_some,
    load_classified,
    load_natural,
    load_searches,
    load_shape,
    load_sightings,
    load_vectors,
    load_whole_table,
)
from experiments.labeling import WAYS, label
from experiments.running import Line, run_parts, seeds, show

MOST_ROWS = 12_000
LABEL_FREQUENCIES = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
SHAPES = ("connect4", "nursery", "colon-genes", "prostate-genes", "hiv", "transporters")
SIGNS = ("no-data codes", "gives the labels away", "drift:")  # Each warning says one of these.


def with_truth(data: Path) -> Iterator[tuple[str, pd.DataFrame, Mask]]:
    for name in TABLES:
        yield name, *load_whole_table(data, name)
    for name in NATURAL:
        rows, _, later = load_natural(data, name)
        yield name, rows, later == 1
    for name in CLASSIFIED:
        rows, truth = load_classified(data, name)
        yield name, rows.add_prefix("column "), truth
    for name in SHAPES:
        yield name, *load_shape(data, name)
    vectors, truth = load_vectors(data)
    yield "banking", pd.DataFrame({"vector": [*vectors]}), truth
    for name in STRINGS:
        rows = pd.read_csv(data / "strings" / f"{name}.csv.gz").drop(columns="topic")
        yield name, rows, rows.pop("truth").to_numpy(bool)
    yield from load_searches(data)


def cut(rows: pd.DataFrame, marks: Mask, rng: np.random.Generator) -> tuple[pd.DataFrame, Mask]:
    order = rng.permutation(len(rows))[:MOST_ROWS]
    return rows.iloc[order].reset_index(drop=True), marks[order]


def prepared(
    rows: pd.DataFrame, known: Mask, scenario: str = "single"
) -> tuple[Prepared, list[str]]:
    """What a job makes of the rows before it fits, and its warnings."""
    positive, pile = (rows[side].reset_index(drop=True) for side in (known, ~known))
    inputs = Inputs.of("fit", PUSVC(scenario=scenario), positive=positive, unlabeled=pile)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return prepare(read_dataset(inputs)), [str(warning.message) for warning in caught]


def labelings(rows: pd.DataFrame, truth: Mask, rng: np.random.Generator) -> dict[str, Mask]:
    """Random shares of the positives, and the biased labels of the audit suite."""
    found = {f"c = {c}": label_some(truth, c, rng) for c in LABEL_FREQUENCIES}
    X = prepared(rows, truth)[0].preparation.transform(rows_from_memory(rows, as_matrix=False))[0]
    ease = RidgeClassifier().fit(X, truth).decision_function(X)
    return found | {way: label(way, X, truth, ease, rng) for way in WAYS[1:]}


def clean_runs(args: Namespace) -> Iterator[tuple[str, str, pd.DataFrame, Mask, str]]:
    for seed in seeds(args, 1):
        rng = np.random.default_rng(seed)
        for name in NATURAL:
            yield name, "real", *cut(*load_natural(args.data, name)[:2], rng), "single"
        yield "bradypus", "real", *load_sightings(args.data), "case_control"
        for name, whole, whole_truth in with_truth(args.data):
            rows, truth = cut(whole, whole_truth, rng)
            for way, known in labelings(rows, truth, rng).items():
                yield name, way, rows, known, "single"
            cases = label_some(truth, 0.3, rng)
            both = pd.concat([rows[cases], rows], ignore_index=True)
            yield name, "case-control", both, np.arange(len(both)) < cases.sum(), "case_control"


def drift(rows: pd.DataFrame, known: Mask) -> str:
    """The warning, if any, for every fifth row against the rest."""
    is_new = np.arange(len(rows)) % 5 == 0
    preparation = prepared(rows[~is_new], known[~is_new])[0].preparation
    tally = preparation.transform(rows_from_memory(rows[is_new], as_matrix=False))[1].drift
    return (tally.message(n_positive=0) or "") if tally else ""


def false_alarms(args: Namespace) -> Iterator[Line]:
    runs: Counter[str] = Counter()
    raised: dict[str, Counter[str]] = {kind: Counter() for kind in SIGNS}
    for name, way, rows, known, scenario in clean_runs(args):
        runs[name] += 1
        messages = prepared(rows, known, scenario)[1]
        if way in ("real", "c = 0.3"):
            messages.append(drift(rows, known))
        for sign in SIGNS:
            for message in [message for message in messages if sign in message]:
                print(f"{name}, {way}: {message}", flush=True)
                raised[sign][name] += 1
    yield "data sets", len(runs)
    yield "runs", runs.total()
    for kind, names in raised.items():
        yield f"warnings that say {kind!r}", names.total()


def flaws(known: Mask, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Columns that say nothing but which side a row is on."""
    n = len(known)
    states, some = rng.integers(40, size=n).astype(str), rng.random(n) < 0.3
    return {
        "source": np.where(known, "crm", "web"),
        "spellings": np.char.add(np.where(known, "S", "State "), states),
        "one spelling": np.where(some, np.where(known, "CA", "California"), "Ohio"),
        "unit": rng.normal(1.7, 0.1, n) * np.where(known, 100, 1),
        "gaps": np.where(known | some, rng.normal(size=n), np.nan),
        "source of a part of the pile": np.where(known | some, "crm", "web"),
        "day added": rng.uniform(0, np.where(known, 300, 1000)),
    }


def planted(args: Namespace) -> Iterator[Line]:
    """One giveaway at a time is added to each table."""
    runs = []
    for seed in seeds(args, 1):
        rng = np.random.default_rng(seed)
        for name in TABLES:
            rows, truth = cut(*load_whole_table(args.data, name), rng)
            for c in (0.1, 0.3):
                known = label_some(truth, c, rng)
                for flaw, values in flaws(known, rng).items():
                    columns = prepared(rows.assign(added=values), known)[0].rows.columns
                    roles = {column.name: column.role for column in columns}
                    is_left_out = roles["added"] == "ignored"
                    runs.append({"flaw": flaw, "c": c, "data": name, "left out": is_left_out})
    table = pd.DataFrame(runs)
    show("share left out", table.pivot_table("left out", "flaw", "data", sort=False))
    yield "planted giveaways that were left out", table["left out"].mean()


if __name__ == "__main__":
    run_parts(__doc__, {"clean": false_alarms, "planted": planted})
