"""Runs both jobs through the real service."""
