"""The command's own error, and its exit codes."""

BAD_USAGE, BAD_INPUT, BAD_OUTPUT, LACKS_RESOURCE = 2, 3, 4, 5
INTERRUPTED, PIPE_CLOSED, TERMINATED = 130, 141, 143


class UsageError(Exception):
    """Options that make no sense together."""
