"""Checking an estimator's options, and settling those that stand for something else."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from pu_svm._base.types import ClassWeight, Floats, Labels, RandomState
from pu_svm.exceptions import InputError


def check_choice(name: str, value: object, choices: Sequence[str | None], also: str = "") -> None:
    if not (isinstance(value, str | None) and value in choices):
        listed = ", ".join(map(repr, choices)) + (f", or {also}" if also else "")
        raise InputError(f"{name} must be one of {listed}; got {value!r}")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r}")


def check_number(
    name: str,
    value: object,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
    integer: bool = False,
) -> None:
    limits = {"above": above, "at least": at_least, "below": below, "at most": at_most}
    number: Any = value
    if not (
        isinstance(value, Integral if integer else Real)
        and math.isfinite(number)
        and (above is None or number > above)
        and (at_least is None or number >= at_least)
        and (below is None or number < below)
        and (at_most is None or number <= at_most)
    ):
        kind = "an integer" if integer else "a finite number"
        limit = " and ".join(f"{word} {at}" for word, at in limits.items() if at is not None)
        wanted = f"{kind} {limit}" if limit else kind
        raise InputError(f"{name} must be {wanted}; got {value!r}")


def resolve_seed(random_state: RandomState) -> int:
    """One seed for a whole fit. None is a fixed seed, so that a fit can always be repeated."""
    if random_state is None:
        return 0
    if isinstance(random_state, Integral):
        check_number("random_state", random_state, at_least=0, below=2**64, integer=True)
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    from sklearn.utils import check_random_state  # A review's status must not wait for it.

    return int(check_random_state(random_state).randint(2**31 - 1))


def resolve_class_weight(
    class_weight: ClassWeight,
    classes: Labels,
    positive: Floats,
    negative: Floats,
) -> Floats:
    """The factors of the negative and the positive class, which `classes` names in that order."""
    if not isinstance(class_weight, Mapping):
        check_choice("class_weight", class_weight, (None, "balanced"), also="a dict of weights")
        totals = np.array([negative.sum(), positive.sum()])
        return np.ones(2) if class_weight is None else totals.mean() / totals
    labels = classes.tolist()
    for label, factor in class_weight.items():
        if label not in labels:
            raise InputError(f"class_weight names {label!r}, but the classes are {labels}")
        check_number(f"class_weight[{label!r}]", factor, above=0)
    return np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
