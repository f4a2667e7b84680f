"""Checks of the data: junk, giveaways and drift."""
