"""Why a row is ranked where it is."""
