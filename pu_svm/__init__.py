"""Learn a classifier from positive and unlabeled examples (Elkan and Noto, KDD 2008)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["PUSVC", "BiasedSVC", "PUClassifier", "WeightedSVC"]

if TYPE_CHECKING:
    from pu_svm._pu.biased import BiasedSVC
    from pu_svm._pu.classifier import PUClassifier
    from pu_svm._pu.svc import PUSVC
    from pu_svm._svm.svc import WeightedSVC

# Names load on first use, so that the command line starts without importing scikit-learn.
_HOMES = {
    "BiasedSVC": "pu_svm._pu.biased",
    "PUClassifier": "pu_svm._pu.classifier",
    "PUSVC": "pu_svm._pu.svc",
    "WeightedSVC": "pu_svm._svm.svc",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pu_svm' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
