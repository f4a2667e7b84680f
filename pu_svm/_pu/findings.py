"""The warnings of a fit, as it keeps them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pu_svm import exceptions
from pu_svm._base.types import Integers
from pu_svm._base.warn import warn_caller
from pu_svm._storage.kinds import saved_as


@saved_as("findings")
@dataclass(frozen=True)
class Findings:
    texts: dict[str, str] = field(default_factory=dict)  # by the name of the warning's class
    # The columns that give the labeled rows away, and what the fit knew them as.
    features: Integers = field(default_factory=lambda: np.empty(0, np.intp))
    feature_names: tuple[str, ...] = ()

    def messages(self, names: Sequence[object] | None = None) -> dict[str, str]:
        """`names` are of all the columns, and replace those that the fit saw."""
        messages = dict(self.texts)
        if self.features.size:
            listed = self.feature_names if names is None else name_columns(self.features, names)
            kind = exceptions.LabelsStandApartWarning.__name__
            messages[kind] += f" The strongest features are: {', '.join(listed)}."
        return messages

    def warn(self) -> None:
        for kind, message in self.messages().items():
            warn_caller(message, getattr(exceptions, kind))


def name_columns(columns: Integers, names: Sequence[object] | None) -> tuple[str, ...]:
    return tuple(f"column {k}" if names is None else repr(str(names[k])) for k in columns)
