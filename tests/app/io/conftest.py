"""The tests of reading look at single cells, lines and chunks, which no public name shows."""

import pytest

from pu_svm._app.io.data_file import open_files
from pu_svm._app.io.options import ReadOptions


@pytest.fixture(scope="session")
def chunks_of():
    """Reads a file, a folder or a frame. With `content`, it writes the file first."""

    def chunks_of(given, content=None, **options):
        if content is not None:
            given.write_bytes(content if isinstance(content, bytes) else content.encode())
        files = open_files([given], ReadOptions(**options))
        return [rows for file in files for rows in file.chunks()]

    return chunks_of


@pytest.fixture
def load(tmp_path, chunks_of):
    """As `chunks_of`, for what is small enough to be one batch. A name is in `tmp_path`."""

    def load(given, content=None, **options):
        given = tmp_path / given if isinstance(given, str) else given
        (rows,) = chunks_of(given, content, **options)
        return rows

    return load
