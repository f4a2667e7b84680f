"""Columns that, taken alone, differ oddly between the known positives and the unlabeled rows.

If the labeled rows are a sample of the positives, then wherever they are, hidden positives are too.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from pu_svm._app.features.encoders.text import blank_cells
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch, key_codes
from pu_svm._app.io.cells import words_of
from pu_svm._base.arrays import to_dense
from pu_svm._base.messages import quote, quote_some
from pu_svm._base.types import Integers, Mask, Matrix
from pu_svm._base.words import NO_WORDS, YES_WORDS
from pu_svm._learners.spans import Span

# Known rows stand apart where there are fewer unlabeled rows than this for each of them. Any
# likely label frequency would leave more hidden positives there.
_NEXT_TO_NONE = 0.02
_MOST = 0.8  # This share counts as most of the rows.
_FEWEST_ROWS = 8  # This many known rows must stand apart, if they are most of the known rows.
_FEWEST_OF_A_PART = 15  # This many must, if they are only a part of them.
_LEAST_PART = 0.1  # That part must be this large.
_LEAST_DIFFERENCE = 0.25  # A trait's shares of the known and the unlabeled rows must differ so.
# A level counts as absent from the known rows if its share there is below this fraction of its
# share in the pile.
_ABSENT = 0.05
# The known rows' range is cut off abruptly unless the half nearer the cut holds this many times as
# many unlabeled rows as the other half.
_ABRUPT = 1.5
_P_VALUE = 1e-4
_LEAST_FOOTER_SHARE = 0.5  # A word that fewer known rows have may be a topic, not a footer.
_MOST_LEVELS_QUOTED = 3
_MOST_WORDS_QUOTED = 5
_MOST_VERDICTS = 5  # A column of verdicts has no more distinct values.
_MOST_PASSING = 1 / 3  # A yes that a larger share of the pile has does not look like a verdict.
_FEWEST_PASSED = 100  # Fewer known rows could all have an honest flag by chance.
_VERDICT_NAME = re.compile(
    r"\b(labels?|labell?ed|verdict|decision|p?disposition|(pre)?screen(ed|ing)|triaged?|stage ?\d"
    r"|shortlist(ed)?|included|inclusion|passed|approved|accepted|confirmed|reviewed|vetted"
    r"|curated|verified|flagged|selected|eligible)\b"
)
_VERDICT_VALUE = re.compile(r"(include|accept|approve|confirm|pass|shortlist)(e?d)?|relevant|keep")


@dataclass(frozen=True)
class Suspect:
    column: str
    # "apart": labeled rows lie where no others do. "verdict": all have an earlier stage's yes.
    # "gaps" and "values": `trait` is far commoner among them, as an honest feature's could be too.
    kind: Literal["apart", "verdict", "gaps", "values"]
    evidence: str
    features: Integers
    trait: Mask | None = None


@dataclass(frozen=True)
class KnownAndPile:
    """The known positives beside the unlabeled rows. Its tests take counts for many columns."""

    chunks: Sequence[Batch]
    X: Matrix
    labeled: Mask
    sampling_weight: float  # Each unlabeled row stands for this many rows of the pile.

    @cached_property
    def n_labeled(self) -> int:
        return int(self.labeled.sum())

    @property
    def n_unlabeled(self) -> int:
        return len(self.labeled) - self.n_labeled

    def count(self, traits: Mask) -> tuple[Integers, Integers]:
        """The known and the unlabeled rows that have each trait, of rows by traits."""
        n_labeled = traits[self.labeled].sum(axis=0)
        return n_labeled, traits.sum(axis=0) - n_labeled

    def stand_apart(self, n_labeled: Integers | int, n_unlabeled: Integers) -> Mask:
        """Whether known rows lie where next to no unlabeled rows do."""
        return n_unlabeled * self.sampling_weight <= _NEXT_TO_NONE * n_labeled

    def are_enough(self, n_apart: Integers | int, least_share: float = _LEAST_PART) -> Mask:
        """Whether so many known rows standing apart is more than chance."""
        share = np.divide(n_apart, self.n_labeled)
        fewest = np.where(share >= _MOST, _FEWEST_ROWS, _FEWEST_OF_A_PART)
        return (share >= least_share) & (n_apart >= fewest * self.sampling_weight)

    def favours_labeled(self, n_labeled: Integers, n_unlabeled: Integers) -> Mask:
        """Whether a trait is far commoner among the known rows than in the pile."""
        share = n_unlabeled / self.n_unlabeled
        is_large = n_labeled / self.n_labeled - share >= _LEAST_DIFFERENCE
        return is_large & (bdtrc(n_labeled - 1, self.n_labeled, share) < _P_VALUE)

    def shares(self, trait: Mask) -> str:
        known, others = trait[self.labeled].mean(), trait[~self.labeled].mean()
        return f"{known:.0%} of the known positives and {others:.0%} of the unlabeled rows"


def _by_gaps(rows: KnownAndPile, spans: Sequence[Span], gaps: Mask) -> Iterator[Suspect]:
    """`gaps` is rows by spans."""
    for traits, state in (gaps, "blank"), (~gaps, "filled"):
        known, others = rows.count(traits)
        is_apart = rows.stand_apart(known, others) & rows.are_enough(known)
        for j in np.flatnonzero(is_apart | rows.favours_labeled(known, others)).tolist():
            span = spans[j]
            evidence = f"it is {state} in {rows.shares(traits[:, j])}"
            if is_apart[j]:
                yield Suspect(span.column, "apart", evidence, span.features)
            else:
                yield Suspect(span.column, "gaps", evidence, span.features, traits[:, j])


def _by_marks(rows: KnownAndPile, spans: Sequence[Span]) -> Iterator[Suspect]:
    """For numbers and vectors, whose last feature marks their gaps if it is 0 or 1 throughout."""
    spans = [span for span in spans if len(span.features) > 1]
    last = to_dense(rows.X[:, np.array([span.features[-1] for span in spans], int)])
    is_mark = ((last == 0) | (last == 1)).all(axis=0)
    return _by_gaps(rows, list(compress(spans, is_mark)), last[:, is_mark] == 1)


def _by_verdict(
    rows: KnownAndPile, span: Span, codes: Integers, keys: list[str]
) -> Iterator[Suspect]:
    known_code = codes[rows.labeled][0]
    passed = codes == known_code
    known, others = rows.count(passed)
    if known < rows.n_labeled or not rows.favours_labeled(known, others):
        return
    value = keys[known_code]
    is_selective = others / rows.n_unlabeled <= _MOST_PASSING and known >= _FEWEST_PASSED
    is_yes_no = all(key in YES_WORDS or key in NO_WORDS or cells.is_missing(key) for key in keys)
    if (
        _VERDICT_NAME.search(words_of(span.column))
        or _VERDICT_VALUE.fullmatch(value)
        or (is_yes_no and value in YES_WORDS and is_selective)
    ):
        evidence = f"it is {quote(value)} in {rows.shares(passed)}"
        yield Suspect(span.column, "verdict", evidence, span.features)


def _by_levels(rows: KnownAndPile, span: Span, level_of: Callable[[str], str]) -> Iterator[Suspect]:
    codes, keys = key_codes(rows.chunks, span.column, level_of)
    known = np.bincount(codes[rows.labeled], minlength=len(keys))
    others = np.bincount(codes[~rows.labeled], minlength=len(keys))

    def commonest(counts: Integers, among: Mask) -> str:
        order = np.argsort(-counts, kind="stable")
        return quote_some([keys[k] for k in order if among[k]], _MOST_LEVELS_QUOTED)

    apart = rows.stand_apart(known, others)
    # By Good and Turing, the levels seen once tell how many rows would bring a new one anyway.
    n_once = (others == 1).sum()
    n_apart = known[apart].sum()
    is_total = n_apart >= _MOST * known.sum() and n_once < (1 - _MOST) * others.sum()
    n_by_chance = 0 if is_total else 2 * n_once
    if rows.are_enough(n_apart - n_by_chance):
        evidence = (
            f"it is {commonest(known, apart & (known > 0))} in {rows.shares(apart[codes])},"
            f" which have {commonest(others, others > 0)}"
        )
        yield Suspect(span.column, "apart", evidence, span.features)
    if len(keys) <= _MOST_VERDICTS:
        yield from _by_verdict(rows, span, codes, keys)
    is_gap = np.array([cells.is_missing(key) for key in keys])
    yield from _by_gaps(rows, [span], is_gap[codes, None])

    absent = known / known.sum() < _ABSENT * others / others.sum()
    trait = ~absent[codes]
    # If many labeled rows are alone in their level, other levels are absent by chance.
    are_many_alone = (known == 1).sum() >= _LEAST_PART * known.sum()
    if rows.favours_labeled(*rows.count(trait)) and not are_many_alone:
        evidence = f"it is {commonest(others, absent)} in {rows.shares(~trait)}"
        yield Suspect(span.column, "values", evidence, span.features, trait)


def _by_numbers(rows: KnownAndPile, spans: Sequence[Span]) -> Iterator[Suspect]:
    scores = to_dense(rows.X[:, np.array([span.features[0] for span in spans], int)])
    known = np.sort(scores[rows.labeled], axis=0)
    tail = int(len(known) * (1 - _MOST) / 2)
    half = known[len(known) // 2]
    ranges = {
        "in the range of": (known[tail], known[-1 - tail]),
        "as high as half of": (half, np.inf),
        "as low as half of": (-np.inf, half),
    }
    for where, (low, high) in ranges.items():
        n_known, n_others = rows.count((scores >= low) & (scores <= high))
        is_apart = rows.stand_apart(n_known, n_others) & rows.are_enough(n_known)
        for j in np.flatnonzero(is_apart).tolist():
            evidence = f"hardly any unlabeled row has a value {where} the known positives'"
            yield Suspect(spans[j].column, "apart", evidence, spans[j].features)

    is_table = rows.chunks[0].matrix is None
    within = (scores >= known[0]) & (scores <= known[-1])
    for j in np.flatnonzero(rows.favours_labeled(*rows.count(within))).tolist():
        span = spans[j]
        own, inside = scores[:, j], within[:, j]
        if is_table and known[0, j] == known[-1, j] and len(np.unique(own)) <= _MOST_VERDICTS:
            codes, keys = key_codes(rows.chunks, span.column)
            yield from _by_verdict(rows, span, codes, keys)
        # An honest feature's positives mostly thin out towards the others. These stop abruptly.
        others = own[~rows.labeled & inside]
        is_cut_below = (own[~inside] < half[j]).mean() > 1 / 2
        n_below, n_above = (others < half[j]).sum(), (others > half[j]).sum()
        near, far = (n_below, n_above) if is_cut_below else (n_above, n_below)
        if near <= _ABRUPT * far:
            evidence = f"it is within the known positives' range in {rows.shares(inside)}"
            yield Suspect(span.column, "values", evidence, span.features, inside)


def _by_blanks(rows: KnownAndPile, span: Span) -> Iterator[Suspect]:
    """Suspects by blank texts. A blank abstract that the title stands in for is not blank."""
    is_blank = blank_cells(rows.chunks, span.column)
    is_blank[is_blank] = rows.X[is_blank][:, span.features].getnnz(axis=1) == 0
    return _by_gaps(rows, [span], is_blank[:, None])


def _by_words(rows: KnownAndPile, span: Span, preparation: Preparation) -> Iterator[Suspect]:
    X = sparse.csr_matrix(rows.X)
    in_all = X.getnnz(axis=0)[span.features]
    known = X[rows.labeled].getnnz(axis=0)[span.features]
    others = in_all - known
    apart = rows.stand_apart(known, others) & rows.are_enough(known, _LEAST_FOOTER_SHARE)
    lacking = (others >= _MOST * rows.n_unlabeled) & (known == 0)
    lacking &= rows.stand_apart(rows.n_labeled, rows.n_unlabeled - others)
    lacking &= rows.are_enough(rows.n_labeled)
    for found, where in (apart, "known positives"), (lacking, "unlabeled rows"):
        if found.any():
            features = span.features[found][np.argsort(-in_all[found], kind="stable")]
            names = np.array(preparation.feature_names(), object)[features]
            words = [name.removeprefix(f"{span.column}: ") for name in names]
            quoted = quote_some(words, _MOST_WORDS_QUOTED)
            evidence = f"most of the {where}, and hardly any other rows, have {quoted}"
            yield Suspect(span.column or names[0], "apart", evidence, features)


def _all_signs(preparation: Preparation, rows: KnownAndPile) -> Iterator[Suspect]:
    numbers = [span for span in preparation.spans if span.kind == "number"]
    others = [span for span in preparation.spans if span.kind != "number"]
    yield from _by_marks(rows, numbers + [span for span in others if span.kind == "vector"])
    yield from _by_numbers(rows, numbers)
    for span in others:
        if span.kind == "category":
            encoder, _ = preparation.encoder_of(span.features[0])
            yield from _by_levels(rows, span, encoder.level_of)
        if span.kind == "words":
            yield from _by_blanks(rows, span)
        if span.is_sparse:
            yield from _by_words(rows, span, preparation)


def find_suspects(preparation: Preparation, rows: KnownAndPile) -> list[Suspect]:
    """For each column, in their order, the first sign that it shows."""
    first: dict[str, Suspect] = {}
    for suspect in _all_signs(preparation, rows):
        first.setdefault(suspect.column, suspect)
    return sorted(first.values(), key=lambda suspect: suspect.features[0])
