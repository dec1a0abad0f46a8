"""Measures of how well attachd reads, on public data. See docs/measures.md."""
