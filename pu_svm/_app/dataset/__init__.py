"""The rows of a job: their places, roles, labels, identity and verdicts."""
