import html
import re
import shutil
from pathlib import Path
from urllib.parse import parse_qs, urlencode

import numpy as np
import pandas as pd
import pytest

from pu_svm import Review
from pu_svm.exceptions import InputWarning

HOST, TOKEN = "127.0.0.1:8123", "secret"
TOPIC = ["bees", "pollen", "hive", "nectar", "swarm", "honey"]
FILLER = [f"w{number}" for number in range(150)]
MARKUP = "<script>document.title='x'</script><img src=x onerror=alert(1)> \"&amp; {{ 7*7 }}"
N_ROWS, N_POSITIVE, N_KNOWN = 45, 15, 5


@pytest.fixture(scope="session")
def papers_file(tmp_path_factory):
    """A review of papers. A positive's id starts with P, and every abstract holds markup."""
    rng = np.random.default_rng(0)
    topics = [TOPIC] * N_POSITIVE + [FILLER] * (N_ROWS - N_POSITIVE)

    def text(topic, n):
        return " ".join([*rng.choice(topic, 3), *rng.choice(FILLER, n)]).capitalize()

    rows = pd.DataFrame(
        {
            "id": [f"{'P' if topic is TOPIC else 'N'}{k:03}" for k, topic in enumerate(topics)],
            "title": [text(topic, 4) for topic in topics],
            "abstract": [f"{text(topic, 25)} {MARKUP}" for topic in topics],
        }
    )
    path = tmp_path_factory.mktemp("page") / "papers.pureview"
    pile = rows[N_KNOWN:].sample(frac=1, random_state=0)
    roles = {"id": "id", "text": ["title", "abstract"]}
    Review.create(path, positive=rows[:N_KNOWN], unlabeled=pile, roles=roles).close()
    return path


@pytest.fixture
def references_file(tmp_path, monkeypatch):
    """A review of two searches. They share one record, and two others look alike."""
    rng = np.random.default_rng(0)

    def record(k, title=None):
        title = title or " ".join(rng.choice(FILLER, 8))
        abstract = (
            f"BACKGROUND: {TOPIC[k % 6]} {' '.join(rng.choice(FILLER, 20))}. METHODS: We counted."
        )
        tags = {"TI": title, "AB": abstract, "AU": f"Author{k}, A.", "PY": 2000 + k}
        tags["DO"] = f"10.5555/{k}"
        return "TY  - JOUR\n" + "".join(f"{t}  - {v}\n" for t, v in tags.items()) + "ER  - \n"

    alike = "A study of the effects of one thing on another thing"
    records = [record(0, f"Twice {MARKUP}"), record(1, alike), record(2, alike)]
    records += map(record, range(3, 30))
    monkeypatch.chdir(tmp_path)
    Path("a.ris").write_text("".join(records[:20]))
    Path("b.ris").write_text("".join(records[20:] + records[:1]))
    Path("k.ris").write_text(record(30))
    with pytest.warns(InputWarning):  # of the merge, and of the doubtful pair
        Review.create("references.pureview", positive="k.ris", unlabeled=["a.ris", "b.ris"]).close()
    return str(tmp_path / "references.pureview")


@pytest.fixture
def path(papers_file, tmp_path):
    return shutil.copy(papers_file, tmp_path)


@pytest.fixture
def review(path):
    """The file as another program sees it."""
    with Review.open(path) as review:
        yield review


@pytest.fixture
def answer(review):
    def answer(rows, **options):
        verdicts = np.where(rows["id"].str.startswith("P"), "yes", "no")
        review.record(rows.assign(verdict=verdicts), **options)

    return answer


@pytest.fixture(scope="session")
def markup():
    return MARKUP


class Card:
    def __init__(self, source):
        self.source = source
        self.text = html.unescape(re.sub("<[^>]*>", "", source.partition(">")[2]))
        self.data = {k: html.unescape(v) for k, v in re.findall(r'data-(\w+)="(.*?)"', source)}
        self.place = {name: value for name, (value,) in parse_qs(self.data["place"]).items()}
        self.id = re.search("<bdi>(.*?)</bdi>", source)[1]
        self.highlights = [html.unescape(mark) for mark in re.findall("<mark>(.*?)</mark>", source)]


class Tab:
    """Asks what the page's script and links would ask."""

    def __init__(self, review, reviewer="first"):
        pytest.importorskip("flask")
        pytest.importorskip("waitress")
        from pu_svm._app.page.reviewer_view import ReviewerView
        from pu_svm._app.page.server import create_app

        view = ReviewerView(review, "papers.pureview", reviewer, recall=0.95, confidence=0.95)
        app = create_app(view, HOST, TOKEN)
        app.config["SERVER_NAME"] = HOST
        self.client = app.test_client()

    def get(self, address, **query):
        return self.client.get(f"{address}?{urlencode(query | {'token': TOKEN})}", buffered=True)

    def post(self, address, **fields):
        return self.client.post(f"{address}?token={TOKEN}", data=fields)

    def cards(self, address, **query):
        return self._cards_in(self.get(address, **query))

    def undo(self, task="read"):
        return self._cards_in(self.post(f"/{task}/undo"))

    def judge(self, card, verdict, note="", **more):
        return self.client.post(card.data["save"], data={"verdict": verdict, "note": note} | more)

    @staticmethod
    def _cards_in(response):
        assert response.status_code == 200, response.text
        return list(map(Card, re.findall("(?s)<article .*?</article>", response.text)))


@pytest.fixture(scope="session")
def tab_on():
    return Tab


@pytest.fixture
def other_tab(path):
    with Review.open(path, as_arrow=True) as review:
        yield Tab(review, "other")


@pytest.fixture
def tab(path):
    with Review.open(path, as_arrow=True) as review:
        yield Tab(review)
