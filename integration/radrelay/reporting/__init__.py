"""Turns model scores into a draft report, and checks the draft."""
