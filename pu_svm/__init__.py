"""Learn a classifier from positive and unlabeled examples (Elkan and Noto, KDD 2008).

The library takes arrays and gives scores. Start at `PUSVC`, and at `_pu/paper.py` for the method.
The application, in `_app`, takes users' files. Start at `discover` and `Review`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pu_svm._storage.old_pickles import serve_old_modules

__version__ = "0.3.0"
__all__ = [
    "PUSVC",
    "Audit",
    "BiasedSVC",
    "Candidate",
    "CountDoubt",
    "Discoveries",
    "Discovery",
    "FileModel",
    "Flow",
    "PUClassifier",
    "PUEnsemble",
    "Reason",
    "Review",
    "ReviewStatus",
    "WeightedSVC",
    "discover",
    "discover_each",
    "fit_files",
    "load",
    "score_chunks",
]

if TYPE_CHECKING:
    from pu_svm import exceptions as exceptions
    from pu_svm import metrics as metrics
    from pu_svm import plots as plots
    from pu_svm._app.features.reasons import Reason
    from pu_svm._app.jobs.candidates import Candidate
    from pu_svm._app.jobs.discovery import Discovery, discover
    from pu_svm._app.jobs.file_model import FileModel
    from pu_svm._app.jobs.many_classes import Discoveries, discover_each
    from pu_svm._app.jobs.prediction import score_chunks
    from pu_svm._app.jobs.training import fit_files
    from pu_svm._app.review.counting.status import ReviewStatus
    from pu_svm._app.review.flow import Flow
    from pu_svm._app.review.review import Review
    from pu_svm._pu.audit import Audit
    from pu_svm._pu.biased import BiasedSVC
    from pu_svm._pu.classifier import PUClassifier
    from pu_svm._pu.diagnostics import CountDoubt
    from pu_svm._pu.ensemble import PUEnsemble
    from pu_svm._pu.svc import PUSVC
    from pu_svm._storage.model_file import load
    from pu_svm._svm.svc import WeightedSVC

# Names load on first use, so that the command line starts without importing scikit-learn.
_HOMES = {
    # These are the library.
    "Audit": "pu_svm._pu.audit",
    "BiasedSVC": "pu_svm._pu.biased",
    "CountDoubt": "pu_svm._pu.diagnostics",
    "PUClassifier": "pu_svm._pu.classifier",
    "PUEnsemble": "pu_svm._pu.ensemble",
    "PUSVC": "pu_svm._pu.svc",
    "WeightedSVC": "pu_svm._svm.svc",
    "load": "pu_svm._storage.model_file",
    # These are the application.
    "Candidate": "pu_svm._app.jobs.candidates",
    "Discoveries": "pu_svm._app.jobs.many_classes",
    "Discovery": "pu_svm._app.jobs.discovery",
    "FileModel": "pu_svm._app.jobs.file_model",
    "Flow": "pu_svm._app.review.flow",
    "Reason": "pu_svm._app.features.reasons",
    "Review": "pu_svm._app.review.review",
    "ReviewStatus": "pu_svm._app.review.counting.status",
    "discover": "pu_svm._app.jobs.discovery",
    "discover_each": "pu_svm._app.jobs.many_classes",
    "fit_files": "pu_svm._app.jobs.training",
    "score_chunks": "pu_svm._app.jobs.prediction",
}


def unpickle(kind: str, version: int, fields: dict[str, object]) -> object:
    """Rebuild one part of a pickled model. Pickles name this function, so it can never move."""
    from pu_svm._storage.kinds import kind_named

    found = kind_named(kind)
    return found.make(found.upgraded(fields, version))


def __getattr__(name: str) -> object:
    if name in ("exceptions", "metrics", "plots"):
        return import_module(f"pu_svm.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'pu_svm' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])


serve_old_modules()
