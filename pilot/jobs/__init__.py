"""One job table, which is also the durable engine's outbox, and the worker's loop."""
