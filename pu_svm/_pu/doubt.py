"""Whether a fit's own checks doubt its count, and which way the count is likely to be wrong.

A count from labels alone rests on two assumptions that the labels cannot confirm: that the labeled
rows are a random sample of the positives, and that the top of the ranking is purely positive. These
checks notice some of the ways in which they fail. Only an audit can settle the count.
"""

from dataclasses import dataclass
from typing import Literal

from pu_svm import exceptions
from pu_svm._pu import equations
from pu_svm._pu.result import PUResult

Direction = Literal["too low", "too high", "either way"]

# The counts by e1 and by the ceiling disagree if one is this many times the other.
MOST_DISAGREEMENT = 2
# From this c on, most of the top rows are labeled, so few negatives can have passed for hidden.
HIGH_C = 0.5
AUDIT_ADVICE = (
    "For a count that holds, start a review and run `pu-svm review audit` (Review.audit)."
)
# The findings that bear on the count, the most telling first.
_BY_FINDING: dict[type, tuple[Direction, str]] = {
    exceptions.LabelsStandApartWarning: (
        "too low",
        "Almost no unlabeled row resembles the labeled ones, which may be of one special kind.",
    ),
    exceptions.BiasedLabelsWarning: (
        "too low",
        "The labeled rows do not look like a random sample of the positives.",
    ),
    exceptions.PriorWarning: (
        "too high",
        "Too few unlabeled rows resemble the labeled ones for the given prior or c.",
    ),
    exceptions.NothingLearnedWarning: ("either way", "The ranking is no better than chance."),
    exceptions.FewLabelsWarning: ("either way", "There are too few labeled rows to count by."),
    exceptions.SmallSampleWarning: ("either way", "The sample holds too few hidden positives."),
}


@dataclass(frozen=True)
class CountDoubt:
    """Why the count of hidden positives, and with it each probability, should not be trusted.

    Attributes
    ----------
    direction : {"too low", "too high", "either way"}
        How the count is likely to be wrong.
    reason : str
        What the fit noticed, as a sentence.
    """

    direction: Direction
    reason: str

    @property
    def in_short(self) -> str:
        return (
            "could be off either way"
            if self.direction == "either way"
            else f"likely {self.direction}"
        )

    def __str__(self) -> str:
        verb = "" if self.direction == "either way" else "are "
        return (
            f"The count of hidden positives is in doubt: it and the probabilities {verb}"
            f"{self.in_short}. {self.reason} {AUDIT_ADVICE}"
        )


def doubt_of(result: PUResult) -> CountDoubt | None:
    """None if there is no count, or if no check doubts it. That does not prove it right."""
    if result.count is None:
        return None
    found = [
        CountDoubt(*own)
        for kind, own in _BY_FINDING.items()
        if kind.__name__ in result.findings.texts
    ]
    if result.trust_in_lower_end < 1:
        reason = (
            "Even among the top rows very few are labeled, which is how a region looks that is"
            " only partly positive."
        )
        found.append(CountDoubt("too high", reason))
    if not result.scenario.c:
        found += filter(None, [_disagreement(result.count.c, result.c_estimates)])
    return min(found, key=lambda doubt: doubt.direction == "either way", default=None)


def _disagreement(c: float, estimates: dict[str, float]) -> CountDoubt | None:
    used, fewest, most = (
        equations.n_hidden(own, 1) for own in (c, estimates["ceiling"], estimates["e1"])
    )
    if most <= MOST_DISAGREEMENT * fewest:
        return None
    reason = (
        f"Two estimates of c disagree ({estimates['e1']:.2g} and {estimates['ceiling']:.2g}), so"
        " the labels cannot pin the count down."
    )
    is_low_end = used**2 < most * fewest
    return CountDoubt("too low" if is_low_end and c >= HIGH_C else "either way", reason)
