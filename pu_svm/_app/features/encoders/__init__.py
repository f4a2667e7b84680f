"""The encoders, which turn each kind of column into features."""
