"""Histograms and records, which a kernel adds to while it is reduced."""
