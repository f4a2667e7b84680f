"""What repeated rows mean for a fit.

A copy in another fold gives its twin away, and a known positive that is listed twice counts twice.

Repeats are dealt with in two steps. Those that an id or a paper's fields reveal can be found in any
chunk, so `KnownRows` drops them as the pile streams by. Exact copies can be told from chance only
among the rows that are held, so they stay, and here they get the weight zero or a shared fold.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pu_svm._app.dataset.dataset import Dataset
from pu_svm._app.dataset.identity.sets import linked_sets
from pu_svm._base.messages import count_of, warn
from pu_svm._base.types import Floats, Integers, Mask

SHARE_WORTH_A_WARNING = 0.1
# If this share of the known positives have an equal in the pile, the pile probably includes them.
SHARE_FOUND_IN_PILE = 0.2


@dataclass(frozen=True)
class Repeats:
    alike: Integers  # a number for each row, which the rows that must share a fold have in common
    repeated_known: Mask  # known rows that repeat an earlier one
    of_known: Mask  # open rows that are a known positive over again
    n_equal_to_known: int  # open rows that equal a known positive, be it by chance
    n_known_alike: int  # known rows that are like an earlier known row
    n_in_pile: int  # open rows that are like an earlier open row

    @classmethod
    def of(cls, rows: Dataset) -> Self:
        same, known, is_open = rows.same_rows, rows.labeled, rows.is_open
        of_known = is_open & known[same.first]
        n_equal = int(np.isin(same.fingerprints[is_open], same.fingerprints[known]).sum())
        n_known, n_open = (
            int(which.sum()) - len(np.unique(same.alike[which]))
            for which in (known, is_open & ~of_known)
        )
        return cls(same.alike, known & same.is_repeat, of_known, n_equal, n_known, n_open)

    def weights(self, given: Floats | None) -> Floats | None:
        """A known positive counts once, so its repeats get the weight zero."""
        counts = ~(self.repeated_known | self.of_known)
        return given if counts.all() else np.where(counts, 1.0 if given is None else given, 0.0)

    def groups(self, given: Integers | None) -> Integers | None:
        """Groups for the folds that split neither the given groups nor rows that are alike."""
        n_rows = len(self.alike)
        if self.alike.max() == n_rows - 1:
            return given
        if given is None:
            return self.alike
        return linked_sets(2 * n_rows, self.alike, n_rows + given)[self.alike]

    def warn(self, rows: Dataset) -> None:
        warn_if_pile_includes_known(rows)
        if self.n_known_alike > SHARE_WORTH_A_WARNING * rows.labeled.sum():
            count = count_of(self.n_known_alike, "known positive")
            effect = "count once" if self.repeated_known.any() else "share a fold"
            warn(f"{count} are exact copies of others; copies {effect}")
        if self.n_in_pile > SHARE_WORTH_A_WARNING * rows.is_open.sum():
            warn(
                f"{count_of(self.n_in_pile, 'unlabeled row')} are copies of others; copies share a"
                " fold, and each is listed and counted as a row. A review offers and counts them"
                " once"
            )


def warn_if_pile_includes_known(rows: Dataset) -> None:
    if rows.inputs.case_control or not (rows.n_known and rows.open_chunks):
        return
    known, pile = (rows.same_rows.fingerprints[which] for which in (rows.labeled, rows.is_open))
    n_equal, held_share = int(np.isin(pile, known).sum()), len(pile) / rows.n_open
    by_chance = np.mean(np.unique(pile, return_counts=True)[1] > 1) if n_equal else 0
    is_common = np.isin(known, pile).mean() >= SHARE_FOUND_IN_PILE * held_share + 3 * by_chance
    if n_equal >= 3 and is_common:
        count = count_of(round(n_equal / held_share), "unlabeled row")
        warn(
            f"{'about ' if held_share < 1 else ''}{count} equal a known positive. If the unlabeled"
            " files include the positives themselves, --drop-overlap takes them off the list"
        )
