"""A random sample of a pile, guided by a model, that counts the pile's positives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pu_svm._app.dataset.verdicts import BLANK, NO, UNSURE, YES, is_decided, parse_verdicts
from pu_svm._app.review.counting.strata import LEAST_CHECKS_PER_STRATUM, Strata, plan_strata
from pu_svm._app.review.file.ledger import Ledger
from pu_svm._base.checks import check_number
from pu_svm._base.types import Integers, Mask
from pu_svm.exceptions import InputError

Seed = int | Sequence[int] | np.random.Generator | np.random.RandomState | None

OUTSIDE = -1  # the stratum of a row that the audit does not cover
LEAST_SHARE_ANSWERED = 0.35  # of the start of a sheet, for that part to count as a sample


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
    """

    rows: np.ndarray
    strata: np.ndarray
    expected_rates: np.ndarray

    @classmethod
    def draw(cls, probabilities: ArrayLike, n: int, random_state: Seed = None) -> "Audit":
        """Draw `n` rows, or all if the pile has no more, given each row's chance to be positive."""
        probabilities = _check_probabilities(probabilities)
        check_number("n", n, at_least=1, integer=True)
        rng = _generator(random_state)
        shuffled = rng.permutation(len(probabilities))  # so that ties fall at random
        order = shuffled[np.argsort(-probabilities[shuffled], kind="stable")]
        sizes, checks = plan_strata(probabilities[order], min(n, len(order)))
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
        answers = parse_verdicts(verdicts)
        if len(answers) != len(self.rows):
            raise InputError(
                f"got {len(answers):,} verdicts for {len(self.rows):,} rows; give None for a row"
                " that is not yet checked"
            )
        if (answers == BLANK).all():
            raise InputError("no row has a verdict yet")
        if _has_only_yeses(answers):
            raise InputError(
                "only the yeses are filled in, so a row that was checked cannot be told from one"
                " that was not; give the noes too"
            )
        n_yes, n_no = int((answers == YES).sum()), int((answers == NO).sum())
        codes = np.zeros(len(self.strata), int)
        codes[self.rows] = answers
        left = self.tally(as_sampled(answers), codes).count_left()
        count, low, high = left.summarize(confidence, len(self.strata) - n_yes - n_no)
        return n_yes + count, n_yes + low, n_yes + high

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
        while enough > max(1.03 * too_few, too_few + 1):  # closer would be false precision
            middle = max(round((too_few * enough) ** 0.5), too_few + 1)
            if _margin(ordered, middle, confidence) <= wanted:
                enough = middle
            else:
                too_few = middle
        return enough

    def tally(self, answers: np.ndarray, later: np.ndarray, within: Mask | None = None) -> Strata:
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
        n_yes, n_no, n_unsure = (count(self.rows[answers == code]) for code in (YES, NO, UNSURE))
        return Strata(
            size=count(np.arange(len(self.strata))),
            expected_rate=self.expected_rates,
            n_yes=n_yes,
            n_no=n_no,
            n_unsure=n_unsure,
            n_found_later=count(is_unsampled & (later == YES)),
            n_unread=count(is_unsampled & ~is_decided(later)),
        )

    def __repr__(self) -> str:
        return f"Audit({len(self.rows):,} of {np.count_nonzero(self.strata != OUTSIDE):,} rows)"


@dataclass
class AuditRecord:
    """An audit as a review keeps it, with the answers that it has so far."""

    audit: Audit
    kind: str  # "guided" or "plain"
    time: str
    drawn_after: int  # the length of the verdict log when it was drawn
    closed_after: int | None = None

    def answers(self, ledger: Ledger) -> np.ndarray:
        """The verdict codes of its rows. Once it is closed, a row may be read for its rank."""
        codes = ledger.codes[self.audit.rows]
        if self.closed_after is None or (codes != BLANK).all():
            return codes
        return np.where(ledger.first[self.audit.rows] <= self.closed_after, codes, BLANK)

    def sample(self, ledger: Ledger) -> np.ndarray:
        """The answers that the count may use. A row that was passed over can be decided later."""
        sampled, codes = as_sampled(self.answers(ledger)), ledger.codes[self.audit.rows]
        return np.where((sampled != BLANK) & is_decided(codes), codes, UNSURE * (sampled != BLANK))

    def is_in_order(self, ledger: Ledger) -> bool:
        """Whether its rows were answered from the first on, with none left out."""
        return _is_in_order(self.answers(ledger))

    def n_skipped(self, ledger: Ledger) -> int:
        return int((self.sample(ledger)[ledger.codes[self.audit.rows] == BLANK] != BLANK).sum())


def _has_only_yeses(answers: Integers) -> bool:
    """Whether rows were left blank between the answers, and none of those is a no."""
    return not (answers == NO).any() and not _is_in_order(answers)


def _is_in_order(answers: Integers) -> bool:
    return bool((answers[: np.count_nonzero(answers != BLANK)] != BLANK).all())


def as_sampled(answers: np.ndarray) -> np.ndarray:
    """Verdict codes as a count may use them: only the start of the drawn order is a random sample.

    It runs as far as a fair share of the rows is answered. A row that was passed over within it may
    have been for its verdict, so it is taken for unsure.
    """
    if _has_only_yeses(answers):
        return np.full_like(answers, BLANK)
    gains = np.append(0, np.cumsum((answers != BLANK) - LEAST_SHARE_ANSWERED))
    in_sample = np.arange(len(answers)) < gains.argmax()
    return np.where(answers == BLANK, UNSURE, answers) * in_sample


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


def _generator(random_state: Seed) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def _margin(ordered: np.ndarray, n: int, confidence: float) -> float:
    sizes, checks = plan_strata(ordered, min(n, len(ordered)))
    rates = np.add.reduceat(ordered, sizes.cumsum() - sizes) / sizes
    none = np.zeros(len(sizes), int)
    n_yes = rates * checks
    strata = Strata(sizes, rates, n_yes, checks - n_yes, none, none, sizes - checks)
    _, low, high = strata.count_left().summarize(confidence, len(ordered))
    return (high - low) / 2
