"""How every app writes and reads: short write transactions, bulk SQL, and paging by index."""
