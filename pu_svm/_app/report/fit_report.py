"""A fit in words and tables, for the terminal and for the report of `discover` and `train`."""

from collections.abc import Callable

from pu_svm import plots
from pu_svm._app.jobs.candidates import Candidate
from pu_svm._app.jobs.discovery import Discovery
from pu_svm._app.jobs.facts import SVM_FACTS, USUAL_RECALL, strongest_features
from pu_svm._app.jobs.file_model import FileModel
from pu_svm._app.report.rendering import as_image, new_figure, render
from pu_svm._app.report.row_view import N_REASONS, RowView
from pu_svm._base.atomic import write_text
from pu_svm._base.messages import count_of
from pu_svm._base.types import Facts
from pu_svm._pu.diagnostics import count_in_words, has_guess, paragraphs

Table = tuple[list[str], list[list[str]]]

_N_BARS = 15
_MOST_NAMES_IN_TABLE = 12
_MOST_NAMES_IN_SENTENCE = 4
_KINDS_OF_FEATURE = {
    "feature": "numeric",
    "category": "categorical",
    "text": "text",
    "node": "naming the nodes of the links",
    "sequence": "sequence",
    "characters": "of short strings",
}


def file_table(files: list[Facts]) -> Table:
    rows = [[f["file"], f["layout"], f"{f['positive']:,}", f"{f['unlabeled']:,}"] for f in files]
    return ["File", "Read as", "Positive", "Unlabeled"], rows


def role_table(columns: list[Facts]) -> Table:
    groups: dict[tuple[str, str], list[str]] = {}
    for column in columns:
        groups.setdefault((column["role"], column["reason"]), []).append(column["name"])
    rows = []
    for (role, reason), names in groups.items():
        shown = _some(names, _MOST_NAMES_IN_TABLE)
        rows.append([role, f"{shown} ({reason})" if reason else shown])
    return ["Role", "Columns"], rows


def preparation(facts: Facts) -> list[str]:
    return [f"Prepared: {line}." for line in facts.get("preparation", ())]


def row_notes(facts: Facts) -> list[str]:
    """What became of the rows that are not simply known or open."""
    counts = {
        "merged with a known positive": facts["n_merged"],
        "reviewed and confirmed": facts["n_confirmed"],
        "reviewed and rejected": facts["n_rejected"],
        "equal to a known positive (kept)": facts["n_identical"],
        "copying another (kept in one fold)": facts["n_repeated_unlabeled"],
    }
    notes = []
    if facts["id_list_column"]:
        notes.append(f"The positives are the rows whose {facts['id_list_column']} is on the list.")
    if facts["n_repeated_positive"]:
        copies = count_of(facts["n_repeated_positive"], "positive row")
        notes.append(f"Left out as copies: {copies}.")
    parts = [f"{n:,} {what}" for what, n in counts.items() if n > 0]
    if parts:
        notes.append(f"Unlabeled rows: {'; '.join(parts)}.")
    return notes


def _some(names: list[str], most: int) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def overview(facts: Facts) -> str:
    """The rows and the columns, in a few sentences."""
    known, pile = facts["n_positive"], facts["n_unlabeled"]
    read = f"Read {count_of(known, 'known positive')} and {count_of(pile, 'unlabeled row')}"
    if facts["n_sampled"] < pile:
        read += f", of which the fit saw {facts['n_sampled']:,}"
    by_role: dict[str, list[str]] = {}
    for column in facts["columns"]:
        by_role.setdefault(column["role"], []).append(column["name"])
    used = [
        f"{len(by_role[role]):,} {kind}"
        for role, kind in _KINDS_OF_FEATURE.items()
        if role in by_role
    ]
    columns = [", ".join(used) or count_of(facts["n_features"], "feature")]
    for role, names in by_role.items():
        if role not in _KINDS_OF_FEATURE:
            columns.append(f"{role}: {_some(names, _MOST_NAMES_IN_SENTENCE)}")
    return " ".join([f"{read}.", *row_notes(facts), f"Columns: {'; '.join(columns)}."])


def learner(facts: Facts) -> str:
    """What was chosen, and why."""
    weights = facts["learners"]
    if weights is None:
        return f"Learner: the SVM. Kernel: {facts['kernel']}, as {facts['kernel_reason']}."
    used = sorted((name for name in weights if weights[name] > 0), key=weights.get, reverse=True)
    if len(used) == 1:
        return f"Learner: {used[0]}."
    shares = ", ".join(f"{name} {weights[name]:.0%}" for name in used)
    return f"Learner: a blend of {shares}, by how each did out of fold."


def _share(share: float) -> str:
    """A percentage, with a decimal where it would otherwise have only one digit."""
    if share < 0.001:
        return "under 0.1%"
    return f"{share:.1%}" if share < 0.095 else f"{share:.0%}"


def depth_table(facts: Facts) -> Table:
    rows = [
        [f"{d['recall']:.0%}", f"{d['n_rows']:,}", _share(d["n_rows"] / facts["n_unlabeled"])]
        for d in facts["reading_depths"]
    ]
    return ["To find this share of the positives", "Read this many rows", "Of the pile"], rows


def findings(model: FileModel, facts: Facts) -> dict[str, dict[str, str]]:
    """Paragraphs about the count and about the ranking."""
    depth = next(d for d in facts["reading_depths"] if d["recall"] == USUAL_RECALL)
    share = _share(depth["n_rows"] / facts["n_unlabeled"])
    ranking = {
        "depth": f"The top {count_of(depth['n_rows'], 'row')} ({share} of the pile) should hold"
        f" {USUAL_RECALL:.0%} of the hidden positives that are like the known ones.",
        "evidence": "That is where the known positives land when the model has not seen them. One"
        f" of them outranks an unlabeled row {facts['label_auc']:.0%} of the time; guessing would"
        " give 50%.",
    }
    return {"The count": paragraphs(model.result_), "The ranking": ranking}


def number(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)


def setting_table(facts: Facts) -> Table:
    titles = {
        "estimator": "Estimator",
        "selection": "Selection of the labels",
        "scenario": "Scenario",
        "method": "Method",
        "kernel": "Kernel",
        "nystroem": "Nystroem landmarks",
        "gamma": "Gamma",
        "cost": "Cost (the SVM's C)",
        "n_features": "Features",
        "n_support_vectors": "Support vectors",
        "c": "Share of positives that are labeled (c)",
        "prior": "Share of all rows that are positive (prior)",
        "threshold": "Threshold",
    }
    if facts["kernel"] in ("poly", "sigmoid"):
        titles["coef0"] = "Coef0"
    if facts["kernel"] == "poly":
        titles["degree"] = "Degree"
    if len(facts["learners"] or ()) > 1:  # These describe one SVM, which may have no weight.
        titles = {key: title for key, title in titles.items() if key not in SVM_FACTS}
    rows = [
        [title, number(facts[key])] for key, title in titles.items() if facts.get(key) is not None
    ]
    for name, weight in (facts["learners"] or {}).items():
        rows.append([f"Weight of {name}", f"{weight:.2f}"])
    return ["", ""], rows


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
    if has_guess(model.result_):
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
        findings=findings(model, facts),
        warnings=[text for text in warnings if text != count_in_words(model.result_)],
        pictures=_pictures(model, facts),
        facts=facts,
        depths=depth_table(facts),
        candidates=[(_view(row), row.value) for row in found.top_rows(reasons=N_REASONS)],
        importances=list(facts["importances"].items())[:_N_BARS],
        features=_feature_sides(model),
        files=file_table(facts["files"]),
        roles=role_table(facts["columns"]),
        notes=[learner(facts), *preparation(facts), *row_notes(facts)],
        settings=setting_table(facts),
    )
    with write_text(path) as stream:
        stream.write(report)
