"""Lets the pickled models of releases up to 0.2.0 load, although the modules they name are gone.

Such a pickle names each class by its module. Later pickles name only `pu_svm.unpickle`, so these
tables never grow. They lead to kinds, which stay the same wherever their classes move.
"""

import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

# These are all the modules that those pickles name, by package, whether or not they still exist.
_OLD_MODULES = {
    "_base": "calibration",
    "_dataset": "roles",
    "_dataset.roles": "column",
    "_features": "block categories checks drift encoders file_model older_formats preparation"
    " quantiles roles scalings sources words",
    "_features.checks": "drift",
    "_features.encoders": "as_given bits categories entries numbers scalings sequences sources"
    " text vector word_counts",
    "_learners": "blend classifier division kernel_ridge logistic spans svm trees",
    "_models": "file_model",
    "_prepare": "block preparation roles scalings sources",
    "_pu": "biased ceiling classifier diagnostics ensemble findings result sample scenario svc",
    "_svm": "kernel svc",
}
_KIND_OF_OLD_CLASS = {
    "AsGiven": "as given", "BiasedSVC": "BiasedSVC", "Bits": "bits", "BlendModel": "blend",
    "Block": "block", "Categories": "categories", "Ceiling": "ceiling",
    "ClassifierModel": "classifier", "Column": "column", "Distributions": "distributions",
    "DivideByLargest": "divide", "Entries": "entries", "FileModel": "FileModel",
    "Findings": "findings", "Gaps": "gaps", "Geometry": "geometry", "HiddenCount": "count",
    "Isotonic": "isotonic", "Kernel": "kernel", "KernelRidgeModel": "kernel ridge",
    "LinearModel": "linear", "MatrixIndices": "indices", "NumberColumns": "numbers",
    "Numbers": "scaled numbers", "PUClassifier": "PUClassifier", "PUEnsemble": "PUEnsemble",
    "PUResult": "result", "PUSVC": "PUSVC", "Part": "part", "Preparation": "preparation",
    "QuantileCurves": "quantile curves", "QuantileScaling": "quantiles", "Sample": "sample",
    "Scenario": "scenario", "Sequences": "sequences", "Sigmoid": "sigmoid",
    "Stage": "stage", "Standardize": "standardize", "SvmModel": "svm", "Text": "text",
    "TfIdf": "tfidf", "TreeModel": "trees", "Vector": "vector", "WeightedSVC": "WeightedSVC",
    "WordCounts": "word counts", "Words": "words", "ZScores": "z-scores",
}  # fmt: skip


def _old_class(name: str) -> type:
    """Today's class for a name in an old pickle."""
    from pu_svm._storage.kinds import kind_named  # `import pu_svm` must not load NumPy.

    if name == "Span":  # Only a preparation's caches held these, and it drops those.
        return SimpleNamespace
    if name not in _KIND_OF_OLD_CLASS:
        raise AttributeError(name)
    return kind_named(_KIND_OF_OLD_CLASS[name]).cls


class _OldModules(MetaPathFinder, Loader):
    """Python asks this only for modules that it has found nowhere else."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        if not fullname.startswith("pu_svm."):
            return None
        name = fullname.removeprefix("pu_svm.")
        package, _, module = name.rpartition(".")
        if name in _OLD_MODULES or module in _OLD_MODULES.get(package, "").split():
            return ModuleSpec(fullname, self, is_package=name in _OLD_MODULES)
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _old_class


def serve_old_modules() -> None:
    sys.meta_path.append(_OldModules())
