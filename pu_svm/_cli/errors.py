"""The command's own error, and its exit codes."""

BUG, BAD_USAGE, BAD_INPUT, BAD_OUTPUT, LACKS_RESOURCE = 1, 2, 3, 4, 5
INTERRUPTED, PIPE_CLOSED = 130, 141
BY_SIGNAL = 128  # plus its number, as shells have it


class UsageError(Exception):
    """Options that make no sense together."""
