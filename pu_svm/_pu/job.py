"""What one fit has to work with: its rows, their labels, the folds and the method's options."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing, get_tags

from pu_svm._base.checks import check_choice, check_number, resolve_seed
from pu_svm._base.folds import Fold, make_folds, stratified_order
from pu_svm._base.types import Data, Integers, Splits
from pu_svm._pu import label_frequency
from pu_svm._pu.sample import Sample, draw
from pu_svm._pu.scenario import Scenario, check_scenario
from pu_svm.exceptions import InputError

CALIBRATIONS = ("ceiling", "platt", "isotonic")
SELECTIONS = ("unknown", "random")
RANKING_FOLDS = 3  # Unlabeled rows are plentiful, so a third can be held out at a time.


@dataclass(frozen=True)
class Settings:
    """The options of the method, as `PUSVC` describes them."""

    method: str
    calibration: str | None
    label_frequency: str | float
    selection: str
    scenario: str
    prior: float | str | None
    confidence: float
    max_unlabeled: int | None

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("weighted", "adjust"))
        check_choice("selection", self.selection, SELECTIONS)
        check_number("confidence", self.confidence, above=0, below=1)
        if self.c_is_known:
            check_number("label_frequency", self.label_frequency, above=0, at_most=1)
        else:
            check_choice(
                "label_frequency", self.label_frequency, label_frequency.NAMES, "a known c"
            )
        check_scenario(self.scenario, self.prior, self.c_is_known)
        if self.max_unlabeled is not None:
            check_number("max_unlabeled", self.max_unlabeled, at_least=2, integer=True)

    @property
    def c_is_known(self) -> bool:
        return isinstance(self.label_frequency, Real)

    @property
    def is_default(self) -> bool:
        """Whether they allow the default recipe, in place of the paper's."""
        return self.method == "weighted" and self.calibration == "ceiling"

    @property
    def can_count(self) -> bool:
        return self.scenario == "single" or self.prior is not None


class AllRows(NamedTuple):
    """The caller's rows, if `max_unlabeled` left some of them out of a job."""

    X: Data
    sample: Sample  # This has the caller's weights.
    drawn: Sample  # In this, the rows that were left out have no weight.
    seen: Integers  # These are the job's rows.


@dataclass(frozen=True)
class Job:
    X: Data
    sample: Sample
    folds: list[Fold]
    settings: Settings
    seed: int
    has_users_folds: bool  # If so, no other folds may be made.
    drawn_from: AllRows | None = None

    @classmethod
    def of(
        cls,
        estimator: BaseEstimator,
        X: Data,
        sample: Sample,
        cv: Splits,
        calibrations: Sequence[str | None] = CALIBRATIONS,
    ) -> Self:
        """`cv` is the estimator's, with any splitter already applied to the caller's rows."""
        check_choice("calibration", estimator.calibration, calibrations)
        settings = Settings(*(getattr(estimator, option.name) for option in fields(Settings)))
        seed, drawn = resolve_seed(estimator.random_state), sample
        if settings.max_unlabeled is not None:
            if get_tags(estimator).input_tags.pairwise or isinstance(estimator.cv, Iterable):
                raise InputError(
                    "max_unlabeled goes with neither a precomputed kernel nor a list of splits"
                )
            drawn = draw(sample, settings.max_unlabeled, seed)
        folds = make_folds(cv, drawn.labeled_weights, drawn.unlabeled_weights, drawn.groups, seed)
        has_users_folds = isinstance(cv, Iterable)
        if drawn is sample:
            return cls(X, sample, folds, settings, seed, has_users_folds)
        seen = np.flatnonzero(drawn.weights)
        return cls(
            X=_safe_indexing(X, seen),
            sample=drawn.take(seen),
            folds=[fold.take(seen) for fold in folds],
            settings=settings,
            seed=seed,
            has_users_folds=has_users_folds,
            drawn_from=AllRows(X, sample, drawn, seen),
        )

    @property
    def scenario(self) -> Scenario:
        settings = self.settings
        return Scenario.of(settings.scenario, self.sample, settings.label_frequency, settings.prior)

    def folds_of_the_pile(self) -> list[Fold] | None:
        """Folds that hold out only unreviewed rows, and any others that share their groups.

        c needs held-out labeled rows, but the pile is ranked best by models that had them all.
        """
        sample = self.sample
        if self.has_users_folds:
            return None
        pile = sample.weights * sample.unknown
        places = stratified_order(np.zeros_like(pile), pile, sample.groups, self.seed)
        tests = (places % RANKING_FOLDS == k for k in range(RANKING_FOLDS))
        folds = [Fold(~test | (places < 0), test) for test in tests]
        has_enough = places.max() >= RANKING_FOLDS - 1 and all(
            sample.labeled_weights[fold.train].any() for fold in folds
        )
        return folds if has_enough else None
