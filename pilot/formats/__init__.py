"""Bytes to core records: one module for each definition format or report format."""
