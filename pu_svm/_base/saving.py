"""Saved state. Here alone an import points up, since the formats know the models."""

from os import PathLike
from typing import Any


class Savable:
    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, for `pu_svm.load` and `pu-svm predict`.

        The file is checksummed, holds no pickle, and replaces an old one only once it is whole.
        """
        from pu_svm._storage.model_file import save

        save(self, path)


def upgraded_pickle(state: dict[str, Any]) -> dict[str, Any]:
    """An estimator's attributes, if need be from those of the release that wrote format 1."""
    if not {"_tolerance", "_label_margins"} & state.keys():
        return state
    from pu_svm._storage.version_1 import upgrade_pickle

    return upgrade_pickle(state)
