"""From files and frames to batches of rows, and back."""
