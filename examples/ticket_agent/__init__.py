"""An agent that mends tickets, in a runner loop and ported to DBOS. docs/rates.md takes it to a decision."""
