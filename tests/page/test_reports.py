"""The report of a review, and the plot of how far down to read."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pu_svm._cli.main import main
from pu_svm._report.methods import methods_paragraph
from pu_svm.plots import ExpectedFindsDisplay

figure = pytest.importorskip("matplotlib.figure")


@pytest.fixture
def report(path, tmp_path):
    def report(*flags):
        assert main(["review", "report", path, "-o", str(tmp_path / "r.html"), *flags]) == 0
        return (tmp_path / "r.html").read_text("utf-8")

    return report


def test_the_report_tells_the_review(report, review, answer):
    assert "No record has been screened yet" in report()
    answer(review.next(6))
    answer(sample := review.audit(20))
    text, status = report("--recall", "0.9", "--confidence", "0.8"), review.status(0.9, 0.8)
    assert [link[:15] for link in re.findall(r'(?:src|href)="(.*?)"', text)] == ["data:image/png;"]
    assert status.paragraphs()["count"] in text
    methods = re.search('id="methods">(.*)', text)[1]
    n_yes = sample["id"].str.startswith("P").sum()
    for phrase in (
        "We ranked 40 records",
        "screened 26 records (6 in ranked order, 20 in random samples)",
        f"of 20 unscreened records held {n_yes} positive",
        "hold {} to {} positives (80% interval".format(*status.n_left_interval),
        "at least 90%",
    ):
        assert phrase in methods


def test_the_report_does_not_show_an_open_audit_its_rows(report, review):
    waiting = review.audit(30)["id"]
    text = report()
    assert not [name for name in waiting if f"<bdi>{name}<" in text]
    assert f"<bdi>{review.next(1)['id'][0]}<" in text


def test_the_report_never_replaces_the_review(path):
    before = Path(path).read_bytes()
    assert main(["review", "report", path, "-o", path]) == 2
    assert Path(path).read_bytes() == before


def test_methods_claim_only_what_was_shown(review, answer):
    answer(review.next(6))
    status, sources = review.status(), {"ranking": 6}
    text = methods_paragraph(status, sources)
    assert "does not show a recall of at least 95%" in text
    assert "interval" not in text  # the count rests on the model
    assert "Callaghan" in methods_paragraph(replace(status, stop_basis="test"), sources)


@pytest.mark.parametrize("interval", [(90, 115), (0, 50_000)])
def test_the_curve_of_finds_fills_its_plot_however_wide_the_range(interval):
    reviewed = np.arange(100_001.0)
    found = 100 * (1 - np.exp(-reviewed / 150))
    display = ExpectedFindsDisplay(n_reviewed=reviewed, n_found=found, interval=interval)
    ax = display.plot(figure.Figure().subplots()).ax_
    assert 100 < ax.get_ylim()[1] < 160
    assert 300 < ax.get_xlim()[1] < 1000
    assert ax.get_legend().get_texts()[-1].get_text().endswith("{:,} to {:,}".format(*interval))
