"""DBOS, which runs the workflows and keeps their history. It needs no Django."""
