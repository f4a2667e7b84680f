"""How often clean public data raises each warning about columns. No model is fitted."""

import argparse
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from pu_svm._app.dataset.roles import assign_roles
from pu_svm._app.features.checks.giveaways import find_giveaways
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.frames import rows_from_memory

from experiments.datasets import (
    CLASSIFIED,
    NATURAL,
    TABLES,
    Mask,
    load_classified,
    load_natural,
    load_searches,
    load_sightings,
    load_whole_table,
)
from experiments.running import add_data_option

MOST_ROWS = 12_000
LABEL_FREQUENCIES = (0.1, 0.3, 0.7)


def data_sets(data: Path) -> Iterator[tuple[str, pd.DataFrame, Mask, bool]]:
    """The name, the rows, which are positive, and whether those are the real labels."""
    for name, papers, truth in load_searches(data):
        yield name, papers, truth, False
    for name in TABLES:
        yield name, *load_whole_table(data, name), False
    for name in sorted(NATURAL):
        yield name, *load_natural(data, name)[:2], True
    yield "bradypus", *load_sightings(data), True
    for name in CLASSIFIED:
        yield name, *load_classified(data, name), False


def raised(rows: pd.DataFrame, labeled: np.ndarray) -> dict[str, list[str]]:
    """The messages of each kind. Drift is of a random fifth of the rows from the rest."""
    batch = rows_from_memory(rows, as_matrix=False)
    cut = len(rows) // 5
    new = batch.take(slice(cut))
    known = [batch.take(slice(cut, None))]
    labeled = labeled[cut:]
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
        "giveaway": find_giveaways(preparation, known, X, labeled),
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
            labeled = positive[order] & (rng.random(len(order)) < c)
            runs[name] += 1
            for kind, messages in raised(rows.iloc[order], labeled).items():
                by_kind[kind].update([name] if messages else [])  # Kinds with none are listed too.
                for message in messages:
                    print(f"{name}, c = {c}: {message}")
    print(f"\nOf {len(runs)} data sets and {runs.total()} runs:")
    for kind, names in by_kind.items():
        print(f"{kind}: {len(names)} data sets, {names.total()} runs")


if __name__ == "__main__":
    main()
