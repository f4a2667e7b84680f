"""What repeated rows mean for a fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pu_svm._app.dataset.dataset import Dataset
from pu_svm._app.dataset.identity.sets import linked_sets
from pu_svm._base.messages import count_of, warn
from pu_svm._base.types import Floats, Integers, Mask

_SHARE_WORTH_A_WARNING = 0.1  # of the rows that are copies
# The pile probably includes the known positives if this share of them have an equal in it, beyond
# a multiple of the share that chance explains, and if those are enough rows.
_SHARE_FOUND_IN_PILE = 0.2
_MULTIPLE_OF_CHANCE = 3
_FEWEST_FOUND_IN_PILE = 3


@dataclass(frozen=True)
class Repeats:
    """What the repeated rows of a dataset mean for a fit.

    A copy in another fold gives its twin away, and a known positive that is listed twice counts
    twice. Repeats that an id or a paper's fields reveal can be found in any chunk, so `KnownRows`
    drops them as the pile streams by. Exact copies can be told from chance only among the rows
    that are held, so they stay, and here they get the weight zero or a shared fold.
    """

    alike: Integers  # a number for each row, which the rows that must share a fold have in common
    repeated_known: Mask  # known rows that repeat an earlier one
    of_known: Mask  # open rows that are a known positive over again
    n_equal_to_known: int  # open rows that equal a known positive, be it by chance
    n_known_alike: int  # known rows that are like an earlier known row
    n_in_pile: int  # open rows that are like an earlier open row

    @classmethod
    def of(cls, rows: Dataset) -> Self:
        same = rows.same_rows
        known, is_open = rows.labeled, rows.is_open
        of_known = is_open & known[same.first]
        equal_to_known = np.isin(same.fingerprints[is_open], same.fingerprints[known])
        return cls(
            alike=same.alike,
            repeated_known=known & same.is_repeat,
            of_known=of_known,
            n_equal_to_known=int(equal_to_known.sum()),
            n_known_alike=_n_repeats(same.alike[known]),
            n_in_pile=_n_repeats(same.alike[is_open & ~of_known]),
        )

    def weights(self, given: Floats | None) -> Floats | None:
        """A known positive counts once, so its repeats get the weight zero."""
        is_repeat = self.repeated_known | self.of_known
        if not is_repeat.any():
            return given
        return np.where(is_repeat, 0.0, 1.0 if given is None else given)

    def groups(self, given: Integers | None) -> Integers | None:
        """Groups for the folds that split neither the given groups nor rows that are alike."""
        n_rows = len(self.alike)
        if self.alike.max() == n_rows - 1:  # No two rows are alike.
            return given
        if given is None:
            return self.alike
        # Each row links its set of alike rows to its group, which is numbered after those sets.
        return linked_sets(2 * n_rows, self.alike, n_rows + given)[self.alike]

    def warn(self, rows: Dataset) -> None:
        warn_if_pile_includes_known(rows)
        if self.n_known_alike > _SHARE_WORTH_A_WARNING * rows.labeled.sum():
            count = count_of(self.n_known_alike, "known positive")
            effect = "count once" if self.repeated_known.any() else "share a fold"
            warn(f"{count} are exact copies of others; copies {effect}")
        if self.n_in_pile > _SHARE_WORTH_A_WARNING * rows.is_open.sum():
            warn(
                f"{count_of(self.n_in_pile, 'unlabeled row')} are copies of others; copies share a"
                " fold, and each is listed and counted as a row. A review offers and counts them"
                " once"
            )


def _n_repeats(values: Integers) -> int:
    return len(values) - len(np.unique(values))


def warn_if_pile_includes_known(rows: Dataset) -> None:
    if rows.inputs.case_control or not (rows.n_known and rows.open_chunks):
        return
    known = rows.same_rows.fingerprints[rows.labeled]
    pile = rows.same_rows.fingerprints[rows.is_open]
    n_equal = int(np.isin(pile, known).sum())
    if n_equal < _FEWEST_FOUND_IN_PILE:
        return
    held_share = len(pile) / rows.n_open
    by_chance = np.mean(np.unique(pile, return_counts=True)[1] > 1)
    least_share = _SHARE_FOUND_IN_PILE * held_share + _MULTIPLE_OF_CHANCE * by_chance
    if np.isin(known, pile).mean() >= least_share:
        count = count_of(round(n_equal / held_share), "unlabeled row")
        warn(
            f"{'about ' if held_share < 1 else ''}{count} equal a known positive. If the unlabeled"
            " files include the positives themselves, --drop-overlap takes them off the list"
        )
