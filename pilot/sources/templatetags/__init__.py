"""Template tags, through which a page of a lower app shows what sources know."""
