"""Signs that a fit should not be taken at face value. Each check gives a message, or None."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from pu_svm import exceptions
from pu_svm._base.calibration import nothing_learned
from pu_svm._base.folds import count_units
from pu_svm._base.types import Data, Floats, Integers
from pu_svm._base.warn import warn_caller
from pu_svm._pu import equations
from pu_svm._pu.learner import Learner
from pu_svm._pu.sample import Sample, effective_size
from pu_svm._pu.tally import Tally, from_the_top

if TYPE_CHECKING:
    from pu_svm._pu.answers import Answers

ENOUGH_LABELS = 30
MOST_TELLTALES = 5


@dataclass(frozen=True)
class Findings:
    texts: dict[str, str]  # by the name of the warning's class
    features: Integers  # that give the labeled rows away
    feature_names: tuple[str, ...]

    def messages(self, names: Sequence[Any] | None = None) -> dict[str, str]:
        """`names` are of all the columns, and replace those that the fit saw."""
        messages = dict(self.texts)
        if self.features.size:
            listed = self.feature_names if names is None else _named(self.features, names)
            kind = exceptions.LabelsStandApartWarning.__name__
            messages[kind] += f" The strongest features are: {', '.join(listed)}."
        return messages

    def warn(self) -> None:
        for kind, message in self.messages().items():
            warn_caller(message, getattr(exceptions, kind))


def diagnose(model: "Answers", tally: Tally, learner: Learner) -> Findings:
    sample = model._sample
    labels = sample.labeled_weights, sample.unlabeled_weights
    found: dict[type, str | None] = {
        exceptions.NothingLearnedWarning: nothing_learned(
            model._label_margins, *labels, sample.rows_per_group
        ),
        exceptions.LabelsStandApartWarning: labels_stand_apart(tally, model.c_estimates_["auto"]),
    }
    if known_c := model._scenario.c:
        found[exceptions.PriorWarning] = too_many_positives(tally, known_c, sample)
    elif hasattr(model, "c_"):
        found[exceptions.FewLabelsWarning] = few_labels(sample)
        found[exceptions.SmallSampleWarning] = small_sample(model.n_hidden_, sample)
        if not any(found.values()):
            found[exceptions.BiasedLabelsWarning] = more_finds_than_expected(
                model.review_
            ) or biased_labels(tally, sample)
    features, names = np.empty(0, dtype=np.intp), None
    if found[exceptions.LabelsStandApartWarning]:
        X, names = learner.features(model.label_estimator_)
        features = features if X is None else telltale_features(X, sample)
    texts = {kind.__name__: text for kind, text in found.items() if text}
    return Findings(texts, features, _named(features, names))


def few_labels(sample: Sample) -> str | None:
    count = count_units(sample.labeled_weights, sample.groups)
    if count >= ENOUGH_LABELS:
        return None
    return (
        f"With only {count} labeled {'rows' if sample.groups is None else 'groups'}, c is "
        "uncertain, and so are the probabilities and the number of hidden positives."
    )


def small_sample(n_hidden: float, sample: Sample) -> str | None:
    caught = n_hidden / sample.stands_for
    if sample.stands_for < 2 or caught >= ENOUGH_LABELS:
        return None
    return (
        f"The sample of the unlabeled rows holds only about {caught:.0f} hidden positives, too few "
        "for a reliable c and count. Raise max_unlabeled (--max-unlabeled)."
    )


def labels_stand_apart(tally: Tally, c: float) -> str | None:
    """Hidden positives would rank among the labeled rows: here almost nothing else does."""
    labeled, unlabeled = from_the_top(tally.labeled), from_the_top(tally.unlabeled)
    lowest = np.flatnonzero(labeled >= 0.9 * labeled[0])[-1]
    # Fewer than this many hidden positives are as good as none.
    negligible = 0.02 * min(labeled[0], unlabeled[0])
    if tally.stands_for > max(negligible, 1):  # a sample this thin could have missed them all
        return None
    if min(unlabeled[lowest], equations.n_hidden(c, labeled[0])) > negligible:
        return None
    return (
        "The labeled rows stand apart from all the others. Either almost no positive is hidden, "
        "or something other than the class gives the labeled rows away, such as their source "
        "or format; then the hidden count means nothing."
    )


def biased_labels(tally: Tally, sample: Sample) -> str | None:
    """A random sample gives the same c on the easiest positives as on the middling ones."""
    labeled, unlabeled = from_the_top(tally.labeled), from_the_top(tally.unlabeled)
    edges = [np.flatnonzero(labeled >= share * labeled[0])[-1] for share in (0.4, 0.8)]
    table = np.diff([labeled[edges], unlabeled[edges]], prepend=0)
    # Weights stand for rows that were never seen, and add no evidence.
    sizes = [
        effective_size(w, sample.groups) for w in (sample.labeled_weights, sample.unlabeled_weights)
    ]
    seen = table / np.array([[labeled[0]], [unlabeled[0]]]) * np.array(sizes)[:, None] + 0.5
    log_odds_ratio = np.log(seen[0, 0] / seen[1, 0] * seen[1, 1] / seen[0, 1])
    if not table[0, 1] or log_odds_ratio < max(np.log(2), 3 * np.sqrt((1 / seen).sum())):
        return None
    easy, middling = table[0] / table.sum(axis=0)
    return (
        f"Estimates of c disagree: {easy:.2f} from the clearest positives, {middling:.2f} from the "
        "middling ones. Probably the labeled rows are no random sample of the positives, or else "
        "the classes overlap heavily. Trust the ranking and the range more than the count."
    )


def more_finds_than_expected(review: dict[str, float] | None) -> str | None:
    if review is None:
        return None
    excess = review["confirmed"] - review["expected"]
    if excess < max(review["expected"] / 4, 4 * np.sqrt(review["expected"] + 1)):
        return None
    return (
        f"The review confirmed {review['confirmed']:,.0f} rows where {review['expected']:,.0f} "
        "were expected. Probably the labeled rows are no random sample of the positives, and more "
        "are hidden than the count says."
    )


def too_many_positives(tally: Tally, c: float, sample: Sample) -> str | None:
    """By Lemma 1, no part of the ranking can be labeled at a rate above c."""
    labeled, total = from_the_top(tally.labeled), from_the_top(tally.total)
    variance = total * c * (1 - c) * tally.labeled.sum() / sample.effective_labels
    excess = labeled - c * total
    if not np.any((excess > 4 * np.sqrt(variance)) & (labeled >= 0.2 * labeled[0])):
        return None
    return (
        "The given prior or c implies more hidden positives than the data allow: too few "
        "unlabeled rows resemble the labeled ones. The probabilities are probably too high."
    )


def telltale_features(X: Data, sample: Sample) -> Integers:
    """The columns whose means differ most between labeled and unlabeled rows, for their spread."""
    X = sparse.csr_array(X, dtype=np.float64) if sparse.issparse(X) else np.asarray(X, np.float64)
    shares = np.array(
        [part / part.sum() for part in (sample.labeled_weights, sample.unlabeled_weights)]
    )
    means = shares @ X
    variance = np.maximum(shares @ (X * X) - means**2, 0).mean(axis=0)
    gap = np.nan_to_num((means[0] - means[1]) ** 2)
    strength: Floats = np.divide(gap, gap + variance, out=np.zeros_like(gap), where=gap > 0)
    best = np.argsort(-strength, kind="stable")[:MOST_TELLTALES]
    return best[strength[best] > strength[best[0]] / 2]


def _named(columns: Integers, names: Sequence[Any] | None) -> tuple[str, ...]:
    return tuple(f"column {k}" if names is None else repr(str(names[k])) for k in columns)
