"""How long one call of a port may take, unless its connection says otherwise."""

HTTP_TIMEOUT_SECONDS = 10
PYTHON_TIMEOUT_SECONDS = 30  # as long as the HTTP adapter's three tries


class SelfTimed:
    """Marks an adapter of pilot's own, whose calls have their limits already."""
