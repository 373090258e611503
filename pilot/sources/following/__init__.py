"""Sources that read an engine: whose turn it is, how far each has come, and what people see of that."""
