import json

import numpy as np
import pandas as pd
import pytest

from pu_svm import Review
from pu_svm.__main__ import main

ON_TOPIC = ["statin", "cholesterol", "lipid", "plaque", "artery", "coronary"]
# Positives of a second kind, which share few words with the first.
RELATED = ["diet", "fibre", "oats", "exercise", "weight", "lipid"]
FILLER = [f"w{number}" for number in range(300)]


def make_papers(n=600, n_positive=60, seed=0):
    """The first half of the positives are of one kind, and the second half of another."""
    rng = np.random.default_rng(seed)
    topics = [ON_TOPIC] * (n_positive // 2) + [RELATED] * (n_positive - n_positive // 2)
    topics += [FILLER] * (n - n_positive)
    return pd.DataFrame(
        {
            "id": [f"S{seed}-{number:04}" for number in range(n)],
            "title": [" ".join([*rng.choice(t, 2), *rng.choice(FILLER, 3)]) for t in topics],
            "abstract": [" ".join([*rng.choice(t, 4), *rng.choice(FILLER, 25)]) for t in topics],
            "truth": np.arange(n) < n_positive,
        }
    )


class Search:
    """Papers with their answers, of which the first `n_known` are the known positives."""

    def __init__(self, table, n_known):
        self.truth = table.set_index("id")["truth"]
        rows = table.drop(columns="truth")
        self.known = rows[:n_known]
        self.pile = rows[n_known:].sample(frac=1, random_state=0).reset_index(drop=True)
        self.n_hidden = int(table["truth"].sum()) - n_known

    def review(self, path=None, **options):
        return Review.create(path, positive=self.known, unlabeled=self.pile, **options)

    def answered(self, batch):
        return batch.assign(verdict=np.where(self.truth[batch["id"]], "yes", "no"))

    def read(self, review, n_batches, size=25):
        for _ in range(n_batches):
            review.record(self.answered(review.next(size)))
        return review.status()


@pytest.fixture(scope="session")
def papers():
    return make_papers


@pytest.fixture(scope="session")
def search_of():
    return Search


@pytest.fixture(scope="session")
def search():
    return Search(make_papers(), 5)


@pytest.fixture
def small(papers, search_of):
    return search_of(papers(40, 8), 2)


@pytest.fixture
def review(small):
    return small.review()


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs `pu-svm review ...` in an empty folder. Gives its JSON, or all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        capsys.readouterr()
        exit_code, (out, err) = main(["review", *line.split()]), capsys.readouterr()
        assert exit_code == code, err
        return json.loads(out) if "--json" in line and not code else out + err

    return run
