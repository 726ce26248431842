"""Extraction with an LLM: what it is asked, and how its answers are checked against the text."""
