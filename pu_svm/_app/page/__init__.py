"""The page on which rows are reviewed: a view over `Review`, served on this computer alone."""
