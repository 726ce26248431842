"""The running service: its listeners and its worker process."""
