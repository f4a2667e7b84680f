"""The report of a review, and the plot of how far down to read."""

import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pu_svm import Review
from pu_svm.__main__ import main
from pu_svm.plots import ExpectedFindsDisplay

figure = pytest.importorskip("matplotlib.figure")


@pytest.fixture
def report(path, tmp_path):
    def report(*flags, file=path):
        assert main(["review", "report", file, "-o", str(tmp_path / "r.html"), *flags]) == 0
        return (tmp_path / "r.html").read_text("utf-8")

    return report


def methods_in(report):
    return html.unescape(re.search('id="methods">(.*)</p>', report)[1])


def test_the_report_tells_the_review(report, review, answer):
    assert "No record has been screened yet" in report()
    answer(review.next(6))
    sample = review.audit(20)
    answer(sample)
    text, status = report("--recall", "0.9", "--confidence", "0.8"), review.status(0.9, 0.8)
    assert [link[:15] for link in re.findall(r'(?:src|href)="(.*?)"', text)] == ["data:image/png;"]
    assert status.paragraphs()["count"] in text
    methods = methods_in(text)
    n_yes = sample["id"].str.startswith("P").sum()
    for phrase in (
        "We ranked 40 records",
        "screened 26 records (6 in ranked order, 20 in random samples)",
        f"of 20 unscreened records held {n_yes} relevant record",
        "hold {} to {} relevant records (80% interval".format(*status.n_left_interval),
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


@pytest.fixture
def methods(report, monkeypatch):
    """The report's paragraph for a methods section, with some facts of the status changed."""
    status = Review.status

    def methods(**changed):
        with monkeypatch.context() as patch:
            patch.setattr(Review, "status", lambda *a, **k: replace(status(*a, **k), **changed))
            return methods_in(report())

    return methods


def test_methods_claim_only_what_was_shown(review, answer, methods):
    answer(review.next(6))
    text = methods()
    assert "does not show a recall of at least 95%" in text
    assert "interval" not in text  # the count rests on the model
    by_test = methods(can_stop=True, probably_done=True, stop_basis="test")
    assert "showed a recall of at least 95% at 95% confidence" in by_test
    assert "forecast" not in by_test
    assert "The forecast carries no statistical guarantee" in methods(probably_done=True)
    assert "samples alone" in methods(can_stop=True, probably_done=True, stop_basis="audit")
    by_range = methods(probably_done=True, basis="audit", n_left_interval=(0, 0))
    assert "the stopping test, which does, had not confirmed it" in by_range


def test_the_page_and_the_report_show_the_test_and_the_forecast(review, answer, tab, report):
    answer(review.next(14))
    said = review.status().paragraphs()
    for shown in (report(), tab.get("/panel").text):
        for key in ("progress", "stopping", "forecast", "record"):
            assert said[key] in html.unescape(shown)


def test_methods_name_the_query_and_count_it_as_no_paper(review, report, tmp_path):
    pile = review.next(40)[["id", "title", "abstract"]]
    asked = str(tmp_path / "asked.pureview")
    Review.create(asked, query="bees", unlabeled=pile).close()
    text = methods_in(report(file=asked))
    assert "We identified 40 records from" in text
    assert 'starting from the query "bees".' in text
    assert "known" not in text


def test_methods_tell_of_searches_reviewers_and_conflicts(review, report):
    batch = review.next(4)
    review.record(batch.assign(verdict=["yes", "yes", "no", "no"]), reviewer="ann")
    review.record(batch.assign(verdict=["yes", "no", "no", "no"]), reviewer="bob")
    review.settle(review.disagreements().assign(verdict="yes"), reviewer="cy")
    later = review.next(2)[["id", "title", "abstract"]]
    later.loc[1] = ["N999", "Another title", "About something else"]
    review.add(later)
    shown = report()
    for phrase in (
        "We identified 40 records from unlabeled.",
        "A later search, added on 20",
        "We removed 1 duplicate (",
        "By other methods, we knew of 5 records that we took to be relevant.",
        "tf-idf",
        "2 reviewers took part, and assessed 4 records each.",
        "Each screened record was seen by both.",
        "agreed on 3 of 4 records (Cohen's kappa 0.50)",
        "Of 1 conflict, 1 was resolved. An arbiter who did not screen decided 1 record.",
    ):
        assert phrase in methods_in(shown)
    assert "<td>0.50</td>" in shown
    assert "Records identified (n = 42)" in shown


def test_methods_say_who_saw_what_and_what_is_unfinished(review, report):
    batch = review.next(6)
    review.record(batch.assign(verdict=["yes"] * 5 + ["unsure"]), reviewer="ann")
    review.record(batch[:2].assign(verdict=["yes", "no"]), reviewer="bob")
    review.set_preferences({"double_screen": True}, reviewer="bob")
    text = methods_in(report())
    for phrase in (
        "We screened 6 records in ranked order: 4 were included, 0 excluded and 2 left undecided.",
        "assessed 6 and 2 records. Of the screened records, 2 were seen by both, and 4 by one.",
        "not finished: it awaits a decision on 2 records and a second reviewer on 4 records.",
    ):
        assert phrase in text
    assert not re.search("stopped|independent|recall", text)


def test_methods_say_why_a_sample_gives_no_estimate(review, answer, report):
    sample = review.audit(25)
    answer(sample[:3])
    assert "3 were checked" in methods_in(report())
    assert "Too little of the sample" in methods_in(report())
    answer(sample)
    later = review.next(10)[["id", "title", "abstract"]]
    review.add(later.assign(id=later["id"] + "x", title="New " + later["id"], abstract="Other"))
    assert "Records were added after the sampling" in methods_in(report())


@pytest.mark.parametrize("interval", [(90, 115), (0, 50_000)])
def test_the_curve_of_finds_fills_its_plot_however_wide_the_range(interval):
    reviewed = np.arange(100_001.0)
    found = 100 * (1 - np.exp(-reviewed / 150))
    display = ExpectedFindsDisplay(n_reviewed=reviewed, n_found=found, interval=interval)
    ax = display.plot(figure.Figure().subplots()).ax_
    assert 100 < ax.get_ylim()[1] < 160
    assert 300 < ax.get_xlim()[1] < 1000
    assert ax.get_legend().get_texts()[-1].get_text().endswith("{:,} to {:,}".format(*interval))
