"""Time `discover_each` beside a loop of `discover`, and a network's growth to a million links.

The script fails if a target is missed. The results are in docs/performance.md.
"""

import argparse
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pu_svm import discover, discover_each

from benchmarks.measuring import Cost, median_times, run_command, within
from experiments.datasets import read_table
from experiments.running import add_data_option

MOST_SHARE_OF_A_LOOP = 0.8
N_PRODUCTS = 5000
N_LINKS = (100_000, 1_000_000)
LINKS_PER_NODE, N_COMMUNITIES, SHARE_WITHIN = 5, 50, 0.8
MOST_SECONDS, MOST_MEGABYTES = 60, 2000


def beside_a_loop(name: str, known: pd.DataFrame, by: str, **pile: Any) -> bool:
    def loop() -> None:
        for _, own in known.groupby(by):
            discover(positive=own.drop(columns=by), **pile)

    at_once, in_turn = median_times(lambda: discover_each(positive=known, by=by, **pile), loop)
    print(f"{name}, {known[by].nunique()} classes: {at_once:.1f} s; a loop {in_turn:.1f} s")
    return within("share of the loop's time", at_once / in_turn, MOST_SHARE_OF_A_LOOP)


def many_classes(data: Path) -> list[bool]:
    products = read_table(data, "strings/products")[:N_PRODUCTS].drop(columns="truth")
    known = products.groupby("topic").sample(frac=0.1, random_state=0)
    pile = products.drop(index=known.index, columns="topic")
    members = read_table(data, "networks/proteins-members").groupby("gene_set")
    links = read_table(data, "networks/proteins-links")
    return [
        beside_a_loop("products", known, "topic", unlabeled=pile),
        beside_a_loop("genes", members.sample(frac=0.3, random_state=0), "gene_set", links=links),
    ]


def on_network(n_links: int, folder: Path) -> Cost:
    """The cost of the command, with a fifth of one of the communities known."""
    rng, n_nodes = np.random.default_rng(0), n_links // LINKS_PER_NODE
    size = n_nodes // N_COMMUNITIES
    sources = rng.integers(n_nodes, size=n_links)
    near = sources - sources % size + rng.integers(size, size=n_links)
    targets = np.where(
        rng.random(n_links) < SHARE_WITHIN, near, rng.integers(n_nodes, size=n_links)
    )
    known, links = folder / "known.txt", folder / "links.csv"
    names = "n" + pd.DataFrame({"source": sources, "target": targets}).astype(str)
    names.to_csv(links, index=False)
    known.write_text("".join(f"n{node}\n" for node in range(0, size, 5)))
    cost = run_command("discover", "--positive", known, "--links", links, "-o", folder / "out.csv")
    print(f"{n_links:,} links: {cost}")
    return cost


def network_growth() -> list[bool]:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (on_network(n, Path(folder)) for n in N_LINKS)
    return [
        within("growth in time", large.seconds / small.seconds, N_LINKS[1] / N_LINKS[0]),
        within("seconds", large.seconds, MOST_SECONDS),
        within("megabytes", large.megabytes, MOST_MEGABYTES),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    data = parser.parse_args().data
    warnings.simplefilter("ignore", UserWarning)
    sys.exit(0 if all(network_growth() + many_classes(data)) else 1)


if __name__ == "__main__":
    main()
