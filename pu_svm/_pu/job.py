"""What one fit has to work with."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from pu_svm._base.checks import check_choice, check_number
from pu_svm._base.folds import Fold, stratified_order
from pu_svm._base.types import Floats
from pu_svm._learners.protocol import Learner, Pass
from pu_svm._pu import label_frequency
from pu_svm._pu.label_frequency import Evidence
from pu_svm._pu.sample import Sample
from pu_svm._pu.scenario import Scenario, check_scenario

RANKING_FOLDS = 3  # Unlabeled rows are plentiful, so a third can be held out at a time.


@dataclass(frozen=True)
class Settings:
    """The options of the method, as `PUSVC` describes them."""

    method: str
    calibration: str | None
    label_frequency: str | float
    scenario: str
    prior: float | str | None
    confidence: float
    max_unlabeled: int | None

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("weighted", "adjust"))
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
        return self.method == "weighted" and self.calibration == "ceiling"

    @property
    def can_count(self) -> bool:
        return self.scenario == "single" or self.prior is not None


@dataclass(frozen=True)
class Job:
    learner: Learner
    sample: Sample
    folds: list[Fold]
    settings: Settings
    seed: int | None = None  # It is None if the folds are the user's own: no others may be made.

    @property
    def scenario(self) -> Scenario:
        given = self.settings
        return Scenario.of(given.scenario, self.sample, given.label_frequency, given.prior)

    def evidence(self, held_out: Floats) -> Evidence:
        return Evidence.of(held_out, self.sample, self.learner.resolution)

    def judge(self, held_out: Floats) -> float:
        return self.evidence(held_out).log_likelihood

    def first_pass(self) -> Pass:
        labels = self.sample.labeled_weights, self.sample.unlabeled_weights
        return self.learner.first_pass(*labels, self.folds, self.judge)

    def second_pass(self, positive: Floats, negative: Floats) -> Pass:
        return self.learner.second_pass(positive, negative, self.folds)

    def folds_of_the_pile(self) -> list[Fold] | None:
        """Folds that hold out only unreviewed rows, and any others that share their groups.

        c needs held-out labeled rows, but the pile is ranked best by models that had them all.
        """
        sample = self.sample
        if self.seed is None:
            return None
        pile = sample.weights * sample.unknown
        places = stratified_order(np.zeros_like(pile), pile, sample.groups, self.seed)
        tests = (places % RANKING_FOLDS == k for k in range(RANKING_FOLDS))
        folds = [Fold(~test | (places < 0), test) for test in tests]
        has_enough = places.max() >= RANKING_FOLDS - 1 and all(
            sample.labeled_weights[fold.train].any() for fold in folds
        )
        return folds if has_enough else None
