"""Which rows are the same record."""
