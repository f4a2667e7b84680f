import pytest

from pu_svm._app.io.data_file import open_files
from pu_svm._app.io.read_options import ReadOptions


@pytest.fixture
def load(tmp_path):
    """Reads a small file, folder or frame as one batch. With `content`, writes the file first."""

    def load(given, content=None, **options):
        given = tmp_path / given if isinstance(given, str) else given
        if content is not None:
            given.write_bytes(content if isinstance(content, bytes) else content.encode())
        (rows,) = open_files([given], ReadOptions(**options))[0].chunks()
        return rows

    return load
