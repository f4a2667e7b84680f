"""Sizes past which input is refused, and the size of what is read at once."""

MAX_LINE_LENGTH = 64 * 2**20
MAX_COLUMNS = 250_000
MAX_FEATURE_INDEX = 2**31 - 2
# An estimator has a column for every index up to the largest, where files keep only those in use.
MAX_ESTIMATOR_WIDTH = 2**27

CHUNK_BYTES = 4 * 2**20
CHUNK_CELLS = 500_000
CHUNK_ROWS = 50_000
