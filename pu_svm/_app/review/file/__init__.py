"""The review file, and what an open review knows of it."""
