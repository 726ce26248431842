"""The outbox and its destinations."""
