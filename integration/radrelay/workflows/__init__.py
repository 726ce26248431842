"""The dispatcher, the durable steps and reconcile."""
