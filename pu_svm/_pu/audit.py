"""A random sample of a pile, guided by a model, that counts the pile's positives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from pu_svm._base.checks import check_number
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import BLANK, NO, UNSURE, YES, is_decided, parse_verdicts
from pu_svm._pu.depth_curves import N_DRAWS, Count
from pu_svm._storage.kinds import check_columns, saved_as
from pu_svm.exceptions import InputError

Seed = int | Sequence[int] | np.random.Generator | np.random.RandomState | None

OUTSIDE = -1  # A row that the audit does not cover has this stratum.
LEAST_SHARE_ANSWERED = 0.35  # A sheet's start counts as a sample if this share is answered.
_CLOSE_ENOUGH = 1.03  # To plan the number of checks more closely would be false precision.

MOST_STRATA = 8
LEAST_CHECKS_PER_STRATUM = 10
# Models fitted to biased labels count too low, so the plan expects more than they say.
RAISE_IN_LOG_ODDS = 1.0
# This share of the checks is spread evenly, for the positives that the model does not expect.
EVEN_SHARE = 0.45
# A sample with no find does not prove that there is none. So the high end of the range supposes a
# fraction of one more yes, and the low end a fraction of one more no.
PSEUDO_ROWS = 0.3  # The strata share this many.
PSEUDO_ROWS_PER_STRATUM = 0.1
# With several strata the range is not exact, so each check counts as a little less than one.
EFFECTIVE_CHECK = 0.9
_LEAST_PROBABILITY = 1e-6
# If fewer draws than this agree with the later finds, the stratum's sample was unlucky.
_LEAST_DRAWS_KEPT = 100


@saved_as("audit")
@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Rows to check, from which the positives of a whole pile are counted without bias.

    Make one with `draw`, from any model's probabilities, or with `from_sample`. The count and its
    range rest on the random draw alone: a poor model makes the range wide, not wrong.

    Attributes
    ----------
    rows : ndarray of int
        The positions in the pile of the rows to check, in random order.
    strata : ndarray of int
        The stratum of each row of the pile, from 0 for the likeliest.
    expected_rates : ndarray of float
        The mean probability of each stratum.

    Examples
    --------
    >>> import numpy as np
    >>> from pu_svm import Audit
    >>> probabilities = np.linspace(1, 0, 1000) ** 4
    >>> is_positive = np.arange(1000) < 200  # This stands in for your checks.
    >>> audit = Audit.draw(probabilities, 100, random_state=0)
    >>> audit
    Audit(100 of 1,000 rows)
    >>> count, low, high = audit.estimate(is_positive[audit.rows])
    >>> low <= 200 <= high
    True
    """

    rows: np.ndarray
    strata: np.ndarray
    expected_rates: np.ndarray

    @classmethod
    def draw(cls, probabilities: ArrayLike, n: int, random_state: Seed = None) -> "Audit":
        """Draw `n` rows, or all if the pile has no more, given each row's chance to be positive."""
        probabilities = _check_probabilities(probabilities)
        check_number("n", n, at_least=1, integer=True)
        if isinstance(random_state, np.random.RandomState):
            random_state = random_state.randint(2**31)
        rng = np.random.default_rng(random_state)
        shuffled = rng.permutation(len(probabilities))  # Ties then fall at random.
        order = shuffled[np.argsort(-probabilities[shuffled], kind="stable")]
        sizes, checks = _plan_strata(probabilities[order], min(n, len(order)))
        # Even steps from a random start give every row of a stratum the same chance, and cover
        # its scores more evenly than independent draws do.
        places = [
            start + (rng.integers(size) + size * np.arange(count)) // count
            for start, size, count in zip(sizes.cumsum() - sizes, sizes, checks, strict=True)
        ]
        strata = np.empty(len(order), np.int8)
        strata[order] = np.repeat(np.arange(len(sizes)), sizes)
        rows = rng.permutation(order[np.concatenate(places)])
        return cls(rows, strata, np.bincount(strata, probabilities) / sizes)

    @classmethod
    def from_sample(cls, rows: ArrayLike, pile_size: int) -> "Audit":
        """Use a plain random sample that you drew: the positions `rows`, of `pile_size` rows."""
        check_number("pile_size", pile_size, at_least=1, integer=True)
        rows = np.asarray(rows)
        if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iu":
            raise InputError("rows must be a list of one or more positions in the pile")
        if rows.min() < 0 or rows.max() >= pile_size or len(np.unique(rows)) < len(rows):
            raise InputError(f"rows must be different positions from 0 to {pile_size - 1}")
        return cls(rows, np.zeros(pile_size, np.int8), np.array([0.5]))

    def estimate(self, verdicts: ArrayLike, confidence: float = 0.95) -> tuple[float, int, int]:
        """The number of positives in the whole pile, and the low and high ends of its range.

        `verdicts` has one value for each of `rows`: "yes", True or 1; "no", False, 0 or -1;
        "unsure", which is a no for the low end and a yes for the high; or None, NaN or "" for a
        row not yet checked. Check the rows in their order, so that any part is random too: one
        that is passed over counts as unsure. A sheet with only its yeses filled in is refused.
        """
        check_confidence(confidence)
        codes = np.zeros(len(self.strata), int)
        codes[self.rows] = check_answers(verdicts, self.rows)
        n_yes = int((codes == YES).sum())
        count, low, high = self.count_left(codes, confidence)
        return n_yes + count, n_yes + low, n_yes + high

    def count_left(
        self, codes: np.ndarray, confidence: float, stands_for: float = 1.0
    ) -> tuple[float, int, int]:
        """The positives with no yes or no, and their range, from each row's verdict code.

        If the pile is itself a random sample, each of its rows `stands_for` so many.
        """
        strata = self.tally(as_sampled(codes[self.rows]), codes)
        unseen = np.round(strata.size * (stands_for - 1)).astype(np.int64)
        strata = replace(strata, size=strata.size + unseen, n_unread=strata.n_unread + unseen)
        n_undecided = int(strata.size.sum() - is_decided(codes).sum())
        return strata.count_left().summarize(confidence, n_undecided)

    @staticmethod
    def expected_margin(probabilities: ArrayLike, n: int, confidence: float = 0.95) -> float:
        """Half the width that the range of `n` checks will have, if the probabilities are right."""
        check_number("n", n, at_least=1, integer=True)
        check_confidence(confidence)
        return _margin(np.sort(_check_probabilities(probabilities))[::-1], n, confidence)

    @staticmethod
    def checks_needed(probabilities: ArrayLike, precision: float, confidence: float = 0.95) -> int:
        """About how many checks give a range within `precision` of the count: 0.1 is 10%."""
        check_number("precision", precision, above=0)
        check_confidence(confidence)
        ordered = np.sort(_check_probabilities(probabilities))[::-1]
        wanted = precision * ordered.sum()
        too_few, enough = LEAST_CHECKS_PER_STRATUM, len(ordered)
        while enough > max(_CLOSE_ENOUGH * too_few, too_few + 1):
            middle = max(round((too_few * enough) ** 0.5), too_few + 1)
            if _margin(ordered, middle, confidence) <= wanted:
                enough = middle
            else:
                too_few = middle
        return enough

    def tally(self, answers: np.ndarray, later: np.ndarray, within: Mask | None = None) -> "Strata":
        """Sums for each stratum, from the verdict codes of `rows` and those of the whole pile.

        `later` is used only where `answers` has none. With the mask `within`, only the positives
        among those rows are counted: every other row is taken for a no.
        """

        def count(rows: Integers | Mask) -> Integers:
            strata = self.strata[rows]
            return np.bincount(strata[strata != OUTSIDE], minlength=len(self.expected_rates))

        if within is not None:
            answers = np.where(within[self.rows] | (answers == BLANK), answers, NO)
            later = np.where(within, later, NO)
        is_unsampled = np.ones(len(self.strata), bool)
        is_unsampled[self.rows[answers != BLANK]] = False
        return Strata(
            size=count(np.arange(len(self.strata))),
            expected_rate=self.expected_rates,
            n_yes=count(self.rows[answers == YES]),
            n_no=count(self.rows[answers == NO]),
            n_unsure=count(self.rows[answers == UNSURE]),
            n_found_later=count(is_unsampled & (later == YES)),
            n_unread=count(is_unsampled & ~is_decided(later)),
        )

    def check_saved(self) -> None:
        check_columns("the audit's rows", self.rows, len(self.strata))
        check_columns("the audit's strata", self.strata, len(self.expected_rates))

    def __repr__(self) -> str:
        return f"Audit({len(self.rows):,} of {np.count_nonzero(self.strata != OUTSIDE):,} rows)"


def check_answers(verdicts: ArrayLike, rows: Integers) -> np.ndarray:
    """The codes of the verdicts on an audit's `rows`."""
    answers = parse_verdicts(verdicts)
    if len(answers) != len(rows):
        raise InputError(
            f"got {len(answers):,} verdicts for {len(rows):,} rows; give None for a row"
            " that is not yet checked"
        )
    if _is_reordered(verdicts, rows):
        raise InputError(
            "the verdicts' index shows that they were reordered; give them in the order of the"
            " audit's rows"
        )
    if (answers == BLANK).all():
        raise InputError("no row has a verdict yet")
    if _has_only_yeses(answers):
        raise InputError(
            "only the yeses are filled in, so a row that was checked cannot be told from one"
            " that was not; give the noes too"
        )
    return answers


def _is_reordered(verdicts: ArrayLike, rows: Integers) -> bool:
    """Whether they are a Series whose index has the rows, or their places, in another order."""
    if not hasattr(verdicts, "keys"):
        return False
    index, orders = list(verdicts.keys()), (rows.tolist(), list(range(len(rows))))
    return index not in orders and any(set(index) == set(order) for order in orders)


def _has_only_yeses(answers: Integers) -> bool:
    """Whether rows were left blank between the answers, and none of those is a no."""
    return not (answers == NO).any() and not is_in_order(answers)


def is_in_order(answers: Integers) -> bool:
    return bool((answers[: np.count_nonzero(answers != BLANK)] != BLANK).all())


def as_sampled(answers: np.ndarray) -> np.ndarray:
    """Verdict codes as a count may use them: only the start of the drawn order is a random sample.

    It runs as far as a fair share of the rows is answered. A row that was passed over within it may
    have been for its verdict, so it is taken for unsure.
    """
    if _has_only_yeses(answers):
        return np.full_like(answers, BLANK)
    gains = np.where(answers == BLANK, 0, 1) - LEAST_SHARE_ANSWERED
    end = np.append(0, gains.cumsum()).argmax()
    sampled = np.where(answers == BLANK, UNSURE, answers)
    sampled[end:] = BLANK
    return sampled


def check_confidence(confidence: float) -> None:
    check_number("confidence", confidence, above=0, below=1)


def _check_probabilities(given: ArrayLike) -> np.ndarray:
    probabilities = np.asarray(given, float)
    if probabilities.ndim != 1 or not len(probabilities):
        raise InputError(
            f"expected one probability for each row, not an array of shape {probabilities.shape}"
        )
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise InputError("probabilities must lie between 0 and 1, with none missing")
    return probabilities


def _margin(ordered: np.ndarray, n: int, confidence: float) -> float:
    sizes, checks = _plan_strata(ordered, min(n, len(ordered)))
    rates = np.add.reduceat(ordered, sizes.cumsum() - sizes) / sizes
    none = np.zeros(len(sizes), int)
    n_yes = rates * checks
    strata = Strata(
        size=sizes,
        expected_rate=rates,
        n_yes=n_yes,
        n_no=checks - n_yes,
        n_unsure=none,
        n_found_later=none,
        n_unread=sizes - checks,
    )
    _, low, high = strata.count_left().summarize(confidence, len(ordered))
    return (high - low) / 2


def _plan_strata(ordered: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The size of each stratum and its number of checks, for probabilities in falling order.

    This is Neyman's allocation: checks go where the answer is least certain. The strata are cut
    so that each needs about as many as the next.
    """
    bounded = np.clip(ordered, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    raised = expit(logit(bounded) + RAISE_IN_LOG_ODDS)
    spread = np.sqrt(raised * (1 - raised))
    share = (1 - EVEN_SHARE) * spread / spread.sum() + EVEN_SHARE / len(ordered)
    n_strata = int(np.clip(n // LEAST_CHECKS_PER_STRATUM, 1, MOST_STRATA))
    if ordered[0] == ordered[-1]:
        n_strata = 1
    cuts = np.searchsorted(share.cumsum(), np.arange(1, n_strata) / n_strata) + 1
    sizes = np.diff(np.unique([0, *cuts.clip(max=len(ordered)), len(ordered)]))
    # Equal numbers, except that a stratum which is checked whole passes on what it cannot use.
    checks = np.zeros(len(sizes), int)
    to_place = n
    for n_placed, stratum in enumerate(np.argsort(sizes, kind="stable")):
        checks[stratum] = min(sizes[stratum], to_place // (len(sizes) - n_placed))
        to_place -= checks[stratum]
    return sizes, checks


@dataclass(frozen=True)
class Strata:
    """What is known of each stratum. Every field has one number for each."""

    size: np.ndarray
    expected_rate: np.ndarray  # It follows the plan's probabilities.
    n_yes: np.ndarray  # These three count the sample's answers.
    n_no: np.ndarray
    n_unsure: np.ndarray
    n_found_later: np.ndarray  # These were found outside the sample, after it was drawn.
    n_unread: np.ndarray  # These are outside the sample, and have no yes or no.

    @property
    def n_answered(self) -> np.ndarray:
        return self.n_yes + self.n_no + self.n_unsure

    @property
    def n_unsampled(self) -> np.ndarray:
        return self.size - self.n_answered.round()  # Expected answers have fractions.

    @property
    def rate(self) -> np.ndarray:
        """The share of yeses among the sure answers, or the expected one where there are none."""
        n_sure = self.n_yes + self.n_no
        return np.where(n_sure > 0, self.n_yes / np.maximum(n_sure, 1), self.expected_rate)

    def expected_variance(self, n_left: float) -> float:
        """The variance of the count, if `n_left` positives were spread much as the plan expects.

        It leaves the answers out, or it would favour the audit that happened to see fewer.
        """
        n_rows = max(self.size.sum(), 1)
        shape = self.expected_rate * n_rows / max(self.expected_rate @ self.size, 1e-12)
        n_positive = max(n_left, 1) + self.n_yes.sum() + self.n_found_later.sum()
        rate = (n_positive / n_rows * (EVEN_SHARE + (1 - EVEN_SHARE) * shape)).clip(max=0.5)
        variances = self.size * self.n_unsampled * rate * (1 - rate) / self.n_answered.clip(0.1)
        return float(variances[self.n_unread > 0].sum())

    def estimate_left(self) -> float:
        """The positives among the rows with no yes or no. A noisy estimate can be negative."""
        # A stratum may come out below zero, so that errors cancel and the sum stays unbiased.
        left = self.rate * self.n_unsampled - self.n_found_later
        return float(left.clip(-self.n_unread, self.n_unread).sum() + self.rate @ self.n_unsure)

    def count_left(self, weight: float = 1.0, seed: int = 0) -> Count:
        """`estimate_left`, with its range.

        `weight` is this audit's share in a mean of several, which share one set of pseudo-rows.
        """
        rng = np.random.default_rng(seed)
        pseudo_rows = weight * self._pseudo_rows()
        fewest = _draw(rng, self.n_unsampled, self.n_yes, self.n_no + self.n_unsure + pseudo_rows)
        low = (fewest - self.n_found_later[:, None]).clip(max=self.n_unread[:, None])
        return Count(
            self.estimate_left(),
            low[self.n_unread > 0].sum(axis=0),
            self._most_left(rng, pseudo_rows) + self.n_unsure.sum(),
        )

    def _pseudo_rows(self) -> np.ndarray:
        """Most go to the strata in which one check stands for most rows (Korn and Graubard)."""
        if len(self.size) == 1:
            return np.ones(1)  # This gives a plain sample its exact interval.
        sampling_weight = self.n_unsampled / self.n_answered.clip(1)
        squares = np.where(self.n_unread > 0, sampling_weight**2, 0)
        shared = PSEUDO_ROWS * squares / max(squares.sum(), 1e-12)
        return shared + PSEUDO_ROWS_PER_STRATUM

    def _most_left(self, rng: np.random.Generator, pseudo_rows: np.ndarray) -> np.ndarray:
        n_yes = self.n_yes + self.n_unsure + pseudo_rows
        left = _draw(rng, self.n_unsampled, n_yes, self.n_no) - self.n_found_later[:, None]
        for stratum in np.flatnonzero(self.n_found_later):
            # Later finds rule out the draws that had fewer.
            possible = left[stratum][left[stratum] >= 0]
            if len(possible) >= _LEAST_DRAWS_KEPT:
                left[stratum] = rng.choice(possible, N_DRAWS)
            else:  # The sample was unlucky here, so the later verdicts join it.
                n_rejected = self.n_unsampled - self.n_found_later - self.n_unread
                yes, no = n_yes + self.n_found_later, self.n_no + n_rejected
                left[stratum] = _draw(rng, self.n_unread, yes, no)[stratum]
        return np.minimum(left, self.n_unread[:, None]).sum(axis=0)


def _draw(rng: np.random.Generator, n: np.ndarray, yes: np.ndarray, no: np.ndarray) -> np.ndarray:
    """Beta-binomial draws of the positives among `n` rows: one line for each stratum."""
    shape = (len(n), N_DRAWS)
    worth = EFFECTIVE_CHECK if len(n) > 1 else 1
    yes, no = worth * np.maximum(yes, 1e-9), worth * np.maximum(no, 1e-9)
    rates = rng.beta(yes[:, None], no[:, None], shape)
    return rng.binomial(n.astype(np.int64)[:, None], rates)
