"""The HTML report: one file, with no script and nothing to fetch."""

import re
from typing import Any

from pu_svm import plots
from pu_svm._cli import phrases
from pu_svm._cli.rendering import picture, render
from pu_svm._features.file_model import FileModel
from pu_svm._features.reasons import Reason
from pu_svm._workflow.discovery import Discovery
from pu_svm._workflow.facts import strongest_features

_N_REASONS, _N_BARS = 5, 15


def marked(text: str, column: str, reasons: list[Reason]) -> list[tuple[str, bool]]:
    """The pieces of a text, and whether each is one of the words among the reasons."""
    words = [re.escape(r.value) for r in reasons if r.is_word and r.column == column and r.value]
    pieces = re.split(rf"(?i)\b({'|'.join(words)})\b", text) if words else [text]
    return [(piece, number % 2 == 1) for number, piece in enumerate(pieces)]


def _feature_sides(model: FileModel) -> dict[str, list[tuple[str, float]]]:
    weights = [(item["feature"], item["weight"]) for item in strongest_features(model, _N_BARS)]
    sides = {
        "Toward positive": [bar for bar in weights if bar[1] > 0],
        "Toward negative": [bar for bar in reversed(weights) if bar[1] < 0],
    }
    return {title: side for title, side in sides.items() if side}


def write_report(path: str, found: Discovery, facts: dict[str, Any], warnings: list[str]) -> None:
    model = found.model
    displays: dict[str, Any] = {"scores": plots.ScoreDistributionDisplay}
    if model.measure == "probability":
        displays["finds"] = plots.ExpectedFindsDisplay
    if facts["scenario"] == "single":
        displays["labels"] = plots.LabelProbabilityDisplay
    pictures = {
        name: picture(lambda ax, display=display: display.from_estimator(model.estimator, ax=ax))
        for name, display in displays.items()
    }
    render(
        path,
        "report.html",
        findings=phrases.findings(model, facts),
        warnings=warnings,
        pictures=pictures,
        facts=facts,
        depths=phrases.depth_table(facts),
        candidates=found.top_rows(reasons=_N_REASONS),
        marked=marked,
        importances=list(facts["importances"].items())[:_N_BARS],
        features=_feature_sides(model),
        files=phrases.file_table(facts["files"]),
        roles=phrases.role_table(facts["columns"]),
        notes=[phrases.learner(facts), *phrases.preparation(facts), *phrases.row_notes(facts)],
        settings=phrases.setting_table(facts),
    )
