"""Columns that, taken alone, differ oddly between the known positives and the unlabeled rows.

If the labeled rows are a sample of the positives, then wherever they are, hidden positives are too.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.special import bdtrc

from pu_svm._dataset.labels import NO, YES
from pu_svm._dataset.role_hints import words_of
from pu_svm._features.encoders.categories import Categories
from pu_svm._features.preparation import Preparation
from pu_svm._features.profile import to_dense
from pu_svm._io import cells
from pu_svm._io.batch import Batch, key_codes
from pu_svm._io.messages import quote, quote_some
from pu_svm._learners.spans import Span

_NEXT_TO_NONE = 0.02  # unlabeled rows for each labeled one: fewer than any likely c leaves hidden
_FEWEST_ROWS = 8  # labeled rows that stand apart, if they are most of the labeled rows
_FEWEST_OF_A_PART, _LEAST_PART = 15, 0.1  # the same, and their share, if they are only some
_MOST = 0.8
_LEAST_DIFFERENCE = 0.25  # between the shares of labeled and of unlabeled rows with a trait
_ABSENT = 0.05  # a level is absent from the labeled rows below this part of its share of the rest
_ABRUPT = 1.5  # unlabeled rows in the half of the labeled range next to a cut, over the other half
_P_VALUE = 1e-4
_MOST_VERDICTS = 5  # distinct values in a column of verdicts
_MOST_PASSING = 1 / 3  # of the unlabeled rows, for a yes/no column to look like a verdict
_FEWEST_PASSED = 100  # fewer labeled rows could all have an honest flag by chance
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
    features: np.ndarray
    trait: np.ndarray | None = None


@dataclass(frozen=True)
class Sample:
    chunks: Sequence[Batch]
    X: Any
    labeled: np.ndarray
    sampling_weight: float  # the rows of the pile that each unlabeled row stands for

    def stand_apart(self, n_labeled: Any, n_unlabeled: Any) -> Any:
        return n_unlabeled * self.sampling_weight <= _NEXT_TO_NONE * n_labeled

    def are_enough(self, n_apart: Any, least_share: float = _LEAST_PART) -> Any:
        share = n_apart / self.labeled.sum()
        fewest = np.where(share >= _MOST, _FEWEST_ROWS, _FEWEST_OF_A_PART)
        return (share >= least_share) & (n_apart >= fewest * self.sampling_weight)

    def shares(self, trait: np.ndarray) -> str:
        known, others = trait[self.labeled].mean(), trait[~self.labeled].mean()
        return f"{known:.0%} of the known positives and {others:.0%} of the unlabeled rows"

    def favours_labeled(self, trait: np.ndarray) -> bool:
        known, share = trait[self.labeled], trait[~self.labeled].mean()
        is_large = known.mean() - share >= _LEAST_DIFFERENCE
        return bool(is_large and bdtrc(known.sum() - 1, len(known), share) < _P_VALUE)


def _by_gaps(rows: Sample, span: Span, gaps: np.ndarray) -> Iterator[Suspect]:
    for trait, state in (gaps, "blank"), (~gaps, "filled"):
        n_labeled, n_unlabeled = trait[rows.labeled].sum(), trait[~rows.labeled].sum()
        evidence = f"it is {state} in {rows.shares(trait)}"
        if rows.stand_apart(n_labeled, n_unlabeled) and rows.are_enough(n_labeled):
            yield Suspect(span.column, "apart", evidence, span.features)
        elif rows.favours_labeled(trait):
            yield Suspect(span.column, "gaps", evidence, span.features, trait)


def _by_verdict(rows: Sample, span: Span, codes: np.ndarray, keys: list[str]) -> Iterator[Suspect]:
    passed = codes == codes[rows.labeled][0]
    if not passed[rows.labeled].all() or not rows.favours_labeled(passed):
        return
    value = keys[codes[rows.labeled][0]]
    is_selective = passed[~rows.labeled].mean() <= _MOST_PASSING
    is_selective &= rows.labeled.sum() >= _FEWEST_PASSED
    is_yes_no = all(key in YES or key in NO or cells.is_missing(key) for key in keys)
    if (
        _VERDICT_NAME.search(words_of(span.column))
        or _VERDICT_VALUE.fullmatch(value)
        or (is_yes_no and value in YES and is_selective)
    ):
        evidence = f"it is {quote(value)} in {rows.shares(passed)}"
        yield Suspect(span.column, "verdict", evidence, span.features)


def _by_levels(rows: Sample, span: Span, level_of: Any) -> Iterator[Suspect]:
    codes, keys = key_codes(rows.chunks, span.column, level_of)
    known, others = (
        np.bincount(codes[m], minlength=len(keys)) for m in (rows.labeled, ~rows.labeled)
    )

    def commonest(counts: np.ndarray) -> str:
        order = np.argsort(-counts, kind="stable")
        return quote_some([keys[k] for k in order[: np.count_nonzero(counts)]], 3)

    apart = rows.stand_apart(known, others)
    # By Good and Turing, the levels seen once tell how many rows would bring a new one anyway.
    n_once = (others == 1).sum()
    is_total = known[apart].sum() >= _MOST * known.sum() and n_once < (1 - _MOST) * others.sum()
    if rows.are_enough(known[apart].sum() - (0 if is_total else 2 * n_once)):
        evidence = f"it is {commonest(known * apart)} in {rows.shares(apart[codes])}"
        yield Suspect(
            span.column, "apart", f"{evidence}, which have {commonest(others)}", span.features
        )
    if len(keys) <= _MOST_VERDICTS:
        yield from _by_verdict(rows, span, codes, keys)
    yield from _by_gaps(rows, span, np.array([*map(cells.is_missing, keys)])[codes])
    absent = known / known.sum() < _ABSENT * others / others.sum()
    trait = ~absent[codes]
    # If many labeled rows are alone in their level, other levels are absent by chance.
    if rows.favours_labeled(trait) and (known == 1).sum() < _LEAST_PART * known.sum():
        evidence = f"it is {commonest(others * absent)} in {rows.shares(~trait)}"
        yield Suspect(span.column, "values", evidence, span.features, trait)


def _by_numbers(
    rows: Sample, span: Span, scores: np.ndarray, last: np.ndarray
) -> Iterator[Suspect]:
    """`scores` is the span's first feature. `last` marks the gaps, if it is 0 or 1 throughout."""
    if len(span.features) > 1 and np.isin(last, (0, 1)).all():
        yield from _by_gaps(rows, span, last == 1)
    if span.kind == "vector":
        return
    known = np.sort(scores[rows.labeled])
    tail = int(len(known) * (1 - _MOST) / 2)
    half = known[len(known) // 2]
    ranges = {
        "in the range of": (scores >= known[tail]) & (scores <= known[-1 - tail]),
        "as high as half of": scores >= half,
        "as low as half of": scores <= half,
    }
    for where, inside in ranges.items():
        n_labeled, n_unlabeled = inside[rows.labeled].sum(), inside[~rows.labeled].sum()
        if rows.stand_apart(n_labeled, n_unlabeled) and rows.are_enough(n_labeled):
            evidence = f"hardly any unlabeled row has a value {where} the known positives'"
            yield Suspect(span.column, "apart", evidence, span.features)
    is_table = rows.chunks[0].matrix is None
    if is_table and known[0] == known[-1] and len(np.unique(scores)) <= _MOST_VERDICTS:
        yield from _by_verdict(rows, span, *key_codes(rows.chunks, span.column))
    within = (scores >= known[0]) & (scores <= known[-1])
    if rows.favours_labeled(within):
        # An honest feature's positives mostly thin out towards the others. These stop abruptly.
        others, outside = scores[~rows.labeled & within], scores[~within]
        is_cut_below = (outside < half).mean() > 1 / 2
        near, far = (others < half).sum(), (others > half).sum()
        near, far = (near, far) if is_cut_below else (far, near)
        if near <= _ABRUPT * far:
            evidence = f"it is within the known positives' range in {rows.shares(within)}"
            yield Suspect(span.column, "values", evidence, span.features, within)


def _by_words(rows: Sample, span: Span, preparation: Preparation) -> Iterator[Suspect]:
    if span.kind == "words":
        blank = [pc.equal(chunk.text_array(span.column), "") for chunk in rows.chunks]
        yield from _by_gaps(rows, span, pa.chunked_array(blank).to_numpy())
    X = sparse.csr_matrix(rows.X)
    in_all, known = (part.getnnz(axis=0)[span.features] for part in (X, X[rows.labeled]))
    others = in_all - known
    # A word that only some positives have may be their topic; a footer is on most of them.
    apart = rows.stand_apart(known, others) & rows.are_enough(known, least_share=1 / 2)
    lacking = (others >= _MOST * (~rows.labeled).sum()) & (known == 0)
    lacking &= rows.stand_apart(rows.labeled.sum(), (~rows.labeled).sum() - others)
    lacking &= rows.are_enough(rows.labeled.sum())
    for found, where in (apart, "known positives"), (lacking, "unlabeled rows"):
        if found.any():
            features = span.features[found][np.argsort(-in_all[found], kind="stable")]
            names = np.array(preparation.feature_names(), object)[features]
            words = quote_some((name.removeprefix(f"{span.column}: ") for name in names), 5)
            evidence = f"most of the {where}, and hardly any other rows, have {words}"
            yield Suspect(span.column or names[0], "apart", evidence, features)


def find_suspects(preparation: Preparation, rows: Sample) -> list[Suspect]:
    """For each column, the first sign that it shows."""
    sources = [block.source for block in preparation.blocks]
    level_of = {s.name: s.level_of for s in sources if isinstance(s, Categories)}
    numeric = [span for span in preparation.spans if span.kind in ("number", "vector")]
    ends = np.array([span.features[[0, -1]] for span in numeric], int).ravel()
    values = iter(to_dense(rows.X[:, ends]).T.reshape(-1, 2, rows.X.shape[0]))
    suspects: list[Suspect] = []
    for span in preparation.spans:
        if span.is_sparse:
            signs = _by_words(rows, span, preparation)
        elif span.kind == "category":
            signs = _by_levels(rows, span, level_of[span.column])
        else:
            signs = _by_numbers(rows, span, *next(values))
        suspects += islice(signs, 1)
    return suspects
