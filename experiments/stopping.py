"""The stopping suite: what the test and the forecast read, and how often they are too early."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import cycle, islice, product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from pu_svm._app.review.counting import counts, stopping
from pu_svm._app.review.counting.reading import Reading, reading_of
from pu_svm._app.review.ranker import Ranking
from pu_svm._app.review.simulation import Simulation, replay
from pu_svm._base.types import Floats, Integers

from experiments.datasets import TABLES, Mask, load_searches, load_table
from experiments.early_stops import MadeUpReview, Pile
from experiments.reviewer import start
from experiments.reviews import most_typical
from experiments.rivals import BATCH, rival_features
from experiments.running import Line, cached, run_parts, seeds, show

N_KNOWN, RECALL, CONFIDENCE = 10, 0.95, 0.95
TABLE_BATCH, LARGE_SEARCH, N_MADE_UP = 200, 5000, 100
N_CHECKS = 200
AUDIT_PLANS = ("none", "one at the start", "one when probably done", "only audits from then on")
Stop = tuple[float, float]  # the share of the pile that was read, and the recall


@dataclass(frozen=True)
class Order:
    """A whole pile in the order in which it was read."""

    source: str
    finds: Mask
    n_known: int

    def stop(
        self, recall: float = RECALL, confidence: float = CONFIDENCE, test: bool = False
    ) -> Stop:
        """The share read when `probably_done` or `can_stop` is first true, and the recall then."""
        asked = [stopping.TESTS] if test else [stopping.FORECASTS, stopping.TESTS]
        size = len(self.finds)
        for n_read in [*range(BATCH, size, max(BATCH, size // 200)), size]:
            reading = Reading.in_order(self.finds[:n_read], size, self.n_known)
            if any(stopping.first_to_pass(some, reading, recall, confidence) for some in asked):
                break
        return n_read / size, reading.n_found / (self.n_known + self.finds.sum())


def simulate(
    table: pd.DataFrame, truth: Mask, known: np.ndarray, seed: int, batch: int
) -> Simulation:
    review = start(table, np.isin(np.arange(len(truth)), known), seed)
    return replay(review, truth, batch, RECALL, CONFIDENCE)


def simulations(args: Namespace) -> Iterator[tuple[str, str, Simulation]]:
    """Whole reviews, each with its group and the name of its data."""

    def run(
        group: str, name: str, table: pd.DataFrame, truth: Mask, known: np.ndarray, seed: int
    ) -> tuple[str, str, Simulation]:
        batch = TABLE_BATCH if name in TABLES else BATCH
        job = partial(simulate, table, truth, known, seed, batch)
        return group, name, cached(args.cache, f"stopping-{group}-{name}-{seed}", job)

    def draw(truth: Mask, n: int, seed: int) -> np.ndarray:
        return np.random.default_rng(seed).choice(np.flatnonzero(truth), n, replace=False)

    first = args.first_seed
    for name, papers, truth in load_searches(args.data):
        for seed in seeds(args, 5):
            yield run("searches", name, papers, truth, draw(truth, N_KNOWN, seed), seed)
        typical = most_typical(rival_features(papers["title"] + " " + papers["abstract"]), truth)
        yield run("searches, typical known", name, papers, truth, typical, first)
        yield run("searches, one known", name, papers, truth, draw(truth, 1, first), first)
    for name in TABLES:
        table, truth = load_table(args.data, name, np.random.default_rng(first))
        for group, n in (("tables, a tenth known", truth.sum() // 10), ("tables, five known", 5)):
            yield run(group, name, table, truth, draw(truth, n, first), first)


@cache
def clef_orders(data: Path) -> list[Order]:
    topics = pd.read_csv(data / "stopping" / "clef-orders.csv").itertuples(index=False)
    return [
        Order(topic, np.isin(np.arange(1, size + 1), np.array(places.split(), int)), 0)
        for topic, size, places in topics
    ]


def orders_of(args: Namespace, wanted: str = "searches") -> list[Order]:
    return [
        Order(name, np.pad(run.finds, (0, run.n_pile - len(run.finds))), run.n_known)
        for group, name, run in simulations(args)
        if group == wanted
    ]


def outcome(stops: list[Stop], recall: float = RECALL) -> dict[str, float]:
    read, reached = np.array(stops).T
    return {"read": read.mean(), "reached": np.mean(reached >= recall), "worst": reached.min()}


def both_rules(orders: list[Order]) -> dict[str, float]:
    return {"runs": len(orders)} | {
        f"{rule}: {measure}": value
        for rule in ("forecast", "test")
        for measure, value in outcome([order.stop(test=rule == "test") for order in orders]).items()
    }


def reviews(args: Namespace) -> Iterator[Line]:
    """Through `Review`, which is asked for its status after every batch."""
    runs = []
    for group, name, run in simulations(args):
        rounds = pd.DataFrame(run.rounds)
        low, high = np.array(rounds["n_left_interval"].tolist()).T
        facts = {"group": group, "data": name, "hindsight": run.reads_to(RECALL) / run.n_pile}
        for rule, n_read in (("forecast", run.probably_done_at), ("test", run.stopped_at)):
            stop = outcome([(n_read / run.n_pile, run.recall[n_read])])
            facts |= {f"{rule}: {measure}": value for measure, value in stop.items()}
        runs.append(facts | {"range holds": rounds["n_truly_left"].between(low, high).mean()})
    table = pd.DataFrame(runs).set_index(["group", "data"])
    how = {name: "min" if name.endswith("worst") else "mean" for name in table}
    show("By data set", table.groupby(["group", "data"]).agg(how), 2)
    groups = table.groupby("group").agg(how)
    show("By group", groups)
    for measure, value in groups.loc["searches"].items():
        yield f"stopping suite, {measure}", value


def clef(args: Namespace) -> Iterator[Line]:
    orders = clef_orders(args.data)
    large = [order for order in orders if len(order.finds) >= LARGE_SEARCH]
    table = pd.DataFrame({"all": both_rules(orders), "large": both_rules(large)}).T
    show("CLEF orders", table)
    for measure in ("forecast: read", "forecast: reached"):
        yield f"CLEF orders of {LARGE_SEARCH:,} or more, {measure}", table.loc["large", measure]


def left_out(args: Namespace) -> Iterator[Line]:
    """Each search is judged with the boldest constant that meets the confidence on the others."""
    orders = orders_of(args) + clef_orders(args.data)
    runs = []
    for fall in (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4):
        with patch.object(stopping, "STEEPEST_FALL", fall):
            runs += [{"fall": fall, "search": o.source} | outcome([o.stop()]) for o in orders]
    table = pd.DataFrame(runs).groupby(["fall", "search"])[["read", "reached"]].mean()
    show("By the steepest fall", table.groupby("fall").mean())
    held_out = []
    for search in table.index.levels[1]:
        reached = table.drop(search, level="search").groupby("fall")["reached"].mean()
        held_out.append(table.loc[reached.ge(CONFIDENCE).idxmax(), search])
    for measure, value in pd.DataFrame(held_out).mean().items():
        yield f"forecast, with each search left out: {measure}", value


def goals(args: Namespace) -> Iterator[Line]:
    """Other recalls and confidences, on the first run of each search and on the CLEF orders."""
    first_runs: dict[str, Order] = {}
    for order in orders_of(args):
        first_runs.setdefault(order.source, order)
    orders = list(first_runs.values()) + clef_orders(args.data)
    for recall, confidence in ((0.8, 0.95), (0.9, 0.95), (0.99, 0.95), (0.95, 0.8), (0.95, 0.99)):
        result = outcome([order.stop(recall, confidence) for order in orders], recall)
        for measure in ("read", "reached"):
            yield f"forecast of {recall:.0%} at {confidence:.0%}: {measure}", result[measure]


def hard_cases(args: Namespace) -> Iterator[Line]:
    """The searches' orders, with some of the positives moved to random places."""
    rng = np.random.default_rng(args.first_seed)
    orders = orders_of(args)
    results = {}
    for share in (0.05, 0.1, 0.2, 1.0):
        moved = []
        for order in islice(cycle(orders), N_MADE_UP):
            size = len(order.finds)
            is_moved = order.finds & (rng.random(size) < share)
            places = np.where(is_moved, rng.uniform(0, size, size), np.arange(size))
            moved.append(Order(order.source, order.finds[places.argsort()], order.n_known))
        results[f"{share:.0%} like any other row"] = both_rules(moved)
    table = pd.DataFrame(results).T
    show("Positives that the ranking cannot tell", table)
    gained = table["test: read"].iloc[-1] - table["forecast: read"].iloc[-1]
    yield "in random order, the share of the pile by which the forecast precedes the test", gained


class Replayed(MadeUpReview):
    """A review whose ranking stays in the order of an earlier one."""

    def __init__(self, order: Order, seed: int) -> None:
        size = len(order.finds)
        super().__init__(seed, Pile(0, 0, size, TABLE_BATCH if order.source in TABLES else BATCH))
        self.truth, self.n_known = order.finds, order.n_known

    def ranking(self) -> Ranking:
        return Ranking(-np.arange(float(len(self.truth))))

    def chances(self, ranked: Integers) -> Floats:
        return counts.probabilities(self)[ranked]

    def stop(self, plan: str, recall: float) -> Stop:
        while True:
            reading = reading_of(self, self.n_known)
            if stopping.basis_to_stop(reading, recall, CONFIDENCE):
                reached = reading.n_found / (self.n_known + self.truth.sum())
                return len(self.ledger.entries) / len(self.truth), reached
            is_done = stopping.first_to_pass(stopping.FORECASTS, reading, recall, CONFIDENCE)
            is_due = {
                "one at the start": not self.audits,
                "one when probably done": is_done and not self.audits,
                "only audits from then on": is_done or self.audits,
            }
            self.record(self.audit(N_CHECKS) if is_due.get(plan) else self.next())


def with_audits(args: Namespace) -> Iterator[Line]:
    """The share read until `can_stop`, the rows of guided audits included."""
    for group in ("searches", "tables, a tenth known"):
        orders = orders_of(args, group)
        for recall, plan in product((RECALL, 0.8), AUDIT_PLANS):
            stops = [Replayed(order, seed).stop(plan, recall) for seed, order in enumerate(orders)]
            result = outcome(stops, recall)
            for measure in ("read", "reached"):
                yield f"{group}, recall {recall:.0%}, audits: {plan}: {measure}", result[measure]


if __name__ == "__main__":
    parts = (reviews, clef, left_out, goals, hard_cases, with_audits)
    run_parts(__doc__, {part.__name__: part for part in parts})
