"""Facts as lines and tables, for the terminal and the report alike."""

from typing import Any

from pu_svm._io.messages import count_of

Table = tuple[list[str], list[list[str]]]

_MOST_NAMES = 12


def file_table(files: list[dict[str, Any]]) -> Table:
    rows = [[f["file"], f["layout"], f"{f['positive']:,}", f"{f['unlabeled']:,}"] for f in files]
    return ["File", "Read as", "Positive", "Unlabeled"], rows


def role_table(columns: list[dict[str, Any]]) -> Table:
    groups: dict[tuple[str, str], list[str]] = {}
    for column in columns:
        groups.setdefault((column["role"], column["reason"]), []).append(column["name"])
    rows = []
    for (role, reason), names in groups.items():
        rest = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        rows.append(
            [role, ", ".join(names[:_MOST_NAMES]) + rest + (f" ({reason})" if reason else "")]
        )
    return ["Role", "Columns"], rows


def notes(facts: dict[str, Any]) -> list[str]:
    """How the columns were prepared, and what became of the unlabeled rows."""
    counts = {
        "Merged with a known positive": facts["n_merged"],
        "Equal to a known positive, and kept": facts["n_identical"],
        "Reviewed and confirmed": facts["n_confirmed"],
        "Reviewed and rejected": facts["n_rejected"],
    }
    prepared = [f"Prepared: {line}." for line in facts["preparation"]]
    return prepared + [f"{k}: {count_of(n, 'unlabeled row')}." for k, n in counts.items() if n]


def number(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)


def setting_table(facts: dict[str, Any]) -> Table:
    titles = {
        "estimator": "Estimator",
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
        titles |= {"coef0": "Coef0"} | ({"degree": "Degree"} if facts["kernel"] == "poly" else {})
    rows = [
        [title, number(facts[key])] for key, title in titles.items() if facts.get(key) is not None
    ]
    return ["", ""], rows


def candidate_table(found: Any, count: int) -> Table:
    header, previews = found.ranked.column_names, found.facts["previews"]
    rows = [
        [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row.values()]
        for row in found.ranked[:count].to_pylist()
    ]
    # Text that the user already keeps is not shown twice.
    if any(
        text and not any(text[:40] == cell[:40] for cell in row)
        for text, row in zip(previews, rows, strict=False)
    ):
        return [*header, "text"], [[*row, text] for row, text in zip(rows, previews, strict=False)]
    return header, rows
