"""Short strings, such as names and addresses, as the tf-idf weights of their runs of characters.

Most of their words occur only once, so what they share is their spelling. The start and the end of
a string count as characters, which makes a prefix or a suffix a feature of its own.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.features.encoders.terms import TermCounts, count_pairs
from pu_svm._app.features.encoders.text import Text
from pu_svm._app.io import cells
from pu_svm._base.types import Floats
from pu_svm._learners.spans import SpanKind
from pu_svm._storage.kinds import saved_as

LONGEST_RUN = 4
# Folding turns these two into spaces, so no string has them. They are shown as ^ and $.
_START, _END = "\t", "\n"
_AS_SHOWN = str.maketrans(_START + _END, "^$")


def _numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's place among the distinct values, and those."""
    coded = pa.array(values).dictionary_encode()
    return coded.indices.to_numpy(), coded.dictionary.to_numpy()


def count_runs(texts: pa.Array) -> TermCounts:
    """How often each string holds each run of characters. Case and spacing do not count."""
    folded = map(cells.fold, texts.to_pylist())
    marked = [_START + text + _END if text else "" for text in folded]
    points = np.frombuffer("".join(marked).encode("utf-32-le"), "<u4")
    owners = np.repeat(np.arange(len(marked), dtype=np.int32), list(map(len, marked)))
    letters, alphabet = _numbered(points)
    characters = pa.array(map(chr, alphabet.tolist()), pa.large_string())
    is_end = points == ord(_END)

    # A mark alone says nothing, so it is no run.
    is_inner = ~is_end & (points != ord(_START))
    rows, columns, terms = [owners[is_inner]], [letters[is_inner]], [characters]
    # Each longer run is a shorter one and the next character. `last` is where each run ends.
    runs, last = letters, np.arange(len(points))
    for _ in range(LONGEST_RUN - 1):
        goes_on = ~is_end[last]
        last = last[goes_on] + 1
        runs, pairs = _numbered(runs[goes_on].astype(np.int64) * len(alphabet) + letters[last])
        shorter, letter = np.divmod(pairs, len(alphabet))
        rows.append(owners[last])
        columns.append(runs + sum(map(len, terms)))
        nothing = pa.scalar("", pa.large_string())
        terms.append(
            pc.binary_join_element_wise(terms[-1].take(shorter), characters.take(letter), nothing)
        )
    shape = len(texts), sum(map(len, terms))
    counts = count_pairs(np.concatenate(rows), np.concatenate(columns), shape)
    return TermCounts(counts, pa.concat_arrays(terms))


@saved_as("characters")
@dataclass
class Characters(Text):
    """It differs from a text only in what a term is."""

    role: ClassVar[str] = "characters"
    kind: ClassVar[SpanKind] = "runs"
    term: ClassVar[str] = "character run"
    cost: ClassVar[int] = 16

    @staticmethod
    def count(texts: pa.Array) -> TermCounts:
        return count_runs(texts)

    @staticmethod
    def shown(term: str) -> str:
        return term.translate(_AS_SHOWN)

    @staticmethod
    def emphasis(terms: pa.Array) -> Floats:
        """Long runs are the most and the rarest, so they would otherwise drown the short ones."""
        return np.sqrt(LONGEST_RUN / pc.utf8_length(terms).to_numpy())

    def inner_features(self) -> list[tuple[int, int]]:
        """So a reason is "reez" and not "z", although the letter alone has the most weight."""
        places = {run: place for place, run in enumerate(self.vocabulary)}
        return [
            (places[inner], place)
            for run, place in places.items()
            for inner in {run[start:end] for start, end in combinations(range(len(run) + 1), 2)}
            if inner != run and inner in places
        ]
