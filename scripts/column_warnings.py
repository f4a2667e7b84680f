"""How often clean public data raises each warning about columns. No model is fitted.

python scripts/column_warnings.py --data DIR
"""

import argparse
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pu_svm._dataset.roles import assign_roles
from pu_svm._features.checks.giveaways import find_giveaways
from pu_svm._features.preparation import Preparation
from pu_svm._io.arrays import rows_from_memory

from tasks import add_data_option

MOST_ROWS = 12_000
LABEL_FREQUENCIES = (0.1, 0.3, 0.7)
# The file, how it is read, the column of its classes, and the positive ones.
OTHERS: list[tuple[str, dict[str, Any], int, list[Any]]] = [
    ("spambase.csv", {}, -1, [1]),
    ("magic04.csv", {"header": None}, -1, ["h"]),
    ("letter.csv", {}, 0, list("ABCDEFGHIJKLM")),
    ("pendigits-train.csv", {}, -1, [0, 2, 4, 6, 8]),
    ("usps-train.csv.gz", {"header": None}, 0, [0, 1, 2, 3, 4]),
    ("sms-spam.tsv", {"header": None, "sep": "\t", "quoting": 3}, 0, ["spam"]),
    ("r8-train.tsv", {"header": None, "sep": "\t", "quoting": 3}, 0, ["acq"]),
]


def data_sets(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series, bool]]:
    """The name, the rows, which are positive, and whether those are the real labels."""
    for path in sorted([*folder.glob("tables/*"), *folder.glob("reviews/*")]):
        rows = pd.read_csv(path)
        yield path.name, rows, rows.pop("truth") == 1, False
    for path in sorted(folder.glob("natural/*")):
        rows = pd.read_csv(path).drop(columns="truth")
        yield path.name, rows, rows.pop("labeled") == 1, True
    rows = pd.read_csv(folder / "bradypus.csv.gz")
    yield "bradypus", rows, rows.pop(rows.columns[0]) == 1, True
    for name, reading, column, positive in OTHERS:
        rows = pd.read_csv(folder / name, **reading)
        yield name, rows, rows.pop(rows.columns[column]).isin(positive), False


def raised(rows: pd.DataFrame, labeled: np.ndarray) -> dict[str, list[str]]:
    """The messages of each kind. Drift is of a random fifth of the rows from the rest."""
    batch = rows_from_memory(rows, as_matrix=False)
    cut = len(rows) // 5
    new, known, labeled = batch.take(slice(cut)), [batch.take(slice(cut, None))], labeled[cut:]
    with warnings.catch_warnings(record=True) as of_roles:
        warnings.simplefilter("always")
        columns = assign_roles(known, list(batch.columns), {}, labeled)
    with warnings.catch_warnings(record=True) as of_junk:
        warnings.simplefilter("always")
        preparation, X = Preparation.learn_transform(known, columns, True, True, labeled=labeled)
    tally = preparation.transform(new)[1].drift
    drift = None if tally is None else tally.message(n_positive=0)
    return {
        "leftover labels": [str(warning.message) for warning in of_roles],
        "junk": [str(warning.message) for warning in of_junk],
        "giveaway": [found.message for found in find_giveaways(preparation, known, X, labeled)],
        "drift": [drift] if drift else [],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    rng = np.random.default_rng(0)
    runs: Counter[str] = Counter()
    by_kind: dict[str, Counter[str]] = defaultdict(Counter)
    for name, rows, positive, is_real in data_sets(parser.parse_args().data):
        for c in [1] if is_real else LABEL_FREQUENCIES:
            order = rng.permutation(len(rows))[:MOST_ROWS]
            labeled = positive.to_numpy()[order] & (rng.random(len(order)) < c)
            runs[name] += 1
            for kind, messages in raised(rows.iloc[order], labeled).items():
                by_kind[kind].update([name] if messages else [])
                for message in messages:
                    print(f"{name}, c = {c}: {message}")
    print(f"\nOf {len(runs)} data sets and {runs.total()} runs:")
    for kind, names in by_kind.items():
        print(f"{kind}: {len(names)} data sets, {names.total()} runs")


if __name__ == "__main__":
    main()
