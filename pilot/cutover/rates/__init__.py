"""Current beside shadow for a job that varies: how often each fails, step by step, and its varying numbers."""
