"""Columns that tell the known positives from the other rows for a reason other than their class.

A column is a suspect if it has a trait that one side all but lacks: some values, a gap, or a word.
An honest feature can have such a trait too. The difference shows in the lookalikes, which are the
unlabeled rows that the other columns rank high, and which hold the hidden positives.

| the trait is                        | among the lookalikes, it is                        |
|-------------------------------------|----------------------------------------------------|
| a mark of the class                 | commoner than in the rest of the pile              |
| a condition of being known          | rarer, since the known rows were taken out of them |
| a mark of the known rows' source    | just as common                                     |

A suspect stays unless the data show the last of these.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
from scipy import sparse
from scipy.special import bdtrc
from scipy.stats import rankdata

from pu_svm._app.dataset.dataset import Dataset, RowFilter
from pu_svm._app.dataset.fingerprints import cell_hashes
from pu_svm._app.dataset.roles import FEATURE_ROLES, GIVEAWAY, Column, names_with
from pu_svm._app.features.encoders.text import blank_cells
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch, key_codes
from pu_svm._app.io.names import vector_of
from pu_svm._base.arrays import sample_of, to_dense
from pu_svm._base.messages import quote, quote_some, warn_caller
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._learners.spans import Span
from pu_svm._svm.svc import WeightedSVC
from pu_svm.exceptions import LabelsStandApartWarning

_NEXT_TO_NONE = 0.02  # One side lacks a trait if it has less than this for each row of the other.
_MOST = 0.9  # This share counts as nearly all of the rows.
_LEAST_SHARE = 0.25  # A trait of all the known rows is suspect if so much of the pile is without.
_FEWEST_ROWS = 5  # Fewer rows show nothing.
_P_VALUE = 1e-4  # A suspect must be less likely than this by chance.
_STANDARD_ERRORS = 2.5  # This is the margin of each test of the lookalikes.
# The known rows' range is cut off abruptly unless its half nearer the cut holds this many times as
# many unlabeled rows as the other half.
_ABRUPT = 1.5
_MANY_TIMES = 3  # One count far exceeds another if it is this many times as large.
# Where classes merely overlap, as two normal ones do, the top two thirds of the known rows span
# about this share of the whole fall in the log-odds of being known.
_TOP_FALL_OF_AN_OVERLAP = 0.4
_LEAST_HIDDEN = 0.25  # At least this share of the lookalikes are taken to be positive.
# A quick SVM on the other columns ranks the rows out of fold.
_N_FOLDS = 3
_QUICK_C = 0.5
_QUICK_TOLERANCE = 0.01
_MOST_TRAINED = 1000  # It trains on so many rows of each side.
_MOST_SCORED = 10_000
_MOST_QUOTED = 3


@dataclass(frozen=True)
class _Suspect:
    column: str
    trait: Mask  # It is commoner among the known rows.
    description: str  # This is a clause, such as "it is blank".
    is_gap: bool = False
    is_exact: bool = False  # It is a gap or a set of values, and no range or word.


@dataclass(frozen=True)
class _Sides:
    """The known positives beside the unlabeled rows. Its tests take counts for many traits."""

    rows: Dataset
    X: Matrix

    @cached_property
    def n_known(self) -> int:
        return int(self.rows.labeled.sum())

    @cached_property
    def n_pile(self) -> int:
        return len(self.rows.labeled) - self.n_known

    @cached_property
    def pile_weight(self) -> float:
        """How many times more thinly the pile was sampled than the known rows."""
        pile_size = self.rows.n_open + np.count_nonzero(self.rows.reviewed)
        return max(pile_size / self.n_pile * self.n_known / self.rows.n_known, 1)

    def count(self, traits: Mask) -> tuple[Integers, Integers]:
        """The known and the unlabeled rows that have each trait, of rows by traits."""
        known = traits[self.rows.labeled].sum(axis=0)
        return known, traits.sum(axis=0) - known

    def sample_lacks(self, known: Integers, pile: Integers) -> Mask:
        """Whether next to none of the held unlabeled rows have a trait."""
        return pile * self.pile_weight <= _NEXT_TO_NONE * known

    def pile_lacks(self, known: Integers, pile: Integers) -> Mask:
        """Whether there is no room for hidden positives with a trait, even beyond the sample."""
        return self.sample_lacks(known, pile) & (known >= _FEWEST_ROWS * self.pile_weight)

    def are_apart(self, known: Integers, pile: Integers) -> Mask:
        """Whether a trait alone tells the two sides apart, as far as the sample shows."""
        return self.sample_lacks(known, pile) & (known >= _MOST * self.n_known)

    def are_suspect(self, known: Integers, pile: Integers) -> Mask:
        """Whether next to no unlabeled rows have a trait, or next to no known rows are without."""
        known_share, pile_share = known / self.n_known, pile / self.n_pile
        pile_lacks = self.pile_lacks(known, pile) & (known_share >= 1 - _MOST)
        known_have = 1 - known_share <= _NEXT_TO_NONE * (1 - pile_share)
        is_suspect = pile_lacks | (known_have & (known_share - pile_share >= _LEAST_SHARE))
        is_suspect |= self.are_apart(known, pile)
        return is_suspect & (bdtrc(known - 1, self.n_known, pile_share) < _P_VALUE)

    def is_total(self, suspect: _Suspect) -> bool:
        """Whether a trait alone tells the known rows from the whole pile."""
        counts = self.count(suspect.trait)
        if not self.are_apart(*counts):
            return False
        if self.pile_lacks(*counts):
            return True
        # The sample is so thin that it may have missed every hidden positive.
        return suspect.is_exact and self._n_in_pile(suspect) <= _NEXT_TO_NONE * self.rows.n_known

    def _n_in_pile(self, suspect: _Suspect) -> int:
        """The unlabeled rows of the files that have a trait, or may have it."""
        rows, name = self.rows, _columns_of(suspect.column, self.rows.columns)[0].name
        hashes = rows.collect(partial(cell_hashes, name=name))
        having, lacking = np.unique(hashes[suspect.trait]), np.unique(hashes[~suspect.trait])
        # The side with fewer distinct cells is the one that the held rows show in full.
        invert = len(lacking) < len(having)
        count = partial(_n_with_cells, rows.row_filter, name, lacking if invert else having, invert)
        return sum(rows.pile.map(count, "checking a column"))

    def evidence(self, suspect: _Suspect) -> str:
        known, pile = self.count(suspect.trait)
        return (
            f"{suspect.description} in {known / self.n_known:.0%} of the known positives and"
            f" {pile / self.n_pile:.0%} of the unlabeled rows"
        )


def _n_with_cells(
    row_filter: RowFilter, name: str, hashes: np.ndarray, invert: bool, rows: Batch
) -> int:
    parts = [part for part in row_filter.sort(rows) if len(part)]
    return sum(int(np.isin(cell_hashes(part, name), hashes, invert=invert).sum()) for part in parts)


def _by_gaps(sides: _Sides, names: Sequence[str], gaps: Mask) -> Iterator[_Suspect]:
    """`gaps` is rows by `names`."""
    for traits, state in (gaps, "blank"), (~gaps, "filled"):
        for j in np.flatnonzero(sides.are_suspect(*sides.count(traits))).tolist():
            yield _Suspect(names[j], traits[:, j], f"it is {state}", is_gap=True, is_exact=True)


def _by_marks(sides: _Sides, spans: Sequence[Span]) -> Iterator[_Suspect]:
    """For numbers and vectors, whose last feature marks their gaps if it is 0 or 1 throughout."""
    spans = [span for span in spans if len(span.features) > 1]
    last = to_dense(sides.X[:, np.array([span.features[-1] for span in spans], int)])
    is_mark = ((last == 0) | (last == 1)).all(axis=0)
    names = [span.column for span in compress(spans, is_mark)]
    return _by_gaps(sides, names, last[:, is_mark] == 1)


def _by_levels(sides: _Sides, name: str, level_of: Callable[[str], str]) -> Iterator[_Suspect]:
    codes, keys = key_codes(sides.rows.chunks, name, level_of)
    codes, labeled = codes[sides.rows.file_order], sides.rows.labeled
    is_gap = np.array([cells.is_missing(key) for key in keys])
    yield from _by_gaps(sides, [name], is_gap[codes, None])

    known = np.bincount(codes[labeled], minlength=len(keys))
    pile = np.bincount(codes[~labeled], minlength=len(keys))
    only_known = sides.sample_lacks(known, pile)
    in_known = known / sides.n_known > _NEXT_TO_NONE * pile / sides.n_pile
    # By Good and Turing, the levels seen once tell how many more rows would bring a new one.
    known_by_chance = sides.n_known * (pile == 1).sum() / sides.n_pile
    for levels, n_by_chance in (only_known, known_by_chance), (in_known, (known == 1).sum()):
        levels = levels & (known > 0)
        n_beyond_chance = np.maximum(known[levels].sum() - round(n_by_chance), 0)
        if sides.are_suspect(n_beyond_chance, pile[levels].sum()):
            commonest = [keys[k] for k in np.argsort(-known, kind="stable") if levels[k]]
            quoted = quote_some(commonest, _MOST_QUOTED)
            yield _Suspect(name, levels[codes], f"it is {quoted}", is_exact=True)


def _by_numbers(sides: _Sides, spans: Sequence[Span]) -> Iterator[_Suspect]:
    scores = to_dense(sides.X[:, np.array([span.features[0] for span in spans], int)])
    labeled = sides.rows.labeled
    known = np.sort(scores[labeled], axis=0)
    tail = int(len(known) * (1 - _MOST) / 2)
    median = known[len(known) // 2]
    for low, high in (known[tail], known[-1 - tail]), (median, np.inf), (-np.inf, median):
        traits = (scores >= low) & (scores <= high)
        counts = sides.count(traits)
        is_lacking = sides.pile_lacks(*counts) | sides.are_apart(*counts)
        for j in np.flatnonzero(is_lacking & sides.are_suspect(*counts)).tolist():
            is_exact = not (np.ptp(known[:, j]) and np.ptp(scores[~labeled, j]))
            yield _Suspect(spans[j].column, traits[:, j], "it lies in one range", is_exact=is_exact)

    # The positives of an honest feature thin out towards the other rows. These stop abruptly.
    traits = (scores >= known[0]) & (scores <= known[-1])
    for j in np.flatnonzero(sides.are_suspect(*sides.count(traits))).tolist():
        own, is_inside = scores[:, j], traits[:, j]
        inside = own[~labeled & is_inside]
        n_below, n_above = (inside < median[j]).sum(), (inside > median[j]).sum()
        is_cut_below = (own[~is_inside] < median[j]).mean() > 1 / 2
        near, far = (n_below, n_above) if is_cut_below else (n_above, n_below)
        if near <= _ABRUPT * far:
            yield _Suspect(spans[j].column, is_inside, "it lies in one range")


def _by_blank_texts(sides: _Sides, span: Span) -> Iterator[_Suspect]:
    """A blank abstract that the title stands in for is not blank."""
    is_blank = blank_cells(sides.rows.chunks, span.column)[sides.rows.file_order]
    is_blank[is_blank] = sides.X[is_blank][:, span.features].getnnz(axis=1) == 0
    return _by_gaps(sides, [span.column], is_blank[:, None])


def _by_words(sides: _Sides, span: Span, preparation: Preparation) -> Iterator[_Suspect]:
    """By a word or a bit that nearly all rows of one side have, and the other side lacks."""
    X = sparse.csr_matrix(sides.X)
    known = X[sides.rows.labeled].getnnz(axis=0)[span.features]
    pile = X.getnnz(axis=0)[span.features] - known
    without = sides.n_known - known, sides.n_pile - pile
    for is_present, counts in (True, (known, pile)), (False, without):
        features = span.features[sides.are_apart(*counts)].tolist()
        by_column = {preparation.column_names[j]: j for j in features}
        for name, feature in by_column.items():
            trait = (to_dense(X[:, [feature]]).ravel() != 0) == is_present
            if span.column:
                word = preparation.feature_names()[feature].removeprefix(f"{name}: ")
                # A prefix or a suffix that one side has throughout is how its source wrote it.
                is_exact = span.kind == "runs" and bool(sides.pile_lacks(*sides.count(trait)))
                clause = f"it {'has' if is_present else 'lacks'} {quote(word)}"
                yield _Suspect(name, trait, clause, is_exact=is_exact)
            else:
                clause = "it is not 0" if is_present else "it is 0"
                yield _Suspect(name, trait, clause, is_exact=True)


def _suspects(sides: _Sides, preparation: Preparation) -> Iterator[_Suspect]:
    numbers = [span for span in preparation.spans if span.kind == "number"]
    others = [span for span in preparation.spans if span.kind != "number"]
    yield from _by_marks(sides, numbers + [span for span in others if span.kind == "vector"])
    yield from _by_numbers(sides, numbers)
    for span in others:
        if span.kind == "category":
            encoder, _ = preparation.encoder_of(span.features[0])
            yield from _by_levels(sides, span.column, encoder.level_of)
        if span.kind in ("words", "runs") and span.column:
            yield from _by_blank_texts(sides, span)
        if span.is_sparse:
            yield from _by_words(sides, span, preparation)


def _held_out_ranks(X: Matrix, labeled: Mask) -> Floats:
    """Each row's rank within its fold, from 0 to 1, by an SVM that was trained on the others."""
    ranks = np.zeros(len(labeled))
    if not X.shape[1] or min(labeled.sum(), (~labeled).sum()) < _N_FOLDS:
        return ranks
    # The unlabeled rows, and then the known ones, are dealt to the folds in turn.
    folds = (rankdata(labeled.astype(int), "ordinal") - 1) % _N_FOLDS
    for fold in range(_N_FOLDS):
        is_held_out = folds == fold
        train = _sample_of_each(labeled, ~is_held_out, _MOST_TRAINED)
        svm = WeightedSVC(C=_QUICK_C, class_weight="balanced", tol=_QUICK_TOLERANCE, n_threads=1)
        margins = svm.fit(X[train], labeled[train]).margin(X[is_held_out])
        ranks[is_held_out] = rankdata(margins, "max") / len(margins)
    return ranks


def _sample_of_each(labeled: Mask, among: Mask, most: int) -> Integers:
    return np.concatenate([sample_of(np.flatnonzero(s & among), most) for s in (labeled, ~labeled)])


@dataclass(frozen=True)
class _Lookalikes:
    """A sample of the rows, cut where the other columns rank the thirds of the known rows."""

    rows: Integers
    labeled: Mask
    third: Integers  # This is 0 at the top. The lookalikes are the unlabeled rows of 0 and 1.
    pile_weight: float

    @classmethod
    def by(cls, features: Mask, sides: _Sides) -> "_Lookalikes":
        all_labeled = sides.rows.labeled
        rows = _sample_of_each(all_labeled, ~sides.rows.same_rows.is_repeat, _MOST_SCORED)
        labeled = all_labeled[rows]
        ranks = _held_out_ranks(sides.X[rows][:, features], labeled)
        third = (ranks[:, None] < np.quantile(ranks[labeled], [1 / 3, 2 / 3])).sum(axis=1)
        thinning = sides.n_pile / (~labeled).sum() * labeled.sum() / sides.n_known
        return cls(rows, labeled, third, sides.pile_weight * thinning)

    @cached_property
    def _counts(self) -> Floats:
        """The known rows of each third, and then the unlabeled rows."""
        sides = self.labeled, ~self.labeled
        return np.array([np.bincount(self.third[side], minlength=3) for side in sides], float)

    @property
    def are_absent(self) -> bool:
        """Whether the other columns set the known rows apart too, so that nothing is hidden."""
        known, pile = self._counts[:, :2].sum(axis=1)
        return bool(pile * self.pile_weight <= max(_NEXT_TO_NONE * known, 1))

    @property
    def are_many(self) -> bool:
        """Whether they far outnumber the known rows, at the top of a useful ranking."""
        known, pile = self._counts + 1 / 2
        top, _, bottom = known / pile
        return bool(_MANY_TIMES * bottom < top < 1 / _MANY_TIMES)

    @property
    def level_off(self) -> bool:
        """Whether the odds of being known level off at the top, as hidden positives make them."""
        known, pile = self._counts + 1 / 2
        top, middle, bottom = np.log(known / pile)
        error = np.sqrt((1 / known + 1 / pile)[:2].sum())
        return bool(
            top - middle + _STANDARD_ERRORS * error < _TOP_FALL_OF_AN_OVERLAP * (top - bottom)
        )

    def _rise(self, trait: Mask) -> tuple[float, float, float]:
        """How much commoner a trait is in them than in the rest of the pile; its margin of error;
        and how much commoner it is in the known rows beside them."""
        trait, is_top = trait[self.rows], self.third < 2
        high, low = trait[is_top & ~self.labeled], trait[~is_top & ~self.labeled]
        if min(len(high), len(low)) < _FEWEST_ROWS:
            return 0.0, np.inf, 0.0
        share = (high.sum() + low.sum() + 1) / (len(high) + len(low) + 2)
        margin = _STANDARD_ERRORS * np.sqrt(share * (1 - share) * (1 / len(high) + 1 / len(low)))
        return high.mean() - low.mean(), margin, trait[is_top & self.labeled].mean() - low.mean()

    def are_like_the_rest(self, trait: Mask) -> bool:
        rise, margin, contrast = self._rise(trait)
        return bool(abs(rise) <= margin and rise + margin < _LEAST_HIDDEN * contrast)

    def rule_out_condition(self, trait: Mask) -> bool:
        """Whether they have a trait more often than if the known rows had been picked by it."""
        rise, margin, contrast = self._rise(trait)
        known, pile = self._counts
        taken = (known[:2].sum() / pile[:2].sum() - known[2] / pile[2]) / self.pile_weight
        return bool(rise - margin > -contrast * taken)


def _is_giveaway(suspect: _Suspect, sides: _Sides, lookalikes: _Lookalikes) -> bool:
    trait = suspect.trait
    if suspect.is_exact and sides.is_total(suspect):
        return True
    if not lookalikes.are_like_the_rest(trait):
        return False
    # With nothing hidden, they would be like the rest in a mark of the class too.
    if sides.pile_lacks(*sides.count(trait)):
        return lookalikes.level_off or (suspect.is_exact and lookalikes.are_many)
    # Under case-control no known rows are taken out of the pile, so a condition cannot show.
    is_no_condition = not sides.rows.inputs.case_control and lookalikes.rule_out_condition(trait)
    if suspect.is_gap:  # A gap is seldom honest, so less will do.
        return lookalikes.level_off or (is_no_condition and lookalikes.are_many)
    return lookalikes.level_off and is_no_condition


def find_giveaways(rows: Dataset, preparation: Preparation, X: Matrix) -> dict[str, str]:
    """The evidence against each column that gives the labels away. `X` is in the files' order."""
    sides = _Sides(rows, X)
    if preparation.takes_matrix or min(sides.n_known, sides.n_pile) < _FEWEST_ROWS:
        return {}
    suspects = list(_suspects(sides, preparation))
    if not suspects:
        return {}
    suspected = {suspect.column for suspect in suspects}
    is_other = np.array([name not in suspected for name in preparation.column_names])
    lookalikes = _Lookalikes.by(is_other, sides)
    if lookalikes.are_absent:
        return {}

    found: dict[str, str] = {}
    for suspect in suspects:
        if _is_giveaway(suspect, sides, lookalikes):
            found.setdefault(suspect.column, sides.evidence(suspect))
    # If an honest column sets the known rows apart as well, the class is simply separable.
    # An exact trait that does so is among those found.
    honest = (other for other in suspects if not (other.is_exact or other.column in found))
    if any(map(sides.is_total, honest)):
        return {}
    return found


def _columns_of(name: str, columns: Sequence[Column]) -> list[Column]:
    """The column of that name, or the components of that vector."""
    for name_of in (str, vector_of):
        found = [column for column in columns if name_of(column.name) == name]
        if found:
            return found
    return [column for column in columns if column.role == "feature"]  # They make one embedding.


def without_giveaways(columns: Sequence[Column], found: dict[str, str]) -> list[Column]:
    """`columns`, with the giveaways ignored where that may be done. A warning names each."""
    parts = {name: _columns_of(name, columns) for name in found}
    given = {name for name, own in parts.items() if any(c.basis == "given" for c in own)}
    left_out = {c.name for name, own in parts.items() if name not in given for c in own}
    is_all = left_out.issuperset(names_with(columns, *FEATURE_ROLES))
    for name, evidence in found.items():
        if name in given:
            outcome = "It is used, since it was given a role"
        elif is_all:
            outcome = "It is used, since nothing else is left to learn from"
        else:
            role = parts[name][0].role
            flag = "--categorical" if role == "category" else f"--{role}"
            outcome = f"It was left out; to keep it, give it a role, as with {flag}"
        message = f"column {quote(name)} gives the labels away: {evidence}. {outcome}"
        warn_caller(message, LabelsStandApartWarning)
    return [
        replace(c, role="ignored", reason=GIVEAWAY) if c.name in left_out and not is_all else c
        for c in columns
    ]
