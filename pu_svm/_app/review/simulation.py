"""Replaying a review on a table whose answers are known."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset import labels
from pu_svm._app.dataset.inputs import Roles
from pu_svm._app.io.data_file import open_files
from pu_svm._app.io.frames import Frame
from pu_svm._app.io.names import resolve_all
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.review.file.records import PLACEHOLDER, own_columns, stack_tables
from pu_svm._app.review.review import Review
from pu_svm._base.atomic import StrPath
from pu_svm._base.checks import check_number
from pu_svm._base.messages import count_of, quote
from pu_svm._base.progress import task
from pu_svm.exceptions import InputError


class Round(TypedDict):
    """The status before a batch, beside the truth."""

    n_read: int
    n_truly_left: int
    n_left: float
    n_left_interval: tuple[int, int]
    can_stop: bool
    probably_done: bool


@dataclass(frozen=True)
class Simulation:
    n_known: int
    n_pile: int
    n_hidden: int
    finds: np.ndarray  # It is true for each row read that was positive.
    rounds: list[Round]  # The last is the one that said to stop.

    @property
    def recall(self) -> np.ndarray:
        """After 0, 1, 2 ... reads. The known positives count as found."""
        found = self.n_known + np.append(0, self.finds.cumsum())
        return found / (self.n_known + self.n_hidden)

    def reads_to(self, recall: float) -> int:
        return int(self.recall.searchsorted(recall - 1e-12))

    @property
    def stopped_at(self) -> int:
        return self.rounds[-1]["n_read"]

    @property
    def probably_done_at(self) -> int:
        return next(facts["n_read"] for facts in self.rounds if facts["probably_done"])


def replay(
    review: Review, truth: np.ndarray, batch: int, recall: float, confidence: float
) -> Simulation:
    """Read until the review says to stop and every positive is found.

    `review` is of one Arrow table, and `truth` has the answer for each of that table's rows.
    """
    check_number("batch", batch, at_least=1, integer=True)

    def answers(rows: pa.Table) -> list[bool]:
        return truth[rows["row"].to_numpy() - 1].tolist()

    status = review.status(recall, confidence)
    n_known, n_pile = status.n_known, status.n_unreviewed
    n_hidden = sum(answers(review.next(n_pile)))  # The review never sees this.
    finds: list[bool] = []
    rounds: list[Round] = []
    with task("reviewing", n_pile, "rows") as advance:
        while True:
            if not (rounds and rounds[-1]["can_stop"]):
                status = review.status(recall, confidence)
                rounds.append(
                    Round(
                        n_read=len(finds),
                        n_truly_left=n_hidden - sum(finds),
                        n_left=status.n_left,
                        n_left_interval=status.n_left_interval,
                        can_stop=status.can_stop,
                        probably_done=status.probably_done,
                    )
                )
            if rounds[-1]["can_stop"] and sum(finds) == n_hidden:
                break
            rows = review.next(batch)
            verdicts = answers(rows)
            finds += verdicts
            review.record({"file": rows["file"], "row": rows["row"], "verdict": verdicts})
            advance(len(rows))
    return Simulation(n_known, n_pile, n_hidden, np.array(finds, bool), rounds)


def simulate(
    sources: Sequence[StrPath],
    read: ReadOptions,
    truth_column: str,
    n_known: int,
    *,
    batch: int,
    recall: float,
    confidence: float,
    roles: Roles,
    positive_label: Sequence[str],
    seed: int,
    **options: Any,
) -> Simulation:
    """Replay tables from `n_known` random positives, or from those of a column of labels.

    `positive_label` is of the truth's column, and the `options` go to `Review.create`.
    """
    chunks = [rows for file in open_files(sources, read) for rows in file.chunks()]
    if not chunks or any(rows.matrix is not None for rows in chunks):
        raise InputError("a simulation needs a table with rows, and a column of answers")
    name = resolve_all([truth_column], list(chunks[0].columns))[0]
    counts = Counter(key for rows in chunks for key in rows.keys(name))
    values = labels.positive_values(name, counts, positive_label)
    truth = np.concatenate([labels.has_value(rows, name, values) for rows in chunks])
    # The answers are taken out of the table, so nothing can learn from them.
    table = stack_tables([own_columns(rows, [name]) for rows in chunks]).drop_columns(PLACEHOLDER)
    if not roles.get("label"):
        if n_known >= truth.sum():
            raise InputError(
                f"{quote(name)} marks {count_of(truth.sum(), 'positive')}, so {n_known:,} known"
                " ones leave none to find; set --known lower"
            )
        known = np.random.default_rng(seed).choice(np.flatnonzero(truth), n_known, replace=False)
        table = table.append_column(name, pa.array(np.isin(np.arange(len(truth)), known)))
        roles = {**roles, "label": [name]}
    frame = Frame(table, chunks[0].file)
    options.update(decimal=chunks[0].decimal, missing=read.missing, date_order=read.date_order)
    with Review.create(
        None, [frame], scenario="single", roles=roles, seed=seed, **options
    ) as review:
        return replay(review, truth, batch, recall, confidence)
