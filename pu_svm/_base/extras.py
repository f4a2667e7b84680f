"""Optional packages are imported only where they are needed."""

from importlib import import_module
from types import ModuleType


class MissingExtra(ImportError):
    """An optional package is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module of an extra, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This needs {module.partition('.')[0]}. Install it with: pip install 'pu_svm[{extra}]'"
        ) from error
