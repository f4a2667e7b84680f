"""The `save` method. Here alone an import points up, since the format knows the models."""

from os import PathLike


class Savable:
    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, for `pu_svm.load` and `pu-svm predict`.

        The file is checksummed, holds no pickle, and replaces an old one only once it is whole.
        """
        from pu_svm._storage.model_file import save

        save(self, path)
