"""The HTML report: one file, with no script and nothing to fetch."""

import base64
import io
from typing import Any

from pu_svm import __version__, plots
from pu_svm._cli import phrases
from pu_svm._extras import require
from pu_svm._features.file_model import FileModel
from pu_svm._io.atomic import write_text
from pu_svm._io.messages import printable
from pu_svm._pu.summary import paragraphs
from pu_svm._workflow.discovery import Discovery
from pu_svm._workflow.facts import strongest_features
from pu_svm._workflow.ranking import N_BEST

_FINDS = (
    plots.ExpectedFindsDisplay,
    "How far down to read",
    "The positives you can expect to find, going down the list. Where the curve flattens, little is"
    " left to find.",
)
_SCORES = (
    plots.ScoreDistributionDisplay,
    "How the rows score",
    "Each row is scored by a model that never saw it. Unlabeled rows that score like the known"
    " positives are the candidates.",
)
_LABELS = (
    plots.LabelProbabilityDisplay,
    "How many positives are labeled",
    "Among the best-scoring rows nearly all are positive, so the level reached at the right is the"
    " share of positives that are labeled, c. If the points do not level off, c and the count are"
    " less sure.",
)


def _picture(display: Any, estimator: Any) -> str:
    figure = require("matplotlib.figure", "plot").Figure((5.2, 3.6), layout="constrained")
    display.from_estimator(estimator, ax=figure.subplots())
    figure.savefig(image := io.BytesIO(), format="png", dpi=170)
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


def _feature_sides(model: FileModel) -> dict[str, list[dict[str, Any]]]:
    features = strongest_features(model, 15)
    largest = max((abs(feature["weight"]) for feature in features), default=0)
    bars = [
        feature | {"percent": round(100 * abs(feature["weight"]) / largest)} for feature in features
    ]
    sides = {
        "Toward positive": [bar for bar in bars if bar["weight"] > 0],
        "Toward negative": [bar for bar in reversed(bars) if bar["weight"] < 0],
    }
    return {title: side for title, side in sides.items() if side}


def write_report(path: str, found: Discovery, warnings: list[str]) -> None:
    model, facts = found.model, found.facts
    jinja = require("jinja2", "plot")
    environment = jinja.Environment(
        loader=jinja.PackageLoader("pu_svm", "_cli"),
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja.StrictUndefined,
    )
    template = environment.get_template("report.html")
    figures: list[Any] = [_FINDS] if model.measure == "probability" else []
    figures += [_SCORES, _LABELS] if facts["scenario"] == "single" else [_SCORES]
    page = template.render(
        version=__version__,
        summary=paragraphs(model.result_).values(),
        warnings=warnings,
        figures=[(_picture(display, model.estimator), *words) for display, *words in figures],
        measure=model.measure,
        n_ranked=f"{facts['n_unlabeled']:,}",
        candidates=phrases.candidate_table(found, N_BEST),
        features=_feature_sides(model),
        files=phrases.file_table(facts["files"]),
        roles=phrases.role_table(facts["columns"]),
        notes=phrases.notes(facts),
        settings=phrases.setting_table(facts),
    )
    with write_text(path) as stream:
        stream.write(page)
