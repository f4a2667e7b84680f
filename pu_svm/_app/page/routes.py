"""The page's addresses. All HTML is made here, from templates; the script only puts it in place."""

import io
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from flask import Blueprint, abort, current_app, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from pu_svm._app.io.writing import columns_needed, write_table
from pu_svm._app.page.reviewer_view import (
    TASKS,
    Place,
    ReviewerSettings,
    ReviewerView,
    SearchRequest,
)
from pu_svm._app.report.flow_diagram import flow_diagram
from pu_svm._app.report.rendering import environment
from pu_svm._app.report.review_report import left_out, review_report, rows_to_export
from pu_svm._app.report.row_view import pairs_of, views_of
from pu_svm._base.messages import MissingExtra, printable
from pu_svm.exceptions import InputError

_VERDICTS = ("yes", "no", "unsure")
_FORMATS = {
    "csv": "CSV",
    "xlsx": "Excel",
    "ris": "RIS",
    "fasta": "FASTA",
    "jsonl": "JSON Lines",
    "parquet": "Parquet",
}
_AUDIT_SIZES = (50, 100, 200, 400)
_N_LISTED = 50  # A list starts with this many rows.
_N_PAIRS = 20  # Duplicates are shown this many pairs at a time.
_MOST_POINTS = 300  # The curve of finds is about this many pixels wide.
_TASK = f"<any({', '.join(TASKS)}):task>"
_REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline';"
    " sandbox allow-popups allow-popups-to-escape-sandbox"  # This lets a DOI open.
)

page = Blueprint("page", __name__)


def _view() -> ReviewerView:
    return current_app.extensions["view"]


def _render(template: str, **context: object) -> str:
    found = environment("report", "page").get_template(template)
    return found.render(url_for=url_for, args=request.args, view=_view(), **context)


def _finds_curve(progress: pa.Table) -> list[tuple[bool, str]]:
    """Stretches of the curve in a square of side 100, and whether each was read in an audit."""
    n_read = len(progress)
    found = np.append(0, progress["n_found"].to_numpy())
    heights = 100 - 100 * found / max(found[-1], 1)
    stretches = []
    start = 0
    for is_audit, run in groupby(source == "audit" for source in progress["source"].to_pylist()):
        end = start + len(list(run))
        reads = [*range(start, end, n_read // _MOST_POINTS + 1), end]
        points = " ".join(f"{100 * k / n_read:.1f},{heights[k]:.1f}" for k in reads)
        stretches.append((is_audit, points))
        start = end
    return stretches


def _render_with_panel(template: str, **context: object) -> str:
    """Render a template that shows the tabs and the side panel."""
    status = _view().status()
    # Whoever gives second opinions is kept blind, though none is awaited.
    if "second" in (context.get("task"), context.get("tab")) and status.n_hidden:
        status = replace(status, is_blind=True, can_stop=False, probably_done=False)
    curve = [] if status.is_blind else _finds_curve(_view().review.progress())
    return _render(template, status=status, curve=curve, **context)


def _audit_is_open() -> bool:
    return len(_view().review.waiting(1)) > 0


def _place() -> Place | None:
    if "row" not in request.args:
        return None
    return Place(request.args["file"], request.args.get("row", 0, int))


def _search() -> SearchRequest:
    args = request.args
    n = max(args.get("n", _N_LISTED, int), 1)
    return SearchRequest(args.get("text", "").strip(), args.get("verdict") or None, n)


def _exporting_as() -> str | None:
    """The reviewer whom an export keeps blind, or None if they asked for everyone's verdicts."""
    return None if "everyone" in request.args else _view().reviewer


@page.errorhandler(HTTPException)
@page.errorhandler(InputError)
@page.errorhandler(MissingExtra)
@page.errorhandler(OSError)
def explain(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        cause, code = error.description, error.code or 500
    elif isinstance(error, OSError):
        cause, code = f"Cannot write {error.filename or 'the file'}: {error.strerror}.", 507
    else:
        cause, code = str(error), 400
    if request.accept_mimetypes.best == "text/html":
        return _render("error.html", cause=cause), code
    return current_app.response_class(cause, code, mimetype="text/plain")


@page.get("/")
def start() -> ResponseReturnValue:
    return judge("audit" if _audit_is_open() else "read")


@page.get(f"/{_TASK}")
def judge(task: str) -> ResponseReturnValue:
    if task == "audit" and not _audit_is_open():
        return redirect(url_for(".plan_audit"))
    cards = _view().first_cards(task, _place(), _search())
    return _render_with_panel("judge.html", task=task, cards=cards)


@page.get(f"/{_TASK}/next")
def next_cards(task: str) -> str:
    return _render("cards.html", cards=_view().cards_after(task, _place()))


@page.get("/panel")
def panel() -> str:
    return _render_with_panel("standing.html", tab=request.args.get("tab"))


@page.post(f"/{_TASK}/verdict")
def save(task: str) -> dict[str, str]:
    place = _place()
    verdict = request.form.get("verdict", "")
    if verdict not in _VERDICTS or place is None:
        abort(400, "A verdict is yes, no or unsure, and names its file and row.")
    note = request.form.get("note", "").strip()
    reason = request.form.get("reason", "")
    return {"remark": _view().save(task, place, verdict, note, reason, "noted" in request.args)}


@page.post(f"/{_TASK}/undo")
def undo(task: str) -> str:
    return _render("cards.html", cards=_view().undo(task))


@page.get("/audits")
def plan_audit() -> str:
    view = _view()
    status = view.status()
    sizes = {min(n, status.n_unread) for n in (*_AUDIT_SIZES, request.args.get("n", 0, int))}
    margins = {n: view.review.expected_margin(n, view.confidence) for n in sorted(sizes) if n > 0}
    return _render_with_panel("audits.html", margins=margins)


@page.post("/audits")
def start_audit() -> ResponseReturnValue:
    if not _audit_is_open():  # Otherwise another tab has just drawn one.
        _view().review.audit(request.form.get("n", 0, int), reviewer=_view().reviewer)
    return redirect(url_for(".judge", task="audit"), 303)


@page.post("/audits/close")
def close_audit() -> ResponseReturnValue:
    _view().review.close_audit(reviewer=_view().reviewer)
    return redirect(url_for(".plan_audit"), 303)


@page.get("/verdicts")
def search() -> str:
    view = _view()
    asked = _search()
    rows = view.search(asked._replace(n=asked.n + 1))  # One more tells whether there are more.
    found = list(zip(views_of(rows, view.review.roles), view.verdicts_in(rows), strict=True))
    return _render_with_panel("search.html", found=found[: asked.n], has_more=len(rows) > asked.n)


@page.get("/duplicates")
def duplicates() -> str:
    review = _view().review
    args = request.args
    merged = review.duplicates()
    doubtful = review.duplicates(doubtful=True)
    lines = doubtful if "doubtful" in args else merged
    rules = Counter(lines["duplicate_rule"].to_pylist())
    if args.get("rule") in rules:
        lines = lines.filter(pc.field("duplicate_rule") == args["rule"])
    start = max(min(args.get("start", 0, int), len(lines) - 1), 0)
    return _render_with_panel(
        "duplicates.html",
        is_doubtful="doubtful" in args,
        n_merged=len(merged),
        n_doubtful=len(doubtful),
        rules=rules.most_common(),
        files=review.flow()["identified"],
        pairs=pairs_of(lines.slice(start, _N_PAIRS)),
        start=start,
        next_start=start + _N_PAIRS if start + _N_PAIRS < len(lines) else None,
    )


@page.post("/duplicates/<any(split, merge):action>")
def change_pair(action: str) -> ResponseReturnValue:
    names = ("file", "row", "duplicate_file", "duplicate_row")
    change = _view().review.split if action == "split" else _view().review.merge
    n_changed = change({name: [request.form[name]] for name in names}, reviewer=_view().reviewer)
    listing: dict[str, Any] = {key: request.args.get(key) for key in ("doubtful", "rule", "start")}
    return redirect(url_for(".duplicates", changed=action if n_changed else "", **listing), 303)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _as_typed(text: str) -> str:
    """A text as it comes back from a form that showed it."""
    return printable("\n".join(text.splitlines())).strip()


def _shared_settings() -> dict[str, str]:
    """The settings that all reviewers share, under the names of their fields."""
    review = _view().review
    texts = {"criteria": review.criteria, "reasons": "\n".join(review.exclusion_reasons)}
    return {name: _as_typed(text) for name, text in texts.items()}


@page.get("/settings")
def settings() -> str:
    return _render_with_panel("settings.html", shared=_shared_settings(), unsaved={})


@page.post("/settings")
def save_settings() -> ResponseReturnValue:
    view, form = _view(), request.form
    view.save_settings(
        ReviewerSettings(
            include_words=_lines(form.get("include_words", "")),
            exclude_words=_lines(form.get("exclude_words", "")),
            model_highlights="model_highlights" in form,
            double_screen="double_screen" in form,
        )
    )
    # A colleague may have changed a shared setting since the form was shown.
    unsaved = {}
    for name, current in _shared_settings().items():
        typed, shown = (_as_typed(form.get(field, "")) for field in (name, f"{name}_shown"))
        if typed in (shown, current):
            continue
        if shown != current:
            unsaved[name] = typed
        elif name == "criteria":
            view.review.criteria = typed
        else:
            view.review.exclusion_reasons = _lines(typed)
    if unsaved:
        return _render_with_panel("settings.html", shared=_shared_settings(), unsaved=unsaved), 409
    return redirect(url_for(".start"), 303)


def _can_write(extension: str, names: Iterable[str]) -> bool:
    try:
        columns_needed(f"rows.{extension}", names)
    except InputError:
        return False
    return True


@page.get("/export")
def export() -> str:
    view = _view()
    names = view.review.roles
    status = view.review.status(reviewer=_exporting_as())
    return _render_with_panel(
        "export.html",
        formats={key: name for key, name in _FORMATS.items() if _can_write(key, names)},
        left_out=left_out(status),
        diagram=None if status.n_hidden else flow_diagram(view.review.flow()),
    )


def _attachment(name: str, content: bytes) -> ResponseReturnValue:
    stem = os.path.splitext(printable(_view().name))[0].replace("\n", " ")
    response = send_file(io.BytesIO(content), as_attachment=True, download_name=f"{stem}-{name}")
    response.cache_control.no_store = True
    return response


@page.get("/download")
def download() -> ResponseReturnValue:
    what = request.args["what"]
    extension = request.args["format"]
    if extension not in _FORMATS:
        abort(400, f"The formats are {', '.join(_FORMATS)}.")
    view = _view()
    reviewer = _exporting_as()
    is_partial = view.review.status(reviewer=reviewer).n_hidden > 0
    name = f"{what}-blinded.{extension}" if is_partial else f"{what}.{extension}"
    rows = rows_to_export(view.review, what, reviewer, name)  # It refuses an unknown `what`.
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        write_table(path, [rows])
        return _attachment(name, path.read_bytes())


@page.get("/flow")
def flow() -> ResponseReturnValue:
    return _attachment("flow.svg", flow_diagram(_view().review.flow()).encode())


@page.get("/report")
def report() -> ResponseReturnValue:
    view = _view()
    text = review_report(view.review, view.name, view.recall, view.confidence, _exporting_as())
    if "save" in request.args:
        return _attachment("report.html", text.encode())
    return text, {"Content-Security-Policy": _REPORT_POLICY}
