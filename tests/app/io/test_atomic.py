import gzip
import os
import subprocess
import sys

import pytest

from pu_svm._base.atomic import write_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and links")


@pytest.fixture
def old(tmp_path):
    (tmp_path / "out").write_text("old")
    return tmp_path / "out"


def write_in_child(path, before, during):
    script = (
        f"import os, resource, sys\nfrom pu_svm._base.atomic import write_text\n{before}\n"
        f"with write_text(sys.argv[1]) as stream:\n stream.write('new' * 100_000)\n {during}"
    )
    return subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)


@posix_only
def test_kill_leaves_the_old_file(old):
    assert write_in_child(old, "", "os.kill(os.getpid(), 9)").returncode == -9
    assert old.read_text() == "old"


@posix_only
def test_full_disk_leaves_the_old_file_and_no_draft(old):
    child = write_in_child(old, "resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))", "")
    assert str(old) in child.stderr.splitlines()[-1]
    assert (old.read_text(), os.listdir(old.parent)) == ("old", ["out"])


@posix_only
def test_link_and_permissions_survive(old):
    old.chmod(0o600)
    (link := old.with_name("link")).symlink_to(old)
    with write_text(link) as stream:
        stream.write("new")
    assert (link.is_symlink(), old.read_text(), old.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_gz_name_compresses(tmp_path):
    with write_text(tmp_path / "out.gz") as stream:
        stream.write("é\n")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == "é\n".encode()
