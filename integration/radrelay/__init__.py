"""Reads imaging events from an EHR and writes back draft reports and coded lung lesions."""
