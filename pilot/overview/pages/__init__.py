"""The pages that show several apps' data together."""
