"""Extracts lung lesions from report text."""
