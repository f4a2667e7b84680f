"""What the page refuses, and what it never lets a row's text do."""

import html
import socket
import sys

import pytest

from pu_svm.__main__ import main


def every_request(tab):
    parts = {"task": "read", "action": "merge", "filename": "page.js"}
    for rule in tab.client.application.url_map.iter_rules():
        address = rule.build(parts, append_unknown=False)[1]
        yield from ((address, method) for method in rule.methods)


@pytest.mark.parametrize(
    ("token", "headers"),
    [
        (None, {}),
        ("", {}),
        ("secreT", {}),
        ("sécret", {}),
        ("secret", {"Host": "other.invalid:8123"}),
        ("secret", {"Host": "127.0.0.1:8124"}),
        ("secret", {"Origin": "http://127.0.0.1:8124"}),
        ("secret", {"Origin": "null"}),
    ],
)
def test_strangers_are_refused_everywhere(tab, review, token, headers):
    query = tab.cards("/")[0].place | {"token": token}
    options = {"query_string": query, "headers": headers, "data": {"verdict": "yes", "n": 5}}
    for address, method in every_request(tab):
        response = tab.client.open(address, method=method, **options)
        assert response.status_code == 403
        assert "secret" not in response.text
    assert len(review.search()) == len(review.waiting()) == 0


def test_a_large_request_is_refused(tab, review):
    card = tab.cards("/")[0]
    assert tab.judge(card, "yes", "x" * 200_000).status_code == 413
    assert len(review.search()) == 0
    assert tab.judge(card, "yes", "語" * 5000).status_code == 200


def test_text_stays_text_in_every_view(tab, review, markup):
    card = tab.cards("/")[0]
    assert markup in card.text
    review.record(review.next(1).assign(verdict="yes"), reviewer=markup, note=markup)
    tab.judge(card, "no", markup)
    review.record(review.next(1).assign(verdict="yes"), note=markup)
    error = tab.client.get(
        "/verdicts",
        query_string={"token": "secret", "verdict": markup},
        headers={"Accept": "text/html"},
    )
    views = [tab.get(address, text=markup) for address in ("/", "/verdicts", "/settle")]
    review.criteria = markup
    views += [tab.get("/report"), tab.get("/report", everyone=1), tab.get("/settings")]
    for response in [error, *views]:
        assert "<img src=x" in html.unescape(response.text)
        assert "<img src=x" not in response.text
        assert "<script>" not in response.text
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert response.headers["Cache-Control"] == "no-store"


def test_a_port_in_use_is_named(path, capsys):
    pytest.importorskip("waitress")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert main(["review", "serve", path, "--port", port, "--no-browser"]) == 5
    assert f"cannot listen on port {port}" in capsys.readouterr().err


@pytest.mark.parametrize("module", ["flask", "waitress"])
def test_a_missing_extra_is_named(path, capsys, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert main(["review", "serve", path, "--no-browser"]) == 5
    assert "pip install 'pu_svm[page]'" in capsys.readouterr().err
