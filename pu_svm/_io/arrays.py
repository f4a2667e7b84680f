"""The former home of two functions of `frames`."""

from pu_svm._io.frames import index_matrix, rows_from_memory

__all__ = ["index_matrix", "rows_from_memory"]
