"""The report of `discover` and `train`: one file, with no script and nothing to fetch."""

from collections.abc import Callable

from pu_svm import plots
from pu_svm._app.jobs.discovery import Discovery
from pu_svm._app.jobs.facts import strongest_features
from pu_svm._app.jobs.file_model import FileModel
from pu_svm._app.jobs.ranking import Candidate
from pu_svm._app.report import phrases
from pu_svm._app.report.rendering import as_image, new_figure, render
from pu_svm._app.report.row_view import N_REASONS, RowView
from pu_svm._base.atomic import write_text
from pu_svm._base.types import Facts

_N_BARS = 15


def _view(row: Candidate) -> RowView:
    return RowView.of(row.file, row.row, row.id, row.texts | row.cells, row.texts, row.reasons)


def _feature_sides(model: FileModel) -> dict[str, list[tuple[str, float]]]:
    weights = [(item["feature"], item["weight"]) for item in strongest_features(model, _N_BARS)]
    sides = {
        "Toward positive": [bar for bar in weights if bar[1] > 0],
        "Toward negative": [bar for bar in reversed(weights) if bar[1] < 0],
    }
    return {title: side for title, side in sides.items() if side}


def _pictures(model: FileModel, facts: Facts) -> dict[str, str]:
    plotters: dict[str, Callable[..., object]] = {
        "scores": plots.ScoreDistributionDisplay.from_estimator
    }
    if model.measure == "probability":
        plotters["finds"] = plots.ExpectedFindsDisplay.from_estimator
    if facts["scenario"] == "single":
        plotters["labels"] = plots.LabelProbabilityDisplay.from_estimator
    pictures = {}
    for name, plot in plotters.items():
        figure = new_figure()
        plot(model.estimator, ax=figure.subplots())
        pictures[name] = as_image(figure)
    return pictures


def write_report(path: str, found: Discovery, facts: Facts, warnings: list[str]) -> None:
    """Write the report of `discover` or `train`: one file, with no script and nothing to fetch."""
    model = found.model
    report = render(
        "discovery.html",
        findings=phrases.findings(model, facts),
        warnings=[text for text in warnings if text != str(found.count_doubt)],
        pictures=_pictures(model, facts),
        facts=facts,
        depths=phrases.depth_table(facts),
        candidates=[(_view(row), row.value) for row in found.top_rows(reasons=N_REASONS)],
        importances=list(facts["importances"].items())[:_N_BARS],
        features=_feature_sides(model),
        files=phrases.file_table(facts["files"]),
        roles=phrases.role_table(facts["columns"]),
        notes=[phrases.learner(facts), *phrases.preparation(facts), *phrases.row_notes(facts)],
        settings=phrases.setting_table(facts),
    )
    with write_text(path) as stream:
        stream.write(report)
