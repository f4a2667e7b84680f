"""What the learners are told about the kinds of the features."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Span:
    """The features that one of the user's columns became.

    A span of kind "entries" is a whole sparse matrix. Like words, its features stand each alone.
    """

    column: str
    kind: Literal["number", "vector", "category", "words", "entries"]
    features: np.ndarray

    @property
    def is_sparse(self) -> bool:
        return self.kind in ("words", "entries")
