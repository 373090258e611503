"""Import by upload, and export."""
