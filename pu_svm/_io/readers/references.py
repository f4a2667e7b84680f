"""The former home of two names of `_io.references`."""

from pu_svm._io.references import OWN_FIELDS, column_for

__all__ = ["OWN_FIELDS", "column_for"]
