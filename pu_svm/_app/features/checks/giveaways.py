"""Columns that tell the known positives from the other rows for a reason other than their class.

An honest feature can be as strong as a giveaway. The difference shows among the unlabeled rows that
the other columns rank high: they hold the hidden positives, which share an honest feature's values.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from pu_svm._app.features.checks.suspects import KnownAndPile, Suspect, find_suspects
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import sample_of
from pu_svm._base.messages import quote
from pu_svm._base.types import Floats, Mask, Matrix
from pu_svm._svm.svc import WeightedSVC

# A quick SVM on the other columns ranks the rows out of fold.
_N_FOLDS = 3
_QUICK_C = 0.5
_QUICK_TOLERANCE = 0.01
_MOST_KNOWN_TRAINED = 500
_MOST_UNLABELED_TRAINED = 1500
_MOST_SCORED = 20_000  # So many rows of each side are scored.
_MOST_SCORED_ENTRIES = 500_000
_TOP_SHARES = 0.5, 0.8  # The top of that ranking is cut where it holds these shares of known rows.
_STANDARD_ERRORS = 2.5
# The ranking can judge a suspect only if known rows are this many times as common in its top.
_LEAST_LIFT = 3
_FEWEST_LABELS = 20
# A trait gives the labels away if it allows fewer hidden positives than these: for each known
# positive, and for each unlabeled row in the top.
_MOST_HIDDEN_PER_KNOWN = 0.6
_MOST_HIDDEN_IN_TOP = 0.35
_MOST_KNOWN_ROWS = 0.9  # Gaps are suspect if this share of the known rows are alike in them.
_NOTHING_HIDDEN = 0.1  # A top with fewer unlabeled rows for each known one hides nothing.
# If more than this many columns, and most of all columns, set the known rows apart, then no one
# column is blamed.
_MOST_APART = 3


def _held_out_ranks(X: Matrix, labeled: Mask) -> Floats:
    """Each row's rank within its fold, from 0 to 1, by an SVM that was trained on the others."""
    ranks = np.zeros(len(labeled))
    if not X.shape[1]:
        return ranks
    # The unlabeled rows, and then the known ones, are dealt to the folds in turn.
    folds = (rankdata(labeled.astype(int), "ordinal") - 1) % _N_FOLDS
    for fold in range(_N_FOLDS):
        is_held_out = folds == fold
        known = sample_of(np.flatnonzero(labeled & ~is_held_out), _MOST_KNOWN_TRAINED)
        pile = sample_of(np.flatnonzero(~labeled & ~is_held_out), _MOST_UNLABELED_TRAINED)
        train = np.concatenate([known, pile])
        model = WeightedSVC(C=_QUICK_C, class_weight="balanced", tol=_QUICK_TOLERANCE, n_threads=1)
        margins = model.fit(X[train], labeled[train]).margin(X[is_held_out])
        ranks[is_held_out] = rankdata(margins, "max") / len(margins)
    return ranks


def _rise(trait: Mask, labeled: Mask, top: Mask) -> tuple[float, float]:
    """How much commoner the trait is in the unlabeled rows of `top`; and the margin of error."""
    high, low = trait[top & ~labeled], trait[~top & ~labeled]
    if min(len(high), len(low)) < _FEWEST_LABELS:
        return 0.0, np.inf
    share = (trait[~labeled].sum() + 1) / (len(high) + len(low) + 2)
    variance = share * (1 - share) * (1 / len(high) + 1 / len(low))
    return high.mean() - low.mean(), _STANDARD_ERRORS * np.sqrt(variance)


def _is_lacking_in_lookalikes(trait: Mask, labeled: Mask, top: Mask, weight: float) -> bool:
    """Whether the trait is just as common in the unlabeled rows of `top` as in the rest.

    If it were honest, its share in a part of the pile would rise with that part's ratio of labeled
    to unlabeled rows, in proportion to the hidden positives for each known one. If it were a
    condition of the class that is independent of the rest, its share would fall, since the labeled
    rows were taken out. The data must rule out both.

    `weight` corrects for sampling: it is the known rows' sampling rate over the unlabeled rows'.
    """
    rise, margin = _rise(trait, labeled, top)
    if margin == np.inf or labeled.sum() < _FEWEST_LABELS:
        return False
    ratio = labeled[top].sum() / (~labeled[top]).sum()
    ratio_below = labeled[~top].sum() / (~labeled[~top]).sum()
    contrast = trait[labeled].mean() - trait[~top & ~labeled].mean()
    if ratio < _LEAST_LIFT * ratio_below or contrast <= 0:
        return False
    slope = contrast * (ratio - ratio_below)
    most_hidden = (max(rise, 0) + margin) / slope
    is_clear = margin < rise + slope and most_hidden * weight < _MOST_HIDDEN_PER_KNOWN
    return bool(is_clear and abs(rise) < margin and most_hidden * ratio < _MOST_HIDDEN_IN_TOP)


def _confirmed(suspects: Sequence[Suspect], rows: KnownAndPile, n_columns: int) -> list[Suspect]:
    """The suspects that the other columns do not clear."""
    X = rows.X
    n_affordable = _MOST_SCORED_ENTRIES * len(rows.labeled) // max(X.size, 1)
    most = min(_MOST_SCORED, n_affordable + _MOST_KNOWN_TRAINED + _MOST_UNLABELED_TRAINED)
    known = sample_of(np.flatnonzero(rows.labeled), most)
    pile = sample_of(np.flatnonzero(~rows.labeled), most)
    weight = rows.sampling_weight * rows.n_unlabeled / len(pile) * len(known) / rows.n_labeled
    scored = np.r_[known, pile]
    labeled = rows.labeled[scored]
    suspected = np.concatenate([suspect.features for suspect in suspects])
    others = np.setdiff1d(np.arange(X.shape[1]), suspected)
    ranks = _held_out_ranks(X[scored][:, others], labeled)
    tops = [ranks >= np.quantile(ranks[labeled], 1 - share) for share in _TOP_SHARES]
    # Where the other columns also set the labeled rows apart, no one column is to blame.
    all_apart = weight * (tops[-1] & ~labeled).sum() < _NOTHING_HIDDEN * len(known) - weight
    n_apart = sum(suspect.kind == "apart" for suspect in suspects)
    all_apart |= n_apart > max(_MOST_APART, n_columns / 2)

    def is_confirmed(suspect: Suspect) -> bool:
        if suspect.trait is None:
            return suspect.kind == "verdict" or not all_apart
        trait = suspect.trait[scored]
        # Gaps are seldom a condition of the class, so there it takes evidence to be cleared.
        if suspect.kind == "gaps" and trait[labeled].mean() >= _MOST_KNOWN_ROWS:
            rises = [_rise(trait, labeled, top) for top in tops]
            return all(rise <= margin for rise, margin in rises)
        return any(_is_lacking_in_lookalikes(trait, labeled, top, weight) for top in tops)

    return [suspect for suspect in suspects if is_confirmed(suspect)]


def _message(suspect: Suspect) -> str:
    if suspect.kind == "verdict":
        return (
            f"column {quote(suspect.column)} may be an earlier stage's verdict: {suspect.evidence}."
            " If new rows will not have it, leave it out with --ignore"
        )
    alike = ", however like the positives they are otherwise" if suspect.trait is not None else ""
    return (
        f"column {quote(suspect.column)} gives the labels away: {suspect.evidence}{alike}. Hidden"
        " positives are then missed and the count is too low; make the column the same in both,"
        " or leave it out with --ignore"
    )


def find_giveaways(
    preparation: Preparation,
    chunks: Sequence[Batch],
    X: Matrix,
    labeled: Mask,
    pile_size: float | None = None,
) -> list[str]:
    """A warning for each column that gives the labels away.

    `X` and `labeled` are in the order of the chunks' rows. `pile_size` is the number of rows of
    which the unlabeled ones are a sample.
    """
    n_unlabeled = int((~labeled).sum())
    if min(labeled.sum(), n_unlabeled) < 2 * _N_FOLDS:
        return []
    sampling_weight = max(pile_size / n_unlabeled, 1) if pile_size else 1
    rows = KnownAndPile(chunks, X, labeled, sampling_weight)
    suspects = find_suspects(preparation, rows)
    if not suspects:
        return []
    return [_message(suspect) for suspect in _confirmed(suspects, rows, len(preparation.spans))]
