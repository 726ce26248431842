"""Takes messages in, from a socket or from a file."""
