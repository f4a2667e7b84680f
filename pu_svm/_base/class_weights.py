"""Class weights, which count rows by their weights."""

from collections.abc import Mapping

import numpy as np

from pu_svm._base.checks import check_choice, check_number
from pu_svm._base.types import ClassWeight, Floats, Labels
from pu_svm.exceptions import InputError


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
