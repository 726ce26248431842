"""Events, facts, results and codes as plain values."""
