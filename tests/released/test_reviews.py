"""Reviews that a release saved open for ever. Add fixtures for a new version; change none."""

import json
import shutil
from pathlib import Path

import pytest

from pu_svm import Review
from pu_svm._app.review.file.tables import VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
LOGGED = ["id", "verdict", "verdict_action", "verdict_reviewer", "verdict_note"]


def test_every_version_has_fixtures():
    assert all(any(FIXTURES.glob(f"review-version-{k + 1}/*.pureview")) for k in range(VERSION))


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.pureview")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_an_old_review_opens_whole_and_goes_on(path, tmp_path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    with Review.open(shutil.copy(path, tmp_path)) as review:
        status = review.status()
        assert {name: getattr(status, name) for name in expected["status"]} == expected["status"]
        assert status.n_left == pytest.approx(expected["n_left"], abs=2)
        assert review.waiting()["id"].to_pylist() == expected["waiting"]
        log = review.history(review.export("all")).select(LOGGED).to_pylist()
        assert [" ".join(line.values()).strip() for line in log] == expected["log"]
        actions = review.export("log")["verdict_action"].to_pylist()
        assert sum(map(actions.count, ["record", "settle", "undo"])) == len(log)

        batch = review.next(3)
        assert any(review.reasons(batch))
        assert review.record(batch.to_pydict() | {"verdict": ["no"] * 3}) == 3
        assert (
            review.add(batch.select([name for name in review.roles if name in batch.column_names]))
            == 0
        )
