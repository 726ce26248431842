"""The client for an OpenAI-compatible chat server."""
