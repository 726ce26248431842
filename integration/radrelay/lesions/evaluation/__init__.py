"""Measures extraction, and the variants of the paper's method, on labelled reports."""
