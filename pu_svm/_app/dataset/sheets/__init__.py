"""Sheets on which people wrote their verdicts."""
