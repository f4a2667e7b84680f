"""Keeps the old homes of classes importable, since a pickle names each class by its module.

A pickle of an earlier release then loads with plain `pickle.loads`. When a class that models hold
moves, add a line here.
"""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_OLDER_FEATURES = "_features.older_formats"
# For each module that is gone, the modules that now hold its classes.
MOVED = {
    # Modules of the release that wrote model format 1.
    "_models.file_model": ["_features.file_model"],
    "_prepare.block": [_OLDER_FEATURES],
    "_prepare.preparation": ["_features.preparation"],
    "_prepare.roles": ["_dataset.roles.column"],
    "_prepare.scalings": [_OLDER_FEATURES],
    "_prepare.sources": [_OLDER_FEATURES],
    # Modules of the release that wrote model format 2.
    "_features.block": [_OLDER_FEATURES, "_learners.spans"],
    "_features.categories": ["_features.encoders.categories"],
    "_features.drift": ["_features.checks.drift"],
    "_features.quantiles": [_OLDER_FEATURES],
    "_features.reasons": ["_features.explain.reasons"],
    "_features.roles": ["_dataset.roles.column"],
    "_features.scalings": [_OLDER_FEATURES],
    "_features.sources": ["_features.encoders.sources"],
    "_features.words": [_OLDER_FEATURES],
    "_review.audit": ["_review.counting.audit"],
    "_review.status": ["_review.counting.status"],
}
_OLD_NAMES = {"Vocabulary": "Words"}  # of the classes that have been renamed
_FOLDERS_GONE = ("_models", "_prepare")


class _OldModules(MetaPathFinder, Loader):
    """Python asks this only for modules that it has found nowhere else."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != "pu_svm" or not (name in MOVED or name in _FOLDERS_GONE):
            return None
        return ModuleSpec(fullname, self, is_package=name in _FOLDERS_GONE)

    def exec_module(self, module: ModuleType) -> None:
        for home in MOVED.get(module.__name__.partition(".")[2], ()):
            members = vars(import_module(f"pu_svm.{home}")).items()
            classes = ((name, item) for name, item in members if isinstance(item, type))
            vars(module).update((_OLD_NAMES.get(name, name), item) for name, item in classes)


def serve_old_modules() -> None:
    sys.meta_path.append(_OldModules())
