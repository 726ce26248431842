"""The rule base that guides the LLM: how rules are learned, graded, stored and retrieved."""
