"""Every example in the manual runs, and every link in it leads somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pu_svm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def program(page):
    """One Python program for the page, which hands its shell blocks to bash in their turn."""
    shell = (
        "import subprocess; subprocess.run(['bash', '-euo', 'pipefail', '-c', {!r}], check=True)"
    )
    blocks = FENCE.findall(page.read_text(encoding="utf-8"))
    return "\n".join(code if kind == "python" else shell.format(code) for kind, code in blocks)


# A released page's examples run too, unless today's page has the very same.
RELEASED_PAGES = sorted((ROOT / "tests" / "released").glob("*-manual/*.md"))
EXAMPLES = {program(page): page for page in [*RELEASED_PAGES, *PAGES] if program(page)}


@pytest.mark.skipif(os.name == "nt", reason="the examples use bash")
@pytest.mark.parametrize("page", EXAMPLES.values(), ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run(page, tmp_path):
    tools, work = tmp_path / "bin", tmp_path / "work"
    tools.mkdir()
    work.mkdir()
    for name, arguments in (("python", ""), ("pu-svm", "-m pu_svm")):
        (tools / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {arguments} "$@"\n')
        (tools / name).chmod(0o755)
    environment = os.environ | {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(Path(pu_svm.__file__).parents[1]),
        "MPLBACKEND": "agg",
    }
    command = [sys.executable, "-c", program(page)]
    done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
