"""Takes reports in, and reads them back as they were stored."""
