"""Sizes past which input is refused, and the size of what is read at once."""

MAX_LINE_LENGTH = 64 * 2**20
MAX_COLUMNS = 250_000
MAX_FEATURE_INDEX = 2**31 - 2
# An estimator has a column for every index up to the largest, where files keep only those in use.
MAX_ESTIMATOR_WIDTH = 2**27
# A workbook is held in memory. Real ones unpack to 5 to 30 times their size.
MAX_CELLS = 20_000_000
MAX_UNPACKED_BYTES = 2**30
MAX_UNPACKED_RATIO = 100

CHUNK_BYTES = 4 * 2**20
CHUNK_CELLS = 500_000
CHUNK_ROWS = 50_000
