"""How the rows were sampled, which decides what c, the prior and g say about each other.

Single: one sample of the population, in which some positives were labeled.
Case-control: a sample of positives, and a separate, unlabeled sample of the population.
Pooled, the latter looks like a single sample whose hidden positives are the population's.
"""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np
from scipy.special import expit

from pu_svm._base.checks import check_choice, check_number
from pu_svm._base.types import Floats, Mask
from pu_svm._pu import equations
from pu_svm._pu.sample import Sample
from pu_svm._storage.kinds import require, saved_as
from pu_svm.exceptions import InputError


@saved_as("scenario")
@dataclass(frozen=True)
class Scenario:
    name: str
    n_labeled: float
    n_unlabeled: float
    c: float | None = None  # It is set if it was given, or follows from a given prior.
    prior: float | None = None  # It is set if it was given.

    @classmethod
    def of(
        cls, name: str, sample: Sample, c: float | str | None, prior: float | str | None
    ) -> Self:
        """Of `c` and `prior`, a number is taken as known."""
        scenario = cls(
            scenario_named(name),
            float(sample.labeled_weights.sum()),
            float(sample.unlabeled_weights.sum()),
        )
        if isinstance(prior, Real):
            return replace(scenario, c=scenario.c_from(float(prior)), prior=float(prior))
        return replace(scenario, c=float(c)) if isinstance(c, Real) else scenario

    @property
    def case_control(self) -> bool:
        return self.name == "case_control"

    @property
    def labeled_share(self) -> float:
        return self.n_labeled / (self.n_labeled + self.n_unlabeled)

    def population(self, labeled: Mask, weights: Floats) -> Floats:
        """The weights of the rows that are a sample of the population, and 0 for the others."""
        return weights * ~labeled if self.case_control else weights

    def c_from(self, prior: float) -> float:
        if self.case_control:
            return self.n_labeled / (self.n_labeled + prior * self.n_unlabeled)
        if prior < self.labeled_share * (1 - 1e-9):
            raise InputError(
                f"prior is {prior:g}, but a share of {self.labeled_share:.3g} of the rows is "
                "labeled, and so positive. If the labeled rows were collected apart from the "
                "others, set scenario='case_control'"
            )
        return min(self.labeled_share / prior, 1.0)

    def prior_from(self, c: float) -> float:
        if self.case_control:
            return min(equations.n_hidden(c, self.n_labeled) / self.n_unlabeled, 1.0)
        return min(self.labeled_share / c, 1.0)

    def ratio(self, log_odds_of_g: Floats) -> Floats:
        """p(x | y=1) / p(x), which needs neither c nor the prior."""
        if self.case_control:
            return self.n_unlabeled / self.n_labeled * np.exp(np.minimum(log_odds_of_g, 500))
        return expit(log_odds_of_g) / self.labeled_share

    def check_saved(self) -> None:
        has_rows = all(0 < n < np.inf for n in (self.n_labeled, self.n_unlabeled))
        require(self.name in ("single", "case_control") and has_rows, "the scenario is wrong")
        given = [share for share in (self.c, self.prior) if share is not None]
        require(all(0 < share <= 1 for share in given), "a given c or prior is not in (0, 1]")


def scenario_named(name: str) -> str:
    """The command line writes "case-control", and Python takes that spelling too."""
    check_choice("scenario", name, ("single", "case_control", "case-control"))
    return name.replace("-", "_")


def check_scenario(scenario: str, prior: float | str | None, known_c: bool) -> None:
    scenario = scenario_named(scenario)
    if isinstance(prior, Real):
        check_number("prior", prior, above=0, below=1)
    else:
        check_choice("prior", prior, (None, "max"), "a number")
    if known_c and scenario == "case_control":
        raise InputError(
            "Under scenario='case_control' the labeled rows are no share c of the positives: "
            "give prior in place of c"
        )
    if known_c and prior is not None:
        raise InputError("A known c fixes the prior: give one of the two, not both")
