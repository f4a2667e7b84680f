"""The columns that lists and reviews add to rows. A user's column of such a name gets a prefix."""

ROW_KEY = "row_key"
LIST_COLUMNS = ("rank", "file", "row", "probability", "ratio", "score", "predicted")
RANGE_COLUMNS = ("probability_low", "probability_high")
BESIDE_A_VERDICT = (
    ROW_KEY, "exclusion_reason", "verdict_note", "verdict_reviewer", "verdict_time",
    "verdict_action", "verdict_source", "verdict_opinions", "verdict_id", "verdict_detail",
)  # fmt: skip
REVIEW_COLUMNS = (
    "file", "row", "probability", "reasons", "verdict", *BESIDE_A_VERDICT,
    "duplicate_file", "duplicate_row", "duplicate_rule", "duplicate_row_key",
)  # fmt: skip
