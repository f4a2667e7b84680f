"""The positives left in each segment of a review, such as a region, a year or a source."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.names import resolve
from pu_svm._app.dataset.verdicts import is_decided
from pu_svm._app.io.output_names import output_names
from pu_svm._app.review.counting.audit import check_confidence
from pu_svm._app.review.counting.counts import count_left
from pu_svm._app.review.file.state import State
from pu_svm._base.messages import quote, warn
from pu_svm.exceptions import InputError

MOST_SEGMENTS = 100
_COUNTS = ("n_left", "low", "high")


def _values(state: State, column: str) -> tuple[str, pa.Array]:
    """The column's name in the result, and each row's value."""
    records = state.contents.records
    name = resolve(str(column), list(dict.fromkeys([*records.names, "file"])))
    if name not in records.names:
        return name, records.origins.named(records.origins.leads)["file"]
    values = records.table[name].combine_chunks()
    if pa.types.is_nested(values.type):
        raise InputError(f"{quote(name)} has several values in a row, so it cannot make segments")
    return output_names([name], _COUNTS)[name], values


def count_by(state: State, column: str, confidence: float) -> pa.Table:
    """A line for each value of `column` in the pile, in order: the value, n_left, low and high."""
    check_confidence(confidence)
    name, values = _values(state, column)
    in_pile = np.any(list(state.piles()), axis=0)
    segments = values.filter(pa.array(in_pile)).unique().sort()
    if len(segments) > MOST_SEGMENTS:
        raise InputError(
            f"{quote(name)} has {len(segments):,} different values, and a count can be split into"
            f" at most {MOST_SEGMENTS} segments; use a column that groups the rows more coarsely"
        )
    segment_of = pc.index_in(values, segments).fill_null(-1).to_numpy()
    is_open = in_pile & ~is_decided(state.ledger.codes)

    whole, basis = count_left(state)
    if basis != "audit" and is_open.any():
        warn(
            "no audit backs these counts: they rest on a model, which can miss the positives of a"
            " segment that the ranking does not know. Draw an audit for ranges that hold"
        )
    masks = (segment_of == number for number in range(len(segments)))
    sized = [(count_left(state, mask)[0], int((is_open & mask).sum())) for mask in masks]
    n_left, low, high = np.reshape([c.summarize(confidence, n) for c, n in sized], (-1, 3)).T
    # No segment is given a count below zero, so their sum can differ from the status's count.
    if n_left.sum():
        n_left = (n_left * max(whole.estimate, 0) / n_left.sum()).clip(low, high)
    counts = n_left, low.astype(np.int64), high.astype(np.int64)
    return pa.table({name: segments} | dict(zip(_COUNTS, counts, strict=True)))
