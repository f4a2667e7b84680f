"""What libSVM's svm-scale does: it maps each feature linearly to a range, and keeps the ranges.

A range file has the line "x", a line with the two limits, and a line for each feature that varies,
with its index, its least value and its greatest. If labels are scaled, three lines come before
those: "y", the labels' limits, and their least and greatest values.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from pu_svm._base.atomic import write_text
from pu_svm._base.messages import count_of, quote, quote_some, warn
from pu_svm._base.source import Line, Source
from pu_svm._base.types import Floats
from pu_svm._svm.libsvm_text import MAX_FEATURE_INDEX, LibsvmRows, parse_rows
from pu_svm.exceptions import InputError

Pair = tuple[float, float]  # The lower number comes first.


def _scale(values: Floats, least: Floats | float, greatest: Floats | float, limits: Pair) -> Floats:
    lower, upper = limits
    with np.errstate(all="ignore"):
        scaled = lower + (upper - lower) * (values - least) / (greatest - least)
    if (~np.isfinite(scaled) & ~np.isnan(values)).any():
        raise InputError("the values are too large to be scaled")
    return np.where(values == greatest, upper, scaled)


def _entries(indices: list[int], values: Floats) -> list[str]:
    """A zero is left out."""
    pairs = zip(indices, values.tolist(), strict=True)
    return [f"{index}:{value:g} " if value else "" for index, value in pairs]


def _numbers(source: Source, line: Line, n_indices: int = 0) -> list[float]:
    """One line of a range file."""
    number, text = line
    try:
        *index, least, greatest = map(float, text.split())
    except ValueError:
        index, least, greatest = [], math.nan, math.nan
    fits = all(0 <= one <= MAX_FEATURE_INDEX and one.is_integer() for one in index)
    if len(index) != n_indices or not fits or not -math.inf < least <= greatest < math.inf:
        wanted = "an index and two numbers" if n_indices else "two numbers"
        raise source.error(f"expected {wanted} in rising order, not {quote(text.strip())}", number)
    return [*index, least, greatest]


@dataclass(frozen=True)
class Scaling:
    limits: Pair
    ranges: dict[int, Pair]  # Each feature that varies has its least and its greatest value.
    label_limits: Pair | None
    label_range: Pair

    @classmethod
    def learn(cls, source: Source, limits: Pair, label_limits: Pair | None) -> Self:
        """The ranges of a data file. A feature that a row leaves out is 0 there."""
        indices = np.empty(0, np.int32)
        least = greatest = labels = np.empty(0)
        counts: np.ndarray = np.empty(0)
        n_rows = 0
        for rows in parse_rows(source, source.blocks()):
            values = rows.matrix.data
            indices, places = np.unique(
                np.append(indices, rows.matrix.indices), return_inverse=True
            )
            order = places.argsort()
            starts = places[order].searchsorted(np.arange(len(indices)))
            least = np.minimum.reduceat(np.append(least, values)[order], starts)
            greatest = np.maximum.reduceat(np.append(greatest, values)[order], starts)
            counts = np.bincount(places, np.append(counts, np.ones(len(values))))
            labels = np.append(labels, rows.labels)
            labels = np.array([np.fmin.reduce(labels), np.fmax.reduce(labels)])
            n_rows += len(rows.labels)
        if not n_rows:
            raise source.no_rows()
        least = np.where(counts < n_rows, least.clip(max=0), least)
        greatest = np.where(counts < n_rows, greatest.clip(min=0), greatest)
        found = zip(indices.tolist(), least.tolist(), greatest.tolist(), strict=True)
        ranges = {index: (low, high) for index, low, high in found if low < high}
        return cls(limits, ranges, label_limits, (labels[0], labels[1]))

    def restored(self, file: Source) -> "Scaling":
        """The scaling of a range file. If it does not scale labels, this one's choice stays."""
        lines = [line for line in file.lines() if line[1].strip()]
        label_limits, label_range = self.label_limits, self.label_range
        if len(lines) > 2 and lines[0][1].strip() == "y":
            lower, upper, least, greatest = _numbers(file, lines[1]) + _numbers(file, lines[2])
            label_limits, label_range = (lower, upper), (least, greatest)
            del lines[:3]
        if len(lines) < 2 or lines[0][1].strip() != "x":
            raise file.error("this is no range file, as it lacks the line x and its limits")
        lower, upper = _numbers(file, lines[1])
        found = sorted(_numbers(file, line, n_indices=1) for line in lines[2:])
        ranges = {int(index): (low, high) for index, low, high in found if low < high}
        unseen = sorted(self.ranges.keys() - ranges.keys())
        if unseen:
            warn(
                f"{file.name}: has no range for {count_of(len(unseen), 'feature')}, which became 0:"
                f" {quote_some(unseen)}"
            )
        return Scaling((lower, upper), ranges, label_limits, label_range)

    def save(self, path: str) -> None:
        def line(*numbers: float) -> str:
            return " ".join(f"{number:.17g}" for number in numbers) + "\n"

        with write_text(path) as stream:
            if self.label_limits:
                stream.write(f"y\n{line(*self.label_limits)}{line(*self.label_range)}")
            stream.write(f"x\n{line(*self.limits)}")
            stream.writelines(line(index, *extremes) for index, extremes in self.ranges.items())

    def _label_texts(self, rows: LibsvmRows) -> list[str]:
        """What stands before each row's features."""
        labels = rows.labels
        least, greatest = self.label_range
        if self.label_limits and least < greatest:
            labels = _scale(labels, least, greatest, self.label_limits)
        elif self.label_limits:
            labels = np.where(np.isnan(labels), labels, self.label_limits[0])
        texts = ["? " if math.isnan(label) else f"{label:.17g} " for label in labels.tolist()]
        queries = rows.query_ids.tolist()
        return [f"{t}qid:{qid} " if qid >= 0 else t for t, qid in zip(texts, queries, strict=True)]

    def scaled_lines(self, source: Source) -> Iterator[str]:
        indices = np.fromiter(self.ranges, np.int32)
        least, greatest = np.reshape(list(self.ranges.values()), (-1, 2)).T
        zeros = _entries(
            indices.tolist(), _scale(np.zeros(len(least)), least, greatest, self.limits)
        )
        # A row that leaves out one of these features gains an entry for it.
        gains = {index: text for index, text in zip(self.ranges, zeros, strict=True) if text}
        n_before = n_after = 0
        for rows in parse_rows(source, source.blocks()):
            matrix = rows.matrix
            varies = np.isin(matrix.indices, indices)
            places = indices.searchsorted(matrix.indices[varies])
            values = np.zeros(matrix.nnz)
            values[varies] = _scale(
                matrix.data[varies], least[places], greatest[places], self.limits
            )
            own = matrix.indices.tolist()
            entries = _entries(own, values)
            labels = self._label_texts(rows)
            for row, (start, end) in enumerate(pairwise(matrix.indptr.tolist())):
                by_index = gains | dict(zip(own[start:end], entries[start:end], strict=True))
                text = "".join(by_index[index] for index in sorted(by_index))
                comment = f"#{rows.comments[row]}" if rows.comments and rows.comments[row] else ""
                # NULs in a comment could make the file pass for UTF-16.
                yield f"{labels[row]}{text}{comment}\n".replace("\0", "")
                n_after += text.count(":")
            n_before += matrix.nnz
        if n_after > n_before:
            warn(
                f"scaling made {n_after:,} entries of {n_before:,}; if the features are sparse and"
                " not negative, -l 0 keeps them sparse"
            )
