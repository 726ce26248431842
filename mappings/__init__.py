"""Codes, vocabularies, sender profiles and prompts that a site may override."""
