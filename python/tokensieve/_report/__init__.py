"""Showing a trace, on a terminal or as a page. Nothing here needs torch."""
