"""HTML reports, and the layout of a row that they share with the page."""
