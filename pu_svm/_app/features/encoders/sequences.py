"""A column of protein, DNA or RNA sequences, or of other strings over a small alphabet.

The features come in four groups: the share of each letter, with the length; the share of each
short run of letters (k-mer); the letter at each position, if the sequences are aligned; and the
longer runs (motifs) that the known positives have far more often than chance would give.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.special import bdtrc

from pu_svm._app.dataset.hints import AMINO_ACIDS, alphabet_of
from pu_svm._app.features.checks.drift import Differences, number_histograms
from pu_svm._app.features.encoders.numeric import LINEAR_UP_TO, check_arrays, soft_limit
from pu_svm._app.features.encoders.protocol import Encoder, Histograms, TrainingColumn
from pu_svm._app.features.encoders.terms import utf8_bytes
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import sample_of, to_dense
from pu_svm._base.messages import count_of, quote
from pu_svm._base.progress import task
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._learners.spans import Span
from pu_svm._storage.kinds import check_columns, require, saved_as
from pu_svm.exceptions import InputError

_NUCLEOTIDES = ("ACGT", "ACGU")
_MOST_LETTERS = 24  # An alphabet that is learnt from the column has no more.
_MOST_KMERS = 600  # This allows runs of two amino acids, or of four nucleotides.
_LONGEST_KMER = 4
_LEAST_ALIGNED_SHARE = 0.95  # A column is aligned if this share of its sequences have one length.
_MOST_POSITIONS = 2000  # No more features stand for a letter at a position.
_LAST_POSITION = 100_000  # No feature stands for a letter beyond it.
_LONGEST_BLANK = 7  # A word for no value has no more letters.
_MOST_MOTIFS = 64
_MOTIF_P_VALUE = 0.01  # This is the chance that any run of one length is a motif by accident.
_MOST_LETTERS_STUDIED = 2**21  # This holds for the known rows, and again for the others.
_CELLS_AT_ONCE = 2**20  # A cell is a letter, or the count of a k-mer.

Found = Iterator[tuple[Integers, np.ndarray]]  # In parts: rows, and a number that each of them has.


@dataclass(frozen=True)
class _Letters:
    """Sequences end to end, each letter as its place in the alphabet.

    A letter outside the alphabet, such as an ambiguity code, is `size`. It counts towards the
    length, but is in no run. The letters are taken in windows, so that a long sequence takes
    little more memory than its own text.
    """

    size: int
    codes: NDArray[np.int8]  # The gaps of an alignment are `size + 1`.
    ends: Integers  # Sequence i runs from ends[i] to ends[i + 1].

    @classmethod
    def of(cls, texts: pa.Array, alphabet: str) -> Self:
        size = len(alphabet)
        table = np.full(256, size, np.int8)  # It gives the code of each byte.
        if alphabet in (AMINO_ACIDS, *_NUCLEOTIDES):
            table[list(b"-.* \t\r\n")] = size + 1
            table[list(alphabet.lower().encode())] = range(size)
        if alphabet in _NUCLEOTIDES:
            table[list(b"TUtu")] = size - 1
        table[list(alphabet.encode())] = range(size)
        data, ends = utf8_bytes(texts)
        return cls(size, np.frombuffer(data.translate(table.tobytes()), np.int8), ends)

    @property
    def n_rows(self) -> int:
        return len(self.ends) - 1

    @cached_property
    def _without_gaps(self) -> "_Letters":
        is_gap = self.codes > self.size
        ends = self.ends - np.flatnonzero(is_gap).searchsorted(self.ends)
        return _Letters(self.size, self.codes[~is_gap], ends)

    @property
    def lengths(self) -> Integers:
        return np.diff(self._without_gaps.ends)

    def _windows(self, overlap: int) -> Iterator[tuple[int, Integers, NDArray[np.int8]]]:
        """The start of each window, and the rows and codes of its letters."""
        for start in range(0, len(self.codes) - overlap, _CELLS_AT_ONCE):
            stop = start + _CELLS_AT_ONCE + overlap
            rows = np.repeat(np.arange(self.n_rows), np.diff(self.ends.clip(start, stop)))
            yield start, rows, self.codes[start:stop]

    def runs(self, k: int) -> Found:
        """For each run of `k` letters, its row, and its number among all runs in their order."""
        for _, rows, window in self._without_gaps._windows(overlap=k - 1):
            n_runs = len(window) - k + 1
            numbers = np.zeros(n_runs, np.int32)
            is_whole = rows[:n_runs] == rows[k - 1 :]
            for offset in range(k):
                codes = window[offset : offset + n_runs]
                numbers *= self.size
                numbers += codes
                is_whole &= codes < self.size
            yield rows[:n_runs][is_whole], numbers[is_whole]

    def placed(self) -> Found:
        """For each letter, its row, and one number for its position and its code together."""
        for start, rows, codes in self._windows(overlap=0):
            positions = start + np.arange(len(codes)) - self.ends[rows]
            is_kept = (codes < self.size) & (positions < _LAST_POSITION)
            yield rows[is_kept], (positions * self.size + codes)[is_kept]

    def counts(self, k: int) -> Integers:
        """Rows by all runs of `k` letters."""
        width = self.size**k
        counts = np.zeros(self.n_rows * width, np.intp)
        for rows, numbers in self.runs(k):
            counts += np.bincount(rows * width + numbers, minlength=len(counts))
        return counts.reshape(self.n_rows, width)

    def shares(self, k: int) -> Floats:
        counts = self.counts(k)
        return counts / counts.sum(axis=1, keepdims=True).clip(1)

    def n_rows_with_runs(self, k: int) -> Integers:
        """For each run of `k` letters, the number of rows that have it."""
        width = self.size**k
        pairs = np.empty(0, np.intp)
        for rows, numbers in self.runs(k):
            pairs = np.sort(np.append(pairs, rows * width + numbers))
            pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        return np.bincount(pairs % width, minlength=width)


def _marks(n_rows: int, wanted: Integers, found: Found) -> Mask:
    """Rows by `wanted`: whether that number was found in that row."""
    marks = np.zeros((n_rows, len(wanted)), bool)
    for rows, numbers in found:
        places = np.full(numbers.max(initial=0) + 1, -1)
        occurring = np.flatnonzero(wanted < len(places))
        places[wanted[occurring]] = occurring
        columns = places[numbers]
        marks[rows[columns >= 0], columns[columns >= 0]] = True
    return marks


def _sequences_in(rows: Batch, name: str) -> pa.Array:
    """The cells of a column. One such as NA is blank, though both letters are amino acids."""
    texts = rows.text_array(name).cast(pa.large_string())
    short = texts.filter(pc.less_equal(pc.binary_length(texts), _LONGEST_BLANK)).unique()
    blanks = pa.array([text for text in short.to_pylist() if cells.is_missing(text)], texts.type)
    return pc.if_else(pc.is_in(texts, blanks), pa.scalar("", texts.type), texts)


def _studied(texts: pa.Array, which: Mask) -> pa.Array:
    """The rows `which`, or a sample of them if they hold very many letters."""
    most = _MOST_LETTERS_STUDIED * len(texts) // max(texts.nbytes, 1) + 1
    return texts.take(sample_of(np.flatnonzero(which), most))


def _learn_alphabet(name: str, texts: pa.Array) -> str:
    data = utf8_bytes(texts)[0]
    alphabet = alphabet_of(data)
    if alphabet:
        return alphabet
    counts = np.bincount(np.frombuffer(data, np.uint8), minlength=256)
    printable = np.arange(ord("!"), ord("~") + 1)
    commonest = printable[np.argsort(-counts[printable], kind="stable")[:_MOST_LETTERS]]
    alphabet = "".join(sorted(chr(byte) for byte in commonest if counts[byte]))
    if len(alphabet) < 2:
        raise InputError(f"column {quote(name)} holds no sequences; leave it out with --ignore")
    return alphabet


def _learn_positions(texts: pa.Array, alphabet: str) -> Integers:
    """If the sequences are aligned, the letters at positions that vary most among them."""
    lengths = np.diff(utf8_bytes(texts)[1])
    lengths = lengths[lengths > 0]
    _, n_of_each_length = np.unique(lengths, return_counts=True)
    if n_of_each_length.max(initial=0) < _LEAST_ALIGNED_SHARE * len(lengths):
        return np.empty(0, np.intp)
    counts = np.zeros(min(lengths.max(initial=0), _LAST_POSITION) * len(alphabet), np.intp)
    for _, placed in _Letters.of(texts, alphabet).placed():
        counts += np.bincount(placed, minlength=len(counts))
    # The rows with it, or those without, count.
    n_rarer = np.minimum(counts, len(lengths) - counts)
    varied = np.argsort(-n_rarer, kind="stable")[:_MOST_POSITIONS]
    return np.sort(varied[n_rarer[varied] > 1])


def _motif_lengths(alphabet: str) -> tuple[int, ...]:
    """Lengths at which most sequences lack any given run, and yet a family shares some."""
    return (6, 8) if len(alphabet) <= len(_NUCLEOTIDES[0]) else (3, 4)


def _learn_motifs(known: _Letters, others: _Letters, alphabet: str) -> list[str]:
    """The runs that the known rows favour, by a test too strict to leak a row's own label."""
    if not known.lengths.any() or not others.lengths.any():
        return []
    # Longer sequences hold more of every run.
    exposure = max(known.lengths.mean() / others.lengths.mean(), 1)
    found = []
    for k in _motif_lengths(alphabet):
        n_known = known.n_rows_with_runs(k)
        shares = (n_known + others.n_rows_with_runs(k)) / (known.n_rows + others.n_rows)
        tested = np.flatnonzero(n_known > 1)
        chances = 1 - (1 - shares[tested]) ** exposure
        p_values = bdtrc(n_known[tested] - 1, known.n_rows, chances) * np.count_nonzero(shares)
        is_clear = p_values < _MOTIF_P_VALUE
        for p_value, number in zip(p_values[is_clear], tested[is_clear], strict=True):
            codes = np.unravel_index(number, [len(alphabet)] * k)
            found.append((p_value, "".join(alphabet[code] for code in codes)))
    clearest = [motif for _, motif in sorted(found)[:_MOST_MOTIFS]]
    return sorted(clearest, key=len)


@saved_as("sequences")
@dataclass
class Sequences(Encoder):
    name: str
    alphabet: str
    # Each is a position times the size of the alphabet, plus a letter's code.
    positions: np.ndarray
    motifs: list[str]  # The shorter ones come first.
    # These scale the shares and the length.
    centers: np.ndarray = field(default_factory=lambda: np.empty(0))
    deviations: np.ndarray = field(default_factory=lambda: np.empty(0))

    kind = "sequence"
    reasons_are_words = True

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, Floats] | None:
        if column.role != "sequence":
            return None
        texts = pa.concat_arrays([_sequences_in(rows, column.name) for rows in column.chunks])
        sample = _studied(texts, np.ones(len(texts), bool))
        alphabet = _learn_alphabet(column.name, sample)
        known = _Letters.of(_studied(texts, column.labeled), alphabet)
        others = _Letters.of(_studied(texts, ~column.labeled), alphabet)
        motifs = _learn_motifs(known, others, alphabet)
        encoder = cls(column.name, alphabet, _learn_positions(sample, alphabet), motifs)

        features = np.empty((len(texts), encoder.width), np.float32)
        is_blank = np.empty(len(texts), bool)
        with task("reading sequences", total=len(texts), unit="rows") as advance:
            for rows, letters in encoder._slices(texts):
                features[rows] = encoder._unscaled(letters)
                is_blank[rows] = letters.lengths == 0
                advance(letters.n_rows)
        shares = features[sample_of(np.flatnonzero(~is_blank), len(sample)), : encoder._kmers_end]
        encoder.centers = shares.mean(axis=0, dtype=float)
        deviations = shares.std(axis=0, dtype=float)
        encoder.deviations = np.where(np.ptp(shares, axis=0) > 0, deviations, 1)
        return encoder, encoder._scaled(features, is_blank)

    def check_saved(self) -> None:
        letters = set(self.alphabet)
        is_alphabet = self.alphabet.isascii() and 1 < len(letters) == len(self.alphabet)
        require(is_alphabet and len(letters) <= _MOST_LETTERS, "the alphabet is not one")
        lengths = [len(motif) for motif in self.motifs]
        fit = lengths == sorted(lengths) and set(lengths) <= set(_motif_lengths(self.alphabet))
        require(fit and set("".join(self.motifs)) <= letters, "the motifs do not fit the alphabet")
        check_columns("positions", self.positions, np.iinfo(np.intp).max)
        check_arrays(self._kmers_end, "f", self.centers)
        check_arrays(self._kmers_end, "f", self.deviations, above=0)

    @cached_property
    def _kmers(self) -> list[str]:
        k = min(int(np.log(_MOST_KMERS) / np.log(len(self.alphabet))), _LONGEST_KMER)
        return ["".join(letters) for letters in product(self.alphabet, repeat=k)]

    @property
    def _composition_end(self) -> int:
        """The first features are the share of each letter, and the length."""
        return len(self.alphabet) + 1

    @property
    def _kmers_end(self) -> int:
        return self._composition_end + len(self._kmers)

    @property
    def width(self) -> int:
        return self._kmers_end + len(self.positions) + len(self.motifs)

    def _slices(self, texts: pa.Array) -> Iterator[tuple[slice, _Letters]]:
        mean_length = texts.nbytes // max(len(texts), 1)
        size = _CELLS_AT_ONCE // max(mean_length, self.width) + 1
        for start in range(0, len(texts), size):
            rows = slice(start, start + size)
            yield rows, _Letters.of(texts[rows], self.alphabet)

    def _number_of(self, run: str) -> int:
        """The number that `_Letters.runs` gives to a run of letters."""
        number = 0
        for letter in run:
            number = number * len(self.alphabet) + self.alphabet.index(letter)
        return number

    def _unscaled(self, letters: _Letters) -> Floats:
        # The square root of a share varies about as much for a rare run as for a common one.
        groups = [np.sqrt(letters.shares(1)), np.log1p(letters.lengths)[:, None]]
        groups.append(np.sqrt(letters.shares(len(self._kmers[0]))))
        if len(self.positions):
            groups.append(_marks(letters.n_rows, self.positions, letters.placed()))
        for k in sorted({len(motif) for motif in self.motifs}):
            wanted = np.array([self._number_of(motif) for motif in self.motifs if len(motif) == k])
            groups.append(_marks(letters.n_rows, wanted, letters.runs(k)))
        return np.hstack(groups, dtype=np.float32)

    def _scaled(self, features: Matrix, is_blank: Mask) -> Matrix:
        """A blank cell gets the mean shares. All the k-mers together vary as the letters do."""
        shares = features[:, : self._kmers_end]
        shares -= self.centers
        shares /= self.deviations
        shares[:] = soft_limit(shares, LINEAR_UP_TO)
        shares[:, self._composition_end :] *= np.sqrt(self._composition_end / len(self._kmers))
        shares[is_blank] = 0
        return features

    def transform(self, rows: Batch, differences: Differences) -> Floats:
        features = np.empty((len(rows), self.width), np.float32)
        lengths = np.zeros(len(rows))
        n_known = np.zeros(len(rows))
        for part, letters in self._slices(_sequences_in(rows, self.name)):
            features[part] = self._unscaled(letters)
            lengths[part] = letters.lengths
            n_known[part] = letters.counts(1).sum(axis=1)
        cause = "a sequence that is mostly of letters that training did not see"
        differences.add(cause, n_known < lengths / 2, [self.name])
        return self._scaled(features, lengths == 0)

    @cached_property
    def _traits(self) -> list[str]:
        """What each feature measures."""
        positions, codes = np.divmod(self.positions, len(self.alphabet))
        traits = [f"share of {letter}" for letter in self.alphabet]
        traits.append("length")
        traits += [f"share of {kmer}" for kmer in self._kmers]
        for position, code in zip(positions.tolist(), codes.tolist(), strict=True):
            traits.append(f"{self.alphabet[code]} at position {position + 1}")
        traits += [f"motif {motif}" for motif in self.motifs]
        return traits

    def feature_names(self) -> list[str]:
        return [f"{self.name}: {trait}" for trait in self._traits]

    def column_names(self) -> list[str]:
        return [self.name] * self.width

    def spans(self) -> list[Span]:
        cuts = [self._composition_end, self._kmers_end, self._kmers_end + len(self.positions)]
        groups = np.split(np.arange(self.width), cuts)
        return [Span(self.name, "sequence", features) for features in groups if len(features)]

    def histograms(self, features: Matrix) -> Histograms:
        scores = to_dense(features[:, : self._composition_end])
        return Histograms([self.name] * self._composition_end, number_histograms(scores))

    def reason_values(self, rows: Batch, which: Integers, feature: int) -> Sequence[str | None]:
        letters = _Letters.of(_sequences_in(rows, self.name).take(which), self.alphabet)
        if feature < len(self.alphabet):
            shares = letters.shares(1)[:, feature]
            return [f"{share:.0%} {self.alphabet[feature]}" for share in shares]
        if feature < self._composition_end:
            return [f"length {length}" for length in letters.lengths]
        if feature < self._kmers_end:
            kmer = self._kmers[feature - self._composition_end]
            counts = letters.counts(len(kmer))[:, self._number_of(kmer)]
            return [f"{kmer} {count_of(n, 'time')}" if n else f"no {kmer}" for n in counts]
        trait = self._traits[feature]
        return [trait if has else f"no {trait}" for has in self._unscaled(letters)[:, feature]]

    def describe(self) -> str:
        names = {AMINO_ACIDS: "protein", "ACGT": "DNA", "ACGU": "RNA"}
        what = f"{names[self.alphabet]} sequences" if self.alphabet in names else "sequences"
        text = f"{self.name}: {what}, as their length and their shares of"
        text += f" {len(self.alphabet)} letters and of {len(self._kmers)} short runs of letters"
        if len(self.positions):
            text += "; the letter at each position"
        if self.motifs:
            text += f"; {count_of(len(self.motifs), 'motif')} that the known positives favour"
        return text
