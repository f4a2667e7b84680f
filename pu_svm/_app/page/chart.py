"""Finds against reads, as the lines of a small drawing."""

from itertools import groupby

import numpy as np
import pyarrow as pa

_MOST_POINTS = 300  # about the drawing's width in pixels


def finds_curve(progress: pa.Table) -> list[tuple[bool, str]]:
    """Stretches of the curve in a square of side 100, and whether each was read in an audit."""
    if not (n_read := len(progress)):
        return []
    found = np.append(0, progress["n_found"].to_numpy())
    heights = 100 - 100 * found / max(found[-1], 1)
    stretches, start = [], 0
    for is_audit, run in groupby(source == "audit" for source in progress["source"].to_pylist()):
        end = start + len(list(run))
        reads = [*range(start, end, n_read // _MOST_POINTS + 1), end]
        points = " ".join(f"{100 * k / n_read:.1f},{heights[k]:.1f}" for k in reads)
        stretches.append((is_audit, points))
        start = end
    return stretches
